package runtime

import (
	"cmp"
	"context"
	"slices"

	gonum "gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/runtime/internal/arena"
)

// weights is the program's own copy of the constant and prepared buffers that runs read.
type weights struct {
	size     int
	separate [][]byte // from Options.Allocate
}

// loadWeights copies the constants that runs read, and runs the setup kernels.
func (p *Program) loadWeights(ctx context.Context) error {
	var kept []*buffer // in the order of their use, which is how they will be streamed
	seen := map[*exe.Buffer]bool{}
	keep := func(b *buffer) {
		if (b.Place == exe.Constant || b.Place == exe.Prepared) && !seen[b.Buffer] {
			seen[b.Buffer], kept = true, append(kept, b)
			p.weights.size = arena.Add(p.weights.size, arena.Lines(p.cells[b.bytes]))
		}
	}
	for _, s := range p.steps {
		for _, use := range s.Buffers {
			keep(p.buffers[use.Buffer])
		}
	}
	for _, c := range p.checks {
		keep(c.index)
	}
	if err := p.checkLimit("the program", p.weights.size); err != nil {
		return err
	}
	free, err := p.account.AllocateWeights(ctx, p.weights.size)
	if err != nil {
		return p.limitError("the program", p.weights.size, err)
	}
	homes := make([][]byte, len(kept))
	for i, b := range kept {
		bytes := free[:p.cells[b.bytes]]
		if free = free[arena.Lines(len(bytes)):]; p.options.Allocate != nil {
			bytes = p.options.Allocate(len(bytes))
			p.weights.separate = append(p.weights.separate, bytes)
		}
		if b.Place == exe.Prepared && p.options.Poison {
			poison(bytes)
		}
		homes[i], p.cells[b.address] = bytes, int(addressOf(bytes))
	}
	for _, job := range setupJobs(p.setup) {
		if err := p.runSetup(ctx, job); err != nil {
			return err
		}
	}
	for i, b := range kept { // last, because a plain copy needs no room beside the block
		if err := ctx.Err(); err != nil {
			return err
		}
		if b.Place == exe.Constant {
			if err := b.Array.Over(homes[i]).CopyFrom(*b.Array); err != nil {
				return err
			}
		}
		b.Array = nil
	}
	for _, k := range p.setup {
		for _, use := range k.Buffers {
			use.Array = nil
		}
	}
	return ctx.Err()
}

// setupJobs divides the setup kernels into jobs that share no buffer. A job's arena and
// the constants that it read from a file are let go when it ends, and the block takes memory only
// as it is filled. So with the largest jobs first, the peak is little more than the block.
func setupJobs(setup []*exe.Kernel) [][]*exe.Kernel {
	sharing := simple.NewUndirectedGraph()
	lastUser, bytes := map[*exe.Buffer]int{}, make([]int, len(setup))
	for i, k := range setup {
		sharing.AddNode(simple.Node(i))
		for _, use := range k.Buffers {
			if j, seen := lastUser[use.Buffer]; !seen {
				size, _ := use.Bytes().Int()
				bytes[i] = arena.Add(bytes[i], size)
			} else if j != i {
				sharing.SetEdge(simple.Edge{F: simple.Node(j), T: simple.Node(i)})
			}
			lastUser[use.Buffer] = i
		}
	}
	type job struct {
		kernels      []*exe.Kernel
		first, bytes int
	}
	var jobs []job
	for _, nodes := range topo.ConnectedComponents(sharing) {
		slices.SortFunc(nodes, func(a, b gonum.Node) int { return cmp.Compare(a.ID(), b.ID()) })
		j := job{first: int(nodes[0].ID())}
		for _, n := range nodes {
			j.kernels, j.bytes = append(j.kernels, setup[n.ID()]), arena.Add(j.bytes, bytes[n.ID()])
		}
		jobs = append(jobs, j)
	}
	slices.SortFunc(jobs, func(a, b job) int { return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.first, b.first)) })
	lists := make([][]*exe.Kernel, len(jobs))
	for i, j := range jobs {
		lists[i] = j.kernels
	}
	return lists
}

// runSetup runs a job in an arena of its own, which also holds the prepared buffers that no run reads.
func (p *Program) runSetup(ctx context.Context, job []*exe.Kernel) error {
	transient := func(b *exe.Buffer) bool {
		return isTemporary(b) || b.Place == exe.Prepared && p.buffers[b] == nil
	}
	f := newFrame(p, newSequence(job, transient, nil, 0), layout{})
	f.divide(f.early())
	size, err := f.layOut(0, 0)
	if err != nil {
		return err
	}
	f.arena.Lock()
	defer f.arena.Release()
	defer f.arena.Unlock()
	if err := f.claim(ctx, size, 0); err != nil {
		return err
	}
	f.placeEarly(size)
	giveBack := make([][]func(), len(job)) // after each step
	for source, b := range f.buffers {
		if b.Place == exe.Constant {
			bytes, done := b.Array.Borrow()
			defer done()
			if err := b.Array.Err(); err != nil {
				return &graph.Error{Err: err}
			}
			f.bind(b, bytes)
			giveBack[b.last] = append(giveBack[b.last], done)
		} else if !transient(source) {
			f.cells[b.address] = p.cells[p.buffers[source].address]
		}
	}
	if f.fill(f.early()); p.options.Poison {
		f.poison()
	}
	defer f.releaseTeam()
	for step := range job {
		if err := f.runSteps(ctx, step, step+1); err != nil {
			return err
		}
		for _, done := range giveBack[step] {
			done()
		}
	}
	return nil
}

func isTemporary(b *exe.Buffer) bool { return b.Place == exe.Temporary }
