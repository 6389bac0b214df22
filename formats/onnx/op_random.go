package onnx

import (
	"math"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func init() {
	register(map[string]operator{
		"RandomNormal":      {sized(randomNormal), "", "shape dtype=type mean scale seed"},
		"RandomNormalLike":  {alike(randomNormal), "~input", "dtype=type mean scale seed"},
		"RandomUniform":     {sized(randomUniform), "", "shape dtype=type low high seed"},
		"RandomUniformLike": {alike(randomUniform), "~input", "dtype=type low high seed"},
		"Bernoulli":         {bernoulli, "input", "dtype=type seed"},
		"Multinomial":       {multinomial, "input", "dtype=type sample_size seed"},
		"Dropout":           {dropout, "data ratio training_mode", "ratio is_test seed"},
	})
}

// key returns one that differs from node to node, from step to step and from run to run.
func (c *call) key() ops.Key {
	if c.rootKey == nil {
		fresh := ops.FreshKey(c.g)
		c.check()
		c.rootKey = &fresh
	}
	c.draws++
	key := c.rootKey.Fold(c.draws)
	if c.has("seed") {
		key = key.Fold(math.Float32bits(float32(c.float("seed", 0))))
	}
	for _, step := range c.counters {
		key = key.Fold(step)
	}
	return key
}

type distribution func(c *call, dtype graph.DType, sizes shape.Shape) tensor

func sized(draw distribution) func(*call) tensor {
	return func(c *call) tensor {
		c.needs("shape")
		dtype := c.dtype("dtype", graph.Float32)
		return c.yields(typed(draw(c, dtype, shape.Of(c.ints("shape")...)), dtype))
	}
}

func alike(draw distribution) func(*call) tensor {
	return func(c *call) tensor {
		dtype := c.dtype("dtype", c.declared(0))
		return c.yields(typed(draw(c, dtype, c.in(0).Shape()), dtype))
	}
}

func randomNormal(c *call, dtype graph.DType, sizes shape.Shape) tensor {
	return wide(c.key().Normal(dtype, sizes)).Mul(c.float("scale", 1)).Add(c.float("mean", 0))
}

func randomUniform(c *call, dtype graph.DType, sizes shape.Shape) tensor {
	low := c.float("low", 0)
	return wide(c.key().Uniform(dtype, sizes)).Mul(c.float("high", 1) - low).Add(low)
}

func bernoulli(c *call) tensor {
	return c.yields(value{Tensor: c.key().Bernoulli(c.in(0)).Cast(c.dtype("dtype", c.declared(0)))})
}

// multinomial takes the largest logit once Gumbel noise is added, which never picks a class whose logit is -Inf.
func multinomial(c *call) tensor {
	logits, dtype := c.ranked(0, 2, 2), c.dtype("dtype", graph.Int32)
	require(dtype == graph.Int32 || dtype == graph.Int64, "the dtype is %v, not int32 or int64", dtype)
	u := c.key().Uniform(logits.DType(), logits.Dim(0), c.countOrOne("sample_size"), logits.Dim(1))
	noise := u.Maximum(0x1p-64).Log().Neg().Log().Neg()
	return logits.Unsqueeze(1).Add(noise).ArgMax(2).Cast(dtype)
}

func dropout(c *call) tensor {
	x := c.in(0)
	ratio, training := x.Scalar(c.float("ratio", 0.5)), ops.Full(c.g, graph.Bool, c.opset < 7 && !c.flag("is_test"))
	if c.given(1) {
		ratio = c.scalar(1).Cast(x.DType())
	}
	if c.given(2) {
		training = c.scalar(2)
	}
	kept := ops.Full(c.g, graph.Bool, true, x.Shape())
	if !c.isZero(training) && !c.isZero(ratio) {
		ratio = ops.Where(training, ratio, 0)
		kept = c.key().Uniform(x.DType(), x.Shape()).GreaterEqual(ratio)
		x = ops.Where(kept, x.Div(ratio.Scalar(1).Sub(ratio)), 0)
	}
	if c.opset < 10 {
		kept = kept.Cast(x.DType())
	}
	c.also(kept)
	return x
}

// isZero reports whether t is one number that is known to be 0, or false.
func (c *call) isZero(t tensor) bool {
	n, known := c.known.single(t)
	return known && n.isConstant() && n.float() == 0
}
