package lower

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
)

// embed has a buffer that is only copied into a larger one, once whole and otherwise in
// part, written there in the first place. So a pad that repeats or reflects a result writes just its margins.
func (d *draft) embed(ctx context.Context, _ Options) {
	stages, uses := d.stages[running], d.uses()
	for i, whole := range stages {
		if abandonIfDone(ctx); !isCopy(whole) {
			continue
		}
		from, into := whole.Value.Buffer, whole.Store.Buffer
		u := uses[from]
		if from.Place != kernel.Temporary || from.Order != nil || into.Place != kernel.Temporary || from == into || u.pinned || len(u.readers) < 2 {
			continue
		}
		if !movesAll(whole) || slices.ContainsFunc(u.readers, func(at int) bool { return !isCopy(stages[at]) || stages[at].Store.Buffer != into }) ||
			slices.ContainsFunc(uses[into].writers, func(at int) bool { return !slices.Contains(u.readers, at) }) ||
			slices.ContainsFunc(u.writers, func(at int) bool { return !storesOnce(stages[at]) }) {
			continue
		}
		move := func(a kernel.Access) kernel.Access {
			if a.Buffer != from {
				return a
			}
			return kernel.Access{Buffer: into, Index: whole.Store.Index.Map(substitution(whole.Value.Index, a.Index))}
		}
		for _, at := range slices.Concat(u.writers, u.readers) {
			stages[at] = stages[at].OnAccesses(move)
		}
		stages[i], uses[into].pinned = nil, true
	}
	d.stages[running] = slices.DeleteFunc(stages, func(s *kernel.Stage) bool { return s == nil })
}

func isCopy(s *kernel.Stage) bool {
	return storesOnce(s) && s.Value.Kind == kernel.Load && len(s.Picks) == 0
}

// movesAll reports whether a copy reads all of its operand, and leaves no gaps in it.
func movesAll(s *kernel.Stage) bool {
	return (&kernel.Stage{Loops: s.Loops, Store: s.Value.Access}).StoresAll() && !interleaves(s)
}
