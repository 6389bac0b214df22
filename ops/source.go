package ops

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// Input returns a tensor whose elements each run is given under a name. With no sizes it has rank 0.
// A size that differs from run to run is a symbol, such as shape.Sym("batch").
func Input[T graph.Element](g *graph.Graph, name string, sizes ...any) Tensor {
	return InputOf(g, name, graph.DTypeOf[T](), sizes...)
}

// InputOf is Input for a dtype that is known only at run time.
func InputOf(g *graph.Graph, name string, dtype graph.DType, sizes ...any) Tensor {
	t := in(g)
	s := t.sizes(sizes)
	if slices.Contains(s, shape.Const(-1)) {
		return t.Errorf(`shape %v has a negative size; one that varies is a symbol, such as shape.Sym("n")`, s)
	}
	if len(shape.MeasuredIn(s...)) > 0 {
		return t.Errorf("the shape %v of an input cannot depend on data", s)
	}
	return t.add(graph.Input, graph.Attrs{Name: name, DType: dtype, Shape: s})
}

// Const returns a tensor that holds data in row-major order. With no sizes it is a vector, or of rank 0
// if data has one element. It borrows data, which must not change until the graph has been compiled.
func Const[T graph.Element](g *graph.Graph, data []T, sizes ...int) Tensor {
	return ConstOf(g, graph.ArrayOf(data, sizes...))
}

// ConstOf is Const for an array, which may have strides.
func ConstOf(g *graph.Graph, a graph.Array) Tensor {
	if err := a.Err(); err != nil {
		return in(g).Errorf("%w", err)
	}
	if a.IsContiguous() {
		return in(g).add(graph.Const, graph.Attrs{Array: &a})
	}
	offset, strides := 0, make([]int, len(a.Shape()))
	for axis, size := range a.Shape() {
		strides[axis] = a.Stride(axis)
		offset -= min(strides[axis], 0) * (size - 1)
	}
	memory := graph.FromBytes(a.DType(), a.Bytes(), len(a.Bytes())/a.DType().Size())
	return ConstOf(g, memory).AsStrided(offset, a.Shape(), strides)
}

// Full returns a tensor with one value everywhere: a number, a bool or a shape.Dim. With no sizes it has rank 0.
func Full(g *graph.Graph, dtype graph.DType, value any, sizes ...any) Tensor {
	t := in(g).operand(dtype, value)
	if t.DType() != dtype {
		return t.Errorf("the value is %v, not %v", t, dtype)
	}
	if to := t.sizes(sizes); len(to)+t.Rank() > 0 {
		return t.expand(to)
	}
	return t
}

// Zeros returns a tensor of zeros.
func Zeros(g *graph.Graph, dtype graph.DType, sizes ...any) Tensor {
	return Full(g, dtype, 0, sizes...)
}

// Ones returns a tensor of ones.
func Ones(g *graph.Graph, dtype graph.DType, sizes ...any) Tensor { return Full(g, dtype, 1, sizes...) }

// FullLike returns a tensor of t's dtype and shape with one value everywhere.
func (t Tensor) FullLike(value any) Tensor { return Full(t.g, t.DType(), value, t.dims()) }

func (t Tensor) iota(dtype graph.DType, n shape.Dim) Tensor {
	return t.add(graph.Iota, graph.Attrs{DType: dtype, Shape: shape.Shape{n}})
}

// Arange counts as Python's range does, given a stop, a start and a stop, or those and a step.
// They are numbers. If none is a float, start and stop may be a shape.Dim. Any may be a tensor of one
// number, and a step of 0 then fails the run.
func Arange(g *graph.Graph, dtype graph.DType, bounds ...any) Tensor {
	t := in(g)
	switch len(bounds) {
	case 1:
		bounds = []any{0, bounds[0], 1}
	case 2:
		bounds = []any{bounds[0], bounds[1], 1}
	case 3:
	default:
		return t.Errorf("a range takes a stop, a start and a stop, or those and a step, not %d values", len(bounds))
	}
	if slices.ContainsFunc(bounds, isTensor) {
		return t.computedRange(dtype, bounds)
	}
	if slices.ContainsFunc(bounds, isFloat) {
		return t.floatRange(dtype, bounds)
	}
	start, stop := t.size(bounds[0]), t.size(bounds[1])
	step, constant := t.size(bounds[2]).Int()
	if !constant || step == 0 {
		return t.Errorf("the step is %v, and must be a constant other than 0", bounds[2])
	}
	span := stop.Sub(start)
	if step < 0 {
		span = start.Sub(stop)
	}
	n := span.Max(zero).CeilDiv(shape.Const(max(step, -step)))
	if start.Is(0) && step == 1 && t.holds(dtype, n.Plus(-1).Max(zero)) {
		return t.iota(dtype, n)
	}
	if !n.Is(0) && (!t.holds(dtype, start) || !t.holds(dtype, start.Add(n.Plus(-1).Times(step)))) {
		return t.none()
	}
	counts := t.iota(dtypes.Counting(start, stop, span, shape.Const(step)), n)
	if step != 1 {
		counts = counts.Mul(step)
	}
	return counts.Add(start).Cast(dtype)
}

// holds makes it a mistake for a constant to be out of a dtype's range.
func (t Tensor) holds(dtype graph.DType, d shape.Dim) bool {
	if n, constant := d.Int(); constant {
		if _, err := scalar(dtype, n); err != nil {
			t.Errorf("%w", err)
		}
	}
	return t.building()
}

func (t Tensor) floatRange(dtype graph.DType, bounds []any) Tensor {
	var values [3]float64
	for i, bound := range bounds {
		s, err := scalar(graph.Float64, bound)
		if err != nil {
			return t.Errorf("a range with a float takes only numbers, not %T", bound)
		}
		values[i] = s.Float64()
	}
	start, stop, step := values[0], values[1], values[2]
	n := max(math.Ceil((stop-start)/step), 0)
	if step == 0 || math.IsNaN(n) || n > shape.MaxElements {
		return t.Errorf("cannot count from %v to %v by %v", start, stop, step)
	}
	return t.iota(graph.Float64, shape.Const(int(n))).Mul(step).Add(start).Cast(dtype)
}

// Linspace returns n evenly spaced values, of which the first is start and the last is stop.
func Linspace(g *graph.Graph, dtype graph.DType, start, stop float64, n any) Tensor {
	t := in(g)
	count := t.size(n)
	i, steps := t.iota(graph.Float64, count), count.Plus(-1).Max(one)
	return Choose(i.Equal(steps), stop, i.Mul(i.Scalar(stop-start).Div(steps)).Add(start)).Cast(dtype)
}
