package onnx

import (
	"github.com/weft-tensor/weft/formats/onnx/internal/pb"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

// ONNX Runtime's quantiser writes these where the standard has no QLinear operator.
// Each operand comes with its scale and zero point, and so does the result.
func init() {
	const unary, binary = "X X_scale X_zero_point Y_scale Y_zero_point", "A A_scale A_zero_point B B_scale B_zero_point C_scale C_zero_point"
	register(map[string]operator{
		"com.microsoft.QLinearAdd":               {onBytes("Add", 2), binary, ""},
		"com.microsoft.QLinearMul":               {onBytes("Mul", 2), binary, ""},
		"com.microsoft.QLinearLeakyRelu":         {onBytes("LeakyRelu", 1), unary, "alpha"},
		"com.microsoft.QLinearSigmoid":           {onBytes("Sigmoid", 1), unary, ""},
		"com.microsoft.QLinearGlobalAveragePool": {onBytes("GlobalAveragePool", 1), unary, "channels_last"},
		"com.microsoft.QLinearAveragePool":       {onBytes("AveragePool", 1), unary, windowAttributes + " ceil_mode count_include_pad channels_last"},
		"com.microsoft.QLinearSoftmax":           {qLinearSoftmax, unary, "axis opset"},
		"com.microsoft.QLinearConcat":            {qLinearConcat, "Y_scale Y_zero_point inputs*", "axis"},
		"com.microsoft.QLinearWhere":             {qLinearWhere, "condition X x_scale x_zero_point Y y_scale y_zero_point z_scale z_zero_point", ""},
		"com.microsoft.DynamicQuantizeMatMul":    {dynamicQuantizeMatMul, "A B b_scale b_zero_point bias", ""},
		"com.microsoft.MatMulIntegerToFloat":     {matMulIntegerToFloat, "A B a_scale b_scale a_zero_point b_zero_point bias", ""},
		"com.microsoft.QGemm":                    {qGemm, "A a_scale a_zero_point B b_scale b_zero_point C y_scale y_zero_point", "alpha transA transB"},
	})
}

const codedInputs = 3 // codes, a scale and a zero point

// decoded returns the floats that three inputs, from the given one on, stand for.
func (c *call) decoded(i int) tensor { return c.dequantized(c.in(i), i+1, i+2) }

// dequantized returns the floats that codes stand for, given the inputs that hold their one scale and zero point.
func (c *call) dequantized(codes tensor, scale, zeroPoint int) tensor {
	return c.coded(codes, zeroPoint, 0).centred().Cast(graph.Float32).Mul(c.scalar(scale))
}

// encoded quantises y by the scale in an input and the zero point after it, or else by a 0 of the given type.
func (c *call) encoded(y tensor, scale int, dtype graph.DType) tensor {
	zeroPoint := ops.Zeros(c.g, dtype)
	if c.given(scale + 1) {
		zeroPoint = c.scalar(scale + 1)
	}
	require(zeroPoint.DType().IsInteger(), "the result's zero point %v is not an integer", zeroPoint)
	return quantized(y.Div(c.scalar(scale)), zeroPoint)
}

// standard applies a standard operator of some opset, with the node's attributes.
func (c *call) standard(name string, opset int, operands ...tensor) tensor {
	inner := &call{builder: c.builder, scope: &scope{opset: opset}, node: &pb.Node{Op: pb.OpID{Name: name}}, op: operators[name], attributes: c.attributes}
	inner.inputs = each(operands, func(x tensor) value { return value{Tensor: x} })
	return inner.op.convert(inner)
}

func onBytes(name string, arity int) func(*call) tensor {
	return func(c *call) tensor {
		operands, last := each(span(0, arity), func(i int) tensor { return c.decoded(codedInputs * i) }), c.flag("channels_last")
		if last {
			operands[0] = operands[0].MoveAxis(-1, 1)
		}
		y := c.standard(name, maxOpset, operands...)
		if last {
			y = y.MoveAxis(1, -1)
		}
		return c.encoded(y, codedInputs*arity, c.in(0).DType())
	}
}

func qLinearSoftmax(c *call) tensor {
	opset := c.count("opset")
	if !c.has("axis") { // it is then the last one, whatever the opset
		opset = maxOpset
	}
	return c.encoded(c.standard("Softmax", opset, c.decoded(0)), codedInputs, c.in(0).DType())
}

func qLinearConcat(c *call) tensor {
	const first = 2
	c.needs("axis")
	require(len(c.inputs) > first && (len(c.inputs)-first)%codedInputs == 0, "each part needs a scale and a zero point")
	parts := each(span(0, (len(c.inputs)-first)/codedInputs), func(i int) tensor { return c.decoded(first + codedInputs*i) })
	return c.encoded(c.standard("Concat", maxOpset, parts...), 0, c.in(first).DType())
}

func qLinearWhere(c *call) tensor {
	return c.encoded(c.standard("Where", maxOpset, c.in(0), c.decoded(1), c.decoded(1+codedInputs)), 1+2*codedInputs, c.in(1).DType())
}

func qGemm(c *call) tensor {
	matrix := func(i, axis int, transpose string) tensor {
		x := c.ranked(i, 2, 2)
		if c.flag(transpose) {
			x = x.Transpose()
		}
		return c.coded(x, i+2, axis).centred()
	}
	sums := matrix(0, 0, "transA").MatMul(matrix(3, 1, "transB"))
	if c.given(6) {
		sums = sums.Add(fitted(c.in(6), sums.Shape()))
	}
	y := scaledBy(sums, scaled(c.scalar(1), c.float("alpha", 1)), spread(c.in(4), sums, 1))
	if !c.given(7) {
		return y
	}
	return c.encoded(y, 7, c.in(0).DType())
}

func dynamicQuantizeMatMul(c *call) tensor {
	x := quantizedToFit(c.in(0))
	sums := x.centred().MatMul(c.coded(c.in(1), 3, -1).centred())
	return c.plus(scaledBy(sums, x.scale, spread(c.in(2), sums, -1)), 4)
}

func matMulIntegerToFloat(c *call) tensor {
	sums := c.integerProduct(0, 4, 1, 5)
	return c.plus(scaledBy(sums, spread(c.in(2), sums, -1), spread(c.in(3), sums, -1)), 6)
}
