package onnx

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/graph"
)

// A model's 16-bit floats are computed in float32, as ONNX Runtime computes them, because models count on that: the
// square in a written-out layer norm overflows float16. Converters get their inputs widened, and their results
// stay so until an output of the model, or a cast from another type, rounds them.

// movers only move elements, so what is still stored in 16 bits, such as a weight, can stay so.
var movers = []string{
	"Concat", "Expand", "Flatten", "Gather", "GatherElements", "GatherND", "Reshape", "Slice", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze",
}

// typedBy gives the input whose type an operator's results have, where that is not its first of floats.
var typedBy = map[string]int{"OneHot": 2, "RMSNormalization": 1, "SimplifiedLayerNormalization": 1}

func isHalf(dtype graph.DType) bool { return dtype.IsFloat() && dtype.Size() == 2 }

// wide returns t in the dtype that it is computed in.
func wide(t tensor) tensor {
	if isHalf(t.DType()) {
		return t.Cast(graph.Float32)
	}
	return t
}

// asFloats turns integers and bools into float64, and leaves floats as they are.
func asFloats(x tensor) tensor {
	if x.DType().IsFloat() {
		return x
	}
	return x.Cast(graph.Float64)
}

// singleOrDouble returns x as the operators of ai.onnx.ml compute with it: in float32, unless it is float64.
func singleOrDouble(x tensor) tensor {
	if x.DType() == graph.Float64 {
		return x
	}
	return x.Cast(graph.Float32)
}

// typed returns t as a value of some type, without rounding it to 16 bits.
func typed(t tensor, dtype graph.DType) value {
	if isHalf(dtype) && t.DType() != dtype {
		return value{Tensor: t.Cast(graph.Float32), half: dtype}
	}
	return value{Tensor: t.Cast(dtype)}
}

// declared returns the type that the model gives v, or its items.
func (v value) declared() graph.DType { return cmp.Or(v.half, v.DType()) }

// rounded returns v in the type that the model gives it.
func (v value) rounded() tensor { return v.Cast(v.declared()) }

// with returns other elements of v's type.
func (v value) with(t tensor) value { return typed(t, v.declared()) }

// declared returns the type that the model gives an input.
func (c *call) declared(i int) graph.DType { return c.value(i).declared() }

// operand returns a tensor input as the converter is to see it.
func (c *call) operand(i int) tensor {
	switch v := c.inputs[i]; {
	case c.op.role(i) == shapeOnly: // which gives its type too
		return v.rounded()
	case c.narrow:
		return v.Tensor
	default:
		return wide(v.Tensor)
	}
}

// chooseTypes settles whether the inputs are widened, and what a float32 result stands for.
func (c *call) chooseTypes() {
	name := c.node.Op.String()
	c.narrow = slices.Contains(movers, name) && !slices.ContainsFunc(c.inputs, func(v value) bool { return v.half != 0 })
	for i := typedBy[name]; i < len(c.inputs); i++ {
		if dtype := c.inputs[i].declared(); dtype.IsFloat() && c.op.role(i) != shapeOnly {
			if isHalf(dtype) {
				c.half = dtype
			}
			return
		}
	}
}

// result returns what a converter has computed as a value.
func (c *call) result(t tensor) value {
	if t.DType() != graph.Float32 {
		return value{Tensor: t}
	}
	return value{Tensor: t, half: c.half}
}

// castTo rounds, unless the model has the input in that type already.
func (c *call) castTo(dtype graph.DType) tensor {
	if x := tensorOf(c.value(0)); dtype != c.declared(0) {
		return c.yields(value{Tensor: x.Cast(dtype)})
	}
	return c.yields(c.value(0))
}
