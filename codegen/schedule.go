package codegen

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/passes/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A schedule says how a kernel runs. The scheduler reads only extents, strides
// and the cost of ops; it does not know what the kernel is for.
type schedule struct {
	shared []sharedLoop // in the order that numbers the tasks
	nests  []*nest

	scratch      map[*kernel.Buffer]shape.Dim // byte offsets
	scratchBytes shape.Dim
}

// A nest is a stage whose loops are in order and which has its register tile.
type nest struct {
	*kernel.Stage
	tile
	cycles float64 // for the whole stage, at estimated sizes
	traits Traits

	prefetches []prefetch
}

func (g *generator) schedule(k *kernel.Kernel) *schedule {
	open := map[*kernel.Buffer]bool{} // their layout may still change
	for _, s := range k.Stages {
		if b := s.Store.Buffer; b.Order == nil {
			open[b] = true
			followOperand(s)
		}
	}
	coalesceShared(k)
	sched := &schedule{}
	if len(k.Stages) > 1 {
		g.leadWithHeaviest(sched, k)
	}
	for _, s := range k.Stages {
		g.place(sched, coalescePrivate(s, k.Shared), k.Shared, open[s.Store.Buffer])
		delete(open, s.Store.Buffer)
	}
	sched.planScratch()
	g.planPrefetches(sched)
	return sched
}

// leadWithHeaviest cuts the tasks to suit the stage that does the most work. The others adapt.
func (g *generator) leadWithHeaviest(sched *schedule, k *kernel.Kernel) {
	var heaviest *kernel.Stage
	most, total := -1.0, 0.0
	for _, s := range k.Stages {
		work := 0
		for _, e := range s.Exprs() {
			work += kernel.Work(e.Op, e.DType)
		}
		load := kernel.Trips(s.Vars()...) * float64(work)
		if total += load; load > most {
			heaviest, most = s, load
		}
	}
	trial := *coalescePrivate(heaviest, k.Shared)
	n, _ := g.tileStage(sched, &trial, k.Shared, true)
	g.orderLoops(n)
	sched.cutTasks(n, k.Shared, n.cycles*total/max(most, 1), true)
}

// tileStage orders a stage's reduction and chooses its register tile.
func (g *generator) tileStage(sched *schedule, s *kernel.Stage, shared []shape.Dim, openLayout bool) (*nest, *chooser) {
	orderTerms(s)
	c := newChooser(g.machine, s, shared, sched.shared, openLayout)
	c.mayPack, c.afterSetup = !g.packing, g.into != &g.program.Setup
	n := &nest{Stage: s}
	n.tile, n.cycles = c.choose()
	vector := n.spans[across].v
	if at := slices.Index(s.Over, vector); at >= 0 {
		s.Over = append(slices.Delete(slices.Clone(s.Over), at, at+1), vector)
	}
	return n, c
}

// place schedules a stage and adds it to a kernel, after the packs that it needs.
func (g *generator) place(sched *schedule, s *kernel.Stage, shared []shape.Dim, openLayout bool) {
	n, c := g.tileStage(sched, s, shared, openLayout)
	if order, ok := orderWithLast(s.Store, n.spans[across].v); ok && openLayout {
		s.Store.Buffer.Order = order
	}
	g.orderLoops(n)
	if sched.shared == nil {
		sched.cutTasks(n, shared, n.cycles, false)
	}
	g.pack(sched, n, c, shared)
	n.traits |= n.describe(g.machine)
	sched.nests = append(sched.nests, n)
}

// mainOperand returns the load that moves the most memory in a layout that is not ours to choose.
func mainOperand(s *kernel.Stage) (main *kernel.Expr) {
	rank := func(e *kernel.Expr) int {
		if e.Buffer.IsFixed() {
			return 0
		}
		return kernel.Estimate(e.Buffer.Bytes())
	}
	for _, load := range s.Loads() {
		if main == nil || rank(load) > rank(main) {
			main = load
		}
	}
	return main
}

// byStride sorts loops so that the one with the shortest stride comes last.
func byStride(loops []shape.Dim, offset shape.Dim) []shape.Dim {
	distance := func(v shape.Dim) int {
		stride, _ := stepOf(offset, v, 1)
		if stride.Is(0) {
			return shape.Unbounded
		}
		return max(kernel.Estimate(stride), kernel.Estimate(stride.Times(-1)))
	}
	return slices.SortedStableFunc(slices.Values(loops), func(v, w shape.Dim) int { return cmp.Compare(distance(w), distance(v)) })
}

// orderTerms makes a reduction walk forward through memory.
func orderTerms(s *kernel.Stage) {
	if main := mainOperand(s); main != nil && len(s.Over) > 1 {
		s.Over = byStride(s.Over, main.Offset())
	}
}

// orderLoops follows the result through memory, unless an operand that many tiles
// share is too large to stay in cache whole. Then each panel of it is used up in turn.
func (g *generator) orderLoops(n *nest) {
	n.Loops = byStride(n.Loops, n.Store.Offset())
	panel := n.panel()
	if panel == nil {
		return
	}
	bytes := kernel.Estimate(panel.Buffer.Bytes())
	if bytes <= g.machine.L2/8 && bytes < kernel.Estimate(n.Store.Buffer.Bytes()) {
		return
	}
	vars := n.Reach(panel.Index.Vars())
	slices.SortStableFunc(n.Loops, func(v, w shape.Dim) int {
		return cmp.Compare(min(vars&w.Vars(), 1), min(vars&v.Vars(), 1))
	})
}

// panel returns a load of vectors that changes with the reduction's terms and that several tiles read.
func (n *nest) panel() *kernel.Expr {
	for _, load := range n.Loads() {
		vars := n.Reach(load.Index.Vars())
		if vars&n.spans[across].v.Vars() != 0 && vars&varsOf(n.Over...) != 0 && varsOf(n.Loops...)&^vars != 0 {
			return load
		}
	}
	return nil
}
