package lower

import (
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
)

// orderCommits makes every update see the state as the run found it. An update
// overwrites its state in place once all other readers are done. One that
// cannot, such as half of a swap, is computed beforehand and only copied then.
func (d *draft) orderCommits() {
	pending := d.stages[commit]
	d.stages[commit] = nil
	writer, readers := map[*kernel.Buffer]int{}, make([]int, len(pending))
	for i, s := range pending {
		writer[s.Store.Buffer] = i
	}
	reads := make([][]int, len(pending))
	for i, s := range pending {
		for _, load := range s.Loads() {
			if j, updated := writer[load.Buffer]; updated && (j != i || !slices.Equal(load.Index, s.Store.Index)) {
				reads[i] = append(reads[i], j)
				readers[j]++
			}
		}
	}
	var ready []int
	release := func(i int) {
		for _, j := range reads[i] {
			if readers[j]--; readers[j] == 0 {
				ready = append(ready, j)
			}
		}
		reads[i] = nil
	}
	for i := range pending {
		if readers[i] == 0 {
			ready = append(ready, i)
		}
	}
	for stuck := 0; len(d.stages[commit]) < len(pending); {
		if len(ready) > 0 {
			i := ready[0]
			ready, d.stages[commit] = ready[1:], append(d.stages[commit], pending[i])
			release(i)
		} else if stuck++; len(reads[stuck-1]) > 0 {
			pending[stuck-1] = d.precompute(pending[stuck-1])
			release(stuck - 1)
		}
	}
}

// precompute moves an update's work before the commit, and returns the copy that is left.
func (d *draft) precompute(s *kernel.Stage) *kernel.Stage {
	held := temporary(s.Store.Buffer.DType, s.Loops, tillCommit)
	copied := &kernel.Stage{Loops: s.Loops, Store: s.Store, Value: held.Expr(), Sites: s.Sites}
	s.Store = held
	d.stages[running] = append(d.stages[running], s)
	return copied
}

// updateInPlace takes the stages whose results only updates want, one of them
// as it is, and has them write that state themselves. So an optimiser's moments
// are not held twice. The stages go first among the updates, in their old order.
func (d *draft) updateInPlace() {
	early := map[*kernel.Buffer]int{}           // accesses before the commit
	late := map[*kernel.Buffer][]*kernel.Expr{} // loads in it
	copies := map[*kernel.Buffer]*kernel.Stage{}
	for _, b := range d.Consulted() {
		early[b]++
	}
	for _, s := range d.stages[running] {
		for _, a := range s.Accesses() {
			early[a.Buffer]++
		}
	}
	commits := func(s *kernel.Stage) {
		for _, load := range s.Loads() {
			late[load.Buffer] = append(late[load.Buffer], load)
		}
	}
	writers := map[*kernel.Buffer]int{}
	for _, s := range d.stages[commit] {
		writers[s.Store.Buffer]++
	}
	for _, s := range d.stages[commit] {
		whole := writers[s.Store.Buffer] == 1 && s.StoresAll() // as an edit is not
		if commits(s); whole && s.Value.Kind == kernel.Load && slices.Equal(s.Value.Index, s.Store.Index) {
			copies[s.Value.Buffer] = s
		}
	}
	var moved []*kernel.Stage
	gone := map[*kernel.Stage]bool{}
	for _, s := range slices.Backward(d.stages[running]) {
		held, copier := s.Store.Buffer, copies[s.Store.Buffer]
		if copier == nil || s.Block != nil || early[held] > 1 || len(late[copier.Store.Buffer]) > 0 || !canOverwrite(s, copier.Store.Buffer) {
			continue
		}
		for _, load := range late[held] {
			load.Buffer = copier.Store.Buffer
		}
		for _, a := range s.Accesses() {
			early[a.Buffer]--
		}
		commits(s)
		s.Store.Buffer, gone[s], gone[copier], moved = copier.Store.Buffer, true, true, append(moved, s)
	}
	slices.Reverse(moved)
	isGone := func(s *kernel.Stage) bool { return gone[s] }
	d.stages[running] = slices.DeleteFunc(d.stages[running], isGone)
	d.stages[commit] = append(moved, slices.DeleteFunc(d.stages[commit], isGone)...)
}

func canOverwrite(s *kernel.Stage, state *kernel.Buffer) bool {
	held := s.Store.Buffer
	return held.Place == kernel.Temporary && slices.Equal(held.Shape, state.Shape) && s.Sort == nil && len(s.Needed) == 0 && !readsElsewhere(s, state)
}
