package codegen

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/ir"
	"github.com/weft-tensor/weft/passes/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A window that overhangs a pad has a condition on a parallel loop and one of the
// reduction's. There are two ways to settle it without a mask. If a tile writes
// the reduction's loop out, the few tiles at the edges get code of their own, in
// which the condition is a constant. If neither loop is tiled, it bounds the inner one.

const maxEdgeTiles = 4 // at each end of a loop

// interior returns the whole tiles of v, from low up to high, in which a margin
// always holds, if the tiles outside them are few and can settle it.
func (t *tile) interior(v, margin shape.Dim) (low, high int, ok bool) {
	if w := t.spans[deep].v; margin.Vars() != v.Vars()|w.Vars() || !t.writesOut(w) {
		return 0, 0, false
	}
	extent, static := v.Extent().Int()
	stride, linear := margin.Stride(v)
	step, constant := stride.Int()
	if !static || !linear || !constant || step == 0 || len(shape.Symbols(margin)) > 0 {
		return 0, 0, false
	}
	least, _ := margin.Replace(v, shape.Const(0)).Range()
	unit := t.unit(v)
	if low, high = 0, extent; step > 0 {
		low = ceilDiv(max(-least, 0), step*unit) * unit
	} else {
		high = min(max(least-step, 0)/-step, extent)
	}
	high -= high % unit
	return low, high, max(low, extent-high) <= maxEdgeTiles*unit
}

// confines reports whether a margin holds for a range of the reduction's loop v that is the same all over a tile.
func (t *tile) confines(v, margin shape.Dim) (step int, ok bool) {
	vars := margin.Vars()
	if vars&v.Vars() == 0 {
		return 0, false
	}
	stride, linear := margin.Stride(v)
	step, constant := stride.Int()
	tiled := slices.ContainsFunc(t.spans[:], func(s span) bool { return vars&s.v.Vars() != 0 && t.unit(s.v) > 1 })
	return step, linear && constant && !tiled && vars&kernel.PickVars == 0
}

// settles reports whether a tile needs no mask for a margin, away from where the margin changes sign.
func (c *chooser) settles(t *tile, margin shape.Dim) bool {
	for _, v := range c.Loops {
		if _, _, ok := t.interior(v, margin); ok && c.aligned(v, t.unit(v)) {
			return true
		}
	}
	return slices.Contains(c.When, margin) && slices.ContainsFunc(c.Over, func(v shape.Dim) bool {
		step, confined := t.confines(v, margin)
		return confined || step == -1 && c.extent(v) > kernel.ShortLoop
	})
}

// edges returns the tiles of v that need no code of their own, and the margins that hold in them.
func (e *emitter) edges(v shape.Dim, extent int) (low, high int, holding []shape.Dim) {
	high = extent - extent%e.unit(v)
	for _, margin := range e.margins {
		if from, to, ok := e.interior(v, margin); ok {
			low, high, holding = max(low, from), min(high, to), append(holding, margin)
			e.traits |= Edged
		}
	}
	return min(low, high), high, holding
}

// assume records margins that hold until the returned function is called.
func (e *emitter) assume(margins ...shape.Dim) (forget func()) {
	known := e.known
	e.known = slices.Concat(known, margins)
	return func() { e.known = known }
}

// verdict reports whether a margin is known to hold in every lane of a position, or in none.
func (e *emitter) verdict(at position, margin shape.Dim) (always, never bool) {
	if slices.Contains(e.known, margin) {
		return true, false
	}
	f := e.formOf(margin)
	step, constant := f.steps[across].Int()
	first, fixed := e.Constant(e.scalar(margin, at))
	if !constant || !fixed || len(f.lanewise) > 0 {
		return false, false
	}
	lanes, counted := e.fixedLanesAt(at)
	if !counted {
		lanes = e.lanes
	}
	last := first + int64(step)*int64(lanes-1)
	return min(first, last) >= 0, max(first, last) < 0
}

// confined narrows a reduction's loop to where its conditions hold, and returns
// those conditions. inner are the loops that are not open yet.
func (e *emitter) confined(v shape.Dim, r bounds, inner []shape.Dim) (_ bounds, holding []shape.Dim) {
	for _, margin := range e.When {
		step, ok := e.confines(v, margin)
		if !ok || margin.Vars()&varsOf(inner...) != 0 {
			continue
		}
		e.traits |= Confined
		slack := e.Op(ir.FloorDiv, e.scalar(margin.Replace(v, shape.Const(0)), position{}), e.Int(max(step, -step)))
		if holding = append(holding, margin); step > 0 {
			r.from = e.Op(ir.Max, r.from, e.Op(ir.Sub, e.Int(0), slack))
		} else {
			r.to = e.Op(ir.Min, r.to, e.Op(ir.Add, slack, e.Int(1)))
		}
	}
	return r, holding
}
