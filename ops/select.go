package ops

import (
	"math"
	"math/bits"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// TopK returns the k largest elements along an axis, in the order of SortDescending, and their int64 indices.
// If k is at most graph.MostRanked in every run, a t that is computed is ranked meanwhile, and need not be stored.
func (t Tensor) TopK(axis int, k any) (values, indices Tensor) { return t.firstK(axis, k, true) }

// BottomK returns the k smallest elements along an axis, in the order of Sort, and their int64 indices.
func (t Tensor) BottomK(axis int, k any) (values, indices Tensor) { return t.firstK(axis, k, false) }

func (t Tensor) firstK(axis int, k any, descending bool) (values, indices Tensor) {
	const worthwhile = 32 // from this many elements for each one that is chosen, it pays to sort only the contenders
	size, count := t.Dim(axis), t.size(k)
	if needs := new(shape.Conditions); !needs.AtMost(zero, count) || !needs.AtMost(count, size) {
		t = t.Errorf("cannot choose %v elements along axis %d of %v", count, axis, t.dims())
	}
	first := func(x Tensor, axis int) Tensor { return x.sort(graph.ArgSort, axis, descending).Narrow(axis, 0, count) }
	if sizes, static := (shape.Shape{size, count}).Ints(); static && t.Err() == nil && sizes[1] > t.node.RankLimit() && sizes[0]/sizes[1] >= worthwhile && t.Rank() < shape.MaxRank-1 {
		rows := t.Detach().MoveAxis(axis, -1)
		places := rows.contenders(sizes[0], sizes[1], descending)
		indices = places.Gather(-1, first(rows.Gather(-1, places), -1)).Cast(graph.Int64).MoveAxis(-1, axis)
	} else {
		indices = first(t, axis)
	}
	return t.Gather(axis, indices), indices
}

// contenders returns, in order, a few of the n places on the last axis, among which are the first k.
// Cut into runs, those can lie only in the k runs with the best leaders, or in what is left over.
func (t Tensor) contenders(n, k int, descending bool) Tensor {
	run, dtype := 1<<(bits.Len(uint(n/k))/2-1), dtypes.Counting(shape.Const(n))
	runs := t.Narrow(-1, 0, n-n%run).Unflatten(-1, n/run, run)
	leaders := runs.Max(-1)
	if !descending {
		if leaders = runs.Min(-1); t.DType().IsFloat() { // NaN sorts last
			leaders = Choose(runs.IsNaN().All(-1), leaders, Choose(runs.IsNaN(), math.Inf(1), runs).Min(-1))
		}
	}
	best := leaders.sort(graph.ArgSort, -1, descending).Narrow(-1, 0, k).Cast(dtype).Sort(-1)
	places := best.Mul(run).Unsqueeze(-1).Add(t.iota(dtype, shape.Const(run))).Flatten(-2)
	left := t.iota(dtype, shape.Const(n%run)).Add(n - n%run)
	return Concat(-1, places, left.Expand(t.dims().With(t.Rank()-1, shape.Const(n%run))))
}
