package lower

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// Lowering decides which convolutions take Winograd's algorithm, because those must not be split or grouped,
// and need their channels innermost. The stage stays the direct sum, which the scheduler takes apart.

// tileSizes lists the tiles. None has more than 36 points, which bounds the code of a transform.
var tileSizes = []struct {
	kernel.Winograd
	windows int  // at most
	large   bool // it is less accurate than the direct sum
}{
	{kernel.Winograd{Outputs: 2, MostTaps: 3}, 2, false},
	{kernel.Winograd{Outputs: 2, MostTaps: 5}, 2, true},
	{kernel.Winograd{Outputs: 2, MostTaps: 7}, 1, true},
	{kernel.Winograd{Outputs: 4, MostTaps: 3}, 2, true},
	{kernel.Winograd{Outputs: 4, MostTaps: 5}, 1, true},
}

// A tiler decides for each stage in turn.
type tiler struct {
	Options
	rectified map[*kernel.Buffer]bool // many of their elements are zero
	prepared  map[*kernel.Buffer]bool // setup stores them
}

func (d *draft) chooseWinograd(ctx context.Context, options Options) {
	r := tiler{options, map[*kernel.Buffer]bool{}, map[*kernel.Buffer]bool{}}
	for _, s := range d.stages[setup] {
		r.prepared[s.Store.Buffer] = true
	}
	d.transform(ctx, r.winograd)
}

// A tiling is a convolution with the size of its tiles, on trial.
type tiling struct {
	*kernel.Convolution
	kernel.Winograd
	*tiler
	stage  *kernel.Stage
	lanes  float64
	sparse bool // the direct sum could skip the signal's zeros
}

// A tilingRule's text may give the outputs along a tile's side as {0}, the gain as {1}, and the bytes of the transformed weights as {2}.
type tilingRule struct {
	name    string
	tiles   bool
	applies func(tiling) bool
	text    string
}

// tilingRules decide on the best of a convolution's tilings. The first that applies is followed.
var tilingRules = []tilingRule{
	{"large transform", false, tiling.isTooLarge, "a direct sum, because Winograd's weights would take {2} bytes"},
	{"direct sum", false, func(t tiling) bool { return !t.TileAll && t.gain() < leastTilingGain }, "a direct sum, because Winograd's tiles would be only {1} times as fast"},
	{"winograd", true, func(tiling) bool { return true }, "in Winograd's tiles of {0} on a side, which should be {1} times as fast as the direct sum"},
}

func (r *tiler) winograd(s *kernel.Stage) []*kernel.Stage {
	if b := s.Store.Buffer; b.DType == graph.Float32 && s.Value.OftenZero(func(b *kernel.Buffer) bool { return r.rectified[b] }) {
		r.rectified[b] = true
	}
	tilings := r.tilingsOf(s)
	if len(tilings) == 0 {
		return r.inPieces(s)
	}
	best := slices.MaxFunc(tilings, func(a, b tiling) int { return cmp.Compare(a.merit(), b.merit()) })
	rule := tilingRules[slices.IndexFunc(tilingRules, func(rule tilingRule) bool { return rule.applies(best) })]
	s = new(*s)
	s.Explain(kernel.Reason{Rule: rule.name, Text: rule.text, Figures: [3]float32{float32(best.Outputs), float32(best.gain()), float32(best.weightBytes())}})
	if !rule.tiles {
		return []*kernel.Stage{s}
	}
	s.Winograd, best.stage = best.Winograd, s
	return best.withChannelsLast()
}

// inPieces takes a window that is too long for any tile as several short ones, whose number joins the
// terms, if those get tiles. The taps that are left over are a direct sum, which comes first.
func (r *tiler) inPieces(s *kernel.Stage) []*kernel.Stage {
	whole := []*kernel.Stage{s}
	c := s.Convolution(mostPiecedTaps)
	id, free := s.FreeID()
	if c == nil || len(c.Windows) != 1 || !free || c.Windows[0].Taps < 2*pieceTaps {
		return whole
	}
	var stages []*kernel.Stage
	tap, taps := c.Windows[0].Tap, c.Windows[0].Taps
	if rest := taps % pieceTaps; rest > 0 {
		var first *kernel.Stage
		first, s = cutTerms(s, tap, shape.Const(rest))
		putLast(first.Store, c.Columns)
		stages, tap = append(stages, first), shape.Var(kernel.ID(tap), shape.Const(taps-rest))
	}
	within, piece := shape.Var(kernel.ID(tap), shape.Const(pieceTaps)), shape.Var(id, shape.Const(taps/pieceTaps))
	s = s.Replace(tap, piece.Times(pieceTaps).Add(within), within, piece)
	tiled := r.winograd(s)
	if !slices.ContainsFunc(tiled, standsAlone) {
		return whole
	}
	return append(stages, tiled...)
}

// tilingsOf lists the tiles that the precision allows.
func (r *tiler) tilingsOf(s *kernel.Stage) (tilings []tiling) {
	if r.ISA.Lanes == 0 || r.prepared[s.Store.Buffer] {
		return nil
	}
	for _, size := range tileSizes {
		if size.large && !r.LargeTiles {
			continue
		}
		w := size.Winograd
		c := s.Convolution(w.MostTaps)
		if c == nil || len(c.Windows) > size.windows || !isRegular(s, c) {
			continue
		}
		t := tiling{Convolution: c, Winograd: w, tiler: r, stage: s, lanes: float64(r.ISA.Lanes)}
		t.sparse = r.ISA.CountsBits && r.rectified[c.Signal.Buffer] && t.hasFixedWeights() && kernel.Trips(c.Columns) >= sparseVectors*t.lanes
		tilings = append(tilings, t)
	}
	return tilings
}

// isRegular reports whether the transforms of a convolution could take whole vectors of channels, at little cost.
func isRegular(s *kernel.Stage, c *kernel.Convolution) bool {
	for _, e := range c.Signal.Walk() {
		if e.Kind == kernel.Load && e.Index.Vars()&c.Channels().Vars() != 0 && axisAlong(e.Access, c.Channels()) < 0 {
			return false
		}
	}
	return len(s.Vars()) <= mostTiledLoops && c.Signal.Work() <= cheapWork && !divides(s.Predicates()) &&
		!slices.ContainsFunc(s.Accesses(), func(a kernel.Access) bool { return divides(a.Index) })
}

// hasFixedWeights allows for what setup will have stored.
func (t tiling) hasFixedWeights() bool {
	return !slices.ContainsFunc(t.Weights.Walk(), func(e *kernel.Expr) bool {
		return e.Kind == kernel.Load && !e.Buffer.IsFixed() && !t.prepared[e.Buffer]
	})
}

// points returns how many products a tile takes for each channel and column.
func (t tiling) points() float64 {
	points := 1.0
	for _, w := range t.Windows {
		points *= float64(t.Outputs + w.Taps - 1)
	}
	return points
}

// count returns how many tiles cover the results. A symbolic loop other than a window's may be a batch of one.
func (t tiling) count() (tiles, results float64) {
	tiles, results = 1, 1
	for _, v := range t.Rows {
		length := kernel.Trips(v)
		if at := slices.IndexFunc(t.Windows, func(w kernel.Window) bool { return w.Place == v }); at >= 0 {
			gap := math.Abs(float64(t.Windows[at].Dilation))
			if isSymbolic(v) && len(t.Windows) == 1 {
				length = max(length, longSignal)
			}
			tiles, results = tiles*math.Ceil(length/gap/float64(t.Outputs))*gap, results*length
		} else if !isSymbolic(v) {
			tiles, results = tiles*length, results*length
		}
	}
	return tiles, results
}

func (t tiling) weightBytes() float64 {
	return t.points() * kernel.Trips(t.Groups...) * kernel.Trips(t.Terms...) * kernel.Trips(t.Columns) * float64(graph.Float32.Size())
}

// isTooLarge bounds what a layer adds to the memory and the start-up time. Such layers also have the smallest images, as a rule.
func (t tiling) isTooLarge() bool { return t.weightBytes() > mostTransformedBytes }

// merit ranks tilings, those that are too large last.
func (t tiling) merit() float64 {
	if t.isTooLarge() {
		return -t.weightBytes()
	}
	return t.gain()
}

// gain estimates the time of the direct sum over that of the tiles.
func (t tiling) gain() float64 {
	vectors := func(v shape.Dim) float64 { return math.Ceil(kernel.Trips(v) / t.lanes) }
	tiles, results := t.count()
	terms, columns := kernel.Trips(t.Terms...), vectors(t.Columns)
	channels := terms / kernel.Trips(t.Channels()) * vectors(t.Channels())

	direct := results * kernel.Trips(t.stage.Over...) * kernel.Trips(t.Columns) / t.lanes
	if t.sparse {
		direct *= sparseShare
	}
	weightWork := float64(fetchWork)
	if !t.hasFixedWeights() {
		weightWork += weightTransformWork
	}
	each := terms*columns + signalTransformWork*channels + resultTransformWork*columns
	tiled := tiles*(t.points()*each+tileWork) + t.points()*terms*columns*weightWork
	for _, e := range t.Signal.Walk() {
		if liesAcross(e.Access, t.Channels()) { // all of its buffer is copied, however little is read
			read := kernel.Trips(kernel.Among(t.stage.Loops, e.Index.Vars())...) * kernel.Trips(t.Channels())
			tiled += results * channels * transposeWork * max(estimate(e.Buffer.Shape.Size())/read, 1)
		}
	}
	if t.copiesResult() {
		tiled += results * columns * transposeWork
	}
	return direct / tiled
}

// liesAcross reports whether an access that v moves can never have its elements side by side along v.
func liesAcross(a kernel.Access, v shape.Dim) bool {
	if a.Buffer == nil || a.Index.Vars()&v.Vars() == 0 {
		return false
	} else if a.Buffer.Order == nil {
		return axisAlong(a, v) < 0
	}
	step, _ := a.Offset().Stride(v)
	return !step.Is(1)
}

// epilogue returns the store, and the loads that are no part of the sum.
func (t tiling) epilogue() []kernel.Access {
	return slices.DeleteFunc(t.stage.Accesses(), func(a kernel.Access) bool { return a.Index.Vars()&shape.Index(t.stage.Over).Vars() != 0 })
}

func (t tiling) copiesResult() bool {
	return slices.ContainsFunc(t.epilogue(), func(a kernel.Access) bool { return liesAcross(a, t.Columns) })
}

// withChannelsLast settles the open layouts, and returns the stage between those that transpose what has another layout.
func (t tiling) withChannelsLast() (stages []*kernel.Stage) {
	s, copies, signal := t.stage, map[*kernel.Buffer]*kernel.Buffer{}, t.Signal.Walk()
	for _, e := range signal {
		if b := e.Buffer; liesAcross(e.Access, t.Channels()) && copies[b] == nil {
			copies[b] = &kernel.Buffer{DType: b.DType, Shape: b.Shape, Why: forTransforms}
			stages = append(stages, copying(b, copies[b], s))
		}
	}
	s = s.Edit(func(e *kernel.Expr) *kernel.Expr {
		if e.Kind == kernel.Load && slices.ContainsFunc(signal, func(x *kernel.Expr) bool { return x.Buffer == e.Buffer && slices.Equal(x.Index, e.Index) }) {
			e.Buffer = cmp.Or(copies[e.Buffer], e.Buffer)
			putLast(e.Access, t.Channels())
		}
		return e
	})
	if !t.copiesResult() {
		for _, a := range t.epilogue() {
			putLast(a, t.Columns)
		}
		return append(stages, s)
	}
	sums := *s
	sums.Value, sums.Store = s.Reduction(), temporary(graph.Float32, s.Loops, forTransforms)
	putLast(sums.Store, t.Columns)
	rest := s.Edit(func(e *kernel.Expr) *kernel.Expr {
		if e.Kind == kernel.Reduce {
			return sums.Store.Expr()
		}
		return e
	})
	rest.Winograd, rest.Why = kernel.Winograd{}, nil
	return append(stages, &sums, rest)
}

// putLast makes the axis along which v runs the innermost of an open layout.
func putLast(a kernel.Access, v shape.Dim) {
	if b, axis := a.Buffer, axisAlong(a, v); b.Order == nil && axis >= 0 {
		makeInnermost(b, axis)
	}
}
