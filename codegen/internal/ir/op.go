package ir

//go:generate go tool stringer -type=Op,Type,Storage -output=names.go

// An Op is an instruction's operation. Operands a, b and c are Args in order,
// and have the result's type unless its comment says otherwise.
//
// The narrow types have only Const, Splat, Add, Sub, Abs, the minima and maxima, the operations
// on bits, the comparisons, Select, First, Any, Bitcast, Fold, Load, LoadSplat, Store and Stream.
// I16 also has Mul, and the shifts and DivU by a Const.
type Op uint8

// The operations.
const (
	Invalid Op = iota

	Const   // Imm holds the bits of an Int, or of every lane; a mask is all true unless Imm is 0
	Vector  // lane i holds the bits Tables[Imm][i]
	Param   // Int: word Imm of the parameter block
	Scratch // Int: the address of the thread's scratch memory, aligned to 64 bytes
	Begin   // Int: the first task of this call
	End     // Int: one past its last task

	Loop // for Index := a; Index < b; Index += c, over Regions[Imm]; c is a positive Const
	If   // runs Regions[Imm] once if the Int a is positive
	Phi  // a Region's Index or one of its variables

	// On Int and every vector of numbers. Integers are signed and wrap.

	Add
	Sub
	Mul
	Min // NaN if either operand is
	Max // NaN if either operand is

	// On Int alone.

	FloorDiv  // rounds down; b is not negative, and 0 gives 0
	CountBits // how many of a's bits are set; needs ISA.CountsBits
	LowestBit // the place of the lowest that is, if any; needs ISA.CountsBits

	// On vectors of numbers.

	Div // integers truncate; by zero gives 0, and the least integer by -1 gives itself
	Abs

	// On vectors of integers.

	DivU
	MinU
	MaxU
	Shl  // counts are unsigned, and one past the width shifts every bit out
	Shr  // arithmetic
	ShrU // logical

	// PickBytes, on I32, makes each byte the one of a that b's numbers within the same
	// 16 bytes, or 0 if b's is NoByte. It needs ISA.Shuffles.
	PickBytes

	// DotBytes, on I32, is c plus the four products of a's bytes, unsigned, and b's, signed.
	// A positive Imm bounds the magnitudes of b's bytes, and a negative one makes the promise
	// of graph.ShortChain. With machine.NoDot the Builder writes it in other instructions.
	DotBytes
	// DotSigned is DotBytes with a's bytes signed too. Except with machine.SignedDot the Builder writes it in DotBytes.
	DotSigned

	// On every vector, by its bits, and on masks. With ISA.CountsBits, And works on Int too.

	And
	Or
	Xor

	// On vectors of floats.

	MulAdd  // a*b + c, rounded once or twice, but always the same way on a target
	FMA     // a*b + c, rounded once
	MinOr   // a if a < b, else b
	MaxOr   // a if a > b, else b
	Sqrt    // correctly rounded
	Floor   // to a whole number
	Ceil    // to a whole number
	Trunc   // to a whole number
	Round   // to a whole number, halves to even
	Quantum // F32: the nearest value that Storage, Float16 or BFloat16, holds
	Scale   // a * 2^floor(b), rounded once, and NaN if b is; needs ISA.Scales

	RsqrtEstimate // F32: about 1/sqrt(a), for a normal a; needs ISA.EstimateBits

	// Comparisons of two vectors give a mask. Only NotEqual holds for a NaN.

	Equal
	NotEqual
	Less
	LessEqual
	LessU
	LessEqualU

	Select // b where the mask a is true, else c; b and c are not masks
	First  // a mask of the lanes below the Int a, which lies between 0 and the lane count
	Any    // Int: 1 if any lane of the mask a is true, else 0; undefined lanes count either way

	CountLanes // Int: how many lanes of the mask a are true
	Compress   // the lanes of b in which the mask a, as wide, is true, in order; the lanes after them are undefined

	// Convert changes a's type, lane by lane: between any two of I32, I64, F32
	// and F64, or between the masks. Integers are signed, and narrow by
	// truncation. A float becomes an integer by truncation, and is undefined if
	// it does not fit. Widening reads the low half, and narrowing leaves the high
	// half undefined.
	Convert
	ConvertU // as Convert, with the integers unsigned
	Bitcast  // a's bits as another vector type of the same lane width, or with ISA.Shuffles of any
	Splat    // integers: the Int a, truncated, in every lane

	Shuffle // lane i is lane Tables[Imm][i] of a followed by b; needs ISA.Shuffles
	Lookup  // lane i is Tables[Imm][a[i] mod its length], a power of two; a is Type.Bits()
	Permute // lane i is lane a[i], modulo their number, of b followed by c; a is Type.Bits(); needs ISA.TableVectors
	Fold    // the Op in Imm over a's first b (a Const) lanes, in every lane; only without ISA.Shuffles

	// Memory is addressed at the Int a plus Imm bytes, in the format Storage. A
	// count is an Int from 1 to the lane count, or None for every lane. A mask
	// may be None too. Lanes past the count or off in the mask touch no memory,
	// and load as undefined.

	Load      // consecutive elements; count b, mask c
	LoadSplat // one element, in every lane
	LoadInt   // Int: one signed element of Bits32 or Bits64
	Gather    // lane i is element d[i], a signed I32 or I64; count b, mask c
	Store     // c to consecutive elements; count b
	Stream    // a Store that may pass the caches by; other threads see it once the function returns
	Scatter   // lane i of c to element d[i], all of them distinct; count b
	Prefetch  // a hint that the line will be read soon, which never faults; Const b is the cache level, 1 or 2
)

// NoByte picks a zero in PickBytes.
const NoByte = 0x80

// HasEffect reports whether an instruction must run even if nothing uses its result.
func (op Op) HasEffect() bool { return op >= Store }

// ReadsMemory reports whether op's result depends on what memory holds.
func (op Op) ReadsMemory() bool { return op >= Load && op <= Gather }

// HasRegion reports whether op is Loop or If.
func (op Op) HasRegion() bool { return op == Loop || op == If }
