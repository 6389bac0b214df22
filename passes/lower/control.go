package lower

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// Fusion walks into a body as it meets it. The body's inputs are views of its operands, and pass their demands out. So the rules that
// say what is stored also say what is computed before a loop, and what in each step, and a constant is one buffer wherever it is read.

// A scope is the graph or the body that the walk is in.
type scope struct {
	graph *graph.Graph
	nodes []nodeState // by ID
	block *kernel.Block
	outer *scope
}

func newScope(g *graph.Graph, block *kernel.Block, outer *scope) *scope {
	s := &scope{g, make([]nodeState, len(g.All())), block, outer}
	for i, n := range g.All() {
		s.nodes[i].node = n
	}
	return s
}

// of returns the state of a node of this scope or one around it. An input that a body sees whole has its operand's.
func (s *scope) of(n *graph.Node) *nodeState {
	for s.graph != n.Graph() {
		s = s.outer
	}
	if state := &s.nodes[n.ID()]; state.whole == nil {
		return state
	}
	return s.nodes[n.ID()].whole
}

// isCarried reports whether n is what a loop carries, which has buffers of its own.
func isCarried(n *graph.Node) bool {
	return n.Op == graph.Result && n.Attrs.Index < n.Args[0].Attrs.Control.Carried
}

// result returns the buffer of a control node's result, which is made now if nothing reads it.
func (f *fuser) result(n *graph.Node, index int, dtype graph.DType, sizes shape.Shape) *kernel.Buffer {
	if b := f.of(n).results[index]; b != nil {
		return b
	}
	return &kernel.Buffer{DType: dtype, Shape: sizes, Why: carriedOver}
}

func (f *fuser) branch(n *graph.Node) {
	flag := rowMajorTemporary(n.Args[0], asCondition)
	var results []*kernel.Buffer
	for i, o := range n.Bodies()[0].Outputs() {
		results = append(results, f.result(n, i, o.Node.DType, o.Node.Shape))
	}
	for side, body := range slices.Backward(n.Bodies()) {
		block := &kernel.Block{Count: shape.Const(1), Flag: flag, Unless: side == 1, Requirements: body.Requirements}
		f.inside(n, body, block, func() {
			for i, o := range body.Outputs() {
				f.deliver(results[i], o.Node)
			}
		})
	}
	f.copyTo(running, flag, n.Args[0]).blame(n)
}

func (f *fuser) loop(n *graph.Node) {
	c, count := n.Attrs.Control, n.Attrs.Count
	block := &kernel.Block{Count: count, Step: kernel.NewStep(f.block, count), Backward: n.Attrs.Descending}
	for _, r := range c.Bodies[0].Requirements {
		if slices.ContainsFunc(shape.MeasuredIn(r.A, r.B), c.Bodies[0].Measures) { // the others bind the graph around it
			block.Requirements = append(block.Requirements, r)
		}
	}
	for i, initial := range n.Args[:c.Carried] {
		now := f.result(n, i, initial.DType, initial.Shape)
		now.Order, now.Why = node.Axes(initial), carriedOver
		block.Carried = append(block.Carried, kernel.Carried{Now: now, Next: new(*now)})
	}
	if c.While {
		block.Flag = block.Carried[0].Now
	}
	var stacks []*kernel.Buffer
	f.inside(n, c.Bodies[0], block, func() {
		for i, o := range c.Bodies[0].Outputs() {
			if i < c.Carried {
				f.deliver(block.Carried[i].Next, o.Node)
				continue
			}
			stack := f.result(n, i, o.Node.DType, append(shape.Shape{count}, o.Node.Shape...))
			row := f.copyTo(running, stack, o.Node)
			row.Store.Index, stacks = append(shape.Index{block.Step}, row.Store.Index...), append(stacks, stack)
			row.blame(n)
		}
	})
	for i, carried := range slices.Backward(block.Carried) {
		f.copyTo(running, carried.Now, n.Args[i]).blame(n)
	}
	for _, stack := range stacks {
		if c.While { // the loop may not reach every row
			d := f.begin(running, stack, stack.Shape)
			*d.hole = *kernel.Value(stack.DType.Int(0))
			d.stage.blame(n)
		}
	}
}

// inside adds the stages of one of n's bodies, given how to place its outputs.
func (f *fuser) inside(n *graph.Node, body *graph.Graph, block *kernel.Block, placeOutputs func()) {
	block.Outer, block.Site, f.Blocks = f.block, n.Site, append(f.Blocks, block)
	outer, c := f.scope, n.Attrs.Control
	f.scope = newScope(body, block, outer)
	for i, input := range body.Inputs() {
		switch state, operand := f.of(input), outer.of(n.Operands()[i]); {
		case i < c.Carried:
			state.buffer = block.Carried[i].Now
		case i < c.Carried+c.Sliced:
			state.sliced, state.step = operand, block.Step
		default:
			state.whole = operand
		}
	}
	f.survey(body)
	placeOutputs()
	block.Checks = f.placeChecks(body)
	f.walk()
	f.scope = outer
}
