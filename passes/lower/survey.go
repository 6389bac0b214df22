package lower

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// facts are what the cost model knows about a node before fusion starts. They
// describe its formula back to the nodes that other consumers share, or that must be stored.
type facts struct {
	uses     int
	work     int     // instructions for one element
	nodes    int     // views included
	bytes    float64 // that the formula reads
	epilogue bool    // it ends a reduction, which can store it at no cost
	indices  bool    // it reads no memory at all
	fields   bool    // it picks bit fields out of words
	layers   sharing // if it is a stack
	constant bool
	prepared bool // it is constant, and a node that is not depends on it
}

// isIndexFormula reports whether the node is so cheap that it is never loaded.
func (f facts) isIndexFormula() bool {
	return f.indices && f.work <= cheapWork && f.nodes <= node.ShortFormula
}

func estimate(d shape.Dim) float64 { return float64(kernel.Estimate(d)) }

// needsStages reports whether n has no formula that a consumer could take in.
func needsStages(n *graph.Node) bool {
	switch n.Op {
	case graph.Contiguous, graph.Scan, graph.Sort, graph.ArgSort, graph.Rank, graph.Compress, graph.Scatter, graph.Segments, graph.Result:
		return true
	}
	return len(n.Args) > maxJoinedParts || n.Op == graph.Pad && n.Attrs.Step > 1
}

// survey finds the facts of each node of the current scope.
func (f *fuser) survey(g *graph.Graph) {
	for i, uses := range node.Uses(g) {
		n, own := g.All()[i], &f.nodes[i].facts
		if state := &f.nodes[i]; state.whole != nil {
			continue
		} else if state.sliced != nil {
			*own = state.sliced.facts
			own.uses, own.constant, own.prepared, own.epilogue = uses, false, false, false
			own.bytes *= node.Elements(n) / max(node.Elements(state.sliced.node), 1)
			continue
		}
		*own = facts{uses: uses, nodes: 1, indices: !node.InMemory(n) && !needsStages(n), constant: n.Op != graph.Input && n.Op != graph.Read && !n.Op.IsControl() && node.IsStatic(n)}
		if own.layers = sharingOf(n); own.layers == sharesWork {
			own.indices = false
		}
		if n.Op.IsElementwise() {
			own.work, own.fields = kernel.Work(n.Op, n.DType), n.DType.IsInteger() && (n.Op == graph.ShiftRight || n.Op == graph.And || n.Op == graph.Bitcast)
		}
		for j, arg := range n.Args {
			from := f.of(arg).facts
			own.constant, own.indices = own.constant && from.constant, own.indices && from.indices
			own.nodes = min(own.nodes+from.nodes, maxStageSize)
			own.fields = own.fields || from.fields && node.IsFormula(arg) && !needsStages(arg)
			switch {
			case j == 1 && arg == n.Args[0]:
			case !from.indices && from.bytes >= node.Bytes(arg) && (from.uses > 1 || node.Elements(arg) < node.Elements(n)),
				arg.Op == graph.Contiguous, from.constant && arg.Op == graph.Cast && from.bytes > node.Bytes(arg): // narrowed weights stay narrow
				own.bytes += node.Bytes(arg)
			default:
				own.work = min(own.work+from.work, maxStageSize)
				own.bytes += from.bytes
				own.epilogue = own.epilogue || from.epilogue && node.Elements(arg) >= node.Elements(n)
			}
		}
		if node.InMemory(n) || len(n.Args) > 0 && !node.IsFormula(n) {
			own.work, own.bytes, own.indices, own.epilogue = 0, node.Bytes(n), false, n.Op == graph.Reduce
		}
	}
	for _, n := range slices.Backward(g.All()) {
		for _, arg := range n.Args {
			if own, from := f.of(n), f.of(arg); from.constant && (own.prepared || !own.constant) {
				from.prepared = true
			}
		}
	}
}
