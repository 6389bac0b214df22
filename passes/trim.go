package passes

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/passes/internal/node"
)

// trim leaves loops and branches only what they need, at any depth. Afterwards every result is used, or is carried
// to one that is; every operand is read, and is no mere number; what is carried changes; and the steps and the side are not known.
func trim(ctx context.Context, g *graph.Graph) *graph.Graph {
	if !hasControl(g) {
		return g
	}
	uses := map[*graph.Node]usage{}
	needed(g, g.Roots(), uses)
	g = rewriteControl(ctx, g, func(b builder, args []*graph.Node) []*graph.Node {
		switch u, used := uses[b.old]; {
		case !used:
			return nil
		case b.old.Op == graph.Branch:
			return b.trimBranch(args, u)
		default:
			return b.trimLoop(args, u)
		}
	})
	g = g.MapBodies(func(body *graph.Graph) *graph.Graph { return trim(ctx, body) })
	for _, n := range g.All() { // a body may have gained the requirements of a side that it always takes
		liftRequirements(g, n)
	}
	return g
}

// A usage says which results of a control node are needed, and which operands they need.
type usage struct{ results, operands []bool }

// needed is Live for the given roots, but it sees through bodies. It records the usage of g's control nodes.
func needed(g *graph.Graph, roots []*graph.Node, uses map[*graph.Node]usage) []bool {
	live, anyhow, results := make([]bool, len(g.All())), g.Live(), map[*graph.Node][]bool{}
	for _, root := range roots {
		live[root.ID()] = true
	}
	for i, n := range slices.Backward(g.All()) {
		if live[i] = live[i] || n.Op == graph.Measure && anyhow[i]; !live[i] {
			continue
		}
		var u usage
		if n.Op.IsControl() {
			u = usageOf(n, results[n])
			uses[n] = u
		} else if n.Op == graph.Result {
			from := n.Args[0]
			if results[from] == nil {
				results[from] = make([]bool, len(from.Bodies()[0].Outputs()))
			}
			results[from][n.Attrs.Index] = true
		}
		for i, arg := range n.Args {
			if operand := i - (len(n.Args) - len(u.operands)); operand < 0 || u.operands[operand] {
				live[arg.ID()] = true
			}
		}
	}
	return live
}

func usageOf(n *graph.Node, results []bool) usage {
	c, u := n.Attrs.Control, usage{results, make([]bool, len(n.Operands()))}
	for u.results[0] = u.results[0] || c.While; ; {
		for _, body := range c.Bodies {
			roots := body.Roots()
			roots = append(only(roots[:len(results)], u.results), roots[len(results):]...)
			live := needed(body, roots, map[*graph.Node]usage{})
			for i, input := range body.Inputs() {
				u.operands[i] = u.operands[i] || live[input.ID()] || i < c.Carried && u.results[i]
			}
		}
		if slices.Equal(u.operands[:c.Carried], u.results[:c.Carried]) {
			return u
		}
		copy(u.results, u.operands[:c.Carried])
	}
}

func only[T any](list []T, kept []bool) (some []T) {
	for i, item := range list {
		if kept[i] {
			some = append(some, item)
		}
	}
	return some
}

// restore undoes only: it returns list with some in the places that were kept.
func restore[T any](list []T, kept []bool, some []T) []T {
	list = slices.Clone(list)
	for i := range kept {
		if kept[i] && len(some) > 0 {
			list[i], some = some[0], some[1:]
		}
	}
	return list
}

// call inlines a body, with zeros for the operands that its needed results do not depend on.
func (b builder) call(body *graph.Graph, operands []*graph.Node, u usage) []*graph.Node {
	operands = slices.Clone(operands)
	for i, input := range body.Inputs() {
		if value, uniform := node.Uniform(operands[i]); uniform {
			operands[i] = b.spreadTo(b.literal(value), input.Shape)
		} else if !u.operands[i] {
			operands[i] = b.zeros(input)
		}
	}
	return b.Inline(body, operands)
}

func (b builder) trimBranch(args []*graph.Node, u usage) []*graph.Node {
	bodies := b.old.Bodies()
	if value, known := node.Uniform(args[0]); known {
		return b.call(bodies[1-value.Bits], args[1:], u)
	}
	if !slices.Contains(u.results, false) && !slices.Contains(u.operands, false) && !slices.ContainsFunc(args, isUniform) {
		return nil
	}
	side := func(i int) func() []*graph.Node {
		return func() []*graph.Node { return only(b.call(bodies[i], args[1:], u), u.results) }
	}
	return restore(make([]*graph.Node, len(u.results)), u.results, b.AddBranch(b.old.Site, args[0], side(0), side(1)))
}

func (b builder) trimLoop(args []*graph.Node, u usage) []*graph.Node {
	c, count := b.old.Attrs.Control, b.old.Attrs.Count
	body, results := c.Bodies[0], make([]*graph.Node, len(u.results))
	copy(results, args[:c.Carried])
	if count.Is(0) {
		for i, o := range body.Outputs()[c.Carried:] {
			results[c.Carried+i] = b.spreadTo(b.literal(o.Node.DType.Int(0)), slices.Insert(slices.Clone(o.Node.Shape), 0, count))
		}
		return results
	}
	if count.Is(1) && !c.While {
		return b.onlyStep(args, u)
	}
	kept := slices.Clone(u.results)
	for i := range c.Carried {
		kept[i] = kept[i] && (body.Outputs()[i].Node != body.Inputs()[i] || i == 0 && c.While)
	}
	if !slices.Contains(kept, false) && !slices.Contains(u.operands, false) && !slices.ContainsFunc(args[c.Carried+c.Sliced:], isUniform) {
		return nil
	}
	varies := slices.Concat(kept[:c.Carried], u.operands[c.Carried:][:c.Sliced])
	r := repetitionOf(b.old)
	r.Carried, r.Sliced = only(args[:c.Carried], varies), only(args[c.Carried:][:c.Sliced], varies[c.Carried:])
	return restore(results, kept, b.AddLoop(b.old.Site, r, func(carried, sliced []*graph.Node) []*graph.Node {
		return only(b.call(body, restore(args, varies, slices.Concat(carried, sliced)), u), kept)
	}))
}

// onlyStep inlines a loop of one step.
func (b builder) onlyStep(args []*graph.Node, u usage) []*graph.Node {
	c := b.old.Attrs.Control
	args = slices.Clone(args)
	for i := c.Carried; i < c.Carried+c.Sliced; i++ {
		args[i] = b.node(graph.Reshape, graph.Attrs{Shape: args[i].Shape[1:]}, args[i])
	}
	results := b.call(c.Bodies[0], args, u)
	for i := c.Carried; i < len(results); i++ {
		results[i] = b.node(graph.Reshape, graph.Attrs{Shape: slices.Insert(slices.Clone(results[i].Shape), 0, b.old.Attrs.Count)}, results[i])
	}
	return results
}
