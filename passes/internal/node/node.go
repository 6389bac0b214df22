// Package node answers the questions about a graph's nodes that both the graph passes and lowering ask.
package node

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// ShortFormula is the most nodes, views included, of a formula on indices that is computed wherever it is used.
const ShortFormula = 32

// Uses returns, by ID, how many operands and roots refer to each node.
func Uses(g *graph.Graph) []int {
	uses, live := make([]int, len(g.All())), g.Live()
	for i, n := range g.All() {
		for _, arg := range n.Args {
			if live[i] {
				uses[arg.ID()]++
			}
		}
	}
	for _, root := range g.Roots() {
		uses[root.ID()]++
	}
	return uses
}

// Axes returns the axes of n, in order.
func Axes(n *graph.Node) []int {
	axes := make([]int, len(n.Shape))
	for axis := range axes {
		axes[axis] = axis
	}
	return axes
}

// SameShape reports whether two nodes have one shape.
func SameShape(x, y *graph.Node) bool { return slices.Equal(x.Shape, y.Shape) }

// IsReduce reports whether n is a reduction by the given op.
func IsReduce(n *graph.Node, combine graph.Op) bool {
	return n.Op == graph.Reduce && n.Attrs.Combine == combine
}

// Uniform returns the value of a node whose elements are all one known number.
func Uniform(n *graph.Node) (graph.Scalar, bool) {
	if n.Op == graph.Expand {
		n = n.Args[0]
	}
	return n.Attrs.Scalar, n.Op == graph.Literal
}

// IsNumber reports whether every element of n is the given number.
func IsNumber(n *graph.Node, value graph.Scalar) bool {
	actual, ok := Uniform(n)
	return ok && actual == value
}

// BelowPeak reports whether n is x - max(x), with or without a stand-in for a maximum of -Inf.
func BelowPeak(n *graph.Node) bool {
	if n.Op != graph.Sub {
		return false
	}
	peak := n.Args[1]
	if peak.Op == graph.Select {
		test := peak.Args[0]
		standIn := peak.Args[1]
		if peak = peak.Args[2]; !IsNumber(standIn, n.DType.Int(0)) || test.Op != graph.Equal || test.Args[0] != peak || !IsNumber(test.Args[1], n.DType.Lowest()) {
			return false
		}
	}
	return IsReduce(peak, graph.Max) && peak.Args[0] == n.Args[0]
}

// IsStatic reports whether no symbol appears in n's shape or attributes.
func IsStatic(n *graph.Node) bool {
	a := n.Attrs
	_, ok := slices.Concat(n.Shape, a.Shape, shape.Shape{a.Start, a.Before}).Ints()
	return ok
}

// IsFormula reports whether each element of n comes from one element of each operand.
func IsFormula(n *graph.Node) bool { return n.Op.IsView() || n.Op.IsElementwise() }

// InMemory reports whether n is in memory before any kernel runs.
func InMemory(n *graph.Node) bool {
	return n.Op == graph.Input || n.Op == graph.Const || n.Op == graph.Read
}

// Elements estimates how many elements n has.
func Elements(n *graph.Node) float64 { return float64(kernel.Estimate(n.Shape.Size())) }

// Bytes estimates how much memory n would take.
func Bytes(n *graph.Node) float64 { return Elements(n) * float64(n.DType.Size()) }
