package ops

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// Reshape gives the same elements, in row-major order, another shape. One size may be -1, for whatever is left.
func (t Tensor) Reshape(sizes ...any) Tensor { return t.reshape(t.complete(t.dims(), t.sizes(sizes))) }

// complete replaces a -1 in to, so that it has as many elements as from.
func (t Tensor) complete(from, to shape.Shape) shape.Shape {
	free := slices.Index(to, shape.Const(-1))
	if free < 0 {
		return to
	}
	rest := to.With(free, one)
	if rest.Check() != nil || rest.Size().Is(0) {
		t.Errorf("cannot reshape %v to %v: the other sizes must be positive", from, to)
		return to
	}
	whole := to.With(free, from.Size().Div(rest.Size()))
	if !new(shape.Conditions).Equal(from.Size(), whole.Size()) {
		t.Errorf("cannot reshape %v to %v", from, to)
	}
	return whole
}

func (t Tensor) reshape(to shape.Shape) Tensor {
	if slices.Equal(t.dims(), to) {
		return t.unchanged()
	}
	return t.add(graph.Reshape, graph.Attrs{Shape: to}, t)
}

// along gives a vector t's rank, so that it lies along one of t's axes.
func (t Tensor) along(axis int, vector Tensor) Tensor {
	return vector.reshape(ones(t.Rank()).With(axis, vector.Size()))
}

// Flatten merges axes into one: all of them, those from a first on, or those from a first to a last.
func (t Tensor) Flatten(firstAndLast ...int) Tensor {
	if len(firstAndLast) == 0 {
		return t.reshape(shape.Shape{t.Size()})
	}
	first, last := firstAndLast[0], -1
	if len(firstAndLast) > 1 {
		last = firstAndLast[1]
	}
	if !t.resolve(&first) || !t.resolve(&last) || first > last || len(firstAndLast) > 2 {
		return t.Errorf("%v are not a first and a last axis of shape %v", firstAndLast, t.dims())
	}
	return t.reshape(slices.Replace(t.Shape(), first, last+1, t.dims()[first:last+1].Size()))
}

// Unflatten splits one axis into several. One size may be -1.
func (t Tensor) Unflatten(axis int, sizes ...any) Tensor {
	if !t.resolve(&axis) {
		return t.none()
	}
	parts := t.complete(t.dims()[axis:axis+1], t.sizes(sizes))
	t = t.Require(shape.Condition{A: t.Dim(axis), B: parts.Size()}, "cannot split axis %d of %v into %v", axis, t.dims(), parts)
	if !t.ok() {
		return t
	}
	return t.reshape(slices.Replace(t.Shape(), axis, axis+1, parts...))
}

// Squeeze drops axes of size 1. With no axes it drops every axis whose size is the constant 1.
func (t Tensor) Squeeze(axes ...int) Tensor {
	if len(axes) == 0 {
		return t.reshape(slices.DeleteFunc(t.Shape(), func(d shape.Dim) bool { return d.Is(1) }))
	}
	set, _ := t.axisSet(t.Rank(), axes)
	for _, axis := range set {
		t = t.Require(shape.Condition{A: t.Dim(axis), B: one}, "axis %d of %v does not have size 1", axis, t.dims())
	}
	return t.reshape(without(t.dims(), set))
}

// without returns the sizes of all but some axes.
func without(s shape.Shape, axes []int) (rest shape.Shape) {
	for axis, size := range s {
		if !slices.Contains(axes, axis) {
			rest = append(rest, size)
		}
	}
	return rest
}

// Unsqueeze adds axes of size 1, at the places that they have in the result.
func (t Tensor) Unsqueeze(axes ...int) Tensor {
	set, ok := t.axisSet(t.Rank()+len(axes), axes)
	if !ok {
		return t.none()
	}
	to := t.Shape()
	for _, axis := range set {
		to = slices.Insert(to, axis, one)
	}
	return t.reshape(to)
}

// Expand broadcasts t to a shape. A size of -1 keeps t's own. Elementwise ops broadcast without it.
func (t Tensor) Expand(sizes ...any) Tensor {
	to := t.sizes(sizes)
	for axis, size := range to {
		if own := axis - len(to) + t.Rank(); size.Is(-1) && own >= 0 {
			to[axis] = t.dims()[own]
		}
	}
	return t.expand(to)
}

func (t Tensor) expand(to shape.Shape) Tensor {
	if slices.Equal(t.dims(), to) {
		return t.unchanged()
	}
	return t.add(graph.Expand, graph.Attrs{Shape: to}, t)
}

// Permute reorders the axes: axis i of the result is axis axes[i] of t.
func (t Tensor) Permute(axes ...int) Tensor {
	order := make([]int, len(axes))
	for i, axis := range axes {
		if order[i] = axis; axis < 0 {
			order[i] += t.Rank()
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(order)), t.everyAxis()) {
		return t.Errorf("axes %v are not a permutation of the axes of %v", axes, t.dims())
	}
	if slices.IsSorted(order) {
		return t.unchanged()
	}
	return t.add(graph.Permute, graph.Attrs{Axes: order}, t)
}

// Transpose reverses the order of the axes. PyTorch's transpose(a, b) is SwapAxes.
func (t Tensor) Transpose() Tensor {
	axes := t.everyAxis()
	slices.Reverse(axes)
	return t.Permute(axes...)
}

// SwapAxes exchanges two axes.
func (t Tensor) SwapAxes(a, b int) Tensor {
	if !t.resolve(&a) || !t.resolve(&b) {
		return t.none()
	}
	order := t.everyAxis()
	order[a], order[b] = b, a
	return t.Permute(order...)
}

// MoveAxis moves one axis to another place, and keeps the order of the rest.
func (t Tensor) MoveAxis(from, to int) Tensor {
	if !t.resolve(&from) || !t.resolve(&to) {
		return t.none()
	}
	return t.Permute(slices.Insert(slices.Delete(t.everyAxis(), from, from+1), to, from)...)
}

// Tile repeats the whole of t a number of times along each axis. The counts align from the right, as shapes do.
func (t Tensor) Tile(counts ...any) Tensor {
	times := t.sizes(counts)
	t = t.reshape(slices.Concat(ones(max(len(times)-t.Rank(), 0)), t.dims()))
	for i, count := range times {
		t = t.repeat(i-len(times), 0, count)
	}
	return t
}

// Repeat repeats each element a number of times along an axis, so that 1,2 becomes 1,1,2,2.
// The count is a size, or a vector of integers with one for each place. A run fails if one of those is negative.
func (t Tensor) Repeat(axis int, count any) Tensor {
	if counts, each := count.(Tensor); each {
		return t.repeatEach(axis, counts)
	}
	return t.repeat(axis, 1, t.size(count))
}

// repeat merges an axis with a broadcast one, which is outside it if side is 0 and inside it if 1.
func (t Tensor) repeat(axis, side int, count shape.Dim) Tensor {
	t = t.Require(atMost(zero, count), "cannot repeat %v times", count)
	if !t.resolve(&axis) || count.Is(1) {
		return t.unchanged()
	}
	copies := slices.Insert(t.Shape(), axis+side, count)
	return t.reshape(copies.With(axis+side, one)).expand(copies).reshape(t.dims().With(axis, t.Dim(axis).Mul(count)))
}
