package ops

import "github.com/weft-tensor/weft/graph"

// WithGradientOf returns t's value with the gradient of other, which has the same dtype and shape and is
// not computed unless that gradient needs it. x.Round().WithGradientOf(x) is a straight-through estimator.
func (t Tensor) WithGradientOf(other Tensor) Tensor {
	if other = t.alike(other); !mayEqual(t.dims(), other.dims()) {
		return t.Errorf("%v cannot take the gradient of %v", t, other)
	}
	if !t.DType().IsFloat() {
		return t
	}
	return t.add(graph.Select, graph.Attrs{Name: graph.Surrogate}, t.operand(graph.Bool, true), t, other)
}
