package grad

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// A use is the form of an account, which is all that the gradient of a body is built for. The union of two covers both.
type use uint64

const (
	reached use = 1 << iota
	seeded      // it has a cotangent, and is used partly or wholly
	partly
	wholly   // overrides partly
	lastAxis // and the bits above it: the axes, from the last, along which the region that is used varies
)

func (a account) use() use {
	switch {
	case !a.reached:
		return 0
	case isZero(a.total):
		return reached
	case a.used == nil:
		return reached | seeded | wholly
	}
	u, sizes := reached|seeded|partly, a.used.inside.Shape()
	for _, axis := range longAxes(sizes) {
		u |= lastAxis << (len(sizes) - 1 - axis)
	}
	return u
}

func anySeeded(uses []use) bool {
	return slices.ContainsFunc(uses, func(u use) bool { return u&seeded != 0 })
}

// A flow is an account as tensors, in which form it enters and leaves a body: the cotangent, if there is one, and then a count
// that is positive in the region that is used, unless that is the whole. Both add up, so a loop treats them alike.
type flow = []ops.Tensor

// width returns the length of a flow.
func (u use) width() int {
	switch {
	case u&seeded == 0:
		return 0
	case u&wholly != 0:
		return 1
	}
	return 2
}

// extent returns the shape of the count for a tensor of some sizes.
func (u use) extent(sizes shape.Shape) shape.Shape {
	sizes = slices.Clone(sizes)
	for axis := range sizes {
		if u&(lastAxis<<(len(sizes)-1-axis)) == 0 {
			sizes[axis] = one
		}
	}
	return sizes
}

// flow returns a's in the form u, which covers it.
func (a account) flow(g *graph.Graph, u use, dtype graph.DType, sizes shape.Shape) (f flow) {
	if u.width() > 0 {
		f = append(f, filled(a.total, g, dtype, sizes))
	}
	if u.width() > 1 {
		count := zero
		if own := a.use(); own&wholly != 0 {
			count = ops.Ones(g, graph.Float32)
		} else if own&partly != 0 {
			count = a.used.inside.Cast(graph.Float32)
		}
		f = append(f, filled(count, g, graph.Float32, u.extent(sizes)))
	}
	return f
}

// receive adds a flow of the form u to n's account.
func (s sweep) receive(n *graph.Node, u use, f flow) {
	switch {
	case len(f) == 1:
		s.seed(n, f[0], nil)
	case len(f) == 2:
		s.seed(n, f[0], counted(f[1]))
	case u&reached != 0:
		s.reach(n, nowhere)
	}
}

// A pullback is a body and its gradient, together in a scratch graph.
type pullback struct {
	scratch
	seeds    []flow    // more inputs, for each output
	accounts []account // of the inputs
}

// pullBack differentiates a body with respect to some of its inputs, for outputs that are used in the given ways.
// shared maps some of the outputs to earlier ones that are known to be used in the same region.
func pullBack(g, body *graph.Graph, wanted []bool, uses []use, shared map[int]int) *pullback {
	p := &pullback{scratch: scratchOf(g, body), seeds: make([]flow, len(uses))}
	for i, u := range uses {
		if y := body.Outputs()[i].Node; u.width() > 0 {
			p.seeds[i] = flow{p.input(y.DType, y.Shape), p.input(graph.Float32, u.extent(y.Shape))}[:u.width()]
		}
	}
	if g.Err() != nil {
		return p
	}
	nodes := p.g.All()
	s := newSweep(nodes, chosen(p.inputs, wanted))
	s.inBody = true
	regions := make([]*region, len(uses))
	for i, u := range uses {
		if u.width() < 2 {
			s.receive(p.outputs[i], u, p.seeds[i])
			continue
		}
		if earlier, ok := shared[i]; ok && uses[earlier] == u {
			regions[i] = regions[earlier]
		} else {
			regions[i] = counted(p.seeds[i][1])
		}
		s.seed(p.outputs[i], p.seeds[i][0], regions[i])
	}
	s.run(nodes)
	for _, x := range p.inputs {
		if own := *s.of(x); own.varies {
			p.accounts = append(p.accounts, own)
		} else {
			p.accounts = append(p.accounts, account{})
		}
	}
	return p
}

// flow returns that of input i.
func (p *pullback) flow(i int, u use) flow {
	return p.accounts[i].flow(p.g, u, p.inputs[i].DType, p.inputs[i].Shape)
}
