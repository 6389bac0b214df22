package grad

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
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
	won := attains(x, s.y)
	return ops.Where(won, s.g.Cast(tally(x)).Div(won.Cast(tally(x)).Sum(append(slices.Clip(axes), ops.KeepDims)...).Maximum(1)).Cast(s.DType), 0)
}

// attains reports which elements gave a maximum or a minimum. They share its gradient evenly.
func attains(x, extreme ops.Tensor) ops.Tensor { return x.Equal(extreme).Or(x.IsNaN()) }

// tally returns a float dtype in which to count elements of x.
func tally(x ops.Tensor) graph.DType {
	if x.DType().Size() < 4 {
		return graph.Float32
	}
	return x.DType()
}

// productOfOthers multiplies what comes before each element by what comes after it. It never divides, so zeros are safe.
func productOfOthers(x ops.Tensor, axes []int) ops.Tensor {
	order := append(otherAxes(x.Rank(), axes), axes...)
	moved := x.Permute(order...)
	rows := moved.Flatten(-len(axes))
	before := func(t ops.Tensor) ops.Tensor { return t.PadWith(-1, 1, 0, 1).Narrow(-1, 0, t.Dim(-1)).CumProd(-1) }
	return before(rows).Mul(before(rows.Flip(-1)).Flip(-1)).Reshape(moved.Shape()).Permute(inverse(order)...)
}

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
	fromEnd := func(g ops.Tensor) ops.Tensor {
		return stretch(g, axis, s.Shape[axis]).Flip(axis).CumSum(axis).Flip(axis)
	}
	switch s.Attrs.Combine {
	case graph.Add:
		return fromEnd(s.g)
	case graph.Mul: // each product is divided by x, except at the first zero, which is left out of it instead
		isZero := x.Equal(0)
		firstZero := isZero.And(isZero.CumSum(axis).Equal(1))
		skipping := fromEnd(s.g.Mul(ops.Where(firstZero, 1, x).CumProd(axis)))
		return ops.Where(firstZero, skipping, fromEnd(s.g.Mul(s.y)).Div(ops.Where(isZero, 1, x)))
	}
	latest := ops.Where(attains(x, s.y), places(x, axis, s.Shape[axis]), 0).CumMax(axis)
	return scatterAdd(x.FullLike(0), axis, latest, s.g.Expand(s.Shape))
}

// places counts up to size along one axis of a tensor of t's rank.
func places(t ops.Tensor, axis int, size shape.Dim) ops.Tensor {
	dtype := graph.Int64
	if _, most := size.Range(); most < 1<<30 {
		dtype = graph.Int32
	}
	return ops.Arange(t.Graph(), dtype, size).Reshape(ones(t.Rank()).With(axis, size))
}
