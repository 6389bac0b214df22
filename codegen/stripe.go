package codegen

import (
	"github.com/weft-tensor/weft/shape"
)

// A core fetches several streams from memory faster than one. So weights that a run
// may use only once are packed in stripes: regions far apart, all of which each trip of the reduction reads.

// A striping takes the iterations of a loop apart: which stripe, and where within it.
type striping struct{ v, which, within shape.Dim }

// striping deals out the loads of a family a cache line at a time, or else the steps of the tile.
func (g *generator) striping(n *nest, loads *family) striping {
	r, steps := loads.whole, n.spans[deep]
	switch {
	case !g.cold || !r.Buffer.IsFixed() || r.reach&varsOf(n.Over...) == 0 || n.rereads(r):
	case loads.member.Vars() != 0:
		line := shape.Const(max(cacheLine/(n.unit(n.spans[across].v)*r.Buffer.DType.Size()), 1))
		return striping{loads.member, loads.member.Div(line), loads.member.Mod(line)}
	case steps.n > 1 && r.reach&steps.v.Vars() != 0:
		if isStatic(steps.v.Extent()) { // a stripe's length must be known
			count := shape.Const(steps.n)
			return striping{steps.v, steps.v.Mod(count), steps.v.Div(count)}
		}
	}
	return striping{}
}

// rereads reports whether several tiles read each element of a reference even when every symbol is 1.
func (n *nest) rereads(r *reference) bool {
	tiles := 1
	for _, v := range n.Loops {
		if r.reach&v.Vars() == 0 {
			tiles *= min(ceilDiv(singleExtent(v), n.unit(v)), 2)
		}
	}
	return tiles > 1
}
