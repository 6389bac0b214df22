package lower

import (
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A split cuts a long reduction or scan into blocks that are independent. The blocks depend only on sizes, never on the threads.
type split struct {
	when   shape.Dim // the predicate on sizes under which it pays
	at     int       // the loop that is cut, among the reduction's; those outside it count blocks too
	length shape.Dim // its iterations in a block
	why    []kernel.Reason
	huge   bool // it is worth a variant even if only sizes beyond the likely ones call for it
}

// splitLong makes the splits that can be decided now: those that pay at every size, and those of stages
// that multiply by weights, which are decided at the estimated sizes. The others are left to vary.
func splitLong(s *kernel.Stage) []*kernel.Stage {
	for _, c := range splitsOf(s) {
		if c.when.NonNegative() || readsWeights(s) && kernel.Estimate(c.when.Plus(1)) > 0 {
			return c.apply(s)
		}
	}
	return []*kernel.Stage{s}
}

// apply returns the stages that take the place of s. They are right at any size.
func (c split) apply(s *kernel.Stage) []*kernel.Stage {
	s = new(*s)
	for _, why := range c.why {
		s.Explain(why)
	}
	if s.Value.Kind == kernel.Scan {
		return splitScan(s, c.length)
	}
	if place, ok := accumulatedPlace(s); ok {
		return splitScatter(s, place, c.length)
	}
	return splitReduction(s, c.at, c.length)
}

// splitReduction returns stages that reduce each block, and one that reduces their results.
func splitReduction(s *kernel.Stage, at int, length shape.Dim) []*kernel.Stage {
	reduction, outer, v := s.Reduction(), s.Over[:at], s.Over[at]
	partial := *s
	partial.Value, partial.Partial, partial.Over, partial.Store.Index = reduction, true, s.Over[at:], nil

	var pieces []*kernel.Stage
	var blocks shape.Dim
	if length.Is(1) {
		partial.Over, partial.Store.Index = partial.Over[1:], shape.Index{v}
		pieces, blocks = []*kernel.Stage{&partial}, v
	} else {
		b := blocksOf(s, v, length)
		for _, part := range b.parts() {
			piece := part.of(&partial)
			piece.Store.Index, pieces = shape.Index{part.block}, append(pieces, piece)
		}
		blocks = shape.Var(b.id, b.count())
	}
	index := slices.Concat(outer, []shape.Dim{blocks}, s.Loops)
	sums := temporary(reduction.DType, index, kernel.Intermediate)
	for _, p := range pieces {
		p.Store = kernel.Access{Buffer: sums.Buffer, Index: slices.Concat(outer, p.Store.Index, s.Loops)}
		p.Loops = slices.DeleteFunc(slices.Clone(p.Store.Index), func(v shape.Dim) bool { return v.Vars() == 0 })
	}
	total := s.Edit(func(e *kernel.Expr) *kernel.Expr {
		if e.Kind == kernel.Reduce {
			e.Args[0] = sums.Expr()
		}
		return e
	})
	total.Over, total.When = slices.Clone(index[:at+1]), nil
	return append(pieces, total)
}

// splitScan returns stages that scan each block, scan the blocks' last results, and combine those with the blocks after them.
// A block then ends with exactly what the next one starts from, so sums of terms that are not negative never decrease.
func splitScan(s *kernel.Stage, length shape.Dim) (stages []*kernel.Stage) {
	v, scan := s.Serial[0], s.Value
	b := blocksOf(s, v, length)
	for _, part := range b.parts() {
		piece := part.of(s)
		piece.Loops = append(slices.Clip(s.Loops), part.loops()...)
		stages = append(stages, piece)
	}

	block := shape.Var(b.id, b.whole)
	index := append(slices.Clip(s.Loops), block)
	carried := temporary(scan.DType, index, kernel.Intermediate)
	ends := &kernel.Stage{Block: s.Block, Loops: s.Loops, Serial: []shape.Dim{v}, Store: carried, Sites: s.Sites, Why: s.Why}
	ends.Value = &kernel.Expr{Kind: kernel.Scan, Op: scan.Op, DType: scan.DType, Args: []*kernel.Expr{s.Store.Expr()}}
	stages = append(stages, ends.Replace(v, block.Plus(1).Mul(b.length).Plus(-1), block))

	for _, part := range b.parts() {
		before := kernel.Access{Buffer: carried.Buffer, Index: append(slices.Clip(s.Loops), part.block.Plus(-1))}.Expr()
		if part.block.Vars() != 0 { // the first block is finished
			part.block = shape.Var(b.id, b.whole.Plus(-1).Max(shape.Const(0))).Plus(1)
			before.Index[len(s.Loops)] = part.block.Plus(-1)
		} else {
			before.Guards = before.Index[len(s.Loops):]
		}
		adding := &kernel.Stage{Block: s.Block, Loops: slices.Concat(s.Loops, part.loops(), s.Serial), Store: s.Store, Sites: s.Sites, Why: s.Why}
		adding.Value = kernel.Call(scan.Op, before, s.Store.Expr())
		stages = append(stages, part.of(adding))
	}
	return stages
}

// blocks cut a loop into whole ones, and a shorter rest. No stage over them needs a mask.
type blocks struct {
	v                   shape.Dim
	id                  int // of the loop over the blocks
	length, whole, rest shape.Dim
}

func blocksOf(s *kernel.Stage, v, length shape.Dim) blocks {
	id, _ := s.FreeID()
	extent := v.Extent()
	if !readsWeights(s) { // the stages will run only where the loop is long
		extent = extent.Substitute(func(symbol shape.Atom) shape.Dim { return kernel.Expecting(symbol, longAxis) })
	}
	return blocks{v: v, id: id, length: length, whole: extent.Div(length), rest: extent.Mod(length)}
}

// count includes the rest, even if it is empty at some sizes.
func (b blocks) count() shape.Dim {
	if b.rest.Is(0) {
		return b.whole
	}
	return b.whole.Plus(1)
}

// A blockPart is all the whole blocks, or the rest.
type blockPart struct {
	blocks
	block, size shape.Dim
}

func (b blocks) parts() (parts []blockPart) {
	if !b.whole.Is(0) {
		parts = append(parts, blockPart{b, shape.Var(b.id, b.whole), b.length})
	}
	if !b.rest.Is(0) {
		parts = append(parts, blockPart{b, b.whole, b.rest})
	}
	return parts
}

// loops returns the loop over the part's blocks, if there is one.
func (p blockPart) loops() (loops []shape.Dim) {
	for a := range p.block.Atoms() {
		if a.Kind == shape.Variable {
			loops = append(loops, a.Dim())
		}
	}
	return loops
}

// of returns a copy of s whose loop runs through one of the part's blocks.
func (p blockPart) of(s *kernel.Stage) *kernel.Stage {
	offset := shape.Var(kernel.ID(p.v), p.size)
	return s.Replace(p.v, p.block.Mul(p.length).Add(offset), offset)
}
