package nn

import (
	"cmp"
	"math"

	"github.com/weft-tensor/weft/ops"
)

// RotaryOptions choose among the kinds of rotary position embedding. The zero value is Llama's.
type RotaryOptions struct {
	Base        float64 // pair i turns by position / Base^(2i/Size); 10000 by default
	Size        int     // how many of the leading elements turn; all by default
	Interleaved bool    // pair neighbours, as GPT-J does, and not the two halves
}

// Rotary turns pairs of elements along the last axis of x by angles that grow with their
// positions, which are numbers that broadcast to the other axes: [length], for a start.
func Rotary(x, positions ops.Tensor, o RotaryOptions) ops.Tensor {
	width, constant := x.Dim(-1).Int()
	size, base := cmp.Or(o.Size, width), cmp.Or(o.Base, 10000)
	if !constant || size < 2 || size > width || size%2 != 0 || base <= 0 || math.IsNaN(base) {
		return x.Errorf("cannot turn %d elements of %v with base %v: the base must be positive, and the size even and within a constant last axis", size, x, base)
	}
	y := floats(x)
	frequencies := y.Scalar(base).Pow(count(x, y.DType(), size/2).Mul(-2).Div(size))
	angles := x.Scalar(positions).Cast(y.DType()).Unsqueeze(-1).Mul(frequencies)

	pairs, within := y.Narrow(-1, 0, size).Unflatten(-1, 2, size/2), -2
	signs := count(x, y.DType(), 2).Mul(2).Sub(1)
	if o.Interleaved {
		pairs, within = y.Narrow(-1, 0, size).Unflatten(-1, size/2, 2), -1
	} else {
		signs = signs.Unsqueeze(-1)
	}
	angles = angles.Unsqueeze(within)
	angles.Expand(pairs.Shape()) // a mistake if the positions would enlarge x
	turned := pairs.Mul(angles.Cos()).Add(pairs.Flip(within).Mul(angles.Sin().Mul(signs))).Flatten(-2).Cast(x.DType())
	if size == width {
		return turned
	}
	return ops.Concat(-1, turned, x.Slice(-1, size, nil))
}
