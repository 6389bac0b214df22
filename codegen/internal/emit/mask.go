package emit

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// holds returns the mask of the lanes in which a predicate is at least 0.
func (e *emitter) holds(at position, predicate shape.Dim) ir.Value {
	t, first := e.laneType(), e.scalar(predicate, at)
	if t.IsNarrow() {
		step, _ := e.laneStride(predicate).Int()
		return e.laneRun(t.Mask(), first, step)
	}
	if t == ir.I32 && !tile.FitsInt32(predicate.Times(2)) { // the lanes are close together, so clamping keeps their signs
		first = e.Op(ir.Max, e.Op(ir.Min, first, e.Int(1<<30)), e.Int(-1<<30))
	}
	return e.Op(ir.LessEqual, e.Op(ir.Sub, e.Bits(t, 0), e.laneOffsets(predicate, at)), e.Typed(ir.Splat, t, first))
}

// laneRun returns the mask of the lanes in which first + step*lane is at least 0. It needs no index to fit in a lane.
func (e *emitter) laneRun(t ir.Type, first ir.Value, step int) ir.Value {
	if step > 0 {
		return e.Not(e.laneRun(t, e.Op(ir.Sub, e.Int(-1), first), -step))
	}
	clamp := func(n ir.Value, most int) ir.Value {
		return e.Op(ir.Max, e.Op(ir.Min, e.Op(ir.Add, n, e.Int(1)), e.Int(most)), e.Int(0))
	}
	if step == 0 {
		return e.Typed(ir.First, t, e.Op(ir.Mul, clamp(first, 1), e.Int(e.tile.Lanes)))
	}
	return e.Typed(ir.First, t, clamp(e.Op(ir.FloorDiv, first, e.Int(-step)), e.tile.Lanes))
}

// mask returns the lanes in which all predicates are at least 0, or None if that is known of every lane.
func (e *emitter) mask(at position, predicates []shape.Dim) (all ir.Value) {
	for _, predicate := range predicates {
		if always, _ := e.verdict(at, predicate); !always {
			all = e.join(ir.And, all, e.holds(at, predicate))
		}
	}
	return all
}

// inside clears the lanes of a mask that hold no element of their own.
func (e *emitter) inside(at position, mask ir.Value) ir.Value {
	lanes := e.Int(1)
	if e.tile.Along(tile.Vectors, ^tile.Vars(e.stage.Over...)) {
		lanes = e.countAt(e.Type(mask), at)
	}
	return e.firstOf(mask, lanes)
}

// firstOf keeps only so many lanes of a mask, or all if that is None.
func (e *emitter) firstOf(mask, lanes ir.Value) ir.Value {
	if lanes == ir.None {
		return mask
	}
	return e.Op(ir.And, mask, e.Typed(ir.First, e.Type(mask), lanes))
}

// anyTrue returns whether a bool is true anywhere in the tile, which has no reduction.
func (e *emitter) anyTrue(x *kernel.Expr) ir.Value {
	all := ir.None
	for _, at := range e.positions() {
		mask, lanes := e.value(x, at), e.lanesAt(at)
		if e.tile.Loop(tile.Vectors).Vars() == 0 {
			lanes = e.Int(1)
		} else if lanes == ir.None {
			lanes = e.count(e.Type(mask), e.tile.Lanes)
		}
		all = e.join(ir.Or, all, e.firstOf(mask, lanes))
	}
	return e.Typed(ir.Any, ir.Int, all)
}
