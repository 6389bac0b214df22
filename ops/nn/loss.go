package nn

import (
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
)

// Losses are not reduced, so that they can be weighted or masked first. Mean gives PyTorch's default,
// except where labels are ignored: see MeanCrossEntropy.
// A target has the prediction's shape exactly: broadcasting [n] against [n,1] is never what was meant.
// 16-bit floats give float32.

// SquaredError returns (prediction - target)² for each element. Its mean is the MSE.
func SquaredError(prediction, target ops.Tensor) ops.Tensor { return miss(prediction, target).Square() }

// AbsoluteError returns |prediction - target| for each element. Its mean is the MAE.
func AbsoluteError(prediction, target ops.Tensor) ops.Tensor { return miss(prediction, target).Abs() }

// Huber returns half the squared error for each element up to an error of delta, and grows linearly from there.
func Huber(prediction, target ops.Tensor, delta float64) ops.Tensor {
	if !(delta > 0) {
		return prediction.Errorf("delta is %v, and must be positive", delta)
	}
	e := miss(prediction, target)
	inner := e.Maximum(-delta).Minimum(delta)
	return e.Sub(inner.Mul(0.5)).Mul(inner)
}

func miss(prediction, target ops.Tensor) ops.Tensor {
	return floats(prediction).Sub(targetOf(prediction, target))
}

func targetOf(prediction, target ops.Tensor) ops.Tensor {
	return matching(floats(prediction), "target", compose.Wide(target), prediction.Shape()...)
}

// CrossEntropy returns the loss of each row of logits, whose last axis is the classes. The target is a
// probability for each logit, or an integer label for each row. A negative label marks a row to
// ignore, whose loss is 0, and one that is too large fails the run.
func CrossEntropy(logits, target ops.Tensor) ops.Tensor {
	x := floats(logits)
	if target = x.Scalar(target); !target.DType().IsInteger() {
		p := targetOf(x, target)
		return p.Mul(whereLikely(p, x.LogSoftmax(-1))).Sum(-1).Neg()
	}
	if x.Rank() == 0 {
		return x.Errorf("the logits are %v, and need an axis of classes", x)
	}
	target = fitting(x, "target", target, target.DType(), x.Shape()[:x.Rank()-1]...)
	shifted := x.Sub(x.Max(-1, ops.KeepDims).Detach())
	picked := shifted.Gather(-1, target.Maximum(0).Unsqueeze(-1)).Squeeze(-1)
	return ops.Choose(target.Less(0), 0, shifted.Exp().Sum(-1).Log().Sub(picked))
}

// MeanCrossEntropy returns the mean of CrossEntropy over the rows that are not ignored, as PyTorch's
// cross_entropy does. If all are ignored it is NaN, and its gradient is zero.
func MeanCrossEntropy(logits, target ops.Tensor) ops.Tensor {
	losses := CrossEntropy(logits, target)
	if !target.DType().IsSigned() {
		return losses.Mean()
	}
	return losses.Sum().Div(target.GreaterEqual(0).Cast(losses.DType()).Sum())
}

// BinaryCrossEntropy returns the loss of each logit, whose target is a probability. It takes the sigmoid itself.
func BinaryCrossEntropy(logits, target ops.Tensor) ops.Tensor {
	x := floats(logits)
	positive := x.Greater(0) // one test for both terms, so that their kinks at 0 cancel
	tail := ops.Choose(positive, x.Neg(), x).Exp().Log1p()
	return x.Mul(positive.Cast(x.DType()).Sub(targetOf(x, target))).Add(tail)
}

// KLDivergence returns the divergence, along the last axis, of a prediction that is
// given as log-probabilities from a target that is given as probabilities.
func KLDivergence(logProbabilities, target ops.Tensor) ops.Tensor {
	p := targetOf(logProbabilities, target)
	return p.Mul(ops.Choose(p.Equal(0), 1, p).Log().Sub(whereLikely(p, floats(logProbabilities)))).Sum(-1)
}

// whereLikely drops the -Inf of an outcome that has no probability, which would make its term NaN and not 0.
func whereLikely(p, logarithm ops.Tensor) ops.Tensor {
	return ops.Choose(p.Equal(0).And(logarithm.IsInf()), 0, logarithm)
}
