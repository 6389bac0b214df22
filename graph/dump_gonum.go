package graph

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	gonum "gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/encoding"
	"gonum.org/v1/gonum/graph/encoding/dot"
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

// Attributes labels the edge with its operand's places, if there is a choice.
func (e edge) Attributes() []encoding.Attribute {
	if len(e.to.Args) < 2 {
		return nil
	}
	places := make([]string, len(e.places))
	for i, place := range e.places {
		places[i] = strconv.Itoa(place)
	}
	return []encoding.Attribute{dotLabel(strings.Join(places, ","))}
}

// DOT prints g in Graphviz's language.
func (g *Graph) DOT() string {
	d := drawing{newDirected(g), map[*Node][]string{}}
	for _, s := range g.sinks() {
		d.sinks[s.node] = append(d.sinks[s.node], s.label)
	}
	text, _ := dot.Marshal(d, "weft", "", "\t") // it fails only on subgraphs
	return string(text) + "\n"
}

// A drawing is a graph whose nodes have DOT attributes.
type drawing struct {
	*directed
	sinks map[*Node][]string
}

type box struct {
	*Node
	sinks []string
}

func (d drawing) Nodes() gonum.Nodes {
	boxes := make([]gonum.Node, len(d.nodes))
	for i, n := range d.nodes {
		boxes[i] = box{n, d.sinks[n]}
	}
	return iterator.NewOrderedNodes(boxes)
}

func (b box) Attributes() []encoding.Attribute {
	lines := []string{strings.TrimSpace(b.Op.String() + " " + b.describeAttrs()), fmt.Sprint(b.DType) + b.Shape.String()}
	attributes := []encoding.Attribute{dotLabel(append(lines, b.sinks...)...), {Key: "shape", Value: "box"}}
	if len(b.sinks) > 0 {
		attributes = append(attributes, encoding.Attribute{Key: "peripheries", Value: "2"})
	}
	return attributes
}

// dotLabel quotes its lines itself, since gonum passes on whatever looks quoted
// or like HTML, and Graphviz reads escapes and entities even inside quotes.
func dotLabel(lines ...string) encoding.Attribute {
	return encoding.Attribute{Key: "label", Value: `"` + dotEscaper.Replace(strings.Join(lines, "\n")) + `"`}
}

var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "&", "&amp;")
