package ops

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// A Packed tensor holds 2-, 4- or 8-bit values in uint32 words along one axis, lowest bits
// first. That axis is stored rounded up to whole words, with zeros in the spare bits.
type Packed struct {
	words      Tensor
	bits, axis int
	length     shape.Dim
}

const wordBits = 32

// PackedOf reads uint32 words as a packed tensor that has length values along an axis.
func PackedOf(words Tensor, bits, axis int, length any) Packed {
	p := words.packing(bits, axis, words.size(length))
	if words.DType() != graph.Uint32 {
		words.Errorf("packed words are uint32, not %v", words)
	}
	words.Require(atMost(zero, p.length), "the length %v is negative", p.length)
	p.words = words.Require(shape.Condition{A: words.Dim(axis), B: p.wordCount()},
		"%v values of %d bits take %v words, not the %v along axis %d of %v", p.length, bits, p.wordCount(), words.Dim(axis), axis, words.dims())
	return p
}

// Pack keeps the low 2, 4 or 8 bits of each integer, and packs them along an axis.
func (t Tensor) Pack(bits, axis int) Packed {
	p := t.packing(bits, axis, t.Dim(axis))
	if !t.DType().IsInteger() {
		t.Errorf("%v is not of integers", t)
	}
	spare := p.wordCount().Mul(p.perWord()).Sub(p.length)
	fields := t.Cast(graph.Uint32).And(p.mask()).Pad(p.axis, 0, spare).Unflatten(p.axis, p.wordCount(), p.perWord())
	p.words = fields.ShiftLeft(p.shifts(fields)).reduce(graph.Add, []int{p.axis + 1})
	return p
}

// packing checks a layout.
func (t Tensor) packing(bits, axis int, length shape.Dim) Packed {
	if !t.resolve(&axis) || bits != 2 && bits != 4 && bits != 8 {
		return Packed{words: t.Errorf("packed values have 2, 4 or 8 bits, not %d", bits)}
	}
	return Packed{t.none(), bits, axis, length}
}

func (p Packed) perWord() shape.Dim { return shape.Const(wordBits / max(p.bits, 1)) }

func (p Packed) wordCount() shape.Dim { return p.length.CeilDiv(p.perWord()) }

func (p Packed) mask() int { return 1<<p.bits - 1 }

// shifts returns each value's place in its word, along the axis after the packed one.
func (p Packed) shifts(fields Tensor) Tensor {
	return fields.iota(graph.Uint32, p.perWord()).Mul(p.bits).Reshape(-1, ones(max(fields.Rank()-p.axis-2, 0)))
}

// Words returns the uint32 tensor that stores p.
func (p Packed) Words() Tensor { return p.words }

// Bits returns the width of one value.
func (p Packed) Bits() int { return p.bits }

// Axis returns the axis along which values share a word.
func (p Packed) Axis() int { return p.axis }

// Shape returns the sizes, counted in values.
func (p Packed) Shape() shape.Shape {
	if p.words.node == nil {
		return nil
	}
	return p.words.dims().With(p.axis, p.length)
}

// Unpack returns the values as uint8.
func (p Packed) Unpack() Tensor {
	words := p.words.Unsqueeze(p.axis + 1)
	fields := words.ShiftRight(p.shifts(words)).And(p.mask())
	return fields.Flatten(p.axis, p.axis+1).Narrow(p.axis, 0, p.length).Cast(graph.Uint8)
}

// UnpackSigned returns the values, read as two's complement, as int8.
func (p Packed) UnpackSigned() Tensor {
	return p.Unpack().Bitcast(graph.Int8).ShiftLeft(8 - p.bits).ShiftRight(8 - p.bits)
}

// Permute reorders the axes as Tensor.Permute does. The packed axis moves with the rest, and no word changes.
func (p Packed) Permute(axes ...int) Packed {
	packed := p.axis
	p.words = p.words.Permute(axes...)
	for i, axis := range axes {
		if p.words.resolve(&axis) && axis == packed {
			p.axis = i
		}
	}
	return p
}

// Contiguous repacks p along its last axis, so that the words hold the values in row-major order.
func (p Packed) Contiguous() Packed {
	if p.axis != p.words.Rank()-1 {
		p = p.Unpack().Pack(p.bits, -1)
	}
	p.words = p.words.Contiguous()
	return p
}
