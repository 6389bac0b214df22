package passes

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// deferChecks makes each counted loop carry the worst index that its steps have met in each place, and checks that afterwards.
// A step then needs no reduction, and the runtime need not inspect it. A loop with a flag keeps its checks, or a bad index might keep it going.
func deferChecks(ctx context.Context, g *graph.Graph) *graph.Graph {
	return rewriteControl(ctx, g, func(b builder, args []*graph.Node) []*graph.Node {
		c := b.old.Attrs.Control
		body := c.Bodies[0]
		if b.old.Op != graph.Loop || c.While || len(body.Checks) == 0 || slices.ContainsFunc(body.Checks, func(check graph.Check) bool {
			return check.Count.Is(0) || slices.ContainsFunc(shape.MeasuredIn(check.Size, check.Count), body.Measures)
		}) {
			return nil
		}
		r := repetitionOf(b.old)
		r.Carried, r.Sliced = slices.Clone(args[:c.Carried]), args[c.Carried:][:c.Sliced]
		for _, check := range body.Checks {
			if !isFixed(check) {
				r.Carried = append(r.Carried, b.zeros(distancesOf(check.Index)))
			}
		}
		results := b.AddLoop(b.old.Site, r, func(carried, sliced []*graph.Node) []*graph.Node {
			first := len(b.Checks)
			outputs := b.Inline(body, slices.Concat(carried[:c.Carried], sliced, args[c.Carried+c.Sliced:]))
			for i, check := range slices.DeleteFunc(b.Checks[first:], isFixed) {
				outputs = slices.Insert(outputs, c.Carried+i, b.op(graph.Max, carried[c.Carried+i], distancesOf(check.Index)))
			}
			b.Checks = b.Checks[:first]
			return outputs
		})
		worst := results[c.Carried:]
		for _, check := range body.Checks {
			if isFixed(check) {
				check.Index = b.Copy(check.Index, nil)
			} else {
				check.Index, worst = b.withDistances(check.Index, worst[0]), worst[1:]
			}
			check.Count = check.Count.Mul(r.Count.Min(shape.Const(1)))
			b.Checks = append(b.Checks, check)
		}
		return slices.Delete(results, c.Carried, len(r.Carried))
	})
}

// isFixed reports whether a check is the same for every step.
func isFixed(check graph.Check) bool { return check.Index.Op == graph.Literal }

// distancesOf returns the operand of the reduction behind a check's index, which worstIndex or checkSegments made.
func distancesOf(index *graph.Node) *graph.Node {
	for index.Op != graph.Reduce {
		index = index.Args[0]
	}
	return index.Args[0]
}

// withDistances copies such an index, with another operand for its reduction.
func (b builder) withDistances(n, distances *graph.Node) *graph.Node {
	if n.Op == graph.Reduce {
		return b.Copy(n, []*graph.Node{distances})
	}
	var args []*graph.Node
	for _, arg := range n.Args {
		args = append(args, b.withDistances(arg, distances))
	}
	return b.Copy(n, args)
}
