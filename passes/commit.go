package passes

import (
	"slices"

	"github.com/weft-tensor/weft/passes/kernel"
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
	held := kernel.Access{Buffer: kernel.BufferOver(s.Store.Buffer.DType, s.Loops), Index: s.Loops}
	copied := &kernel.Stage{Loops: s.Loops, Store: s.Store, Value: held.Expr(), Sites: s.Sites}
	s.Store = held
	d.stages[running] = append(d.stages[running], s)
	return copied
}
