// Package fft has discrete Fourier transforms, composed of the primitives of package ops. So they
// fuse with the ops around them, and have gradients.
//
// A tensor of complex numbers has a last axis of size 2, with the real and the imaginary part.
// That axis is not counted among the axes that a function is given: -1 is the one before it.
// With no axes, a transform takes the last.
//
// The length of a transformed axis is a constant, from 1 to MaxLength, and takes n log n time whatever its
// factors. Other axes may be symbolic. Scaling is as in NumPy: only the inverses divide by the length.
package fft

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// MaxLength is the longest axis that can be transformed.
const MaxLength = 1 << 26

// FFT transforms complex numbers along each of some axes.
func FFT(z ops.Tensor, axes ...int) ops.Tensor {
	return build(z, true, axes, func(z ops.Tensor, axes []int) ops.Tensor { return complexAlong(z, axes, false) })
}

// IFFT undoes FFT.
func IFFT(z ops.Tensor, axes ...int) ops.Tensor {
	return build(z, true, axes, func(z ops.Tensor, axes []int) ops.Tensor { return complexAlong(z, axes, true) })
}

// RFFT transforms real numbers, and returns complex ones. Of the last axis that it is
// given it keeps only the first n/2+1 places, since the others are their conjugates.
func RFFT(x ops.Tensor, axes ...int) ops.Tensor {
	return build(x, false, axes, func(x ops.Tensor, axes []int) ops.Tensor {
		last := len(axes) - 1
		return complexAlong(fromReal(x, axes[last]), axes[:last], false)
	})
}

// IRFFT undoes RFFT. The last axis that it is given has n/2+1 places, and will have n.
// It ignores the imaginary parts that a real signal's spectrum cannot have.
func IRFFT(z ops.Tensor, n int, axes ...int) ops.Tensor {
	return build(z, true, axes, func(z ops.Tensor, axes []int) ops.Tensor {
		last := len(axes) - 1
		if n < 1 || n > MaxLength || !z.Dim(axes[last]).Is(n/2+1) {
			return z.Errorf("axis %d of %v is not half the spectrum of %d numbers", axes[last], z, n)
		}
		return toReal(complexAlong(z, axes[:last], true), axes[last], n)
	})
}

// build checks a transform's arguments, and gives it float32 or float64, and axes that are not negative.
func build(x ops.Tensor, isComplex bool, axes []int, transform func(ops.Tensor, []int) ops.Tensor) (y ops.Tensor) {
	if isComplex {
		x = checkComplex(x)
	}
	if x.Err() != nil || !x.DType().IsFloat() {
		return x.Errorf("%v is not of floats", x)
	}
	sizes := x.Shape()
	if isComplex {
		sizes = sizes[:len(sizes)-1]
	}
	if axes = slices.Clone(axes); len(axes) == 0 {
		axes = []int{-1}
	}
	for i := range axes {
		var err error
		if axes[i], err = sizes.Axis(axes[i]); err != nil {
			return x.Errorf("%w", err)
		}
		if slices.Contains(axes[:i], axes[i]) {
			return x.Errorf("axis %d of %v is given twice", axes[i], x)
		}
		if n, constant := sizes[axes[i]].Int(); !constant || n < 1 || n > MaxLength {
			return x.Errorf("axis %d of %v must have a constant length from 1 to %d", axes[i], x, MaxLength)
		}
	}
	x.Graph().At(x.Graph().Here(), func() { y = transform(compose.Wide(x), axes).Cast(x.DType()) })
	return y
}

func complexAlong(z ops.Tensor, axes []int, inverse bool) ops.Tensor {
	for _, axis := range slices.Backward(axes) {
		n, _ := z.Dim(axis).Int()
		scale := 1.0
		if inverse {
			scale /= float64(n)
		}
		z = along(z, axis, n, func(lanes int, z ops.Tensor) ops.Tensor { return transformer{lanes, inverse}.complex(z, scale) })
	}
	return z
}

func fromReal(x ops.Tensor, axis int) ops.Tensor {
	n, _ := x.Dim(axis).Int()
	if n%2 == 1 { // the mean of a place and its mirror image has less error than either
		z := complexAlong(Complex(x, 0), []int{axis}, false)
		back := ops.Concat(axis, z.Narrow(axis, 0, 1), z.Narrow(axis, n/2+1, n/2).Flip(axis))
		return parts(z.Narrow(axis, 0, n/2+1)).plus(parts(back).conj()).scaled(0.5).join(-1)
	}
	packed := x.Unflatten(axis, n/2, 2).MoveAxis(axis+1, -1)
	return along(packed, axis, n/2, func(lanes int, z ops.Tensor) ops.Tensor { return transformer{lanes, false}.fromReal(z) })
}

func toReal(z ops.Tensor, axis, n int) ops.Tensor {
	if n%2 == 1 {
		rest := z.Narrow(axis, 1, n/2)
		whole := ops.Concat(axis, Complex(z.Narrow(axis, 0, 1).At(-1, 0), 0), rest, Conj(rest.Flip(axis)))
		return complexAlong(whole, []int{axis}, true).At(-1, 0)
	}
	packed := along(z, axis, n/2, func(lanes int, z ops.Tensor) ops.Tensor { return transformer{lanes, true}.toReal(z) })
	return packed.MoveAxis(-1, axis+1).Flatten(axis, axis+1)
}

// along lays z out so that vectors are full, for a function that takes a transform of length n.
func along(z ops.Tensor, axis, n int, transform func(lanes int, z ops.Tensor) ops.Tensor) ops.Tensor {
	sizes, last, lanes := z.Shape(), z.Rank()-1, vectorBytes/z.DType().Size()
	outer, inner := sizes[:axis].Size(), sizes[axis+1:last].Size()
	var y ops.Tensor
	switch {
	case !isBelow(inner, lanes/2): // vectors run along the axes that follow
		y = transform(1, z.Reshape(outer, sizes[axis], inner, 2).SwapAxes(2, 3)).SwapAxes(2, 3)
	case axis < last-1:
		return along(z.MoveAxis(axis, -2), last-1, n, transform).MoveAxis(-2, axis)
	case !isBelow(outer, 4*lanes) && gainsByTransposing(n, lanes): // across many signals, which are transposed before and after
		transposed := z.Reshape(1, outer, sizes[axis], 2).MoveAxis(1, -1).Contiguous()
		y = transform(1, transposed).Contiguous().MoveAxis(-1, 1)
		return y.Reshape(sizes.With(axis, y.Dim(2)))
	default: // along each signal
		y = transform(lanes, z.Reshape(outer, sizes[axis], 2, 1))
	}
	return y.Reshape(sizes.With(axis, y.Dim(1)))
}

// isBelow takes a symbolic size to be large.
func isBelow(size shape.Dim, limit int) bool {
	n, constant := size.Int()
	return constant && n < limit
}

func gainsByTransposing(n, lanes int) bool {
	if math.IsInf(planFor(n, 1).work, 1) {
		n = convolutionLength(2*n - 1)
	}
	return n <= longestAcross && planFor(n, 1).work+acrossWork < planFor(n, lanes).work
}
