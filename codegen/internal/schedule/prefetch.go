package schedule

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/shape"
)

// The hardware prefetches a run of memory while it is being read. It cannot know
// where the next run starts, nor use the time in which a kernel only computes.
// The scheduler knows both.

// A prefetcher plans for one reference of a nest.
type prefetcher struct {
	nest    *nest
	stage   *kernel.Stage
	tile    *tile.Tile
	ref     *tile.Ref
	machine *machine.Machine
}

func (d *draft) planPrefetches() {
	m := d.family.machine
	for _, n := range d.nests {
		if !m.Prefetches || len(n.Stage.Over) == 0 {
			continue
		}
		for _, r := range tile.Refs(n.Stage) {
			switch p := (prefetcher{n, n.Stage, &n.Tile, &r, m}); {
			case r.Buffer.Place == kernel.Scratch:
			case n.Stage.IsSegmented():
				p.laterSegments()
			case r.Indexed == 0:
				p.plan(&d.out, d.family.cold)
			case d.family.cold && p.gathersPages():
				p.nextPage()
			}
		}
	}
}

// plan chooses the prefetch, if any, for a reference that no pick moves.
func (p prefetcher) plan(s *Schedule, cold bool) {
	n, r := p.nest, p.ref
	large, isPanel, isTerm := kernel.Estimate(r.Bytes) >= p.machine.Core.L2/2, r.Load != nil && r.Load == n.panel, r.Moves(p.stage.Over...)
	switch {
	case n.traits&Winograd != 0:
		if isPanel && (cold || large) {
			p.nextPanelOfTask(s)
		}
	case n.sparsity != nil:
		if r.Buffer == n.sparsity.factor.Buffer {
			p.laterRow()
		} else if r.Buffer == n.sparsity.weight.Buffer && cold {
			p.nextBlock(s)
		}
	case r.Load != nil && p.streamsRankedRows():
		p.nextRows()
	case isPanel && n.traits&(Packed|Striped) == Packed:
		if r.Buffer.IsFixed() && cold || n.panels <= 1 && large {
			p.nextPanel()
		}
	case isPanel && n.traits&Striped != 0 && p.tile.Count(tile.Steps) > 1 && p.tile.Count(tile.Rows) > 1:
		p.nextStripes()
	case isTerm && r.Buffer.IsFixed() && n.traits&Packed != 0:
		if cold {
			p.along(true)
		}
	case large && p.hopsBetweenRows():
		p.fetch(p.bytes().Plus(2*p.machine.Core.Line), []int{0})
	case large && isTerm:
		p.along(false)
	case isTerm && cold && r.Buffer.Place == kernel.State: // the weights have pushed it out of the cache
		p.nextPage()
	}
}

func (p prefetcher) bytes() shape.Dim { return p.ref.Offset.Times(p.ref.Size()) }

func (p prefetcher) fetch(bytes shape.Dim, lines []int) *Prefetch {
	n := p.nest
	n.Prefetches = append(n.Prefetches, Prefetch{Buffer: p.ref.Buffer, Bytes: bytes, Lines: lines})
	return &n.Prefetches[len(n.Prefetches)-1]
}

// lines returns the offsets of the lines in a run of bytes.
func (p prefetcher) lines(from, bytes int) (lines []int) {
	for at := 0; at < bytes; at += p.machine.Core.Line {
		lines = append(lines, from+at)
	}
	return lines
}

// hopsBetweenRows reports whether each trip takes a few neighbouring elements from another row
// of the reference, as from a plane of an image. Those are more streams than the hardware follows.
func (p prefetcher) hopsBetweenRows() bool {
	t, r := p.tile, p.ref
	if step, ok := r.Stride(t, tile.Rows).Int(); !ok || step < 1 || step > 4 || t.Along(tile.Vectors, r.Reach) {
		return false
	}
	for _, v := range slices.Backward(p.stage.Over) {
		if !t.Unrolls(v) {
			stride, _ := r.StrideWithin(v, 1)
			return t.Unit(v) == 1 && kernel.Estimate(stride)*r.Size() > cost.NearJump(p.machine) && kernel.Estimate(v.Extent()) > cost.HardwareStreams
		}
	}
	return false
}

// nextPanel spreads the next panel over all the tiles that use this one.
func (p prefetcher) nextPanel() {
	s, t, r := p.stage, p.tile, p.ref
	users := s.Loops[slices.IndexFunc(s.Loops, func(v shape.Dim) bool { return !r.Moves(v) }):]
	if r.Moves(users...) {
		return
	}
	start, panel := p.bytes(), t.Width()*r.Size()
	for _, v := range kernel.Among(s.Over, r.Reach) {
		start, panel = start.Replace(v, shape.Const(0)), panel*kernel.Estimate(v.Extent())
	}
	bytes, tiles := start.Plus(panel*max(p.nest.panels, 1)), 1
	for _, v := range users {
		rows, static := v.Extent().Int()
		row := v
		if !static {
			rows = cost.PrefetchRows
			row = v.Min(shape.Const(rows))
		}
		tiles *= tile.Cover(max(rows, 1), t.Unit(v))
		bytes = bytes.Add(row.Times(panel / tiles / t.Unit(v)))
	}
	perTrip := 0
	for _, v := range s.Over {
		stride, _ := r.StrideWithin(v, 1)
		step := tile.Cover(kernel.Estimate(stride)*r.Size(), tiles)
		bytes, perTrip = bytes.Add(v.Times(step)), step*t.Unit(v)
	}
	p.fetch(bytes, p.lines(0, perTrip))
}

// nextPanelOfTask spreads the next panel over the tiles of one task's rows.
func (p prefetcher) nextPanelOfTask(s *Schedule) {
	t, rows, last := p.tile, s.Shared[len(s.Shared)-1], p.stage.Over[len(p.stage.Over)-1]
	tiles, run := tile.Cover(rows.Share, t.Unit(rows.Var)), t.Width()*p.ref.Size()
	step, terms := tile.Cover(run, tiles), kernel.Estimate(last.Extent())
	bytes := p.bytes().Replace(last, shape.Const(0)).Plus(run * terms).Add(last.Times(step))
	p.fetch(bytes.Add(rows.Var.Sub(rows.Start).Times(step*terms/t.Unit(rows.Var))), p.lines(0, step*t.Unit(last)))
}

// nextBlock spreads the next block of a sparse sum's weights over the task's rows.
func (p prefetcher) nextBlock(s *Schedule) {
	sp, line := p.nest.sparsity, p.machine.Core.Line
	row, rows := shape.Const(0), 1
	for i, v := range sp.rows {
		within, share := v, sp.counts[i]
		if at := s.sharedAt(v); at >= 0 {
			within, share = v.Sub(s.Shared[at].Start), min(s.Shared[at].Share, share)
		}
		row, rows = row.Times(share).Add(within), rows*share
	}
	block := sp.block * p.tile.Width() * p.ref.Size()
	each := tile.Cover(block, rows*line) * line
	p.fetch(p.bytes().Replace(p.stage.Over[0], shape.Const(0)).Plus(block).Add(row.Times(each)), p.lines(0, each))
}

// laterRow serves the factor of a sparse sum, of which a tile reads a few lines in no fixed pattern.
func (p prefetcher) laterRow() {
	const ahead = 2
	s := p.stage
	start := p.bytes().Replace(s.Over[0], shape.Const(0)).Add(tile.Advance(p.bytes(), s.Loops[len(s.Loops)-1], ahead))
	p.fetch(start, p.lines(0, p.nest.sparsity.block*p.ref.Size()))
}

// nextStripes has each of the first tiles that use a panel fetch one stripe of the next.
func (p prefetcher) nextStripes() {
	t, bytes := p.tile, p.bytes()
	rows, steps := t.Spans[tile.Rows], t.Spans[tile.Steps]
	stripe := rows.Loop.Div(shape.Const(rows.Count)).Min(shape.Const(steps.Count - 1))
	next := bytes.Add(tile.Advance(bytes, t.Loop(tile.Vectors), t.Width()*max(p.nest.panels, 1))).Add(stripe.Mul(tile.Advance(bytes, steps.Loop, 1)))
	p.fetch(next, p.lines(0, t.Width()*p.ref.Size())).Rows = min(rows.Count, cost.BusyRows)
}

// footprint lists the lines that one tile of the reference touches, if its strides are constant.
func (p prefetcher) footprint() (lines []int) {
	t, r := p.tile, p.ref
	if pattern, _ := t.Pattern(&p.machine.ISA, r); pattern != tile.Consecutive && pattern != tile.Transposed {
		return nil
	}
	length, starts := 1, []int{0}
	for _, d := range tile.Directions {
		stride, constant := r.Stride(t, d).Int()
		switch count := t.Count(d) * t.Pitch(d); {
		case !constant && d == tile.Vectors:
			return nil
		case !constant: // only the first copy's lines are known
		case stride == length:
			length *= count
		case stride != 0:
			for _, start := range slices.Clone(starts) {
				for i := 1; i < count; i++ {
					starts = append(starts, start+i*stride*r.Size())
				}
			}
		}
	}
	for _, start := range starts {
		lines = append(lines, p.lines(start, length*r.Size())...)
	}
	return lines
}

// along fetches some tiles ahead on the innermost loop that moves the
// reference, if that loop jumps or if the reference should run ahead anyway. A short
// loop would mostly fetch what lies past its end, and lines that are whole pages
// apart would push each other out of the cache. Those fetch for a later panel instead.
func (p prefetcher) along(always bool) {
	lines, core := p.footprint(), &p.machine.Core
	for _, v := range slices.Backward(p.stage.Vars()) {
		unit := p.tile.Unit(v)
		if len(lines) == 0 || shape.Const(unit).Sub(v.Extent()).NonNegative() {
			continue
		}
		step, constant := tile.Advance(p.bytes(), v, unit).Int()
		ahead := tile.Cover(cost.LinesInFlight, len(lines))
		if p.nest.traits&Striped != 0 { // its streams share the lines in flight
			ahead = tile.Cover(ahead, 2)
		}
		switch far := step > len(lines)*core.Line; {
		case !constant && p.ref.Load == p.nest.panel:
			p.fetch(p.bytes().Plus(cost.NearJump(p.machine)), lines)
		case !constant || step == 0:
		case always || far && step%core.Page != 0 && kernel.Estimate(v.Extent()) >= 8*ahead*unit:
			p.fetch(p.bytes().Plus(ahead*step), lines)
		case far && p.ref.Load == p.nest.panel:
			p.fetch(p.bytes().Plus(cost.NearJump(p.machine)), lines)
		}
		return
	}
}

// gathersPages reports whether the reference gathers long runs, and a whole tile reads from one of them.
func (p prefetcher) gathersPages() bool {
	r := p.ref
	return r.Load != nil && cost.GathersPages(p.stage, r.Load.Access) &&
		!slices.ContainsFunc(tile.Directions[:], func(d tile.Direction) bool { return p.tile.Along(d, r.Indexed) })
}

// laterSegments runs ahead of a stream of segments' terms. Their gathers and mispredicted ends leave the core few of its loads in flight.
func (p prefetcher) laterSegments() {
	picks := p.ref.Offset.Vars() & kernel.PickVars
	if _, most := p.ref.Bytes.Range(); picks != 0 && picks&^p.stage.Segment.Length.Vars() == 0 && most > p.machine.Core.L2 {
		p.fetch(p.bytes().Plus(p.machine.Core.Page/2), p.footprint())
	}
}

// nextPage serves an operand whose pages are used up in turn, but each in an order that the hardware cannot follow.
func (p prefetcher) nextPage() {
	if lines, page := p.footprint(), p.machine.Core.Page; len(lines) > 0 && slices.Max(lines) < page {
		p.fetch(p.bytes().Plus(page), lines)
	}
}
