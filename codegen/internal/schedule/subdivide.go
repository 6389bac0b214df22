package schedule

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// subdivide halves shares for as long as the machine's threads would finish sooner. Smaller tasks fetch
// the operands that they have in common more often, and the estimates are raised by that.
func (d *draft) subdivide() {
	threads, shared := d.family.machine.Threads, d.out.Shared
	work, stages := 0.0, make([]*kernel.Stage, len(d.nests))
	for i, n := range d.nests {
		work, stages[i] = work+n.cycles*d.out.Repeat.times(), n.Stage
	}
	cut := make(cost.Cut, len(shared))
	for i, l := range shared {
		cut[i] = cost.Share{Loop: l.Var, Length: l.Share, Extent: d.likelyExtent(l.Var)}
	}
	if cut.Tasks() >= float64(cost.TasksPerThread*threads) || work < cost.TaskCycles || threads == 1 {
		return
	}
	model := cost.NewSharing(stages, cut, work, threads)
	best := cut
	for trial := d.halve(model, cut); trial != nil; trial = d.halve(model, trial) {
		if model.Time(trial) < model.Time(best)*cost.SubdivisionGain {
			best = trial
		}
	}
	for i := range shared {
		if shared[i].Share != best[i].Length {
			shared[i].Share, d.out.Traits = best[i].Length, d.out.Traits|Subdivided
		}
	}
	for _, n := range d.nests {
		n.cycles *= model.Slowdown(best)
		if at := d.out.sharedAt(n.Tile.Loop(tile.Vectors)); at >= 0 && n.panels > 1 {
			n.panels = min(n.panels, tile.Cover(shared[at].Share, n.Tile.Width()))
		}
	}
	d.out.countShares()
}

// likelyExtent is the estimate of a loop's extent, unless the loop is a symbolic batch, which may well be 1.
func (d *draft) likelyExtent(v shape.Dim) int {
	if !tile.IsStatic(v.Extent()) && v == d.kernel.Shared[0] && len(d.kernel.Shared) > 2 {
		return max(cost.LeastExtent(v), 1)
	}
	return estimatedExtent(v)
}

// halve returns the best cut that has one share half as long, or nil if there are tasks enough or none can be.
func (d *draft) halve(model *cost.Sharing, cut cost.Cut) (best cost.Cut) {
	if cut.Tasks() >= float64(cost.TasksPerThread*d.family.machine.Threads) {
		return nil
	}
	for i, share := range cut {
		grain, length := d.grain(share.Loop), min(share.Length, share.Extent)
		if length <= max(grain, d.leastShare(share.Loop)) || share.Length%grain != 0 && share.Length < share.Extent {
			continue
		}
		trial := slices.Clone(cut)
		trial[i].Length = tile.Cover(tile.Cover(length, grain), 2) * grain
		if best == nil || model.Time(trial) < model.Time(best) {
			best = trial
		}
	}
	return best
}

// grain returns what every share of a loop must be a multiple of, for tiles to cover the same iterations
// however it is cut. Only a minor stage that computes each result alike in any tile does not mind.
func (d *draft) grain(v shape.Dim) int {
	lead := slices.MaxFunc(d.nests, byCycles)
	grain := 1
	for _, n := range d.nests {
		unit := n.Tile.Unit(v)
		if n != lead && isLinear(n.Stage, v) && tile.Vars(n.Stage.Predicates()...)&v.Vars() == 0 && n.tileTraits(&d.family.machine.ISA)&Interleaved == 0 {
			continue
		}
		for multiple := grain; grain%unit != 0; {
			grain += multiple
		}
	}
	return grain
}
