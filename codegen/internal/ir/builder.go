package ir

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/internal/machine"
)

// A Builder writes a Func. It merges equal instructions and places each one in
// the outermost loop that defines its operands, so its callers can ask for a
// value wherever they need it.
type Builder struct {
	ISA machine.ISA

	fn     Func
	depth  []int // of the scope that defines each value
	scopes []*scope
}

// A scope is an open region, or the function's own body.
type scope struct {
	Region
	start, step Value
	floor       int // no instruction is hoisted above this depth
	loadFloor   int // nor any load above this one
	pure, loads map[Instr]Value
	pointers    map[[2]Value]Value
}

// NewBuilder starts an empty Func.
func NewBuilder(isa machine.ISA) *Builder {
	b := &Builder{ISA: isa, fn: Func{Instrs: make([]Instr, 1, 256)}, depth: make([]int, 1, 256)}
	b.scopes = []*scope{{pure: map[Instr]Value{}, loads: map[Instr]Value{}}}
	return b
}

// Finish returns the Func, without the instructions that nothing needs.
func (b *Builder) Finish() *Func {
	b.fn.Body = b.scopes[0].Body
	b.fn.removeDead()
	return &b.fn
}

// Type returns v's type.
func (b *Builder) Type(v Value) Type { return b.fn.Instrs[v].Type }

// Constant returns the bits of v if it is a Const.
func (b *Builder) Constant(v Value) (int64, bool) {
	in := &b.fn.Instrs[v]
	return in.Imm, in.Op == Const
}

// SourceOf returns the first operand of v if op makes it, and otherwise None.
func (b *Builder) SourceOf(op Op, v Value) Value {
	if in := &b.fn.Instrs[v]; in.Op == op {
		return in.Args[0]
	}
	return None
}

// Emit adds an instruction and returns its result.
func (b *Builder) Emit(in Instr) Value {
	if v := b.simplify(in); v != None {
		return v
	}
	depth := len(b.scopes) - 1
	if in.Op.HasEffect() {
		return b.place(in, depth)
	}
	depth = b.shallowest(in)
	for _, s := range b.scopes[depth:] {
		if v, ok := s.known(in.Op)[in]; ok {
			return v
		}
	}
	v := b.place(in, depth)
	b.scopes[depth].known(in.Op)[in] = v
	return v
}

func (s *scope) known(op Op) map[Instr]Value {
	if op.ReadsMemory() {
		return s.loads
	}
	return s.pure
}

func (b *Builder) shallowest(in Instr) int {
	if in.Args[0] == None {
		return 0
	}
	depth := b.top().floor
	if in.Op.ReadsMemory() {
		depth = max(depth, b.top().loadFloor)
	}
	for _, arg := range in.Args {
		depth = max(depth, b.depth[arg])
	}
	return depth
}

func (b *Builder) top() *scope { return b.scopes[len(b.scopes)-1] }

func (b *Builder) define(in Instr, depth int) Value {
	b.fn.Instrs = append(b.fn.Instrs, in)
	b.depth = append(b.depth, depth)
	return Value(len(b.depth) - 1)
}

func (b *Builder) place(in Instr, depth int) Value {
	v := b.define(in, depth)
	b.scopes[depth].Body = append(b.scopes[depth].Body, v)
	return v
}

// Fence makes later loads in the open region see earlier stores. Without one,
// loads are merged and hoisted as if memory never changed.
func (b *Builder) Fence() {
	b.top().loadFloor = len(b.scopes) - 1
	clear(b.top().loads)
}

// Op adds an instruction whose result has its first operand's type, or is the
// mask for that type if op compares.
func (b *Builder) Op(op Op, args ...Value) Value {
	t := b.Type(args[0])
	if op >= Equal && op <= LessEqualU {
		t = t.Mask()
	}
	return b.Typed(op, t, args...)
}

// Typed adds an instruction whose result has type t.
func (b *Builder) Typed(op Op, t Type, args ...Value) Value {
	in := Instr{Op: op, Type: t}
	copy(in.Args[:], args)
	return b.Emit(in)
}

// Int returns a scalar constant.
func (b *Builder) Int(n int) Value { return b.Emit(Instr{Op: Const, Type: Int, Imm: int64(n)}) }

// Bits returns a vector with the given bits in every lane.
func (b *Builder) Bits(t Type, bits uint64) Value {
	if t != Int {
		bits = t.Wrap(bits)
	}
	return b.Emit(Instr{Op: Const, Type: t, Imm: int64(bits)})
}

// Float returns an F32 or F64 with x in every lane.
func (b *Builder) Float(t Type, x float64) Value { return b.Bits(t, t.FloatBits(x)) }

// WithBits computes an operation on v and a constant with the given bits in every lane.
func (b *Builder) WithBits(op Op, v Value, bits uint64) Value {
	return b.Op(op, v, b.Bits(b.Type(v), bits))
}

// Select returns yes where mask is true and no elsewhere.
func (b *Builder) Select(mask, yes, no Value) Value {
	t := b.Type(yes)
	mask = b.Typed(Convert, t.Mask(), mask)
	if t.IsMask() {
		return b.Op(Or, b.Op(And, mask, yes), b.Op(And, b.Not(mask), no))
	}
	return b.Typed(Select, t, mask, yes, no)
}

// Not flips every bit of a vector or mask.
func (b *Builder) Not(v Value) Value { return b.WithBits(Xor, v, math.MaxUint64) }

// Table adds a Vector, Lookup or Shuffle, which reads the given table.
func (b *Builder) Table(op Op, t Type, table []uint64, args ...Value) Value {
	index := slices.IndexFunc(b.fn.Tables, func(known []uint64) bool { return slices.Equal(known, table) })
	if index < 0 {
		index = len(b.fn.Tables)
		b.fn.Tables = append(b.fn.Tables, table)
	}
	in := Instr{Op: op, Type: t, Imm: int64(index)}
	copy(in.Args[:], args)
	return b.Emit(in)
}

// simplify returns another value that equals in, or None.
func (b *Builder) simplify(in Instr) Value {
	x, y := in.Args[0], in.Args[1]
	switch {
	case in.Op == Convert || in.Op == ConvertU || in.Op == Bitcast:
		if b.Type(x) == in.Type {
			return x
		}
	case in.Op == Splat:
		if bits, ok := b.Constant(x); ok {
			return b.Bits(in.Type, uint64(bits))
		}
	case in.Type == Int && in.Op >= Add && in.Op <= FloorDiv:
		return b.simplifyInt(in.Op, x, y)
	case in.Op == DotBytes && b.ISA.Dot == machine.NoDot:
		return b.expandDot(x, y, in.Args[2])
	case in.Op == DotSigned && b.ISA.Dot != machine.SignedDot:
		topBits := b.Bits(I32, 0x80808080) // flipping them makes each byte unsigned, and 128 more
		return b.Op(Sub, b.Op(DotBytes, b.Op(Xor, x, topBits), y, in.Args[2]), b.Op(DotBytes, topBits, y, b.Bits(I32, 0)))
	case in.Type == I32:
		return b.simplifyWords(in.Op, x, y)
	}
	return None
}

// simplifyWords settles the shifts and masks that pick a bit field at a known place.
func (b *Builder) simplifyWords(op Op, x, y Value) Value {
	p, knownX := b.Constant(x)
	q, knownY := b.Constant(y)
	switch {
	case op == Mul && knownX && knownY:
		return b.Bits(I32, uint64(p*q))
	case op >= Shl && op <= ShrU && knownY && q == 0:
		return x
	case op == And && knownY && b.fn.Instrs[x].Op == And:
		inner := b.fn.Instrs[x].Args
		if mask, known := b.Constant(inner[1]); known {
			return b.WithBits(And, inner[0], uint64(mask&q))
		}
	}
	return None
}

func (b *Builder) expandDot(unsigned, signed, sum Value) Value {
	for place := uint64(0); place < 32; place += 8 {
		x, y := b.WithBits(And, b.WithBits(ShrU, unsigned, place), 0xff), b.WithBits(Shr, b.WithBits(Shl, signed, 24-place), 24)
		sum = b.Op(Add, sum, b.Op(Mul, x, y))
	}
	return sum
}

func (b *Builder) simplifyInt(op Op, x, y Value) Value {
	p, knownX := b.Constant(x)
	q, knownY := b.Constant(y)
	switch {
	case knownX && knownY:
		return b.Bits(Int, uint64(EvalInt(op, p, q)))
	case knownX && op != Sub && op != FloorDiv:
		return b.Op(op, y, x)
	case knownY && q == 0 && (op == Add || op == Sub), knownY && q == 1 && (op == Mul || op == FloorDiv):
		return x
	case knownY && q == 0 && op == Mul:
		return y
	}
	return None
}

// EvalInt computes an operation on two Ints.
func EvalInt(op Op, x, y int64) int64 {
	switch op {
	case Add:
		return x + y
	case Sub:
		return x - y
	case Mul:
		return x * y
	case Min:
		return min(x, y)
	case Max:
		return max(x, y)
	case And:
		return x & y
	}
	if y == 0 {
		return 0
	}
	if x%y < 0 {
		return x/y - 1
	}
	return x / y
}
