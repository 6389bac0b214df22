package onnx

import (
	"slices"

	"github.com/weft-tensor/weft/shape"
)

func axisOf(rank, axis int) int {
	require(axis >= -rank && axis < rank, "axis %d is out of range for rank %d", axis, rank)
	return (axis + rank) % rank
}

// axesOf checks distinct axes. A nil list stands for all.
func axesOf(rank int, list []shape.Dim) []int {
	if list == nil {
		return span(0, rank)
	}
	axes := each(constants(list), func(axis int) int { return axisOf(rank, axis) })
	for i, axis := range axes {
		require(!slices.Contains(axes[:i], axis), "axis %d is given twice", axis)
	}
	return axes
}

// along shapes a vector so that it lies along one axis of a tensor of some rank.
func along(vector tensor, axis, rank int) tensor {
	return vector.Reshape(slices.Repeat(shape.Shape{one}, rank).With(axis, vector.Size()))
}

// broadcast readies two operands to broadcast as ONNX has it: any axis that is 1 in a run stretches.
func broadcast(a, b tensor) (tensor, tensor) { return broadcastBefore(0, a, b) }

// broadcastBefore is broadcast for all but the last few axes.
func broadcastBefore(last int, a, b tensor) (tensor, tensor) {
	if min(a.Rank(), b.Rank()) <= last {
		return a, b
	}
	leading := a.Shape()[:a.Rank()-last].Stretched(b.Shape()[:b.Rank()-last])
	stretch := func(t tensor) tensor { return t.Stretch(slices.Concat(leading, t.Shape()[t.Rank()-last:])) }
	return stretch(a), stretch(b)
}

// fitted refuses t unless it broadcasts to a shape.
func fitted(t tensor, to shape.Shape) tensor {
	t = t.Stretch(to)
	t.Expand(to)
	return t
}

// sizedAs returns x with other formulas for its sizes, which a run checks.
func sizedAs(x tensor, sizes shape.Shape, misfit string) tensor {
	for axis, size := range sizes {
		if size != x.Dim(axis) {
			x = x.Require(shape.Condition{A: x.Dim(axis), B: size}, "%s", misfit).Narrow(axis, 0, size)
		}
	}
	return x
}

// paddedOrCut gives an axis a size, by adding zeros at its end or dropping elements there.
func paddedOrCut(x tensor, axis int, size shape.Dim) tensor {
	kept := x.Dim(axis).Min(size)
	return x.Narrow(axis, 0, kept).Pad(axis, 0, size.Sub(kept))
}
