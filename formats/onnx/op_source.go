package onnx

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func init() {
	register(map[string]operator{
		"Constant":        {constantNode, "", "value value_float value_floats value_int value_ints"},
		"ConstantOfShape": {constantOfShape, "^input", "value"},
		"Shape":           {shapeOf, "~data", "start end"},
		"Size":            {func(c *call) tensor { return c.sizeTensor(c.in(0).Size()) }, "~data", ""},
		"Range":           {rangeOf, "^start ^limit ^delta", "stash_type=type"},
		"EyeLike":         {eyeLike, "~input", "dtype=type k"},
	})
}

func constantNode(c *call) tensor {
	require(len(c.attributes) == 1, "the node has %d values, not one", len(c.attributes))
	switch {
	case c.has("value_float"):
		return c.constant(graph.ArrayOf(c.needs("value_float").Floats)).Reshape()
	case c.has("value_floats"):
		return c.constant(graph.ArrayOf(c.needs("value_floats").Floats)).Flatten()
	case c.has("value_int"):
		return c.constant(graph.ArrayOf(c.needs("value_int").Ints)).Reshape()
	case c.has("value_ints"):
		return c.constant(graph.ArrayOf(c.needs("value_ints").Ints)).Flatten()
	}
	return c.constant(c.array("value"))
}

func constantOfShape(c *call) tensor {
	if !c.has("value") {
		return ops.Zeros(c.g, graph.Float32, c.sizes(0))
	}
	return c.constant(c.array("value")).Reshape().Expand(c.sizes(0))
}

// sizeMod returns the remainder of one size by another that is positive. The
// evaluator would find it too, but as a long formula of signs in which nothing cancels.
func (c *call) sizeMod() (tensor, bool) {
	x, y := c.in(0), c.in(1)
	a, knowsA := c.known.single(x)
	b, knowsB := c.known.single(y)
	if !knowsA || !knowsB || a.isConstant() || x.DType() != graph.Int64 || y.DType() != graph.Int64 || !c.known.isNatural(b.dim().Plus(-1)) {
		return tensor{}, false
	}
	return c.sizeTensor(a.dim().Mod(b.dim())).Expand(x.Shape().Stretched(y.Shape())), true
}

func shapeOf(c *call) tensor {
	x, sizes := c.in(0), ops.Zeros(c.g, graph.Int64, 0)
	if x.Rank() > 0 {
		sizes = ops.Stack(0, each(x.Shape(), c.sizeTensor)...)
	}
	return sizes.Slice(0, c.int("start", 0), c.int("end", x.Rank()))
}

func rangeOf(c *call) tensor {
	dtype, start, limit, delta := c.in(0).DType(), c.amount(0), c.amount(1), c.amount(2)
	if !dtype.IsFloat() {
		step := delta.operand()
		if delta.symbolic {
			step = c.in(2)
		}
		return ops.Arange(c.g, dtype, start.operand(), limit.operand(), step)
	}
	// The count is rounded as the dtype's own arithmetic rounds it.
	quotient := c.in(1).Sub(c.in(0)).Div(c.in(2)).Ceil().Cast(graph.Int64)
	count := c.sizeFrom(quotient.Reshape().Maximum(0))
	fewest, _ := count.Range()
	require(fewest <= shape.MaxElements && (!delta.isKnown() || delta.symbolic || delta.float() != 0), "the range is endless")
	if start.isKnown() && start.isWhole() && delta.isKnown() && delta.isWhole() {
		return ops.Arange(c.g, dtype, start.dim(), start.dim().Add(count.Mul(delta.dim())), delta.dim())
	}
	return c.arange(graph.Float64, count).Mul(c.scalar(2).Cast(graph.Float64)).Add(c.scalar(0).Cast(graph.Float64)).Cast(dtype)
}

// diagonals numbers each element of a matrix by its diagonal.
func (c *call) diagonals(x tensor) tensor {
	return c.arange(graph.Int64, x.Dim(-1)).Sub(c.arange(graph.Int64, x.Dim(-2)).Unsqueeze(1))
}

func eyeLike(c *call) tensor {
	x := c.ranked(0, 2, 2)
	return c.diagonals(x).Equal(c.int("k", 0)).Cast(c.dtype("dtype", x.DType()))
}
