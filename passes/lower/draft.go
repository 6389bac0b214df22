package lower

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
)

// A phase says when a stage runs.
type phase uint8

const (
	running phase = iota
	setup
	commit
)

// A draft is a plan whose stages are not yet in kernels.
type draft struct {
	*kernel.Plan
	stages  [3][]*kernel.Stage       // by phase
	chains  map[*kernel.Stage]*group // of the stages that work in strips
	grouped bool                     // the stages have moved into the plan's kernels
}

// inOrder returns the stages in the order in which they run.
func (d *draft) inOrder() []*kernel.Stage {
	return slices.Concat(d.stages[setup], d.stages[running], d.stages[commit])
}

// transform replaces each stage, other than those that collect, by what a pass makes of it.
func (d *draft) transform(ctx context.Context, pass func(*kernel.Stage) []*kernel.Stage) {
	for p, stages := range d.stages {
		d.stages[p] = nil
		for _, s := range stages {
			abandonIfDone(ctx)
			if s.Collects() {
				d.stages[p] = append(d.stages[p], s)
			} else {
				d.stages[p] = append(d.stages[p], pass(s)...)
			}
		}
	}
}

func (d *draft) asPlan() *kernel.Plan {
	if d.grouped {
		return d.Plan
	}
	var kernels [len(d.stages)][]*kernel.Kernel
	for phase, stages := range d.stages {
		for _, s := range stages {
			kernels[phase] = append(kernels[phase], &kernel.Kernel{Stages: []*kernel.Stage{s}})
		}
	}
	return &kernel.Plan{Setup: kernels[setup], Kernels: kernels[running], Commit: kernels[commit]}
}

func (d *draft) verify(v *kernel.Verifier) error {
	if d.grouped {
		return v.Plan(d.Plan)
	}
	return v.Stages(d.inOrder())
}

// A use lists the running stages that write and read a buffer, by their places.
type use struct {
	writers, readers []int
	pinned           bool // something else needs it as it is
}

func (d *draft) uses() map[*kernel.Buffer]*use {
	uses := map[*kernel.Buffer]*use{}
	of := func(b *kernel.Buffer) *use {
		if uses[b] == nil {
			uses[b] = &use{}
		}
		return uses[b]
	}
	for i, s := range d.stages[running] {
		of(s.Store.Buffer).writers = append(of(s.Store.Buffer).writers, i)
		for _, load := range s.Loads() {
			if u := of(load.Buffer); len(u.readers) == 0 || u.readers[len(u.readers)-1] != i {
				u.readers = append(u.readers, i)
			}
		}
	}
	for _, s := range slices.Concat(d.stages[setup], d.stages[commit]) {
		for _, a := range s.Accesses() {
			of(a.Buffer).pinned = true
		}
	}
	for _, b := range d.Consulted() {
		of(b).pinned = true
	}
	return uses
}

// dropUnread removes the stages whose last reader went when a condition on indices was settled.
func (d *draft) dropUnread() {
	read := map[*kernel.Buffer]bool{}
	for _, b := range d.Consulted() {
		read[b] = true
	}
	for _, p := range []phase{commit, running, setup} {
		for i, s := range slices.Backward(d.stages[p]) {
			if b := s.Store.Buffer; b.Place == kernel.Temporary && !read[b] {
				d.stages[p][i] = nil
				continue
			}
			for _, load := range s.Loads() {
				read[load.Buffer] = true
			}
		}
		d.stages[p] = slices.DeleteFunc(d.stages[p], func(s *kernel.Stage) bool { return s == nil })
	}
}
