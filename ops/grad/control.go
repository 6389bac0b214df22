package grad

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

// resultOf returns the account that a Result's Loop or Branch has for it.
func (s sweep) resultOf(n *graph.Node) *account { return &s.of(n.Args[0]).results[n.Attrs.Index] }

// markResults finds which results of a Loop or a Branch vary.
func (s sweep) markResults(n *graph.Node) {
	own := s.of(n)
	_, results := dependents(n, s.varying(n.Operands()))
	for _, varies := range results {
		own.results, own.varies = append(own.results, account{varies: varies}), own.varies || varies
	}
}

func (s sweep) varying(nodes []*graph.Node) []bool {
	return each(nodes, func(n *graph.Node) bool { return s.of(n).varies })
}

// dependents returns which inputs of n's bodies, and which of its results, have a derivative with respect to some of its operands.
func dependents(n *graph.Node, operands []bool) (inputs, results []bool) {
	inputs, results = slices.Clone(operands), make([]bool, len(n.Bodies()[0].Outputs()))
	for grown := slices.Contains(inputs, true); grown; {
		for _, body := range n.Bodies() {
			s := newSweep(body.All(), chosen(body.Inputs(), inputs))
			for i, o := range body.Outputs() {
				results[i] = results[i] || s.of(o.Node).varies
			}
		}
		grown = joinCarried(n, inputs, results)
	}
	return inputs, results
}

// joinCarried is the back edge of a dataflow analysis of a loop. What is carried is both an input and a result, so a flag
// that is assumed at one end, or found at the other, holds at both. It reports whether more must now be assumed.
func joinCarried(n *graph.Node, assumed, found []bool) (grown bool) {
	for i := range n.Attrs.Control.Carried {
		grown = grown || found[i] && !assumed[i]
		assumed[i] = assumed[i] || found[i]
		found[i] = assumed[i]
	}
	return grown
}

// passControl visits n if it has to do with control flow, and reports whether it has.
func (s sweep) passControl(n *graph.Node) bool {
	switch own := s.of(n); {
	case n.Op == graph.Result:
		if result := s.resultOf(n); result.varies {
			result.reach(own.used)
			result.total, s.of(n.Args[0]).reached = plus(result.total, own.total), true
		}
	case s.relays[n] != nil:
		s.relays[n].deliver(s)
	case !n.Op.IsControl():
		return false
	case s.relays != nil:
		s.relay(n)
	case n.Op == graph.Loop:
		s.loopBack(n)
	default:
		s.branchBack(n)
	}
	return true
}

// branchBack is a branch on the same condition. Its sides compute again what they need, since what one stored the other would have to fill.
func (s sweep) branchBack(n *graph.Node) {
	g, results, operands := n.Graph(), s.of(n).results, n.Operands()
	uses, sides := each(results, account.use), make([]*pullback, 2)
	for i, body := range n.Bodies() {
		if sides[i] = pullBack(g, body, s.varying(operands), uses, nil); g.Err() != nil {
			return
		}
	}
	merged := make([]use, len(operands))
	for i := range merged {
		yes, no := sides[0].accounts[i].use(), sides[1].accounts[i].use()
		if merged[i] = yes | no; merged[i]&seeded != 0 && yes&no&wholly == 0 {
			merged[i] = merged[i]&^wholly | partly
		}
	}
	side := func(p *pullback) func() []ops.Tensor {
		return func() []ops.Tensor {
			c := newCopier(g, p.inputs, wrap(operands))
			for i, u := range uses {
				c.bind(p.seeds[i], results[i].flow(g, u, p.outputs[i].DType, p.outputs[i].Shape))
			}
			var flows []*graph.Node
			for i, u := range merged {
				flows = append(flows, unwrap(p.flow(i, u))...)
			}
			return c.copy(flows...)
		}
	}
	var flows []ops.Tensor
	if anySeeded(merged) {
		flows = ops.If(ops.Wrap(n.Args[0]), side(sides[0]), side(sides[1]))
	}
	for i, u := range merged {
		s.receive(operands[i], u, flows[:u.width()])
		flows = flows[u.width():]
	}
}

func each[A, B any](all []A, f func(A) B) []B {
	results := make([]B, len(all))
	for i, a := range all {
		results[i] = f(a)
	}
	return results
}

// chosen returns the elements whose flag is set.
func chosen[A any](all []A, flags []bool) (some []A) {
	for i, a := range all {
		if flags[i] {
			some = append(some, a)
		}
	}
	return some
}

func wrap(nodes []*graph.Node) []ops.Tensor { return each(nodes, ops.Wrap) }

func unwrap(tensors []ops.Tensor) []*graph.Node { return each(tensors, ops.Tensor.Node) }
