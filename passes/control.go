package passes

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/batch"
	"github.com/weft-tensor/weft/passes/internal/node"
)

func hasControl(g *graph.Graph) bool {
	return slices.ContainsFunc(g.All(), func(n *graph.Node) bool { return n.Op.IsControl() })
}

// rewriteControl applies a rule to each Loop and Branch. The rule returns a node for each result that is used, or nil to change nothing.
func rewriteControl(ctx context.Context, g *graph.Graph, rule func(b builder, args []*graph.Node) []*graph.Node) *graph.Graph {
	if !hasControl(g) {
		return g
	}
	results := map[*graph.Node][]*graph.Node{}
	return rewrite(ctx, g, func(b builder, args []*graph.Node) *graph.Node {
		if b.old.Op.IsControl() {
			results[b.old] = rule(b, args)
		} else if b.old.Op == graph.Result && results[b.old.Args[0]] != nil {
			return results[b.old.Args[0]][b.old.Attrs.Index]
		}
		return nil
	})
}

// repetitionOf describes a Loop, but for its operands.
func repetitionOf(n *graph.Node) graph.Repetition {
	return graph.Repetition{Count: n.Attrs.Count, Backward: n.Attrs.Descending, While: n.Attrs.Control.While}
}

// isUniform reports whether an operand is one known number. A body gets its own copy of such an operand, so that passes can see it.
func isUniform(operand *graph.Node) bool {
	_, uniform := node.Uniform(operand)
	return uniform
}

// isMovable reports whether n is a loop whose body's sizes are all known outside it.
func isMovable(n *graph.Node) bool {
	return n.Op == graph.Loop && !slices.ContainsFunc(n.Bodies()[0].All(), func(n *graph.Node) bool { return n.Op == graph.Measure })
}

// mostHoisted bounds the size of a node that leaves a loop, as a multiple of all that the loop slices and stacks.
const mostHoisted = 8

// roomOf returns how many elements for each step a node may have outside a loop. A loop may be there to save memory.
func roomOf(loop *graph.Node) (room float64) {
	c := loop.Attrs.Control
	for i := c.Carried; i < c.Carried+c.Sliced; i++ {
		if loop.Args[i].Op != graph.Iota {
			room += node.Elements(c.Bodies[0].Inputs()[i])
		}
	}
	for _, o := range c.Bodies[0].Outputs()[c.Carried:] {
		room += node.Elements(o.Node)
	}
	return mostHoisted * room
}

// An image gives, by ID, what stands for the nodes of a body.
type image []*graph.Node

func (im image) of(nodes ...*graph.Node) (list []*graph.Node) {
	for _, n := range nodes {
		list = append(list, im[n.ID()])
	}
	return list
}

func (im image) set(nodes, to []*graph.Node) {
	for i, n := range nodes {
		im[n.ID()] = to[i]
	}
}

// forAllSteps adds n outside its loop, with an axis for the steps if any operand has one.
func (b builder) forAllSteps(n *graph.Node, im image, hasSteps func(*graph.Node) bool) {
	var batched []bool
	for _, arg := range n.Args {
		batched = append(batched, hasSteps(arg))
	}
	if slices.Contains(batched, true) {
		im[n.ID()] = batch.Node(b.Graph, n, im.of(n.Args...), batched, b.old.Attrs.Count)
	} else {
		im[n.ID()] = b.Copy(n, im.of(n.Args...))
	}
}

// forOneStep adds the chosen nodes of a body, and its checks, and returns its outputs.
func (b builder) forOneStep(body *graph.Graph, im image, chosen func(*graph.Node) bool) []*graph.Node {
	for _, n := range body.All() {
		if n.Op != graph.Input && chosen(n) {
			im[n.ID()] = b.Copy(n, im.of(n.Args...))
		}
	}
	for _, check := range body.Checks {
		check.Index = im[check.Index.ID()]
		b.Checks = append(b.Checks, check)
	}
	return im.of(body.Roots()[:len(body.Outputs())]...)
}
