package graph

import (
	"fmt"
	"strconv"
	"strings"

	gonum "gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/encoding"
	"gonum.org/v1/gonum/graph/encoding/dot"
	"gonum.org/v1/gonum/graph/iterator"
)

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
