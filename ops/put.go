package ops

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// Put returns t with a block of it replaced by part, which has t's rank. The block begins at the given places on the first
// axes, and at 0 on the others. A place is as for Narrow. In a loop, a carried tensor is updated in place.
func (t Tensor) Put(part Tensor, starts ...any) Tensor {
	if part = t.alike(part); part.Rank() != t.Rank() || len(starts) > t.Rank() {
		return t.Errorf("cannot put %v in %v at %d places", part, t, len(starts))
	}
	return t.put(0, part, slices.Concat(starts, slices.Repeat([]any{0}, t.Rank()-len(starts))))
}

// put replaces a block that has t's sizes on the axes before the given one.
func (t Tensor) put(axis int, part Tensor, starts []any) Tensor {
	if axis == len(starts) || !t.ok() {
		return part
	}
	count, size := part.Dim(axis), t.Dim(axis)
	if start, isTensor := starts[axis].(Tensor); isTensor {
		return t.Scatter(axis, t.placesFrom(axis, start, count), t.Narrow(axis, start, count).put(axis+1, part, starts))
	}
	start := fromEnd(t.size(starts[axis]), size)
	end := start.Add(count)
	slab := t.slice(axis, start, count, 1).put(axis+1, part, starts)
	pieces := []Tensor{t.slice(axis, zero, start, 1), slab, t.slice(axis, end, size.Sub(end), 1)}
	if count == size || !t.ok() {
		return slab
	}
	return t.concatNonEmpty(axis, pieces...)
}

// PutAt returns t with the elements that At picks replaced by value, which broadcasts to them.
func (t Tensor) PutAt(axis int, index, value any) Tensor {
	if !t.resolve(&axis) {
		return t.none()
	}
	starts := append(slices.Repeat([]any{0}, axis), index)
	return t.Put(t.Scalar(value).expand(without(t.dims(), []int{axis})).Unsqueeze(axis), starts...)
}

// placesFrom returns count indices along an axis. They do not wrap around its end.
func (t Tensor) placesFrom(axis int, start Tensor, count shape.Dim) Tensor {
	switch start = t.Scalar(start); {
	case !start.DType().IsInteger() || start.Rank() > 0:
		return t.Errorf("a place is one integer with no axes, not %v; Take and Scatter work at many", start)
	case count.Is(1):
		return start.reshape(ones(1))
	case !start.DType().IsSigned():
		return t.iota(graph.Uint64, count).Add(start.Cast(graph.Uint64))
	}
	start = start.Cast(graph.Int64)
	forward := start.Add(t.Dim(axis))
	return t.iota(graph.Int64, count).Add(Choose(start.Less(0).And(forward.GreaterEqual(0)), forward, start))
}
