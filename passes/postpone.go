package passes

import (
	"cmp"
	"context"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/passes/internal/node"
)

// worthPostponing is how many terms a reduction needs for each element that must be stacked in order to postpone it.
const worthPostponing = 4

// postpone is hoist for work that comes after what a loop carries. If a reduction is only stacked, as the output layer of
// a recurrent network is, the loop stacks what it is made from, and it is computed afterwards for all steps at once.
func postpone(ctx context.Context, g *graph.Graph) *graph.Graph {
	return rewriteControl(ctx, g, func(b builder, args []*graph.Node) []*graph.Node {
		c := b.old.Attrs.Control
		if !isMovable(b.old) || c.While {
			return nil
		}
		body, l := c.Bodies[0], newLateness(b.old)
		var kept, late []*graph.Node
		for _, o := range body.Outputs()[c.Carried:] {
			if from, nodes, ok := l.cone(o.Node); ok {
				kept, late = append(kept, from...), append(late, nodes...)
			}
		}
		if len(late) == 0 {
			return nil
		}
		r := repetitionOf(b.old)
		r.Carried, r.Sliced = args[:c.Carried], args[c.Carried:][:c.Sliced]
		outside, kept := make(image, len(body.All())), inOrder(kept)
		outside.set(body.Inputs(), args)
		results := b.AddLoop(b.old.Site, r, func(carried, sliced []*graph.Node) []*graph.Node {
			inside := slices.Clone(outside)
			inside.set(body.Inputs()[:c.Carried+c.Sliced], slices.Concat(carried, sliced))
			return append(b.forOneStep(body, inside, func(*graph.Node) bool { return true }), inside.of(kept...)...)
		})
		outside.set(kept, results[len(body.Outputs()):])
		for _, n := range inOrder(late) {
			b.forAllSteps(n, outside, func(n *graph.Node) bool { return l.varies[n.ID()] })
		}
		for i, o := range body.Outputs() {
			if i >= c.Carried && l.varies[o.Node.ID()] && slices.Contains(late, o.Node) {
				results[i] = outside[o.Node.ID()]
			}
		}
		return results
	})
}

func inOrder(nodes []*graph.Node) []*graph.Node {
	return slices.Compact(slices.SortedFunc(slices.Values(nodes), func(a, b *graph.Node) int { return cmp.Compare(a.ID(), b.ID()) }))
}

// A lateness knows, by ID, which nodes of a loop's body change from step to step, and which a step cannot do without.
type lateness struct {
	varies, urgent []bool
	room           float64
}

func newLateness(loop *graph.Node) lateness {
	c := loop.Attrs.Control
	body := c.Bodies[0]
	roots := slices.Concat(body.Inputs()[:c.Carried], body.Roots()[:c.Carried], body.Roots()[len(body.Outputs()):])
	l := lateness{make([]bool, len(body.All())), needed(body, roots, map[*graph.Node]usage{}), roomOf(loop)}
	for _, input := range body.Inputs()[:c.Carried+c.Sliced] {
		l.varies[input.ID()] = true
	}
	for _, slice := range body.Inputs()[c.Carried:] {
		l.urgent[slice.ID()] = false // it is there afterwards anyway
	}
	for i, n := range body.All() {
		l.varies[i] = l.varies[i] || slices.ContainsFunc(n.Args, func(arg *graph.Node) bool { return l.varies[arg.ID()] })
	}
	return l
}

// cone returns the values to stack, and the nodes that compute an output from them, if that pays and takes little memory.
// A formula that is too large to stack is computed again.
func (l lateness) cone(output *graph.Node) (kept, nodes []*graph.Node, ok bool) {
	seen, stacked, terms, wide := map[*graph.Node]bool{}, 0.0, 0.0, 0
	for pending := []*graph.Node{output}; len(pending) > 0; {
		n := pending[0]
		small := node.Elements(n) <= l.room || !l.varies[n.ID()]
		switch pending = pending[1:]; {
		case seen[n]:
		case l.urgent[n.ID()] && l.varies[n.ID()] && small:
			kept, stacked = append(kept, n), stacked+node.Elements(n)
		case n.Op == graph.Result || !small && !node.IsFormula(n):
			return nil, nil, false
		case n.Op != graph.Input:
			nodes, pending = append(nodes, n), append(pending, n.Args...)
			if n.Op == graph.Reduce {
				if terms += node.Elements(n.Args[0]); node.Elements(n.Args[0]) > l.room {
					wide++ // a second might make fusion store what they share
				}
			}
		}
		seen[n] = true
	}
	return kept, nodes, wide <= 1 && terms > worthPostponing*stacked
}
