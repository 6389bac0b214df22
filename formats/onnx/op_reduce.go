package onnx

import (
	"math"
	"math/bits"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func init() {
	for name, f := range map[string]func(tensor, ...int) tensor{
		"ReduceSum": tensor.Sum, "ReduceProd": tensor.Prod, "ReduceMax": tensor.Max, "ReduceMin": tensor.Min,
		"ReduceMean": tensor.Mean, "ReduceL2": tensor.Norm, "ReduceLogSumExp": tensor.LogSumExp,
		"ReduceL1":        func(x tensor, axes ...int) tensor { return x.Abs().Sum(axes...) },
		"ReduceSumSquare": func(x tensor, axes ...int) tensor { return x.Square().Sum(axes...) },
		"ReduceLogSum":    func(x tensor, axes ...int) tensor { return asFloats(x).Sum(axes...).Log() },
	} {
		operators[name] = operator{func(c *call) tensor { return reduce(c, f) }, "data #axes", "axes keepdims noop_with_empty_axes"}
	}
	register(map[string]operator{
		"ArgMax":       {argExtreme(tensor.ArgMax), "data", "axis keepdims select_last_index"},
		"ArgMin":       {argExtreme(tensor.ArgMin), "data", "axis keepdims select_last_index"},
		"CumSum":       {running(tensor.CumSum, 0), "x #axis", "exclusive reverse"},
		"CumProd":      {running(tensor.CumProd, 1), "x #axis", "exclusive reverse"},
		"LogCumSumExp": {logCumSumExp, "X", "axis"},
		"Softmax":      {rowwise(tensor.Softmax), "input", "axis"},
		"LogSoftmax":   {rowwise(logSoftmax), "input", "axis"},
		"Hardmax":      {rowwise(hardmax), "input", "axis"},
		"TopK":         {topK, "X ^K", "axis k largest sorted"}, // unsorted leaves the order open

		"NegativeLogLikelihoodLoss": {func(c *call) tensor { return likelihoodLoss(c, c.ranked(0, 2, shape.MaxRank)) }, "input target weight", lossAttributes},
		"SoftmaxCrossEntropyLoss":   {crossEntropyLoss, "scores labels weights", lossAttributes},
	})
}

const lossAttributes = "ignore_index reduction=none|sum|mean"

func (c *call) kept(axes ...int) []int {
	if c.int("keepdims", 1) != 0 {
		return append(axes, ops.KeepDims)
	}
	return axes
}

func reduce(c *call, f func(tensor, ...int) tensor) tensor {
	x, axes := c.in(0), constants(c.list("axes", 1))
	if len(axes) == 0 && c.flag("noop_with_empty_axes") { // a square or a logarithm still applies
		return f(x.Unsqueeze(-1), -1).Cast(x.DType())
	}
	axes = each(axes, func(axis int) int { return axisOf(x.Rank(), axis) })
	slices.Sort(axes)
	return f(x, c.kept(slices.Compact(axes)...)...).Cast(x.DType())
}

func argExtreme(f func(tensor, ...int) tensor) func(*call) tensor {
	return func(c *call) tensor {
		x := c.in(0)
		axis := c.axis(x, 0)
		if c.flag("select_last_index") {
			return f(x.Flip(axis), c.kept(axis)...).Neg().Add(x.Dim(axis).Plus(-1))
		}
		return f(x, c.kept(axis)...)
	}
}

func running(f func(tensor, int) tensor, identity int) func(*call) tensor {
	return func(c *call) tensor {
		x, axis := c.in(0), constant(c.dim(1))
		if c.flag("reverse") {
			x = x.Flip(axis)
		}
		if c.flag("exclusive") {
			x = x.PadWith(axis, 1, 0, identity).Narrow(axis, 0, x.Dim(axis))
		}
		if x = f(x, axis).Cast(x.DType()); c.flag("reverse") {
			x = x.Flip(axis)
		}
		return x
	}
}

// logCumSumExp doubles the reach of each element at each step. A sum under one shared maximum would underflow in the early prefixes.
func logCumSumExp(c *call) tensor {
	x := c.in(0)
	axis := c.axis(x, 0)
	places := c.arange(graph.Int64, x.Dim(axis))
	_, longest := x.Dim(axis).Range()
	for step := range bits.Len(uint(max(longest-1, 0))) {
		from := places.Sub(1 << step)
		x = x.LogAddExp(ops.Where(along(from, axis, x.Rank()).Less(0), math.Inf(-1), x.Take(axis, from.Maximum(0))))
	}
	return x
}

// logSoftmax keeps the maximum's own term out of the sum, so that the logarithm of a probability near 1 is not rounded to 0.
func logSoftmax(x tensor, axis int) tensor {
	shifted := x.Sub(x.Max(axis, ops.KeepDims).Detach())
	peaks := shifted.Equal(0).Cast(x.DType())
	rest := shifted.Exp().Sub(peaks).Sum(axis, ops.KeepDims).Add(peaks.Sum(axis, ops.KeepDims).Sub(1))
	return shifted.Sub(rest.Log1p())
}

// rowwise applies f along one axis or, before opset 13, along all from that one on.
func rowwise(f func(tensor, int) tensor) func(*call) tensor {
	return func(c *call) tensor {
		x := c.in(0)
		if c.opset >= 13 {
			return f(x, c.axis(x, -1))
		}
		return f(x.Flatten(c.axis(x, 1)), -1).Reshape(x.Shape())
	}
}

func hardmax(x tensor, axis int) tensor {
	return x.ArgMax(axis).OneHot(x.DType(), x.Dim(axis)).MoveAxis(-1, axis)
}

func topK(c *call) tensor {
	x, k, first := c.in(0), each(c.amountList("k", 1), amount.size), tensor.TopK
	require(len(k) == 1, "k is %v, not one number", k)
	if c.int("largest", 1) == 0 {
		first = tensor.BottomK
	}
	c.also(first(x, c.axis(x, -1), k[0]))
	return tensor{}
}

func crossEntropyLoss(c *call) tensor {
	logs := logSoftmax(c.in(0), 1)
	c.also(logs)
	return likelihoodLoss(c, logs)
}

func likelihoodLoss(c *call, logs tensor) tensor {
	target := c.in(1).Cast(graph.Int64)
	ignored := ops.Full(c.g, graph.Bool, false, target.Shape())
	if c.has("ignore_index") {
		ignored = target.Equal(c.int("ignore_index", 0))
	}
	target = ops.Where(ignored, 0, target)
	weights := logs.Scalar(1)
	if c.given(2) {
		weights = c.ranked(2, 1, 1).Take(0, target)
	}
	loss := ops.Where(ignored, 0, logs.Gather(1, target.Unsqueeze(1)).Squeeze(1).Neg().Mul(weights))
	switch c.string("reduction", "mean") {
	case "sum":
		loss = loss.Sum()
	case "mean":
		loss = loss.Sum().Div(ops.Where(ignored, 0, weights).Sum())
	}
	return loss
}
