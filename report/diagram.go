package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft-tensor/weft/graph"
)

// A diagram draws a DAG as a version history is drawn: a row of text for each vertex, and
// beside the rows a lane for each value, from where it is made to its last use. Unlike
// boxes in layers, that stays legible and searchable with thousands of vertices.
type diagram struct {
	Rows          []row
	Width, Height int    // of the lanes, in pixels
	Edges         string // an SVG path
}

type row struct {
	Text, Kind string
	Sources    string
	Kernel     *costedKernel // that the row stands for, if any
	X, Y       int           // of its dot

	operands []int // earlier rows
}

const (
	rowHeight = 20 // as in page.css
	laneWidth = 12
	// Values that are live beyond this many share the last lane, so that the text stays in view.
	maxLanes = 24
)

// draw gives each row the leftmost lane that is free.
func draw(rows []row) diagram {
	lastUse := make([]int, len(rows))
	for i, r := range rows {
		for _, operand := range r.operands {
			lastUse[operand] = i
		}
	}
	d := diagram{Rows: rows, Height: len(rows) * rowHeight}
	var busyUntil [maxLanes]int
	var edges strings.Builder
	for i := range rows {
		lane := slices.IndexFunc(busyUntil[:], func(last int) bool { return last <= i })
		if lane < 0 {
			lane = maxLanes - 1
		}
		busyUntil[lane] = max(busyUntil[lane], lastUse[i])
		r := &rows[i]
		r.X, r.Y = (lane+1)*laneWidth, i*rowHeight+rowHeight/2
		d.Width = max(d.Width, r.X+laneWidth)
		for _, operand := range r.operands {
			from := rows[operand]
			fmt.Fprintf(&edges, "M%d %dV%dQ%[1]d %[4]d %[5]d %[4]d", from.X, from.Y, r.Y-rowHeight*3/4, r.Y, r.X)
		}
	}
	d.Edges = edges.String()
	return d
}

// drawGraph puts each source just above its first use, since a model declares all its weights at the start.
func drawGraph(g *graph.Graph, sources *sourceTable) diagram {
	var rows []row
	places := map[*graph.Node]int{}
	var place func(n *graph.Node) int
	place = func(n *graph.Node) int {
		if _, placed := places[n]; !placed {
			r := row{Text: describe(n), Kind: kindOf(n.Op), Sources: sources.of(n.Site)}
			for _, arg := range n.Args {
				r.operands = append(r.operands, place(arg))
			}
			places[n], rows = len(rows), append(rows, r)
		}
		return places[n]
	}
	for _, n := range liveNodes(g) {
		if !n.Op.IsSource() {
			place(n)
		}
	}
	sink := func(text string, n *graph.Node) {
		operands := []int{place(n)}
		rows = append(rows, row{Text: text, Kind: "port", Sources: sources.of(n.Site), operands: operands})
	}
	for _, u := range g.Updates() {
		sink(fmt.Sprintf("update %q", u.State.Name()), u.Node)
	}
	for _, o := range g.Outputs() {
		sink(fmt.Sprintf("output %q", o.Name), o.Node)
	}
	return draw(rows)
}

func kindOf(op graph.Op) string {
	switch {
	case op == graph.Input || op == graph.Read:
		return "port"
	case op.IsSource():
		return "constant"
	case op.IsView():
		return "view"
	case op.IsElementwise():
		return "elementwise"
	}
	return "heavy"
}

// drawKernels joins each kernel to those that wrote what it reads. It leaves out the weights.
func drawKernels(kernels []costedKernel) diagram {
	type buffer struct{ place, name string }
	var rows []row
	writers := map[buffer][]int{}
	for i := range kernels {
		k := &kernels[i]
		r := row{Kind: "heavy", Sources: k.Sources, Kernel: k}
		var results []string
		for _, b := range k.Buffers {
			key := buffer{b.Place, b.Name}
			if b.Reads && writers[key] == nil && (b.Place == "input" || b.Place == "state") {
				writers[key] = []int{len(rows)}
				rows = append(rows, row{Text: fmt.Sprintf("%s %q : %s", b.Place, b.Name, b.Type), Kind: "port"})
			}
			if b.Reads {
				r.operands = append(r.operands, writers[key]...)
			}
		}
		for _, b := range k.Buffers {
			if key := (buffer{b.Place, b.Name}); b.Writes {
				writers[key] = append(writers[key], len(rows))
				results = append(results, b.Name+" : "+b.Type)
			}
		}
		r.Text = strings.Join(results, ", ")
		rows = append(rows, r)
	}
	return draw(rows)
}
