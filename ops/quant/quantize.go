package quant

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// BlockSize is the number of weights to which Quantize gives one scale.
const BlockSize = 32

// Quantize rounds floats [rows, columns] to 4, 5, 6 or 8 bits, with a float16 scale for each
// block. The columns are a multiple of BlockSize. The values are those of GGUF's Q4_0, Q5_0 and Q8_0.
func Quantize(w ops.Tensor, bits int) Matrix {
	if !w.DType().IsFloat() || w.Rank() != 2 || !w.Dim(1).Mod(shape.Const(BlockSize)).Is(0) {
		w = w.Errorf("cannot quantise %v: it must be floats [rows,columns], with columns a multiple of %d", w, BlockSize)
	}
	blocks := w.Cast(graph.Float32).Unflatten(1, w.Dim(1).Div(shape.Const(BlockSize)), BlockSize)
	zero := uint8(1) << min(max(bits-1, 0), 7)
	var scale, levels ops.Tensor
	if bits == 8 {
		scale = blocks.Abs().Max(-1).Div(zero - 1)
		levels = roundAway(inSteps(blocks, scale)).Add(zero)
	} else { // the largest weight takes the lowest code, which has no opposite
		scale = extreme(blocks).Div(-int(zero))
		// The limit comes first to keep the product from being fused with the sum, which would settle ties otherwise.
		levels = inSteps(blocks, scale).Minimum(zero - 1).Add(float64(zero) + 0.5)
	}
	return New(Blocks{Codes: levels.Cast(graph.Uint8), Bits: bits, Zero: zero, Scale: Factor{Unit: scale.Cast(graph.Float16)}})
}

// inSteps divides each block by its scale, by way of the reciprocal as GGUF's writers do.
func inSteps(blocks, scale ops.Tensor) ops.Tensor {
	return blocks.Mul(ops.Where(scale.Equal(0), 0, scale.Reciprocal()).Unsqueeze(-1))
}

// roundAway rounds halves away from zero.
func roundAway(x ops.Tensor) ops.Tensor {
	whole := x.Trunc()
	return whole.Add(x.Sub(whole).Mul(2).Trunc())
}

// extreme returns the first element of largest magnitude in each block.
func extreme(blocks ops.Tensor) ops.Tensor {
	peak := blocks.Abs().Max(-1).Unsqueeze(-1)
	places := ops.Arange(blocks.Graph(), graph.Int32, BlockSize)
	first := func(value ops.Tensor) ops.Tensor { return ops.Where(blocks.Equal(value), places, BlockSize).Min(-1) }
	return ops.Where(first(peak.Neg()).Less(first(peak)), peak.Neg().Squeeze(-1), peak.Squeeze(-1))
}
