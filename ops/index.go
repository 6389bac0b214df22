package ops

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// Take picks along an axis, which the axes of the integer indices replace: table.Take(0, ids)
// looks up rows. A negative index counts from the end, and one out of range fails the run.
func (t Tensor) Take(axis int, indices Tensor) Tensor {
	if indices = t.Scalar(indices); !t.resolve(&axis) {
		return t.none()
	}
	before, after := t.dims()[:axis], t.dims()[axis+1:]
	spread := max(indices.Rank(), 1)
	source := t.reshape(slices.Concat(t.dims()[:axis+1], ones(spread-1), after))
	places := indices.reshape(slices.Concat(ones(len(before)+spread-indices.Rank()), indices.dims(), ones(len(after))))
	return source.Gather(axis, places).reshape(slices.Concat(before, indices.dims(), after))
}

// Gather picks along an axis with integer indices of t's rank, as NumPy's take_along_axis does:
// on axis 1, result[i,j] is t[i, indices[i,j]]. The other axes broadcast. Indices are as for Take.
func (t Tensor) Gather(axis int, indices Tensor) Tensor {
	indices = t.Scalar(indices)
	t.resolve(&axis)
	return t.add(graph.Gather, graph.Attrs{Axis: axis}, t, indices)
}

// Scatter returns t with updates put where Gather would pick: on axis 1, result[i, indices[i,j]]
// is updates[i,j]. Indices of rank 1 lie along the axis, and so place whole slices. Indices
// and updates broadcast. Where an index repeats, the last update wins.
func (t Tensor) Scatter(axis int, indices Tensor, updates any) Tensor {
	return t.ScatterWith(Copy, axis, indices, updates)
}

// ScatterAdd is Scatter that adds each update to the element at its place.
func (t Tensor) ScatterAdd(axis int, indices Tensor, updates any) Tensor {
	return t.ScatterWith(Add, axis, indices, updates)
}

// ScatterWith is Scatter that accumulates each update into its place, with any accumulator but Eq.
func (t Tensor) ScatterWith(a Accumulator, axis int, indices Tensor, updates any) Tensor {
	indices, values := t.Scalar(indices), t.Scalar(updates)
	if !t.resolve(&axis) || !t.accepts(a) || a == Eq {
		return t.Errorf("cannot scatter with Eq")
	}
	places := indices
	if indices.Rank() == 1 {
		places = t.along(axis, indices)
	}
	var needs shape.Conditions
	both, err := needs.Broadcast(places.dims(), values.dims())
	if err == nil {
		both, err = needs.Broadcast(t.dims().With(axis, one), both)
	}
	if err != nil || places.Rank() != t.Rank() || len(both) != t.Rank() || !mayEqual(both.With(axis, t.Dim(axis)), t.dims()) {
		return t.Errorf("indices %v and updates %v do not fit axis %d of %v", indices.dims(), values.dims(), axis, t.dims())
	}
	if a == Sub {
		a, values = Add, values.Neg()
	}
	return t.add(graph.Scatter, graph.Attrs{Axis: axis, Combine: a.primitive()}, t, places, values.expand(both))
}

// OneHot adds a last axis of size classes, which holds 1 at each integer of t and 0
// elsewhere. An integer that is negative or too large gives all zeros.
func (t Tensor) OneHot(dtype graph.DType, classes any) Tensor {
	if !t.DType().IsInteger() {
		return t.Errorf("%v is not of integers", t)
	}
	n := t.size(classes)
	if t.DType().Size() < 8 {
		t = t.Cast(dtypes.Counting(n))
	}
	return t.Unsqueeze(-1).Equal(t.iota(t.DType(), n)).Cast(dtype)
}

// Bincount returns how often each integer below bins occurs among t's elements, in int64. As with OneHot,
// one that is negative or too large counts nowhere. For sums of weights, use ScatterAdd.
func (t Tensor) Bincount(bins any) Tensor {
	if !t.DType().IsInteger() {
		return t.Errorf("%v is not of integers", t)
	}
	n, dtype := t.size(bins), graph.Uint64
	if t = t.Require(atMost(zero, n), "there cannot be %v bins", n).Flatten(); t.DType().Size() < 8 && dtypes.Counting(n.Plus(1)) == graph.Int32 {
		dtype = graph.Uint32
	}
	return Zeros(t.g, graph.Int64, n.Plus(1)).ScatterAdd(0, t.Cast(dtype).Minimum(n), 1).Narrow(0, 0, n)
}

// Sort orders the elements along an axis, smallest first and NaN last.
func (t Tensor) Sort(axis int) Tensor { return t.sort(graph.Sort, axis, false) }

// SortDescending orders the elements along an axis, NaN first and then the largest.
func (t Tensor) SortDescending(axis int) Tensor { return t.sort(graph.Sort, axis, true) }

// ArgSort returns the int64 indices with which Gather sorts t. Equal elements keep their order.
func (t Tensor) ArgSort(axis int) Tensor { return t.sort(graph.ArgSort, axis, false) }

// ArgSortDescending is ArgSort for SortDescending. Equal elements keep their order.
func (t Tensor) ArgSortDescending(axis int) Tensor { return t.sort(graph.ArgSort, axis, true) }

func (t Tensor) sort(op graph.Op, axis int, descending bool) Tensor {
	t.resolve(&axis)
	return t.add(op, graph.Attrs{Axis: axis, Descending: descending}, t)
}
