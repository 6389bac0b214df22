package emit

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/schedule"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// assume records predicates that hold until the returned function is called.
func (e *emitter) assume(predicates ...shape.Dim) (forget func()) {
	known := e.known
	e.known = slices.Concat(known, predicates)
	return func() { e.known = known }
}

// verdict reports whether a predicate is known to hold in every lane of a position, or in none.
func (e *emitter) verdict(at position, predicate shape.Dim) (always, never bool) {
	if slices.Contains(e.known, predicate) {
		return true, false
	}
	f := e.formOf(predicate)
	step, constant := f.steps[tile.Vectors].Int()
	first, fixed := e.Constant(e.scalar(predicate, at))
	if !constant || !fixed || len(f.lanewise) > 0 {
		return false, false
	}
	lanes, counted := e.fixedLanesAt(at)
	if !counted {
		lanes = e.tile.Lanes
	}
	last := first + int64(step)*int64(lanes-1)
	return min(first, last) >= 0, max(first, last) < 0
}

// rangeOverTile returns bounds on a predicate over the current tile, taking the loop except as 0.
func (e *emitter) rangeOverTile(predicate, except shape.Dim) (least, most ir.Value) {
	const far = 1 << 30
	predicate = predicate.Replace(except, shape.Const(0))
	if predicate.Vars()&kernel.PickVars != 0 {
		return e.Int(-far), e.Int(far)
	}
	least = e.scalar(predicate, position{})
	most = least
	for _, d := range tile.Directions {
		step := e.tile.Stride(predicate, d)
		change := e.size(step.Times(e.copies[d]*e.tile.Pitch(d) - 1))
		least = e.Op(ir.Add, least, e.Op(ir.Min, change, e.Int(0)))
		most = e.Op(ir.Add, most, e.Op(ir.Max, change, e.Int(0)))
	}
	return least, most
}

// bounded cuts a reduction's loop short where one of its predicates stops
// holding. inner are the loops that are not open yet.
func (e *emitter) bounded(v shape.Dim, r bounds, inner []shape.Dim) bounds {
	for _, predicate := range e.stage.When {
		if stride, ok := predicate.Stride(v); !ok || !stride.Is(-1) || slices.Contains(e.known, predicate) || e.tile.Unrolls(v) ||
			predicate.Vars()&tile.Vars(inner...) != 0 || predicate.Vars()&kernel.PickVars != 0 {
			continue
		}
		least, most := e.rangeOverTile(predicate, v)
		clamp := func(last ir.Value) ir.Value {
			return e.Op(ir.Max, e.Op(ir.Min, e.Op(ir.Add, last, e.Int(1)), r.to), r.from)
		}
		return bounds{from: r.from, to: clamp(most), sure: clamp(least), predicate: predicate}
	}
	return r
}

// restricted narrows a loop to where the reduction's predicates hold, and returns
// those predicates. inner are the loops that are not open yet.
func (e *emitter) restricted(v shape.Dim, r bounds, inner []shape.Dim) (_ bounds, holding []shape.Dim) {
	tiled := e.tile.Tiled()
	if e.copies[tile.Rows] == 1 {
		tiled &^= e.tile.Loop(tile.Rows).Vars()
	}
	for _, predicate := range e.stage.When {
		if tile.Bounds(predicate, v, tiled|tile.Vars(inner...)) && !slices.Contains(e.known, predicate) {
			e.out.Traits |= schedule.Bounded
			r, holding = e.narrowed(v, r, predicate), append(holding, predicate)
		}
	}
	return r, holding
}

// interior returns the part of a range in which no window overhangs, given the predicates at their worst places.
func (e *emitter) interior(v shape.Dim, r bounds, worst []shape.Dim) bounds {
	inside := bounds{from: r.from, to: r.to}
	for _, predicate := range worst {
		inside = e.narrowed(v, inside, predicate)
	}
	inside.from = e.Op(ir.Min, inside.from, r.to)
	inside.to = e.Op(ir.Max, inside.to, inside.from)
	return inside
}

// narrowed cuts a range of v down to where a predicate holds.
func (e *emitter) narrowed(v shape.Dim, r bounds, predicate shape.Dim) bounds {
	r.exact = false
	stride, _ := predicate.Stride(v)
	step, _ := stride.Int()
	slack := e.Op(ir.FloorDiv, e.scalar(predicate.Replace(v, shape.Const(0)), position{}), e.Int(max(step, -step)))
	if step > 0 {
		r.from = e.Op(ir.Max, r.from, e.Op(ir.Sub, e.Int(0), slack))
	} else {
		r.to = e.Op(ir.Min, r.to, e.Op(ir.Add, slack, e.Int(1)))
	}
	return r
}

// allHold returns a number that is positive if predicates that are the same for every lane all hold.
func (e *emitter) allHold(predicates []shape.Dim) ir.Value {
	least := e.Int(0)
	for _, predicate := range predicates {
		least = e.Op(ir.Min, least, e.scalar(predicate, position{}))
	}
	return e.Op(ir.Add, least, e.Int(1))
}

// splitAtBoundary writes a loop's body twice: with no masks for where a boundary's predicates hold, and as it is for the rest.
func (e *emitter) splitAtBoundary(b schedule.Boundary, body func()) {
	if !b.Tested {
		body()
		return
	}
	inside := e.allHold(kernel.Strictest(b.Holding))
	e.When(inside, func() {
		defer e.assume(b.Holding...)()
		body()
	})
	e.When(e.Op(ir.Sub, e.Int(1), inside), body)
}

// ifNeeded skips a tile in which nothing is needed.
func (e *emitter) ifNeeded(predicates []shape.Dim, body func()) {
	if len(predicates) == 0 {
		body()
		return
	}
	_, most := e.rangeOverTile(predicates[0], shape.Dim{})
	e.When(e.Op(ir.Add, most, e.Int(1)), func() { e.ifNeeded(predicates[1:], body) })
}
