package lower

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

func isRowMajorSource(n *graph.Node) bool {
	_, fixed := n.Shape.Ints()
	return node.InMemory(n) && (n.Op != graph.Read || fixed)
}

func rowMajor(place kernel.Place, name string, n *graph.Node) *kernel.Buffer {
	return &kernel.Buffer{Place: place, Name: name, DType: n.DType, Shape: n.Shape, Order: node.Axes(n)}
}

func rowMajorTemporary(n *graph.Node, why kernel.Reason) *kernel.Buffer {
	b := rowMajor(kernel.Temporary, "", n)
	b.Why = why
	return b
}

// placeRoots gives buffers to the sources, and to the nodes whose values leave the program.
func (f *fuser) placeRoots(g *graph.Graph) {
	for _, n := range g.All() {
		switch state := f.of(n); n.Op {
		case graph.Input:
			state.buffer = rowMajor(kernel.Input, n.Attrs.Name, n)
			f.Inputs = append(f.Inputs, state.buffer)
		case graph.Const:
			state.buffer = rowMajor(kernel.Constant, "", n)
			state.buffer.Array = n.Attrs.Array
		case graph.Read:
			state.buffer = f.stateBuffer(n.Attrs.State)
		}
	}
	for _, u := range g.Updates() {
		into := f.stateBuffer(u.State)
		f.Updates = append(f.Updates, kernel.Update{State: into, Shape: u.Node.Shape})
		if appendsTo(u.Node) == u.State {
			f.of(u.Node).buffer = into
		} else if edits, ok := editsOf(u); ok {
			for _, e := range edits {
				f.commitEdit(into, e)
			}
		} else {
			f.copyTo(commit, into, u.Node)
		}
	}
	for _, o := range g.Outputs() {
		into := rowMajor(kernel.Output, o.Name, o.Node)
		f.Outputs = append(f.Outputs, into)
		f.deliver(into, o.Node)
	}
	f.Checks = f.placeChecks(g)
}

// deliver has n computed straight into a buffer if it can be, and otherwise copied there.
func (f *fuser) deliver(into *kernel.Buffer, n *graph.Node) {
	if state := f.of(n); state.buffer == nil && !state.prepared && n.Op != graph.Input && !isCarried(n) {
		state.buffer = into
	} else {
		f.copyTo(running, into, n)
	}
}

func (f *fuser) placeChecks(g *graph.Graph) (checks []kernel.Check) {
	for _, c := range g.Checks {
		into := rowMajorTemporary(c.Index, forCheck)
		checks = append(checks, kernel.Check{Index: into, Size: c.Size, Count: c.Count, Site: c.Site, Cause: c.Cause, Segments: c.Segments})
		if len(shape.MeasuredIn(c.Size, c.Count)) > 0 { // at once, since its indices would hold all the memory of their size
			f.deliver(into, c.Index)
		} else {
			f.copyTo(running, into, c.Index)
		}
	}
	return checks
}

// appendsTo returns the state that n extends along its growing axis, if any. The
// new part can be written in place early, because it lies past the committed length.
func appendsTo(n *graph.Node) *graph.State {
	if n.Op != graph.Concat || n.Args[0].Op != graph.Read {
		return nil
	}
	if _, fixed := n.Args[0].Shape[n.Attrs.Axis].Int(); fixed {
		return nil
	}
	return n.Args[0].Attrs.State
}

func (f *fuser) stateBuffer(s *graph.State) *kernel.Buffer {
	if f.states[s] == nil {
		b := &kernel.Buffer{Place: kernel.State, Name: s.Name(), DType: s.DType(), Shape: shape.Of(s.Capacity()...), State: s}
		b.Order = b.Axes()
		f.states[s], f.States = b, append(f.States, b)
	}
	return f.states[s]
}

func (f *fuser) copyTo(p phase, into *kernel.Buffer, n *graph.Node) *sketch {
	d := f.begin(p, into, n.Shape)
	d.stage.blame(n)
	f.forward(n, d, d.index)
	return d.stage
}

// store makes sure that n has a buffer. Fusion must not have visited n yet, unless it has one.
func (f *fuser) store(n *graph.Node, why kernel.Reason) *kernel.Buffer {
	state := f.of(n)
	if state.buffer == nil {
		state.buffer = &kernel.Buffer{DType: n.DType, Shape: n.Shape, Why: why}
	}
	return state.buffer
}

// storeRowMajor returns a buffer that holds n with no gaps.
func (f *fuser) storeRowMajor(n *graph.Node) *kernel.Buffer {
	b := f.store(n, asRowMajor)
	if b.Place == kernel.State && !slices.Equal(b.Shape, n.Shape) {
		b = rowMajorTemporary(n, asRowMajor)
		f.copyTo(running, b, n)
	}
	b.Order = node.Axes(n)
	return b
}

// fill adds the stages that store n. Like all stages, they are added last first.
func (f *fuser) fill(n *graph.Node, into *kernel.Buffer) {
	p, a := running, n.Attrs
	if f.of(n).prepared {
		p = setup
	}
	begin := func(over *graph.Node) demand {
		d := f.begin(p, into, over.Shape)
		d.stage.blame(n)
		return d
	}
	place := func(x *graph.Node, start shape.Dim, step int) {
		d := begin(x)
		d.stage.Store.Index[a.Axis] = start.Add(d.index[a.Axis].Times(step))
		f.forward(x, d, d.index)
	}
	switch {
	case n.Op == graph.Input: // a slice that must lie by itself
		f.copyTo(p, into, n)
	case n.Op == graph.Result:
		from := f.of(n.Args[0])
		if from.results == nil {
			from.results = map[int]*kernel.Buffer{}
		}
		from.results[a.Index] = into
	case f.of(n).layers != sharesNothing:
		f.cases(n, begin(n))
	case n.Op == graph.Concat:
		starts, parts := []shape.Dim{{}}, make([]int, len(n.Args))
		for i, x := range n.Args {
			starts, parts[i] = append(starts, starts[i].Add(x.Shape[a.Axis])), i
		}
		slices.SortStableFunc(parts, func(i, j int) int { return cmp.Compare(node.Elements(n.Args[j]), node.Elements(n.Args[i])) })
		for _, i := range slices.Backward(parts) { // the largest runs first, and so chooses the layout
			if i > 0 || into.Place != kernel.State {
				place(n.Args[i], starts[i], 1)
			}
		}
	case n.Op == graph.Pad && a.Step > 1:
		place(n.Args[0], a.Before, a.Step)
		f.forward(n.Args[1], begin(n), nil)
	case n.Op == graph.Reshape && into.Order == nil && f.of(n).masked == nil && !divides(mergedIndex(n)):
		d := begin(n.Args[0])
		d.stage.Store.Index = mergedIndex(n)
		f.forward(n.Args[0], d, d.index)
	case n.Op == graph.Scatter:
		f.scatter(n, begin(n.Args[2]))
		place(n.Args[0], shape.Const(0), 1)
	case n.Op == graph.Rank:
		f.rank(n, into, begin)
	case n.Op == graph.Compress:
		f.keep(n, begin(n.Args[2]))
	case n.Op == graph.Segments:
		f.segments(n, begin(n))
	case n.Op == graph.Scan:
		d := begin(n)
		d.stage.serialize(d.index[a.Axis])
		*d.hole = kernel.Expr{Kind: kernel.Scan, Op: a.Combine, DType: n.DType, Args: []*kernel.Expr{f.ask(n.Args[0], d, d.index)}}
	case isNetwork(n, mostSorted):
		f.storeSorted(n, begin(n))
	case n.Op == graph.Sort || n.Op == graph.ArgSort:
		d := begin(n)
		d.stage.Sort, into.Order = n, node.Axes(n)
		d.load(kernel.Access{Buffer: f.storeRowMajor(n.Args[0]), Index: d.index})
	default:
		d := begin(n)
		if n.Op == graph.Contiguous {
			into.Order = node.Axes(n)
		}
		if mask := f.of(n).masked; mask != nil {
			d.stage.needed = f.ask(mask, d, d.index.Broadcast(mask.Shape))
			d.stage.widest = 0 // the mask becomes a predicate or nothing, whatever the dtype of its indices
		}
		f.compute(n, d)
	}
}

// scatter loops over the updates. Only those along the axis can collide, so only that loop keeps its order.
func (f *fuser) scatter(n *graph.Node, d demand) {
	s, axis := d.stage, n.Attrs.Axis
	if f.block != nil && !f.of(n.Args[2]).indices {
		f.store(n.Args[2], beforeScatter)
	}
	s.serialize(d.index[axis])
	s.Store.Index[axis] = f.pick(n, d)
	s.Needed = []shape.Dim{n.Shape[axis].Plus(-1)} // an empty axis has no safe index, and the run fails its check
	if n.Attrs.Combine == 0 {
		f.forward(n.Args[2], d, d.index)
	} else {
		*d.hole = *kernel.Call(n.Attrs.Combine, s.Store.Expr(), f.ask(n.Args[2], d, d.index))
	}
}

func (s *sketch) serialize(v shape.Dim) {
	if s.reduces = true; !v.Is(0) { // a serial stage takes no Reduce
		s.Loops, s.Serial = slices.DeleteFunc(s.Loops, func(w shape.Dim) bool { return w == v }), []shape.Dim{v}
	}
}
