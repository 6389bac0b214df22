package passes

import (
	"context"
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

const (
	chainWords  = 8         // DotBytes in one term of a sum
	minDotTerms = 8         // a shorter axis does not repay packing
	largestTerm = 510 * 510 // of two bytes, less zero points that are bytes too
	everyByte   = 0x01010101
	signBit     = 0x80 // flipping it turns a signed byte into an unsigned one that is this much larger
	signBits    = signBit*everyByte - 1<<32
)

// findDots rewrites each sum of products of 8-bit integers, with or without zero
// points. One reduced axis is cut into chunks of up to 32 elements, packed four to
// a word, and a chunk's sum is a chain of DotBytes. So the sum over a block of
// quantised weights is no reduction any more, and can sit inside the sum over blocks.
func findDots(ctx context.Context, g *graph.Graph, dotKind machine.Dot) *graph.Graph {
	if !hasBytes(g) {
		return g
	}
	var known origins
	return rewrite(ctx, g, func(b builder, args []*graph.Node) *graph.Node {
		if !node.IsReduce(b.old, graph.Add) || !b.old.DType.IsInteger() {
			return nil
		}
		product := args[0]
		if product.Op == graph.Cast && product.Args[0].DType == graph.Int32 {
			product = product.Args[0]
		}
		if product.Op != graph.Mul || min(product.DType.Size(), b.old.DType.Size()) < 4 {
			return nil
		}
		known.extend(b.Graph)
		length := func(axis int) int { return kernel.Estimate(product.Shape[axis]) }
		for _, axis := range slices.SortedStableFunc(slices.Values(b.old.Attrs.Axes), func(i, j int) int { return length(j) - length(i) }) {
			if length(axis) >= minDotTerms {
				if n := (wordPacker{b, product, known, dotKind}).contract(axis); n != nil {
					return n
				}
			}
		}
		return nil
	})
}

// A contraction is the old reduction with its product packed along one axis.
type contraction struct {
	wordPacker
	axis int
	// If whole is set, sums are taken over all the reduced axes at once, and zero points applied
	// to the results. Otherwise they are of one chunk each, and terms of the reduction.
	whole bool
	terms shape.Dim
}

// contract returns the node that replaces the old reduction, or nil.
func (p wordPacker) contract(axis int) *graph.Node {
	x, okX := p.operand(p.product, 0, axis, p.factor)
	y, okY := p.operand(p.product, 1, axis, p.factor)
	wide := p.old.DType.Size() == 8 // so no int32 sum may wrap
	if !okX || !okY || wide && (x.largeZero || y.largeZero) {
		return nil
	}
	terms := termCount(p.old)
	_, most := terms.Range()
	overflows := wide && most > math.MaxInt32/largestTerm
	c := contraction{p, axis, !overflows && p.separates(x, axis) && p.separates(y, axis), terms}
	sum := c.centred(x, y)
	if overflows {
		sum = p.cast(sum, p.old.DType)
	}
	return p.cast(c.sum(sum, p.old.Attrs.Axes...), p.old.DType)
}

// separates reports whether an operand can be summed apart from its zero
// point: along every other reduced axis its bytes change, and that does not.
func (p wordPacker) separates(w words, axis int) bool {
	size := func(n *graph.Node, reduced int) shape.Dim {
		if n == nil || alignedAxis(n, p.product, reduced) < 0 {
			return shape.Const(1)
		}
		return n.Shape[alignedAxis(n, p.product, reduced)]
	}
	return !slices.ContainsFunc(p.old.Attrs.Axes, func(reduced int) bool {
		return reduced != axis && (size(w.steps[0], reduced) != p.product.Shape[reduced] || !size(w.zero, reduced).Is(1))
	})
}

// centred sums (x-a)(y-b), as the sum of xy, less b times that of x, less a times that of y-b.
func (c contraction) centred(x, y words) *graph.Node {
	if c.dotKind == machine.SignedDot {
		for _, pair := range [][2]words{{x, y}, {y, x}} {
			if codes, other := pair[0], pair[1]; codes.isOffset() && other.signed && other.zero == nil {
				return c.chain(graph.DotSigned, graph.Int32.Int(signBits), codes, other)
			}
		}
	}
	sum := c.dot(x, y)
	if y.zero != nil {
		sum = c.less(sum, y.zero, c.total(x))
	}
	if x.zero != nil {
		total := c.total(y)
		if y.zero != nil {
			total = c.less(total, y.zero, c.count())
		}
		sum = c.less(sum, x.zero, total)
	}
	return sum
}

// dot sums products of bytes. DotBytes takes one operand of each signedness, so if they are alike, one
// of them is moved by 128. A processor that wants both signed has them moved as they are packed.
func (c contraction) dot(x, y words) *graph.Node {
	switch signedOnly := c.dotKind == machine.SignedDot; {
	case signedOnly && x.signed && y.signed:
		return c.chain(graph.DotSigned, graph.Scalar{}, x, y)
	case signedOnly && !x.signed && x.flipped != nil && (y.signed || y.flipped != nil):
		return c.less(c.dot(y, c.flip(x)), c.word(-signBit), c.total(y))
	case signedOnly && x.signed && y.flipped != nil,
		x.signed && y.small && !x.small: // moving y would lose its bound
		return c.dot(y, x)
	case x.signed && y.signed:
		return c.less(c.mixed(c.flip(y), x), c.word(signBit), c.total(x))
	case x.signed:
		return c.mixed(y, x)
	case y.signed:
		return c.mixed(x, y)
	}
	return c.less(c.mixed(y, c.flip(x)), c.word(-signBit), c.total(y))
}

// total sums bytes.
func (c contraction) total(x words) *graph.Node {
	ones := words{steps: slices.Repeat([]*graph.Node{c.word(everyByte)}, len(x.steps)), small: true}
	if x.signed {
		return c.mixed(ones, x)
	}
	return c.mixed(x, ones)
}

func (c contraction) mixed(unsigned, signed words) *graph.Node {
	var bound graph.Scalar
	if signed.small {
		bound = graph.Int32.Int(smallByte)
	}
	return c.chain(graph.DotBytes, bound, unsigned, signed)
}

func (c contraction) chain(op graph.Op, scalar graph.Scalar, x, y words) *graph.Node {
	sum := c.word(0)
	for i := range x.steps {
		sum = c.node(op, graph.Attrs{Scalar: scalar}, x.steps[i], y.steps[i], sum)
	}
	if !c.whole {
		return sum
	}
	var axes []int
	for _, reduced := range c.old.Attrs.Axes {
		if own := alignedAxis(sum, c.product, reduced); own >= 0 {
			axes = append(axes, own)
		}
	}
	return c.sum(sum, axes...)
}

// count returns the number of bytes in each sum. The last chunk may be short.
func (c contraction) count() *graph.Node {
	if c.whole {
		return c.size(graph.Int32, c.terms)
	}
	length := c.product.Shape[c.axis]
	chunks, steps := chunksOf(length)
	left := c.less(c.size(graph.Int32, length), c.word(4*steps), c.iota(graph.Int32, chunks))
	along := ones(len(c.product.Shape)).With(c.axis, chunks)
	return c.node(graph.Reshape, graph.Attrs{Shape: along}, c.op(graph.Min, left, c.word(4*steps)))
}

func (c contraction) less(sum, factor, total *graph.Node) *graph.Node {
	return c.op(graph.Sub, sum, c.op(graph.Mul, factor, total))
}

// sum reduces x, unless there is only one term.
func (c contraction) sum(x *graph.Node, axes ...int) *graph.Node {
	if !slices.ContainsFunc(axes, func(axis int) bool { return !x.Shape[axis].Is(1) }) {
		return x
	}
	return c.reduce(graph.Add, x, axes...)
}

// chunksOf divides an axis into chunks of some words each, with as little padding as it can.
func chunksOf(length shape.Dim) (chunks shape.Dim, steps int) {
	chunks = length.CeilDiv(shape.Const(4 * chainWords))
	if steps, static := length.CeilDiv(chunks.Times(4)).Int(); static {
		return chunks, steps
	}
	return chunks, chainWords
}
