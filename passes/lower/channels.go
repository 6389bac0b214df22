package lower

import (
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// channelsLast lays out an operand whose layout is open for a reduction that slides a window over it.
// Its channels go innermost, whatever its producer would like, if the reduction has any such axis.
func channelsLast(s *kernel.Stage) []*kernel.Stage {
	for _, load := range termLoads(s) {
		b := load.Buffer
		if b.Order != nil || !slides(s, load.Index) || len(s.Over) < 2 {
			continue
		}
		for _, v := range channelsOf(s, load.Index) {
			axis := slices.IndexFunc(load.Index, func(i shape.Dim) bool { step, _ := i.Stride(v); return step.Is(1) })
			if length, _ := v.Extent().Int(); axis >= 0 && length >= manyChannels && b.Order == nil {
				makeInnermost(b, axis)
			}
		}
	}
	return []*kernel.Stage{s}
}

// channelsOf returns the loops that might be worth having innermost in a window's operand. If many results share the operand,
// they are the sum's, or each term would come from another plane and another cache line. If none do, and the image
// may be narrow, they are the results', since vectors along its rows would mostly overhang them.
func channelsOf(s *kernel.Stage, index shape.Index) []shape.Dim {
	switch sharing := kernel.Trips(kernel.Among(s.Loops, ^index.Vars())...); {
	case sharing >= manyChannels:
		return s.Over
	case sharing == 1 && slices.ContainsFunc(kernel.Among(s.Loops, index[len(index)-1].Vars()), isSymbolic):
		return s.Loops
	}
	return nil
}
