package nn

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/ops/resample"
	"github.com/weft-tensor/weft/shape"
)

// UpsampleNearest resizes the spatial axes to the given sizes, one for each or one for all.
// Of n places and m results, result i is place ⌊i*(n/m)⌋, worked out in float32 as PyTorch does.
// A size may be smaller, and may be symbolic: x.Dim(2).Times(2) doubles an axis.
func UpsampleNearest(x ops.Tensor, sizes ...any) ops.Tensor {
	const inexact = 41 // the least whole factor whose rounded reciprocal moves a place
	for i, size := range resized(x, sizes) {
		axis := firstSpatial + i
		if factor, whole := wholeFactor(x.Dim(axis), size); whole && factor < inexact {
			x = x.Repeat(axis, factor)
		} else {
			results, n := count(x, graph.Float32, size), x.Dim(axis)
			x = x.Take(axis, results.Mul(results.Scalar(n).Div(size)).Cast(graph.Int64).Minimum(n.Plus(-1)))
		}
	}
	return x
}

// UpsampleLinear is UpsampleNearest with linear, bilinear or trilinear interpolation.
// Elements are cells, and the outer edges of x and of the result coincide.
func UpsampleLinear(x ops.Tensor, sizes ...any) ops.Tensor {
	y := floats(x)
	for i, size := range resized(x, sizes) {
		axis, n := firstSpatial+i, x.Dim(firstSpatial+i)
		switch factor, whole := wholeFactor(n, size); {
		case !whole:
			y = resample.Resize(y, axis, resample.Linear(), resample.ResizeOptions{}, size)
		case factor > 1:
			y = subdivide(y, axis, factor)
		}
	}
	return y.Cast(x.DType())
}

// UpsampleLinearAligned is UpsampleLinear in which elements are points, and the corner ones coincide.
func UpsampleLinearAligned(x ops.Tensor, sizes ...any) ops.Tensor {
	return resample.Resize(floats(x), firstSpatial, resample.Linear(), resample.ResizeOptions{AlignCorners: true}, resized(x, sizes)).Cast(x.DType())
}

// subdivide interpolates by a whole factor with views alone. Each cell
// becomes factor cells, which lean toward the neighbour on their side.
func subdivide(x ops.Tensor, axis, factor int) ops.Tensor {
	n, cells := x.Dim(axis), x.Unsqueeze(axis+1)
	offset := along(cells, axis+1, count(x, x.DType(), factor).Add(0.5-float64(factor)/2).Div(factor))
	padded := cells.PadEdge(axis, 1, 1)
	neighbour := ops.Choose(offset.Less(0), padded.Narrow(axis, 0, n), padded.Narrow(axis, 2, n))
	return mix(cells, neighbour, offset.Abs()).Flatten(axis, axis+1)
}

func mix(a, b, shareOfB ops.Tensor) ops.Tensor {
	return a.Mul(shareOfB.Scalar(1).Sub(shareOfB)).Add(b.Mul(shareOfB))
}

// wholeFactor returns to/from, if that is one positive integer whatever the symbols are.
func wholeFactor(from, to shape.Dim) (int, bool) {
	anyLarge := func(shape.Atom) int { return 1 << 10 }
	factor := to.Eval(anyLarge) / max(from.Eval(anyLarge), 1)
	return factor, factor > 0 && from.Times(factor) == to
}

// resized checks the new sizes of x's spatial axes. After a mistake it returns none.
func resized(x ops.Tensor, sizes []any) shape.Shape {
	if spatialAxes(x) == 0 {
		return nil
	}
	to := compose.Sizes(x.Graph(), sizes...)
	if len(to) == 1 {
		to = slices.Repeat(to, spatialAxes(x))
	}
	if len(to) != spatialAxes(x) {
		x.Errorf("sizes %v need one value, or one for each spatial axis of %v", to, x)
	}
	for _, size := range slices.Concat(to, x.Shape()[firstSpatial:]) {
		x.Require(shape.Condition{A: shape.Const(1), B: size, AtMost: true}, "cannot resize %v to %v: spatial sizes must be positive", x, to)
	}
	if x.Err() != nil {
		return nil
	}
	return to
}
