package arm64

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/isel"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

// NEON asks whether its first source is the greater, so these take their operands exchanged.
var (
	floatComparisons   = map[ir.Op]family{ir.Equal: fcmeq, ir.Less: fcmgt, ir.LessEqual: fcmge}
	integerComparisons = map[ir.Op]family{ir.Equal: cmeq, ir.Less: cmgt, ir.LessEqual: cmge, ir.LessU: cmhi, ir.LessEqualU: cmhs}
)

// compare compares two vectors of type t.
func (s *selector) compare(op ir.Op, t ir.Type, x, y value) value {
	switch {
	case op == ir.NotEqual:
		return s.op1(mvn, s.compare(ir.Equal, t, x, y))
	case t.IsFloat():
		return s.op2(floatComparisons[op].of(t), y, x)
	}
	return s.op2(integerComparisons[op].of(t), y, x)
}

// logic computes And, Or or Xor.
func (s *selector) logic(op ir.Op, t ir.Type, x, y value) value {
	if s.Instrs[x].Kind == regalloc.Constant || s.sourceOf(mvn, x) != none {
		x, y = y, x
	}
	lane, known := s.KnownLane(t, y)
	switch inverse := s.sourceOf(mvn, y); {
	case op == ir.And && inverse != none:
		return s.op2(bic, x, inverse)
	case op == ir.And:
		return s.op2(and, x, y)
	case op == ir.Or:
		return s.op2(orr, x, y)
	case s.IsAllOnes(y):
		return s.op1(mvn, x)
	case known && lane == isel.SignBit(t) && !t.IsNarrow(): // fneg changes no other bit, even of a NaN
		return s.op1(fneg.of(t), x)
	}
	return s.op2(eor, x, y)
}

// choose returns yes where mask is true and no elsewhere.
func (s *selector) choose(_ ir.Type, mask, yes, no value) value {
	if inverse := s.sourceOf(mvn, mask); inverse != none {
		mask, yes, no = inverse, no, yes
	}
	switch {
	case s.IsZero(no):
		return s.op2(and, yes, mask)
	case s.IsZero(yes):
		return s.op2(bic, no, mask)
	}
	return s.Pure(instr{Class: regalloc.Vector, Args: args{yes, no, mask}, Tied: 0b111}, detail{recipe: blended})
}

func (s *selector) anyLane(_ ir.Type, mask value) value {
	return s.Scalar(ir.Min, s.extract(umov, ir.I32, s.op1(umaxv, mask), 0), s.Integer(1))
}

// first returns the mask of the lanes below count.
func (s *selector) first(t ir.Type, count value) value {
	if n, known := s.KnownInt(count); known {
		return s.KnownFirst(t, n)
	}
	return s.op2(cmgt.of(t), s.splat(t, count), s.VectorOf(t, func(lane int) uint64 { return uint64(lane) }))
}

// guardOf returns an Int that stands for the lanes that are below a count and true
// in a mask, either of which may be none. It has four bits for each byte of a vector.
func (s *selector) guardOf(t ir.Type, count, mask value) value {
	switch {
	case mask != none:
		if count != none {
			mask = s.op2(and, mask, s.first(t, count))
		}
		return s.extract(umov, ir.I64, s.op1(nibbles, mask), 0)
	case count != none:
		return s.Derive(count, countGuard+isel.Rank(t), func() value {
			spare := s.Scalar(ir.Mul, count, s.Integer(int64(-64/s.Lanes(t)))) // modulo 64
			return s.scalarOp(lsr, s.Integer(-1), spare)
		})
	}
	return none
}
