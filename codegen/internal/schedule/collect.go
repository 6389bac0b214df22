package schedule

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A Queue is scratch memory for the elements of one block that a Keep keeps, or for those of one tile that may enter a Rank's lists.
type Queue struct{ Values, Labels shape.Dim } // byte offsets

// placeQueue gives a stage that collects its Queue, with room for a whole vector after the last element.
func (d *draft) placeQueue() {
	n, m := d.nests[len(d.nests)-1], d.family.machine
	take := func(elements int) shape.Dim {
		return d.out.reserve(shape.Const(elements*max(n.Stage.Value.DType.Size(), 4) + m.VectorBytes()))
	}
	switch elements := n.Tile.Width() * n.Tile.Count(tile.Rows); n.Stage.Value.Kind {
	case kernel.Rank:
		n.Queue, n.traits = Queue{take(elements), take(elements)}, n.traits|Ranked
	case kernel.Keep:
		n.Queue.Values, n.traits = take(kernel.Estimate(n.Stage.Serial[0].Extent())), n.traits|Compressed
	}
}

// shareLists gives each list of a Rank an equal part of the ranked loop, in whole tiles.
// Ranking is exact, so no result depends on the parts.
func (d *draft) shareLists() {
	n := d.nests[len(d.nests)-1]
	s, v := n.Stage, n.Stage.Ranked()
	if v.Vars() == 0 {
		return
	}
	lists := s.Lists()
	each := (n.Tile.Unit(v) + cost.InsertsPerEntry*lists.Entries) * tile.Cover(lists.Entries, d.family.machine.Lanes) * cost.InsertCycles
	d.out.Cycles = kernel.Extents(kernel.Among(s.Loops, ^v.Vars())).Size().Mul(lists.Count).Times(each)

	var reusers shape.VarSet // the loops whose iterations all read the same terms of what is ranked
	for _, r := range tile.Refs(s) {
		if r.Moves(v) && r.Moves(s.Over...) {
			reusers |= tile.Vars(s.Loops...) &^ r.Reach
		}
	}
	s.Loops = slices.Concat(kernel.Among(s.Loops, ^reusers&^v.Vars()), []shape.Dim{v}, kernel.Among(s.Loops, reusers))
	for i := range d.out.Shared {
		l := &d.out.Shared[i]
		switch l.Share, l.multiple = n.Tile.Unit(l.Var), (shape.Dim{}); {
		case l.Var == v:
			l.multiple = v.Extent().CeilDiv(lists.Count.Times(l.Share))
		case l.Var == s.Loops[len(s.Loops)-1]:
			l.Share *= tile.Cover(cost.RankedRows, l.Share)
		}
	}
	d.out.countShares()
}

// keepNest returns the nest of a Keep. Its vectors run along the serial loop, which nothing but the place of the next store depends on.
func keepNest(found *search) *nest {
	v := found.Stage.Serial[0]
	t := tile.Row(v, cost.KeptVectors, found.Lanes(v))
	if found.GathersFar(&t) {
		t.Lanes = found.ISA.Lanes / 2
	}
	if !found.Allows(t.Spans[tile.Vectors], t.Lanes) {
		t = tile.Row(shape.Dim{}, 1, t.Lanes)
	}
	return &nest{Nest: &Nest{Stage: found.Stage, Tile: t}, search: found, cycles: found.model.Cycles(&t)}
}

// streamsRankedRows reports whether each tile reads whole rows that lie end to end along the ranked loop, and computes much on them.
func (p prefetcher) streamsRankedRows() bool {
	v, terms := p.stage.Ranked(), p.stage.Over[len(p.stage.Over)-1]
	step, _ := p.ref.StrideWithin(terms, 1)
	return v.Vars() != 0 && v == p.tile.Loop(tile.Rows) && len(p.stage.Loops) > 1 && step.Is(1) && p.ref.Stride(p.tile, tile.Rows) == terms.Extent()
}

// nextRows spreads the next tile's rows over this one's terms.
func (p prefetcher) nextRows() {
	terms, each := p.stage.Over[len(p.stage.Over)-1], p.tile.Count(tile.Rows)*p.ref.Size()
	start := p.bytes().Replace(terms, shape.Const(0))
	p.fetch(start.Add(terms.Extent().Add(terms).Times(each)), p.lines(0, each*p.tile.Unit(terms)))
}

// copiesRanked reports whether vectors along v would have each run pack all that a product ranks, although its rows could fill them.
func (s *search) copiesRanked(v shape.Dim) bool {
	return v.Vars() != 0 && v == s.Stage.Ranked() && kernel.Trips(s.Stage.Over...) >= cost.RankedTerms && slices.ContainsFunc(s.Refs, func(r tile.Ref) bool {
		stride, _ := r.StrideWithin(v, 1)
		return r.Moves(v) && r.Moves(s.Stage.Over...) && !stride.Is(1) && !r.Buffer.IsFixed() &&
			slices.ContainsFunc(s.Stage.Loops, func(w shape.Dim) bool { return !r.Moves(w) && s.Extent(w) >= s.ISA.Lanes })
	})
}
