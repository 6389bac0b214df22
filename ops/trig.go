package ops

import (
	"math"

	"github.com/weft-tensor/weft/graph"
)

// Sin returns the sine of an angle in radians.
func (t Tensor) Sin() Tensor { return t.unary(graph.Sin) }

// Cos returns the cosine of an angle in radians.
func (t Tensor) Cos() Tensor { return t.unary(graph.Cos) }

// Tan returns the tangent of an angle in radians.
func (t Tensor) Tan() Tensor {
	x := t.floats()
	return x.Sin().Div(x.Cos()).Cast(t.DType())
}

// Asin returns the inverse sine.
func (t Tensor) Asin() Tensor {
	x := t.floats()
	return x.Atan2(x.otherLeg()).Cast(t.DType())
}

// Acos returns the inverse cosine.
func (t Tensor) Acos() Tensor {
	x := t.floats()
	return x.otherLeg().Atan2(x).Cast(t.DType())
}

// otherLeg returns √(1 - t²), factored so that nothing cancels near ±1.
func (t Tensor) otherLeg() Tensor { return t.Scalar(1).Sub(t).Mul(t.Add(1)).Sqrt() }

// Atan returns the inverse tangent.
func (t Tensor) Atan() Tensor { return t.Atan2(1) }

// Atan2 returns the angle of the point (other, t), between -π and π.
func (t Tensor) Atan2(other any) Tensor {
	y, x := t.floats(), t.pair(other).floats()
	rise, run := y.magnitude(), x.magnitude()
	steep := rise.Greater(run)
	slope := Choose(steep, run, rise).Div(Choose(steep, rise, run))
	slope = Choose(rise.Equal(run).And(slope.IsNaN()), rise.Minimum(1), slope) // 0/0 is 0, and Inf/Inf is 1
	angle := slope.atanToOne()
	angle = Choose(steep, angle.Neg().Add(math.Pi/2), angle)
	angle = Choose(x.SignBit(), angle.Neg().Add(math.Pi), angle)
	return angle.negatedBy(y).Cast(t.DType())
}

// atanToOne returns the inverse tangent of values from 0 to 1. It rotates those above
// tan(π/8) back by π/4, after which each term of the Taylor series gains over 2.5 bits.
func (t Tensor) atanToOne() Tensor {
	rotated := t.Greater(math.Sqrt2 - 1)
	u := Choose(rotated, t.Sub(1).Div(t.Add(1)), t)
	coefficient := func(k int) float64 { return float64(1-k%2*2) / float64(2*k+1) }
	terms := formatOf(t.DType()).mantissa * 2 / 5
	square, series := u.Square(), u.Scalar(coefficient(terms))
	for k := terms - 1; k > 0; k-- {
		series = series.Mul(square).Add(coefficient(k))
	}
	angle := series.Mul(square).Mul(u).Add(u)
	return Choose(rotated, angle.Add(math.Pi/4), angle)
}

// negatedBy returns -t where sign is negative, and t elsewhere.
func (t Tensor) negatedBy(sign Tensor) Tensor { return Choose(sign.SignBit(), t.Neg(), t) }

// magnitude is Abs with a gradient at 0, which an odd function computed from it needs.
func (t Tensor) magnitude() Tensor { return t.negatedBy(t) }

// Tanh returns the hyperbolic tangent.
func (t Tensor) Tanh() Tensor { return t.unary(graph.Tanh) }

// Past these, exp(-x) is lost beside exp(x), and 1 beside x², even in float64.
const (
	largeExponent = 40
	largeArgument = 1 << 28
)

// Sinh returns the hyperbolic sine.
func (t Tensor) Sinh() Tensor {
	x := t.floats()
	a := x.magnitude()
	e := a.Minimum(2 * largeExponent).Expm1()
	return Choose(a.Greater(largeExponent), a.halfExp(), e.Add(e.Div(e.Add(1))).Mul(0.5)).negatedBy(x).Cast(t.DType())
}

// Cosh returns the hyperbolic cosine.
func (t Tensor) Cosh() Tensor {
	a := t.floats().magnitude()
	e := a.Minimum(2 * largeExponent).Exp()
	return Choose(a.Greater(largeExponent), a.halfExp(), e.Add(e.Reciprocal()).Mul(0.5)).Cast(t.DType())
}

// halfExp returns exp(t)/2, which is finite for a while after exp(t) overflows.
func (t Tensor) halfExp() Tensor {
	root := t.Mul(0.5).Exp()
	return root.Mul(0.5).Mul(root)
}

// Asinh returns the inverse hyperbolic sine.
func (t Tensor) Asinh() Tensor {
	x := t.floats()
	a := x.magnitude()
	square := a.Minimum(2 * largeArgument).Square()
	return a.logOfDoubleOr(a.Add(square.Div(square.Add(1).Sqrt().Add(1))).Log1p()).negatedBy(x).Cast(t.DType())
}

// Acosh returns the inverse hyperbolic cosine.
func (t Tensor) Acosh() Tensor {
	x := t.floats()
	above := x.Sub(1)
	return x.logOfDoubleOr(above.Add(above.Sqrt().Mul(x.Add(1).Sqrt())).Log1p()).Cast(t.DType())
}

// logOfDoubleOr returns log(2t) where t is large, and near elsewhere.
func (t Tensor) logOfDoubleOr(near Tensor) Tensor {
	return Choose(t.Greater(largeArgument), t.Maximum(1).Log().Add(math.Ln2), near)
}

// Atanh returns the inverse hyperbolic tangent.
func (t Tensor) Atanh() Tensor {
	x := t.floats()
	a := x.magnitude()
	return a.Add(a).Div(a.Scalar(1).Sub(a)).Log1p().Mul(0.5).negatedBy(x).Cast(t.DType())
}
