package schedule

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// These passes say how the loops of finished nests are run.

// planStreaming looks for a last stage that writes, in order and in whole lines, an output
// that no cache could hold. Storing it past the caches saves fetching the lines that it replaces.
func (d *draft) planStreaming() {
	n, core := d.nests[len(d.nests)-1], &d.family.machine.Core
	s, b := n.Stage, n.Stage.Store.Buffer
	if bytes, _ := b.Bytes().Int(); d.out.Repeat != nil || core.StreamFrom == 0 || bytes < core.StreamFrom || b.Place != kernel.Output {
		return
	}
	if len(s.Over)+len(s.Serial) > 0 || n.Tile.Count(tile.Rows) > 1 || kernel.Extents(s.Loops).Size() != b.Shape.Size() {
		return
	}
	if row := s.Loops[len(s.Loops)-1]; row == n.Tile.Loop(tile.Vectors) && (len(s.Loops) == 1 || kernel.Estimate(row.Extent())*b.DType.Size()%core.Line == 0) {
		n.Streams, n.traits = true, n.traits|Streamed
		n.because(b, "stored past the caches", "none could hold it")
	}
}

// planGathers has a core that gathers slowly load each lane by itself. It leaves out setup, which runs too seldom to repay the longer code.
func (d *draft) planGathers() {
	for _, n := range d.nests {
		n.Assembles = d.family.machine.Core.SlowGathers && d.family.machine.Shuffles && d.phase != Setup
	}
}

func (d *draft) peelBoundaries() {
	for _, n := range d.nests {
		predicates := n.Stage.Predicates()
		if len(predicates) == 0 || n.Stage.Collects() {
			continue
		}
		n.Boundaries = map[shape.Dim]Boundary{}
		if n.Stage.Choice() != nil {
			n.testPatches(d.patches, predicates)
			continue
		}
		for _, v := range n.Stage.Vars() {
			find := n.symbolicBoundary
			if n.Stage.HasFixedRange(v) {
				find = n.staticBoundary
			}
			if b := find(v, predicates); len(b.Holding) > 0 {
				n.Boundaries[v], n.traits = b, n.traits|Peeled
			}
		}
	}
}

// staticBoundary finds the tiles of v that need no code of their own.
func (n *nest) staticBoundary(v shape.Dim, predicates []shape.Dim) Boundary {
	extent, _ := v.Extent().Int()
	b := Boundary{High: extent - extent%n.Tile.Unit(v)}
	for _, predicate := range predicates {
		if low, high, ok := n.Tile.Interior(v, predicate); ok {
			b.Low, b.High, b.Holding = max(b.Low, low), min(b.High, high), append(b.Holding, predicate)
		}
	}
	b.Low = min(b.Low, b.High)
	return b
}

// symbolicBoundary finds the windows that overhang a tiled parallel loop. Its
// tiles will not start at multiples of their length, so every index must be linear in it.
func (n *nest) symbolicBoundary(v shape.Dim, predicates []shape.Dim) (b Boundary) {
	if n.Tile.Unit(v) == 1 || !slices.Contains(n.Stage.Loops, v) || !isLinear(n.Stage, v) {
		return b
	}
	for _, predicate := range predicates {
		if worst, ok := tile.Overhang(n.Stage, v, predicate); ok {
			b.Holding, b.Worst = append(b.Holding, predicate), append(b.Worst, worst)
		}
	}
	return b
}

// isLinear reports whether every index of a stage grows evenly along v.
func isLinear(s *kernel.Stage, v shape.Dim) bool {
	return !slices.ContainsFunc(indexExpressions(s, true), func(index shape.Dim) bool {
		_, linear := index.Stride(v)
		return !linear
	})
}

func (d *draft) blockReductions() {
	for _, n := range d.nests {
		switch sum := n.Stage.Reduction(); {
		case sum == nil || n.Sparse:
		case sum.DType == graph.Bool:
			n.Blocks = n.decidingBlocks()
		case sum.Op == graph.Add && sum.DType.IsFloat():
			n.Blocks = n.sumBlocks()
		}
	}
}

// decidingBlocks cuts a long any or all whose lanes are all terms of one result.
func (n *nest) decidingBlocks() Blocks {
	t, v := &n.Tile, n.Tile.Loop(tile.Vectors)
	if _, length := v.Extent().Range(); !slices.Contains(n.Stage.Over, v) || t.Lanes < n.search.ISA.Lanes || length <= 2*cost.LongSumBlock {
		return Blocks{}
	}
	return Blocks{Loop: v, Length: tile.Cover(cost.LongSumBlock, t.Width()) * t.Width(), ExitsEarly: true}
}

// sumBlocks cuts the loop at which the chain of additions into one accumulator would grow too long.
func (n *nest) sumBlocks() Blocks {
	s, t := n.Stage, &n.Tile
	limit, compensated := cost.SumBlock, true
	reused := func(r tile.Ref) bool {
		return r.Load != nil && r.Moves(s.Over...) && tile.Vars(s.Loops...)&^r.Reach != 0
	}
	if slices.ContainsFunc(tile.Refs(s), reused) {
		limit = cost.LongSumBlock
		if _, terms := kernel.Extents(s.Over).Size().Range(); terms >= 3*cost.ShortSumBlock && terms <= cost.MostPlainTerms {
			limit, compensated = cost.ShortSumBlock, false
		}
	}
	chain := 1
	for _, v := range slices.Backward(s.Over) {
		_, length := v.Extent().Range()
		spread, unit := 1, t.Unit(v) // iterations that go to different accumulators
		if t.Direction(v) == tile.Vectors {
			spread = unit
		}
		if length = length/spread + min(length%spread, 1); length > 2*limit/chain {
			restFirst := compensated && v == s.Over[0] && !tile.IsStatic(v.Extent())
			return Blocks{Loop: v, Length: tile.Cover(max(limit/chain, 1)*spread, unit) * unit, Compensated: compensated, RestFirst: restFirst}
		}
		chain *= max(length, 1)
	}
	return Blocks{}
}

// The runtime can abandon a kernel between tasks, but one task may be long: a row
// of a sort, a lane of a scan, a sum of symbolic length. So a loop that may run for
// more than a stretch is cut into stretches, which are empty once the run's stop word
// is set. The order of the work stays the same, and the loop's body gains nothing.

func (d *draft) planStops() {
	if d.phase != Running {
		return
	}
	for _, n := range d.nests {
		n.Skippable = d.out.Stoppable && (len(n.Stage.Picks) > 0 || n.Sparse)
		n.Stretches = d.stretches(n)
		d.out.Stoppable = d.out.Stoppable || len(n.Stretches) > 0
	}
}

// stretches returns the length of a stretch for each loop that could, at
// the largest sizes, run for longer than one without reading the stop word.
func (d *draft) stretches(n *nest) map[shape.Dim]int {
	loops := n.Stage.Vars()
	cycles := n.cycles / max(kernel.Trips(loops...), 1)
	for _, v := range loops {
		cycles *= float64(n.Tile.Unit(v))
	}
	lengths := map[shape.Dim]int{}
	for _, v := range slices.Backward(loops) { // cycles are those of one trip
		_, extent := v.Extent().Range()
		share, unit := d.out.shareOf(v), n.Tile.Unit(v)
		if v == n.Stage.Ranked() { // its shares are long
			share = 0
		} else if share > 0 {
			extent = min(extent, share)
		}
		all := cycles * max(float64(extent)/float64(unit), 1)
		if all > cost.StretchCycles && share == 0 && extent > unit {
			lengths[v], all = max(int(cost.StretchCycles/max(cycles, 1)), 1)*unit, cost.StoppedCycles
		}
		cycles = all
	}
	return lengths
}
