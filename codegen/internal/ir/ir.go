// Package ir is the vector IR that every target consumes: SSA values in
// structured loops, with scalar integers for addresses and vectors for data.
//
// A vector of 32-bit elements has ISA.Lanes lanes and one of 64-bit
// elements has half as many. Code that mixes the widths uses only the low half
// of its 32-bit vectors. The narrow types, of 8 and 16 bits, have more lanes,
// fewer operations, and mix with no other width. A lane may be undefined, which
// is harmless until it is stored or folded: no instruction traps on any value.
package ir

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/internal/machine"
)

// A Type says what a Value holds.
type Type uint8

// The types. Signedness belongs to the instruction, not to the type.
const (
	Void   Type = iota
	Int         // one 64-bit integer or address
	I32         // a vector of 32-bit integers
	I64         // a vector of 64-bit integers
	F32         // a vector of float32
	F64         // a vector of float64
	Mask32      // a truth value for each lane of a 32-bit vector
	Mask64      // a truth value for each lane of a 64-bit vector
	I8          // a vector of 8-bit integers
	I16         // a vector of 16-bit integers
	Mask8       // a truth value for each lane of an I8
	Mask16      // a truth value for each lane of an I16
)

// A width is the types whose lanes have one size.
type width struct {
	size       int // in bytes
	bits, mask Type
}

var widths = [...]width{
	Void: {4, I32, Mask32}, Int: {4, I32, Mask32},
	I8: {1, I8, Mask8}, Mask8: {1, I8, Mask8},
	I16: {2, I16, Mask16}, Mask16: {2, I16, Mask16},
	I32: {4, I32, Mask32}, F32: {4, I32, Mask32}, Mask32: {4, I32, Mask32},
	I64: {8, I64, Mask64}, F64: {8, I64, Mask64}, Mask64: {8, I64, Mask64},
}

// Integers returns the vector of integers whose lanes have the given bytes.
func Integers(size int) Type { return [...]Type{1: I8, 2: I16, 4: I32, 8: I64}[size] }

// LaneSize returns the bytes in one lane of a vector of type t.
func (t Type) LaneSize() int { return widths[t].size }

// IsNarrow reports whether t is a vector or mask with lanes of 8 or 16 bits.
func (t Type) IsNarrow() bool { return t.LaneSize() < 4 }

// IsFloat reports whether t is F32 or F64.
func (t Type) IsFloat() bool { return t == F32 || t == F64 }

// IsMask reports whether t holds truth values.
func (t Type) IsMask() bool { return t == t.Mask() }

// IsWide reports whether t is a vector or mask with 64-bit lanes.
func (t Type) IsWide() bool { return t == I64 || t == F64 || t == Mask64 }

// Lanes returns the number of lanes in a vector of type t.
func (t Type) Lanes(isa machine.ISA) int { return isa.LanesOfSize(t.LaneSize()) }

// Mask returns the type of a comparison between vectors of type t.
func (t Type) Mask() Type { return widths[t].mask }

// Bits returns the integer vector type whose lanes are as wide as t's.
func (t Type) Bits() Type { return widths[t].bits }

// Wrap drops the bits that a lane of type t does not hold.
func (t Type) Wrap(bits uint64) uint64 { return bits & (1<<(8*t.LaneSize()) - 1) }

// FloatBits returns the bits of x in a lane of F32 or F64.
func (t Type) FloatBits(x float64) uint64 {
	if t == F32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// Storage returns the format whose elements are as large as a vector's lanes.
func (t Type) Storage() Storage {
	return [...]Storage{1: Uint8, 2: Uint16, 4: Bits32, 8: Bits64}[t.LaneSize()]
}

// A Storage is the format of an element in memory.
type Storage uint8

// The formats. Loads widen integers to the lanes of their type and the 16-bit floats to
// F32. Stores truncate integers and round floats to nearest even, keeping NaN.
const (
	Bits32 Storage = iota // for I32 and F32
	Bits64                // for I64 and F64
	Int8
	Uint8
	Int16
	Uint16
	Float16
	BFloat16
	Unaligned64 // for a Gather of I64 whose indices count bytes; needs ISA.GathersWords
)

// Size returns the bytes that one element takes.
func (s Storage) Size() int { return [...]int{4, 8, 1, 1, 2, 2, 2, 2, 8}[s] }

// Pitch returns the bytes that one step of an index moves.
func (s Storage) Pitch() int {
	if s == Unaligned64 {
		return 1
	}
	return s.Size()
}

// A Value names an instruction and its result by its place in Func.Instrs.
type Value int32

// None stands for an absent operand.
const None Value = 0

// An Instr is one instruction. Each Op documents the fields that it uses.
type Instr struct {
	Op      Op
	Type    Type
	Storage Storage
	Args    [4]Value
	Imm     int64
}

// A Region is the body of a Loop or an If.
type Region struct {
	Index   Value // a Loop's counter; None for an If
	Carried []Carried
	Body    []Value
}

// A Carried is a variable of a Region. Phi holds Init on entry. At the end of
// each trip every Phi takes its Next at once, and it keeps the last value after
// the region. Neither Phi nor Region.Index is listed in any body.
type Carried struct{ Phi, Init, Next Value }

// A Func is one kernel. It is called with a block of 64-bit parameters, its
// thread's scratch memory and a range of tasks.
type Func struct {
	Instrs  []Instr    // Instrs[0] is unused, and dead ones are in no body
	Body    []Value    // in execution order
	Regions []Region   // indexed by the Imm of a Loop or an If
	Tables  [][]uint64 // indexed by the Imm of a Vector, Lookup or Shuffle
}

// Hash returns a number that Equal functions share.
func (f *Func) Hash() (hash uint64) {
	for _, in := range f.Instrs {
		hash = (hash ^ uint64(in.Imm) ^ uint64(in.Op)<<48 ^ uint64(in.Args[0])<<32) * 0x9e3779b97f4a7c15
	}
	return hash
}

// Equal reports whether two functions have the same instructions in the same places.
func (f *Func) Equal(other *Func) bool {
	sameRegion := func(a, b Region) bool { return slices.Equal(a.Body, b.Body) && slices.Equal(a.Carried, b.Carried) }
	return slices.Equal(f.Instrs, other.Instrs) && slices.Equal(f.Body, other.Body) &&
		slices.EqualFunc(f.Regions, other.Regions, sameRegion) && slices.EqualFunc(f.Tables, other.Tables, slices.Equal)
}
