package nn

import (
	"cmp"
	"math"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// AttentionOptions say which keys a query sees, and how its scores are scaled.
type AttentionOptions struct {
	// Mask broadcasts to [..., heads, queries, keys]. Bools are true where
	// a query sees a key, and floats are added to the scores.
	Mask ops.Tensor
	// Causal hides each query's later keys. The last query lines up with the last key, as a cache needs.
	Causal bool
	// Scale multiplies the scores. By default it is one over the square root of a head's size.
	Scale float64
	// Dropout is the share of the attention weights to drop, at random from Key.
	Dropout float64
	Key     ops.Key
}

// Attention returns softmax(q·kᵀ * scale) · v. The queries are [..., heads, queries, size], the keys
// [..., keyHeads, keys, size] and the values [..., keyHeads, keys, any size]. Each key head
// serves heads/keyHeads neighbouring heads. A query that sees no key gives zeros.
func Attention(q, k, v ops.Tensor, o AttentionOptions) ops.Tensor {
	if k, v = q.Scalar(k), q.Scalar(v); k.DType() != q.DType() || v.DType() != q.DType() || min(q.Rank(), k.Rank(), v.Rank()) < 2 {
		return q.Errorf("queries %v, keys %v and values %v need one dtype, and two axes or more", q, k, v)
	}
	if min(q.Rank(), k.Rank()) > 2 && !k.Dim(-3).Is(1) && !q.Dim(-3).Is(1) && k.Dim(-3) != q.Dim(-3) {
		if keyHeads, constant := k.Dim(-3).Int(); constant {
			return groupedAttention(q, k, v, keyHeads, o)
		}
	}
	scores, visible := o.hide(o.scaled(floats(q).MatMul(floats(k).SwapAxes(-1, -2)), q.Dim(-1)))
	peak := scores.Max(-1, ops.KeepDims).Detach()
	mayBeBlind := o.mayHideAll(q.Dim(-2), k.Dim(-2))
	if mayBeBlind {
		peak = ops.Choose(peak.Equal(math.Inf(-1)), 0, peak)
	}
	weights := scores.Sub(peak).Exp()
	if given(visible) { // they are zero already, but this lets the compiler skip them
		weights = ops.Choose(visible, weights, 0)
	}
	total := weights.Sum(-1, ops.KeepDims)
	if mayBeBlind {
		total = compose.Divisor(total)
	}
	return Dropout(weights, o.Key, o.Dropout).MatMul(floats(v)).Div(total).Cast(q.DType())
}

// groupedAttention gives the heads that share a key head an axis of their own, along which the keys broadcast.
func groupedAttention(q, k, v ops.Tensor, keyHeads int, o AttentionOptions) ops.Tensor {
	switch {
	case o.Mask.Rank() < 3:
	case o.Mask.Dim(-3).Is(1):
		o.Mask = o.Mask.Unsqueeze(-3)
	default:
		o.Mask = o.Mask.Unflatten(-3, keyHeads, perGroup(q, q.Dim(-3), keyHeads))
	}
	return Attention(inGroups(q, -3, keyHeads), k.Unsqueeze(-3), v.Unsqueeze(-3), o).Flatten(-4, -3)
}

func (o AttentionOptions) scaled(scores ops.Tensor, headSize shape.Dim) ops.Tensor {
	if size, constant := headSize.Int(); constant || o.Scale != 0 {
		return scores.Mul(cmp.Or(o.Scale, 1/math.Sqrt(float64(max(size, 1)))))
	}
	return scores.Mul(scores.Scalar(headSize).Rsqrt())
}

// hide applies the masks. It also returns the bools of the scores that are left, or None if nothing selects.
func (o AttentionOptions) hide(scores ops.Tensor) (masked, visible ops.Tensor) {
	if queries, keys := scores.Dim(-2), scores.Dim(-1); o.Causal && !queries.Is(1) {
		visible = ops.Tri(scores.Graph(), queries, keys, keys.Sub(queries))
	}
	switch mask := o.Mask; {
	case !given(mask):
	case scores.Scalar(mask).Expand(scores.Shape()).DType() != graph.Bool:
		scores = scores.Add(compose.Wide(mask))
	case given(visible):
		visible = visible.And(mask)
	default:
		visible = mask
	}
	if given(visible) {
		scores = ops.Choose(visible, scores, math.Inf(-1))
	}
	return scores, visible
}

// mayHideAll reports whether some query may be left with no key.
func (o AttentionOptions) mayHideAll(queries, keys shape.Dim) bool {
	enough := keys.Sub(queries).NonNegative() || !o.Causal && keys.Plus(-1).NonNegative()
	return given(o.Mask) || !enough
}

// SplitHeads turns [..., length, heads*size] into [..., heads, length, size].
func SplitHeads(x ops.Tensor, heads int) ops.Tensor { return inGroups(x, -1, heads).SwapAxes(-2, -3) }

// MergeHeads undoes SplitHeads.
func MergeHeads(x ops.Tensor) ops.Tensor { return x.SwapAxes(-2, -3).Flatten(-2) }
