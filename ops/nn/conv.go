package nn

import (
	"cmp"

	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// ConvOptions say how a kernel moves. A list has a value for each spatial axis, or one for all.
type ConvOptions struct {
	Stride        []int // 1 by default
	Padding       []int // zeros at each end; ConvTranspose crops this much instead
	PaddingAfter  []int // replaces Padding at the far end
	Dilation      []int // the distance between the kernel's elements; 1 by default
	Groups        int   // of channels, which do not mix; 1 by default
	OutputPadding []int // more places at the far end of the result; only for ConvTranspose
}

func (o ConvOptions) groups() int { return cmp.Or(o.Groups, 1) }

// Conv correlates x, which is [batch, in, spatial...], with weight, which is
// [out, in/groups, kernel...], and adds bias, which is [out] or None.
func Conv(x, weight, bias ops.Tensor, o ConvOptions) ops.Tensor {
	if len(o.OutputPadding) > 0 {
		return x.Errorf("only a transposed convolution takes OutputPadding")
	}
	kernel := kernelSizes(x, weight)
	weight = matching(x, "weight", weight, append(shape.Shape{weight.Dim(0), perGroup(x, x.Dim(1), o.groups())}, kernel...)...)
	y := correlate(windows(compose.Wide(x), slides(x, kernel, o), 0), inGroups(weight, 0, o.groups()), o.groups())
	return channelAffine(x, y, None, bias)
}

// kernelSizes returns weight's size on each spatial axis of x.
func kernelSizes(x, weight ops.Tensor) shape.Shape {
	sizes := make(shape.Shape, spatialAxes(x))
	if weight.Rank() != x.Rank() {
		x.Errorf("the weight is %v, but an input of %v needs one with %d axes", x.Scalar(weight), x, x.Rank())
		return sizes
	}
	return weight.Shape()[x.Rank()-len(sizes):]
}

// correlate sums the products of patches, which are [batch, in, places..., kernel...],
// and filters, which are [groups, out/groups, in/groups, kernel...].
func correlate(patches, filters ops.Tensor, groups int) ops.Tensor {
	const in = 3 // the products are [batch, groups, out/groups, in/groups, places..., kernel...]
	spatial := filters.Rank() - 3
	products := inGroups(patches, 1, groups).Unsqueeze(2).Mul(filters.Unsqueeze(axesFrom(3, 3+spatial)...))
	return products.Sum(append(axesFrom(-spatial, 0), in)...).Flatten(1, 2)
}
