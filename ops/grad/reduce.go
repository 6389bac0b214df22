package grad

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

func reduce(s step, _ int) ops.Tensor {
	x, axes := s.x(0), s.Attrs.Axes
	switch {
	case s.Attrs.Combine == graph.Add || len(axes) == 0:
		return s.g
	case s.Attrs.Combine == graph.Mul:
		return s.g.Mul(productOfOthers(x, axes))
	}
	won, wide := attains(x, s.y), dtypes.Working(s.DType)
	return ops.Choose(won, s.g.Cast(wide).Div(won.Cast(wide).Sum(append(slices.Clip(axes), ops.KeepDims)...).Maximum(1)).Cast(s.DType), 0)
}

// attains reports which elements gave a maximum or a minimum. They share its gradient evenly.
func attains(x, extreme ops.Tensor) ops.Tensor { return x.Equal(extreme).Or(x.IsNaN()) }

func otherAxes(rank int, axes []int) (others []int) {
	for axis := range rank {
		if !slices.Contains(axes, axis) {
			others = append(others, axis)
		}
	}
	return others
}

func scan(s step, _ int) ops.Tensor {
	x, axis := s.x(0), s.Attrs.Axis
	switch s.Attrs.Combine {
	case graph.Add:
		return sumFromEnd(stretch(s.g, axis, s.Shape[axis]), axis)
	case graph.Mul:
		return runningProduct(s)
	}
	latest := ops.Choose(attains(x, s.y), places(x, axis, s.Shape[axis]), 0).CumMax(axis)
	return scatterAdd(x.FullLike(0), axis, latest, s.g.Expand(s.Shape))
}

func sumFromEnd(t ops.Tensor, axis int) ops.Tensor { return t.Flip(axis).CumSum(axis).Flip(axis) }

// places counts up to size along one axis of a tensor of t's rank.
func places(t ops.Tensor, axis int, size shape.Dim) ops.Tensor {
	return ops.Arange(t.Graph(), dtypes.Counting(size), size).Reshape(compose.Ones(t.Rank()).With(axis, size))
}
