package arm64

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/isel"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

// The operations that are one instruction, where NEON has it for the lanes' width.
var (
	floatForms = map[ir.Op]family{
		ir.Add: fadd, ir.Sub: fsub, ir.Div: fdiv, ir.Min: fmin, ir.Max: fmax, ir.Abs: fabs, ir.Sqrt: fsqrt,
		ir.Floor: frintm, ir.Ceil: frintp, ir.Trunc: frintz, ir.Round: frintn,
	}
	integerForms = map[ir.Op]family{
		ir.Add: vadd, ir.Sub: vsub, ir.Abs: vabs, ir.Mul: vmul, ir.Min: smin, ir.Max: smax, ir.MinU: umin, ir.MaxU: umax,
		ir.PickBytes: {tbl},
	}
)

func (s *selector) floatArithmetic(op ir.Op, t ir.Type, x, y value) value {
	switch f := floatForms[op].of(t); {
	case f != nil:
		return s.op2(f, x, y)
	case op == ir.Mul:
		f, x, y, lane := s.matchFactors(t, fmul.of(t), fmulElement.of(t), x, y)
		return s.apply(regalloc.Vector, f, x, y, lane)
	case op == ir.MinOr && s.isLimit(t, x):
		return s.op2(fmin.of(t), x, y)
	case op == ir.MaxOr && s.isLimit(t, x):
		return s.op2(fmax.of(t), x, y)
	case op == ir.MinOr:
		return s.choose(t, s.compare(ir.Less, t, x, y), x, y)
	case op == ir.MaxOr:
		return s.choose(t, s.compare(ir.Less, t, y, x), x, y)
	}
	panic(isel.Unsupported(op, t))
}

// isLimit reports whether v is a constant with which fmin and fmax do as MinOr
// and MaxOr. They do not with a NaN, nor with a zero, whose signs they order.
func (s *selector) isLimit(t ir.Type, v value) bool {
	lane, _ := s.KnownLane(t, v)
	return s.IsNumber(t, v) && lane&^isel.SignBit(t) != 0
}

// elementOf returns the lane that v repeats, if it is known and as wide as t's.
func (s *selector) elementOf(t ir.Type, v value) (element, bool) {
	e := s.Details[v].element
	return e, int(e.size) == t.LaneSize()
}

// matchFactors returns the form and operands that multiply x by y: by element,
// if either repeats one, since then nothing has to spread it over the lanes.
func (s *selector) matchFactors(t ir.Type, whole, byElement *form, x, y value) (f *form, n, m value, lane int64) {
	if e, ok := s.elementOf(t, y); ok {
		return byElement, x, e.vector, int64(e.lane)
	}
	if e, ok := s.elementOf(t, x); ok {
		return byElement, y, e.vector, int64(e.lane)
	}
	return whole, x, y, 0
}

// fma computes x*y + z, and absorbs the negation of a factor.
func (s *selector) fma(t ir.Type, x, y, z value) value {
	whole, byElement := fmla, fmlaElement
	if negated := s.sourceOf(fneg.of(t), x); negated != none {
		whole, byElement, x = fmls, fmlsElement, negated
	} else if negated := s.sourceOf(fneg.of(t), y); negated != none {
		whole, byElement, y = fmls, fmlsElement, negated
	}
	f, x, y, lane := s.matchFactors(t, whole.of(t), byElement.of(t), x, y)
	return s.update(f, z, x, y, lane)
}

func (s *selector) integerArithmetic(op ir.Op, t ir.Type, x, y value) value {
	if f := integerForms[op].of(t); f != nil {
		return s.op2(f, x, y)
	}
	switch op {
	case ir.Mul:
		return s.laneByLane(mul, umov, t, x, y)
	case ir.Min, ir.Max, ir.MinU, ir.MaxU:
		return s.ExtremeByComparison(op, t, x, y)
	case ir.Shl, ir.Shr, ir.ShrU:
		return s.shift(op, t, x, y)
	case ir.Div, ir.DivU:
		return s.divide(op, t, x, y)
	}
	panic(isel.Unsupported(op, t))
}

func (s *selector) shift(op ir.Op, t ir.Type, x, count value) value {
	width := uint64(8 * t.LaneSize())
	byConstant, byVector := ushr, ushl
	if op == ir.Shr {
		byConstant, byVector = sshr, sshl
	}
	switch n, known := s.KnownLane(t, count); {
	case !known:
	case n == 0:
		return x
	case op != ir.Shl:
		return s.apply(regalloc.Vector, byConstant.of(t), x, none, int64(min(n, width)))
	case n < width:
		return s.apply(regalloc.Vector, shl.of(t), x, none, int64(n))
	}
	if count = s.WithBits(ir.MinU, t, count, width); op != ir.Shl {
		count = s.op1(vneg.of(t), count)
	}
	return s.op2(byVector.of(t), x, count)
}

// divide leaves all but constant divisors to the general registers, whose division
// treats 0 and -1 as the IR does.
func (s *selector) divide(op ir.Op, t ir.Type, x, y value) value {
	if op == ir.DivU {
		if quotient, ok := s.DivideByConstant(t, x, y, s.multiplyHigh); ok {
			return quotient
		}
		return s.laneByLane(udiv, umov, t, x, y)
	}
	if n, known := s.KnownLane(t, y); known && n < isel.SignBit(t) {
		if quotient, ok := s.DivideByConstant(t, s.op1(vabs.of(t), x), y, s.multiplyHigh); ok {
			return s.NegateWhere(t, s.WithBits(ir.Shr, t, x, 63), quotient)
		}
	}
	return s.laneByLane(sdiv, smov, t, x, y)
}

func (s *selector) multiplyHigh(t ir.Type, x, y value) value {
	odd := family{0: uzp2, 3: uzp2h}.of(t)
	return s.op2(odd, s.op2(umull.of(t), x, y), s.op2(umull2.of(t), x, y))
}
