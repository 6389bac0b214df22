package ops

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// KeepDims, given among the axes of a reduction, keeps each reduced axis with size 1,
// so that the result broadcasts against the operand: x.Sub(x.Mean(-1, ops.KeepDims)).
const KeepDims = math.MinInt32

// A reduction is the checked axes of one call.
type reduction struct {
	axes   []int       // ascending
	kept   shape.Shape // the operand's shape, with 1 on each of the axes
	block  shape.Shape // the operand's shape, with 1 on each of the others
	result shape.Shape
}

// reduction reads a list of axes in which none means all.
func (t Tensor) reduction(axes []int) reduction {
	if !slices.ContainsFunc(axes, func(axis int) bool { return axis != KeepDims }) {
		axes = append(t.everyAxis(), axes...)
	}
	return t.exactly(axes)
}

// exactly reads a list of axes in which none means none.
func (t Tensor) exactly(axes []int) reduction {
	named := slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return axis == KeepDims })
	r := reduction{kept: t.Shape(), block: ones(t.Rank())}
	r.axes, _ = t.axisSet(t.Rank(), named)
	for _, axis := range r.axes {
		r.kept[axis], r.block[axis] = one, r.kept[axis]
	}
	if r.result = r.kept; len(named) == len(axes) {
		r.result = without(r.kept, r.axes)
	}
	return r
}

// count returns how many elements go into each result.
func (r reduction) count() shape.Dim { return r.block.Size() }

// nonEmpty makes it a mistake for no element to go into a result.
func (r reduction) nonEmpty(t Tensor) Tensor {
	return t.Require(atMost(one, r.count()), "axes %v of %v have no elements to choose from", r.axes, t.dims())
}

// of reduces t, keeping the axes.
func (r reduction) of(t Tensor, combine graph.Op) Tensor {
	if len(r.axes) == 0 {
		return t
	}
	return t.add(graph.Reduce, graph.Attrs{Axes: r.axes, Combine: combine}, t)
}

// places numbers the elements that go into each result, in row-major order.
func (r reduction) places(g *graph.Graph) Tensor {
	return in(g).iota(dtypes.Counting(r.count()), r.count()).reshape(r.block)
}

// sorted replaces the axes by a last one, along which the elements that go into each result ascend.
func (r reduction) sorted(t Tensor) Tensor {
	for moved, axis := range r.axes {
		t = t.MoveAxis(axis-moved, -1)
	}
	return t.reshape(append(without(r.kept, r.axes), r.count())).Sort(-1)
}

func (t Tensor) reduce(combine graph.Op, axes []int) Tensor {
	r := t.reduction(axes)
	return r.of(t, combine).reshape(r.result)
}

// Sum adds over some axes, or over all if none is given, and drops them unless KeepDims is
// among them. So do the other reductions. A sum of integers or bools has 64 bits.
func (t Tensor) Sum(axes ...int) Tensor {
	return t.Cast(dtypes.Summing(t.DType())).reduce(graph.Add, axes)
}

// Prod multiplies over some axes. A product of integers or bools has 64 bits.
func (t Tensor) Prod(axes ...int) Tensor {
	return t.Cast(dtypes.Summing(t.DType())).reduce(graph.Mul, axes)
}

// Max returns the maximum over some axes: NaN if any element is, and the dtype's lowest value if there are none.
func (t Tensor) Max(axes ...int) Tensor { return t.reduce(graph.Max, axes) }

// Min returns the minimum over some axes: NaN if any element is, and the dtype's highest value if there are none.
func (t Tensor) Min(axes ...int) Tensor { return t.reduce(graph.Min, axes) }

// Any reports whether any element over some axes is true, or is not zero.
func (t Tensor) Any(axes ...int) Tensor { return t.Cast(graph.Bool).reduce(graph.Max, axes) }

// All reports whether every element over some axes is true, or is not zero.
func (t Tensor) All(axes ...int) Tensor { return t.Cast(graph.Bool).reduce(graph.Min, axes) }

// ArgMax returns the int64 index of the first maximum, or of the first NaN. Over several axes,
// or over all if none is given, the index counts in row-major order. An empty axis is a mistake.
func (t Tensor) ArgMax(axes ...int) Tensor { return t.argExtreme(graph.Max, axes) }

// ArgMin is ArgMax for the minimum.
func (t Tensor) ArgMin(axes ...int) Tensor { return t.argExtreme(graph.Min, axes) }

func (t Tensor) argExtreme(combine graph.Op, axes []int) Tensor {
	r := t.reduction(axes)
	t = r.nonEmpty(t)
	var missed Tensor
	switch extreme := r.of(t, combine); {
	case !t.DType().IsFloat():
		missed = t.NotEqual(extreme)
	case combine == graph.Max:
		missed = t.LessEqual(extreme.justBelow())
	default:
		missed = t.GreaterEqual(extreme.Neg().justBelow().Neg())
	}
	return r.of(Choose(missed, r.count(), r.places(t.g)), graph.Min).Cast(graph.Int64).reshape(r.result)
}

// justBelow returns the float before t, so that one comparison with a maximum's finds the elements that are either the
// maximum or NaN. Before NaN it puts +Inf, which no number is above, and before -Inf a NaN, which no number is at most.
func (t Tensor) justBelow() Tensor {
	signed := map[int]graph.DType{2: graph.Int16, 4: graph.Int32, 8: graph.Int64}[t.DType().Size()]
	bits := t.Bitcast(signed)
	before := Choose(t.Greater(0), bits.Sub(1), bits.Or(int64(signed.Lowest().Bits)).Add(1))
	return Choose(t.IsNaN(), math.Inf(1), before.Bitcast(t.DType()))
}

// CumSum returns the running sum along an axis. Like Sum, it gives integers and bools 64 bits.
func (t Tensor) CumSum(axis int) Tensor {
	return t.Cast(dtypes.Summing(t.DType())).scan(graph.Add, axis)
}

// CumProd returns the running product along an axis. Like Prod, it gives integers and bools 64 bits.
func (t Tensor) CumProd(axis int) Tensor {
	return t.Cast(dtypes.Summing(t.DType())).scan(graph.Mul, axis)
}

// CumMax returns the running maximum along an axis.
func (t Tensor) CumMax(axis int) Tensor { return t.scan(graph.Max, axis) }

// CumMin returns the running minimum along an axis.
func (t Tensor) CumMin(axis int) Tensor { return t.scan(graph.Min, axis) }

func (t Tensor) scan(combine graph.Op, axis int) Tensor {
	t.resolve(&axis)
	return t.add(graph.Scan, graph.Attrs{Axis: axis, Combine: combine}, t)
}
