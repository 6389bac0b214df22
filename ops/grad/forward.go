package grad

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

// Forward mode is two sweeps, of which the second turns the first around. Through a loop that would store every step,
// where carrying the tangents beside the values stores none. So the first sweep only leaves a relay in the place of
// the backward loop or branch, and when the second comes to it, the operands' tangents are known.

// A relay stands for the gradient of a Loop or a Branch. It is never computed.
type relay struct {
	control           *graph.Node
	results, operands []ops.Tensor // their cotangents in the first sweep, whose own in the second are their tangents
}

// relays are found by a number that depends on the results' cotangents, and that the operands' depend on.
type relays map[*graph.Node]*relay

func (s sweep) relay(n *graph.Node) {
	g, results, operands := n.Graph(), s.of(n).results, n.Operands()
	r, hub := &relay{n, make([]ops.Tensor, len(results)), make([]ops.Tensor, len(operands))}, zero
	for i, result := range results {
		if !isZero(result.total) {
			r.results[i] = result.total.Expand(g.Add(n.Site, graph.Result, graph.Attrs{Index: i}, n).Shape)
			hub = plus(hub, r.results[i].Sum().Cast(graph.Float32))
		}
	}
	if !isZero(hub) {
		hub = hub.Neg() // a node of its own, which no rule looks past
		s.relays[hub.Node()] = r
	}
	for i, feeds := range feeders(n, each(results, func(a account) bool { return a.reached })) {
		switch x := operands[i]; {
		case !feeds || !s.of(x).varies:
		case isZero(hub):
			s.reach(x, nowhere)
		default:
			r.operands[i] = hub.Cast(x.DType).Expand(x.Shape).Neg()
			s.seed(x, r.operands[i], nil)
		}
	}
}

// feeders returns the operands of a Loop or a Branch with respect to which some of its results have a derivative.
func feeders(n *graph.Node, results []bool) []bool {
	operands, results := make([]bool, len(n.Operands())), slices.Clone(results)
	for grown := true; grown; {
		for _, body := range n.Bodies() {
			for i, feeds := range feedersOf(body, results) {
				operands[i] = operands[i] || feeds
			}
		}
		grown = joinCarried(n, results, operands)
	}
	return operands
}

// feedersOf is feeders for the inputs and the outputs of one body.
func feedersOf(body *graph.Graph, outputs []bool) []bool {
	feeds, results := make([]bool, len(body.All())), map[*graph.Node][]bool{}
	for _, o := range chosen(body.Outputs(), outputs) {
		feeds[o.Node.ID()] = true
	}
	for id, n := range slices.Backward(body.All()) {
		switch {
		case results[n] != nil:
			for _, x := range chosen(n.Operands(), feeders(n, results[n])) {
				feeds[x.ID()] = true
			}
		case !feeds[id]:
		case n.Op == graph.Result:
			if control := n.Args[0]; results[control] == nil {
				results[control] = make([]bool, len(control.Bodies()[0].Outputs()))
			}
			results[n.Args[0]][n.Attrs.Index] = true
		default:
			for i, x := range n.Args {
				feeds[x.ID()] = feeds[x.ID()] || carries(n, i)
			}
		}
	}
	return each(body.Inputs(), func(x *graph.Node) bool { return feeds[x.ID()] })
}

// deliver is the second sweep's visit.
func (r *relay) deliver(s sweep) {
	n, tangents := r.control, make([]ops.Tensor, len(r.operands))
	for i, t := range r.operands {
		if !isZero(t) {
			tangents[i] = s.of(t.Node()).total
		}
	}
	inputs, results := dependents(n, each(tangents, func(t ops.Tensor) bool { return !isZero(t) }))
	for i, x := range n.Operands() {
		if inputs[i] {
			tangents[i] = filled(tangents[i], n.Graph(), x.DType, x.Shape)
		}
	}
	var moved []ops.Tensor
	switch {
	case !slices.Contains(results, true):
	case n.Op == graph.Loop:
		moved = loopForward(n, tangents, inputs, results)
	default:
		side := func(body *graph.Graph) func() []ops.Tensor {
			return func() []ops.Tensor {
				_, moved := pushForward(n.Graph(), body, wrap(n.Operands()), chosen(tangents, inputs), inputs, results)
				return moved
			}
		}
		moved = ops.If(ops.Wrap(n.Args[0]), side(n.Bodies()[0]), side(n.Bodies()[1]))
	}
	for i, t := range chosen(r.results, results) {
		if !isZero(t) {
			s.seed(t.Node(), moved[i], nil)
		}
	}
}

// loopForward returns the tangents of some of a loop's results, from a loop that carries and slices tangents after its own values.
func loopForward(n *graph.Node, tangents []ops.Tensor, inputs, results []bool) []ops.Tensor {
	c, operands := n.Attrs.Control, wrap(n.Args)
	whole := c.Carried + c.Sliced
	loop := ops.Loop{
		Count: n.Attrs.Count, Backward: n.Attrs.Descending, While: c.While,
		Carried: slices.Concat(operands[:c.Carried], chosen(tangents[:c.Carried], inputs)),
		Over:    slices.Concat(operands[c.Carried:whole], chosen(tangents[c.Carried:whole], inputs[c.Carried:])),
	}
	last, stacks := loop.Run(func(carried, sliced []ops.Tensor) (next, rows []ops.Tensor) {
		values, moved := pushForward(n.Graph(), c.Bodies[0], slices.Concat(carried[:c.Carried], sliced[:c.Sliced], operands[whole:]),
			slices.Concat(carried[c.Carried:], sliced[c.Sliced:], chosen(tangents[whole:], inputs[whole:])), inputs, results)
		return slices.Concat(values[:c.Carried], moved[:len(carried)-c.Carried]), moved[len(carried)-c.Carried:]
	})
	return slices.Concat(last[c.Carried:], stacks)
}

// pushForward adds a body to g. It returns its outputs, and the tangents of some of them, given those of some inputs.
func pushForward(g, body *graph.Graph, args, tangents []ops.Tensor, inputs, outputs []bool) (values, moved []ops.Tensor) {
	b, forward := scratchOf(g, body), relays{}
	wrt, roots := chosen(b.inputs, inputs), chosen(b.outputs, outputs)
	cotangents := each(wrap(roots), placeholder)
	seeds := each(wrt, func(x *graph.Node) ops.Tensor { return b.input(x.DType, x.Shape) })
	transposed := func(roots []*graph.Node, seeds []ops.Tensor, wrt []*graph.Node) []*graph.Node {
		if b.g.Err() != nil {
			return make([]*graph.Node, len(wrt))
		}
		nodes := b.g.All()
		s := newSweep(nodes, wrt)
		s.relays, s.inBody = forward, true
		for i, root := range roots {
			s.seed(root, seeds[i], nil)
		}
		s.run(nodes)
		return each(wrt, func(x *graph.Node) *graph.Node { return filled(s.of(x).total, b.g, x.DType, x.Shape).Node() })
	}
	results := transposed(transposed(roots, cotangents, wrt), seeds, unwrap(cotangents))
	c := newCopier(g, b.inputs, args)
	c.bind(seeds, tangents)
	c.require(b)
	return c.copy(b.outputs...), c.copy(results...)
}
