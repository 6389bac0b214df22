package schedule

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

func (d *draft) coalesce() {
	if d.unpacking == nil && d.kernel.Stages[0].Winograd.Outputs == 0 { // either is found by the loops that lowering gave
		coalesceShared(d.kernel)
		unshareShortRows(d.kernel, d.family.machine.Lanes)
	}
	d.pending = d.kernel.Stages
}

// coalesceShared merges shared loops that every stage walks as one.
func coalesceShared(k *kernel.Kernel) {
	for len(k.Stages[0].Limits) == 0 {
		var indices []shape.Dim
		for _, s := range k.Stages {
			indices = append(indices, indexExpressions(s, false)...)
		}
		outer, inner, ok := findAdjacent(k.Shared, k.Shared, indices)
		if !ok {
			return
		}
		for _, s := range k.Stages {
			b := s.Store.Buffer
			if b.Place == kernel.Scratch && b.Shape[slices.Index(s.Store.Index, inner)] == inner.Extent() {
				b.Shape = b.Shape.With(slices.Index(s.Store.Index, outer), shape.Const(1))
				b.Shape[slices.Index(s.Store.Index, inner)] = merged(outer, inner).Extent()
			}
		}
		for i, s := range k.Stages {
			k.Stages[i] = merge(s, outer, inner)
		}
		k.Shared = kernel.Among(k.Shared, ^outer.Vars())
		k.Shared[slices.Index(k.Shared, inner)] = merged(outer, inner)
	}
}

// unshareShortRows leaves to each stage a loop that is too short for a vector and innermost in
// its result, as a pixel's channels are. The stage may then merge it with a loop of its own.
func unshareShortRows(k *kernel.Kernel, lanes int) {
	for i, v := range k.Shared {
		rest := slices.Delete(slices.Clone(k.Shared), i, i+1)
		if extent, static := v.Extent().Int(); !static || extent >= lanes || kernel.Trips(rest...) < cost.TasksToBalance {
			continue
		}
		if slices.ContainsFunc(k.Stages, func(s *kernel.Stage) bool {
			return s.Store.IsConsecutive(v) && len(coalescePrivate(s, rest).Loops) < len(coalescePrivate(s, k.Shared).Loops)
		}) {
			k.Shared = rest
			return
		}
	}
}

// coalescePrivate merges those of a stage's other loops that it walks as one.
func coalescePrivate(s *kernel.Stage, shared []shape.Dim) *kernel.Stage {
	for {
		private := slices.DeleteFunc(slices.Clone(s.Loops), func(v shape.Dim) bool { return slices.Contains(shared, v) })
		if len(private) < 2 && len(s.Over) < 2 {
			return s
		}
		indices := indexExpressions(s, true)
		unlimited := slices.DeleteFunc(slices.Clone(private), func(v shape.Dim) bool { _, limited := s.LimitOf(v); return limited })
		outer, inner, ok := findAdjacent(private, unlimited, indices)
		if !ok {
			if outer, inner, ok = findAdjacent(s.Over, s.Over, indices); !ok {
				return s
			}
		}
		s = merge(s, outer, inner)
	}
}

// indexExpressions returns a stage's predicates and the offsets of its accesses.
func indexExpressions(s *kernel.Stage, withScratch bool) []shape.Dim {
	indices := s.Predicates()
	for _, a := range s.Accesses() {
		if withScratch || a.Buffer.Place != kernel.Scratch {
			indices = append(indices, a.Offset())
		}
	}
	return indices
}

// findAdjacent looks for two loops that every index walks as one: a step of outer is all the steps of inner.
func findAdjacent(outers, inners, indices []shape.Dim) (outer, inner shape.Dim, found bool) {
	for _, outer := range outers {
		for _, inner := range inners {
			apart := func(index shape.Dim) bool {
				long, okLong := index.Stride(outer)
				short, okShort := index.Stride(inner)
				return !okLong || !okShort || long != short.Mul(inner.Extent())
			}
			if outer != inner && !slices.ContainsFunc(indices, apart) {
				return outer, inner, true
			}
		}
	}
	return outer, inner, false
}

func merged(outer, inner shape.Dim) shape.Dim {
	return shape.Var(kernel.ID(inner), outer.Extent().Mul(inner.Extent()))
}

func merge(s *kernel.Stage, outer, inner shape.Dim) *kernel.Stage {
	both := merged(outer, inner)
	t := s.Replace(inner, both, both).Replace(outer, shape.Const(0))
	for i, l := range s.Limits {
		if l.Loop == outer {
			t.Limits[i] = kernel.Limit{Loop: both, From: l.From.Mul(inner.Extent()), To: l.To.Mul(inner.Extent())}
		}
	}
	return t
}
