package schedule

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A packKey identifies a packed constant, which kernels can share.
type packKey struct {
	source    *kernel.Buffer
	from, to  shape.Dim
	transform kernel.Winograd // if set, it is no copy
}

// pack redirects the loads that were priced as packed, and adds the stages that fill the copies.
func (d *draft) pack() {
	d.rebuildNests(func(n *nest) {
		for _, load := range n.Stage.Loads() {
			if d.unpacking != nil && load.Buffer == d.unpacking.standIn {
				d.unpack(n, load)
			}
		}
		for _, loads := range n.loadGroups() {
			copier := d.packer(n, loads)
			n.cycles -= loads.pack.Cycles * float64(len(loads.members))
			n.traits |= Packed
			packed, decision := d.fill(copier, loads)
			loads.redirect(packed)
			n.because(packed.Buffer, decision, string(loads.pack.Rule))
		}
	})
}

// fill decides when a copier runs, and returns where its copy is.
func (d *draft) fill(copier *kernel.Stage, loads *loadGroup) (packed kernel.Access, decision string) {
	r, shared := &loads.whole, d.kernel.Shared
	packed = copier.Store
	switch private := len(shared) > 0 && len(shared) <= kernel.MaxShared && tile.Vars(shared...)&^r.Reach == 0; {
	case loads.pack.AtSetup:
		key := packKey{source: r.Buffer, from: r.Offset, to: packed.Offset()}
		if _, known := d.family.packs[key]; !known {
			packed.Buffer.Place, d.family.packs[key] = kernel.Prepared, packed
			d.need(copier, Setup)
		}
		return d.family.packs[key], "packed at setup"
	case loads.pack.Hoisted:
		d.need(copier, d.phase)
		d.needs[len(d.needs)-1].hoisted = true
		return packed, "packed before the loop"
	case private || slices.ContainsFunc(copier.Loads(), func(load *kernel.Expr) bool { return writes(d.nests, load.Buffer) }):
		packed.Buffer.Place = kernel.Scratch
		d.addHelper(copier)
		return packed, "packed by each task"
	case d.phase == Setup:
		packed.Buffer.Place = kernel.Prepared
	}
	d.need(copier, d.phase)
	return packed, "packed beforehand"
}

// packer returns the stage that copies a group's elements into panels.
func (d *draft) packer(n *nest, loads *loadGroup) *kernel.Stage {
	r, stripes := &loads.whole, d.striping(n, loads)
	vector, width := n.Tile.Loop(tile.Vectors), shape.Const(n.Tile.Width())
	s := &kernel.Stage{Value: r.Access().Expr()}
	if r.Indexed != 0 {
		s.Picks = []kernel.Pick{{Var: n.Stage.Picks[0].Var, Load: new(*n.Stage.Picks[0].Load)}}
		s.Value.Guards = r.Guards()
	}
	packed := &kernel.Buffer{DType: r.Buffer.DType}
	axis := func(index, size shape.Dim) {
		s.Store.Index, packed.Shape = append(s.Store.Index, index), append(packed.Shape, size)
	}
	whole := func(index shape.Dim) {
		_, last := index.Range()
		axis(index, shape.Const(last+1))
	}
	if stripes.loop.Vars() != 0 {
		n.traits |= Striped
		whole(stripes.which)
	}
	for _, v := range kernel.Among(append(n.Stage.Vars(), loads.member), r.Reach) {
		switch s.Loops = append(s.Loops, v); v {
		case vector:
			axis(v.Div(width), v.Extent().CeilDiv(width))
		case stripes.loop:
			whole(stripes.within)
		default:
			axis(v, v.Extent())
		}
	}
	if r.Moves(vector) {
		axis(vector.Mod(width), width)
	} else { // rows of whole pages would all fall in one set of the cache
		n.traits |= Gathered
		last := len(packed.Shape) - 1
		packed.Shape[last] = packed.Shape[last].Plus(d.family.machine.Core.Line / r.Size())
	}
	s.Store.Buffer, packed.Order = packed, packed.Axes()
	return s
}

// A core fetches several streams from memory faster than one. So weights that a run
// may use only once are packed in stripes: regions far apart, all of which each trip of the reduction reads.

// A striping takes the iterations of a loop apart: which stripe, and where within it.
type striping struct{ loop, which, within shape.Dim }

// striping deals out the loads of a group a cache line at a time, or else the steps of the tile.
func (d *draft) striping(n *nest, loads *loadGroup) striping {
	r, steps := &loads.whole, n.Tile.Spans[tile.Steps]
	switch {
	case !d.family.cold || !r.Buffer.IsFixed() || !r.Moves(n.Stage.Over...) || n.rereads(r):
	case loads.member.Vars() != 0:
		line := shape.Const(max(d.family.machine.Core.Line/(n.Tile.Width()*r.Size()), 1))
		return striping{loads.member, loads.member.Div(line), loads.member.Mod(line)}
	case steps.Count > 1 && r.Moves(steps.Loop) && tile.IsStatic(steps.Loop.Extent()): // a stripe's length must be known
		count := shape.Const(steps.Count)
		return striping{steps.Loop, steps.Loop.Mod(count), steps.Loop.Div(count)}
	}
	return striping{}
}

// rereads reports whether several tiles read each element of a reference even when every symbol is 1.
func (n *nest) rereads(r *tile.Ref) bool {
	tiles := 1
	for _, v := range kernel.Among(n.Stage.Loops, ^r.Reach) {
		tiles *= min(tile.Cover(cost.LeastExtent(v), n.Tile.Unit(v)), 2)
	}
	return tiles > 1
}
