package nn

import (
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// ConvTranspose is the transpose of Conv, which with a stride enlarges x.
// Its weight is [in, out/groups, kernel...], and bias is [out] or None.
func ConvTranspose(x, weight, bias ops.Tensor, o ConvOptions) ops.Tensor {
	kernel := kernelSizes(x, weight)
	weight = matching(x, "weight", weight, append(shape.Shape{x.Dim(1), weight.Dim(1)}, kernel...)...)
	all, extra := slides(x, kernel, o), perAxis(x, "output padding", o.OutputPadding, []int{0}, 0)
	for i := range all {
		s := &all[i]
		if extra[i] >= max(s.stride, s.dilation) {
			return x.Errorf("output padding %v must be below the stride or the dilation", o.OutputPadding)
		}
		s.after -= extra[i]
		x = x.Require(shape.Condition{A: shape.Const(1), B: s.enlarged(x), AtMost: true}, "the padding crops away all of axis %d", s.axis)
	}
	y := spread(compose.Wide(x), inGroups(weight, 0, o.groups()).SwapAxes(1, 2), all, o.groups())
	for _, s := range all { // before any is cropped, so that they are one reshape
		if s.hasPhases() {
			y = y.Flatten(s.axis, s.axis+1)
		}
	}
	for _, s := range all {
		y = y.Narrow(s.axis, 0, s.enlarged(x))
	}
	return channelAffine(x, y, None, bias)
}

func (s slide) hasPhases() bool {
	size, static := s.size.Int()
	return static && size >= s.stride && s.dilation == 1 && s.stride > 1
}

// enlarged returns the size that a transposed convolution gives x along the slide's axis.
func (s slide) enlarged(x ops.Tensor) shape.Dim {
	return x.Dim(s.axis).Plus(-1).Times(s.stride).Add(s.size.Plus(-1).Times(s.dilation)).Plus(1 - s.before - s.after)
}

// spread is correlate for a transposed convolution, before x has been cut into patches along the given slides.
//
// A place of the result meets only every stride-th element of the kernel, and its phase, the
// remainder of its index by the stride, says which. So each phase is a convolution with a shorter
// kernel, and neighbouring phases that read the same patches are one with more channels.
// The result has an axis of phases after each axis that has them.
func spread(x, filters ops.Tensor, slides []slide, groups int) ops.Tensor {
	if len(slides) == 0 {
		return correlate(x, filters, groups)
	}
	const out = 1 // the filters' axis
	s, taps, length := slides[0], slides[0].axis+1, slides[0].enlarged(x)
	if !s.hasPhases() {
		reach := s.size.Plus(-1).Times(s.dilation)
		x = compose.PadOrCrop(x.Dilate(s.axis, s.stride), s.axis, reach.Plus(-s.before), reach.Plus(-s.after))
		return spread(x.Windows(s.axis, s.size, 1, s.dilation), filters.Flip(taps), slides[1:], groups)
	}
	var runs []ops.Tensor
	size, _ := s.size.Int()
	for phase := 0; phase < s.stride; {
		first, shift := (phase+s.before)%s.stride, (phase+s.before)/s.stride
		count, phases := (size-first+s.stride-1)/s.stride, min(s.stride-phase, (size-1-first)%s.stride+1, s.stride-first)
		before, after := shape.Const(count-1-shift), length.CeilDiv(shape.Const(s.stride)).Sub(x.Dim(s.axis)).Plus(shift)
		own := filters.Narrow(taps, first, (count-1)*s.stride+phases).Windows(taps, phases, s.stride, 1).Flip(taps)
		y := spread(compose.PadOrCrop(x, s.axis, before, after).Windows(s.axis, count, 1, 1), own.MoveAxis(-1, out).Flatten(out, out+1), slides[1:], groups)
		y = y.Unflatten(1, groups, phases, filters.Dim(out)).MoveAxis(2, s.axis+2).Flatten(1, 2)
		runs, phase = append(runs, y), phase+phases
	}
	return ops.Concat(s.axis+1, runs...)
}
