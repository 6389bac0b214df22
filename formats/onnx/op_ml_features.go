package onnx

import (
	"math"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func init() {
	register(map[string]operator{
		"ai.onnx.ml.Scaler":     {scaler, "X", "offset scale"},
		"ai.onnx.ml.Normalizer": {normalizer, "X", "norm=max|l1|l2"},
		"ai.onnx.ml.Imputer":    {imputer, "X", "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64"},
		"ai.onnx.ml.Binarizer": {func(c *call) tensor {
			return singleOrDouble(c.in(0)).Greater(c.float("threshold", 0)).Cast(c.in(0).DType())
		}, "X", "threshold"},
		"ai.onnx.ml.ArrayFeatureExtractor": {featureExtractor, "X Y", ""},
		"ai.onnx.ml.FeatureVectorizer":     {featureVectorizer, "X*", "inputdimensions"},
		"ai.onnx.ml.OneHotEncoder":         {oneHotEncoder, "X", "cats_int64s zeros"},
		"ai.onnx.ml.LabelEncoder": {labelEncoder, "X",
			"keys_int64s keys_floats keys_tensor values_int64s values_floats values_tensor default_int64 default_float default_tensor default_string"},
		zipMap: {func(c *call) tensor { return c.exampleRows().Cast(graph.Float32) }, "X", "classlabels_int64s classlabels_strings"},
	})
}

func scaler(c *call) tensor {
	x := singleOrDouble(c.in(0))
	if c.has("offset") {
		x = x.Sub(fitted(c.vector("offset").Cast(x.DType()), x.Shape()))
	}
	if c.has("scale") {
		x = x.Mul(fitted(c.vector("scale").Cast(x.DType()), x.Shape()))
	}
	return x.Cast(graph.Float32)
}

func normalizer(c *call) tensor {
	x := c.ranked(0, 1, 2).Cast(graph.Float32)
	var norm tensor
	switch c.string("norm", "max") {
	case "l1":
		norm = x.Abs().Sum(-1)
	case "l2":
		norm = x.Square().Sum(-1).Sqrt()
	default:
		norm = x.Max(-1)
	}
	return x.Div(ops.Choose(norm.Equal(0), 1, norm).Unsqueeze(-1))
}

func imputer(c *call) tensor {
	x := c.in(0)
	var missing tensor
	switch replaced := c.float("replaced_value_float", 0); {
	case !x.DType().IsFloat():
		missing = x.Cast(graph.Int64).Equal(single(c, "replaced_value_int64", c.int64s("replaced_value_int64"), 0))
	case math.IsNaN(replaced):
		missing = x.IsNaN()
	default:
		missing = x.Equal(replaced)
	}
	return ops.Choose(missing, fitted(c.vector(c.firstOf("imputed_value_floats", "imputed_value_int64s")).Cast(x.DType()), x.Shape()), x)
}

func featureExtractor(c *call) tensor {
	return atLeastMatrix(c.ranked(0, 1, shape.MaxRank)).Take(-1, c.in(1).Reshape(c.in(1).Size()))
}

func featureVectorizer(c *call) tensor {
	parts := c.from(0)
	for i, width := range column("inputdimensions", c.ints, len(parts)) {
		x := parts[i].Cast(graph.Float32)
		if x.Rank() < 2 {
			x = x.Reshape(1, x.Size())
		}
		parts[i] = paddedOrCut(x.Flatten(1, -1), 1, shape.Const(width))
	}
	return ops.Concat(1, parts...)
}

// placeAmong returns the last place of each element of x among some keys, or their number if it is none of them. NaN is a key like any other.
func placeAmong(keys, x tensor) tensor {
	order := keys.ArgSort(0)
	sorted := keys.Take(0, order)
	at := sorted.SearchSortedRight(x).Sub(1).Clamp(0, keys.Size().Plus(-1))
	key := sorted.Take(0, at)
	return ops.Choose(key.Equal(x).Or(key.IsNaN().And(x.IsNaN())), order.Take(0, at), keys.Size())
}

func oneHotEncoder(c *call) tensor {
	x, categories := c.in(0).Cast(graph.Int64), c.vector("cats_int64s")
	if c.int("zeros", 1) == 0 { // an unknown category fails the run, as an index past the last
		x = categories.Take(0, placeAmong(categories, x))
	}
	return x.Unsqueeze(-1).Equal(categories).Cast(graph.Float32)
}

func labelEncoder(c *call) tensor {
	keys := c.vector(c.firstOf("keys_int64s", "keys_floats", "keys_tensor"))
	values := c.vector(c.firstOf("values_int64s", "values_floats", "values_tensor"))
	require(keys.Size() == values.Size(), "there are %v keys and %v values", keys.Size(), values.Size())
	require(keys.DType() == c.in(0).DType(), "the keys are %v, and the input is %v", keys.DType(), c.in(0))
	name, otherwise := "default_int64", any(-1)
	if values.DType().IsFloat() {
		name, otherwise = "default_float", math.Copysign(0, -1)
	}
	fallback := ops.Full(c.g, values.DType(), otherwise, 1)
	if name = c.firstOf("default_tensor", name); c.has(name) {
		fallback = c.vector(name).Cast(values.DType()).Reshape(1)
	}
	return ops.Concat(0, values, fallback).Take(0, placeAmong(keys, c.in(0)))
}
