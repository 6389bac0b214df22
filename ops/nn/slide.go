package nn

import (
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// firstSpatial is the axis after the batch and the channels.
const firstSpatial = 2

// spatialAxes returns how many axes x has after the batch and the channels. It is a mistake to have none.
func spatialAxes(x ops.Tensor) int {
	if x.Rank() <= firstSpatial {
		x.Errorf("%v is not [batch, channels, spatial...]", x)
		return 0
	}
	return x.Rank() - firstSpatial
}

// perAxis returns an option's value on each spatial axis of x. One value serves them all, and none means the default.
func perAxis(x ops.Tensor, option string, values, fallback []int, least int) []int {
	if len(values) == 0 {
		values = fallback
	}
	all := make([]int, spatialAxes(x))
	if len(values) != 1 && len(values) != len(all) {
		x.Errorf("%s %v needs one value, or one for each spatial axis of %v", option, values, x)
		values = []int{least}
	}
	for i := range all {
		if all[i] = values[i%len(values)]; all[i] < least || all[i] > shape.MaxElements {
			x.Errorf("%s %v must be from %d to %d", option, values, least, shape.MaxElements)
			all[i] = least
		}
	}
	return all
}

// A slide is how a window moves along one spatial axis.
type slide struct {
	axis             int
	size             shape.Dim
	stride, dilation int
	before, after    int
	ceil             bool // a last window may overhang the padding
}

// slides checks the options that convolution and pooling share. There is a size for each spatial axis.
func slides(x ops.Tensor, sizes shape.Shape, o ConvOptions) []slide {
	stride, dilation := perAxis(x, "stride", o.Stride, []int{1}, 1), perAxis(x, "dilation", o.Dilation, []int{1}, 1)
	before := perAxis(x, "padding", o.Padding, []int{0}, 0)
	after := perAxis(x, "padding", o.PaddingAfter, before, 0)
	all := make([]slide, len(sizes))
	for i, size := range sizes {
		all[i] = slide{axis: firstSpatial + i, size: size, stride: stride[i], dilation: dilation[i], before: before[i], after: after[i]}
	}
	return all
}

// over returns the windows of x, whose elements lie along a new last axis. The padding holds
// fill, and an overhang holds beyond.
func (s slide) over(x ops.Tensor, fill, beyond any) ops.Tensor {
	padded := x.PadWith(s.axis, s.before, s.after, fill)
	if !s.ceil {
		return padded.Windows(s.axis, s.size, s.stride, s.dilation)
	}
	windows := padded.PadWith(s.axis, 0, s.stride-1, beyond).Windows(s.axis, s.size, s.stride, s.dilation)
	startBeforeEnd := x.Dim(s.axis).Plus(s.before).CeilDiv(shape.Const(s.stride))
	return windows.Narrow(s.axis, 0, windows.Dim(s.axis).Min(startBeforeEnd))
}

// windows applies every slide, so that [batch, channels, spatial...] becomes [batch, channels, places..., window...].
func windows(x ops.Tensor, slides []slide, fill any) ops.Tensor {
	for _, s := range slides {
		x = s.over(x, fill, fill)
	}
	return x
}

// inGroups splits an axis of channels into [groups, channels in a group].
func inGroups(x ops.Tensor, axis, groups int) ops.Tensor {
	each := perGroup(x, x.Dim(axis), groups)
	return x.Unflatten(axis, groups, each)
}

// perGroup divides channels into groups, and records it as a mistake of x's if they do not divide.
func perGroup(x ops.Tensor, channels shape.Dim, groups int) shape.Dim {
	if groups < 1 {
		x.Errorf("the number of groups or heads is %d, and must be positive", groups)
		return channels
	}
	each := channels.Div(shape.Const(groups))
	x.Require(shape.Condition{A: each.Times(groups), B: channels}, "%v channels do not divide into %d groups or heads", channels, groups)
	return each
}
