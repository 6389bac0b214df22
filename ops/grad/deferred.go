package grad

import (
	"slices"
	"sync"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/batch"
	"github.com/weft-tensor/weft/ops"
)

// Each step's share of a weight's gradient is a thin product, and its share of a table's is a few rows. Adding either to
// a running total would cost a pass over the whole in every step. So the backward loop stacks their operands, and one product
// or one scatter follows it. Whatever lies between that and the gradient is linear, and so commutes with the sum.

// A thunk is a tensor that can be had once the backward loop is built.
type thunk func() ops.Tensor

func (f thunk) get() ops.Tensor { return f() }

// sum plans the sum of a cotangent over the steps.
func (r *reversal) sum(n *graph.Node) thunk {
	if r.sums[n] == nil {
		r.sums[n] = sync.OnceValue(r.planSum(n))
	}
	return r.sums[n]
}

func (r *reversal) planSum(n *graph.Node) thunk {
	switch {
	case r.kindOf(n) == invariant: // a factor, or else zeros
		return func() ops.Tensor { return r.invariant.copy(n)[0] }
	case !r.isDeferred(n):
		place := len(r.summed)
		r.summed = append(r.summed, n)
		return func() ops.Tensor { return r.totals[place].Cast(n.DType) }
	case n.Op == graph.Scatter:
		return r.scatterAll(n)
	case r.contraction(n) != nil:
		return r.contractAll(n)
	}
	g, args := r.loop.Graph(), each(n.Args, r.sum)
	return func() ops.Tensor { return tensorOf(g, g.Add(n.Site, n.Op, *n.Attrs, unwrap(each(args, thunk.get))...)) }
}

// isDeferred reports whether the sum of n is better made of other sums than step by step.
func (r *reversal) isDeferred(n *graph.Node) bool {
	deferred, known := r.defers[n]
	if !known && r.kindOf(n) == backward && r.hasStackableArgs(n) {
		deferred = n.Op == graph.Scatter && n.Attrs.Combine == graph.Add || r.contraction(n) != nil ||
			r.isLinear(n) && (isOuterProduct(n) || slices.ContainsFunc(n.Args, r.isDeferred))
		r.defers[n] = deferred
	}
	return deferred
}

// isLinear reports whether a cotangent is one and the same linear function in every step, of those operands that change.
func (r *reversal) isLinear(n *graph.Node) bool {
	switch n.Op {
	case graph.Neg, graph.Add, graph.Sub, graph.Contiguous:
		return true
	case graph.Cast:
		return n.Args[0].DType.IsFloat()
	case graph.Reduce:
		return n.Attrs.Combine == graph.Add
	case graph.Mul:
		return r.kindOf(n.Args[0]) == invariant || r.kindOf(n.Args[1]) == invariant
	case graph.Div:
		return r.kindOf(n.Args[1]) == invariant
	case graph.Select:
		return r.kindOf(n.Args[0]) == invariant
	}
	return n.Op.IsView()
}

// isOuterProduct reports whether n multiplies two tensors that both broadcast.
func isOuterProduct(n *graph.Node) bool {
	return n.Op == graph.Mul && n.Args[0].Shape.Size() != n.Shape.Size() && n.Args[1].Shape.Size() != n.Shape.Size()
}

// contraction returns the outer product that n is, or is a sum of, if both of its factors change from step to step.
func (r *reversal) contraction(n *graph.Node) *graph.Node {
	if n.Op == graph.Reduce && n.Attrs.Combine == graph.Add {
		if n = n.Args[0]; isUnchanged(n) {
			n = n.Args[0]
		}
	}
	if isOuterProduct(n) && !r.isLinear(n) && r.hasStackableArgs(n) {
		return n
	}
	return nil
}

// contractAll makes the steps one more axis that a contraction sums.
func (r *reversal) contractAll(n *graph.Node) thunk {
	factors, axes := each(r.contraction(n).Args, r.rows), []int{0}
	if n.Op == graph.Reduce {
		axes = append(axes, each(n.Attrs.Axes, func(axis int) int { return axis + 1 })...)
	}
	return func() ops.Tensor {
		return r.batched(r.contraction(n), each(factors, thunk.get)...).Sum(axes...).Reshape(n.Shape)
	}
}

// scatterAll puts the updates of all the steps in one line.
func (r *reversal) scatterAll(n *graph.Node) thunk {
	x, indices, updates, axis := r.sum(n.Args[0]), r.rows(n.Args[1]), r.rows(n.Args[2]), n.Attrs.Axis
	inLine := func(t ops.Tensor) ops.Tensor {
		return stretch(t, axis+1, n.Args[2].Shape[axis]).MoveAxis(0, axis).Flatten(axis, axis+1)
	}
	return func() ops.Tensor { return scatterAdd(x(), axis, inLine(indices()), inLine(updates())) }
}

// rows plans the stack of n's values in all the steps. A view is taken after the loop, unless it is smaller than what it shows.
func (r *reversal) rows(n *graph.Node) thunk {
	if _, ok := r.stacks[n]; !ok && r.isViewed(n) && (r.isStacked(n.Args[0]) || bytesOf(n.Args[0]) <= bytesOf(n)) {
		x := r.rows(n.Args[0])
		return func() ops.Tensor {
			return r.batched(n, append([]ops.Tensor{x()}, r.invariant.copy(n.Args[1:]...)...)...)
		}
	}
	if _, ok := r.stacks[n]; !ok {
		r.stacked, r.stacks[n] = append(r.stacked, n), zero
	}
	return func() ops.Tensor { return r.stacks[n] }
}

// isViewed reports whether n is a view of one tensor that changes.
func (r *reversal) isViewed(n *graph.Node) bool {
	return n.Op.IsView() && r.hasStackableArgs(n) && r.kindOf(n.Args[0]) != invariant &&
		(len(n.Args) == 1 || n.Op == graph.Pad && r.kindOf(n.Args[1]) == invariant)
}

// isStacked reports whether n is stacked already, or is a view of what is.
func (r *reversal) isStacked(n *graph.Node) bool {
	_, ok := r.stacks[n]
	return ok || r.isViewed(n) && r.isStacked(n.Args[0])
}

// batched computes n for all the steps. The operands that are invariant have no axis for them.
func (r *reversal) batched(n *graph.Node, args ...ops.Tensor) ops.Tensor {
	g, changes := r.loop.Graph(), each(n.Args, func(arg *graph.Node) bool { return r.kindOf(arg) != invariant })
	return tensorOf(g, batch.Node(g, n, unwrap(args), changes, r.loop.Attrs.Count))
}
