package onnx

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

// ONNX Runtime's optimiser, quantiser and model builder write attention in these forms.
func init() {
	const (
		common = "num_heads scale mask_filter_value unidirectional"
		fused  = common + " do_rotary past_present_share_buffer"
	)
	register(map[string]operator{
		"com.microsoft.Attention": {
			projectedAttention, "input weights bias mask_index past attention_bias past_sequence_length", fused + " qkv_hidden_sizes rotary_embedding_dim",
		},
		"com.microsoft.QAttention": {
			qAttention, "input weight bias input_scale weight_scale mask_index input_zero_point weight_zero_point past", fused,
		},
		"com.microsoft.MultiHeadAttention": {
			multiHeadAttention, "query key value bias key_padding_mask attention_bias past_key past_value past_sequence_length cache_indirection", common,
		},
		"com.microsoft.GroupQueryAttention": {
			groupQueryAttention, "query key value past_key past_value seqlens_k total_sequence_length cos_cache sin_cache position_ids attention_bias head_sink",
			"num_heads kv_num_heads scale softcap local_window_size do_rotary rotary_interleaved smooth_softmax qk_output",
		},
		// ONNX Runtime's kernel ignores scale, and is_packed_batching only lifts one of its checks.
		"com.microsoft.RotaryEmbedding": {
			fusedRotaryEmbedding, "input position_ids cos_cache sin_cache", "interleaved num_heads rotary_embedding_dim scale is_packed_batching",
		},
	})
}

func projectedAttention(c *call) tensor {
	x, weights := c.ranked(0, 3, 3), c.ranked(1, 2, 2)
	return c.selfAttention(weights, 3, 4, c.optional(5), func(columns func(tensor) tensor) tensor { return x.MatMul(columns(weights)) })
}

func qAttention(c *call) tensor {
	x, weights := c.coded(c.ranked(0, 3, 3), 6, -1), c.coded(c.ranked(1, 2, 2), 7, 1)
	sums := x.centred().MatMul(weights.centred())
	projected := scaledBy(sums, c.scalar(3), spread(c.in(4), sums, -1))
	return c.selfAttention(weights.codes, 5, 8, tensor{}, func(columns func(tensor) tensor) tensor { return columns(projected) })
}

// selfAttention is attention with its projections, whose weights lie side by side. project computes one, given
// a function that cuts its columns out of a tensor. The past and the present are the keys stacked on the values.
func (c *call) selfAttention(weights tensor, mask, past int, bias tensor, project func(columns func(tensor) tensor) tensor) tensor {
	if c.flag("do_rotary") { // which ONNX Runtime lacks on a CPU too
		unsupported("%s with do_rotary", c.node.Op)
	}
	if c.flag("past_present_share_buffer") && c.given(past) {
		unsupported("%s with past_present_share_buffer", c.node.Op)
	}
	sizes := c.ints("qkv_hidden_sizes")
	if width := constant(weights.Dim(1)) / 3; sizes == nil {
		sizes = []int{width, width, width}
	}
	require(len(sizes) == 3, "qkv_hidden_sizes %v needs 3 values", sizes)
	qkv := each(span(0, 3), func(i int) tensor {
		columns := func(t tensor) tensor { return t.Split(-1, sizes)[i] }
		projected := project(columns)
		if c.given(2) {
			projected = projected.Add(columns(c.ranked(2, 1, 1)))
		}
		return nn.SplitHeads(projected, c.count("num_heads"))
	})
	a, before := attender{q: qkv[0], k: qkv[1], v: qkv[2], mask: bias}, zero
	if c.given(past) {
		old := c.ranked(past, 5, 5)
		a.k, a.v, before = appended(old.At(0, 0), a.k), appended(old.At(0, 1), a.v), old.Dim(3)
	}
	if c.wants(1) {
		c.also(ops.Stack(0, a.k, a.v))
	}
	return c.paddedAttention(a, mask, before)
}

func multiHeadAttention(c *call) tensor {
	if c.given(8) || c.given(9) {
		unsupported("%s with past_sequence_length or cache_indirection", c.node.Op)
	}
	if c.in(0).Rank() == 5 || c.in(1).Rank() == 5 { // which ONNX Runtime lacks on a CPU too
		unsupported("%s with packed inputs", c.node.Op)
	}
	qkv := each(span(0, 3), func(i int) tensor {
		x := c.ranked(i, 3, 4)
		if x.Rank() == 4 { // projected by an earlier run, bias and all
			return x
		}
		if c.given(3) {
			x = x.Add(c.ranked(3, 1, 1).Narrow(0, c.in(0).Dim(2).Times(i), x.Dim(2)))
		}
		return nn.SplitHeads(x, c.count("num_heads"))
	})
	a, before := attender{q: qkv[0], k: qkv[1], v: qkv[2], mask: c.optional(5)}, zero
	if c.given(6) || c.given(7) {
		a.k, a.v, before = appended(c.ranked(6, 4, 4), a.k), appended(c.ranked(7, 4, 4), a.v), c.in(6).Dim(2)
	}
	c.also(a.k, a.v)
	return c.paddedAttention(a, 4, before)
}

// paddedAttention applies the node's scale and causal rule, and the padding mask in an input, which only lowers scores.
func (c *call) paddedAttention(a attender, mask int, past shape.Dim) tensor {
	if a.scale = c.float("scale", 0); c.given(mask) {
		penalty := ops.Where(c.visibleKeys(c.in(mask), a.k), a.q.Scalar(0), c.float("mask_filter_value", -10000))
		if present(a.mask) {
			penalty = penalty.Add(a.mask)
		}
		a.mask = penalty
	}
	if c.flag("unidirectional") && !a.q.Dim(2).Is(1) {
		a.causalAfter(past)
	}
	return nn.MergeHeads(a.attend())
}

// visibleKeys reads a length for each sample, or a flag for each key, or one for each query and key.
func (c *call) visibleKeys(mask, keys tensor) tensor {
	switch {
	case mask.Rank() == 2:
		return mask.Greater(0).Unsqueeze(1, 2)
	case mask.Rank() == 3:
		return mask.Greater(0).Unsqueeze(1)
	case mask.Rank() != 1 || !new(shape.Conditions).Equal(mask.Dim(0), keys.Dim(0)):
		unsupported("%s with the mask %v", c.node.Op, mask)
	}
	return c.arange(mask.DType(), keys.Dim(2)).Less(along(mask, 0, 4))
}

// groupQueryAttention is causal attention over a cache, in which each sample has a length of its own.
func groupQueryAttention(c *call) tensor {
	heads, keyHeads := c.count("num_heads"), c.count("kv_num_heads")
	a := attender{causal: true, scale: c.float("scale", 0), limit: c.float("softcap", 0)}
	if c.given(1) || c.given(2) {
		a.q, a.k, a.v = nn.SplitHeads(c.ranked(0, 3, 3), heads), nn.SplitHeads(c.ranked(1, 3, 3), keyHeads), nn.SplitHeads(c.ranked(2, 3, 3), keyHeads)
	} else {
		packed := nn.SplitHeads(c.ranked(0, 3, 3), heads+2*keyHeads)
		a.q, a.k, a.v = packed.Narrow(1, 0, heads), packed.Narrow(1, heads, keyHeads), packed.Narrow(1, heads+keyHeads, keyHeads)
	}
	queries := a.q.Dim(2)
	// A first prompt may be padded on the right, and so be longer than its sample.
	first := c.in(5).Reshape(a.q.Dim(0), 1).Cast(graph.Int64).Sub(queries.Plus(-1)).Maximum(0)
	length, first := c.cacheLength(queries, first)
	places := first.Add(c.arange(graph.Int64, queries))
	if c.flag("do_rotary") {
		positions := places
		if c.given(9) {
			positions = c.ranked(9, 2, 2).Narrow(1, 0, queries)
		}
		cos, sin := c.ranked(7, 2, 2).Take(0, positions), c.ranked(8, 2, 2).Take(0, positions)
		a.q, a.k = rotated(a.q, cos, sin, c.flag("rotary_interleaved")), rotated(a.k, cos, sin, c.flag("rotary_interleaved"))
	}
	keys, places := c.arange(graph.Int64, length), places.Unsqueeze(1, 3)
	cached := func(i int, fresh tensor) tensor {
		cache := ops.Zeros(c.g, fresh.DType(), fresh.Shape().With(2, length))
		if c.given(i) {
			past := pastOf(c.ranked(i, 4, 4), fresh)
			cache = ops.Where(keys.Unsqueeze(1).Less(first.Unsqueeze(2, 3)), past.Pad(2, 0, length.Sub(past.Dim(2))), 0)
		}
		return cache.Scatter(2, places, fresh)
	}
	a.k, a.v = cached(3, a.k), cached(4, a.v)
	c.also(a.k, a.v)

	if c.given(10) {
		a.mask = paddedOrCut(c.ranked(10, 4, 4), 3, length)
	}
	a.only(keys.LessEqual(places))
	if window, bounded := c.reach("local_window_size"); bounded { // the query's own key included
		a.only(keys.Greater(places.Sub(window)))
	}
	if c.given(11) {
		a.sink = along(c.ranked(11, 1, 1), 1, 4)
	} else if c.int("smooth_softmax", 0) == 1 {
		a.sink = a.q.Scalar(0)
	}
	return nn.MergeHeads(a.attend())
}

// cacheLength returns the length of GroupQueryAttention's present: the total length, unless the past has room for that.
// Where only a run knows the total, the cache grows by the queries. The run's check of that is added to first, so that it is not dead code.
func (c *call) cacheLength(queries shape.Dim, first tensor) (shape.Dim, tensor) {
	past, total := zero, c.scalar(6)
	if c.given(3) {
		past = c.ranked(3, 4, 4).Dim(2)
	}
	if n, known := c.known.single(total); known {
		return n.dim().Max(past), first
	}
	length := past.Add(queries)
	c.g.At(graph.Labelled(c.site.String()+", whose total_sequence_length must be bound, or be the past's length plus the query's"), func() {
		first = first.Add(c.checked(total.Cast(graph.Int64).Sub(length).Abs(), one))
	})
	return length, first
}

func fusedRotaryEmbedding(c *call) tensor {
	x, cos, sin, positions := c.ranked(0, 3, 4), c.ranked(2, 2, 2), c.ranked(3, 2, 2), c.in(1)
	half := cos.Dim(1)
	if c.int("rotary_embedding_dim", 0) != 0 {
		half = shape.Const(c.count("rotary_embedding_dim") / 2)
	}
	if x.Rank() == 3 && c.int("num_heads", 0) == 0 {
		x = x.Unflatten(2, -1, half.Times(2)).SwapAxes(1, 2)
	} else if x.Rank() == 3 {
		x = nn.SplitHeads(x, c.count("num_heads"))
	}
	if positions.Rank() < 2 { // the first one
		positions = positions.Reshape(1, 1).Add(c.arange(positions.DType(), x.Dim(2)))
	}
	return c.merged(rotated(x, cos.Take(0, positions).Narrow(-1, 0, half), sin.Take(0, positions).Narrow(-1, 0, half), c.flag("interleaved")))
}
