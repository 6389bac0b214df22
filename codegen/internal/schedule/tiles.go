package schedule

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/shape"
)

// chooseTiles takes the stages in order, since a tile decides the layout that the later stages read.
func (d *draft) chooseTiles() {
	for _, s := range d.pending {
		d.addStage(coalescePrivate(s, d.kernel.Shared), d.packing)
	}
	d.pending = nil
}

// addHelper adds a stage that serves another. It packs nothing.
func (d *draft) addHelper(s *kernel.Stage) { d.addStage(s, cost.Packing{}) }

func (d *draft) addStage(s *kernel.Stage, packing cost.Packing) {
	d.add(d.settle(d.choose(s, packing)))
}

// choose orders a stage's reduction, and finds the cheapest way to run it.
func (d *draft) choose(s *kernel.Stage, packing cost.Packing) *nest {
	orderTerms(s)
	m, space := d.family.machine, tile.NewSpace(&d.family.machine.ISA, s, d.out.shareOf, d.open[s.Store.Buffer])
	scale := d.expectFewRows(space)
	found := &search{Space: space, machine: m, model: cost.New(m, space, packing)}
	if s.Choice() != nil {
		return choiceNest(found)
	}
	if s.Value.Kind == kernel.Keep {
		return keepNest(found)
	}
	found.rectified = d.maySkipZeros() && d.family.rectified[s.Store.Buffer]
	if d.out.Shared == nil {
		found.uncut = tile.Vars(d.kernel.Shared...)
	}
	sparse := d.sparseCandidate(found)
	if sparse == nil || sparse.cycles > found.model.LeastDenseCycles() {
		dense := &nest{Nest: &Nest{Stage: s}, search: found}
		if dense.Tile, dense.cycles = found.best(); sparse == nil || dense.cycles < sparse.cycles {
			if len(s.Over) > 0 {
				s.Over = movedLast(s.Over, space.Innermost(&dense.Tile))
			}
			dense.cycles *= scale
			return dense
		}
	}
	s.Over = movedLast(s.Over, sparse.sparsity.terms)
	return sparse
}

// settle gives an open result the layout that suits its tile, and orders the loops.
func (d *draft) settle(n *nest) *nest {
	store := n.Stage.Store
	if order, ok := tile.OrderWithLast(store, n.Tile.Loop(tile.Vectors)); ok && d.open[store.Buffer] {
		store.Buffer.Order = order
	}
	n.orderLoops(d.family.machine)
	return n
}

// add appends a settled nest. A sparse sum leaves the rest of its formula to a stage of its own.
func (d *draft) add(n *nest) {
	result := n.Stage.Store.Buffer
	if d.nests = append(d.nests, n); n.sparsity != nil {
		d.addStage(n.splitOffEpilogue(), d.packing)
	}
	delete(d.open, result)
}

func movedLast(loops []shape.Dim, last shape.Dim) []shape.Dim {
	return append(slices.DeleteFunc(slices.Clone(loops), func(v shape.Dim) bool { return v == last }), last)
}

// byStride sorts loops so that the one with the shortest stride comes last.
func byStride(loops []shape.Dim, offset shape.Dim) []shape.Dim {
	distance := func(v shape.Dim) int {
		stride, linear := offset.Stride(v)
		if last := kernel.Estimate(v.Extent()) - 1; !linear && last > 0 { // as across packed panels: take the average
			return kernel.Estimate(tile.Advance(offset, v, last)) / last
		}
		if stride.Is(0) {
			return shape.Unbounded
		}
		return max(kernel.Estimate(stride), kernel.Estimate(stride.Times(-1)))
	}
	return slices.SortedStableFunc(slices.Values(loops), func(v, w shape.Dim) int { return cmp.Compare(distance(w), distance(v)) })
}

// orderTerms makes a reduction walk forward through memory.
func orderTerms(s *kernel.Stage) {
	if len(s.Over) < 2 {
		return
	}
	loads := slices.DeleteFunc(s.Loads(), func(load *kernel.Expr) bool { return s.Reach(load.Index.Vars())&tile.Vars(s.Over...) == 0 })
	if main := mainOperand(loads); main != nil {
		s.Over = byStride(s.Over, main.Offset())
	}
}

// orderLoops follows the result through memory, unless the panels that many
// tiles share are too large to stay in cache together. Then they are used up in
// turn: one by one, or a cacheful at a time if the other operands do not stay in cache.
func (n *nest) orderLoops(m *machine.Machine) {
	s := n.Stage
	if n.sparsity != nil {
		s.Loops = slices.Concat(n.sparsity.panels, n.sparsity.rows)
		return
	}
	if counters := s.Counters(); counters != 0 {
		s.Loops = append(kernel.Among(s.Loops, counters), byStride(kernel.Among(s.Loops, ^counters), s.Store.Offset())...)
		return
	}
	s.Loops = byStride(s.Loops, s.Store.Offset())
	if n.panel = n.findPanel(); n.panel == nil {
		return
	}
	vars, room := s.Reach(n.panel.Index.Vars()), m.Core.L2/2
	bytes, others := n.footprints()
	if all := kernel.Estimate(n.panel.Buffer.Bytes()); all <= room/4 && all < kernel.Estimate(s.Store.Buffer.Bytes()) || all <= room && others > room {
		return
	}
	if others > room {
		if n.panels = room / max(bytes, 1); n.panels > 1 {
			n.traits |= Blocked
		}
	}
	slices.SortStableFunc(s.Loops, func(v, w shape.Dim) int { return cmp.Compare(min(vars&w.Vars(), 1), min(vars&v.Vars(), 1)) })
}

// footprints estimates the bytes of one panel, and of the other operands that its tiles read.
func (n *nest) footprints() (own, others int) {
	s := n.Stage
	panelVars, terms := s.Reach(n.panel.Index.Vars()), tile.Vars(s.Over...)
	for _, load := range s.Loads() {
		vars := s.Reach(load.Index.Vars())
		moving := kernel.Among(s.Vars(), vars&^(panelVars&^terms))
		bytes := int(min(kernel.Trips(moving...)*float64(load.Buffer.DType.Size()), float64(kernel.Estimate(load.Buffer.Bytes()))))
		if load.Buffer == n.panel.Buffer && vars == panelVars {
			own += bytes * n.Tile.Width()
		} else if vars&terms != 0 {
			others += bytes
		}
	}
	return own, others
}

// findPanel returns the largest load of vectors that changes with the reduction's terms and that several tiles read.
func (n *nest) findPanel() (panel *kernel.Expr) {
	s := n.Stage
	for _, load := range s.Loads() {
		vars := s.Reach(load.Index.Vars())
		shared := n.Tile.Along(tile.Vectors, vars) && vars&tile.Vars(s.Over...) != 0 && tile.Vars(s.Loops...)&^vars != 0
		if shared && (panel == nil || kernel.Estimate(load.Buffer.Bytes()) > kernel.Estimate(panel.Buffer.Bytes())) {
			panel = load
		}
	}
	return panel
}
