package ops

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// Groups describes the distinct elements or slices of a tensor. A run computes only the fields that are used.
type Groups struct {
	Values  Tensor // in ascending order
	First   Tensor // for each of Values, the int64 place at which it first occurs
	Counts  Tensor // for each of Values, how often it occurs, in int64
	Inverse Tensor // for each place, which of Values it holds, in int64
	Order   Tensor // the int64 places, group by group
	Bounds  Tensor // where each group begins in Order, and then where the last ends, in int64
}

// Unique groups the equal elements of t, whose places count in row-major order. Each NaN is a group of its own.
func (t Tensor) Unique() Groups {
	t = t.reshape(shape.Shape{t.Size()})
	return t.Sort(0).groups(t.ArgSort(0))
}

// UniqueAlong groups the equal slices of t along an axis, and orders them as a dictionary does.
func (t Tensor) UniqueAlong(axis int) Groups {
	slabs := t.MoveAxis(axis, 0)
	n := slabs.Dim(0)
	columns := slabs.Detach().reshape(shape.Shape{n, slabs.dims()[min(1, slabs.Rank()):].Size()}).Transpose()
	order, _ := ScanBackward(0, t.iota(graph.Int64, n), columns, func(order, column Tensor) (Tensor, []Tensor) {
		return order.Take(0, column.Take(0, order).ArgSort(0)), nil
	})
	groups := slabs.Take(0, order).groups(order)
	groups.Values = groups.Values.MoveAxis(0, axis)
	return groups
}

// groups finds the runs of equal slices along axis 0, which is sorted. Each came from the place that order gives.
func (t Tensor) groups(order Tensor) Groups {
	n := t.Dim(0)
	differs := t.NotEqual(t.Pad(0, 1, 0).Narrow(0, 0, n))
	if t.Rank() > 1 {
		differs = differs.Any(t.everyAxis()[1:]...)
	}
	begins := differs.Or(t.iota(dtypes.Counting(n), n).Equal(0))
	starts := begins.truePlaces()
	bounds := Concat(0, starts, Full(t.g, starts.DType(), n, 1))
	ends := bounds.Narrow(0, 1, starts.Size())
	return Groups{
		Values:  t.Take(0, starts),
		First:   order.Take(0, starts),
		Counts:  ends.Sub(starts).Cast(graph.Int64),
		Inverse: Zeros(t.g, graph.Int64, n).Scatter(0, order, begins.CumSum(0).Sub(1)),
		Order:   order,
		Bounds:  bounds.Cast(graph.Int64),
	}
}

// Reduce accumulates the values of each group, as ReduceSegments does. Their axis 0 has a place for each that was grouped.
func (g Groups) Reduce(a Accumulator, values Tensor) Tensor {
	return g.inOrder(values).ReduceSegments(a, 0, g.Bounds)
}

// Mean returns the mean of each group's values, which are as for Reduce.
func (g Groups) Mean(values Tensor) Tensor { return g.inOrder(values).MeanSegments(0, g.Bounds) }

func (g Groups) inOrder(values Tensor) Tensor {
	values = g.Order.Scalar(values)
	same := shape.Condition{A: values.Dim(0), B: g.Order.Size()}
	return values.Require(same, "%v does not have a place for each of %v keys", values, g.Order.Size()).Take(0, g.Order)
}
