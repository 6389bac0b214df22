package kernel

import (
	"fmt"
	"slices"

	"github.com/weft-tensor/weft/internal/outline"
)

var placeNames = [...]string{Temporary: "temporary", Input: "input", Output: "output", State: "state", Constant: "constant", Prepared: "prepared", Scratch: "scratch"}

// Outline returns the plan as a graph of kernels and buffers, which have the names that String gives them.
func (p *Plan) Outline() (o outline.Outline) {
	var lister Lister
	blocks := map[*Block]*outline.Block{}
	for phase, kernels := range [][]*Kernel{p.Setup, p.Kernels, p.Commit} {
		for _, k := range kernels {
			vertex := outline.Kernel{Name: fmt.Sprint(phaseNames[phase], " ", len(o))}
			for _, b := range slices.Backward(slices.Collect(k.Block().Outward())) {
				if blocks[b] == nil {
					blocks[b] = &outline.Block{Header: b.Header(lister.name)}
				}
				vertex.Blocks = append(vertex.Blocks, blocks[b])
			}
			written := map[string]bool{} // by an earlier stage, so it is no input
			for _, s := range k.Stages {
				if len(s.Sites) > 0 {
					vertex.Title = s.Lead().String()
				}
				for i, a := range lister.Named(s).Accesses() {
					list, b := &vertex.Reads, a.Buffer
					if i == 0 {
						list = &vertex.Writes
					}
					use := outline.Buffer{Place: placeNames[b.Place], Name: b.Name, Type: fmt.Sprintf("%v%v", b.DType, b.Shape), Why: b.Why.String()}
					if b.Place != Scratch && !slices.Contains(*list, use) && !written[use.Name] {
						*list = append(*list, use)
					}
				}
				written[lister.name(s.Store.Buffer)] = true
			}
			o = append(o, vertex)
		}
	}
	return o
}
