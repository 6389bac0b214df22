package runtime

import (
	"slices"

	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/internal/outline"
)

// Outline prints the optimised program as a graph: what each kernel is, what it reads and
// writes, and why that is stored, indented under its loops and branches. String has the loop nests too.
func (p *Program) Outline() string { return p.heading() + "\n" + p.outline().String() }

// DOT prints that graph in Graphviz's language. Kernels are boxes, buffers are ellipses, and loops and branches are clusters.
func (p *Program) DOT() string { return p.outline().DOT() }

func (p *Program) outline() (o outline.Outline) {
	blocks := map[*exe.Block]*outline.Block{}
	for _, listing := range p.Listing() {
		k := outline.Kernel{Name: listing.Name, Title: listing.Title(), Notes: append(describeWhen(listing.kernel.When), listing.Remarks...)}
		for b := listing.kernel.Block; b != nil; b = b.Outer {
			if blocks[b] == nil {
				blocks[b] = &outline.Block{Header: b.Header}
			}
			k.Blocks = slices.Insert(k.Blocks, 0, blocks[b])
		}
		for _, use := range listing.Buffers {
			b := outline.Buffer{Place: use.Place, Name: use.Name, Type: use.Type, Why: use.Why}
			if use.Reads {
				k.Reads = append(k.Reads, b)
			}
			if use.Writes {
				k.Writes = append(k.Writes, b)
			}
		}
		o = append(o, k)
	}
	return o
}
