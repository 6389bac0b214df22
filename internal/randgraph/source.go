package randgraph

import (
	"fmt"
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/reference"
	"github.com/weft-tensor/weft/shape"
)

// A filler draws the elements of a source.
type filler func(reference.Env) graph.Scalar

func (b *builder) filler(dtype graph.DType) filler {
	scale, positive, wide := pick(b, 1.0, 1, 1, 0.1, 5), b.chance(25), !b.Exact && b.chance(30)
	return func(reference.Env) graph.Scalar {
		switch {
		case dtype == graph.Bool:
			return dtype.Int(b.Int64N(2))
		case b.specials && b.chance(4):
			return b.special(dtype)
		case dtype.IsInteger() && wide:
			return dtype.Int(int64(b.Uint64()) >> b.IntN(64))
		case b.Exact || dtype.IsInteger():
			if positive || !dtype.IsFloat() && !dtype.IsSigned() {
				return dtype.Int(b.Int64N(5))
			}
			return dtype.Int(b.Int64N(7) - 3)
		case positive:
			return dtype.Float(scale * (0.5 + b.Float64()))
		}
		return dtype.Float(scale * b.NormFloat64())
	}
}

func (b *builder) special(dtype graph.DType) graph.Scalar {
	if !dtype.IsFloat() {
		width := int64(8 * dtype.Size())
		return pick(b, dtype.Lowest(), dtype.Highest(), dtype.Int(-1), dtype.Int(0), dtype.Int(width), dtype.Int(width-1))
	}
	return dtype.Float(pick(b, math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 0.5, -2.5, 1, 300, -1<<31, 1<<32))
}

func fill(dtype graph.DType, s shape.Shape, env reference.Env, next filler) *reference.Tensor {
	t := reference.New(dtype, env.Shape(s))
	for i := range t.Len() {
		t.Set(i, next(env))
	}
	return t
}

func (b *builder) source(dtype graph.DType, s shape.Shape) *graph.Node {
	_, fixed := s.Ints()
	switch next := b.filler(dtype); {
	case fixed && b.chance(25):
		array := fill(dtype, s, b.Runs[0], next).Array()
		return b.add(graph.Const, graph.Attrs{Array: &array})
	case fixed && b.chance(10):
		return b.read(graph.NewState(b.stateName(), graph.Zeros(dtype, b.Runs[0].Shape(s)...)))
	default:
		return b.input(dtype, s, next)
	}
}

func (b *builder) input(dtype graph.DType, s shape.Shape, next filler) *graph.Node {
	if axis := slices.IndexFunc(s, isMeasured); axis >= 0 {
		_, most := b.span(s[axis])
		return b.narrow(b.input(dtype, s.With(axis, shape.Const(most)), next), axis, shape.Const(0), s[axis])
	}
	name := fmt.Sprint("x", len(b.Graph.Inputs()))
	for _, env := range b.Runs {
		env.Inputs[name] = fill(dtype, s, env, next)
	}
	return b.add(graph.Input, graph.Attrs{Name: name, DType: dtype, Shape: s})
}

func (b *builder) stateName() string { return fmt.Sprint("s", len(b.Runs[0].States)) }

func (b *builder) read(s *graph.State) *graph.Node {
	next := b.filler(s.DType())
	for _, env := range b.Runs {
		env.States[s] = fill(s.DType(), s.Shape(), env, next)
	}
	return b.add(graph.Read, graph.Attrs{State: s})
}

func (b *builder) literal(x graph.Scalar) *graph.Node {
	return b.add(graph.Literal, graph.Attrs{Scalar: x})
}

func (b *builder) sizeValue(dtype graph.DType, size shape.Dim) *graph.Node {
	return b.add(graph.Size, graph.Attrs{DType: dtype, Shape: shape.Shape{size}})
}

// scalar returns a rank-0 operand, often one that a simplifier has a rule for.
func (b *builder) scalar(dtype graph.DType) *graph.Node {
	switch {
	case b.chance(40):
		return b.literal(dtype.Int(pick[int64](b, 0, 0, 1, 1, 2, -1)))
	case b.chance(20):
		return b.source(dtype, nil)
	case dtype != graph.Bool && b.chance(20):
		return b.sizeValue(dtype, b.size())
	}
	return b.literal(b.filler(dtype)(reference.Env{}))
}

// iota counts along one axis of s, and has size 1 on the others.
func (b *builder) iota(dtype graph.DType, s shape.Shape, axis int) *graph.Node {
	line := b.add(graph.Iota, graph.Attrs{DType: dtype, Shape: s[axis : axis+1]})
	return b.reshape(line, ones(len(s)).With(axis, s[axis]))
}

func ones(rank int) shape.Shape { return slices.Repeat(shape.Of(1), rank) }

// thinned returns a shape of the same rank that broadcasts to s.
func (b *builder) thinned(s shape.Shape) shape.Shape {
	for axis := range s {
		if b.chance(25) {
			s = s.With(axis, shape.Const(1))
		}
	}
	return s
}

// partner returns an operand that broadcasts to s.
func (b *builder) partner(dtype graph.DType, s shape.Shape) *graph.Node {
	for range min(len(b.pool), 3) {
		if n := pick(b, b.pool...); broadcastsTo(n.Shape, s) && (n.DType == dtype || b.chance(30)) && b.chance(70) {
			return b.cast(n, dtype)
		}
	}
	switch {
	case b.chance(25):
		return b.scalar(dtype)
	case len(s) > 0 && dtype != graph.Bool && b.chance(8):
		return b.iota(dtype, s, b.IntN(len(s)))
	}
	return b.disguised(dtype, b.thinned(s)[pick(b, 0, 0, b.IntN(len(s)+1)):])
}

func broadcastsTo(from, to shape.Shape) bool {
	return len(from) <= len(to) &&
		slices.EqualFunc(from, to[len(to)-len(from):], func(a, b shape.Dim) bool { return a == b || a.Is(1) })
}

// disguised returns a source of shape s, or a view of that shape of another source.
func (b *builder) disguised(dtype graph.DType, s shape.Shape) *graph.Node {
	switch {
	case len(s) > 1 && b.chance(25):
		return b.transposed(dtype, s)
	case len(s) > 0 && b.chance(12):
		axis, step, margin := b.IntN(len(s)), pick(b, 1, 1, 2, -1), b.IntN(3)
		x := b.source(dtype, s.With(axis, s[axis].Times(max(step, 1)).Plus(margin)))
		start := shape.Const(margin)
		if step < 0 {
			start = s[axis].Plus(-1)
		}
		return b.add(graph.Slice, graph.Attrs{Axis: axis, Start: start, Count: s[axis], Step: step}, x)
	}
	return b.source(dtype, s)
}

// transposed returns a view of shape s of a source whose axes are in another order.
func (b *builder) transposed(dtype graph.DType, s shape.Shape) *graph.Node {
	axes, stored := b.Perm(len(s)), slices.Clone(s)
	if slices.IsSorted(axes) {
		slices.Reverse(axes)
	}
	for i, axis := range axes {
		stored[axis] = s[i]
	}
	return b.permute(b.source(dtype, stored), axes...)
}

// mask returns a condition on indices alone, which broadcasts to s.
func (b *builder) mask(s shape.Shape) *graph.Node {
	if len(s) == 0 {
		return b.scalar(graph.Bool)
	}
	dtype := pick(b, graph.Int32, graph.Int64)
	axis, other := len(s)-1-pick(b, 0, b.IntN(len(s))), len(s)-1-pick(b, min(1, len(s)-1), b.IntN(len(s)))
	edge := b.sizeValue(dtype, s[axis].Div(shape.Const(2)))
	if axis != other {
		shift := pick(b, shape.Const(0), shape.Const(b.between(-3, 3)), s[axis].Sub(s[other]))
		edge = b.apply(graph.Add, b.iota(dtype, s, other), b.sizeValue(dtype, shift))
	}
	sides := []*graph.Node{b.iota(dtype, s, axis), edge}
	if b.chance(25) {
		slices.Reverse(sides)
	}
	m := b.apply(pick(b, graph.LessEqual, graph.LessEqual, graph.Less, graph.Less, graph.Equal, graph.NotEqual), sides...)
	switch {
	case b.chance(20):
		return b.apply(pick(b, graph.And, graph.And, graph.Or), m, b.mask(s))
	case b.chance(10):
		return b.apply(graph.Not, m)
	}
	return m
}

// indices returns valid indices of shape s into an axis whose size is never 0.
func (b *builder) indices(s shape.Shape, size shape.Dim) *graph.Node {
	dtype := pick(b, graph.Int32, graph.Int64, graph.Uint32, graph.Uint64)
	if _, high := b.span(size); high < math.MaxInt8 && b.chance(30) {
		dtype = pick(b, graph.Int8, graph.Int16, graph.Uint8, graph.Uint16)
	}
	if b.chance(35) { // computed, and so clamped
		i := b.apply(graph.Max, b.cast(b.partner(b.dtype, s), dtype), b.literal(dtype.Int(0)))
		return b.expand(b.apply(graph.Min, i, b.sizeValue(dtype, size.Plus(-1))), s)
	}
	return b.input(dtype, s, func(env reference.Env) graph.Scalar {
		n := int64(env.Size(size))
		if dtype.IsSigned() {
			return dtype.Int(b.Int64N(2*n) - n)
		}
		return dtype.Int(b.Int64N(n))
	})
}
