package passes

import (
	"slices"

	"github.com/weft-tensor/weft/passes/kernel"
	"github.com/weft-tensor/weft/shape"
)

const (
	splitBlock = 1 << 13 // terms in one partial result
	longChain  = 1 << 17 // terms that would keep one call running too long
	fewResults = 16      // results that cannot keep several threads busy
)

// splitReduction turns a long reduction into independent partial ones and a
// reduction of those. The blocks depend only on extents, never on the threads.
func splitReduction(s *kernel.Stage) []*kernel.Stage {
	id, free := s.FreeID()
	if !free || !isLong(s) {
		return []*kernel.Stage{s}
	}
	reduction := s.Reduction()
	partial := *s
	partial.Value = reduction
	blocks := blockTerms(&partial, id)
	index := slices.Concat(blocks, s.Loops)
	partial.Loops, partial.Store = index, kernel.Access{Buffer: kernel.BufferOver(reduction.DType, index), Index: index}
	partial.Partial = true

	total := s.Edit(func(e *kernel.Expr) *kernel.Expr {
		if e.Kind == kernel.Reduce {
			e.Args[0] = partial.Store.Expr()
		}
		return e
	})
	total.Over, total.When = blocks, nil
	return []*kernel.Stage{&partial, total}
}

func isLong(s *kernel.Stage) bool {
	terms, results := kernel.Trips(s.Over...), kernel.Trips(s.Loops...)
	if _, static := kernel.BufferOver(0, s.Loops).Shape.Ints(); !static || results >= fewResults {
		return terms >= longChain
	}
	_, most := kernel.BufferOver(0, s.Over).Shape.Size().Range()
	return most >= 4*splitBlock
}

// blockTerms leaves about splitBlock terms in the reduction, and returns the loops over the blocks.
func blockTerms(s *kernel.Stage, freeID int) (blocks []shape.Dim) {
	at := 0
	for kernel.Trips(s.Over[at+1:]...) > splitBlock {
		at++
	}
	v, length := s.Over[at], splitBlock/max(int(kernel.Trips(s.Over[at+1:]...)), 1)
	blocks, s.Over = slices.Clone(s.Over[:at]), s.Over[at:]
	if length == 1 {
		s.Over = s.Over[1:]
		return append(blocks, v)
	}
	block := shape.Var(freeID, v.Extent().CeilDiv(shape.Const(length)))
	offset := shape.Var(kernel.ID(v), shape.Const(length))
	inRange := v.Extent().Plus(-1).Sub(block.Times(length).Add(offset))
	*s = *s.Replace(v, block.Times(length).Add(offset), offset).Edit(func(e *kernel.Expr) *kernel.Expr {
		if e.Kind == kernel.Load && s.Reach(e.Index.Vars())&(v.Vars()|block.Vars()) != 0 {
			e.Guards = append(slices.Clip(e.Guards), inRange)
		}
		return e
	})
	if !inRange.NonNegative() {
		s.When = append([]shape.Dim{inRange}, s.When...)
	}
	return append(blocks, block)
}
