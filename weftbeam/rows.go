package weftbeam

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// rowsAreIndependent reports whether one symbol is the first axis of all of g's inputs and outputs, and each row of
// the outputs provably depends only on that row of the inputs. Only then may records share a run.
func rowsAreIndependent(g *graph.Graph) bool {
	ports := slices.Clone(g.Inputs())
	for _, output := range g.Outputs() {
		ports = append(ports, output.Node)
	}
	if len(ports) == 0 || len(ports[0].Shape) == 0 {
		return false
	}
	rows := batchSize{ports[0].Shape[0]}
	if atom, ok := rows.Atom(); !ok || atom.Kind != shape.Symbol {
		return false
	}
	for _, port := range ports {
		if len(port.Shape) == 0 || port.Shape[0] != rows.Dim || slices.ContainsFunc(port.Shape[1:], rows.sizes) {
			return false
		}
	}
	for body := range g.Nested() {
		live := body.Live()
		if slices.ContainsFunc(body.All(), func(n *graph.Node) bool { return live[n.ID()] && !rows.keptApartBy(n) }) {
			return false
		}
	}
	return true
}

// A batchSize is the symbol that counts a model's rows.
type batchSize struct{ shape.Dim }

// forOneRow returns what a size is in a batch of one.
func (b batchSize) forOneRow(size shape.Dim) shape.Dim {
	return size.Rewrite(func(a shape.Atom) (shape.Dim, bool) { return shape.Const(1), a.Dim() == b.Dim })
}

// sizes reports whether a size depends on the number of rows.
func (b batchSize) sizes(size shape.Dim) bool { return b.forOneRow(size) != size }

// scales reports whether a size is in proportion to the number of rows.
func (b batchSize) scales(size shape.Dim) bool { return size == b.forOneRow(size).Mul(b.Dim) }

// axisOf returns the first axis of n that depends on the number of rows, or -1.
func (b batchSize) axisOf(n *graph.Node) int { return slices.IndexFunc(n.Shape, b.sizes) }

// keptApartBy is the step of an induction. A node without a batch axis is the same for any rows. In any other, that axis
// is one equal block for each row, in order, and a block depends only on its row.
func (b batchSize) keptApartBy(n *graph.Node) bool {
	a := n.Attrs
	if slices.ContainsFunc([]shape.Dim{a.Start, a.Count, a.Before, a.After}, b.sizes) && n.Op != graph.Stretch || b.constrainedBy(n) {
		return false
	}
	if n.Op.IsControl() || n.Op == graph.Result {
		return true // the bodies' own nodes decide
	}
	axis := b.axisOf(n)
	if axis < 0 {
		return !slices.ContainsFunc(a.Shape, b.sizes) && !slices.ContainsFunc(n.Args, func(x *graph.Node) bool { return b.axisOf(x) >= 0 })
	}
	if !b.scales(n.Shape[axis]) || slices.ContainsFunc(n.Shape[axis+1:], b.sizes) {
		return false
	}
	switch n.Op {
	case graph.Input, graph.Permute, graph.Expand, graph.Reduce, graph.Detach, graph.Contiguous:
		return true
	case graph.Reshape:
		from := b.axisOf(n.Args[0])
		return from >= 0 && n.Args[0].Shape[:from].Size() == n.Shape[:axis].Size()
	case graph.Stretch:
		size := n.Args[0].Shape[a.Axis]
		return a.Axis != axis || size.Is(1) || size == a.Count
	case graph.Gather:
		return a.Axis != b.axisOf(n.Args[0])
	case graph.Slice, graph.Pad, graph.Window, graph.Concat, graph.Scan, graph.Sort, graph.ArgSort, graph.Scatter, graph.Segments:
		return a.Axis != axis && !slices.ContainsFunc(n.Args, func(x *graph.Node) bool { return b.axisOf(x) == a.Axis })
	}
	return n.Op.IsElementwise()
}

// constrainedBy reports whether n ties the number of rows to some other size.
func (b batchSize) constrainedBy(n *graph.Node) bool {
	_, _, conditions, _ := n.Infer() // a graph with a mistake does not compile
	return slices.ContainsFunc(conditions, func(c shape.Condition) bool {
		_, constant := c.A.Int()
		harmless := !b.sizes(c.A) && !b.sizes(c.B) || b.scales(c.A) && b.scales(c.B) || c.AtMost && constant
		return !harmless
	})
}
