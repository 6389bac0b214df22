package quant

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

// codes are blocks of small integers in uint32 words, [..., blocks, words].
// Four of them lie at the same place in the four bytes of a word, so one
// shift and one mask make them ready for a dot-product instruction.
type codes struct {
	bits, size int
	low        ops.Tensor // all 8 bits, or the low 4
	high       ops.Tensor // the 1 or 2 bits above those 4, if there are any
}

const nibble = 4

func pack(values ops.Tensor, bits int) codes {
	size, _ := values.Dim(-1).Int()
	quads := dealt(values).Pack(8, -1).Words()
	c := codes{bits: bits, size: size, low: quads.Contiguous()}
	if bits < 8 {
		c.low = interleave(quads, nibble)
	}
	if bits > nibble && bits < 8 {
		c.high = interleave(quads.ShiftRight(nibble), bits-nibble)
	}
	return c
}

// dealt reorders each block, so that a word gets one value from each quarter of
// it. Then neighbouring words are made of neighbouring values, and packing needs no shuffles.
func dealt(blocks ops.Tensor) ops.Tensor { return transposed(blocks, 4) }

// transposed takes the last axis as a matrix with some rows, and lists it by columns.
func transposed(t ops.Tensor, rows int) ops.Tensor {
	return t.Unflatten(-1, rows, -1).SwapAxes(-1, -2).Flatten(-2)
}

// unpack returns the codes as uint8, [..., blocks, size], in the order that they were dealt.
func (c codes) unpack() ops.Tensor {
	quads := c.low
	if c.bits < 8 {
		quads = separate(c.low, nibble)
	}
	if c.bits > nibble && c.bits < 8 {
		quads = quads.Or(separate(c.high, c.bits-nibble).Narrow(-1, 0, c.size/4).ShiftLeft(nibble))
	}
	return ops.PackedOf(quads, 8, -1, c.size).Unpack()
}

// interleave keeps the low bits of every byte, and fills the bytes of a word from 8/width neighbouring words.
func interleave(quads ops.Tensor, width int) ops.Tensor {
	count, _ := quads.Dim(-1).Int()
	fields := quads.And(fieldMask(width)).Unflatten(-1, -1, min(8/width, count))
	var words ops.Tensor
	for i, field := range fields.Unstack(-1) {
		if i > 0 {
			field = words.Or(field.ShiftLeft(i * width))
		}
		words = field
	}
	return words.Contiguous()
}

// separate undoes interleave.
func separate(words ops.Tensor, width int) ops.Tensor {
	shifts := ops.Arange(words.Graph(), graph.Uint32, 8/width).Mul(width)
	return words.Unsqueeze(-1).ShiftRight(shifts).And(fieldMask(width)).Flatten(-2)
}

func fieldMask(width int) uint32 { return (1<<width - 1) * 0x01010101 }
