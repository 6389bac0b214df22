package ops

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// Pad adds zeros before and after the elements along an axis.
func (t Tensor) Pad(axis int, before, after any) Tensor { return t.PadWith(axis, before, after, 0) }

// PadWith is Pad with another value: a number, or a tensor of rank 0.
func (t Tensor) PadWith(axis int, before, after, value any) Tensor {
	t, ahead, behind := t.margins(&axis, before, after)
	fill := t.Scalar(value)
	if ahead.Is(0) && behind.Is(0) {
		return t.unchanged()
	}
	return t.add(graph.Pad, graph.Attrs{Axis: axis, Before: ahead, After: behind, Step: 1}, t, fill)
}

// PadEdge pads an axis with copies of its first and last elements.
func (t Tensor) PadEdge(axis int, before, after any) Tensor {
	t, ahead, behind := t.margins(&axis, before, after)
	if !t.ok() || ahead.Is(0) && behind.Is(0) {
		return t.unchanged()
	}
	some := ahead.Add(behind).Min(one)
	t = t.Require(atMost(some, t.Dim(axis)), "axis %d of %v is empty, and has no edge", axis, t.dims())
	copies := func(place int, count shape.Dim) Tensor {
		return t.edge(axis, place, some).Expand(t.dims().With(axis, count))
	}
	return t.concatNonEmpty(axis, copies(0, ahead), t, copies(-1, behind))
}

// edge returns the first element along an axis, at place 0, or the last, at -1. Unless the
// axis is known to have at least one, a zero stands in for it when there is none.
func (t Tensor) edge(axis, place int, atLeast shape.Dim) Tensor {
	if atLeast.Plus(-1).NonNegative() {
		return t.Narrow(axis, place, 1)
	}
	some := t.Dim(axis).Min(one)
	return t.slice(axis, t.Dim(axis).Sub(some).Times(-place), some, 1).Pad(axis, 0, one.Sub(some))
}

// PadReflect pads an axis with its mirror image, the edge itself left out: 1,2,3 padded by 2
// on each side is 3,2,1,2,3,2,1. Each margin must be shorter than the axis.
func (t Tensor) PadReflect(axis int, before, after any) Tensor {
	t, ahead, behind := t.margins(&axis, before, after)
	size, margin := t.Dim(axis), ahead.Max(behind)
	t = t.Require(atMost(margin.Add(margin.Min(one)), size), "axis %d of %v is too short to reflect %v elements", axis, t.dims(), margin)
	return t.concatNonEmpty(axis, t.slice(axis, ahead, ahead, -1), t, t.slice(axis, size.Plus(-2), behind, -1))
}

// PadWrap pads an axis as if it were a circle. Neither margin may be longer than the axis.
func (t Tensor) PadWrap(axis int, before, after any) Tensor {
	t, ahead, behind := t.margins(&axis, before, after)
	size, margin := t.Dim(axis), ahead.Max(behind)
	t = t.Require(atMost(margin, size), "axis %d of %v is too short to wrap %v elements", axis, t.dims(), margin)
	return t.concatNonEmpty(axis, t.slice(axis, size.Sub(ahead), ahead, 1), t, t.slice(axis, zero, behind, 1))
}

// margins checks the arguments that every kind of padding takes.
func (t Tensor) margins(axis *int, before, after any) (checked Tensor, ahead, behind shape.Dim) {
	ahead, behind = t.size(before), t.size(after)
	if needs := new(shape.Conditions); !t.resolve(axis) || !needs.AtMost(zero, ahead) || !needs.AtMost(zero, behind) {
		return t.Errorf("padding of %v before and %v after is negative; use Slice to crop", ahead, behind), zero, zero
	}
	return t, ahead, behind
}

// Dilate spreads the elements along an axis step apart, with zeros between them.
func (t Tensor) Dilate(axis, step int) Tensor {
	if !t.resolve(&axis) || step < 1 {
		return t.Errorf("the step is %d, and must be positive", step)
	}
	if step == 1 {
		return t.unchanged()
	}
	return t.add(graph.Pad, graph.Attrs{Axis: axis, Step: step}, t, t.Scalar(0))
}
