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
	sched, units := &schedule{}, map[shape.Dim]int{}
	for _, v := range k.Shared {
		units[v] = 1
	}
	for _, s := range k.Stages {
		g.place(sched, coalescePrivate(s, k.Shared), units, open[s.Store.Buffer])
		delete(open, s.Store.Buffer)
	}
	sched.cutTasks(units)
	sched.planScratch()
	return sched
}

// place schedules a stage and adds it to a kernel, after the packs that it needs.
// units holds, for each shared loop, what a task's share must be a multiple of.
func (g *generator) place(sched *schedule, s *kernel.Stage, units map[shape.Dim]int, openLayout bool) {
	orderTerms(s)
	c := newChooser(g.machine, s, units, openLayout)
	c.mayPack, c.afterSetup = !g.packing, g.into != &g.program.Setup
	n := &nest{Stage: s}
	n.tile, n.cycles = c.choose()
	vector := n.spans[across].v
	if at := slices.Index(s.Over, vector); at >= 0 {
		s.Over = append(slices.Delete(slices.Clone(s.Over), at, at+1), vector)
	}
	if order, ok := orderWithLast(s.Store, vector); ok && openLayout {
		s.Store.Buffer.Order = order
	}
	for v, unit := range units {
		units[v] = lcm(unit, n.unit(v))
	}
	g.orderLoops(n)
	g.pack(sched, n, c, units)
	n.traits |= n.describe(g.machine)
	sched.nests = append(sched.nests, n)
}

func lcm(x, y int) int { return x / shape.GCD(x, y) * y }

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
