package schedule

import (
	"fmt"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A Repeat says that each task takes many steps of a loop, as kernel.Block's Stride describes.
type Repeat struct {
	Step, Count shape.Dim
	Backward    bool
	Stride      int

	Flagged bool      // the last nest stores the loop's flag
	Lanes   bool      // the flag has axes, so that steps after its end do no harm
	FlagAt  shape.Dim // the bytes into scratch of a word that says whether any of a task's flag is true

	Prefetches []Prefetch // at each step

	// Carried is set if all the nests have one tile, which takes every step before the next tile begins. What
	// they pass on is then in registers: their scratch, and the buffer of each of these nests, which only copies it.
	Carried []*Nest
}

func repeatOf(b *kernel.Block) *Repeat {
	return &Repeat{Step: b.Step, Count: b.Count, Backward: b.Backward, Stride: b.Stride, Flagged: b.Flag != nil, Lanes: b.Flag != nil && len(b.Flag.Shape) > 0}
}

// steps returns the most that a task takes. A nil Repeat takes one.
func (r *Repeat) steps() shape.Dim {
	if r == nil {
		return shape.Const(1)
	}
	return r.Count.Min(shape.Const(r.Stride))
}

// times estimates steps.
func (r *Repeat) times() float64 { return float64(max(kernel.Estimate(r.steps()), 1)) }

func (r *Repeat) String() string {
	text := fmt.Sprintf("repeat %d times from %v", r.Stride, r.Step)
	if r.Flagged {
		text += ", or until the flag is false"
	}
	if r.Carried != nil {
		text += ", a tile at a time in registers"
	}
	return text
}

// keepInRegisters gives the stages of a repeated kernel one tile, if each works element by element on what the others store.
func (d *draft) keepInRegisters() {
	r := d.out.Repeat
	if r == nil {
		return
	}
	carried, ok := d.carriedElements()
	if !ok {
		return
	}
	var nests []*nest
	for _, s := range d.pending {
		nests = append(nests, d.choose(s, d.packing))
	}
	lead := nests[slices.Index(d.pending, heaviest(d.pending))]
	common, ok := d.commonTile(nests, lead.Tile.Loop(tile.Vectors), len(carried))
	if !ok {
		return
	}
	cycles := 0.0
	for _, n := range nests {
		n.Tile, n.cycles = common, n.search.model.Cycles(&common)*cost.InRegisters
		cycles += d.settle(n).cycles
	}
	d.shareOut(lead, cycles)
	for _, n := range nests {
		d.add(n)
	}
	r.Carried, d.pending, d.out.Traits = []*Nest{}, nil, d.out.Traits|Registers
	for _, a := range carried {
		r.Carried = append(r.Carried, &Nest{Stage: &kernel.Stage{Loops: d.kernel.Shared, Store: a, Value: a.Expr()}, Tile: common})
	}
}

// carriedElements returns the accesses through which a point of the shared loops passes values to its next step, if there is no other kind.
func (d *draft) carriedElements() (carried []kernel.Access, ok bool) {
	stored := map[*kernel.Buffer]shape.Index{}
	for _, s := range d.pending {
		if earlier, twice := stored[s.Store.Buffer]; !isElementwise(s, d.kernel.Shared) || twice && !slices.Equal(earlier, s.Store.Index) {
			return nil, false
		}
		stored[s.Store.Buffer] = s.Store.Index
	}
	carry := func(a kernel.Access) {
		if a.Buffer.Place != kernel.Scratch && !slices.ContainsFunc(carried, func(known kernel.Access) bool { return known.Buffer == a.Buffer }) {
			carried = append(carried, a)
		}
	}
	for _, s := range d.pending {
		for _, load := range s.Loads() {
			if index, own := stored[load.Buffer]; own && (!slices.Equal(index, load.Index) || len(load.Guards) > 0 || slices.ContainsFunc(index, kernel.HasStep)) {
				return nil, false
			} else if own {
				carry(load.Access)
			}
		}
	}
	if d.out.Repeat.Flagged {
		carry(d.pending[len(d.pending)-1].Store)
	}
	return carried, true
}

func isElementwise(s *kernel.Stage, shared []shape.Dim) bool {
	return len(s.Vars()) == len(shared) && len(s.Picks)+len(s.Needed) == 0 && s.Value.Kind != kernel.Scan && s.Reduction() == nil
}

// commonTile returns a row of as many vectors as the registers can carry, since a step waits for the one before it.
func (d *draft) commonTile(nests []*nest, vector shape.Dim, carried int) (t tile.Tile, ok bool) {
	m := d.family.machine
	t = tile.Row(vector, 1, m.Lanes)
	for _, n := range nests {
		if n.search.Lanes(vector) < m.Lanes || n.search.GathersFar(&t) {
			t.Lanes = m.Lanes / 2
		}
	}
	if vector.Vars() != 0 {
		all := tile.Cover(estimatedExtent(vector), t.Lanes)
		t.Spans[tile.Vectors].Count = max(min(m.Registers/(carried+cost.StepRegisters), cost.CarriedVectors, all), 1)
	}
	return t, !slices.ContainsFunc(nests, func(n *nest) bool { return !n.search.Allows(t.Spans[tile.Vectors], t.Lanes) })
}

// leastShare returns how much of a loop a task must take, if its steps stack rows along it and do little else.
// The prefetchers of cores that wrote narrower columns would take lines from each other.
func (d *draft) leastShare(v shape.Dim) int {
	if d.out.Repeat == nil {
		return 1
	}
	for _, s := range d.kernel.Stages {
		if s.Store.IsConsecutive(v) && kernel.HasStep(s.Store.Offset()) && totalWork(d.kernel.Stages) < cost.LightStep*kernel.Trips(s.Loops...) {
			return cost.ColumnBytes / s.Store.Buffer.DType.Size()
		}
	}
	return 1
}

// prefetchRows fetches the short rows that later steps will look an element up in, since each lookup may wait for the one before it.
func (d *draft) prefetchRows() {
	r, m := d.out.Repeat, d.family.machine
	if r == nil || !m.Prefetches {
		return
	}
	step, _ := r.Step.Atom()
	ahead := cost.RowsAhead
	if r.Backward {
		ahead = -ahead
	}
	for _, n := range d.nests {
		for _, ref := range tile.Refs(n.Stage) {
			row := func(later int) shape.Dim {
				return ref.Offset.Times(ref.Size()).Rewrite(func(a shape.Atom) (shape.Dim, bool) {
					if a == step {
						return r.Step.Plus(later), true
					}
					return shape.Const(0), a.Kind == shape.Variable
				})
			}
			if bytes, _ := row(1).Sub(row(0)).Int(); ref.Offset.Vars()&kernel.PickVars != 0 && bytes > 0 && bytes <= cost.FetchedRow {
				r.Prefetches = append(r.Prefetches, Prefetch{Buffer: ref.Buffer, Bytes: row(ahead), Lines: prefetcher{machine: m}.lines(0, bytes)})
			}
		}
	}
}

// placeFlag gives the word that stands for a task's flag a place in scratch.
func (d *draft) placeFlag() {
	if r := d.out.Repeat; r != nil && r.Flagged {
		r.FlagAt = d.out.reserve(shape.Const(graph.Int32.Size()))
	}
}
