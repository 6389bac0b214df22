package ops

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
)

// TruncDiv returns t / other rounded toward zero. An integer divided by zero gives 0.
func (t Tensor) TruncDiv(other any) Tensor {
	a, b := t.Cast(dtypes.Working(t.DType())), t.pair(other).Cast(dtypes.Working(t.DType()))
	return a.Div(b).Trunc().Cast(t.DType())
}

// FloorDiv returns t / other rounded down, as Python's // does. An integer divided by zero gives 0.
func (t Tensor) FloorDiv(other any) Tensor {
	a, b := t.Cast(dtypes.Working(t.DType())), t.pair(other).Cast(dtypes.Working(t.DType()))
	quotient, rest := a.Div(b), a.Rem(b)
	borrow := rest.opposes(b).Cast(a.DType())
	if !t.DType().IsFloat() {
		return quotient.Sub(borrow)
	}
	// Flooring the quotient would be wrong where it was rounded up to a whole number, as 1/0.1 is.
	whole := a.Sub(rest).Div(b).Sub(borrow).Round().CopySign(quotient)
	return Choose(b.Equal(0), quotient, whole).Cast(t.DType())
}

// Mod returns the remainder of FloorDiv, which has other's sign, as Python's % does. See Rem for the edge cases.
func (t Tensor) Mod(other any) Tensor {
	b := t.pair(other)
	rest := t.Rem(b)
	if rest = Choose(rest.opposes(b), rest.Add(b), rest); t.DType().IsFloat() {
		return rest.CopySign(b).WithGradientOf(rest) // only the sign of a zero changes
	}
	return rest
}

// opposes reports where a remainder is not zero and has the other sign than its divisor.
func (t Tensor) opposes(divisor Tensor) Tensor {
	return t.NotEqual(0).And(t.Less(0).Xor(divisor.Less(0)))
}

// Rem returns the remainder of TruncDiv, which has t's sign, as Go's % and math.Mod do.
// By zero it is 0 for integers and NaN for floats. It is exact.
func (t Tensor) Rem(other any) Tensor {
	b := t.pair(other)
	if !t.DType().IsFloat() {
		return Choose(b.Equal(0), 0, t.Sub(t.Div(b).Mul(b)))
	}
	return t.binary(graph.Rem, b)
}
