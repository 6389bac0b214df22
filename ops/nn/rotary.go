package nn

import (
	"cmp"

	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// RotaryOptions choose among the kinds of rotary position embedding. The zero value is Llama's.
type RotaryOptions struct {
	Base        float64 // pair i turns by position / Base^(2i/Size); 10000 by default
	Size        int     // how many of the leading elements turn; all by default
	Interleaved bool    // pair neighbours, as GPT-J does, and not the two halves
	// Frequencies are floats [Size/2], in radians a position. They replace those
	// that Base gives, for a model that stretches them over a longer context.
	Frequencies ops.Tensor
}

// frequencies returns those of the pairs of x, in its dtype.
func (o RotaryOptions) frequencies(x ops.Tensor, pairs int) ops.Tensor {
	switch base := cmp.Or(o.Base, 10000); {
	case given(o.Frequencies) && o.Base != 0:
		return x.Errorf("rotary options take a base or frequencies, not both")
	case given(o.Frequencies):
		return matching(x, "list of frequencies", floats(x.Scalar(o.Frequencies)).Cast(x.DType()), shape.Const(pairs))
	case !(base > 0):
		return x.Errorf("the rotary base is %v, and must be positive", base)
	default:
		return x.Scalar(base).Pow(count(x, x.DType(), pairs).Mul(-2).Div(2 * pairs))
	}
}

// Rotary turns pairs of elements along the last axis of x by angles that grow with their
// positions, which are numbers that broadcast to the other axes: [length], for a start.
func Rotary(x, positions ops.Tensor, o RotaryOptions) ops.Tensor {
	width, constant := x.Dim(-1).Int()
	size := cmp.Or(o.Size, width)
	if !constant || size < 2 || size > width || size%2 != 0 {
		return x.Errorf("cannot turn %d elements of %v: their number must be even, and within a constant last axis", size, x)
	}
	y := floats(x)
	angles := x.Scalar(positions).Cast(y.DType()).Unsqueeze(-1).Mul(o.frequencies(y, size/2))

	pairs, within := y.Narrow(-1, 0, size).Unflatten(-1, 2, size/2), -2
	signs := count(x, y.DType(), 2).Mul(2).Sub(1)
	if o.Interleaved {
		pairs, within = y.Narrow(-1, 0, size).Unflatten(-1, size/2, 2), -1
	} else {
		signs = signs.Unsqueeze(-1)
	}
	angles = angles.Unsqueeze(within)
	angles.Expand(pairs.Shape()) // a mistake if the positions would enlarge x
	rotated := pairs.Mul(angles.Cos()).Add(pairs.Flip(within).Mul(angles.Sin().Mul(signs))).Flatten(-2).Cast(x.DType())
	if size == width {
		return rotated
	}
	return ops.Concat(-1, rotated, x.Slice(-1, size, nil))
}
