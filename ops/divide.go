package ops

import (
	"math"

	"github.com/weft-tensor/weft/graph"
)

// TruncDiv returns t / other rounded toward zero. An integer divided by zero gives 0.
func (t Tensor) TruncDiv(other any) Tensor {
	a, b := t.Cast(working(t.DType())), t.pair(other).Cast(working(t.DType()))
	return a.Div(b).Trunc().Cast(t.DType())
}

// FloorDiv returns t / other rounded down, as Python's // does. An integer divided by zero gives 0.
func (t Tensor) FloorDiv(other any) Tensor {
	a, b := t.Cast(working(t.DType())), t.pair(other).Cast(working(t.DType()))
	quotient, rest := a.Div(b), a.Rem(b)
	borrow := rest.opposes(b).Cast(a.DType())
	if !t.DType().IsFloat() {
		return quotient.Sub(borrow)
	}
	// Flooring the quotient would be wrong where it was rounded up to a whole number, as 1/0.1 is.
	whole := a.Sub(rest).Div(b).Sub(borrow).Round().CopySign(quotient)
	return Where(b.Equal(0), quotient, whole).Cast(t.DType())
}

// Mod returns the remainder of FloorDiv, which has other's sign, as Python's % does. See Rem for the edge cases.
func (t Tensor) Mod(other any) Tensor {
	b := t.pair(other)
	rest := t.Rem(b)
	if rest = Where(rest.opposes(b), rest.Add(b), rest); t.DType().IsFloat() {
		return rest.CopySign(b).WithGradientOf(rest) // only the sign of a zero changes
	}
	return rest
}

// opposes reports where a remainder is not zero and has the other sign than its divisor.
func (t Tensor) opposes(divisor Tensor) Tensor {
	return t.NotEqual(0).And(t.Less(0).Xor(divisor.Less(0)))
}

// Rem returns the remainder of TruncDiv, which has t's sign, as Go's % and math.Mod do.
// By zero it is 0 for integers and NaN for floats. It is exact, except in float64 for quotients past 2⁷⁵.
func (t Tensor) Rem(other any) Tensor {
	b := t.pair(other)
	if !t.DType().IsFloat() {
		return Where(b.Equal(0), 0, t.Sub(t.Div(b).Mul(b)))
	}
	a := t.Cast(graph.Float64)
	return remainder(a.magnitude(), b.Cast(graph.Float64).Abs(), t.DType()).negatedBy(a).Cast(t.DType())
}

// remainder does long division on float64 magnitudes that came from a dtype.
// Each digit is short enough for its product with the divisor to be exact.
func remainder(a, b Tensor, from graph.DType) Tensor {
	digits, digitBits := 10, 28 // a quotient of float32s has up to 277 bits
	switch from {
	case graph.Float16:
		digits = 2
	case graph.Float64:
		digits, digitBits = 3, 25
	}
	rest := a
	for place := digits - 1; place >= 0; place-- {
		unit := b.Mul(math.Ldexp(1, place*digitBits)).Minimum(math.MaxFloat64)
		digit := rest.Div(unit).Trunc()
		if from == graph.Float64 { // the divisor fills the mantissa, so it is taken off in halves
			high := unit.Bitcast(graph.Int64).And(-1 << 27).Bitcast(graph.Float64)
			digit = Where(unit.Equal(math.MaxFloat64).And(b.Less(unit)), 0, digit)
			rest, unit = rest.Sub(digit.Mul(high)), unit.Sub(high)
		}
		rest = rest.Sub(digit.Mul(unit))
	}
	// A rounded quotient can leave the last digit one off.
	rest = Where(rest.Less(0), rest.Add(b), Where(rest.GreaterEqual(b), rest.Sub(b), rest))
	return Where(a.Less(b), a, rest)
}
