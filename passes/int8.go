package passes

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// Prices are in the time of one multiplication and addition of float32s in a full tile.
const (
	roundingPrice = 10      // for each input, to round it, or to mark it for a sparse sum
	startPrice    = 20_000  // of the stages that round them
	sparsePrice   = 0.55    // of a term whose input is often zero
	fewRows       = 16      // below which a product waits for memory
	cachedWeights = 1 << 20 // in one matrix, up to which the model is taken to stay in cache
)

// A sum of up to this many terms spends its time on its inputs and results. Taking such sums
// in bytes makes image models at most 4% faster, and up to doubles their error.
const shortSum = 96

// The prices of a term of a 3x3 convolution in Winograd's large tiles. With other windows they do not beat bytes.
const (
	winogradTaps   = 3
	winogradPrice  = 0.18
	transformPrice = 2.1  // over the channels, and over the results
	fetchPrice     = 30   // of the transformed weights, over the places that share them
	crowdingPrice  = 4e-6 // for each channel of each result, which bounds that, since a cache holds few weights
)

// wordPrices are those of a word's four products, and of finishing a block. With machine.NoDot bytes never pay.
var wordPrices = map[machine.Dot]struct{ word, block float64 }{
	machine.PairDot:   {0.95, 1.8},
	machine.SignedDot: {1.1, 3},
	machine.MixedDot:  {1.1, 3},
}

// roundProducts takes sums of products of float32 inputs and constant weights in bytes, where that is cheaper.
func roundProducts(ctx context.Context, g *graph.Graph, options Options) *graph.Graph {
	if _, pays := wordPrices[options.Dot]; !pays || options.Precision < Int8 {
		return g
	}
	var known origins
	sizing := feedsSizes(g)
	return rewrite(ctx, g, func(b builder, args []*graph.Node) *graph.Node {
		if !node.IsReduce(b.old, graph.Add) || b.old.DType != graph.Float32 || args[0].Op != graph.Mul {
			return nil
		}
		known.extend(b.Graph)
		product := args[0]
		x, w := product.Args[0], product.Args[1]
		if known[x.ID()].constant {
			x, w = w, x
		}
		if known[x.ID()].constant || !known[w.ID()].constant || known[w.ID()].repeats {
			return nil
		}
		aligned := func(n *graph.Node) *graph.Node {
			return b.reshape(n, append(ones(len(product.Shape)-len(n.Shape)), n.Shape...))
		}
		r := rounding{builder: b, dotKind: options.Dot, input: aligned(x), weights: aligned(w), nonNegative: known[x.ID()].nonNegative}
		axis, bytes, floats := 0, math.Inf(1), 1.0
		for _, r.axis = range b.old.Attrs.Axes {
			if price, rival := r.prices(product.Shape); price < bytes {
				axis, bytes, floats = r.axis, price, rival
			}
		}
		attrs := *b.old.Attrs
		switch r.axis = axis; {
		case math.IsInf(bytes, 1):
			attrs.Name = "summed in floats, because no axis has terms enough for bytes"
		case sizing[b.old.ID()]:
			attrs.Name = "summed in floats, because a size depends on it"
		case likely(product.Shape) <= shortSum*likely(b.old.Shape):
			attrs.Name = "summed in floats, because it has few terms"
		case known[w.ID()].bytes < node.Elements(w) && waitsForMemory(product, w):
			attrs.Name = "summed in floats, because its rows may be few, and its weights are smaller than bytes"
		case bytes >= floats:
			attrs.Name = fmt.Sprintf("summed in floats, because a term costs %.2g, and %.2g in bytes", floats, bytes)
		default:
			attrs.Name = fmt.Sprintf("summed in bytes, because a term costs %.2g, and %.2g in floats", bytes, floats)
			return r.sum(attrs)
		}
		return b.node(graph.Reduce, attrs, product)
	})
}

// feedsSizes tells, by ID, the nodes that a size from data depends on. Rounding those would change the shapes of results.
func feedsSizes(g *graph.Graph) []bool {
	sizing := make([]bool, len(g.All()))
	for i, n := range slices.Backward(g.All()) {
		if sizing[i] = sizing[i] || measures(n); sizing[i] {
			for _, arg := range n.Args {
				sizing[arg.ID()] = true
			}
		}
	}
	return sizing
}

// measures reports whether n, or a node of its bodies, makes a size.
func measures(n *graph.Node) bool {
	return n.Op == graph.Measure || slices.ContainsFunc(n.Bodies(), func(body *graph.Graph) bool { return slices.ContainsFunc(body.All(), measures) })
}

// prices returns what a term of the product costs in bytes, and in the best way that floats have.
func (r rounding) prices(product shape.Shape) (bytes, floats float64) {
	size, source := product[r.axis], underViews(r.input, r.axis)
	length, _ := size.Int()
	if length < minDotTerms || r.input.Shape[r.axis] != size || r.weights.Shape[r.axis] != size || max(len(source.Shape), len(product)) == shape.MaxRank {
		return math.Inf(1), 1
	}
	count, words := r.blocks()
	each, terms := wordPrices[r.dotKind], max(likely(product), 1)
	rounding := roundingPrice * likely(source.Shape) / terms
	bytes = float64(kernel.Estimate(count))*(float64(words)*each.word+each.block)/float64(length) + rounding + startPrice/terms
	floats = min(1, r.winograd(product))
	if r.nonNegative {
		floats = min(floats, sparsePrice+rounding)
	}
	return bytes, floats
}

// winograd returns what a term costs in Winograd's tiles, which lowering would choose, or +Inf.
func (r rounding) winograd(product shape.Shape) float64 {
	windows := 0
	for x := r.input; x.Op.IsView(); x = x.Args[0] {
		switch {
		case x.Op == graph.Slice && x.Attrs.Step > 1:
			return math.Inf(1)
		case x.Op == graph.Window && x.Shape[len(x.Shape)-1].Is(winogradTaps):
			windows++
		}
	}
	if windows < 2 {
		return math.Inf(1)
	}
	results, places := 1.0, 1.0
	for axis, size := range product {
		if least, _ := size.Range(); r.weights.Shape[axis].Is(1) {
			places *= float64(max(least, 1))
		} else if r.input.Shape[axis].Is(1) {
			results *= float64(least)
		}
	}
	channels := float64(kernel.Estimate(product[r.axis]))
	return winogradPrice + transformPrice/channels + transformPrice/results + min(fetchPrice/places, crowdingPrice*channels*results)
}

// waitsForMemory reports whether a product may have so few rows that fetching its weights takes most of its time.
func waitsForMemory(product, weights *graph.Node) bool {
	terms, _ := product.Shape.Size().Range()
	return node.Elements(weights) > cachedWeights && float64(terms) < fewRows*node.Elements(weights)
}

// likely estimates the elements of a shape. A symbolic first axis may be a batch of one.
func likely(sizes shape.Shape) float64 {
	count := 1.0
	for axis, size := range sizes {
		if _, static := size.Int(); static || axis > 0 {
			count *= float64(kernel.Estimate(size))
		}
	}
	return count
}
