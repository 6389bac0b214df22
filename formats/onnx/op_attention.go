package onnx

import (
	"cmp"
	"math"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

func init() {
	register(map[string]operator{
		"Attention": {
			attention, "Q K V attn_mask past_key past_value nonpad_kv_seqlen",
			"is_causal q_num_heads kv_num_heads qk_matmul_output_mode scale softcap softmax_precision=type left_window_size right_window_size",
		},
		"RotaryEmbedding": {rotaryEmbedding, "X cos_cache sin_cache position_ids", "interleaved num_heads rotary_embedding_dim"},
	})
}

// heads returns an input as [batch, heads, length, size].
func (c *call) heads(i int, count string) tensor {
	x := c.ranked(i, 3, 4)
	if x.Rank() == 3 {
		return nn.SplitHeads(x, c.count(count))
	}
	if n := c.int(count, 0); n != 0 {
		x = x.Require(shape.Condition{A: x.Dim(1), B: shape.Const(n)}, "%v does not have %d heads", x, n)
	}
	return x
}

// merged gives y the layout and the dtype of the first input.
func (c *call) merged(y tensor) tensor {
	if c.in(0).Rank() == 3 {
		y = nn.MergeHeads(y)
	}
	return y.Cast(c.in(0).DType())
}

// pastOf gives a past the sizes of the new keys or values on every axis but that of time, since files leave them symbolic.
func pastOf(past, fresh tensor) tensor {
	for _, axis := range []int{0, 1, 3} {
		past = past.Require(shape.Condition{A: past.Dim(axis), B: fresh.Dim(axis)}, "the past %v does not fit %v", past, fresh).Narrow(axis, 0, fresh.Dim(axis))
	}
	return past
}

func appended(past, fresh tensor) tensor { return ops.Concat(2, pastOf(past, fresh), fresh) }

func attention(c *call) tensor {
	q, k, v, past := c.heads(0, "q_num_heads"), c.heads(1, "kv_num_heads"), c.heads(2, "kv_num_heads"), zero
	if c.given(4) || c.given(5) {
		k, v, past = appended(c.ranked(4, 4, 4), k), appended(c.ranked(5, 4, 4), v), c.in(4).Dim(2)
	}
	c.alsoTyped(c.value(1).with(k), c.value(2).with(v))
	q = c.precise(q, "softmax_precision")
	a := attender{q: q, k: k.Cast(q.DType()), v: v.Cast(q.DType()), limit: c.float("softcap", 0), scale: c.float("scale", 0)}
	if c.has("scale") && a.scale == 0 { // which does not stand for the default here
		a.q = q.Mul(0)
	}
	if c.given(3) {
		var hidden any = false
		if a.mask = c.ranked(3, 1, 4); a.mask.DType() != graph.Bool {
			a.mask, hidden = a.mask.Cast(q.DType()), math.Inf(-1)
		}
		if c.opset >= 24 {
			a.mask = a.mask.PadWith(-1, 0, k.Dim(2).Sub(a.mask.Dim(-1)), hidden)
		}
	}
	keys, first := c.arange(graph.Int64, k.Dim(2)), ops.Full(c.g, graph.Int64, past)
	if c.given(6) {
		lengths := along(c.in(6), 0, 4)
		if a.only(keys.Less(lengths)); !c.given(4) {
			first = lengths.Sub(q.Dim(2))
		}
	}
	places := c.arange(graph.Int64, q.Dim(2)).Unsqueeze(1).Add(first) // of the queries among the keys
	if reach, bounded := c.reach("left_window_size"); bounded {
		a.only(keys.GreaterEqual(places.Sub(reach)))
	}
	switch reach, bounded := c.reach("right_window_size"); {
	case c.flag("is_causal") && !c.given(6):
		a.causalAfter(past)
	case c.flag("is_causal"):
		a.only(keys.LessEqual(places))
	case bounded:
		a.only(keys.LessEqual(places.Add(reach)))
	}
	if !c.wants(3) {
		return c.merged(a.attend())
	}
	stages, mode := a.stages(), c.int("qk_matmul_output_mode", 0)
	require(mode >= 0 && mode < len(stages), "there is no qk_matmul_output_mode %d", mode)
	c.alsoTyped(c.value(0).with(stages[mode]))
	return c.merged(stages[weightStage].MatMul(a.shared(a.v)))
}

// reach returns how many keys a window has on one side, unless it is open there.
func (c *call) reach(name string) (keys int, bounded bool) {
	keys = c.int(name, -1)
	require(keys >= -1, "the attribute %s is %d, and must be -1 or more", name, keys)
	return keys, keys >= 0 && keys < shape.MaxElements
}

// An attender is attention with all that the operators may add to it. Its tensors are [batch, heads, length, size].
type attender struct {
	q, k, v tensor
	mask    tensor  // bools or addends, if any
	sink    tensor  // the score of one more key, whose value is 0, if any
	causal  bool    // with the last query at the last key
	scale   float64 // or 0 for the usual one
	limit   float64 // that caps the scores, or 0
}

// only hides the keys that are not visible.
func (a *attender) only(visible tensor) {
	switch a.mask.DType() {
	case 0:
		a.mask = visible
	case graph.Bool:
		a.mask = a.mask.And(visible)
	default:
		a.mask = ops.Where(visible, a.mask, math.Inf(-1))
	}
}

// causalAfter hides each query's later keys, where the first query has some keys before its own.
func (a *attender) causalAfter(past shape.Dim) {
	if queries, keys := a.q.Dim(2), a.k.Dim(2); keys == past.Add(queries) {
		a.causal = true
	} else {
		a.only(ops.Tri(a.q.Graph(), queries, keys, past))
	}
}

func (a attender) attend() tensor {
	if a.limit > 0 || present(a.sink) {
		return a.stages()[weightStage].MatMul(a.shared(a.v))
	}
	return nn.Attention(a.q, a.k, a.v, nn.AttentionOptions{Mask: a.mask, Causal: a.causal, Scale: a.scale})
}

// shared repeats the heads of the keys or the values for the queries that share them.
func (a attender) shared(x tensor) tensor { return x.Repeat(1, a.q.Dim(1).Div(x.Dim(1))) }

// The stages of attention, numbered as qk_matmul_output_mode numbers them.
const (
	scoreStage = iota
	cappedStage
	maskedStage
	weightStage
)

// stages writes attention out as far as its weights, which are 0 for a query that sees no key.
func (a attender) stages() []tensor {
	scale := a.q.Scalar(a.scale)
	if a.scale == 0 {
		scale = a.q.Scalar(a.q.Dim(-1)).Rsqrt()
	}
	scores := a.q.MatMul(a.shared(a.k).SwapAxes(-1, -2)).Mul(scale)
	capped := scores
	if a.limit > 0 {
		capped = scores.Div(a.limit).Tanh().Mul(a.limit)
	}
	if queries, keys := a.q.Dim(2), a.k.Dim(2); a.causal {
		a.only(ops.Tri(a.q.Graph(), queries, keys, keys.Sub(queries)))
	}
	masked := capped
	if a.mask.DType() == graph.Bool {
		masked = ops.Where(fitted(a.mask, capped.Shape()), capped, math.Inf(-1))
	} else if a.mask.DType() != 0 {
		masked = capped.Add(fitted(a.mask, capped.Shape()))
	}
	sink := cmp.Or(a.sink, a.q.Scalar(math.Inf(-1)))
	peak := masked.Max(-1, ops.KeepDims).Maximum(sink).Detach()
	blind := peak.Equal(math.Inf(-1))
	peak = ops.Where(blind, 0, peak)
	terms := masked.Sub(peak).Exp()
	weights := terms.Div(ops.Where(blind, 1, terms.Sum(-1, ops.KeepDims).Add(sink.Sub(peak).Exp())))
	return []tensor{scoreStage: scores, cappedStage: capped, maskedStage: masked, weightStage: weights}
}

func rotaryEmbedding(c *call) tensor {
	x, size := c.heads(0, "num_heads"), shape.Const(c.int("rotary_embedding_dim", 0))
	if size.Is(0) {
		size = x.Dim(-1)
	}
	table := func(i int) tensor {
		if c.given(3) {
			return c.ranked(i, 2, 2).Take(0, c.ranked(3, 2, 2))
		}
		return c.ranked(i, 3, 3)
	}
	half := size.Div(shape.Const(2))
	return c.merged(rotated(x, table(1).Narrow(-1, 0, half), table(2).Narrow(-1, 0, half), c.flag("interleaved")))
}

// rotated turns the leading pairs of each head by the angles in two tables, which are [batch, length, pairs].
func rotated(x, cos, sin tensor, interleaved bool) tensor {
	half := cos.Dim(-1)
	cos, sin = cos.Unsqueeze(1), sin.Unsqueeze(1)
	pairs, within := x.Narrow(-1, 0, half.Times(2)).Unflatten(-1, 2, half), -2
	if interleaved {
		pairs, within = x.Narrow(-1, 0, half.Times(2)).Unflatten(-1, half, 2), -1
	}
	a, b := pairs.At(within, 0), pairs.At(within, 1)
	turned := ops.Stack(within, a.Mul(cos).Sub(b.Mul(sin)), a.Mul(sin).Add(b.Mul(cos))).Flatten(-2)
	return concat(-1, []tensor{turned, x.Slice(-1, half.Times(2), nil)})
}
