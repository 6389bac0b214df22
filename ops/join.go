package ops

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// Concat joins tensors along an axis. Their other sizes must agree. With no tensors it returns the zero Tensor.
func Concat(axis int, tensors ...Tensor) Tensor {
	t := firstTensor(tensors...)
	for _, u := range tensors {
		t.alike(u)
	}
	if !t.resolve(&axis) {
		return t.none()
	}
	if len(tensors) == 1 {
		return t.unchanged()
	}
	return t.add(graph.Concat, graph.Attrs{Axis: axis}, tensors...)
}

// Stack joins tensors of one shape along a new axis. With no tensors it returns the zero Tensor.
func Stack(axis int, tensors ...Tensor) Tensor {
	t, layers := firstTensor(tensors...), make([]Tensor, len(tensors))
	for i, u := range tensors {
		if u = t.Scalar(u); u.DType() != t.DType() || !mayEqual(t.dims(), u.dims()) {
			return t.Errorf("cannot stack %v and %v", t, u)
		}
		layers[i] = u.Unsqueeze(axis)
	}
	return Concat(axis, layers...)
}

func mayEqual(a, b shape.Shape) bool { return slices.EqualFunc(a, b, new(shape.Conditions).Equal) }

// Roll moves the elements along an axis by shift places. Those that fall off one end come back at the other.
func (t Tensor) Roll(axis int, shift any) Tensor {
	size := t.Dim(axis)
	wrapped := t.size(shift).Mod(size.Max(one))
	return t.concatNonEmpty(axis, t.Narrow(axis, size.Sub(wrapped), wrapped), t.Narrow(axis, 0, size.Sub(wrapped)))
}

// concatNonEmpty is Concat without the pieces that are certainly empty. It returns t if all are.
func (t Tensor) concatNonEmpty(axis int, pieces ...Tensor) Tensor {
	pieces = slices.DeleteFunc(pieces, func(piece Tensor) bool { return piece.Dim(axis).Is(0) })
	if len(pieces) == 0 {
		return t.unchanged()
	}
	return Concat(axis, pieces...)
}
