package onnx

import (
	"math"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
)

func init() {
	for name, f := range map[string]func(tensor) tensor{
		"Abs": tensor.Abs, "Neg": tensor.Neg, "Sign": tensor.Sign, "Reciprocal": tensor.Reciprocal, "Sqrt": tensor.Sqrt,
		"Floor": tensor.Floor, "Ceil": tensor.Ceil, "Round": tensor.Round, "Exp": tensor.Exp, "Log": tensor.Log, "Erf": tensor.Erf,
		"Expm1": tensor.Expm1, "Log1p": tensor.Log1p,
		"Sin": tensor.Sin, "Cos": tensor.Cos, "Tan": tensor.Tan, "Asin": tensor.Asin, "Acos": tensor.Acos, "Atan": tensor.Atan,
		"Sinh": tensor.Sinh, "Cosh": tensor.Cosh, "Tanh": tensor.Tanh, "Asinh": tensor.Asinh, "Acosh": tensor.Acosh, "Atanh": tensor.Atanh,
		"Not": tensor.Not, "BitwiseNot": tensor.Not, "IsNaN": tensor.IsNaN, "Sigmoid": tensor.Sigmoid,
		"Relu": nn.ReLU, "Softplus": nn.Softplus, "Softsign": nn.Softsign, "HardSwish": nn.HardSwish, "Mish": nn.Mish,
	} {
		operators[name] = operator{func(c *call) tensor { return f(c.in(0)) }, "X", ""}
	}
	for name, f := range map[string]func(tensor, any) tensor{
		"Add": tensor.Add, "Sub": tensor.Sub, "Mul": tensor.Mul, "Div": tensor.Div,
		"And": tensor.And, "Or": tensor.Or, "Xor": tensor.Xor, "BitwiseAnd": tensor.And, "BitwiseOr": tensor.Or, "BitwiseXor": tensor.Xor,
		"Equal": tensor.Equal, "Less": tensor.Less, "LessOrEqual": tensor.LessEqual, "Greater": tensor.Greater, "GreaterOrEqual": tensor.GreaterEqual,
	} {
		operators[name] = operator{func(c *call) tensor { return binary(c, f) }, "A B", "broadcast axis"}
	}
	register(map[string]operator{
		"Pow":      {pow, "X Y", "broadcast axis"},
		"Mod":      {mod, "A B", "fmod"},
		"BitShift": {bitShift, "X Y", "direction=left|right"},
		"Sum":      {variadic(tensor.Add), "data*", ""},
		"Min":      {variadic(tensor.Minimum), "data*", ""},
		"Max":      {variadic(tensor.Maximum), "data*", ""},
		"Mean":     {func(c *call) tensor { return variadic(tensor.Add)(c).Div(len(c.inputs)) }, "data*", ""},
		"Where":    {where, "condition X Y", ""},
		"Clip":     {clip, "input min max", "min max"},
		"IsInf":    {isInf, "X", "detect_negative detect_positive"},

		// saturate and round_mode concern only 8-bit floats, which are refused.
		"Cast":     {func(c *call) tensor { return c.castTo(c.dtype("to", 0)) }, "input", "to=type saturate round_mode"},
		"CastLike": {func(c *call) tensor { return c.castTo(c.declared(1)) }, "input ~target_type", "saturate round_mode"},
		"BitCast":  {bitCast, "input", "to=type"},

		"LeakyRelu":       {func(c *call) tensor { return nn.LeakyReLU(c.in(0), c.float("alpha", 0.01)) }, "X", "alpha"},
		"Elu":             {func(c *call) tensor { return nn.ELU(c.in(0), c.float("alpha", 1)) }, "X", "alpha"},
		"Celu":            {func(c *call) tensor { return nn.CELU(c.in(0), c.float("alpha", 1)) }, "X", "alpha"},
		"ThresholdedRelu": {func(c *call) tensor { return thresholded(c.in(0), c.float("alpha", 1)) }, "X", "alpha"},
		"HardSigmoid":     {func(c *call) tensor { return hardSigmoid(c.in(0), c.float("alpha", 0.2), c.float("beta", 0.5)) }, "X", "alpha beta"},
		"Selu":            {selu, "X", "alpha gamma"},
		"Swish":           {swish(1), "X", "alpha"},
		"Gelu":            {gelu, "X", "approximate=none|tanh"},
		"SwiGLU":          {gated(swish(1)), "A B", "alpha"},
		"GeGLU":           {gated(gelu), "A B", "approximate=none|tanh"},
		"PRelu":           {prelu, "X slope", ""},
		"Shrink":          {shrink, "input", "bias lambd"},
	})
}

// operands returns the two inputs, ready to broadcast. Before opset 7, the second could be placed on an axis of the first.
func (c *call) operands() (a, b tensor) {
	a, b = c.in(0), c.in(1)
	if c.flag("broadcast") && c.has("axis") && !b.Size().Is(1) {
		after := a.Rank() - c.axis(a, 0) - b.Rank()
		require(after >= 0, "%v does not fit axis %d of %v", b, c.axis(a, 0), a)
		b = b.Unsqueeze(span(-after, 0)...)
	}
	return broadcast(a, b)
}

func binary(c *call, f func(tensor, any) tensor) tensor {
	a, b := c.operands()
	return f(a, b)
}

func variadic(f func(tensor, any) tensor) func(*call) tensor {
	return func(c *call) tensor {
		result := c.in(0)
		for _, x := range c.from(0)[1:] {
			result, x = broadcast(result, x)
			result = f(result, x)
		}
		return result
	}
}

func where(c *call) tensor {
	condition, yes, no := c.in(0), c.in(1), c.in(2)
	to := condition.Shape().Stretched(yes.Shape()).Stretched(no.Shape())
	return ops.Where(condition.Stretch(to), yes.Stretch(to), no.Stretch(to))
}

// pow takes an exponent of any dtype.
func pow(c *call) tensor {
	x, y := c.operands()
	n, known := c.known.single(y)
	switch {
	case x.DType().IsFloat() && known && n.isConstant() && y.Rank() <= x.Rank():
		return x.Pow(n.float())
	case x.DType().IsFloat():
		return x.Pow(y.Cast(x.DType()))
	case y.DType().IsInteger():
		return x.Cast(graph.Int64).Pow(y.Cast(graph.Int64)).Cast(x.DType())
	}
	y = y.Cast(graph.Float64)
	power, exact := x.Cast(graph.Float64).Pow(y), y.Equal(y.Floor()).And(y.GreaterEqual(0))
	return ops.Where(exact, power.Round(), power).Cast(x.DType()) // or a whole power could truncate to one less
}

func mod(c *call) tensor {
	if c.flag("fmod") {
		return binary(c, tensor.Rem)
	}
	if rest, ok := c.sizeMod(); ok {
		return rest
	}
	return binary(c, tensor.Mod)
}

func bitShift(c *call) tensor {
	if c.needs("direction"); c.string("direction", "") == "left" {
		return binary(c, tensor.ShiftLeft)
	}
	return binary(c, tensor.ShiftRight)
}

func clip(c *call) tensor {
	x := c.in(0)
	bound := func(i int, name string, fallback float32) any {
		switch {
		case c.given(i):
			return c.scalar(i)
		case c.has(name) || c.opset < 11 && x.DType().IsFloat():
			return c.float(name, fallback)
		}
		return nil
	}
	return x.Clamp(bound(1, "min", -math.MaxFloat32), bound(2, "max", math.MaxFloat32))
}

func isInf(c *call) tensor {
	x := c.in(0)
	negative := x.Equal(math.Inf(-1)).And(c.int("detect_negative", 1) != 0)
	return x.Equal(math.Inf(1)).And(c.int("detect_positive", 1) != 0).Or(negative)
}

func bitCast(c *call) tensor {
	x, to := c.value(0).rounded(), c.dtype("to", 0)
	if (x.DType() == graph.Bool || to == graph.Bool) && x.DType().Size() == to.Size() {
		return x.Cast(to)
	}
	return x.Bitcast(to)
}

func thresholded(x tensor, alpha float64) tensor { return ops.Where(x.Greater(alpha), x, 0) }

func hardSigmoid(x tensor, alpha, beta float64) tensor {
	return x.Mul(alpha).Add(beta).Clamp(0, 1)
}

func selu(c *call) tensor {
	x, alpha, gamma := c.in(0), c.float("alpha", 1.67326319), c.float("gamma", 1.05070102)
	if c.opset < 6 {
		alpha, gamma = c.float("alpha", 1.6732), c.float("gamma", 1.0507)
	}
	return nn.ELU(x, alpha).Mul(gamma)
}

func swish(defaultAlpha float32) func(*call) tensor {
	return func(c *call) tensor {
		x := c.in(0)
		return x.Mul(x.Mul(c.float("alpha", defaultAlpha)).Sigmoid())
	}
}

func gelu(c *call) tensor {
	if c.string("approximate", "none") == "tanh" {
		return nn.GELUTanh(c.in(0))
	}
	return nn.GELU(c.in(0))
}

// gated multiplies an activation by the second input.
func gated(activation func(*call) tensor) func(*call) tensor {
	return func(c *call) tensor { return activation(c).Mul(fitted(c.in(1), c.in(0).Shape())) }
}

func prelu(c *call) tensor {
	x, slope := c.in(0), c.in(1)
	if c.opset < 7 && slope.Rank() == 1 && x.Rank() > 1 { // a slope for each channel
		slope = along(slope, 1, x.Rank())
	}
	return ops.Where(x.Less(0), x.Mul(fitted(slope, x.Shape())), x)
}

func shrink(c *call) tensor {
	x, bias, lambda := asFloats(c.in(0)), c.float("bias", 0), c.float("lambd", 0.5)
	return ops.Where(x.Less(-lambda), x.Add(bias), ops.Where(x.Greater(lambda), x.Sub(bias), 0)).Cast(c.in(0).DType())
}
