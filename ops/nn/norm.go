package nn

import (
	"slices"

	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
)

// Epsilon is what PyTorch's norms add to the variance by default.
const Epsilon = 1e-5

// LayerNorm gives the last axis a mean of 0 and a variance of 1, then applies weight and bias,
// either of which may be None. If they have several axes, it takes that many of x's together.
func LayerNorm(x, weight, bias ops.Tensor, epsilon float64) ops.Tensor {
	axes := axesFrom(-max(weight.Rank(), bias.Rank(), 1), 0)
	y := unitSquare(centred(floats(x), axes), axes, epsilon)
	return affine(y, trailing(x, "weight", weight, len(axes)), trailing(x, "bias", bias, len(axes))).Cast(x.DType())
}

// RMSNorm gives the last axis a mean square of 1, then applies weight, which is as for LayerNorm.
func RMSNorm(x, weight ops.Tensor, epsilon float64) ops.Tensor {
	axes := axesFrom(-max(weight.Rank(), 1), 0)
	return affine(unitSquare(floats(x), axes, epsilon), trailing(x, "weight", weight, len(axes)), None).Cast(x.DType())
}

// GroupNorm gives each group of channels in each sample a mean of 0 and a variance of 1, then applies
// weight and bias, which are [channels] or None. With a group for each channel it is instance norm.
func GroupNorm(x ops.Tensor, groups int, weight, bias ops.Tensor, epsilon float64) ops.Tensor {
	grouped, axes := inGroups(floats(x), 1, groups), axesFrom(2, x.Rank()+1)
	return channelAffine(x, unitSquare(centred(grouped, axes), axes, epsilon).Reshape(x.Shape()), weight, bias)
}

// BatchNorm standardises each channel by a given mean and variance, then applies weight and bias.
// All four are [channels], and the last two may be None. In training the first two are BatchMoments.
// They are float32 or of x's dtype.
func BatchNorm(x, mean, variance, weight, bias ops.Tensor, epsilon float64) ops.Tensor {
	y := floats(x)
	mean, variance = perChannel(y, "mean", compose.Wide(mean), x.Dim(1)), perChannel(y, "variance", compose.Wide(variance), x.Dim(1))
	return channelAffine(x, y.Sub(mean).Mul(variance.Add(epsilon).Rsqrt()), weight, bias)
}

// BatchMoments returns each channel's mean and variance over all other axes. 16-bit floats give float32.
func BatchMoments(x ops.Tensor) (mean, variance ops.Tensor) {
	y, axes := floats(x), append(axesFrom(2, x.Rank()), 0)
	mean = y.Mean(axes...)
	return mean, y.Sub(along(x, 1, mean)).Square().Mean(axes...)
}

func meanOver(x ops.Tensor, axes []int) ops.Tensor {
	return x.Mean(append(slices.Clip(axes), ops.KeepDims)...)
}

func centred(x ops.Tensor, axes []int) ops.Tensor { return x.Sub(meanOver(x, axes)) }

func unitSquare(x ops.Tensor, axes []int, epsilon float64) ops.Tensor {
	return x.Mul(meanOver(x.Square(), axes).Add(epsilon).Rsqrt())
}

// trailing is matching for the last axes of x. None stays None.
func trailing(x ops.Tensor, role string, t ops.Tensor, axes int) ops.Tensor {
	if !given(t) {
		return None
	}
	return matching(x, role, t, x.Shape()[max(x.Rank()-axes, 0):]...)
}

// channelAffine finishes y, which was computed from x, with a weight and a bias for each of its channels.
func channelAffine(x, y, weight, bias ops.Tensor) ops.Tensor {
	return affine(y, perChannel(x, "weight", weight, y.Dim(1)), perChannel(x, "bias", bias, y.Dim(1))).Cast(x.DType())
}
