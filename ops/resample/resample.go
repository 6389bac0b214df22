// Package resample resizes images and signals, and samples them at coordinates.
//
// [Resize] and [Sample] take any layout and any dtype but bool. Integers are interpolated as floats,
// then rounded and clamped. [Filter] and [Taps] are what both are made of, for other schemes.
package resample

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// ResizeOptions adjust Resize. Both are off in PyTorch unless asked for; Pillow always antialiases.
type ResizeOptions struct {
	// Antialias widens the filter along an axis that shrinks, and leaves out the taps beyond the ends.
	// Integers are then rounded after each axis, last axis first, as Pillow's are.
	Antialias bool

	// AlignCorners makes the first and last elements coincide, and not their outer edges. It does not go with Antialias.
	AlignCorners bool
}

// Resize gives new sizes to consecutive axes of x, from axis on. A size is an integer or a shape.Dim.
func Resize(x ops.Tensor, axis int, f Filter, o ResizeOptions, sizes ...any) ops.Tensor {
	to := compose.Sizes(x.Graph(), sizes...)
	axis, ok := firstOf(x, axis, len(to), f)
	for i := 0; ok && i < len(to); i++ {
		for _, size := range []shape.Dim{x.Dim(axis + i), to[i]} {
			x = x.Require(shape.Condition{A: one, B: size, AtMost: true}, "cannot resize %v to %v: sizes must be positive", x, to)
		}
		ok = x.Err() == nil
	}
	if !ok || o.Antialias && o.AlignCorners {
		return x.Errorf("Antialias does not go with AlignCorners")
	}
	if o.Antialias && x.DType().IsInteger() && !f.isNearest() {
		for i, size := range slices.Backward(to) {
			x = resize(x, axis+i, f, o, size)
		}
		return x
	}
	return resize(x, axis, f, o, to...)
}

func resize(x ops.Tensor, first int, f Filter, o ResizeOptions, to ...shape.Dim) ops.Tensor {
	y := x
	for i, size := range to {
		switch axis, from := first+i, x.Dim(first+i); {
		case size == from:
		case f.isNearest():
			numerators, denominator := o.coordinates(x.Graph(), from, size)
			y = y.Take(axis, clamped(numerators.Add(denominator.Div(shape.Const(2))).Div(denominator), from))
		default:
			y = o.taps(x.Graph(), f, from, size).Along(floats(y), axis)
		}
	}
	return rounded(y, x.DType())
}

// coordinates returns where each element of the result lies in the operand, as fractions.
func (o ResizeOptions) coordinates(g *graph.Graph, from, to shape.Dim) (numerators ops.Tensor, denominator shape.Dim) {
	i := ops.Arange(g, graph.Int64, to)
	if o.AlignCorners {
		return i.Mul(from.Plus(-1)), to.Plus(-1).Max(one)
	}
	return i.Mul(from.Times(2)).Add(from.Sub(to)), to.Times(2)
}

func (o ResizeOptions) taps(g *graph.Graph, f Filter, from, to shape.Dim) Taps {
	numerators, denominator := o.coordinates(g, from, to)
	at := numerators.Cast(graph.Float64).Div(denominator)
	below := numerators.FloorDiv(denominator).Cast(graph.Float64) // in integers, so that no rounding decides it
	if !o.Antialias {
		return f.around(below, at).Within(from, Edge)
	}
	long := from.Max(to)
	return f.Widened(at.Scalar(to).Div(long), f.Radius.Mul(long).CeilDiv(to)).around(below, at).Within(from, Zeros).Normalized()
}

// firstOf checks some consecutive axes of x, and returns the first, counted from the start.
func firstOf(x ops.Tensor, axis, count int, f Filter) (int, bool) {
	first, err := x.Shape().Axis(axis)
	switch {
	case err != nil:
		x.Errorf("%w", err)
	case count == 0 || first+count > x.Rank():
		x.Errorf("%v does not have the %d axes, from axis %d on, that were given sizes or coordinates", x, count, axis)
	case x.DType() == graph.Bool && !f.isNearest():
		x.Errorf("%v is of bools, which only Nearest can resample", x)
	case !f.isNearest() && !f.Radius.Plus(-1).NonNegative():
		x.Errorf("the filter's radius is %v, and must be positive", f.Radius)
	}
	return first, x.Err() == nil
}

// floats returns x in the dtype that it is interpolated in. That of a mean would halve the lanes
// for 8- and 16-bit integers, which float32 holds exactly.
func floats(x ops.Tensor) ops.Tensor {
	if x.DType().Size() < 4 {
		return x.Cast(graph.Float32)
	}
	return x.Cast(dtypes.Averaging(x.DType()))
}

// rounded returns x in a dtype. Halves round up, as they do in Pillow and OpenCV.
func rounded(x ops.Tensor, d graph.DType) ops.Tensor {
	if x.DType() == d || d.IsFloat() {
		return x.Cast(d)
	}
	if x = x.Add(0.5); d.IsSigned() {
		x = x.Floor()
	}
	return x.Cast(d)
}
