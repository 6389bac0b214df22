package graph

// An Op is a primitive. Its comment names its operands, and the Attrs that it reads.
type Op uint8

// The primitives.
const (
	// Sources.

	Input   Op = iota + 1 // Name, DType, Shape
	Const                 // Array, contiguous
	Read                  // what State held when the run began
	Literal               // Scalar; rank 0
	Size                  // the size Shape[0] as a value of DType; rank 0
	Iota                  // 0, 1, 2 and so on in DType, with the rank-1 Shape

	// Views, which become index arithmetic and never run.

	Reshape // x, to Shape
	Permute // x; axis i of the result is axis Axes[i] of x
	Expand  // x, broadcast to Shape
	Slice   // x; Count elements along Axis, from Start by Step, which may be negative
	Pad     // x and a rank-0 fill; along Axis, Before, After, and Step-1 fills between elements
	Window  // x; a new last axis holds the Count elements that start at each place on Axis, Step apart
	Stretch // x; Axis has Count elements: its own, or in a run in which it has one, that one repeated
	Concat  // one or more operands, along Axis

	// Elementwise ops. Operands broadcast, and share one dtype.

	Neg
	Abs
	Not // by bits, for integers
	Floor
	Ceil
	Trunc
	Round // halves go to even
	Sqrt
	Rsqrt
	Exp
	Expm1
	Log
	Log1p
	Sin
	Cos
	Tanh
	Erf
	Sigmoid
	NormalCDF // (1 + erf(x/√2)) / 2, within the absolute bound that docs/numerics.md states
	Cast      // to DType; floats truncate and saturate to integers, NaN gives 0; integers wrap; to bool is x != 0
	Bitcast   // to a DType of the same size; neither is bool

	Add
	Sub
	Mul
	Div // integers truncate, and by zero give 0
	Pow // of floats
	Rem // of floats: exact, with the dividend's sign
	Min // NaN if either is
	Max // NaN if either is
	And
	Or
	Xor
	ShiftLeft  // a count that is negative or past the width shifts every bit out
	ShiftRight // likewise; arithmetic if the dtype is signed
	Equal
	NotEqual
	Less
	LessEqual

	Select // a bool, then the value where it is true, then the other; with Shields, the one not taken adds nothing to a gradient
	MulAdd // a*b + c, which a target may round once
	// DotBytes, on int32, is c plus the four products of a's bytes, unsigned, and b's,
	// signed. The compiler makes it out of sums of products of 8-bit integers. Unless
	// it is 0, Attrs.Scalar bounds the magnitudes of b's bytes, or is ShortChain.
	DotBytes
	DotSigned // as DotBytes, but a's bytes are signed too, once the bits of Attrs.Scalar are flipped in a

	Detach     // x, with no gradient
	Contiguous // x, stored in row-major order

	// Reduce combines x over the ascending Axes, which keep size 1, with Combine:
	// Add, Mul, Min or Max. The result has x's dtype, and 16-bit floats are rounded once.
	Reduce
	// Scan is the running Reduce along Axis, each element included in its own place.
	Scan
	// Sort orders x along Axis, ascending with NaN last, or the reverse if Descending.
	Sort
	// ArgSort gives the int64 places that sort x. Equal elements keep their order in both directions.
	ArgSort
	// Gather takes x and integer indices of the same rank. It picks along Axis,
	// and the other axes broadcast. A negative index counts from the end, and
	// one that is out of range fails the run.
	Gather
	// Scatter takes x, indices as for Gather, and updates, all of one rank. The
	// indices broadcast to the updates, which match x except along Axis. The
	// result is x with each update, in order, put at its index: by Combine, or
	// in place of the element if Combine is 0.
	Scatter
	// Segments takes x and integer bounds of the same rank, whose other axes broadcast to x's. Place i of the result
	// along Axis is the Reduce of x's places from bound i up to bound i+1. A run fails unless the bounds ascend within x.
	Segments

	// These two have no gradient. Package ops and the compiler use them to find places, and then gather the elements.

	// Rank cuts x's last axis, Axis, into Count parts of any one length that covers it, and lists for each the Step elements
	// that a sort would put first. A list has Index fields: the elements, and then the bits of their places, low word first.
	// A field has a spare slot, and then a multiple of RankedRun. The entries that a short part leaves hold the value that sorts last.
	Rank
	// Compress takes a vector x, as many bools, and for each block of Step of them how many are true before it.
	// It gives the elements of x where they are true, which must be Count.
	Compress

	// Measure takes an int64 with no axes, and makes it the value of the symbol Count for the nodes after it. A run
	// fails if it is negative or over the symbol's bound. No node takes a Measure as an operand.
	Measure

	// Control flow. These two have no dtype or shape, and only a Result may use them.

	Loop   // the operands of Control's body, which it repeats Count times, from the last place to the first if Descending
	Branch // a rank-0 bool, which chooses one of Control's bodies, and their operands
	Result // a Loop or a Branch; its result at Index
)

// A class is a set of dtypes.
type class uint8

const (
	bools class = 1 << iota
	integers
	floats
	words // int32 alone

	numbers  = integers | floats
	bitwise  = bools | integers
	anything = bools | numbers
)

func (c class) has(d DType) bool {
	return c&bools != 0 && d == Bool || c&integers != 0 && d.IsInteger() || c&floats != 0 && d.IsFloat() ||
		c&words != 0 && d == Int32
}

const variadic = -1

var primitives = [...]struct {
	name    string
	arity   int
	accepts class
}{
	Input: {"input", 0, anything}, Const: {"const", 0, anything}, Read: {"state", 0, anything},
	Literal: {"literal", 0, anything}, Size: {"size", 0, numbers}, Iota: {"iota", 0, numbers},

	Reshape: {"reshape", 1, anything}, Permute: {"permute", 1, anything}, Expand: {"expand", 1, anything},
	Slice: {"slice", 1, anything}, Pad: {"pad", 2, anything}, Window: {"window", 1, anything}, Stretch: {"stretch", 1, anything},
	Concat: {"concat", variadic, anything},

	Neg: {"neg", 1, numbers}, Abs: {"abs", 1, numbers}, Not: {"not", 1, bitwise},
	Floor: {"floor", 1, floats}, Ceil: {"ceil", 1, floats}, Trunc: {"trunc", 1, floats}, Round: {"round", 1, floats},
	Sqrt: {"sqrt", 1, floats}, Rsqrt: {"rsqrt", 1, floats}, Exp: {"exp", 1, floats}, Expm1: {"expm1", 1, floats},
	Log: {"log", 1, floats}, Log1p: {"log1p", 1, floats}, Sin: {"sin", 1, floats}, Cos: {"cos", 1, floats},
	Tanh: {"tanh", 1, floats}, Erf: {"erf", 1, floats}, Sigmoid: {"sigmoid", 1, floats}, NormalCDF: {"normalcdf", 1, floats},
	Cast: {"cast", 1, anything}, Bitcast: {"bitcast", 1, numbers},

	Add: {"add", 2, numbers}, Sub: {"sub", 2, numbers}, Mul: {"mul", 2, numbers}, Div: {"div", 2, numbers},
	Pow: {"pow", 2, floats}, Rem: {"rem", 2, floats}, Min: {"min", 2, anything}, Max: {"max", 2, anything},
	And: {"and", 2, bitwise}, Or: {"or", 2, bitwise}, Xor: {"xor", 2, bitwise},
	ShiftLeft: {"shl", 2, integers}, ShiftRight: {"shr", 2, integers},
	Equal: {"eq", 2, anything}, NotEqual: {"ne", 2, anything}, Less: {"lt", 2, anything}, LessEqual: {"le", 2, anything},
	Select: {"select", 3, anything}, MulAdd: {"muladd", 3, floats},
	DotBytes: {"dotbytes", 3, words}, DotSigned: {"dotsigned", 3, words},
	Detach: {"detach", 1, anything}, Contiguous: {"contiguous", 1, anything},

	Reduce: {"reduce", 1, anything}, Scan: {"scan", 1, anything},
	Sort: {"sort", 1, anything}, ArgSort: {"argsort", 1, anything}, Rank: {"rank", 1, numbers}, Compress: {"compress", 3, anything},
	Gather: {"gather", 2, anything}, Scatter: {"scatter", 3, anything}, Segments: {"segments", 2, anything},
	Measure: {"measure", 1, integers},

	Loop: {"loop", variadic, anything}, Branch: {"branch", variadic, anything}, Result: {"result", 1, anything},
}

// String returns the name that dumps use.
func (op Op) String() string {
	if !op.isValid() {
		return "invalid"
	}
	return primitives[op].name
}

func (op Op) isValid() bool { return op > 0 && int(op) < len(primitives) }

// IsControl reports whether op has bodies.
func (op Op) IsControl() bool { return op == Loop || op == Branch }

// IsSource reports whether op has no operands.
func (op Op) IsSource() bool { return op >= Input && op <= Iota }

// IsView reports whether op only rearranges its operands' elements.
func (op Op) IsView() bool { return op >= Reshape && op <= Concat }

// IsElementwise reports whether each element of op's result depends only on the same element of its operands.
func (op Op) IsElementwise() bool { return op >= Neg && op <= Contiguous }

// IsComparison reports whether op compares two operands.
func (op Op) IsComparison() bool { return op >= Equal && op <= LessEqual }

// Accepts reports whether op is defined on a dtype.
func (op Op) Accepts(d DType) bool { return primitives[op].accepts.has(d) }

// Identity returns the value from which a Reduce with Add, Mul, Min or Max starts.
func (op Op) Identity(d DType) Scalar {
	switch op {
	case Mul:
		return d.Int(1)
	case Min:
		return d.Highest()
	case Max:
		return d.Lowest()
	}
	return d.Int(0)
}

// ShortChain marks DotBytes that each add to the one before. It promises that any sum of the products
// of their words' low two bytes fits an int16, and so does any sum of those of the high two.
const ShortChain = -1
