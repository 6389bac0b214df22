package passes

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/passes/internal/node"
)

// A motion says how often a node of a loop's body is computed.
type motion uint8

const (
	once     motion = iota // before the loop, since every step would give the same
	together               // before the loop, for all steps at once, since it depends only on their slices
	eachStep
)

// hoist takes out of loops the work that does not depend on what they carry. A product of each
// slice with some weights then becomes one large product. Fusion puts back whatever is as cheap inside.
func hoist(ctx context.Context, g *graph.Graph) *graph.Graph {
	return rewriteControl(ctx, g, func(b builder, args []*graph.Node) []*graph.Node {
		if !isMovable(b.old) {
			return nil
		}
		body, motions := b.old.Bodies()[0], motionsOf(b.old)
		if !slices.ContainsFunc(body.All(), func(n *graph.Node) bool { return motions[n.ID()] != eachStep && !n.Op.IsSource() && !n.Op.IsView() }) {
			return nil
		}
		return b.hoisted(args, motions)
	})
}

// motionsOf decides for each node of a loop's body.
func motionsOf(loop *graph.Node) []motion {
	c := loop.Attrs.Control
	body, room := c.Bodies[0], roomOf(loop)
	motions, uses := make([]motion, len(body.All())), node.Uses(body)
	for i, input := range body.Inputs()[:c.Carried+c.Sliced] {
		if motions[input.ID()] = eachStep; i >= c.Carried && !c.While { // which may never reach a slice
			motions[input.ID()] = together
		}
	}
	gains := make([]bool, len(motions)) // by being computed together: it is a reduction, or its epilogue
	for i, n := range body.All() {
		for _, arg := range n.Args {
			motions[i], gains[i] = max(motions[i], motions[arg.ID()]), gains[i] || gains[arg.ID()]
		}
		mayBeStored := !n.Op.IsView() && !n.Op.IsSource() && (uses[i] > 1 || gains[i] || !n.Op.IsElementwise())
		if n.Op.IsControl() || motions[i] == together && mayBeStored && node.Elements(n) > room {
			motions[i] = eachStep
		}
		gains[i] = motions[i] == together && (gains[i] || n.Op == graph.Reduce)
	}
	for i, n := range slices.Backward(body.All()) {
		for _, arg := range n.Args {
			gains[arg.ID()] = gains[arg.ID()] || gains[i]
		}
		if motions[i] == together && !gains[i] && n.Op != graph.Input {
			motions[i] = eachStep
		}
	}
	return motions
}

// hoisted rebuilds the old loop, and returns its results.
func (b builder) hoisted(args []*graph.Node, motions []motion) []*graph.Node {
	c, r := b.old.Attrs.Control, repetitionOf(b.old)
	body, outside := c.Bodies[0], make(image, len(motions))
	isTogether := func(n *graph.Node) bool { return motions[n.ID()] == together }
	parameters := slices.Clone(body.Inputs()[:c.Carried+c.Sliced])
	outside.set(body.Inputs(), args)
	for i, n := range body.All() {
		if n.Op != graph.Input && motions[i] != eachStep {
			if b.forAllSteps(n, outside, isTogether); isTogether(n) {
				parameters = append(parameters, n)
			}
		}
	}
	r.Carried, r.Sliced = args[:c.Carried], outside.of(parameters[c.Carried:]...)
	results := b.AddLoop(b.old.Site, r, func(carried, sliced []*graph.Node) []*graph.Node {
		inside := slices.Clone(outside)
		inside.set(parameters, slices.Concat(carried, sliced))
		return b.forOneStep(body, inside, func(n *graph.Node) bool {
			return motions[n.ID()] == eachStep || isUniform(n)
		})
	})
	for i, o := range body.Outputs() {
		if i >= c.Carried && isTogether(o.Node) {
			results[i] = outside[o.Node.ID()]
		}
	}
	return results
}
