package lower

import (
	"cmp"
	"context"
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A step that changes a part of what it carries should not cost the whole. Fusion makes it copy the rest.
// Where nothing reads the old value afterwards, the two buffers become one, and the copy goes.
// Otherwise, as under a stencil, a part that no step changes is copied once, before the loop.

// updateCarried takes inner loops first, so that an outer one may lend them its buffers.
func (d *draft) updateCarried(context.Context, Options) {
	for _, block := range slices.Backward(d.Blocks) {
		all := d.stages[running]
		first := slices.IndexFunc(all, func(s *kernel.Stage) bool { return s.Block.Within(block) })
		if block.IsSide() || first < 0 {
			continue
		}
		end := first
		for end < len(all) && all[end].Block.Within(block) {
			end++
		}
		l := loop{block, d.Blocks, slices.Clone(all[first:end]), map[*kernel.Buffer]bool{}}
		l.shareBuffers()
		before := append(l.takeUnchangedParts(), l.takeConstantParts()...)
		d.stages[running] = slices.Replace(all, first, end, append(before, l.stages...)...)
	}
}

type loop struct {
	*kernel.Block
	blocks []*kernel.Block // of the whole plan
	stages []*kernel.Stage
	shared map[*kernel.Buffer]bool // hold several values in turn
}

// copied returns the buffer that s copies to the same places of another, or nil.
func copied(s *kernel.Stage) *kernel.Buffer {
	if v := s.Value; v.Kind == kernel.Load && !measures(s) && isPlain(s) && len(v.Guards) == 0 && slices.Equal(v.Index, s.Store.Index) && slices.Equal(v.Buffer.Shape, s.Store.Buffer.Shape) {
		return v.Buffer
	}
	return nil
}

// shareBuffers merges the two sides of each copy, and of each carried value, where that is safe.
func (l *loop) shareBuffers() {
	for tried := map[[2]*kernel.Buffer]bool{}; ; {
		at := slices.IndexFunc(l.stages, func(s *kernel.Stage) bool {
			return copied(s) != nil && !tried[[2]*kernel.Buffer{copied(s), s.Store.Buffer}]
		})
		if at < 0 {
			break
		}
		old, fresh := copied(l.stages[at]), l.stages[at].Store.Buffer
		tried[[2]*kernel.Buffer{old, fresh}] = true
		if old != l.Flag && l.mayShare(old, fresh) && !l.share(l.stages, old, fresh) {
			l.share(l.postponing(fresh), old, fresh)
		}
	}
	// A value that is updated in place needs half the cache, but a stage that reads other elements of it could no longer share its writer's kernel.
	for _, c := range l.Carried {
		if c.Now != c.Next && copied(l.writers(c.Next)[0]) == nil && !slices.ContainsFunc(l.stages, func(s *kernel.Stage) bool { return readsAcross(s, c.Now) }) {
			l.share(l.stages, c.Now, c.Next)
		}
	}
}

// readsAcross reports whether s reads a buffer other than element by element.
func readsAcross(s *kernel.Stage, b *kernel.Buffer) bool {
	return slices.ContainsFunc(s.Loads(), func(load *kernel.Expr) bool {
		own := slices.DeleteFunc(slices.Clone(load.Index), func(i shape.Dim) bool { return i.Is(0) })
		return load.Buffer == b && len(own) > 0 && !slices.Equal(own, s.Vars())
	})
}

func (l *loop) writers(b *kernel.Buffer) []*kernel.Stage {
	return slices.DeleteFunc(slices.Clone(l.stages), func(s *kernel.Stage) bool { return s.Store.Buffer != b })
}

// mayShare reports whether old is of no use after a step, and fresh of none before it.
func (l *loop) mayShare(old, fresh *kernel.Buffer) bool {
	if old.Place != kernel.Temporary || fresh.Place != kernel.Temporary || old.Order != nil && fresh.Order != nil && !slices.Equal(old.Order, fresh.Order) {
		return false
	}
	if slices.ContainsFunc(l.Checks, func(c kernel.Check) bool { return c.Index == old || c.Index == fresh }) {
		return false
	}
	carriesOld := false
	for _, c := range l.Carried {
		carriesOld = carriesOld || c.Now == old
		if c.Next == old || c.Now == fresh || c.Next == fresh && c.Now != old && slices.ContainsFunc(l.Carried, func(other kernel.Carried) bool { return other.Now == old }) {
			return false
		}
	}
	return (carriesOld || len(l.writers(old)) > 0) && !slices.ContainsFunc(l.blocks, func(b *kernel.Block) bool {
		inPlace := func(x *kernel.Buffer) bool {
			return x != b.Flag && slices.Contains(b.Carried, kernel.Carried{Now: x, Next: x})
		}
		return b != l.Block && b.Within(l.Block) && slices.ContainsFunc(b.Buffers(), func(x *kernel.Buffer) bool { return (x == old || x == fresh) && !inPlace(x) })
	})
}

// postponing returns the stages with the writers of b, and whatever depends on them, as late as they can be.
// Nothing moves past an inner block, whose exchanges no stage shows.
func (l *loop) postponing(b *kernel.Buffer) []*kernel.Stage {
	var early, late []*kernel.Stage
	for _, s := range l.stages {
		if s.Store.Buffer == b || len(late) > 0 && s.Block != l.Block || slices.ContainsFunc(late, func(t *kernel.Stage) bool {
			return measures(t) || t.Block != l.Block || t.Store.Buffer == s.Store.Buffer || reads(s, t.Store.Buffer) || reads(t, s.Store.Buffer)
		}) {
			late = append(late, s)
		} else {
			early = append(early, s)
		}
	}
	if len(late) == 0 || late[0].Block != l.Block { // a block cannot be taken apart
		return l.stages
	}
	return append(early, late...)
}

// share makes two buffers one, if in the given order of the stages neither would overwrite what the other still holds.
func (l *loop) share(stages []*kernel.Stage, old, fresh *kernel.Buffer) bool {
	goes := func(s *kernel.Stage) bool {
		return copied(s) == old && s.Store.Buffer == fresh && l.innerLoop(s) == nil && !holdsRequirements(s, stages)
	}
	for i, w := range stages {
		if w.Store.Buffer != fresh {
			continue
		}
		for j, s := range stages {
			follows := j >= i && !l.areAlternatives(w, s) || l.innerLoop(w) != nil && l.innerLoop(w) == l.innerLoop(s)
			if follows && (s.Store.Buffer == old || !goes(w) && reads(s, old) && !l.readsAhead(s, w, old)) {
				return false
			}
		}
	}
	kept, dropped := old, fresh
	if slices.Contains(l.Buffers(), fresh) && !slices.Contains(l.Buffers(), old) {
		kept, dropped = fresh, old
	}
	if kept.Order == nil {
		kept.Order = dropped.Order
	}
	l.stages, l.shared[kept] = slices.DeleteFunc(slices.Clone(stages), goes), true
	l.rename(dropped, kept)
	return true
}

// holdsRequirements reports whether s is all that is left of a side whose sizes must be checked. A run never enters an empty one.
func holdsRequirements(s *kernel.Stage, stages []*kernel.Stage) bool {
	return len(s.Block.Requirements) > 0 && !slices.ContainsFunc(stages, func(t *kernel.Stage) bool { return t.Block == s.Block && copied(t) != copied(s) })
}

// readsAhead reports whether s reads old only where it is about to store, and the writer w, if that is another, is a piece that lies elsewhere.
func (l *loop) readsAhead(s, w *kernel.Stage, old *kernel.Buffer) bool {
	return s.Store.Buffer == w.Store.Buffer && isPlain(s) && l.innerLoop(s) == nil && (s == w || l.isPiece(w)) && !readsElsewhere(s, old)
}

// isPiece reports whether s stores a part of its buffer that no other stage does.
func (l *loop) isPiece(s *kernel.Stage) bool {
	return isPlain(s) && !s.StoresAll() && !l.shared[s.Store.Buffer] && l.innerLoop(s) == nil
}

// innerLoop returns the outermost loop inside l that s is in, or nil.
func (l *loop) innerLoop(s *kernel.Stage) (inner *kernel.Block) {
	for b := s.Block; b != l.Block; b = b.Outer {
		if !b.IsSide() {
			inner = b
		}
	}
	return inner
}

// areAlternatives reports whether two stages are on different sides of a branch.
func (l *loop) areAlternatives(s, t *kernel.Stage) bool {
	for x := range s.Block.Outward() {
		for y := range t.Block.Outward() {
			if x != y && x.IsSide() && x.Flag == y.Flag {
				return true
			}
		}
	}
	return false
}

func (l *loop) rename(from, to *kernel.Buffer) {
	renamed := map[*kernel.Buffer]*kernel.Buffer{from: to}
	for i, s := range l.stages {
		l.stages[i] = s.OnBuffers(renamed)
	}
	for _, b := range l.blocks {
		for i, c := range b.Carried {
			b.Carried[i] = kernel.Carried{Now: cmp.Or(renamed[c.Now], c.Now), Next: cmp.Or(renamed[c.Next], c.Next)}
		}
	}
	l.shared[to] = l.shared[to] || l.shared[from]
}

// takeUnchangedParts removes the stages that copy a part of a carried value which no step changes, and returns them, to run once.
func (l *loop) takeUnchangedParts() (before []*kernel.Stage) {
	for _, c := range l.Carried {
		if len(l.writers(c.Now)) > 0 || !l.isInPieces(c.Next) {
			continue
		}
		for _, s := range l.writers(c.Next) {
			if copied(s) == c.Now {
				before = append(before, l.take(s))
			}
		}
	}
	return before
}

// takeConstantParts does the same for the stages that fill a part of a step's own buffer with a number, as the margin of a pad is.
func (l *loop) takeConstantParts() (before []*kernel.Stage) {
	for _, s := range slices.Clone(l.stages) {
		b := s.Store.Buffer
		if s.Value.Kind == kernel.Literal && !l.Step.Is(0) && !slices.ContainsFunc(s.Store.Index, kernel.HasStep) && b.Place == kernel.Temporary && l.isInPieces(b) &&
			len(shape.MeasuredIn(b.Shape...)) == 0 && !slices.ContainsFunc(l.blocks, func(x *kernel.Block) bool { return slices.Contains(x.Buffers(), b) }) {
			before, b.Order = append(before, l.take(s)), b.Axes() // which so small a part should not choose
		}
	}
	return before
}

func (l *loop) isInPieces(b *kernel.Buffer) bool {
	return !slices.ContainsFunc(l.writers(b), func(s *kernel.Stage) bool { return !l.isPiece(s) || s.Block != l.Block })
}

// take removes a stage, and returns a copy for the block outside.
func (l *loop) take(s *kernel.Stage) *kernel.Stage {
	l.stages = slices.DeleteFunc(l.stages, func(t *kernel.Stage) bool { return t == s })
	once := *s
	once.Block = l.Outer
	once.Explain(unchangedPart)
	return &once
}
