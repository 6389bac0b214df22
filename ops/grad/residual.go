package grad

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// A kind says what a node of a loop's pullback depends on. Each node has at least the kinds of its operands.
type kind uint8

const (
	invariant kind = iota // operands that every step sees whole, at most
	fallible              // those too, but it may fail the run, and so must not be computed unless a step is taken
	perStep               // what the forward loop carries or slices
	backward              // a cotangent
)

func (r *reversal) classify() {
	for _, seed := range slices.Concat(r.seeds...) {
		r.kinds[seed.Node().ID()] = backward
	}
	for id, n := range r.g.All() {
		if n.Op == graph.Gather || n.Op == graph.Scatter || n.Op == graph.Segments || n.Op.IsControl() {
			r.kinds[id] = fallible
		} else if n.Op == graph.Measure {
			r.kinds[id] = perStep
		}
		for _, arg := range n.Needs() {
			r.kinds[id] = max(r.kinds[id], r.kindOf(arg))
		}
	}
}

func (r *reversal) kindOf(n *graph.Node) kind { return r.kinds[n.ID()] }

// residuals returns the values that the forward loop must stack for the backward one to compute the roots.
// What is cheap is computed again, unless that would mean storing more than it takes itself.
func (r *reversal) residuals(roots []*graph.Node) (stored []*graph.Node) {
	nodes := r.g.All()
	needed := make([]bool, len(nodes))
	for _, n := range roots {
		needed[n.ID()] = true
	}
	for id, n := range slices.Backward(nodes) {
		for _, arg := range n.Needs() {
			needed[arg.ID()] = needed[arg.ID()] || needed[id] && r.kindOf(n) == backward
		}
	}
	price, again := make([]float64, len(nodes)), make([]bool, len(nodes)) // the bytes that having a node would add, and how it is had
	var provide func(n *graph.Node)
	provide = func(n *graph.Node) {
		if price[n.ID()] == 0 {
			return
		}
		if price[n.ID()] = 0; !again[n.ID()] {
			stored = append(stored, n)
			return
		}
		for _, arg := range n.Needs() {
			provide(arg)
		}
	}
	for id, n := range nodes {
		if _, sliced := r.stacks[n]; sliced || r.kindOf(n) != perStep {
			continue
		}
		operands := 0.0
		for _, arg := range n.Needs() {
			operands += price[arg.ID()]
		}
		if price[id] = bytesOf(n); isCheap(n) && operands <= price[id] || !r.isStackable(n) {
			price[id], again[id] = operands, true
		}
		if needed[id] {
			provide(n)
		}
	}
	return stored
}

// isStackable reports whether n is a tensor whose shape is the same in every step.
func (r *reversal) isStackable(n *graph.Node) bool {
	return n.Op != graph.Measure && !n.Op.IsControl() && !slices.ContainsFunc(shape.MeasuredIn(n.Shape...), r.g.Measures)
}

// hasStackableArgs reports whether n can be computed for all the steps at once.
func (r *reversal) hasStackableArgs(n *graph.Node) bool {
	return !slices.ContainsFunc(n.Needs(), func(arg *graph.Node) bool { return !r.isStackable(arg) })
}

// isCheap reports whether computing n again costs less than a store and a load. A decision about floats is never
// made again: the two loops may round differently, and then no element might be found to equal its row's maximum.
func isCheap(n *graph.Node) bool {
	if n.Op.IsComparison() || n.Op == graph.Cast {
		return n.DType.IsFloat() || !n.Args[0].DType.IsFloat()
	}
	return n.Op.IsView() || slices.Contains(cheap, n.Op)
}

var cheap = []graph.Op{
	graph.Neg, graph.Abs, graph.Not, graph.Bitcast, graph.Add, graph.Sub, graph.Mul, graph.Min, graph.Max, graph.And, graph.Or, graph.Xor,
	graph.ShiftLeft, graph.ShiftRight, graph.Select, graph.MulAdd, graph.Detach, graph.Gather,
}

// bytesOf estimates n's size. It is never 0.
func bytesOf(n *graph.Node) float64 {
	const usualSize = 64
	bytes := float64(n.DType.Size())
	for _, size := range n.Shape {
		bytes *= float64(max(1, size.Eval(func(shape.Atom) int { return usualSize })))
	}
	return max(1, bytes)
}

// store makes the forward loop stack some values, and the backward one slice them.
func (r *reversal) store(residuals []*graph.Node) {
	if len(residuals) == 0 {
		return
	}
	g, carried, outputs := r.loop.Graph(), r.loop.Attrs.Control.Carried, slices.Clone(r.outputs)
	places := each(residuals, func(n *graph.Node) int {
		if i := slices.Index(r.outputs[carried:], n); i >= 0 {
			return carried + i
		}
		outputs = append(outputs, n)
		return len(outputs) - 1
	})
	body := inputsOf(g, r.loop.Bodies()[0])
	c := newCopier(body.g, r.inputs, wrap(body.inputs))
	c.require(r.scratch)
	results := g.ExtendLoop(r.loop, body.finish(c.copy(outputs...)))
	for i := 0; i < len(places) && results != nil; i++ {
		r.slice(residuals[i], ops.Wrap(results[places[i]]))
	}
}
