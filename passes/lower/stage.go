package lower

import (
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// Questions about a stage that several passes ask.

// isPlain reports whether s stores each of its elements once, at a place that its loops give.
func isPlain(s *kernel.Stage) bool {
	return s.Sort == nil && !s.Collects() && s.Store.Index.Vars()&kernel.PickVars == 0 && len(s.Needed) == 0
}

// storesOnce reports whether a stage is plain, is outside every block, and has no serial loop.
func storesOnce(s *kernel.Stage) bool {
	return s != nil && s.Block == nil && len(s.Serial) == 0 && isPlain(s)
}

// interleaves reports whether a stage stores at intervals along some axis.
func interleaves(s *kernel.Stage) bool {
	return slices.ContainsFunc(s.Store.Index, func(at shape.Dim) bool {
		return slices.ContainsFunc(s.Loops, func(v shape.Dim) bool { step, _ := at.Stride(v); return !step.Is(0) && !step.Is(1) })
	})
}

// standsAlone reports whether s cannot be grouped with other stages.
func standsAlone(s *kernel.Stage) bool {
	return s.Sort != nil || s.Collects() || s.IsSegmented() || s.Winograd.Outputs > 0 || len(s.Limits) > 0
}

func reads(s *kernel.Stage, b *kernel.Buffer) bool {
	return slices.ContainsFunc(s.Loads(), func(load *kernel.Expr) bool { return load.Buffer == b })
}

// readsElsewhere reports whether s reads a buffer at another index than the one that it stores at.
func readsElsewhere(s *kernel.Stage, b *kernel.Buffer) bool {
	return slices.ContainsFunc(s.Loads(), func(load *kernel.Expr) bool { return load.Buffer == b && !slices.Equal(load.Index, s.Store.Index) })
}

// termLoads returns the loads that change from term to term.
func termLoads(s *kernel.Stage) []*kernel.Expr {
	return slices.DeleteFunc(s.Loads(), func(load *kernel.Expr) bool { return load.Index.Vars()&shape.Index(s.Over).Vars() == 0 })
}

func isWeight(b *kernel.Buffer) bool { return b.IsFixed() || b.Place == kernel.State }

// readsWeights reports whether a reduction's terms take weights or state, which two variants might each pack.
func readsWeights(s *kernel.Stage) bool {
	return slices.ContainsFunc(termLoads(s), func(load *kernel.Expr) bool { return isWeight(load.Buffer) })
}

// isProduct reports whether several of a reduction's results read the same terms of some operand.
func isProduct(s *kernel.Stage) bool {
	return slices.ContainsFunc(termLoads(s), func(load *kernel.Expr) bool { return shape.Index(s.Loops).Vars()&^load.Index.Vars() != 0 })
}

// slides reports whether a stage's reduction moves a window along some axis of an index.
// The gradient of a convolution's weights does not: there the window's taps are the results.
func slides(s *kernel.Stage, index shape.Index) bool {
	return slices.ContainsFunc(index, func(at shape.Dim) bool {
		taps, places := kernel.Among(s.Over, at.Vars()), kernel.Among(s.Loops, at.Vars())
		return len(taps) > 0 && kernel.Trips(taps...) <= kernel.Trips(places...)
	})
}
