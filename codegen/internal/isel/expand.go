package isel

import (
	"math/bits"

	"github.com/weft-tensor/weft/codegen/internal/ir"
)

// WithBits computes an operation on x and a constant.
func (s *Selector[D]) WithBits(op ir.Op, t ir.Type, x value, lane uint64) value {
	return s.Arithmetic(op, t, x, s.Splat(t, lane))
}

// ExtremeByComparison computes Min, Max, MinU or MaxU of integers.
func (s *Selector[D]) ExtremeByComparison(op ir.Op, t ir.Type, x, y value) value {
	s.Share(x, y)
	order := ir.Less
	if op == ir.MinU || op == ir.MaxU {
		order = ir.LessU
	}
	less := s.target.Compare(order, t, x, y)
	if op == ir.Max || op == ir.MaxU {
		x, y = y, x
	}
	return s.target.Choose(t, less, x, y)
}

// NegateWhere negates the integers x in the lanes where sign is -1, and keeps them where it is 0.
func (s *Selector[D]) NegateWhere(t ir.Type, sign, x value) value {
	return s.Arithmetic(ir.Sub, t, s.Arithmetic(ir.Xor, t, x, sign), sign)
}

// DivideByConstant computes DivU, unless y is not a constant, or the lanes have 64 bits and no shift
// will do. It multiplies by a reciprocal one bit longer than a lane, whose top bit becomes an
// addition (Granlund and Montgomery, 1994). MultiplyHigh gives the top halves of unsigned products.
func (s *Selector[D]) DivideByConstant(t ir.Type, x, y value, multiplyHigh func(t ir.Type, x, y value) value) (value, bool) {
	n, known := s.KnownLane(t, y)
	width := uint64(bits.Len64(n))
	switch {
	case !known:
		return x, false
	case n == 0:
		return s.Splat(t, 0), true
	case bits.OnesCount64(n) == 1:
		return s.WithBits(ir.ShrU, t, x, width-1), true
	case t.IsWide():
		return x, false
	}
	s.Share(x)
	high := multiplyHigh(t, x, s.Splat(t, (1<<width-n)<<(8*t.LaneSize())/n+1))
	halfRest := s.WithBits(ir.ShrU, t, s.Arithmetic(ir.Sub, t, x, high), 1)
	return s.WithBits(ir.ShrU, t, s.Arithmetic(ir.Add, t, halfRest, high), width-1), true
}

// RoundToBFloat leaves the nearest bfloat16 in the top half of each lane of an F32.
func (s *Selector[D]) RoundToBFloat(x value) value {
	const t, quiet = ir.I32, 1 << 22
	s.Share(x)
	odd := s.WithBits(ir.And, t, s.WithBits(ir.ShrU, t, x, 16), 1)
	rounded := s.Arithmetic(ir.Add, t, s.WithBits(ir.Add, t, x, 0x7fff), odd)
	return s.target.Choose(t, s.target.Compare(ir.NotEqual, ir.F32, x, x), s.WithBits(ir.Or, t, x, quiet), rounded)
}
