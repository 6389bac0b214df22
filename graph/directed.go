package graph

import (
	"slices"

	gonum "gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/iterator"
)

// Directed returns the nodes that g has now as a gonum graph, whose nodes are
// *Node. An edge runs from an operand to its user, once even for x*x.
func (g *Graph) Directed() gonum.Directed { return newDirected(g) }

type directed struct {
	nodes           []*Node
	users, operands [][]gonum.Node     // by ID, without repeats
	places          map[[2]int64][]int // where in its user's Args an operand is
}

func newDirected(g *Graph) *directed {
	count := len(g.nodes)
	d := &directed{g.nodes, make([][]gonum.Node, count), make([][]gonum.Node, count), make(map[[2]int64][]int, count)}
	for _, n := range g.nodes {
		for place, arg := range n.Args {
			ends := [2]int64{arg.ID(), n.ID()}
			if d.places[ends] == nil {
				d.users[arg.index] = append(d.users[arg.index], n)
				d.operands[n.index] = append(d.operands[n.index], arg)
			}
			d.places[ends] = append(d.places[ends], place)
		}
	}
	return d
}

func (d *directed) Node(id int64) gonum.Node {
	if id < 0 || id >= int64(len(d.nodes)) {
		return nil
	}
	return d.nodes[id]
}

func (d *directed) Nodes() gonum.Nodes {
	nodes := make([]gonum.Node, len(d.nodes))
	for i, n := range d.nodes {
		nodes[i] = n
	}
	return iterator.NewOrderedNodes(nodes)
}

func (d *directed) From(id int64) gonum.Nodes { return d.neighbours(d.users, id) }

func (d *directed) To(id int64) gonum.Nodes { return d.neighbours(d.operands, id) }

func (d *directed) neighbours(lists [][]gonum.Node, id int64) gonum.Nodes {
	if d.Node(id) == nil || len(lists[id]) == 0 {
		return gonum.Empty
	}
	return iterator.NewOrderedNodes(slices.Clone(lists[id])) // gonum sorts what it is given
}

func (d *directed) HasEdgeFromTo(from, to int64) bool { return d.places[[2]int64{from, to}] != nil }

func (d *directed) HasEdgeBetween(x, y int64) bool {
	return d.HasEdgeFromTo(x, y) || d.HasEdgeFromTo(y, x)
}

func (d *directed) Edge(from, to int64) gonum.Edge {
	if !d.HasEdgeFromTo(from, to) {
		return nil
	}
	return edge{d.nodes[from], d.nodes[to], d.places[[2]int64{from, to}]}
}

type edge struct {
	from, to *Node
	places   []int
}

func (e edge) From() gonum.Node         { return e.from }
func (e edge) To() gonum.Node           { return e.to }
func (e edge) ReversedEdge() gonum.Edge { return edge{e.to, e.from, e.places} }
