package grad

import (
	"math"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

// The compiler skips the terms of a sum that a mask on indices makes zero, if the mask is the last
// thing done to them. These rules keep it last, so that causal attention does half the work backward too.

// maskOf returns the condition of a select between a tensor and 0, or else nil.
func maskOf(n *graph.Node) *graph.Node {
	if n != nil && n.Op == graph.Select && n.Args[2].Op == graph.Literal && n.Args[2].Attrs.Scalar.Float64() == 0 && !n.HasSurrogate() {
		return n.Args[0]
	}
	return nil
}

// keepWhere zeroes g outside a mask.
func keepWhere(mask, g ops.Tensor) ops.Tensor {
	if maskOf(g.Node()) == mask.Node() {
		return g
	}
	return ops.Where(mask, g, 0)
}

// times returns g*factor. A finite number goes inside g's mask.
func times(g, factor ops.Tensor) ops.Tensor {
	n, mask := factor.Node(), maskOf(g.Node())
	if mask != nil && n.Op == graph.Literal && math.Abs(n.Attrs.Scalar.Float64()) <= math.MaxFloat64 {
		return ops.Where(ops.Wrap(mask), ops.Wrap(g.Node().Args[1]).Mul(factor), 0)
	}
	return g.Mul(factor)
}

// masksExp reports whether n is a masked exponential. That is its own derivative, so the unmasked one need not be kept.
func (s sweep) masksExp(n *graph.Node) bool {
	return maskOf(n) != nil && n.Args[1].Op == graph.Exp && !s.of(n.Args[1]).wanted && !s.of(n.Args[2]).wanted
}
