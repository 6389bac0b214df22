package ops

import (
	"math"
	"reflect"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

func (t Tensor) unary(op graph.Op) Tensor { return t.add(op, graph.Attrs{}, t) }

func (t Tensor) binary(op graph.Op, other any) Tensor {
	return t.add(op, graph.Attrs{}, t, t.pair(other))
}

// Add returns t + other. Integers wrap, here and in all arithmetic.
func (t Tensor) Add(other any) Tensor { return t.binary(graph.Add, other) }

// Sub returns t - other.
func (t Tensor) Sub(other any) Tensor { return t.binary(graph.Sub, other) }

// Mul returns t * other.
func (t Tensor) Mul(other any) Tensor { return t.binary(graph.Mul, other) }

// Div returns t / other. Integers truncate as in Go, and dividing one by zero gives 0.
// It is a mistake to divide integers by a Go float, even a whole one: pixels.Div(255.0) means to keep the fraction.
func (t Tensor) Div(other any) Tensor {
	if t.DType().IsInteger() && isFloat(other) {
		return t.Errorf("dividing %v by the float %v would drop the fraction; cast it to a float first, or use TruncDiv", t, other)
	}
	return t.binary(graph.Div, other)
}

// Neg returns -t.
func (t Tensor) Neg() Tensor { return t.unary(graph.Neg) }

// Abs returns the absolute value.
func (t Tensor) Abs() Tensor { return t.unary(graph.Abs) }

// Square returns t * t.
func (t Tensor) Square() Tensor { return t.binary(graph.Mul, t) }

// Reciprocal returns 1 / t, which for integers truncates.
func (t Tensor) Reciprocal() Tensor { return t.Scalar(1).Div(t) }

// Minimum returns the smaller of t and other, or NaN if either is.
func (t Tensor) Minimum(other any) Tensor { return t.binary(graph.Min, other) }

// Maximum returns the larger of t and other, or NaN if either is. Here and in Minimum, tensors
// that tie share the gradient, and one that ties with a number gets none.
func (t Tensor) Maximum(other any) Tensor { return t.binary(graph.Max, other) }

// Clamp limits t to lie between low and high. A nil bound is no bound, and NaN stays NaN.
// An element that equals a bound keeps its gradient.
func (t Tensor) Clamp(low, high any) Tensor {
	if low != nil {
		t = t.Maximum(low).keepingGradient(t, low, Tensor.Less)
	}
	if high != nil {
		t = t.Minimum(high).keepingGradient(t, high, Tensor.Greater)
	}
	return t
}

// keepingGradient gives t, which is x held to a bound, the gradient of x wherever that is not past the bound.
func (t Tensor) keepingGradient(x Tensor, bound any, past func(Tensor, any) Tensor) Tensor {
	if !t.DType().IsFloat() {
		return t
	}
	return t.WithGradientOf(Choose(past(x, bound), bound, x))
}

// Sign returns -1, 0 or 1, and NaN for NaN.
func (t Tensor) Sign() Tensor {
	sign := Choose(t.Greater(0), 1, t.Abs().Trunc()) // Trunc keeps 0 and NaN, and makes the gradient zero
	return Choose(t.Less(0), t.Scalar(1).Neg(), sign)
}

// Floor rounds down. Like Ceil, Trunc and Round, it leaves integers as they are.
func (t Tensor) Floor() Tensor { return t.rounded(graph.Floor) }

// Ceil rounds up.
func (t Tensor) Ceil() Tensor { return t.rounded(graph.Ceil) }

// Trunc rounds toward zero.
func (t Tensor) Trunc() Tensor { return t.rounded(graph.Trunc) }

// Round rounds to the nearest whole number, and halves to the even one.
func (t Tensor) Round() Tensor { return t.rounded(graph.Round) }

func (t Tensor) rounded(op graph.Op) Tensor {
	if t.DType().IsInteger() {
		return t
	}
	return t.unary(op)
}

// Equal returns the bools t == other.
func (t Tensor) Equal(other any) Tensor { return t.binary(graph.Equal, other) }

// NotEqual returns the bools t != other.
func (t Tensor) NotEqual(other any) Tensor { return t.binary(graph.NotEqual, other) }

// Less returns the bools t < other.
func (t Tensor) Less(other any) Tensor { return t.binary(graph.Less, other) }

// LessEqual returns the bools t <= other.
func (t Tensor) LessEqual(other any) Tensor { return t.binary(graph.LessEqual, other) }

// Greater returns the bools t > other.
func (t Tensor) Greater(other any) Tensor { return t.add(graph.Less, graph.Attrs{}, t.pair(other), t) }

// GreaterEqual returns the bools t >= other.
func (t Tensor) GreaterEqual(other any) Tensor {
	return t.add(graph.LessEqual, graph.Attrs{}, t.pair(other), t)
}

// IsNaN reports which elements are NaN.
func (t Tensor) IsNaN() Tensor { return t.NotEqual(t) }

// IsInf reports which elements are infinite.
func (t Tensor) IsInf() Tensor {
	if !t.DType().IsFloat() {
		return Full(t.g, graph.Bool, false, t.dims())
	}
	return t.Abs().Equal(math.Inf(1))
}

// IsFinite reports which elements are neither infinite nor NaN.
func (t Tensor) IsFinite() Tensor {
	if !t.DType().IsFloat() {
		return Full(t.g, graph.Bool, true, t.dims())
	}
	return t.Abs().Less(math.Inf(1))
}

// SignBit reports which elements are negative, -0 included.
func (t Tensor) SignBit() Tensor {
	if !t.DType().IsFloat() {
		return t.Less(0)
	}
	x := t.floats()
	return x.Bitcast(formatOf(x.DType()).bits).Less(0)
}

// CopySign returns t's magnitude with other's sign.
func (t Tensor) CopySign(other any) Tensor {
	return Choose(t.SignBit().Xor(t.pair(other).SignBit()), t.Neg(), t)
}

// Not negates bools, and flips the bits of integers.
func (t Tensor) Not() Tensor { return t.unary(graph.Not) }

// And is logical on bools and bitwise on integers.
func (t Tensor) And(other any) Tensor { return t.binary(graph.And, other) }

// Or is logical on bools and bitwise on integers.
func (t Tensor) Or(other any) Tensor { return t.binary(graph.Or, other) }

// Xor is logical on bools and bitwise on integers.
func (t Tensor) Xor(other any) Tensor { return t.binary(graph.Xor, other) }

// ShiftLeft returns t << count. A count that is negative or past the width shifts every bit out.
func (t Tensor) ShiftLeft(count any) Tensor { return t.binary(graph.ShiftLeft, count) }

// ShiftRight returns t >> count, which keeps the sign of a signed integer. Counts are as for ShiftLeft.
func (t Tensor) ShiftRight(count any) Tensor { return t.binary(graph.ShiftRight, count) }

// Where returns yes where the bool condition holds and no elsewhere. All three broadcast.
// If neither value is a tensor, the result is float32, int64 or bool, as the values are.
//
// What only the branch not taken uses adds nothing to a gradient, even if it is NaN or infinite.
func Where(condition Tensor, yes, no any) Tensor {
	return choose(graph.Attrs{Shields: true}, condition, yes, no)
}

// Choose is Where for branches whose slopes are finite everywhere. Its gradient is quicker, and is PyTorch's:
// the branch not taken adds 0 times its slope.
func Choose(condition Tensor, yes, no any) Tensor { return choose(graph.Attrs{}, condition, yes, no) }

func choose(attrs graph.Attrs, condition Tensor, yes, no any) Tensor {
	t := firstTensor[any](condition, yes, no)
	dtype := firstTensor(yes, no).DType()
	if dtype == 0 {
		dtype = max(defaultDType(yes), defaultDType(no))
	}
	c, a := t.operand(graph.Bool, condition), t.operand(dtype, yes)
	b := a.alike(no)
	var needs shape.Conditions
	all := stretchShort(c, a, b)
	values, err := needs.Broadcast(all[1].dims(), all[2].dims())
	if err == nil {
		_, err = needs.Broadcast(all[0].dims(), values)
	}
	if err != nil {
		return t.Errorf("shapes %v, %v and %v do not broadcast", c.dims(), a.dims(), b.dims())
	}
	return t.add(graph.Select, attrs, c, a, b)
}

func defaultDType(value any) graph.DType {
	switch {
	case reflect.ValueOf(value).Kind() == reflect.Bool:
		return graph.Bool
	case isFloat(value):
		return graph.Float32
	}
	return graph.Int64
}

// Cast converts to a dtype. A float truncates and saturates to an integer, and NaN
// gives 0. An integer wraps. Anything but zero is true.
func (t Tensor) Cast(dtype graph.DType) Tensor {
	if dtype == t.DType() {
		return t
	}
	return t.add(graph.Cast, graph.Attrs{DType: dtype}, t)
}

// Bitcast reads t's bits as another dtype of the same size.
func (t Tensor) Bitcast(dtype graph.DType) Tensor {
	return t.add(graph.Bitcast, graph.Attrs{DType: dtype}, t)
}

// Detach returns t as a value through which no gradient flows.
func (t Tensor) Detach() Tensor { return t.unary(graph.Detach) }

// WithGradientOf returns t's value with the gradient of other, which has the same dtype and shape and is
// not computed unless that gradient needs it. x.Round().WithGradientOf(x) is a straight-through estimator.
func (t Tensor) WithGradientOf(other Tensor) Tensor {
	if other = t.alike(other); !mayEqual(t.dims(), other.dims()) {
		return t.Errorf("%v cannot take the gradient of %v", t, other)
	}
	if !t.DType().IsFloat() {
		return t
	}
	return t.add(graph.Select, graph.Attrs{Name: graph.Surrogate}, t.operand(graph.Bool, true), t, other)
}

// Contiguous makes the program store t in row-major order. It changes no value, and no op needs it,
// but it keeps a formula from being computed again wherever it is read.
func (t Tensor) Contiguous() Tensor { return t.unary(graph.Contiguous) }
