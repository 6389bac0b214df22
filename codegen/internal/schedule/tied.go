package schedule

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A table that one kernel looks rows up in and another multiplies by, as tied
// embeddings are, would be kept twice: as it is, and packed. So the kernels that
// look up are scheduled last, and read the packed copy if by then there is one.

// addAll schedules the kernels of a phase.
func (s *scheduler) addAll(ctx context.Context, kernels []*kernel.Kernel, phase Phase) error {
	streamed := map[*kernel.Buffer]bool{}
	for _, k := range kernels {
		for _, load := range largeConstants(k) {
			streamed[load.Buffer] = streamed[load.Buffer] || !looksUp(load)
		}
	}
	type delayed struct {
		*kernel.Kernel
		lookups []*kernel.Expr
		place   int
	}
	var later []delayed
	for _, k := range kernels {
		if err := ctx.Err(); err != nil {
			return err
		}
		lookups := slices.DeleteFunc(largeConstants(k), func(load *kernel.Expr) bool { return !looksUp(load) || !streamed[load.Buffer] })
		if len(lookups) == 0 || phase == Setup {
			s.add(k, phase)
			continue
		}
		for _, stage := range k.Stages { // consumers must know the layout now
			if b := stage.Store.Buffer; b.Order == nil && b.Place != kernel.Scratch {
				followOperand(stage)
			}
		}
		later = append(later, delayed{k, lookups, len(s.program[phase])})
	}
	for _, d := range slices.Backward(later) {
		for _, load := range d.lookups {
			s.readPacked(load)
		}
		end := len(s.program[phase])
		s.add(d.Kernel, phase)
		all := s.program[phase]
		s.program[phase] = slices.Concat(all[:d.place], all[end:], all[d.place:end])
	}
	return nil
}

func looksUp(load *kernel.Expr) bool { return load.Index.Vars()&kernel.PickVars != 0 }

func largeConstants(k *kernel.Kernel) (loads []*kernel.Expr) {
	for _, stage := range k.Stages {
		for _, load := range stage.Loads() {
			if load.Buffer.IsFixed() && kernel.Estimate(load.Buffer.Bytes()) > cost.SmallTable {
				loads = append(loads, load)
			}
		}
	}
	return loads
}

// readPacked redirects a load to a packed copy of its whole buffer, if there is one.
func (s *scheduler) readPacked(load *kernel.Expr) {
	byName := func(a, b packKey) int { return cmp.Compare(s.packs[a].Buffer.Name, s.packs[b].Buffer.Name) }
	for _, key := range slices.SortedFunc(maps.Keys(s.packs), byName) {
		if key.source != load.Buffer || key.transform.Outputs > 0 {
			continue
		}
		loops, ok := digitsOf(key.from, load.Buffer.Shape.Size())
		if !ok {
			continue
		}
		packed, spare := s.packs[key], make([]shape.Dim, len(loops))
		replace := func(v, with shape.Dim) {
			packed.Index = packed.Index.Map(func(d shape.Dim) shape.Dim { return d.Replace(v, with) })
		}
		for i, v := range loops { // the two stages' variables may have the same IDs
			spare[i] = shape.Var(kernel.FirstFree+i, v.Extent())
			replace(v, spare[i])
		}
		for i, v := range loops {
			stride, _ := key.from.Stride(v)
			replace(spare[i], load.Offset().Div(stride).Mod(v.Extent()))
		}
		load.Access = packed
		return
	}
}

// digitsOf returns the variables of an offset, and whether it counts through size elements once each.
func digitsOf(offset, size shape.Dim) (loops []shape.Dim, ok bool) {
	for a := range offset.Atoms() {
		if a.Kind == shape.Variable && !slices.Contains(loops, a.Dim()) {
			loops = append(loops, a.Dim())
		}
	}
	loops = byStride(loops, offset)
	return loops, flatten(loops) == offset && kernel.Extents(loops).Size() == size && len(loops) <= kernel.MaxShared
}
