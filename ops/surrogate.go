package ops

import "github.com/weft-tensor/weft/graph"

// surrogate names the Select that WithGradientOf makes. Its condition is always
// true, so to the compiler it is plainly t, and the surrogate is dead.
const surrogate = "surrogate"

// WithGradientOf returns t's value with the gradient of other, which has the same dtype and shape and is
// not computed unless that gradient needs it. x.Round().WithGradientOf(x) is a straight-through estimator.
func (t Tensor) WithGradientOf(other Tensor) Tensor {
	if other = t.alike(other); !mayEqual(t.dims(), other.dims()) {
		return t.Errorf("%v cannot take the gradient of %v", t, other)
	}
	if !t.DType().IsFloat() {
		return t
	}
	return t.add(graph.Select, graph.Attrs{Name: surrogate}, t.operand(graph.Bool, true), t, other)
}

// HasSurrogate reports whether WithGradientOf made t. Its node's last operand is then the tensor whose gradient it has.
func (t Tensor) HasSurrogate() bool {
	return t.node != nil && t.node.Op == graph.Select && t.node.Attrs.Name == surrogate
}
