package randgraph

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// byteContraction sums products of 8-bit integers, whole or in blocks that have a scale each.
func (b *builder) byteContraction() *graph.Node {
	s := b.extents(b.limit/4, pick(b, 0, 1.0, 1), 1, 1.2, pick(b, 0, 0.6))
	m, n, k, blocks, one := s[0], s[1], s[2], s[3], shape.Const(1)
	if _, most := b.span(k); most >= 8 && b.chance(50) {
		k = shape.Const(pick(b, 8, 16, 32, 32))
	}
	wide := pick(b, graph.Int32, graph.Int32, graph.Int32, graph.Int32, graph.Uint32, graph.Int64, graph.Uint64)
	terms := b.apply(graph.Mul, b.shuffled(b.widened(wide, m, one, blocks, k), b.widened(wide, one, n, blocks, k))...)
	if b.chance(20) {
		terms = b.cast(terms, graph.Int64)
	}
	if b.chance(50) {
		return b.summed(terms, graph.Add, 2, 3)
	}
	sums := b.cast(b.summed(terms, graph.Add, 3), graph.Int32)
	return b.summed(b.apply(graph.Mul, sums, b.source(graph.Int32, shape.Shape{n, blocks})), graph.Add, 2)
}

// widened returns bytes in a wider dtype, perhaps less a zero point, and perhaps behind a view.
func (b *builder) widened(to graph.DType, sizes ...shape.Dim) *graph.Node {
	last := len(sizes) - 1
	if axis := b.IntN(len(sizes)); b.chance(15) {
		order := axesWithLast(len(sizes), axis)
		swapped := shape.Shape(sizes).With(axis, sizes[last]).With(last, sizes[axis])
		return b.permute(b.widened(to, swapped...), order...)
	} else if length, _ := sizes[axis].Int(); length > 2 && b.chance(15) {
		inner := b.widened(to, shape.Shape(sizes).With(axis, shape.Const(length-1))...)
		return b.add(graph.Pad, graph.Attrs{Axis: axis, Before: shape.Const(1), Step: 1}, inner, b.literal(to.Int(pick[int64](b, 0, 0, 1))))
	}
	x := b.cast(b.bytes(sizes), to)
	switch b.IntN(6) {
	case 0:
		return b.apply(graph.Sub, x, b.literal(to.Int(pick[int64](b, 8, 128, -255, 1<<20))))
	case 1:
		return b.apply(graph.Sub, x, b.cast(b.anyBytes(b.thinned(sizes)), to))
	case 2:
		return b.apply(graph.Sub, x, b.cast(b.anyBytes(shape.Shape(sizes).With(last, shape.Const(1))), to))
	}
	return x
}

// axesWithLast returns the permutation that exchanges an axis with the last.
func axesWithLast(rank, axis int) []int {
	order := make([]int, rank)
	for i := range order {
		order[i] = i
	}
	order[axis], order[rank-1] = rank-1, axis
	return order
}

// bytes returns 8-bit integers, which may be bit fields of other bytes or of words.
func (b *builder) bytes(s shape.Shape) *graph.Node {
	last := len(s) - 1
	length, _ := s[last].Int()
	switch roll := b.IntN(100); {
	case roll < 20 && length > 0 && length%2 == 0:
		pairs := b.anyBytes(s.With(last, shape.Const(length/2)))
		number := func(n int64) *graph.Node { return b.literal(pairs.DType.Int(n)) }
		low, high := b.apply(graph.And, pairs, number(pick[int64](b, 15, 63, 127))), b.apply(graph.ShiftRight, pairs, number(pick[int64](b, 4, 1, 9)))
		return b.add(graph.Concat, graph.Attrs{Axis: last}, low, high)
	case roll < 45 && length > 0 && length%8 == 0:
		bits := pick(b, 8, 8, 8, 4)
		number := func(n int) *graph.Node { return b.literal(graph.Uint32.Int(int64(n))) }
		words := b.scrambled(graph.Uint32, s.With(last, shape.Const(length*bits/32)))
		shifts := b.apply(graph.Mul, b.add(graph.Iota, graph.Attrs{DType: graph.Uint32, Shape: shape.Of(32 / bits)}), number(bits))
		fields := b.apply(graph.And, b.apply(graph.ShiftRight, b.unsqueeze(words, len(s)), shifts), number(1<<bits-1))
		return b.cast(b.reshape(fields, slices.Clone(s)), pick(b, graph.Uint8, graph.Int8))
	}
	return b.anyBytes(s)
}

// anyBytes favours the extremes, whose products overflow 16 bits.
func (b *builder) anyBytes(s shape.Shape) *graph.Node {
	dtype := pick(b, graph.Int8, graph.Uint8)
	switch b.IntN(4) {
	case 0:
		return b.disguised(dtype, s)
	case 1:
		negative := b.apply(graph.Less, b.source(graph.Int8, s), b.literal(graph.Int8.Int(0)))
		return b.apply(graph.Select, negative, b.literal(dtype.Lowest()), b.literal(dtype.Highest()))
	}
	return b.scrambled(dtype, s)
}

// scrambled spreads a source's small values over the whole range of a dtype.
func (b *builder) scrambled(dtype graph.DType, s shape.Shape) *graph.Node {
	return b.apply(graph.Mul, b.source(dtype, s), b.literal(dtype.Int(b.Int64N(math.MaxInt32)|1)))
}
