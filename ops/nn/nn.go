// Package nn composes neural networks from package ops, with PyTorch's layouts and defaults.
//
// A function, such as [Linear], takes its weights as tensors. The method of [Scope] with the
// same name is a layer: it draws those weights, by name, from a store of [Params].
//
//	params := nn.NewParams(graph.Float32, 1)
//	m := params.Constants(g)
//	h := nn.ReLU(m.In("fc1").Linear(x, 128)) // fc1.weight and fc1.bias
//	m.In("fc2").Linear(h, 10).Softmax(-1).Output("probs")
//
// Images and their kin are [batch, channels, spatial...], with any number of spatial axes, and
// sequences are [batch, length, width]. Batch, length and spatial sizes may be symbolic.
// A 16-bit float is computed in float32 and rounded once. Mistakes are kept as in package ops.
package nn

import (
	"errors"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// None, the zero Tensor, stands for an optional weight, bias or mask that is left out.
var None ops.Tensor

func given(t ops.Tensor) bool { return t.Graph() != nil }

// Linear returns x times the transpose of weight, which is [out, in], plus bias, which is [out] or None.
func Linear(x, weight, bias ops.Tensor) ops.Tensor {
	weight = matching(x, "weight", weight, weight.Dim(0), x.Dim(-1))
	y := compose.Wide(x).MatMul(weight.Transpose())
	if given(bias) {
		y = y.Add(matching(x, "bias", bias, weight.Dim(0)))
	}
	return y.Cast(x.DType())
}

// Embedding returns the row of table for each of the integer ids. An id that is negative or too large fails the run.
func Embedding(ids, table ops.Tensor) ops.Tensor {
	if ids.DType().IsSigned() {
		ids = ids.Cast(graph.Uint64) // or Take would count a negative one from the end
	}
	return table.Take(0, ids)
}

// Dropout zeroes each element with probability rate, and scales the rest to keep the mean.
// In a graph that updates state, it is a mistake if the key depends on no input, state or symbol.
func Dropout(x ops.Tensor, key ops.Key, rate float64) ops.Tensor {
	switch {
	case rate == 0:
		return x
	case rate == 1:
		return ops.Choose(ops.Full(x.Graph(), graph.Bool, true), 0, x) // which has a gradient, of zeros
	case rate > 0 && rate < 1:
		dropped := x.Scalar(key.Bernoulli(rate, x.Shape()))
		if dropped.Err() == nil && !changes(key.Tensor().Node(), map[*graph.Node]bool{}) {
			x.Graph().RefuseUpdates(x.Graph().Here(), errFixedKey)
		}
		return ops.Choose(dropped, 0, floats(x).Mul(1/(1-rate))).Cast(x.DType())
	}
	return x.Errorf("the dropout rate is %v, and must be from 0 to 1", rate)
}

var errFixedKey = errors.New("the dropout key never changes, so every step would drop the same elements; " +
	"fold the step into it, as in key.Fold(opt.Step(g)), or take it from an input")

// changes reports whether n may differ from run to run. It skips the nodes that it has seen.
func changes(n *graph.Node, seen map[*graph.Node]bool) bool {
	if seen[n] {
		return false
	}
	seen[n] = true
	_, fixed := n.Shape.Ints()
	return !fixed || n.Op == graph.Input || n.Op == graph.Read || n.Op == graph.Size ||
		slices.ContainsFunc(n.Args, func(arg *graph.Node) bool { return changes(arg, seen) })
}

// floats is compose.Wide for the functions that take nothing but floats.
func floats(t ops.Tensor) ops.Tensor {
	if !t.DType().IsFloat() {
		return t.Errorf("%v is not of floats; cast it first", t)
	}
	return compose.Wide(t)
}

// matching returns compose.Wide(t) if t has x's dtype and the given sizes. Left to
// the arithmetic, widening would hide a wrong dtype, and broadcasting a size of 1.
func matching(x ops.Tensor, role string, t ops.Tensor, sizes ...shape.Dim) ops.Tensor {
	return fitting(x, role, t, x.DType(), sizes...)
}

// fitting is matching for any dtype.
func fitting(x ops.Tensor, role string, t ops.Tensor, dtype graph.DType, sizes ...shape.Dim) ops.Tensor {
	const mismatch = "the %s is %v, but an input of %v needs %v%v"
	t = x.Scalar(t)
	details := []any{role, t, x, dtype, shape.Shape(sizes)}
	if t.DType() != dtype || t.Rank() != len(sizes) {
		return x.Errorf(mismatch, details...)
	}
	for axis, size := range sizes {
		t = t.Require(shape.Condition{A: t.Dim(axis), B: size}, mismatch, details...)
	}
	return compose.Wide(t)
}

// perChannel is matching for one value a channel, shaped to broadcast against x. None stays None.
func perChannel(x ops.Tensor, role string, t ops.Tensor, channels shape.Dim) ops.Tensor {
	if !given(t) {
		return None
	}
	return along(x, 1, matching(x, role, t, channels))
}

// along shapes a vector so that it lies along one axis of x.
func along(x ops.Tensor, axis int, vector ops.Tensor) ops.Tensor {
	return vector.Unsqueeze(axesFrom(1, x.Rank()-axis)...)
}

// affine returns x*weight + bias, either of which may be None.
func affine(x, weight, bias ops.Tensor) ops.Tensor {
	if given(weight) {
		x = x.Mul(weight)
	}
	if given(bias) {
		x = x.Add(bias)
	}
	return x
}

// axesFrom returns the axes from first up to end.
func axesFrom(first, end int) (axes []int) {
	for axis := first; axis < end; axis++ {
		axes = append(axes, axis)
	}
	return axes
}

// count returns 0, 1, 2 and so on up to n, in x's graph.
func count(x ops.Tensor, dtype graph.DType, n any) ops.Tensor { return ops.Arange(x.Graph(), dtype, n) }
