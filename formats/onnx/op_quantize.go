package onnx

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

func init() {
	register(map[string]operator{
		// saturate concerns only 8-bit floats, which are refused.
		"QuantizeLinear":        {quantizeLinear, "x y_scale y_zero_point", "axis block_size output_dtype=type precision=type saturate"},
		"DequantizeLinear":      {dequantizeLinear, "x x_scale x_zero_point", "axis block_size output_dtype=type"},
		"DynamicQuantizeLinear": {dynamicQuantize, "x", ""},
		"MatMulInteger":         {matMulInteger, "A B a_zero_point b_zero_point", ""},
		"ConvInteger":           {convInteger, "x w x_zero_point w_zero_point", convAttributes},
		"QLinearMatMul":         {qLinearMatMul, "a a_scale a_zero_point b b_scale b_zero_point y_scale y_zero_point", ""},
		"QLinearConv":           {qLinearConv, "x x_scale x_zero_point w w_scale w_zero_point y_scale y_zero_point B", convAttributes},
	})
}

// spread shapes a scale or a zero point that is one number, or one for each place on an axis of x.
func spread(parameter, x tensor, axis int) tensor {
	switch {
	case parameter.Size().Is(1):
		return parameter.Reshape()
	case parameter.Rank() == 1:
		parameter = along(parameter, axisOf(x.Rank(), axis), x.Rank())
	}
	return fitted(parameter, x.Shape())
}

// granular is spread by the node's axis and block size.
func (c *call) granular(i int) tensor {
	x, parameter, block := c.in(0), c.in(i), c.int("block_size", 0)
	if block != 0 && !parameter.Size().Is(1) {
		axis := c.axis(x, 1)
		parameter = parameter.Repeat(axis, block).Narrow(axis, 0, x.Dim(axis))
	}
	return spread(parameter, x, c.int("axis", 1))
}

// quantized rounds x, moves it by the zero point, and saturates.
func quantized(x, zeroPoint tensor) tensor {
	if x = x.Round(); !isZeros(zeroPoint) {
		x = x.Add(zeroPoint.Cast(x.DType()))
	}
	return x.Cast(zeroPoint.DType())
}

func quantizeLinear(c *call) tensor {
	scale, zeroPoint := c.granular(1), ops.Zeros(c.g, c.dtype("output_dtype", graph.Uint8))
	if c.given(2) {
		zeroPoint = c.granular(2)
	}
	require(zeroPoint.DType().IsInteger() && c.dtype("output_dtype", zeroPoint.DType()) == zeroPoint.DType(), "the zero point %v is not of the output's integer type", zeroPoint)
	precision := c.dtype("precision", scale.DType())
	if !precision.IsFloat() {
		precision = graph.Float64
	}
	return quantized(wide(c.in(0).Cast(precision).Div(scale.Cast(precision))), zeroPoint)
}

func dequantizeLinear(c *call) tensor {
	scale := c.granular(1)
	x, from := c.in(0).Cast(scale.DType()), &coded{codes: c.in(0), scale: scale}
	if c.given(2) {
		if zero := c.granular(2); !isZeros(c.in(2)) {
			from.zero, x = zero, x.Sub(zero.Cast(x.DType()))
		}
	}
	y := typed(x.Mul(scale), c.dtype("output_dtype", c.declared(1)))
	if from.codes.DType().Size() == 1 && y.DType() == graph.Float32 && isModerate(c.in(1)) {
		y.coded = from
	}
	return c.yields(y)
}

func dynamicQuantize(c *call) tensor {
	x := quantizedToFit(c.in(0))
	c.also(x.scale, x.zero)
	return x.codes
}

// quantizedToFit returns x as bytes whose range covers its own and 0.
func quantizedToFit(x tensor) coded {
	lows, highs := x.Unsqueeze(0).Min(-1), x.Unsqueeze(0).Max(-1) // a row's extremes are found while it is in cache
	low, high := lows.Min().Minimum(0), highs.Max().Maximum(0)
	scale := ops.Where(low.Equal(high), 1, high.Sub(low).Div(255))
	zeroPoint := low.Neg().Div(scale).Round().Cast(graph.Uint8)
	return coded{codes: quantized(x.Div(scale), zeroPoint), zero: zeroPoint, scale: scale}
}

// coded pairs codes with the zero point in an input, which may change along an axis.
func (c *call) coded(codes tensor, zeroPoint, axis int) coded {
	x := coded{codes: codes}
	if c.given(zeroPoint) {
		if zero := spread(c.in(zeroPoint), x.codes, axis); !isZeros(c.in(zeroPoint)) {
			x.zero = zero
		}
	}
	return x
}

// integerProduct multiplies two inputs as matrices, each less the zero point in another input.
func (c *call) integerProduct(a, zeroA, b, zeroB int) tensor {
	return c.coded(c.in(a), zeroA, -2).centred().MatMul(c.coded(c.in(b), zeroB, -1).centred())
}

func matMulInteger(c *call) tensor { return c.integerProduct(0, 2, 1, 3) }

func convInteger(c *call) tensor {
	return c.convOfBytes(c.coded(c.in(0), 2, 1), c.coded(c.in(1), 3, 0))
}

// requantized scales the integer sums of a QLinear operator, whose operands' scales lie along the given axes of them.
func (c *call) requantized(sums tensor, leftAxis, rightAxis int) tensor {
	scale := func(i, axis int) tensor { return spread(c.in(i), sums, axis) }
	factor := scale(1, leftAxis).Mul(scale(4, rightAxis)).Div(scale(6, leftAxis))
	return quantized(sums.Cast(factor.DType()).Mul(factor), spread(c.in(7), sums, leftAxis))
}

func qLinearMatMul(c *call) tensor { return c.requantized(c.integerProduct(0, 2, 3, 5), -2, -1) }

func qLinearConv(c *call) tensor {
	sums := c.convOfBytes(c.coded(c.in(0), 2, 1), c.coded(c.in(3), 5, 0))
	if c.given(8) {
		sums = sums.Add(spread(c.in(8), sums, 1))
	}
	return c.requantized(sums, 1, 1)
}
