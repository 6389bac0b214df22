package passes

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// Fusion computes a formula only where it is asked for, but it stores a node whole.
// So if all that is used of some reductions is one slice, as with a classifier's first
// token or a language model's last, narrow moves that slice ahead of them.
// One that depends on data stays, since its size may not be known by then.

type narrowing struct {
	need   portion // of the node, by all its users
	asked  bool
	narrow *graph.Node // computes only that; nil if no reduction would be saved
}

func narrow(ctx context.Context, g *graph.Graph) *graph.Graph {
	nodes := findNeeds(g)
	if !slices.ContainsFunc(g.All(), func(n *graph.Node) bool { return n.Op == graph.Reduce && nodes[n.ID()].need != portion{} }) {
		return g
	}
	type part struct {
		*graph.Node
		portion
	}
	parts := map[part]*graph.Node{}
	return rewrite(ctx, g, func(b builder, args []*graph.Node) *graph.Node {
		n, own := b.old, &nodes[b.old.ID()]
		narrowed := func(arg *graph.Node) bool { return nodes[arg.ID()].narrow != nil }
		if n.Op == graph.Slice {
			return nodes[n.Args[0].ID()].narrow
		}
		if own.need == (portion{}) || n.Op != graph.Reduce && !slices.ContainsFunc(n.Args, narrowed) {
			return nil
		}
		operands, attrs := slices.Clone(args), *n.Attrs
		for i, arg := range n.Args {
			switch c, _ := own.need.ofOperand(n, arg); {
			case narrowed(arg):
				operands[i] = nodes[arg.ID()].narrow
			case c != portion{}:
				if parts[part{arg, c}] == nil {
					parts[part{arg, c}] = b.slice(args[i], c)
				}
				operands[i] = parts[part{arg, c}]
			}
		}
		if n.Op == graph.Reshape || n.Op == graph.Expand {
			attrs.Shape = n.Shape.With(own.need.axis, own.need.count)
		}
		own.narrow = b.node(n.Op, attrs, operands...)
		return nil // the whole node, which no one will use
	})
}

// findNeeds gives a portion to each node that can compute one alone, and whose users all want the same.
func findNeeds(g *graph.Graph) []narrowing {
	nodes := make([]narrowing, len(g.All()))
	ask := func(n *graph.Node, c portion) {
		own := &nodes[n.ID()]
		if own.asked && own.need != c {
			c = portion{}
		}
		own.need, own.asked = c, true
	}
	for _, root := range g.Roots() {
		ask(root, portion{})
	}
	for _, n := range slices.Backward(g.All()) {
		own, a := &nodes[n.ID()], n.Attrs
		own.asked = own.asked || n.Op == graph.Measure
		if slices.ContainsFunc(n.Args, func(arg *graph.Node) bool { _, ok := own.need.ofOperand(n, arg); return !ok }) {
			own.need = portion{}
		}
		for _, arg := range n.Args {
			c, _ := own.need.ofOperand(n, arg)
			if n.Op == graph.Slice && a.Count != arg.Shape[a.Axis] && !arg.Shape[a.Axis].Is(1) && len(shape.MeasuredIn(a.Start, a.Count)) == 0 {
				c = portion{a.Axis, a.Step, a.Start, a.Count}
			}
			if own.asked {
				ask(arg, c)
			}
		}
	}
	return nodes
}

// ofOperand returns the portion of an operand that c, a portion of n, is computed from, if there is one.
func (c portion) ofOperand(n, arg *graph.Node) (portion, bool) {
	switch {
	case c == portion{}, n.Op == graph.Reduce, n.Op == graph.Contiguous:
		return c, true
	case n.Op == graph.Expand, n.Op.IsElementwise():
		if c.axis = alignedAxis(arg, n, c.axis); c.axis < 0 || arg.Shape[c.axis].Is(1) {
			return portion{}, true
		}
		return c, true
	case n.Op == graph.Permute, n.Op == graph.Reshape:
		if c.axis = sourceAxis(n, c.axis); c.axis >= 0 {
			return c, true
		}
	}
	return portion{}, false
}
