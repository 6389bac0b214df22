package schedule

import (
	"maps"
	"math"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// Winograd's algorithm cuts a convolution's results into patches. A task transforms the signal under
// some patches into scratch, takes one matrix product for each point of the transform, and transforms
// the products into results. One loop counts the patches of all the images, so that small
// ones fill register tiles too. Tasks that share out the columns each transform the signal.

// A winograd is a convolution that is being taken apart.
type winograd struct {
	*kernel.Convolution
	direct  *kernel.Stage
	outputs int // of a patch, along each window

	signal, weights, results []matrix // for each window

	patch, point shape.Dim               // loops
	digits       []kernel.Pick           // of patch
	corner       map[shape.Dim]shape.Dim // each row's value at the patch's first result
}

// expandWinograd gives a convolution that lowering has marked its nests and its tasks.
func (d *draft) expandWinograd() {
	if d.kernel.Stages[0].Winograd.Outputs == 0 {
		return
	}
	w, m := newWinograd(d.kernel.Stages[0]), d.family.machine
	inputs := scratchOver(slices.Concat(w.Groups, []shape.Dim{w.point, w.patch}, w.Terms))
	line, last := m.Core.Line/graph.Float32.Size(), len(inputs.Index)-1
	inputs.Buffer.Shape[last] = shape.Const((tile.Cover(kernel.Estimate(w.Channels().Extent()), line) | 1) * line) // so that the points fall in different sets of the cache
	products := scratchOver(slices.Concat(w.Groups, []shape.Dim{w.patch, w.point, w.Columns}))

	product := d.multiply(w, inputs, products)
	d.shareWinograd(w, product)
	d.nests = []*nest{d.choose(w.transformSignal(inputs), cost.Packing{}), product, d.choose(w.transformProducts(products), cost.Packing{})}
	product.because(products.Buffer, "a product for each point of Winograd's transform", "that takes fewer multiplications")
	product.traits |= Winograd
	d.patches = w.patch
	d.pending = nil
}

func newWinograd(s *kernel.Stage) *winograd {
	for _, w := range s.Convolution(s.Winograd.MostTaps).Windows {
		if w.Dilation < 0 {
			s = s.Replace(w.Tap, shape.Const(w.Taps-1).Sub(w.Tap), w.Tap)
		}
	}
	w := &winograd{Convolution: s.Convolution(s.Winograd.MostTaps), direct: s, outputs: s.Winograd.Outputs, corner: map[shape.Dim]shape.Dim{}}
	points := 1
	for _, window := range w.Windows {
		signal, weights, results := toom(w.outputs, window.Taps)
		w.signal, w.weights, w.results = append(w.signal, signal), append(w.weights, weights), append(w.results, results)
		points *= len(signal)
	}
	var counts shape.Shape
	digit := func(count shape.Dim) shape.Dim {
		if count.Is(1) {
			return shape.Const(0)
		}
		v := shape.Var(kernel.FirstPick+len(counts), count)
		counts, w.digits = append(counts, count), append(w.digits, kernel.Pick{Var: v})
		return v
	}
	for _, v := range byStride(w.Rows, s.Store.Offset()) {
		if at := slices.IndexFunc(w.Windows, func(window kernel.Window) bool { return window.Place == v }); at >= 0 {
			gap := w.Windows[at].Dilation // a patch's results lie as far apart as the taps
			w.corner[v] = digit(v.Extent().CeilDiv(shape.Const(w.outputs * gap))).Times(w.outputs * gap).Add(digit(shape.Const(gap)))
		} else {
			w.corner[v] = digit(v.Extent())
		}
	}
	// The new loops take the IDs of two that no stage keeps.
	w.patch, w.point = shape.Var(kernel.ID(w.Windows[0].Place), counts.Size()), shape.Var(kernel.ID(w.Windows[0].Tap), shape.Const(points))
	rest := w.patch
	for i, count := range slices.Backward(counts) {
		value := rest
		if i > 0 {
			value, rest = rest.Mod(count), rest.Div(count)
		}
		w.digits[i].Load = &kernel.Expr{Kind: kernel.Index, DType: graph.Int32, Dim: value}
	}
	return w
}

// at returns a function that moves an index from the rows to a place in the patch, given by its steps along each window.
func (w *winograd) at(steps []shape.Dim) func(shape.Dim) shape.Dim {
	values := maps.Clone(w.corner)
	for i, window := range w.Windows {
		values[window.Place], values[window.Tap] = values[window.Place].Add(steps[i].Times(window.Dilation)), shape.Const(0)
	}
	return substitution(values)
}

func substitution(values map[shape.Dim]shape.Dim) func(shape.Dim) shape.Dim {
	return func(d shape.Dim) shape.Dim {
		return d.Substitute(func(a shape.Atom) shape.Dim {
			if value, ok := values[a.Dim()]; ok {
				return value
			}
			return a.Dim()
		})
	}
}

// eachOperand lists the indices of what some matrices take, in row-major order.
func eachOperand(matrices []matrix) [][]shape.Dim {
	all := [][]shape.Dim{nil}
	for _, m := range matrices {
		var longer [][]shape.Dim
		for _, index := range all {
			for i := range m[0] {
				longer = append(longer, append(slices.Clip(index), shape.Const(i)))
			}
		}
		all = longer
	}
	return all
}

func moved(e *kernel.Expr, move func(shape.Dim) shape.Dim) *kernel.Expr {
	return (&kernel.Stage{Value: e}).Map(move).Value
}

func choice(values []*kernel.Expr) *kernel.Expr {
	return &kernel.Expr{Kind: kernel.Choice, DType: graph.Float32, Args: values}
}

// transformSignal reads zeros in place of the terms that the direct sum leaves out, and past the last that it takes.
func (w *winograd) transformSignal(into kernel.Access) *kernel.Stage {
	inside := slices.Clone(w.direct.When)
	for _, window := range w.Windows {
		inside = append(inside, window.Place.Extent().Plus((window.Taps-1)*window.Dilation-1).Sub(window.Place))
	}
	var values []*kernel.Expr
	for _, steps := range eachOperand(w.signal) {
		move := w.at(steps)
		guards := kernel.Strictest(shape.Index(inside).Map(move))
		value := moved(w.Signal, move)
		for _, e := range value.Walk() {
			if e.Kind == kernel.Load {
				e.Guards = kernel.Strictest(slices.Concat(e.Guards, guards))
			}
		}
		for _, guard := range guards {
			value = kernel.Call(graph.Select, kernel.Condition(guard), value, kernel.Value(graph.Float32.Float(0)))
		}
		values = append(values, value)
	}
	return &kernel.Stage{
		Loops: slices.Concat(w.Groups, []shape.Dim{w.patch}, w.Terms), Serial: []shape.Dim{w.point}, Picks: w.digits,
		Store: into, Value: choice(transform(values, w.signal)),
	}
}

// transformProducts ends with the rest of the direct stage's formula, and leaves out the results that overhang.
func (w *winograd) transformProducts(products kernel.Access) *kernel.Stage {
	var values []*kernel.Expr
	for i := range eachOperand(w.results) {
		index := products.Index.Map(func(d shape.Dim) shape.Dim { return d.Replace(w.point, shape.Const(i)) })
		values = append(values, kernel.Access{Buffer: products.Buffer, Index: index}.Expr())
	}
	values = transform(values, w.results)
	result, side := shape.Var(kernel.ID(w.point), shape.Const(len(values))), shape.Const(w.outputs)
	steps := []shape.Dim{result.Div(side), result.Mod(side)}[2-len(w.Windows):]

	hole := &kernel.Expr{Kind: kernel.Choice, DType: graph.Float32}
	s := w.direct.Edit(func(e *kernel.Expr) *kernel.Expr {
		if e.Kind == kernel.Reduce {
			return hole
		}
		return e
	})
	for _, window := range w.Windows {
		s.Needed = append(slices.Clip(s.Needed), window.Place.Extent().Plus(-1).Sub(window.Place))
	}
	s = s.Map(w.at(steps))
	s.Loops, s.Serial, s.Picks = slices.Concat(w.Groups, []shape.Dim{w.patch, w.Columns}), []shape.Dim{result}, w.digits
	s.Choice().Args, s.Winograd = values, kernel.Winograd{}
	return s
}

// multiply returns the nest of the products, and asks for the weights' transform in the panels that its tile reads.
func (d *draft) multiply(w *winograd, inputs, products kernel.Access) *nest {
	weights := scratchOver(slices.Concat(w.Groups, []shape.Dim{w.point}, w.Terms, []shape.Dim{w.Columns}))
	weights.Buffer.Place = kernel.Prepared
	panel := weights.Expr()
	s := &kernel.Stage{
		Loops: slices.Concat(w.Groups, []shape.Dim{w.point, w.Columns, w.patch}), Over: w.Terms,
		Store: products, Value: kernel.Sum(kernel.Call(graph.Mul, inputs.Expr(), panel)),
	}
	m := d.family.machine
	space := tile.NewSpace(&m.ISA, s, func(shape.Dim) int { return 0 }, false)
	n := &nest{Nest: &Nest{Stage: s}, search: &search{Space: space, machine: m, model: cost.New(m, space, cost.Packing{Constants: true})}, cycles: math.Inf(1)}
	n.search.tiles(w.Columns, func(t tile.Tile) {
		if t.Loop(tile.Rows) == w.patch || t.Count(tile.Rows) == 1 {
			if cycles := n.search.model.Cycles(&t); cycles < n.cycles {
				n.Tile, n.cycles = t, cycles
			}
		}
	})
	n.search.model = cost.New(m, space, cost.Packing{})
	panel.Access, n.panel = d.prepare(w, w.transformWeights(n.Tile.Width())), panel
	return n
}

func (w *winograd) transformWeights(width int) *kernel.Stage {
	var values []*kernel.Expr
	for _, taps := range eachOperand(w.weights) {
		at := map[shape.Dim]shape.Dim{}
		for i, window := range w.Windows {
			at[window.Tap] = taps[i]
		}
		values = append(values, moved(w.Weights, substitution(at)))
	}
	outer, wide := append(slices.Clip(w.Groups), w.point), shape.Const(width)
	b := &kernel.Buffer{DType: graph.Float32, Shape: slices.Concat(kernel.Extents(outer), shape.Shape{w.Columns.Extent().CeilDiv(wide)}, kernel.Extents(w.Terms), shape.Shape{wide})}
	b.Order = b.Axes()
	return &kernel.Stage{
		Loops: slices.Concat(w.Groups, w.Terms, []shape.Dim{w.Columns}), Serial: []shape.Dim{w.point},
		Store: kernel.Access{Buffer: b, Index: slices.Concat(outer, []shape.Dim{w.Columns.Div(wide)}, w.Terms, []shape.Dim{w.Columns.Mod(wide)})},
		Value: choice(transform(values, w.weights)),
	}
}

// prepare has the weights' transform run first, at setup if it can, and returns where its result is.
func (d *draft) prepare(w *winograd, s *kernel.Stage) kernel.Access {
	if !s.Value.IsKnownAtSetup() {
		d.need(s, d.phase)
		return s.Store
	}
	s.Store.Buffer.Place = kernel.Prepared
	if w.Weights.Kind == kernel.Load { // other kernels may share it
		d.family.packs[packKey{w.Weights.Buffer, w.Weights.Offset(), s.Store.Offset(), w.direct.Winograd}] = s.Store
	}
	d.need(s, Setup)
	return s.Store
}

// shareWinograd gives a task patches enough to repay fetching the weights, and columns enough to repay transforming the signal.
func (d *draft) shareWinograd(w *winograd, product *nest) {
	share := func(v shape.Dim, want int) SharedLoop {
		unit := product.Tile.Unit(v)
		tiles := tile.Cover(want, unit)
		if extent, static := v.Extent().Int(); static {
			tiles = evenly(tile.Cover(extent, unit), tiles)
		}
		return SharedLoop{Var: v, Share: tiles * unit}
	}
	for _, v := range w.Groups {
		d.out.Shared = append(d.out.Shared, SharedLoop{Var: v, Share: 1})
	}
	patches := cost.PatchesPerTask
	if kernel.Estimate(product.panel.Buffer.Bytes()) <= d.family.machine.Core.L2/2 { // they need no fetching
		patches = 1
	}
	d.out.Shared = append(d.out.Shared, share(w.Columns, cost.PatchColumns), share(w.patch, patches))
	d.kernel.Shared = append(slices.Clip(w.Groups), w.Columns, w.patch)
	d.out.countShares()
}

// choiceNest runs a stage that has a Choice a vector at a time, along the last loop that allows it. Its body is long enough as it is.
func choiceNest(found *search) *nest {
	s := found.Stage
	t := tile.Row(shape.Dim{}, 1, found.Lanes(shape.Dim{}))
	for _, v := range s.Loops {
		if along := found.Vector(v); found.Allows(along.Spans[tile.Vectors], along.Lanes) && (along.Lanes < found.ISA.Lanes || !found.GathersFar(&along)) {
			t = along
		}
	}
	n := &nest{Nest: &Nest{Stage: s, Tile: t}, search: found}
	n.cycles = kernel.Trips(s.Loops...) / float64(n.Tile.Lanes) * (found.model.Instructions() + kernel.Trips(s.Serial...)) / found.machine.Issue()
	return n
}

// testPatches spares the patches that overhang nothing their masks.
func (n *nest) testPatches(patch shape.Dim, predicates []shape.Dim) {
	s := n.Stage
	holding := slices.DeleteFunc(predicates, func(p shape.Dim) bool { return s.Reach(p.Vars())&^kernel.PickVars != patch.Vars() })
	if len(holding) > 0 && patch.Vars() != 0 {
		n.Boundaries[patch], n.traits = Boundary{Holding: holding, Tested: true}, n.traits|Peeled
	}
}
