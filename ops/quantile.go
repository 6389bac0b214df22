package ops

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// Quantile returns the value below which the share q of the elements lies, over some axes. Between two elements it
// interpolates linearly, as NumPy does. It is NaN if any element is, and an empty axis is a mistake. Integers and bools give float64.
//
// q is a number from 0 to 1, or a tensor of floats, whose axes come first in the result. Its elements outside that range give NaN.
func (t Tensor) Quantile(q any, axes ...int) Tensor {
	shares := t.operand(graph.Float64, q)
	if !isTensor(q) && shares.ok() {
		if share := shares.node.Attrs.Scalar.Float64(); !(share >= 0 && share <= 1) {
			return t.Errorf("a quantile is from 0 to 1, not %v", q)
		}
	}
	r, dtype := t.reduction(axes), dtypes.Averaging(t.DType())
	if !shares.DType().IsFloat() {
		return t.Errorf("the quantiles %v are not floats", shares)
	} else if t = r.nonEmpty(t); !t.ok() {
		return t.none()
	}
	sorted := r.sorted(t)
	nth := func(places Tensor) Tensor { return sorted.Take(-1, places).Cast(dtypes.Working(dtype)) }

	flat, last := shares.Cast(graph.Float64).reshape(shape.Shape{shares.Size()}), r.count().Plus(-1)
	valid := flat.GreaterEqual(0).And(flat.LessEqual(1))
	place := Choose(valid, flat, 0).Mul(last)
	below := place.Detach().Floor()
	low, high := nth(below.Cast(graph.Int64)), nth(below.Cast(graph.Int64).Add(1).Minimum(last))
	greatest := sorted.Narrow(-1, last, 1).Cast(dtypes.Working(dtype))
	value := Choose(valid.And(greatest.IsNaN().Not()), interpolate(low, high, place.Sub(below).Cast(dtypes.Working(dtype))), math.NaN())
	return value.Cast(dtype).MoveAxis(-1, 0).reshape(slices.Concat(shares.dims(), r.result))
}

// interpolate starts from the nearer end, so that it gives each end exactly. It also serves where their difference is not finite.
func interpolate(low, high, share Tensor) Tensor {
	gap := high.Sub(low)
	near := Choose(share.Less(0.5), low.Add(gap.Mul(share)), high.Sub(gap.Mul(share.Neg().Add(1))))
	far := Choose(share.Equal(0), low, low.Mul(share.Neg().Add(1)).Add(high.Mul(share)))
	return Choose(gap.IsFinite(), near, far)
}
