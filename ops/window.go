package ops

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// Windows slides a window along an axis, stride places at a time. That axis then counts the
// windows, and a new last axis holds the size elements of each, which lie dilation apart.
func (t Tensor) Windows(axis int, size any, stride, dilation int) Tensor {
	count := t.size(size)
	if !t.resolve(&axis) || stride < 1 || dilation < 1 || !new(shape.Conditions).AtMost(one, count) {
		return t.Errorf("the window's size %v, stride %d and dilation %d must be positive", count, stride, dilation)
	}
	span := count.Plus(-1).Times(dilation).Plus(1)
	t = t.Require(atMost(span, t.Dim(axis)), "a window that spans %v elements does not fit axis %d of %v", span, axis, t.dims())
	all := t.add(graph.Window, graph.Attrs{Axis: axis, Count: count, Step: dilation}, t)
	return all.slice(axis, zero, all.Dim(axis).Plus(-1).Div(shape.Const(stride)).Plus(1), stride)
}

// AsStrided views t's elements, taken in row-major order, through strides: element [i,j] of the
// result is element offset + i*strides[0] + j*strides[1]. Strides may overlap, and be zero or
// negative. It is a mistake for any element to lie outside t.
func (t Tensor) AsStrided(offset int, sizes, strides []int) Tensor {
	to, flat := shape.Of(sizes...), t.Flatten()
	if len(sizes) != len(strides) {
		return t.Errorf("sizes %v and strides %v differ in length", sizes, strides)
	}
	if err := to.Check(); err != nil {
		return t.Errorf("%w", err)
	}
	if to.Size().Is(0) {
		return flat.slice(0, zero, zero, 1).reshape(to)
	}
	first, last := shape.Const(offset), shape.Const(offset)
	var moving []int // the axes along which the place changes
	for axis, stride := range strides {
		reach := to[axis].Plus(-1).Times(stride)
		if first, last = first.Add(reach.Min(zero)), last.Add(reach.Max(zero)); !reach.Is(0) {
			moving = append(moving, axis)
		}
	}
	for _, inside := range []shape.Condition{atMost(zero, first), atMost(last.Plus(1), t.Size())} {
		flat = flat.Require(inside, "sizes %v and strides %v from offset %d reach elements %v to %v, but there are %v",
			sizes, strides, offset, first, last, t.Size())
	}

	// Each window uses up its share of the first axis, which ends with size 1.
	// The longest stride goes first, which keeps the shapes on the way small.
	step := func(axis int) int { return max(strides[axis], -strides[axis]) }
	slices.SortStableFunc(moving, func(a, b int) int { return cmp.Compare(step(b), step(a)) })
	view, order, compact := flat.slice(0, first, last.Sub(first).Plus(1), 1), []int{0}, ones(len(to))
	for _, axis := range moving {
		if view, compact[axis] = view.Windows(0, sizes[axis], 1, step(axis)), to[axis]; strides[axis] < 0 {
			view = view.Flip(-1)
		}
	}
	for _, axis := range slices.Sorted(slices.Values(moving)) {
		order = append(order, 1+slices.Index(moving, axis))
	}
	return view.Permute(order...).reshape(compact).expand(to)
}
