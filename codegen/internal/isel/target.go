package isel

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"

	"github.com/weft-tensor/weft/codegen/internal/ir"
)

// A Target has a function that adds its instructions for each kind of operation.
// T is the type of the result, except that a comparison's is that of its operands.
type Target struct {
	VectorSize int // in bytes

	Const   func(t ir.Type, lane uint64) value // a vector or a mask
	Scratch func() value
	Scalar  func(op ir.Op, x, y value) value // on Ints, of which one at least is unknown

	Logic   func(op ir.Op, t ir.Type, x, y value) value // And, Or and Xor
	Float   func(op ir.Op, t ir.Type, x, y value) value // the rest on one or two vectors of floats
	Integer func(op ir.Op, t ir.Type, x, y value) value // the rest on integers
	FMA     func(t ir.Type, x, y, z value) value
	Dot     func(unsigned, signed, sum value, largestUnsigned, largestSigned int) value // with bounds on the bytes; see ir.DotBytes

	DotSigned func(x, y, sum value) value // only with machine.SignedDot

	Compare func(op ir.Op, t ir.Type, x, y value) value
	Choose  func(t ir.Type, mask, yes, no value) value // the mask's lanes are as wide as t's
	First   func(t ir.Type, count value) value
	Any     func(from ir.Type, mask value) value

	CountLanes func(from ir.Type, mask value) value
	Compress   func(t ir.Type, mask, x value) value

	Convert func(t, from ir.Type, x value, unsigned bool) value // the types may be the same
	Nearest func(x value) value                                 // the I32 that an F32 rounds to
	Quantum func(format ir.Storage, x value) value
	Splat   func(t ir.Type, x value) value
	Shuffle func(t ir.Type, x, y value, picks []uint64) value
	Lookup  func(t ir.Type, indices value, table []uint64) value
	Permute func(t ir.Type, indices, x, y value) value // only with ISA.TableVectors

	Read  func(in *ir.Instr) value
	Write func(in *ir.Instr) // a store or a prefetch
}

func (s *Selector[D]) selectValue(in *ir.Instr) value {
	t, from := in.Type, s.typeOf(in.Args[0])
	x, y, z := s.Values[in.Args[0]], s.Values[in.Args[1]], s.Values[in.Args[2]]
	switch in.Op {
	case ir.Const:
		if t == ir.Int {
			return s.Integer(in.Imm)
		}
		return s.target.Const(t, uint64(in.Imm))
	case ir.Vector:
		return s.TablePart(t, s.Source.Tables[in.Imm], 0)
	case ir.Param:
		return s.Constant(Parameter, 8*in.Imm)
	case ir.Scratch:
		return s.target.Scratch()
	case ir.Begin:
		return s.Constant(Argument, beginArgument)
	case ir.End:
		return s.Constant(Argument, endArgument)
	case ir.MulAdd, ir.FMA:
		return s.target.FMA(t, x, y, z)
	case ir.DotBytes:
		return s.target.Dot(x, y, z, s.largestByte(in.Args[0]), cmp.Or(int(in.Imm), -math.MinInt8))
	case ir.DotSigned:
		return s.target.DotSigned(x, y, z)
	case ir.Equal, ir.NotEqual, ir.Less, ir.LessEqual, ir.LessU, ir.LessEqualU:
		return s.target.Compare(in.Op, from, x, y)
	case ir.Select:
		return s.target.Choose(t, s.maskFor(t, in.Args[0]), y, z)
	case ir.First:
		return s.target.First(t, x)
	case ir.Any:
		return s.target.Any(from, x)
	case ir.CountLanes:
		return s.target.CountLanes(from, x)
	case ir.Compress:
		return s.target.Compress(t, x, y)
	case ir.Convert, ir.ConvertU:
		if rounded := &s.Source.Instrs[in.Args[0]]; rounded.Op == ir.Round && in.Op == ir.Convert && from == ir.F32 && t == ir.I32 && s.IsMovable(x) {
			return s.target.Nearest(s.Values[rounded.Args[0]])
		}
		return s.target.Convert(t, from, x, in.Op == ir.ConvertU)
	case ir.Quantum:
		return s.target.Quantum(in.Storage, x)
	case ir.Bitcast:
		return x
	case ir.Splat:
		return s.target.Splat(t, x)
	case ir.Shuffle:
		return s.target.Shuffle(t, x, y, s.Source.Tables[in.Imm])
	case ir.Lookup:
		return s.target.Lookup(t, x, s.Source.Tables[in.Imm])
	case ir.Permute:
		return s.target.Permute(t, x, y, z)
	case ir.Load, ir.LoadSplat, ir.LoadInt, ir.Gather:
		return s.target.Read(in)
	}
	if t == ir.Int {
		return s.Scalar(in.Op, x, y)
	}
	return s.Arithmetic(in.Op, t, x, y)
}

// maskFor returns a mask with lanes as wide as t's.
func (s *Selector[D]) maskFor(t ir.Type, mask ir.Value) value {
	return s.target.Convert(t.Mask(), s.typeOf(mask), s.Values[mask], false)
}

// Scalar computes an operation on two Ints. A constant is subtracted by adding its negation.
func (s *Selector[D]) Scalar(op ir.Op, x, y value) value {
	m, knownX := s.KnownInt(x)
	switch n, knownY := s.KnownInt(y); {
	case !knownY:
	case knownX:
		return s.Integer(ir.EvalInt(op, m, n))
	case op == ir.Sub:
		return s.Scalar(ir.Add, x, s.Integer(-n))
	case op == ir.Add && n == 0, op == ir.Mul && n == 1:
		return x
	}
	return s.target.Scalar(op, x, y)
}

// Arithmetic computes an operation on one or two vectors, or masks, of type t.
func (s *Selector[D]) Arithmetic(op ir.Op, t ir.Type, x, y value) value {
	switch n, known := s.KnownLane(t, y); {
	case op == ir.And, op == ir.Or, op == ir.Xor:
		return s.target.Logic(op, t, x, y)
	case t.IsFloat():
		return s.target.Float(op, t, x, y)
	case op == ir.Mul && known && bits.OnesCount64(n) == 1:
		return s.WithBits(ir.Shl, t, x, uint64(bits.TrailingZeros64(n)))
	}
	return s.target.Integer(op, t, x, y)
}

// Unsupported is what a target panics with when it is asked for something that its ISA does not offer.
func Unsupported(op ir.Op, t ir.Type) error { return fmt.Errorf("no instruction for %s on %s", op, t) }
