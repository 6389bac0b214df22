package randgraph

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// Ops chosen at random almost never form the structures that the scheduler works hardest on.
var motifs = []struct {
	name  string
	build func(*builder) *graph.Node
}{
	{"contraction", (*builder).contraction},
	{"contraction", (*builder).contraction},
	{"bytes", (*builder).byteContraction},
	{"layers", (*builder).layers},
	{"convolution", (*builder).convolution},
	{"norms", (*builder).norms},
	{"attention", (*builder).attention},
	{"long reduction", (*builder).longReduction},
	{"transpose", (*builder).transpose},
	{"stack", (*builder).stack},
	{"long chain", (*builder).longChain},
}

func (b *builder) structured() {
	b.limit = pick(b, medium/8, medium)
	if b.chance(6) {
		b.limit = large
	}
	b.specials = b.specials && b.chance(30) // one NaN spreads over most of a contraction
	if b.dtype == graph.Bool || b.chance(40) {
		b.dtype = graph.Float32
	}
	motif := pick(b, motifs...)
	b.Motif = motif.name
	b.pool = append(b.pool, motif.build(b))
	for b.chance(40) {
		b.pool = append(b.pool, b.step(b.recent()))
	}
}

// extents returns sizes whose product is at most elements, each with about the given share of its logarithm.
func (b *builder) extents(elements int, shares ...float64) shape.Shape {
	total := 0.0
	for i := range shares {
		shares[i] *= 0.4 + b.Float64()
		total += shares[i]
	}
	s := make(shape.Shape, len(shares))
	for i, share := range shares {
		n := max(int(math.Pow(float64(elements), share/total)), 1)
		if round := pick(b, 1, 1, 4, 16, 64); n > round {
			n -= n % round
		}
		if s[i] = shape.Const(n); len(b.Runs) > 1 && b.chance(40) {
			s[i] = b.symbol(pick(b, 0, 1, 1, n/2), n)
		}
	}
	return s
}

// decorated returns x, sometimes behind elementwise ops, and offers it for sharing.
func (b *builder) decorated(x *graph.Node) *graph.Node {
	for b.chance(30) {
		if y := b.elementwise(x); y.DType == x.DType || b.chance(30) {
			x = b.cast(y, x.DType)
		}
	}
	b.pool = append(b.pool, x)
	return x
}

func (b *builder) operand(sizes ...shape.Dim) *graph.Node {
	if b.chance(8) { // stored in another type, as weights often are
		return b.cast(b.disguised(pick(b, graph.Float16, graph.BFloat16, graph.Int8, graph.Uint8), sizes), b.dtype)
	}
	return b.decorated(b.disguised(b.dtype, sizes))
}

// summed reduces x and drops the axes.
func (b *builder) summed(x *graph.Node, combine graph.Op, axes ...int) *graph.Node {
	var kept shape.Shape
	for axis, size := range x.Shape {
		if !slices.Contains(axes, axis) {
			kept = append(kept, size)
		}
	}
	return b.reshape(b.reduce(x, combine, axes...), kept)
}

// matmul multiplies [..., m, k] by [..., k, n].
func (b *builder) matmul(x, y *graph.Node) *graph.Node {
	terms := b.apply(graph.Mul, b.unsqueeze(x, len(x.Shape)), b.unsqueeze(y, len(y.Shape)-2))
	return b.summed(terms, graph.Add, len(terms.Shape)-2)
}

// contract pairs two operands and accumulates over axes, usually as a sum of products.
func (b *builder) contract(x, y *graph.Node, axes ...int) *graph.Node {
	if b.chance(55) {
		return b.summed(b.apply(graph.Mul, b.shuffled(x, y)...), graph.Add, axes...)
	}
	terms := b.apply(pick(b, graph.Add, graph.Sub, graph.Sub, graph.Mul, graph.Min, graph.Max), x, y)
	switch b.IntN(6) {
	case 0:
		terms = b.apply(graph.Abs, terms)
	case 1:
		terms = b.apply(graph.Mul, terms, terms)
	case 2:
		terms = b.apply(graph.Select, b.mask(terms.Shape), terms, b.literal(terms.DType.Int(0)))
	case 3:
		terms = b.apply(graph.Mul, terms, b.scalar(terms.DType))
	}
	return b.summed(terms, b.accumulator(terms.DType), axes...)
}

func (b *builder) contraction() *graph.Node {
	s := b.extents(b.limit, pick(b, 0, 0, 0.4), pick(b, 0, 1.0, 1, 1, 1), 1, pick(b, 0, 1.0, 1, 1, 1), pick(b, 0, 0, 0, 0.4))
	batch, m, k, n, k2, one := s[0], s[1], s[2], s[3], s[4], shape.Const(1)
	if b.chance(50) {
		return b.decorated(b.contract(b.operand(batch, m, k2, k, one), b.operand(pick(b, batch, one), one, k2, k, n), 2, 3))
	}
	return b.decorated(b.contract(b.operand(batch, m, one, k2, k), b.operand(pick(b, batch, one), one, n, k2, k), 3, 4))
}

func (b *builder) layers() *graph.Node {
	s := b.extents(b.limit/2, 0.8, 1, 1)
	x := b.operand(s[0], s[1])
	for layer := range b.between(2, 3) {
		width := s[2-layer%2]
		x = b.apply(graph.Add, b.matmul(x, b.operand(x.Shape[1], width)), b.source(b.dtype, shape.Shape{width}))
		x = b.decorated(b.apply(graph.Max, x, b.literal(b.dtype.Int(0))))
	}
	return x
}

func (b *builder) convolution() *graph.Node {
	taps := pick(b, []int{3}, []int{5}, []int{3, 3}, []int{3, 3}, []int{1, 1}, []int{2, 2}, []int{1, 3})
	s := b.extents(2*b.limit/(taps[0]*taps[len(taps)-1]), []float64{0.3, 1, 1, 1, 1}[:3+len(taps)]...)
	x := b.operand(slices.Concat(s[:2], s[3:])...)
	for layer := range pick(b, 1, 1, 2) {
		x = b.decorated(b.convolve(x, s[2-layer], taps))
	}
	return x
}

// convolve applies a dense or a depthwise convolution, or a pooling, to [batch, channels, places...].
func (b *builder) convolve(x *graph.Node, filters shape.Dim, taps []int) *graph.Node {
	var axes []int
	fill := b.literal(pick(b, b.dtype.Int(0), b.dtype.Int(0), b.dtype.Int(0), b.dtype.Int(-1)))
	for i, count := range taps {
		axis, dilation, stride := 2+i, pick(b, 1, 1, 1, 2), pick(b, 1, 1, 2)
		span := (count - 1) * dilation
		before := pick(b, span/2, span/2, 0, span)
		least, _ := b.span(x.Shape[axis])
		after := max(pick(b, before, 0), span-before-least)
		x = b.add(graph.Pad, graph.Attrs{Axis: axis, Before: shape.Const(before), After: shape.Const(after), Step: pick(b, 1, 1, 1, 1, 1, stride)}, x, fill)
		x = b.add(graph.Window, graph.Attrs{Axis: axis, Count: shape.Const(count), Step: dilation}, x)
		x = b.add(graph.Slice, graph.Attrs{Axis: axis, Count: x.Shape[axis].CeilDiv(shape.Const(stride)), Step: stride}, x)
		axes = append(axes, len(x.Shape)-1)
	}
	kernel := slices.Concat(x.Shape[1:2], ones(len(taps)), shape.Of(taps...))
	switch b.IntN(5) {
	case 0:
		return b.summed(x, pick(b, graph.Max, graph.Add), axes...)
	case 1:
		return b.contract(x, b.operand(kernel...), axes...)
	}
	for i := range axes {
		axes[i]++
	}
	return b.contract(b.unsqueeze(x, 1), b.operand(slices.Insert(kernel, 0, filters)...), slices.Insert(axes, 0, 2)...)
}

// softmax is, in an exact case, the same stages with ops that do not round.
func (b *builder) softmax(x *graph.Node, axis int) *graph.Node {
	shifted := b.apply(graph.Sub, x, b.reduce(x, graph.Max, axis))
	if b.Exact {
		weights := b.apply(graph.Max, b.apply(graph.Add, shifted, b.literal(x.DType.Int(3))), b.literal(x.DType.Int(0)))
		return b.apply(graph.Mul, weights, b.reduce(weights, graph.Add, axis))
	}
	weights := b.apply(graph.Exp, shifted)
	return b.apply(graph.Div, weights, b.reduce(weights, graph.Add, axis))
}

func (b *builder) normalize(x *graph.Node, axis int) *graph.Node {
	mean := func(x *graph.Node) *graph.Node {
		if b.Exact {
			return b.reduce(x, pick(b, graph.Add, graph.Min), axis)
		}
		return b.apply(graph.Div, b.reduce(x, graph.Add, axis), b.sizeValue(x.DType, x.Shape[axis]))
	}
	if b.chance(60) {
		x = b.apply(graph.Sub, x, mean(x))
	}
	variance := mean(b.apply(graph.Mul, x, x))
	if b.Exact {
		return b.apply(graph.Add, x, variance)
	}
	return b.apply(graph.Mul, x, b.apply(graph.Rsqrt, b.apply(graph.Add, variance, b.literal(x.DType.Float(1e-3)))))
}

func (b *builder) norms() *graph.Node {
	if !b.Exact {
		b.dtype = b.anyFloat()
	}
	x := b.operand(b.extents(b.limit/6, pick(b, 0, 0.5), 1, 1)...)
	for range pick(b, 1, 1, 2) {
		x = b.decorated(pick(b, b.softmax, b.normalize)(x, pick(b, 2, 2, 2, 1, 0)))
	}
	return x
}

func (b *builder) attention() *graph.Node {
	b.dtype = b.anyFloat()
	s := b.extents(b.limit/2, 0.4, pick(b, 0, 1.0, 1, 1), 1, 0.8)
	heads, queries, keys, depth := s[0], s[1], s[2], s[3]
	shared := pick(b, heads, heads, shape.Const(1))
	k := b.operand(shared, keys, depth)
	if b.chance(25) {
		k = b.appendTo(k, 1)
	}
	scores := b.matmul(b.operand(heads, queries, depth), b.permute(k, 0, 2, 1))
	scores = b.apply(graph.Mul, scores, b.literal(b.dtype.Float(pick(b, 1, 0.125))))
	switch hidden := b.literal(b.dtype.Lowest()); b.IntN(4) {
	case 0, 1:
		scores = b.apply(graph.Select, b.mask(scores.Shape), scores, hidden)
	case 2:
		scores = b.apply(graph.Add, scores, b.apply(graph.Select, b.mask(scores.Shape), b.literal(b.dtype.Int(0)), hidden))
	}
	b.pool = append(b.pool, scores)
	return b.decorated(b.matmul(b.softmax(scores, 2), b.operand(shared, k.Shape[1], depth)))
}

func (b *builder) longReduction() *graph.Node {
	x := b.operand(b.extents(b.limit/2, pick(b, 0, 0.15), 1, pick(b, 0, 0.15))...)
	if b.chance(15) {
		return b.add(graph.Scan, graph.Attrs{Axis: 1, Combine: b.accumulator(x.DType)}, x)
	}
	axes := pick(b, []int{1}, []int{1}, []int{0, 1}, []int{1, 2}, []int{0, 1, 2})
	if b.chance(25) { // two statistics of one tensor
		b.output(b.reduce(b.elementwise(x), graph.Max, axes...))
	}
	return b.decorated(b.reduce(x, b.accumulator(x.DType), axes...))
}

func (b *builder) transpose() *graph.Node {
	b.dtype = pick(b, graph.Float32, b.anyDType())
	s := b.extents(b.limit/3, []float64{1, 1, 0.4, 0.4}[:b.between(2, 4)]...)
	return b.decorated(b.transposed(b.dtype, s))
}

func (b *builder) longChain() *graph.Node {
	x := b.operand(b.extents(b.limit/6, 1, pick(b, 0.2, 1))...)
	for range b.between(2, 6) {
		x = b.step(x)
		b.pool = append(b.pool, x)
	}
	return x
}

// stack joins layers that have values in common, as the results of a butterfly do. Their axis may then be taken apart, and moved.
func (b *builder) stack() *graph.Node {
	count := pick(b, 2, 3, 4, 6, 10)
	sizes := b.extents(b.limit/count/4, []float64{1, 1, 0.4}[:b.between(1, 3)]...)
	axis := b.between(0, len(sizes))
	values := []*graph.Node{b.disguised(b.dtype, sizes), b.source(b.dtype, sizes)}
	for range count + b.between(0, 2*count) {
		values = append(values, b.apply(pick(b, graph.Add, graph.Sub, graph.Max), values[len(values)-1], pick(b, values...)))
	}
	layers := values[len(values)-count:]
	for i, layer := range layers {
		layers[i] = b.unsqueeze(layer, axis)
	}
	x := b.add(graph.Concat, graph.Attrs{Axis: axis}, layers...)
	if count%2 == 0 && b.chance(50) {
		x = b.reshape(x, slices.Insert(slices.Clone(sizes), axis, shape.Const(2), shape.Const(count/2)))
	}
	return b.permute(x, b.Perm(len(x.Shape))...)
}
