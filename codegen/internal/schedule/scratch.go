package schedule

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/shape"
)

// placeScratch shrinks each scratch buffer to one task's share, and gives it a
// place, which a later buffer of the same size takes over.
func (d *draft) placeScratch() {
	s := &d.out
	s.ScratchAt = map[*kernel.Buffer]shape.Dim{}
	lastUse := map[*kernel.Buffer]int{}
	for i, n := range d.nests {
		for _, a := range n.Stage.Accesses() {
			lastUse[a.Buffer] = i
		}
	}
	var latest []*kernel.Buffer // in each place
	for i, n := range d.nests {
		b := n.Stage.Store.Buffer
		if _, placed := s.ScratchAt[b]; placed || b.Place != kernel.Scratch {
			continue
		}
		s.shrink(n.Stage.Store)
		if at := slices.IndexFunc(latest, func(old *kernel.Buffer) bool { return lastUse[old] < i && old.Bytes() == b.Bytes() }); at >= 0 {
			s.ScratchAt[b], latest[at] = s.ScratchAt[latest[at]], b
			continue
		}
		s.ScratchAt[b], latest = s.reserve(b.Bytes()), append(latest, b)
	}
}

// reserve adds whole cache lines to the scratch memory, and returns where they start.
func (s *Schedule) reserve(bytes shape.Dim) (at shape.Dim) {
	at, s.Scratch = s.Scratch, s.Scratch.Add(bytes.CeilDiv(shape.Const(memory.Line)).Times(memory.Line))
	return at
}

// scratchOver returns an element of a new row-major scratch buffer of float32s, which has one for each point of the loops.
func scratchOver(loops []shape.Dim) kernel.Access {
	b := kernel.BufferOver(graph.Float32, loops)
	b.Place, b.Order = kernel.Scratch, b.Axes()
	return kernel.Access{Buffer: b, Index: loops}
}

// shrink cuts each axis of a scratch buffer that a shared loop indexes to the length of a share.
func (s *Schedule) shrink(store kernel.Access) {
	b := store.Buffer
	for axis, index := range store.Index {
		for _, l := range s.Shared {
			if own := slices.Index(store.Index, l.Var); own >= 0 && own != axis { // as in LocalOffset
				continue
			}
			if a, _ := index.Atom(); index.Vars() == l.Var.Vars() && a.Kind != shape.Remainder {
				size := index.Replace(l.Var, l.Length.Plus(-1)).Plus(1)
				if tile.IsStatic(b.Shape[axis]) || axis == b.Axes()[0] { // another would make the strides outside it symbolic
					size = size.Min(b.Shape[axis])
				}
				b.Shape = b.Shape.With(axis, size)
			}
		}
	}
}

// overwritable returns the buffers whose memory the kernel's result b may take.
func (s *Schedule) overwritable(b *kernel.Buffer) (over []*kernel.Buffer) {
	stages := s.stages()
	last := stages[len(stages)-1]
	firstWriter := func(b *kernel.Buffer) int {
		return slices.IndexFunc(stages, func(stage *kernel.Stage) bool { return stage.Store.Buffer == b })
	}
	if b.Place != kernel.Temporary || firstWriter(b) != len(stages)-1 || len(last.Picks) > 0 || s.Sort != nil {
		return nil
	}
	for _, load := range last.Loads() {
		old := load.Buffer
		if old.Place == kernel.Temporary && old.DType.Size() == b.DType.Size() && old.Bytes() == b.Bytes() &&
			!slices.Contains(over, old) && firstWriter(old) < 0 && s.readsInStep(load.Access) {
			over = append(over, old)
		}
	}
	return over
}

// readsInStep reports whether the last stage reads a buffer only where it is
// about to store, and the stages before it only within their own task's share.
func (s *Schedule) readsInStep(a kernel.Access) bool {
	last := s.Nests[len(s.Nests)-1]
	for _, n := range s.Nests {
		for _, load := range n.Stage.Loads() {
			if load.Buffer != a.Buffer {
				continue
			}
			if n == last && load.Offset() != last.Stage.Store.Offset() || n != last && !s.sameShare(a, load.Access) {
				return false
			}
		}
	}
	return true
}

func (s *Schedule) sameShare(a, b kernel.Access) bool {
	return !slices.ContainsFunc(s.Shared, func(l SharedLoop) bool {
		axis := slices.Index(a.Index, l.Var)
		return axis < 0 || b.Index[axis] != l.Var
	})
}
