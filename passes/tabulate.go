package passes

import (
	"context"
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

const (
	byteValues  = math.MaxUint8 + 1
	lookupWork  = 64             // instructions that take longer than storing an index and looking it up
	fewestLooks = 4 * byteValues // that repay making a table
)

// A byteFunction is a node each of whose elements depends on one byte, and on nothing else.
type byteFunction struct {
	of   *graph.Node // the bytes, in the new graph
	work int
}

// tabulate looks up the bytes that are a costly function of other bytes, as a quantised network's activations are.
func tabulate(ctx context.Context, g *graph.Graph) *graph.Graph {
	if !hasBytes(g) {
		return g
	}
	functions := map[*graph.Node]byteFunction{} // by old node
	return rewrite(ctx, g, func(b builder, args []*graph.Node) *graph.Node {
		n := b.old
		if !n.Op.IsElementwise() || n.Op == graph.Contiguous {
			return nil
		}
		f := byteFunction{work: kernel.Work(n.Op, n.Args[0].DType)}
		for i, arg := range n.Args {
			from, known := functions[arg]
			if !known && isByte(arg.DType) {
				from.of = args[i]
			}
			switch {
			case arg.Op == graph.Literal:
			case from.of == nil || f.of != nil && f.of != from.of:
				return nil
			default:
				f.of, f.work = from.of, min(f.work+from.work, lookupWork)
			}
		}
		if f.of == nil {
			return nil
		}
		if functions[n] = f; !isByte(n.DType) || f.work < lookupWork || node.Elements(n) < fewestLooks {
			return nil
		}
		table := b.reshape(b.cast(b.table(n, functions, map[*graph.Node]*graph.Node{}), graph.Int32), ones(len(n.Shape)).With(0, shape.Const(byteValues)))
		return b.cast(b.op(graph.Gather, b.op(graph.Contiguous, table), b.cast(b.cast(f.of, graph.Uint8), graph.Int32)), n.DType)
	})
}

// table computes an old node for each value that its byte can have.
func (b builder) table(n *graph.Node, functions map[*graph.Node]byteFunction, done map[*graph.Node]*graph.Node) *graph.Node {
	switch _, computed := functions[n]; {
	case done[n] != nil:
	case n.Op == graph.Literal:
		done[n] = b.literal(n.Attrs.Scalar)
	case !computed:
		done[n] = b.cast(b.iota(graph.Int32, shape.Const(byteValues)), n.DType)
	default:
		args := make([]*graph.Node, len(n.Args))
		for i, arg := range n.Args {
			args[i] = b.table(arg, functions, done)
		}
		done[n] = b.node(n.Op, *n.Attrs, args...)
	}
	return done[n]
}

// hasBytes reports whether a graph casts any 8-bit integers.
func hasBytes(g *graph.Graph) bool {
	return slices.ContainsFunc(g.All(), func(n *graph.Node) bool { return n.Op == graph.Cast && isByte(n.Args[0].DType) })
}
