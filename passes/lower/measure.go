package lower

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A stage runs at the place in the graph of the node that it stores, and so after the Measures of all the sizes
// that it uses, and after the runtime has checked what they must satisfy. No later pass moves a stage up past a measure.

func (f *fuser) measure(n *graph.Node) {
	into := rowMajorTemporary(n, asSize)
	symbol, _ := n.Attrs.Count.Atom()
	into.Measure, f.Measured = &kernel.Measure{Symbol: symbol, Site: n.Site}, append(f.Measured, into)
	f.copyTo(running, into, n.Args[0]).blame(n)
}

func measures(s *kernel.Stage) bool { return s.Store.Buffer.Measure != nil }

func (g *group) measures() bool { return measures(g.stages[len(g.stages)-1]) }

// dropEarlyMasks has a stage compute all its elements if the mask of its readers, which may come later, has a size that is not known yet.
func (d *draft) dropEarlyMasks() {
	known := map[string]bool{}
	for _, s := range d.stages[running] {
		if slices.ContainsFunc(shape.MeasuredIn(s.Needed...), func(symbol string) bool { return !known[symbol] }) {
			s.Needed = nil
		}
		if measures(s) {
			known[s.Store.Buffer.Measure.Symbol.Name] = true
		}
	}
}
