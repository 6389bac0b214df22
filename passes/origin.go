package passes

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/passes/internal/node"
)

// An origin is what the way that a node is computed says about it.
type origin struct {
	constant    bool
	repeats     bool    // it is a view that holds some elements many times
	bytes       float64 // that it takes, or the constants that it is unpacked from, if those are smaller
	nonNegative bool    // no finite element is below 0
}

// origins are by ID.
type origins []origin

// extend describes the nodes that a graph has gained.
func (known *origins) extend(g *graph.Graph) {
	for _, n := range g.All()[len(*known):] {
		o := origin{constant: n.Op != graph.Input && n.Op != graph.Read && node.IsStatic(n), bytes: node.Bytes(n)}
		read, all := 0.0, true
		for _, arg := range n.Args {
			from := (*known)[arg.ID()]
			o.constant, read, all = o.constant && from.constant, read+from.bytes, all && from.nonNegative
			o.repeats = n.Op.IsView() && (o.repeats || from.repeats || n.Op == graph.Expand || n.Op == graph.Window)
		}
		if node.IsFormula(n) {
			o.bytes = min(o.bytes, read)
		}
		switch {
		case n.Op == graph.Literal:
			o.nonNegative = n.Attrs.Scalar.Float64() >= 0 || math.IsInf(n.Attrs.Scalar.Float64(), 0)
		case n.Op == graph.Max:
			o.nonNegative = all || slices.ContainsFunc(n.Args, func(arg *graph.Node) bool { return node.IsNumber(arg, n.DType.Int(0)) })
		case n.Op.IsView(), n.Op == graph.Min, n.Op == graph.Add, n.Op == graph.Contiguous, node.IsReduce(n, graph.Max):
			o.nonNegative = all
		}
		*known = append(*known, o)
	}
}
