// Package compose holds the small compositions that several packages on top of ops share, and that users do not need.
package compose

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// Wide returns t in the dtype that its arithmetic is done in, which for a 16-bit float is float32.
func Wide(t ops.Tensor) ops.Tensor { return t.Cast(dtypes.Working(t.DType())) }

// Divisor replaces zeros with ones, for a division whose quotient is not used, or is 0, where t is zero.
func Divisor(t ops.Tensor) ops.Tensor { return ops.Choose(t.Equal(0), 1, t) }

// PadOrCrop adds zeros at each end of an axis, or drops elements at an end whose margin is negative.
func PadOrCrop(t ops.Tensor, axis int, before, after shape.Dim) ops.Tensor {
	var zero shape.Dim
	size := t.Dim(axis).Add(before).Add(after)
	return t.Pad(axis, before.Max(zero), after.Max(zero)).Narrow(axis, before.Times(-1).Max(zero), size)
}

// Sizes reads a list of sizes in any of the forms that package ops takes. A mistake is kept in g.
func Sizes(g *graph.Graph, sizes ...any) shape.Shape {
	return ops.Zeros(g, graph.Bool, sizes...).Shape()
}

// Ones returns a shape of some axes of size 1. A negative rank gives none.
func Ones(rank int) shape.Shape { return slices.Repeat(shape.Of(1), max(rank, 0)) }
