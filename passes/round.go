package passes

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/shape"
)

const (
	// With machine.PairDot, inputs get this many steps. Each bit more would cost the weights one.
	pairLevels = 127
	// Adding this to a small number that is not negative rounds it, and leaves it in the low bits.
	roundingShift = 1 << 23
	leastStep     = 0x1p-126 // whose reciprocal is finite
)

// A rounding takes a sum of products of floats in bytes. Along one axis, both operands are cut into blocks.
// Each block of the input has a step of its own, and the weights of each result have one for them all.
type rounding struct {
	builder
	dotKind        machine.Dot
	input, weights *graph.Node // with the product's rank
	axis           int
	nonNegative    bool // no finite input is below 0
}

// blocks returns how many the axis has, and the words in each.
func (r rounding) blocks() (count shape.Dim, words int) { return chunksOf(r.input.Shape[r.axis]) }

// levels returns the byte that stands for an input of 0, and how many steps from it the largest of a block lies.
func (r rounding) levels() (zero, peak int) {
	most := math.MaxUint8
	switch r.dotKind {
	case machine.PairDot:
		most = pairLevels
	case machine.SignedDot:
		return signBit, math.MaxInt8
	}
	if r.nonNegative {
		return 0, most
	}
	return (most + 1) / 2, most / 2
}

// sum returns the node that replaces the old reduction.
func (r rounding) sum(attrs graph.Attrs) *graph.Node {
	x, xSteps := r.roundInput(r.input, r.axis)
	w, wSteps := r.roundWeights()
	sums := r.dots(x, w)
	if zero, _ := r.levels(); zero != 0 && r.dotKind != machine.SignedDot { // last, so that it takes no registers
		sums = r.op(graph.Sub, sums, r.op(graph.Contiguous, r.dots(r.splat(uint8(zero)), w)))
	}
	terms := r.op(graph.Mul, r.cast(sums, graph.Float32), xSteps)
	return r.op(graph.Mul, r.node(graph.Reduce, attrs, terms), wSteps)
}

// dots sums the products of each block's bytes.
func (r rounding) dots(x, w *graph.Node) *graph.Node {
	op, attrs, sums := graph.DotBytes, graph.Attrs{}, r.word(0)
	switch r.dotKind {
	case machine.PairDot:
		attrs.Scalar = graph.Int32.Int(graph.ShortChain)
	case machine.SignedDot:
		op = graph.DotSigned
	}
	count, words := r.blocks()
	for i := range words {
		word := func(n *graph.Node) *graph.Node {
			if len(n.Shape) == 0 {
				return n
			}
			return r.slice(n, portion{r.axis, words, shape.Const(i), count})
		}
		sums = r.node(op, attrs, word(x), word(w), sums)
	}
	return sums
}

// roundInput returns words and steps, which differ from x in shape only along the axis. It rounds what lies under
// the views, so that a window repeats no work. A pad's step is 0, so its bytes do not matter.
func (r rounding) roundInput(x *graph.Node, axis int) (words, steps *graph.Node) {
	if source := sourceAxis(x, axis); source >= 0 {
		words, steps = r.roundInput(x.Args[0], source)
		return r.viewLike(x, words, axis), r.viewLike(x, steps, axis)
	}
	last := len(x.Shape) - 1
	blocks := r.cut(r.moveAxis(x, axis, last), last, 1)
	zero, peak := r.levels()
	steps = r.op(graph.Contiguous, r.step(r.op(graph.Mul, r.peak(blocks, last+1), r.number(1/float64(peak)))))
	words = r.pack(blocks, steps, last, zero, r.dotKind == machine.SignedDot)
	return r.moveAxis(r.rejoin(words, last), last, axis), r.moveAxis(r.rejoin(steps, last), last, axis)
}

// roundWeights returns their words, and a step for each result.
func (r rounding) roundWeights() (words, steps *graph.Node) {
	w, axis, terms := r.weights, r.axis, []int{r.axis}
	for _, reduced := range r.old.Attrs.Axes { // as they lie once the axis is cut
		if reduced >= axis {
			reduced++
		}
		terms = append(terms, reduced)
	}
	slices.Sort(terms)
	blocks := r.cut(w, axis, 1)
	steps = r.op(graph.Mul, r.peak(blocks, terms...), r.number(1.0/math.MaxInt8))
	if r.dotKind == machine.PairDot {
		steps = r.op(graph.Max, steps, r.shortStep(r.cut(w, axis, 2), axis+1, terms))
	}
	steps = r.op(graph.Contiguous, r.step(steps))
	words = r.pack(blocks, steps, axis, signBit, true)
	return r.rejoin(words, axis), r.rejoin(steps, axis)
}

// rejoin merges the two axes that cut made.
func (r rounding) rejoin(x *graph.Node, axis int) *graph.Node {
	return r.reshape(x, slices.Delete(x.Shape.With(axis, x.Shape[axis:axis+2].Size()), axis+1, axis+2))
}

// shortStep returns the least step that makes a graph.ShortChain of every block, whatever the input.
// In half a block, neither the positive weights nor the negative ones may add up to much, even once they are rounded.
func (r rounding) shortStep(halves *graph.Node, within int, terms []int) *graph.Node {
	both, net := r.reduce(graph.Add, r.op(graph.Abs, halves), within), r.reduce(graph.Add, halves, within)
	twice := r.peak(r.op(graph.Add, both, r.op(graph.Abs, net)), terms...)
	_, words := r.blocks()
	return r.op(graph.Mul, twice, r.number(0.5/float64(math.MaxInt16/pairLevels-words)))
}

// cut pads an axis to whole blocks, and splits it in two: one counts the blocks' parts, and the next runs through a part.
func (r rounding) cut(x *graph.Node, axis, parts int) *graph.Node {
	count, words := r.blocks()
	x = r.padTo(x, axis, count.Times(4*words))
	return r.reshape(x, slices.Insert(x.Shape.With(axis, count.Times(parts)), axis+1, shape.Const(4*words/parts)))
}

// peak returns the largest magnitude along some axes. It compares bits, which is quicker, and puts NaNs on top too.
func (r rounding) peak(x *graph.Node, axes ...int) *graph.Node {
	magnitudes := r.op(graph.And, r.bitcast(x, graph.Int32), r.word(math.MaxInt32))
	return r.bitcast(r.reduce(graph.Max, magnitudes, axes...), graph.Float32)
}

// step makes an infinite one NaN, since the bytes cannot say which sign a sum should take.
func (r rounding) step(x *graph.Node) *graph.Node { return r.op(graph.MulAdd, x, r.number(0), x) }

// pack rounds blocks to multiples of their steps. A word takes a byte from each quarter of its block, so nothing is shuffled.
func (r rounding) pack(blocks, steps *graph.Node, axis, zero int, signed bool) (packed *graph.Node) {
	_, words := r.blocks()
	factor := r.op(graph.Div, r.number(1), r.op(graph.Max, steps, r.number(leastStep)))
	if signed {
		packed = r.word(signBits)
	}
	for i := range 4 {
		quarter := r.slice(blocks, portion{axis + 1, 1, shape.Const(i * words), shape.Const(words)})
		bits := r.bitcast(r.op(graph.MulAdd, quarter, factor, r.number(float64(roundingShift+zero))), graph.Int32)
		if i == 0 {
			bits = r.op(graph.And, bits, r.word(math.MaxUint8))
		} else {
			bits = r.op(graph.ShiftLeft, bits, r.word(8*i))
		}
		if packed != nil {
			bits = r.op(graph.Xor, packed, bits)
		}
		packed = bits
	}
	return r.op(graph.Contiguous, packed)
}

func (r rounding) number(x float64) *graph.Node { return r.literal(graph.Float32.Float(x)) }
