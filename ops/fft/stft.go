package fft

import (
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// STFT returns the spectra of the whole frames of real signals, which lie along the last axis and may have a symbolic length.
// Frames start hop apart, and are multiplied by a window of n places. The result is [..., frames, n/2+1, 2].
// Nothing is padded: x.PadReflect(-1, n/2, n/2) centres the frames, as PyTorch and librosa do.
func STFT(x, window ops.Tensor, hop int) ops.Tensor {
	n, ok := frameLength(x, window, hop)
	if !ok {
		return x.Errorf("%w", x.Err())
	}
	return RFFT(x.Windows(-1, n, hop, 1).Mul(window))
}

// ISTFT returns the signals whose STFT is nearest to z. They have (frames-1)*hop + n places, and are 0 where every window is.
func ISTFT(z, window ops.Tensor, hop int) ops.Tensor {
	n, ok := frameLength(z, window, hop)
	if !ok || z.Rank() < 3 {
		return z.Errorf("%v is not [..., frames, bins, 2]", z)
	}
	z = z.Require(shape.Condition{A: shape.Const(1), B: z.Dim(-3), AtMost: true}, "%v has no frames", z)
	frames := IRFFT(z, n).Mul(window)
	if frames.Err() != nil {
		return frames
	}
	weights := overlapAdd(window.Square().Expand(frames.Dim(-2), n), n, hop)
	return overlapAdd(frames, n, hop).Div(compose.Divisor(weights))
}

func frameLength(x, window ops.Tensor, hop int) (int, bool) {
	if window = x.Scalar(window); x.Err() != nil {
		return 0, false
	}
	n, constant := window.Size().Int()
	if !constant || window.Rank() != 1 || hop < 1 {
		x.Errorf("the window %v must be a vector of constant length, and the hop %d positive", window, hop)
	}
	return n, x.Err() == nil
}

// overlapAdd sums frames of n places that start hop apart.
func overlapAdd(frames ops.Tensor, n, hop int) ops.Tensor {
	count, pieces := frames.Dim(-2), (n-1)/hop+1
	cut := frames.Pad(-1, 0, pieces*hop-n).Pad(-2, pieces-1, pieces-1).Unflatten(-1, pieces, hop)

	// A hop of the signal is the last piece of one frame, the piece before that of the next frame, and so on.
	overlapping := cut.Flip(-2).Windows(-3, pieces, 1, 1).Diagonal(-3, -1)
	return overlapping.Sum(-1).Flatten(-2).Narrow(-1, 0, count.Plus(-1).Times(hop).Plus(n))
}
