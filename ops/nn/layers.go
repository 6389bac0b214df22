package nn

import (
	"math"

	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// fanIn is PyTorch's initialisation of a layer each of whose outputs sums so many inputs.
func fanIn(inputs shape.Dim) Init {
	n, _ := inputs.Int()
	if n == 0 {
		return Fill(0)
	}
	return Uniform(1 / math.Sqrt(float64(n)))
}

// Linear is the layer with "weight" [out, in] and "bias" [out].
func (s Scope) Linear(x ops.Tensor, out int) ops.Tensor {
	return s.linear(x, shape.Const(out), fanIn(x.Dim(-1)))
}

func (s Scope) linear(x ops.Tensor, out shape.Dim, bias Init) ops.Tensor {
	defer s.layer()()
	return Linear(x, s.param(x, "weight", fanIn(x.Dim(-1)), out, x.Dim(-1)), s.bias(x, "bias", bias, out))
}

// Embedding is the layer with "weight" [rows, width]. The result has the dtype that the weight is stored in.
func (s Scope) Embedding(ids ops.Tensor, rows, width int) ops.Tensor {
	defer s.layer()()
	return Embedding(ids, s.Param("weight", Normal(1), s.constant(ids, "weight", shape.Of(rows, width)...)...))
}

// Conv is the layer with "weight" [out, in/groups, kernel...] and "bias" [out].
// The kernel has a size for each spatial axis, or one for all.
func (s Scope) Conv(x ops.Tensor, out int, kernel []int, o ConvOptions) ops.Tensor {
	defer s.layer()()
	weight, bias := s.filters(x, shape.Const(out), x.Dim(1), out, kernel, o)
	return Conv(x, weight, bias, o)
}

// ConvTranspose is the layer with "weight" [in, out/groups, kernel...] and "bias" [out].
func (s Scope) ConvTranspose(x ops.Tensor, out int, kernel []int, o ConvOptions) ops.Tensor {
	defer s.layer()()
	weight, bias := s.filters(x, x.Dim(1), shape.Const(out), out, kernel, o)
	return ConvTranspose(x, weight, bias, o)
}

func (s Scope) filters(x ops.Tensor, whole, grouped shape.Dim, out int, kernel []int, o ConvOptions) (weight, bias ops.Tensor) {
	sizes := append(shape.Shape{whole, perGroup(x, grouped, o.groups())}, shape.Of(perAxis(x, "kernel", kernel, nil, 1)...)...)
	init := fanIn(sizes[1:].Size())
	return s.param(x, "weight", init, sizes...), s.bias(x, "bias", init, shape.Const(out))
}

// gain returns a norm's "weight" and "bias", which start by changing nothing.
func (s Scope) gain(x ops.Tensor, axis int) (weight, bias ops.Tensor) {
	return s.param(x, "weight", Fill(1), x.Dim(axis)), s.bias(x, "bias", Fill(0), x.Dim(axis))
}

// LayerNorm is the layer over the last axis, with "weight" and "bias".
func (s Scope) LayerNorm(x ops.Tensor, epsilon float64) ops.Tensor {
	defer s.layer()()
	weight, bias := s.gain(x, -1)
	return LayerNorm(x, weight, bias, epsilon)
}

// RMSNorm is the layer over the last axis, with "weight".
func (s Scope) RMSNorm(x ops.Tensor, epsilon float64) ops.Tensor {
	defer s.layer()()
	weight, _ := s.NoBias().gain(x, -1)
	return RMSNorm(x, weight, epsilon)
}

// GroupNorm is the layer with "weight" and "bias".
func (s Scope) GroupNorm(x ops.Tensor, groups int, epsilon float64) ops.Tensor {
	defer s.layer()()
	weight, bias := s.gain(x, 1)
	return GroupNorm(x, groups, weight, bias, epsilon)
}

// BatchNorm is the layer with "weight" and "bias", and the buffers "running_mean" and "running_var".
// In training it uses the batch's moments, and if the buffers are state each run moves them a tenth of the way there.
func (s Scope) BatchNorm(x ops.Tensor, epsilon float64) ops.Tensor {
	defer s.layer()()
	const momentum = 0.1
	weight, bias := s.gain(x, 1)
	channels, dtype := s.constant(x, "running_mean", x.Dim(1)), compose.Wide(x).DType()
	runningMean := s.Buffer("running_mean", Fill(0), channels...).Cast(dtype)
	runningVariance := s.Buffer("running_var", Fill(1), channels...).Cast(dtype)
	if !s.training || x.Err() != nil {
		return BatchNorm(x, runningMean, runningVariance, weight, bias, epsilon)
	}
	n := x.Shape().With(1, shape.Const(1)).Size()
	x = x.Require(shape.Condition{A: shape.Const(2), B: n, AtMost: true}, "training needs more than one value a channel, which %v lacks", x)
	mean, variance := BatchMoments(x)
	s.assign("running_mean", mix(runningMean, mean, mean.Scalar(momentum)))
	s.assign("running_var", mix(runningVariance, variance.Mul(n).Div(n.Plus(-1)), mean.Scalar(momentum)))
	return BatchNorm(x, mean, variance, weight, bias, epsilon)
}

// PReLU is the layer with "weight" [slopes], where slopes is 1 or the number of channels.
func (s Scope) PReLU(x ops.Tensor, slopes int) ops.Tensor {
	defer s.layer()()
	return PReLU(x, s.param(x, "weight", Fill(0.25), shape.Const(slopes)))
}

// Dropout is the layer that drops in training, and otherwise returns x.
func (s Scope) Dropout(x ops.Tensor, rate float64) ops.Tensor {
	key, rate := s.dropout(rate)
	return Dropout(x, key, rate)
}
