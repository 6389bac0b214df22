package ops

import (
	"math/bits"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// SearchSorted returns, for each of the values, the first place in t at which it could be inserted and keep t in order: how many
// elements are less. The result is int64, with the values' shape. t must be ordered along its last axis as Sort orders it, with NaN last.
// If it has other axes, they broadcast with all but the last of the values', and each row is searched for its own.
func (t Tensor) SearchSorted(values Tensor) Tensor {
	return t.bisect(values, func(element, value Tensor) Tensor { return value.LessEqual(element).Or(element.IsNaN()) })
}

// SearchSortedRight is SearchSorted that returns the last such place: how many elements are less or equal.
func (t Tensor) SearchSortedRight(values Tensor) Tensor {
	return t.bisect(values, func(element, value Tensor) Tensor { return element.LessEqual(value).Or(value.IsNaN()).Not() })
}

// bisect counts the elements of a row before the first that follows a value. It finds one bit of the count in each step.
func (t Tensor) bisect(values Tensor, follows func(element, value Tensor) Tensor) Tensor {
	switch values = t.Scalar(values); {
	case !t.ok() || !values.ok():
		return t.none()
	case t.Rank() == 0 || t.Rank() > 1 && t.Rank() != values.Rank() || t.DType() != values.DType():
		return t.Errorf("cannot search %v for %v: they need one dtype, and one rank unless the first is a vector", t, values)
	}
	t, values = t.Detach(), values.Detach()
	n, places := t.Dim(-1), graph.Uint64
	if dtypes.Counting(n) == graph.Int32 {
		places = graph.Uint32
	}
	look, none := t.Take, Zeros(t.g, places, values.dims())
	if t.Rank() > 1 {
		look, none = t.Gather, none.Add(Zeros(t.g, places, t.dims().With(t.Rank()-1, one)))
	}
	steps, last := bitLength(n), Full(t.g, places, n.Plus(-1).Max(zero))
	strides := Ones(t.g, places).ShiftLeft(t.iota(places, steps).Flip(0))
	count, _ := Scan(0, none, strides, func(count, stride Tensor) (Tensor, []Tensor) {
		place := count.Add(stride.Sub(1)).Minimum(last)
		return Choose(follows(look(-1, place), values), count, place.Add(1)), nil
	})
	return count.Cast(graph.Int64)
}

// bitLength returns how many bits a size has.
func bitLength(n shape.Dim) (length shape.Dim) {
	_, most := n.Range()
	for bit := range bits.Len(uint(min(max(most, 0), shape.MaxElements))) {
		length = length.Add(n.Div(shape.Const(1 << bit)).Min(one))
	}
	return length
}
