package grad

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// zero is the cotangent that is zero everywhere. It costs no nodes, and no infinity turns it into NaN.
var zero ops.Tensor

func isZero(g ops.Tensor) bool { return g == zero }

// filled returns a cotangent as an ordinary tensor of its node's dtype and shape.
func filled(t ops.Tensor, g *graph.Graph, dtype graph.DType, sizes shape.Shape) ops.Tensor {
	switch {
	case isZero(t):
		return ops.Zeros(g, dtype, sizes)
	case slices.Equal(t.Shape(), sizes):
		return t
	}
	return t.Expand(sizes)
}

func plus(a, b ops.Tensor) ops.Tensor {
	switch {
	case isZero(a):
		return b
	case isZero(b):
		return a
	}
	return a.Add(b)
}

var one = shape.Const(1)

// withRank adds leading axes of size 1.
func withRank(t ops.Tensor, rank int) ops.Tensor {
	return reshaped(t, append(compose.Ones(rank-t.Rank()), t.Shape()...))
}

// reshaped adds no node if the shape stays, so that later rules still see how a cotangent was made.
func reshaped(t ops.Tensor, to shape.Shape) ops.Tensor {
	if slices.Equal(t.Shape(), to) {
		return t
	}
	return t.Reshape(to)
}

// isUnchanged reports whether n is a view that changes nothing.
func isUnchanged(n *graph.Node) bool {
	return n.Op == graph.Reshape && slices.Equal(n.Shape, n.Args[0].Shape)
}

// stretch expands one axis of a cotangent.
func stretch(g ops.Tensor, axis int, size shape.Dim) ops.Tensor {
	if g.Err() != nil || g.Dim(axis) == size {
		return g
	}
	return g.Expand(g.Shape().With(axis, size))
}

// sumTo undoes the broadcast of an operand of shape to. The cotangent g broadcasts to from.
func sumTo(g ops.Tensor, from, to shape.Shape) ops.Tensor {
	if isZero(g) {
		return zero
	}
	g, lead := withRank(g, len(from)), len(from)-len(to)
	var axes []int
	for axis, size := range from {
		if !size.Is(1) && (axis < lead || to[axis-lead].Is(1)) {
			g, axes = stretch(g, axis, size), append(axes, axis)
		}
	}
	if len(axes) > 0 {
		g = g.Sum(append(axes, ops.KeepDims)...)
	}
	if g.Err() != nil {
		return g
	}
	return reshaped(g, g.Shape()[lead:])
}
