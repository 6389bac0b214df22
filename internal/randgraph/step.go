package randgraph

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// step applies a random op to x. It may return x itself.
func (b *builder) step(x *graph.Node) *graph.Node {
	switch roll := b.IntN(100); {
	case roll < 40:
		return b.elementwise(x)
	case roll < 72 || len(x.Shape) == 0:
		return b.view(x)
	case roll < 84:
		return b.anyReduce(x)
	case roll < 87 && b.chance(45):
		return b.segments(x, b.IntN(len(x.Shape)))
	case roll < 87:
		return b.add(graph.Scan, graph.Attrs{Axis: b.IntN(len(x.Shape)), Combine: b.accumulator(x.DType)}, x)
	case roll < 90:
		return b.sort(x)
	case roll < 96 || b.depth > 0:
		return b.lookup(x, b.IntN(len(x.Shape)))
	case roll < 98:
		return b.update(x)
	}
	return b.appendTo(x, b.IntN(len(x.Shape)))
}

// sort sometimes keeps only the first few elements.
func (b *builder) sort(x *graph.Node) *graph.Node {
	axis := b.IntN(len(x.Shape))
	sorted := b.add(pick(b, graph.Sort, graph.ArgSort), graph.Attrs{Axis: axis, Descending: b.chance(50)}, x)
	if b.chance(50) {
		return sorted
	}
	return b.narrow(sorted, axis, shape.Const(0), x.Shape[axis].Min(shape.Const(1+b.IntN(3))))
}

func (b *builder) cast(x *graph.Node, to graph.DType) *graph.Node {
	if x.DType == to {
		return x
	}
	return b.add(graph.Cast, graph.Attrs{DType: to}, x)
}

// opAmong picks an op from first to last that is defined on dtype, and in an exact case does not round.
func (b *builder) opAmong(first, last graph.Op, dtype graph.DType) graph.Op {
	for {
		op := graph.Op(b.between(int(first), int(last)))
		rounds := op >= graph.Sqrt && op <= graph.NormalCDF || op == graph.Pow || op == graph.Rem || op == graph.Div && dtype.IsFloat()
		if op.Accepts(dtype) && (!b.Exact || !rounds) {
			return op
		}
	}
}

// elementwise returns a node of x's shape.
func (b *builder) elementwise(x *graph.Node) *graph.Node {
	other := func() *graph.Node { return b.partner(x.DType, x.Shape) }
	switch roll := b.IntN(100); {
	case roll < 25:
		op := b.opAmong(graph.Neg, graph.NormalCDF, x.DType)
		return b.apply(op, b.inDomain(op, x))
	case roll < 35:
		return b.add(graph.Cast, graph.Attrs{DType: pick(b, b.dtype, b.anyDType())}, x)
	case roll < 38:
		return b.bitcast(x)
	case roll < 42:
		return b.apply(pick(b, graph.Detach, graph.Contiguous), x)
	case roll < 47 && x.DType.IsFloat():
		return b.apply(graph.MulAdd, b.shuffled(x, other(), other())...)
	case roll < 47 && x.DType == graph.Int32:
		return b.apply(pick(b, graph.DotBytes, graph.DotSigned), b.shuffled(x, other(), other())...)
	case roll < 53:
		return b.apply(graph.Select, append([]*graph.Node{b.mask(x.Shape)}, b.shuffled(x, other())...)...)
	case roll < 60:
		condition := x
		if x.DType != graph.Bool {
			condition = b.apply(b.opAmong(graph.Equal, graph.LessEqual, x.DType), x, other())
		}
		dtype := pick(b, x.DType, b.dtype)
		return b.apply(graph.Select, condition, b.partner(dtype, x.Shape), b.partner(dtype, x.Shape))
	}
	op := pick(b, b.opAmong(graph.Add, graph.Max, x.DType), b.opAmong(graph.Add, graph.LessEqual, x.DType))
	operands := b.shuffled(x, other())
	return b.apply(op, b.inDomain(op, operands[0]), operands[1])
}

func (b *builder) shuffled(nodes ...*graph.Node) []*graph.Node {
	b.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	return nodes
}

// inDomain usually keeps op from giving NaNs, which would hide every mistake before them.
func (b *builder) inDomain(op graph.Op, x *graph.Node) *graph.Node {
	if slices.Contains([]graph.Op{graph.Sqrt, graph.Rsqrt, graph.Log, graph.Log1p, graph.Pow}, op) && b.chance(80) {
		return b.apply(graph.Abs, x)
	}
	return x
}

// bitcast keeps the huge floats that random bits make out of later sums, where they would leave nothing to check.
func (b *builder) bitcast(x *graph.Node) *graph.Node {
	for range 8 {
		if y := b.try(graph.Bitcast, graph.Attrs{DType: b.anyDType()}, x); y != x && y.DType.IsFloat() && b.Exact {
			b.output(y)
			return x
		} else if y != x {
			return y
		}
	}
	return x
}

func (b *builder) accumulator(dtype graph.DType) graph.Op {
	if dtype == graph.Bool {
		return pick(b, graph.Min, graph.Max)
	}
	return pick(b, graph.Add, graph.Add, graph.Add, graph.Add, graph.Max, graph.Max, graph.Min, graph.Mul)
}

func (b *builder) reduce(x *graph.Node, combine graph.Op, axes ...int) *graph.Node {
	return b.add(graph.Reduce, graph.Attrs{Combine: combine, Axes: axes}, x)
}

func (b *builder) anyReduce(x *graph.Node) *graph.Node {
	axes := b.Perm(len(x.Shape))[:pick(b, 1, 1, b.IntN(len(x.Shape)+1))]
	slices.Sort(axes)
	r := b.reduce(x, b.accumulator(x.DType), axes...)
	if b.chance(30) { // broadcast back, as a norm does
		b.pool = append(b.pool, r)
		return b.apply(b.opAmong(graph.Add, graph.LessEqual, x.DType), x, r)
	}
	return r
}

// lookup gathers from x, or scatters into it.
func (b *builder) lookup(x *graph.Node, axis int) *graph.Node {
	size, s := x.Shape[axis], x.Shape.With(axis, b.size())
	if least, _ := b.span(size); least == 0 || !b.fits(s) {
		return x
	}
	places := b.thinned(s)
	if b.chance(40) { // whole rows, as an embedding takes them
		places = ones(len(s)).With(axis, s[axis])
	}
	switch {
	case b.chance(10):
		return b.add(graph.Gather, graph.Attrs{Axis: axis}, x, b.add(graph.ArgSort, graph.Attrs{Axis: axis}, x))
	case b.chance(55):
		if other := b.IntN(len(s)); s[other].Is(1) && b.chance(50) {
			places = places.With(other, shape.Const(3))
		}
		return b.try(graph.Gather, graph.Attrs{Axis: axis}, x, b.indices(places, size))
	}
	attrs := graph.Attrs{Axis: axis, Combine: pick(b, 0, b.accumulator(x.DType))}
	return b.add(graph.Scatter, attrs, x, b.indices(places, size), b.expand(b.partner(x.DType, s), s))
}

// segments reduces x between random bounds, which are mostly the same for all its lines.
func (b *builder) segments(x *graph.Node, axis int) *graph.Node {
	count := b.size().Plus(1)
	s := x.Shape.With(axis, count)
	if !b.fits(s) {
		return x
	}
	places := ones(len(s))
	if b.chance(30) {
		places = b.thinned(s)
	}
	size := x.Shape[axis]
	bounds := b.cast(b.indices(places.With(axis, count), size.Plus(1)), pick(b, graph.Int32, graph.Int64))
	bounds = b.apply(graph.Min, b.apply(graph.Abs, bounds), b.sizeValue(bounds.DType, size))
	combine := b.accumulator(x.DType)
	totals := b.add(graph.Segments, graph.Attrs{Axis: axis, Combine: combine}, x, b.add(graph.Sort, graph.Attrs{Axis: axis}, bounds))
	return b.apply(combine, totals, b.literal(x.DType.Int(1))) // or an empty one's infinity would hide all that follows
}
