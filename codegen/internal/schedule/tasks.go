package schedule

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// cutTasks shares out the kernel's loops to suit the tile of the stage that does the most work.
// If there are others, that tile is only a trial, and every stage then adapts to the shares.
func (d *draft) cutTasks() {
	if len(d.pending) == 0 {
		return
	}
	trial := *heaviest(d.pending)
	most, total := work(&trial), totalWork(d.pending)
	lead := d.choose(coalescePrivate(&trial, d.kernel.Shared), d.packing)
	if len(d.pending) > 1 {
		lead.orderLoops(d.family.machine)
		d.shareOut(lead, lead.cycles*total/max(most, 1))
		return
	}
	d.shareOut(d.settle(lead), lead.cycles)
	d.add(lead)
	d.pending = nil
}

// work estimates a stage's vector instructions, before it has a tile.
func work(s *kernel.Stage) float64 {
	all := s.Evaluations() * float64(s.Value.Work())
	if s.ScattersBlocks() {
		return all * cost.ScatterWeight
	}
	return all
}

func totalWork(stages []*kernel.Stage) (total float64) {
	for _, s := range stages {
		total += work(s)
	}
	return total
}

func heaviest(stages []*kernel.Stage) *kernel.Stage {
	return slices.MaxFunc(stages, func(s, t *kernel.Stage) int { return cmp.Compare(work(s), work(t)) })
}

func (d *draft) shareOut(lead *nest, totalCycles float64) {
	switch {
	case lead.sparsity != nil:
		d.out.Shared = d.sparseShares(lead)
	case d.unpacking != nil && d.unpacking.private:
		d.out.Shared, lead.panels = d.unpacking.shares(lead, d.family.machine.Core.L2), 0
	default:
		d.out.Shared = d.denseShares(lead, totalCycles*d.out.Repeat.times())
	}
	d.out.countShares()
}

// countShares derives each shared loop's Length, Count and Start from its Share.
func (s *Schedule) countShares() {
	for i := range s.Shared {
		l := &s.Shared[i]
		l.Length = l.multiple.Max(shape.Const(1)).Times(l.Share)
		l.Count, l.Start = l.Var.Extent().CeilDiv(l.Length), shape.Dim{}
		if len(s.Shared) <= kernel.MaxShared && !l.Count.Is(1) {
			l.Start = shape.Var(kernel.FirstFree+2+i, l.Count).Mul(l.Length) // tile.StrideWithin takes the first two free IDs
		}
	}
}

func estimatedExtent(v shape.Dim) int { return max(kernel.Estimate(v.Extent()), 1) }

// denseShares starts from one register tile of the leading stage for each task, and
// widens the innermost loops until a task is long enough.
func (d *draft) denseShares(lead *nest, totalCycles float64) (shared []SharedLoop) {
	s, t, staged := lead.Stage, &lead.Tile, len(d.pending) > 1 || d.out.Repeat != nil
	count, certain := 1.0, 1.0 // tasks, and those that do not count on a symbolic batch
	for _, v := range kernel.Among(s.Loops, tile.Vars(d.kernel.Shared...)) {
		share, extent := t.Unit(v), estimatedExtent(v)
		if all := tile.Cover(extent, share); v == t.Loop(tile.Vectors) && lead.panels > 1 {
			lead.panels = evenly(all, lead.panels)
			share *= lead.panels
		}
		shared = append(shared, SharedLoop{Var: v, Share: share})
		count *= float64(tile.Cover(extent, share))
		if tile.IsStatic(v.Extent()) || v == t.Loop(tile.Rows) {
			certain *= float64(tile.Cover(extent, share))
		}
	}
	want := min(cost.TaskCycles, max(totalCycles/cost.TasksToBalance, cost.ShortestTask))
	if staged {
		want = min(want, cost.StagedTaskCycles)
	}
	private := kernel.Extents(kernel.Among(s.Vars(), ^tile.Vars(d.kernel.Shared...))).Size()
	if _, most := private.Range(); most == shape.Unbounded {
		want = cost.ShortestTask // the run may make a task far longer than the estimate
	}
	cycles := max(totalCycles/count, 1)
	for i := range slices.Backward(shared) {
		l := &shared[i]
		tiles := max(int(want/cycles), tile.Cover(d.leastShare(l.Var), l.Share))
		if staged && l.Var == t.Loop(tile.Rows) && lead.panel != nil {
			tiles = max(tiles, min(tile.Cover(cost.RowsPerPanel, l.Share), int(certain/cost.TasksToBalance)))
		}
		if staged && l.Var == t.Loop(tile.Vectors) && lead.panel != nil && i == len(shared)-1 {
			tiles = max(tiles, min(tile.Cover(cost.ColumnsPerTask, l.Share), int(certain/cost.TasksToBalance/4)))
		}
		if staged && d.sharesLines(l.Var) {
			tiles = max(tiles, tile.Cover(d.family.machine.Core.Line/graph.Float32.Size(), l.Share))
		}
		if staged {
			tiles = max(tiles, d.tilesForCases(*l))
		}
		if t.Unit(l.Var) > 1 && lead.search.Loop(l.Var).Peeled {
			tiles = max(tiles, tile.Cover(cost.PeeledShare, l.Share))
		}
		all := tile.Cover(estimatedExtent(l.Var), l.Share)
		if tile.IsStatic(l.Var.Extent()) && (!staged || tiles >= all) {
			tiles = evenly(all, tiles)
		} else {
			tiles = 1 << bits.Len(uint(tiles-1)) // so that other stages' tiles divide it
		}
		l.Share, cycles = l.Share*tiles, cycles*float64(min(tiles, all))
	}
	if !staged { // what passes between stages must stay in cache, and its strides constant
		scaleShares(shared, lead, private)
	}
	return shared
}

// scaleShares leaves it to a run to lengthen the shares of symbolic loops, innermost
// first, until a task is long enough. private counts the iterations of the other loops.
func scaleShares(shared []SharedLoop, lead *nest, private shape.Dim) {
	tripsIn := func(cycles int) int {
		return int(min(float64(cycles)*kernel.Trips(lead.Stage.Vars()...)/max(lead.cycles, 1), math.MaxInt32))
	}
	one, all := shape.Const(1), kernel.Extents(lead.Stage.Vars()).Size()
	want := all.Div(shape.Const(cost.TasksToBalance)).Max(shape.Const(tripsIn(cost.ShortestTask))).Min(shape.Const(tripsIn(cost.TaskCycles)))
	task := private
	for i := range slices.Backward(shared) {
		l := &shared[i]
		if v := l.Var; !tile.IsStatic(v.Extent()) {
			if !lead.search.Loop(v).Peeled && (v != lead.Tile.Loop(tile.Vectors) || lead.panels <= 1) {
				l.Share = lead.Tile.Unit(v)
			}
			step := task.Times(l.Share)
			for _, outer := range shared[:i] {
				step = step.Times(lead.Tile.Unit(outer.Var))
			}
			l.multiple = lead.Stage.OnAverage(want.Div(step.Max(one)))
			if _, most := l.multiple.Range(); most <= 1 {
				l.multiple = one
			}
		}
		task = task.Mul(l.Var.Extent().Min(l.multiple.Max(one).Times(l.Share)))
	}
}

// evenly returns the least share that cuts a length into no more parts than the given share does.
func evenly(length, share int) int { return tile.Cover(length, tile.Cover(length, share)) }

// sharesLines reports whether a shared loop is innermost in a result of which each
// task writes many rows. With a short share, two tasks would write the same cache lines.
func (d *draft) sharesLines(v shape.Dim) bool {
	return slices.ContainsFunc(d.kernel.Stages, func(s *kernel.Stage) bool {
		b := s.Store.Buffer
		return !d.open[b] && b.Place != kernel.Scratch && len(s.Loops) != len(d.kernel.Shared) && s.Store.IsConsecutive(v)
	})
}

// sparseShares gives each task one panel. It would rather have few tasks than few rows in each.
func (d *draft) sparseShares(lead *nest) (shared []SharedLoop) {
	sp, tiles := lead.sparsity, 1.0
	isShared := func(v shape.Dim) bool { return slices.Contains(d.kernel.Shared, v) }
	for _, v := range sp.panels {
		shared = append(shared, SharedLoop{Var: v, Share: lead.Tile.Unit(v)})
		tiles *= float64(tile.Cover(kernel.Estimate(v.Extent()), lead.Tile.Unit(v)))
	}
	for i, v := range sp.rows {
		if tiles *= float64(sp.counts[i]); !tile.IsStatic(v.Extent()) && sp.counts[i] > 1 {
			tiles *= cost.TasksToBalance // it is probably far longer
		}
	}
	rows := int(min(max(2*tiles/cost.TasksToBalance, cost.FewestRows), cost.AmpleRows))
	for i, v := range sp.rows {
		if !isShared(v) {
			rows /= sp.counts[i]
		}
	}
	for i, v := range slices.Backward(sp.rows) {
		share := 1
		if isShared(v) {
			share = evenly(sp.counts[i], max(rows, 1))
		}
		shared, rows = slices.Insert(shared, len(sp.panels), SharedLoop{Var: v, Share: share}), rows/share
	}
	return slices.DeleteFunc(shared, func(l SharedLoop) bool { return !isShared(l.Var) })
}
