package amd64

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/isel"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

// divide computes the signed quotient of two integer vectors.
func (s *selector) divide(t ir.Type, x, y value) value {
	s.Share(x, y)
	n, known := s.KnownLane(t, y)
	switch {
	case known && n < isel.SignBit(t):
		return s.NegateWhere(t, s.signs(t, x), s.divideUnsigned(t, s.Arithmetic(ir.Abs, t, x, none), y))
	case t == ir.I32:
		return s.zeroWhereZero(t, y, s.divideAsFloats(x, y, false))
	}
	quotient := s.divideUnsigned(t, s.Arithmetic(ir.Abs, t, x, none), s.Arithmetic(ir.Abs, t, y, none))
	return s.NegateWhere(t, s.signs(t, s.logic(ir.Xor, t, x, y)), quotient)
}

func (s *selector) divideUnsigned(t ir.Type, x, y value) value {
	s.Share(x, y)
	if quotient, ok := s.DivideByConstant(t, x, y, s.multiplyHigh); ok {
		return quotient
	}
	if t == ir.I32 {
		return s.zeroWhereZero(t, y, s.divideAsFloats(x, y, true))
	}
	return s.zeroWhereZero(t, y, s.divideWide(x, y))
}

func (s *selector) zeroWhereZero(t ir.Type, divisor, quotient value) value {
	zero := s.bits(t, 0)
	return s.choose(t, s.compare(ir.NotEqual, t, divisor, zero), quotient, zero)
}

// multiplyHigh returns the top halves of the unsigned products of 16- or 32-bit lanes and a constant.
func (s *selector) multiplyHigh(t ir.Type, x, constant value) value {
	if t == ir.I16 {
		return s.op2(vpmulhuw, x, constant)
	}
	even := s.op2(vpmuludq, x, constant)
	odd := s.op2(vpmuludq, s.WithBits(ir.ShrU, ir.I64, x, 32), constant)
	return s.permute(even, odd, func(lane int) int { return lane%2*s.Lanes(ir.I32) + lane | 1 })
}

// divideAsFloats divides 32-bit lanes in float64, where no quotient is near
// enough to the next integer to be rounded up to it.
func (s *selector) divideAsFloats(x, y value, unsigned bool) value {
	n := s.Lanes(ir.I64)
	lowHalves := func(x, y value) value {
		quotient := s.op2(vdiv.of(ir.F64), s.convert(ir.F64, ir.I32, x, unsigned), s.convert(ir.F64, ir.I32, y, unsigned))
		return s.convert(ir.I32, ir.F64, quotient, unsigned)
	}
	swapHalves := func(v value) value { return s.permute(v, v, func(lane int) int { return lane ^ n }) }
	return s.permute(lowHalves(x, y), lowHalves(swapHalves(x), swapHalves(y)), func(lane int) int { return lane + lane&n })
}

// divideWide divides unsigned 64-bit lanes in float64, and then again one by one
// if any has more than 52 bits. Division by zero gives an undefined lane.
func (s *selector) divideWide(x, y value) value {
	const t = ir.I64
	fast := s.smallToInteger(s.Arithmetic(ir.Floor, ir.F64, s.op2(vdiv.of(t), s.smallToFloat(x), s.smallToFloat(y)), none))
	excess := s.WithBits(ir.ShrU, t, s.logic(ir.Or, t, x, y), 52)
	large := s.maskBits(ir.Mask64, s.compare(ir.Less, t, s.bits(t, 0), excess))
	quotient := s.Phi(fast)
	s.Region(isel.Control{}, large, func() []regalloc.Carried {
		s.storeBytes(s.work(workData), x, s.size)
		s.storeBytes(s.work(workOperand), s.WithBits(ir.MaxU, t, y, 1), s.size)
		for at := 0; at < s.size; at += 8 {
			lane := s.work(workData + at)
			q := s.wide(divWide, s.loadInt(lane, mov), s.loadInt(s.work(workOperand+at), mov))
			s.Effect(lane.into(instr{Args: args{q}}, detail{recipe: addressed, opcode: movStore}))
		}
		return []regalloc.Carried{{Phi: quotient, Next: s.loadBytes(s.work(workData), s.size)}}
	})
	return quotient
}
