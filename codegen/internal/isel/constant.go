package isel

import (
	"encoding/binary"
	"math"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

// A Constant is a value that the emitter can recreate at any time.
type Constant struct {
	Kind Kind
	Bits int64
}

// A Kind says what a Constant's Bits mean.
type Kind uint8

// The kinds.
const (
	Computed  Kind = iota // it is not a constant
	Integer               // an Int
	Parameter             // the Int at that offset in the parameter block
	Argument              // the Int at that offset from the stack pointer
	Splat                 // a vector that holds them in every 64 bits
	Table                 // the vector Tables[Bits]
	Mask                  // a mask register
)

// Where Go leaves the arguments of a target's Call(entry, params, scratch, begin, end).
const (
	ScratchArgument = 24
	beginArgument   = 32
	endArgument     = 40
)

var classes = [...]regalloc.Class{
	Integer: regalloc.Scalar, Parameter: regalloc.Scalar, Argument: regalloc.Scalar,
	Splat: regalloc.Vector, Table: regalloc.Vector, Mask: regalloc.Mask,
}

// Constant returns the one value that stands for a constant.
func (s *Selector[D]) Constant(kind Kind, bits int64) value {
	c := Constant{kind, bits}
	v, ok := s.constants[c]
	if !ok {
		v = s.define(instr{Kind: regalloc.Constant, Class: classes[kind]}, *new(D), Fact{Constant: c})
		s.constants[c] = v
	}
	return v
}

// Integer returns a constant Int.
func (s *Selector[D]) Integer(n int64) value { return s.Constant(Integer, n) }

// KnownInt returns what v holds, if it is a constant Int.
func (s *Selector[D]) KnownInt(v value) (int64, bool) {
	return s.Facts[v].Bits, s.Facts[v].Kind == Integer
}

// Splat returns a vector with the given bits in every lane. A mask's are all set if any is.
func (s *Selector[D]) Splat(t ir.Type, lane uint64) value {
	if t.IsMask() && lane != 0 {
		lane = math.MaxUint64
	}
	return s.Constant(Splat, repeated(t, lane))
}

// repeated fills 64 bits with copies of a lane.
func repeated(t ir.Type, lane uint64) int64 {
	return int64(math.MaxUint64 / t.Wrap(math.MaxUint64) * t.Wrap(lane))
}

// KnownLane returns what every lane of v holds, if v is such a constant.
func (s *Selector[D]) KnownLane(t ir.Type, v value) (uint64, bool) {
	c := s.Facts[v].Constant
	return t.Wrap(uint64(c.Bits)), c == Constant{Splat, repeated(t, uint64(c.Bits))}
}

// IsZero reports whether v is a constant vector with no bit set.
func (s *Selector[D]) IsZero(v value) bool { return s.Facts[v].Constant == Constant{Splat, 0} }

// IsAllOnes reports whether v is a constant vector or mask with every bit set.
func (s *Selector[D]) IsAllOnes(v value) bool {
	c := s.Facts[v].Constant
	return c == Constant{Splat, -1} || c == Constant{Mask, -1}
}

// IsNumber reports whether v is a constant vector of floats other than NaN.
func (s *Selector[D]) IsNumber(t ir.Type, v value) bool {
	lane, known := s.KnownLane(t, v)
	if t == ir.F32 {
		return known && !math.IsNaN(float64(math.Float32frombits(uint32(lane))))
	}
	return known && !math.IsNaN(math.Float64frombits(lane))
}

// Table returns the place in Tables of n elements of type t.
func (s *Selector[D]) Table(t ir.Type, n int, element func(i int) uint64) int64 {
	data := make([]byte, 0, n*t.LaneSize()+8)
	for i := range n {
		data = binary.LittleEndian.AppendUint64(data, element(i))[:(i+1)*t.LaneSize()]
	}
	number, ok := s.tableNumbers[string(data)]
	if !ok {
		number = int64(len(s.Tables))
		s.Tables, s.tableNumbers[string(data)] = append(s.Tables, data), number
	}
	return number
}

// VectorOf returns a constant whose lanes differ.
func (s *Selector[D]) VectorOf(t ir.Type, lane func(i int) uint64) value {
	return s.Constant(Table, s.Table(t, s.Lanes(t), lane))
}

// KnownFirst returns a mask in a vector, whose lanes below n are true.
func (s *Selector[D]) KnownFirst(t ir.Type, n int64) value {
	return s.VectorOf(t, func(lane int) uint64 { return uint64((int64(lane) - n) >> 63) })
}

// TablePart returns the vector of a table's elements from start on, going round if it ends.
func (s *Selector[D]) TablePart(t ir.Type, table []uint64, start int) value {
	return s.VectorOf(t, func(lane int) uint64 { return table[(start+lane)%len(table)] })
}

// KnownElement returns one lane of a vector of integers, if that is the result of VectorOf.
func (s *Selector[D]) KnownElement(t ir.Type, v value, lane int) (int64, bool) {
	switch c := s.Facts[v].Constant; {
	case c.Kind != Table:
		return 0, false
	case t.IsWide():
		return int64(binary.LittleEndian.Uint64(s.Tables[c.Bits][8*lane:])), true
	default:
		return int64(int32(binary.LittleEndian.Uint32(s.Tables[c.Bits][4*lane:]))), true
	}
}

// A Pool holds the constants that follow the code, each of them once.
type Pool struct {
	Data    []byte
	offsets map[string]int
}

// Table returns the offset of data, whose length is a power of two.
func (p *Pool) Table(data []byte) int {
	offset, ok := p.offsets[string(data)]
	if !ok {
		if p.offsets == nil {
			p.offsets = map[string]int{}
		}
		padding := -len(p.Data) & (min(len(data), 64) - 1)
		offset = len(p.Data) + padding
		p.Data = append(append(p.Data, make([]byte, padding)...), data...)
		p.offsets[string(data)] = offset
	}
	return offset
}

// Repeat returns the offset of size bytes that hold bits in every word.
func (p *Pool) Repeat(bits int64, size int) int {
	var data [64]byte
	for at := 0; at < size; at += 8 {
		binary.LittleEndian.PutUint64(data[at:], uint64(bits))
	}
	return p.Table(data[:size])
}
