package ops

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
)

// statistic computes f, which keeps the axes, in the working dtype. Integers and bools give float64.
func (t Tensor) statistic(axes []int, f func(reduction, Tensor) Tensor) Tensor {
	r, dtype := t.reduction(axes), dtypes.Averaging(t.DType())
	return f(r, t.Cast(dtypes.Working(dtype))).Cast(dtype).reshape(r.result)
}

func (r reduction) mean(x Tensor) Tensor { return r.of(x, graph.Add).Div(r.count()) }

// variance takes two passes, because the mean of the squares less the square of the mean cancels.
func (r reduction) variance(x Tensor, correction int) Tensor {
	return r.of(x.Sub(r.mean(x)).Square(), graph.Add).Div(r.count().Plus(-correction).Max(zero))
}

// length is Sqrt for a sum of squares. At 0 its gradient is 0, as that of Abs is, and not NaN.
func (t Tensor) length() Tensor {
	empty := t.Equal(0)
	return Choose(empty, 0, Choose(empty, 1, t).Sqrt())
}

// Mean returns the average over some axes. Integers and bools give float64, here and in the other statistics.
func (t Tensor) Mean(axes ...int) Tensor { return t.statistic(axes, reduction.mean) }

// Var returns the variance over some axes, dividing by the number of elements, as NumPy does.
func (t Tensor) Var(axes ...int) Tensor {
	return t.statistic(axes, func(r reduction, x Tensor) Tensor { return r.variance(x, 0) })
}

// Std returns the square root of Var.
func (t Tensor) Std(axes ...int) Tensor {
	return t.statistic(axes, func(r reduction, x Tensor) Tensor { return r.variance(x, 0).length() })
}

// SampleVar is Var dividing by one less than the number of elements, as PyTorch does.
func (t Tensor) SampleVar(axes ...int) Tensor {
	return t.statistic(axes, func(r reduction, x Tensor) Tensor { return r.variance(x, 1) })
}

// SampleStd returns the square root of SampleVar.
func (t Tensor) SampleStd(axes ...int) Tensor {
	return t.statistic(axes, func(r reduction, x Tensor) Tensor { return r.variance(x, 1).length() })
}

// Norm returns the square root of the sum of the squares over some axes.
func (t Tensor) Norm(axes ...int) Tensor {
	return t.statistic(axes, func(r reduction, x Tensor) Tensor { return r.of(x.Square(), graph.Add).length() })
}

// LogSumExp returns the logarithm of the sum of the exponentials over some axes, without overflow on the way.
func (t Tensor) LogSumExp(axes ...int) Tensor {
	return t.statistic(axes, func(r reduction, x Tensor) Tensor {
		peak := r.of(x, graph.Max).Detach()
		peak = Choose(peak.IsFinite(), peak, 0)
		return r.of(x.Sub(peak).Exp(), graph.Add).Log().Add(peak)
	})
}

// Softmax returns the exponentials, scaled to add up to 1 along an axis. A row that is all -Inf gives NaN.
func (t Tensor) Softmax(axis int) Tensor {
	r, shifted := t.belowPeak(axis)
	e := shifted.Exp()
	return e.Div(r.of(e, graph.Add)).Cast(t.DType())
}

// LogSoftmax returns the logarithm of Softmax, and stays accurate where that underflows.
func (t Tensor) LogSoftmax(axis int) Tensor {
	r, shifted := t.belowPeak(axis)
	return shifted.Sub(r.of(shifted.Exp(), graph.Add).Log()).Cast(t.DType())
}

// belowPeak subtracts the maximum along an axis, after which no exponential overflows.
func (t Tensor) belowPeak(axis int) (reduction, Tensor) {
	t.resolve(&axis)
	r, x := t.exactly([]int{axis}), t.floats()
	return r, x.Sub(r.of(x, graph.Max).Detach())
}
