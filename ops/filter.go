package ops

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// Filter is NumPy's t[mask]. The bool mask has t's first axes, which become one, with a place for each true element, in row-major order.
func (t Tensor) Filter(mask Tensor) Tensor {
	if mask = t.Scalar(mask); mask.DType() != graph.Bool || mask.Rank() > t.Rank() {
		return t.Errorf("%v is not a mask of bools for the first axes of %v", mask, t)
	}
	for axis, size := range mask.dims() {
		t = t.Require(shape.Condition{A: t.Dim(axis), B: size}, "the mask %v does not have the first axes of %v", mask, t)
	}
	return t.reshape(slices.Concat(shape.Shape{mask.Size()}, t.dims()[mask.Rank():])).Take(0, mask.truePlaces())
}

// Compress keeps the places along an axis at which a vector of bools, as long as that axis, is true.
func (t Tensor) Compress(axis int, mask Tensor) Tensor {
	const misfit = "%v is not a vector of bools as long as axis %d of %v"
	if mask = t.Scalar(mask); mask.DType() != graph.Bool || mask.Rank() != 1 {
		return t.Errorf(misfit, mask, axis, t)
	}
	return t.Require(shape.Condition{A: t.Dim(axis), B: mask.Size()}, misfit, mask, axis, t).Take(axis, mask.truePlaces())
}

// NonZero returns the int64 indices of the elements that are true or not zero, in row-major order: a row of t.Rank() indices for each.
func (t Tensor) NonZero() Tensor {
	places := t.Cast(graph.Bool).truePlaces()
	if t.Rank() == 0 || !t.ok() {
		return Zeros(t.g, graph.Int64, places.Size(), 0)
	}
	columns := make([]Tensor, t.Rank())
	for axis := t.Rank() - 1; axis > 0; axis-- {
		outer := places.binary(graph.Div, t.Dim(axis))
		columns[axis], places = places.Sub(outer.Mul(t.Dim(axis))), outer
	}
	columns[0] = places
	return Stack(1, columns...).Cast(graph.Int64)
}

// truePlaces returns the row-major places of the true elements. Those of each block are counted first, so that threads can share the blocks.
func (t Tensor) truePlaces() Tensor {
	const longest = 4096
	n := t.Size()
	_, most := n.Range()
	block := min(max(most, 2), longest)
	flags, blocks := t.reshape(shape.Shape{n}), n.CeilDiv(shape.Const(block))
	counts := flags.Cast(graph.Int32).Pad(0, 0, blocks.Times(block).Sub(n)).reshape(shape.Shape{blocks, shape.Const(block)}).reduce(graph.Add, []int{1})
	count := t.Sum().asSize(n) // as a user would count them, so that the size is the same symbol
	starts := counts.CumSum(0).Sub(counts.Cast(graph.Int64))
	return t.add(graph.Compress, graph.Attrs{Step: block, Count: count}, t.iota(dtypes.Counting(n), n), flags, starts)
}

// repeatEach repeats each place along an axis as often as a vector of integers says.
func (t Tensor) repeatEach(axis int, counts Tensor) Tensor {
	const misfit = "%v is not an integer for each place on axis %d of %v"
	if counts = t.Scalar(counts); !counts.DType().IsInteger() || counts.Rank() != 1 {
		return t.Errorf(misfit, counts, axis, t)
	}
	t = t.Require(shape.Condition{A: t.Dim(axis), B: counts.Size()}, misfit, counts, axis, t)
	counts = counts.Cast(graph.Int64)
	least := counts.Min()
	total, dtype := Choose(least.Less(0), least, counts.Sum()).AsSize(), dtypes.Counting(counts.Size())
	ended := Zeros(t.g, dtype, total.Plus(1)).ScatterAdd(0, counts.CumSum(0), 1)
	return t.Take(axis, ended.Narrow(0, 0, total).scan(graph.Add, 0))
}
