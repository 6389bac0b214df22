package runtime

import (
	"cmp"
	"context"
	goruntime "runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"

	gonum "gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/weft-tensor/weft/codegen"
	"github.com/weft-tensor/weft/codegen/ir"
	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/passes/kernel"
)

// weights is the program's own copy of the constant and prepared buffers that runs read.
type weights struct {
	block    *memory.Block
	size     int
	separate [][]byte // from Settings.Allocate
}

// loadWeights copies the constants that runs read, and runs the setup kernels.
func (p *Program) loadWeights() (err error) {
	var kept []*buffer // in the order of their use, which is how they will be streamed
	seen := map[*kernel.Buffer]bool{}
	keep := func(b *buffer) {
		if (b.Place == kernel.Constant || b.Place == kernel.Prepared) && !seen[b.Buffer] {
			seen[b.Buffer], kept = true, append(kept, b)
			p.weights.size = addBytes(p.weights.size, lines(p.cells[b.bytes]))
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
	if p.weights.block, err = allocate("the program", p.weights.size, p.settings.MemoryLimit); err != nil {
		return err
	}
	p.makeRoom()
	free := p.weights.block.Bytes
	homes := make([][]byte, len(kept))
	for i, b := range kept {
		bytes := free[:p.cells[b.bytes]]
		if free = free[lines(len(bytes)):]; p.settings.Allocate != nil {
			bytes = p.settings.Allocate(len(bytes))
			p.weights.separate = append(p.weights.separate, bytes)
		}
		if b.Place == kernel.Prepared && p.settings.Poison {
			poison(bytes)
		}
		homes[i], p.cells[b.address] = bytes, int(addressOf(bytes))
	}
	spare := new(arena)
	defer func() { spare.block.Free() }()
	for _, job := range setupJobs(p.setup) {
		if err := p.runSetup(job, spare); err != nil {
			return err
		}
	}
	for i, b := range kept { // last, because a plain copy needs no room beside the block
		if b.Place == kernel.Constant {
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
	return nil
}

// makeRoom gives the compiler's memory back to the system before large weights come on top of it.
// That takes a collection, so the weights must outweigh the heap: then it costs little beside loading them.
func (p *Program) makeRoom() {
	const large = 32 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	if p.weights.size < large {
		return
	}
	if metrics.Read(live); live[0].Value.Uint64() > 2*uint64(p.weights.size) {
		return
	}
	for _, k := range p.titled {
		if k.Loops != nil {
			text := k.Loops() // which is far smaller than the schedule that it prints
			k.Loops = func() string { return text }
		}
		if k.Func != nil {
			*k.Func = ir.Func{} // since it was linked, it has been only the key to its code
		}
	}
	goruntime.GC() // interned sizes take two collections to go
	debug.FreeOSMemory()
}

// setupJobs divides the setup kernels into jobs that share no buffer. A job's arena and
// the file pages that it read are let go when it ends, and the block takes memory only
// as it is filled. So with the largest jobs first, the peak is little more than the block.
func setupJobs(setup []*codegen.Kernel) [][]*codegen.Kernel {
	sharing := simple.NewUndirectedGraph()
	lastUser, bytes := map[*kernel.Buffer]int{}, make([]int, len(setup))
	for i, k := range setup {
		sharing.AddNode(simple.Node(i))
		for _, use := range k.Buffers {
			if j, seen := lastUser[use.Buffer]; !seen {
				bytes[i] = addBytes(bytes[i], kernel.Estimate(use.Bytes()))
			} else if j != i {
				sharing.SetEdge(simple.Edge{F: simple.Node(j), T: simple.Node(i)})
			}
			lastUser[use.Buffer] = i
		}
	}
	type job struct {
		kernels      []*codegen.Kernel
		first, bytes int
	}
	var jobs []job
	for _, nodes := range topo.ConnectedComponents(sharing) {
		slices.SortFunc(nodes, func(a, b gonum.Node) int { return cmp.Compare(a.ID(), b.ID()) })
		j := job{first: int(nodes[0].ID())}
		for _, n := range nodes {
			j.kernels, j.bytes = append(j.kernels, setup[n.ID()]), addBytes(j.bytes, bytes[n.ID()])
		}
		jobs = append(jobs, j)
	}
	slices.SortFunc(jobs, func(a, b job) int { return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.first, b.first)) })
	lists := make([][]*codegen.Kernel, len(jobs))
	for i, j := range jobs {
		lists[i] = j.kernels
	}
	return lists
}

// runSetup's arena also holds the prepared buffers that no run reads. A large one is freed
// at once, and a small one is left for the next job, because on Go's heap it would be garbage.
func (p *Program) runSetup(job []*codegen.Kernel, spare *arena) error {
	transient := func(b *kernel.Buffer) bool {
		return isTemporary(b) || b.Place == kernel.Prepared && p.buffers[b] == nil
	}
	f := newFrame(newSchedule(job, p.module, transient, nil, 0), &p.settings, layout{})
	f.arena = spare
	defer func() {
		if f.used >= memory.HugePage {
			f.free()
		}
	}()
	f.divide()
	if _, err := f.reserve(0, p.weights.size); err != nil {
		return err
	}
	giveBack := make([][]func(), len(job)) // the constants that each step is the last to read
	for source, b := range f.buffers {
		if b.Place == kernel.Constant {
			bytes, done := b.Array.Borrow()
			f.bind(b, bytes)
			giveBack[b.last] = append(giveBack[b.last], done)
		} else if !transient(source) {
			f.cells[b.address] = p.cells[p.buffers[source].address]
		}
	}
	if f.fill(); p.settings.Poison {
		f.poison()
	}
	e := execution{frame: f}
	defer e.finish()
	for step := range job {
		if err := e.run(context.Background(), step, step+1); err != nil {
			return err
		}
		for _, done := range giveBack[step] {
			done()
		}
	}
	return nil
}
