package onnx

import (
	"cmp"
	"math"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/ops/quant"
	"github.com/weft-tensor/weft/shape"
)

// ONNX Runtime's optimiser and quantiser write these into many published models.
func init() {
	register(map[string]operator{
		"SimplifiedLayerNormalization": {rmsNorm, "X scale", "axis epsilon stash_type=type"},

		"com.microsoft.Gelu":      {gelu, "X", ""},
		"com.microsoft.BiasGelu":  {biased(nn.GELU), "A B", ""},
		"com.microsoft.FastGelu":  {biased(nn.GELUTanh), "X bias", ""},
		"com.microsoft.QuickGelu": {swish(1.702), "X", "alpha"},

		"com.microsoft.SkipLayerNormalization":           {skipLayerNorm, "input skip gamma beta bias", "epsilon"},
		"com.microsoft.SkipSimplifiedLayerNormalization": {skipRMSNorm, "input skip gamma bias", "epsilon"},
		"com.microsoft.EmbedLayerNormalization": {
			embedLayerNorm, "input_ids segment_ids word_embedding position_embedding segment_embedding gamma beta mask position_ids",
			"epsilon mask_index_type", // which only tells shape inference whether there is a mask
		},

		"com.microsoft.QEmbedLayerNormalization": {
			qEmbedLayerNorm, "input_ids segment_ids word_embedding position_embedding segment_embedding gamma beta mask " +
				"word_scale position_scale segment_scale gamma_scale beta_scale " +
				"word_zero_point position_zero_point segment_zero_point gamma_zero_point beta_zero_point", "epsilon",
		},

		"com.microsoft.GatherBlockQuantized": {gatherBlockQuantized, "data indices scales zero_points", "bits block_size gather_axis quantize_axis"},
		"com.microsoft.FusedMatMul":          {fusedMatMul, "A B", "alpha transA transB transBatchA transBatchB"},
		// accuracy_level is the least precision that will do.
		"com.microsoft.MatMulNBits": {matMulNBits, "A B scales zero_points g_idx bias", "K N bits block_size accuracy_level"},
	})
}

const fusedEpsilon = 1e-12 // the default in com.microsoft

// plus adds an input to x, unless it is left out.
func (c *call) plus(x tensor, i int) tensor {
	if !c.given(i) {
		return x
	}
	return x.Add(fitted(c.in(i), x.Shape()))
}

func biased(f func(tensor) tensor) func(*call) tensor {
	return func(c *call) tensor { return f(c.plus(c.in(0), 1)) }
}

// skipSum adds the residual and the bias. The sum is also the fourth output.
func (c *call) skipSum(bias int) tensor {
	if c.wants(1) || c.wants(2) {
		unsupported("the mean and the deviation of %s", c.node.Op)
	}
	x, skip := c.operands()
	sum := c.plus(x.Add(skip), bias)
	c.also(tensor{}, tensor{}, sum)
	return sum
}

func skipLayerNorm(c *call) tensor {
	return nn.LayerNorm(c.skipSum(4), c.in(2), c.optional(3), c.float("epsilon", fusedEpsilon))
}

func skipRMSNorm(c *call) tensor {
	return nn.RMSNorm(c.skipSum(3), c.in(2), c.float("epsilon", fusedEpsilon))
}

func embedLayerNorm(c *call) tensor {
	return c.embedded(c.optional(8), func(_ int, stored tensor) tensor { return stored })
}

func qEmbedLayerNorm(c *call) tensor {
	const toScale, toZeroPoint = 6, 11 // from the input that holds the codes
	return c.embedded(tensor{}, func(i int, codes tensor) tensor { return c.dequantized(codes, i+toScale, i+toZeroPoint) })
}

// embedded is BERT's first layer, with floats that decode makes of some of an input's elements.
// Its second output counts the tokens of each sample.
func (c *call) embedded(positions tensor, decode func(input int, stored tensor) tensor) tensor {
	ids := c.ranked(0, 2, 2)
	rows := func(table int, ids tensor) tensor { return decode(table, c.ranked(table, 2, 2).Take(0, ids)) }
	sum := rows(2, ids).Add(rows(3, cmp.Or(positions, c.arange(graph.Int64, ids.Dim(1)))))
	if c.given(1) || c.given(4) {
		sum = sum.Add(rows(4, c.ranked(1, 2, 2)))
	}
	lengths := ops.Zeros(c.g, graph.Int32, ids.Dim(0))
	if c.given(7) {
		lengths = c.ranked(7, 2, 2).Equal(1).Sum(1).Cast(graph.Int32)
	}
	c.also(lengths, sum)
	return nn.LayerNorm(sum, decode(5, c.in(5)), decode(6, c.in(6)), c.float("epsilon", fusedEpsilon))
}

func fusedMatMul(c *call) tensor {
	operand := func(i int, name string) tensor {
		x := c.in(i)
		if c.flag("transBatch" + name) {
			x = x.MoveAxis(0, -2)
		}
		if c.flag("trans"+name) && x.Rank() > 1 {
			x = x.SwapAxes(-1, -2)
		}
		return x
	}
	return scaled(operand(0, "A").MatMul(operand(1, "B")), c.float("alpha", 1))
}

func (c *call) codeBits() int {
	bits := c.int("bits", 4)
	if bits != 2 && bits != 4 && bits != 8 {
		unsupported("%s with %d bits", c.node.Op, bits)
	}
	return bits
}

// matMulNBits multiplies by weights that have a scale and a zero point for each block of a row. They stay packed in memory.
func matMulNBits(c *call) tensor {
	rows, columns, bits, block := c.count("N"), c.count("K"), c.codeBits(), c.count("block_size")
	if c.given(4) {
		unsupported("%s with g_idx", c.node.Op)
	}
	require(block%16 == 0, "the block_size %d is not a multiple of 16", block)
	blocks := shape.Const(columns).CeilDiv(shape.Const(block))
	unpacked := func(i int) tensor { return unpack(c.in(i).Reshape(rows, -1), bits) }
	scales := tensorOf(c.value(2)).Reshape(rows, blocks) // in 16 bits, if they are stored so
	codes := unpacked(1).Reshape(rows, blocks.Times(block)).Unflatten(1, -1, min(block, quant.BlockSize))
	b := quant.Blocks{Codes: codes, Bits: max(bits, 4), Zero: 1 << (bits - 1), Scale: quant.Factor{Unit: scales}}
	if c.given(3) {
		zeros := c.in(3)
		if !zeros.DType().IsFloat() {
			zeros = unpacked(3).Narrow(1, 0, blocks)
		}
		b.Min.Unit = zeros.Reshape(rows, blocks).Cast(graph.Float32).Sub(b.Zero).Mul(scales.Cast(graph.Float32))
	}
	weights := quant.New(b).Dequantize().Narrow(1, 0, columns)
	return c.plus(c.in(0).MatMul(weights.Transpose()), 5)
}

// unpack splits each byte along the last axis into codes, lowest bits first.
func unpack(bytes tensor, bits int) tensor {
	require(bytes.DType() == graph.Uint8, "the codes %v are not bytes", bytes)
	shifts := ops.Arange(bytes.Graph(), graph.Uint8, 0, 8, bits)
	return bytes.Unsqueeze(-1).ShiftRight(shifts).And(math.MaxUint8 >> (8 - bits)).Flatten(-2)
}

// gatherBlockQuantized looks up part of a table that has a scale and a zero point for each block, and decodes only that part.
// A table of bytes is laid out as MatMulNBits's weights are.
func gatherBlockQuantized(c *call) tensor {
	table, ids, bits, block := c.in(0), c.in(1), c.codeBits(), c.int("block_size", 128)
	axis, blocked := axisOf(table.Rank(), c.int("gather_axis", 0)), axisOf(table.Rank(), c.int("quantize_axis", 1))
	packed := c.value(0).nibbles == 0
	require(block > 0, "the block_size %d is not positive", block)
	require(!packed || axis == 0 && blocked > 0 && blocked == table.Rank()-1, "a table of bytes is gathered along its first axis, and quantised along its last")
	part := func(i int, ids tensor) tensor {
		t := c.ranked(i, table.Rank(), table.Rank()).Take(axis, ids)
		if packed && !t.DType().IsFloat() {
			t = unpack(t, bits)
		}
		return t.Cast(c.in(2).DType())
	}
	codes := part(0, ids)
	forEachCode := func(i int) tensor {
		at := blocked
		if blocked == axis {
			return part(i, c.checked(ids, table.Dim(axis)).Div(block))
		} else if blocked > axis {
			at += ids.Rank() - 1
		}
		return part(i, ids).Repeat(at, block).Narrow(at, 0, codes.Dim(at))
	}
	if c.given(3) {
		codes = codes.Sub(forEachCode(3))
	} else if packed {
		codes = codes.Sub(1 << (bits - 1))
	}
	return codes.Mul(forEachCode(2))
}
