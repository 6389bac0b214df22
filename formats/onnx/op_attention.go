package onnx

import (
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
			"is_causal q_num_heads kv_num_heads qk_matmul_output_mode scale softcap softmax_precision=type",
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

func attention(c *call) tensor {
	q, k, v, past := c.heads(0, "q_num_heads"), c.heads(1, "kv_num_heads"), c.heads(2, "kv_num_heads"), zero
	if c.given(4) || c.given(5) {
		k, v, past = ops.Concat(2, c.in(4), k), ops.Concat(2, c.in(5), v), c.in(4).Dim(2)
	}
	c.also(k, v)
	q = c.precise(q, "softmax_precision")
	k, v = k.Cast(q.DType()), v.Cast(q.DType())
	o := c.masks(q, k.Dim(2), past)
	o.Scale = c.float("scale", 0)
	if c.float("softcap", 0) > 0 || c.wants(3) || c.has("scale") && o.Scale == 0 {
		return c.merged(c.stagedAttention(q, k, v, o))
	}
	return c.merged(nn.Attention(q, k, v, o))
}

// masks gathers the mask, the causal rule and the lengths.
func (c *call) masks(q tensor, keys, past shape.Dim) (o nn.AttentionOptions) {
	hide := func(visible tensor) {
		switch o.Mask.DType() {
		case 0:
			o.Mask = visible
		case graph.Bool:
			o.Mask = o.Mask.And(visible)
		default:
			o.Mask = ops.Where(visible, o.Mask, math.Inf(-1))
		}
	}
	if c.given(3) {
		var hidden any = false
		if o.Mask = c.ranked(3, 1, 4); o.Mask.DType() != graph.Bool {
			o.Mask, hidden = o.Mask.Cast(q.DType()), math.Inf(-1)
		}
		if c.opset >= 24 {
			o.Mask = o.Mask.PadWith(-1, 0, keys.Sub(o.Mask.Dim(-1)), hidden)
		}
	}
	if c.given(6) {
		hide(c.arange(graph.Int64, keys).Less(along(c.in(6), 0, 4)))
	}
	// Here the first query lines up with the first new key, and in nn the last with the last.
	if o.Causal = c.flag("is_causal") && keys == past.Add(q.Dim(2)); c.flag("is_causal") && !o.Causal {
		hide(ops.Tri(c.g, q.Dim(2), keys, past))
	}
	return o
}

// stagedAttention writes attention out, for a node that caps its scores or returns them.
func (c *call) stagedAttention(q, k, v tensor, o nn.AttentionOptions) tensor {
	sharing := q.Dim(1).Div(k.Dim(1))
	k, v = k.Repeat(1, sharing), v.Repeat(1, sharing)
	scale := q.Scalar(o.Scale)
	if !c.has("scale") {
		scale = q.Scalar(q.Dim(-1)).Rsqrt()
	}
	scores := q.MatMul(k.SwapAxes(-1, -2)).Mul(scale)
	masked := scores
	if o.Mask.DType() == graph.Bool {
		masked = ops.Where(o.Mask, masked, math.Inf(-1))
	} else if o.Mask.DType() != 0 {
		masked = masked.Add(o.Mask)
	}
	if o.Causal {
		masked = ops.Where(ops.Tri(c.g, q.Dim(2), k.Dim(2), k.Dim(2).Sub(q.Dim(2))), masked, math.Inf(-1))
	}
	capped, logits := masked, masked
	if limit := c.float("softcap", 0); limit > 0 {
		capped = masked.Div(limit).Tanh().Mul(limit)
		logits = ops.Where(masked.Equal(math.Inf(-1)), masked, capped) // or the cap would let hidden keys through
	}
	weights := logits.Softmax(-1)
	stages, mode := []tensor{scores, masked, capped, weights}, c.int("qk_matmul_output_mode", 0)
	require(mode >= 0 && mode < len(stages), "there is no qk_matmul_output_mode %d", mode)
	c.also(stages[mode].Cast(c.in(0).DType()))
	return weights.MatMul(v)
}

func rotaryEmbedding(c *call) tensor {
	x, size := wide(c.heads(0, "num_heads")), shape.Const(c.int("rotary_embedding_dim", 0))
	if size.Is(0) {
		size = x.Dim(-1)
	}
	half := size.Div(shape.Const(2))
	table := func(i int) tensor {
		if c.given(3) {
			return wide(c.ranked(i, 2, 2)).Take(0, c.ranked(3, 2, 2)).Narrow(-1, 0, half).Unsqueeze(1)
		}
		return wide(c.ranked(i, 3, 3)).Narrow(-1, 0, half).Unsqueeze(1)
	}
	cos, sin := table(1), table(2)
	pairs, within := x.Narrow(-1, 0, size).Unflatten(-1, 2, half), -2
	if c.flag("interleaved") {
		pairs, within = x.Narrow(-1, 0, size).Unflatten(-1, half, 2), -1
	}
	a, b := pairs.At(within, 0), pairs.At(within, 1)
	turned := ops.Stack(within, a.Mul(cos).Sub(b.Mul(sin)), a.Mul(sin).Add(b.Mul(cos))).Flatten(-2)
	return c.merged(concat(-1, []tensor{turned, x.Slice(-1, size, nil)}))
}
