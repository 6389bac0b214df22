package ops

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
)

// ReduceSegments accumulates runs of places along an axis: place i of the result takes those from bounds[i] up to
// bounds[i+1], and is the initial value if there are none. The integer bounds are a vector, or have t's rank and broadcast
// to it on the other axes. A run fails unless they ascend from 0 or more to at most the axis' size.
// The accumulator is not Copy or Eq. As in Sum, arithmetic on integers and bools has 64 bits.
func (t Tensor) ReduceSegments(a Accumulator, axis int, bounds Tensor) Tensor {
	switch {
	case !t.resolve(&axis) || !t.accepts(a):
		return t.none()
	case a == Copy || a == Eq:
		return t.Errorf("cannot reduce segments with Copy or Eq")
	case a == Sub:
		sums := t.ReduceSegments(Add, axis, bounds)
		return sums.Scalar(0).Sub(sums)
	case a.isArithmetic():
		t = t.Cast(dtypes.Summing(t.DType()))
	}
	return t.add(graph.Segments, graph.Attrs{Axis: axis, Combine: a.primitive()}, t, t.boundsAlong(axis, bounds))
}

// MeanSegments is Mean over the segments of ReduceSegments. That of an empty one is NaN.
func (t Tensor) MeanSegments(axis int, bounds Tensor) Tensor {
	if !t.resolve(&axis) {
		return t.none()
	}
	t = t.Cast(dtypes.Averaging(t.DType()))
	bounds = t.boundsAlong(axis, bounds)
	sums := t.Cast(dtypes.Working(t.DType())).ReduceSegments(Add, axis, bounds)
	count := sums.Dim(axis)
	return sums.Div(bounds.Narrow(axis, 1, count).Sub(bounds.Narrow(axis, 0, count)).Cast(sums.DType())).Cast(t.DType())
}

func (t Tensor) boundsAlong(axis int, bounds Tensor) Tensor {
	if bounds = t.Scalar(bounds); !bounds.DType().IsInteger() {
		return t.Errorf("the bounds %v are not integers", bounds)
	}
	if bounds.Rank() == 1 {
		return t.along(axis, bounds)
	}
	return bounds
}

// SegmentIDs takes t as the bounds of ReduceSegments along an axis of the given size, and says which segment
// each place on that axis is in, in int64. A place that is in none gets the number of segments.
func (t Tensor) SegmentIDs(axis int, size any) Tensor {
	if !t.resolve(&axis) {
		return t.none()
	}
	n, count := t.size(size), t.Dim(axis).Plus(-1)
	dtype := dtypes.Counting(n.Max(count).Plus(1))
	unit := Full(t.g, dtype, 1, t.dims().With(axis, n))
	lengths := t.add(graph.Segments, graph.Attrs{Axis: axis, Combine: graph.Add}, unit, unit.boundsAlong(axis, t)) // which checks the bounds
	ends := t.Narrow(axis, 0, count).Cast(dtype).Add(lengths).Maximum(0).Minimum(n)
	ended := Zeros(t.g, dtype, t.dims().With(axis, n.Plus(1))).ScatterAdd(axis, ends, 1).Narrow(axis, 0, n).scan(graph.Add, axis)
	places := t.along(axis, t.iota(dtype, n))
	return Choose(places.Less(t.Narrow(axis, 0, 1).Cast(dtype)), count, ended).Cast(graph.Int64)
}
