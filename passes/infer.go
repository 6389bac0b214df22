package passes

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// inferUsed is inferShapes for what the roots need, which is less than what is live if a loop has results that nothing uses.
func inferUsed(ctx context.Context, g *graph.Graph) *graph.Graph {
	return everywhere(inferShapes)(ctx, trim(ctx, g))
}

// inferShapes runs each live node's shape rule, and records on the graph every
// condition that the rules leave to the run. Afterwards passes may treat two sizes
// as equal if a rule requires them to be.
func inferShapes(ctx context.Context, g *graph.Graph) *graph.Graph {
	seen := map[shape.Condition]bool{}
	require := func(out *graph.Graph, site graph.Site, conditions shape.Conditions, err error) {
		if err != nil {
			out.Fail(site, err)
		}
		for _, c := range conditions {
			if !seen[c] {
				seen[c] = true
				out.Requirements = append(out.Requirements, graph.Requirement{Condition: c, Site: site})
			}
		}
	}
	out := rewrite(ctx, g, func(b builder, args []*graph.Node) *graph.Node {
		_, _, conditions, err := b.old.Infer()
		require(b.Graph, b.old.Site, conditions, err)
		liftRequirements(b.Graph, b.old)
		if b.old.HasSurrogate() { // it goes now, or the check of its indices would keep it alive
			return b.spread(args[1])
		}
		return nil
	})
	for _, u := range out.Updates() {
		conditions, err := u.Conditions()
		require(out, u.Node.Site, conditions, err)
	}
	return settleBroadcasts(ctx, out)
}

// liftRequirements gives g those of a loop's body, which bind every run, unlike those of a branch's side.
// The ones on sizes that the body measures stay with it.
func liftRequirements(g *graph.Graph, n *graph.Node) {
	if n.Op != graph.Loop {
		return
	}
	body := n.Bodies()[0]
	for _, r := range body.Requirements {
		if !slices.ContainsFunc(shape.MeasuredIn(r.A, r.B), body.Measures) && !slices.Contains(g.Requirements, r) {
			g.Requirements = append(g.Requirements, r)
		}
	}
}

// settleBroadcasts replaces the size of a broadcast by an operand's, if the graph requires the two to be equal
// anyway. That operand then does not stretch. So attention's scores stay plain under a mask whose length has another name.
func settleBroadcasts(ctx context.Context, g *graph.Graph) *graph.Graph {
	settled := map[shape.Atom]shape.Dim{}
	for _, r := range g.Requirements {
		for _, sides := range [][2]shape.Dim{{r.A, r.B}, {r.B, r.A}} {
			if both, size, ok := settles(sides[0], sides[1]); ok && !r.AtMost {
				if _, known := settled[both]; !known {
					settled[both] = size
					g.Requirements = append(g.Requirements, graph.Requirement{Condition: shape.Condition{A: both.Dim(), B: size}, Site: r.Site})
				}
			}
		}
	}
	if len(settled) == 0 {
		return g
	}
	var plain func(d shape.Dim) shape.Dim
	plain = func(d shape.Dim) shape.Dim {
		return d.Rewrite(func(a shape.Atom) (shape.Dim, bool) {
			if size, ok := settled[a]; ok {
				return plain(size), true
			}
			return a.Dim(), a.Kind <= shape.Variable
		})
	}
	return rewrite(ctx, g, func(b builder, args []*graph.Node) *graph.Node {
		if b.old.Op == graph.Input {
			return nil
		}
		return b.node(b.old.Op, mapSizes(*b.old.Attrs, plain), args...)
	})
}

// settles finds a broadcast that is a factor of a, and that b has one of its operands in place of.
func settles(a, b shape.Dim) (both shape.Atom, size shape.Dim, ok bool) {
	for both := range a.Atoms() {
		if both.Kind != shape.Stretched {
			continue
		}
		rest := a.Div(both.Dim())
		if rest.Mul(both.Dim()) != a {
			continue
		}
		for inner := range both.Dim().Atoms() {
			for _, size := range []shape.Dim{inner.A, inner.B} {
				if inner.Kind == shape.Stretched && rest.Mul(size) == b {
					return both, size, true
				}
			}
		}
	}
	return both, size, false
}
