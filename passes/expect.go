package passes

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

const (
	fairAxis    = 16      // the least that a symbolic axis is taken to be, if it can be
	mostSamples = 1 << 22 // that a symbol is ever taken to be
)

// expectSizes raises the estimates of the symbols that the graph divides or subtracts from, such as the
// length of a sound. At the usual estimate its later layers would seem empty, and any schedule as good as another.
func expectSizes(ctx context.Context, g *graph.Graph) *graph.Graph {
	e, seen := expectations{}, map[shape.Dim]bool{}
	var fixed []shape.Atom // a state's symbol is the state's own
	for _, n := range g.All() {
		if n.Op == graph.Read {
			fixed = append(fixed, shape.Symbols(n.Shape...)...)
		}
	}
	ofState := func(a shape.Atom) bool { return slices.Contains(fixed, a) }
	for part := range g.Nested() {
		for _, n := range part.All() {
			for _, size := range n.Shape {
				if _, static := size.Int(); !static && !seen[size] && ctx.Err() == nil {
					seen[size] = true
					e.lengthen(size, slices.DeleteFunc(shape.Symbols(size), ofState))
				}
			}
		}
	}
	if len(e) == 0 {
		return g
	}
	return everywhere(e.apply)(ctx, g)
}

func (e expectations) apply(ctx context.Context, g *graph.Graph) *graph.Graph {
	return rewrite(ctx, g, func(b builder, args []*graph.Node) *graph.Node {
		n := b.Copy(b.old, args)
		n.Shape, n.Attrs = shape.Shape(shape.Index(n.Shape).Map(e.in)), new(mapSizes(*n.Attrs, e.in))
		return n
	})
}

// expectations are the values of the symbols that are not typical.
type expectations map[shape.Atom]int

// lengthen doubles each of the symbols in turn, for as long as that could bring an axis nearer to a fair length.
func (e expectations) lengthen(size shape.Dim, symbols []shape.Atom) {
	for _, symbol := range symbols {
		huge := size.Substitute(func(a shape.Atom) shape.Dim {
			if a == symbol {
				return kernel.Expecting(a, mostSamples)
			}
			return kernel.Expecting(a, e[a])
		})
		for n := kernel.Estimate(e.in(symbol.Dim())); n > 0 && n < mostSamples && kernel.Estimate(e.in(size)) < min(kernel.Estimate(huge), fairAxis); {
			n *= 2
			e[symbol] = n
		}
	}
}

func (e expectations) in(d shape.Dim) shape.Dim {
	return d.Substitute(func(a shape.Atom) shape.Dim { return kernel.Expecting(a, e[a]) })
}
