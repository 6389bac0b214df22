package lower

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// Fusion walks the graph from its roots to its sources. A consumer leaves a
// demand on each operand: a hole in its expression, and the index of the element
// that belongs there. By the time the walk reaches a node it has every demand on
// it, and either computes the node in each hole or stores it and fills them
// with loads. A view only changes the index and passes the demand on.

// A demand asks for one element of a node.
type demand struct {
	stage   *sketch
	hole    *kernel.Expr
	index   shape.Index
	guards  []shape.Dim // the index is in range only where these are at least 0
	times   float64     // how many elements the stage asks for, counting repeats
	reduced bool        // the hole is inside the stage's Reduce
	masked  bool        // peel cannot settle the guards, since a size that they depend on is not provably at least 0

	// termOf is the Reduce that may skip a term if this hole holds its identity:
	// the hole is the term or, if factor is set, one of its two factors.
	termOf *graph.Node
	factor bool
}

// A sketch is a stage that still has holes.
type sketch struct {
	kernel.Stage
	phase   phase
	size    int  // Exprs so far
	cases   bool // it has a Case
	reduces bool
	widest  int          // bytes of a value that it computes
	needed  *kernel.Expr // if set, elements are used only where it is true
	sorted  map[*graph.Node][]sortedRow
	edit    *edit // that it makes in a state, if any
}

type fuser struct {
	draft
	*scope
	ctx      context.Context
	sketches []*sketch // consumers first
	states   map[*graph.State]*kernel.Buffer
}

type nodeState struct {
	facts
	node    *graph.Node
	demands []demand
	buffer  *kernel.Buffer // set once the node must be stored
	masked  *graph.Node    // a condition on indices outside which nothing reads the node

	results       map[int]*kernel.Buffer // of a control node
	whole, sliced *nodeState             // the operand that a body's input stands for, unless it is carried
	step          shape.Dim              // the place that is sliced
}

func fuse(ctx context.Context, g *graph.Graph) *draft {
	f := &fuser{
		draft:  draft{Plan: &kernel.Plan{Requirements: g.Requirements}},
		scope:  newScope(g, nil, nil),
		ctx:    ctx,
		states: map[*graph.State]*kernel.Buffer{},
	}
	f.survey(g)
	f.placeRoots(g)
	f.walk()
	f.scope = nil // like each finished sketch, so that a large graph is not in memory three times over
	var edits []editing
	for i, s := range slices.Backward(f.sketches) {
		abandonIfDone(ctx)
		if f.sketches[i] = nil; s.edit != nil {
			edits = append(edits, editing{s.finish(), s.edit.accumulates()})
		} else {
			f.stages[s.phase] = append(f.stages[s.phase], s.finish())
		}
	}
	f.dropEarlyMasks()
	f.orderCommits()
	f.commitEdits(edits)
	f.updateInPlace()
	return new(f.draft) // a copy, which does not hold on to the sketches and the graph
}

// walk visits the nodes of the current scope.
func (f *fuser) walk() {
	for _, n := range slices.Backward(f.graph.All()) {
		switch abandonIfDone(f.ctx); {
		case n.Op == graph.Loop:
			f.loop(n)
		case n.Op == graph.Branch:
			f.branch(n)
		case n.Op == graph.Measure:
			f.measure(n)
		case f.of(n).node == n:
			f.visit(n)
		}
	}
}

func (f *fuser) visit(n *graph.Node) {
	state := f.of(n)
	demands := distinct(state.demands)
	state.demands = nil
	if state.buffer == nil && len(demands) > 0 && f.decide(n, demands) == layersRule {
		f.cases(n, demands[0])
		return
	}
	if state.buffer == nil {
		for _, d := range demands {
			f.compute(n, d)
		}
		return
	}
	for _, d := range demands {
		d.load(kernel.Access{Buffer: state.buffer, Index: d.index})
	}
	if !node.InMemory(n) || state.sliced != nil {
		f.fill(n, state.buffer)
	}
}

// distinct makes equal demands share one hole.
func distinct(demands []demand) (kept []demand) {
	if len(demands) < 2 {
		return demands
	}
	byStage := map[*sketch][]demand{}
	for _, d := range demands {
		earlier := byStage[d.stage]
		if i := slices.IndexFunc(earlier, d.equals); i >= 0 {
			*d.hole = *kernel.Call(graph.Detach, earlier[i].hole)
			continue
		}
		byStage[d.stage], kept = append(earlier, d), append(kept, d)
	}
	return kept
}

func (d demand) equals(e demand) bool {
	return d.reduced == e.reduced && slices.Equal(d.index, e.index) && slices.Equal(d.guards, e.guards)
}

func (d demand) load(from kernel.Access) {
	*d.hole = *from.Expr()
	d.hole.Guards = d.guards
}

// ask leaves a demand like d on n, for another element, and returns its hole.
func (f *fuser) ask(n *graph.Node, d demand, index shape.Index) *kernel.Expr {
	d.hole = &kernel.Expr{DType: n.DType}
	d.stage.size++
	f.forward(n, d, index)
	return d.hole
}

// forward passes d itself on to n.
func (f *fuser) forward(n *graph.Node, d demand, index shape.Index) {
	state := f.of(n)
	for ; state.sliced != nil; state = state.sliced {
		index = append(shape.Index{state.step}, index...)
	}
	if d.index = index; state.isIndexFormula() {
		f.compute(state.node, d) // at once, since a mask may come later in the graph than the node that it masks
		return
	}
	state.demands = append(state.demands, d)
}

// begin starts a stage that loops over a shape and stores into the same place
// of a buffer. It returns the demand for that value.
func (f *fuser) begin(p phase, into *kernel.Buffer, over shape.Shape) demand {
	index := over.Index()
	s := &sketch{phase: p, Stage: kernel.Stage{
		Loops: slices.DeleteFunc(slices.Clone(index), func(i shape.Dim) bool { return i.Is(0) }),
		Store: kernel.Access{Buffer: into, Index: slices.Clone(index)},
		Value: &kernel.Expr{},
	}}
	if p == running {
		s.Block = f.block
	}
	f.sketches = append(f.sketches, s)
	return demand{stage: s, hole: s.Value, index: index, times: float64(kernel.Estimate(over.Size()))}
}

func (s *sketch) finish() *kernel.Stage {
	if s.needed != nil {
		if condition := s.needed.Rebuild(unchanged); condition.Kind == kernel.Holds {
			s.Needed = []shape.Dim{condition.Dim}
		}
	}
	slices.Reverse(s.Sites)
	return s.Edit(unchanged)
}

// lead makes n's site the first, which finish makes the last.
func (s *sketch) lead(n *graph.Node) {
	s.Sites = slices.Insert(slices.DeleteFunc(s.Sites, func(site graph.Site) bool { return site == n.Site }), 0, n.Site)
}

func (s *sketch) blame(n *graph.Node) {
	if !slices.Contains(s.Sites, n.Site) {
		s.Sites = append(s.Sites, n.Site)
	}
}
