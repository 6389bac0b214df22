package onnx

import (
	"cmp"
	"math"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/nn"
)

// Quantisers write a product of bytes as a product of floats that were dequantised
// just before it. Summing the bytes' products and scaling once is quicker, and exact.

const (
	sideBySide     = 8 // terms along one axis, which dot products need
	largestProduct = math.MaxUint8 * math.MaxUint8
)

// A coded tensor stands for (codes - zero) * scale. The zero may be absent.
type coded struct{ codes, zero, scale tensor }

func (x coded) centred() tensor {
	if !present(x.zero) {
		return x.codes.Cast(graph.Int32)
	}
	return x.codes.Cast(graph.Int32).Sub(x.zero.Cast(graph.Int32))
}

func (x coded) isBytes() bool {
	return x.codes.DType().Size() == 1 && (!present(x.zero) || x.zero.DType() == x.codes.DType())
}

// isEvery reports whether t is a constant, each of whose elements passes a test.
func isEvery(t tensor, test func(float64) bool) bool {
	n := t.Node()
	for n != nil && n.Op == graph.Reshape {
		n = n.Args[0]
	}
	if n == nil || n.Op != graph.Const {
		return n != nil && n.Op == graph.Literal && test(n.Attrs.Scalar.Float64())
	}
	for i := range n.Attrs.Array.Len() {
		if !test(n.Attrs.Array.Item(i).Float64()) {
			return false
		}
	}
	return true
}

// isZeros is true of the zero points of symmetric weights, and of rectified activations.
func isZeros(t tensor) bool { return isEvery(t, func(x float64) bool { return x == 0 }) }

// isModerate reports whether a scale is float32 constants that can leave a sum without changing what overflows or vanishes.
func isModerate(scale tensor) bool {
	const mostBinades = 40
	return scale.DType() == graph.Float32 && isEvery(scale, func(x float64) bool { return math.Abs(math.Log2(math.Abs(x))) <= mostBinades })
}

// multiplyAsBytes reports whether two operands are coded, with scales that are the same for all the terms
// of a result, and enough of those side by side along an axis of the weights for dot products.
func multiplyAsBytes(x, weights *coded, results, along int) bool {
	const (
		fewestTerms = 64 // that repay packing the bytes in words
		mostTerms   = math.MaxInt32 / largestProduct
	)
	if x == nil || weights == nil || weights.codes.Rank() < 2 || x.scale.Rank() > 0 || x.zero.Rank() > 0 {
		return false
	}
	for _, parameter := range []tensor{weights.scale, weights.zero} {
		if parameter.Rank() > 0 && parameter.Size() != parameter.Dim(results) {
			return false
		}
	}
	side, _ := weights.codes.Dim(along).Int()
	_, terms := weights.codes.Size().Div(weights.codes.Dim(results)).Range()
	return side >= sideBySide && terms >= fewestTerms && terms <= mostTerms
}

func scaledBy(sums, scale, weightScale tensor) tensor {
	return sums.Cast(graph.Float32).Mul(scale.Mul(weightScale))
}

// convOfBytes pads with the zero point, so that the padding is bytes too. With too few
// channels for dot products, as in a first or a depthwise layer, it sums exactly in float32.
func (c *call) convOfBytes(x, weights coded) tensor {
	const exactUpTo = 1 << 24
	if sizes, static := weights.codes.Shape().Ints(); static && len(sizes) > 2 && sizes[1] < sideBySide && x.isBytes() && weights.isBytes() &&
		constant(weights.codes.Shape()[1:].Size()) <= exactUpTo/largestProduct {
		floats := x.centred().Cast(graph.Float32)
		padded, o := c.padded(floats, weights.codes, floats.Scalar(0))
		return nn.Conv(padded, weights.centred().Cast(graph.Float32).Contiguous(), nn.None, o).Cast(graph.Int32)
	}
	if x.zero.Rank() > 0 || present(x.zero) && x.zero.DType() != x.codes.DType() {
		x = coded{codes: x.centred()}
	}
	var o nn.ConvOptions
	x.codes, o = c.padded(x.codes, weights.codes, cmp.Or(x.zero, x.codes.Scalar(0)))
	return nn.Conv(x.centred(), weights.centred(), nn.None, o)
}

// product multiplies a node's first two inputs as matrices, after exchanging the axes of those that are flagged.
func (c *call) product(a, b tensor, transposeA, transposeB bool) tensor {
	results, along := -1, -2
	if transposeB {
		results, along = along, results
	}
	x, w := c.value(0).coded, c.value(1).coded
	asBytes := multiplyAsBytes(x, w, results, along)
	if asBytes {
		a, b = x.centred(), w.centred()
	}
	if transposeA {
		a = a.SwapAxes(-1, -2)
	}
	if transposeB {
		b = b.Transpose()
	}
	if a, b = broadcastBefore(2, a, b); !asBytes {
		return a.MatMul(b)
	}
	return scaledBy(a.MatMul(b), x.scale, w.scale.Flatten())
}
