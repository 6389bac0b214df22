package optim

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
)

// A part is what a step moves of a parameter and of its moments.
type part interface {
	read(*graph.State) ops.Tensor
	// assign leaves a value like the one that read gave in its place, and returns it.
	assign(*graph.State, ops.Tensor) ops.Tensor
	// spread gives the gradient that came with the part the shape of what read gives.
	spread(gradient ops.Tensor) ops.Tensor
}

type whole struct{ g *graph.Graph }

func (w whole) read(s *graph.State) ops.Tensor               { return ops.Read(w.g, s) }
func (whole) assign(s *graph.State, t ops.Tensor) ops.Tensor { return t.AssignTo(s) }
func (whole) spread(gradient ops.Tensor) ops.Tensor          { return gradient }

// rows are those of a table that were looked up. One that repeats is moved as often, each time from the
// same old value to the same new one, so no size depends on how many are distinct.
type rows struct {
	indices ops.Tensor
	sums    ops.Tensor // for each index, the row of the gradient that holds its total
}

func (r rows) read(s *graph.State) ops.Tensor {
	return ops.Read(r.indices.Graph(), s).Take(0, r.indices)
}

func (r rows) assign(s *graph.State, t ops.Tensor) ops.Tensor {
	ops.Read(t.Graph(), s).Scatter(0, r.indices, t).AssignTo(s)
	return t
}

func (r rows) spread(gradient ops.Tensor) ops.Tensor { return gradient.Take(0, r.sums) }

// partFor returns the part of a parameter that a gradient moves, and a tensor that has
// each of the gradient's elements in that part once, and otherwise only zeros.
func (s settings) partFor(gradient ops.Tensor) (part, ops.Tensor) {
	g, sizes := gradient.Graph(), gradient.Shape()
	scatters, ok := amongZeros(gradient.Node())
	if !ok || len(scatters) == 0 || !s.sparse && (s.movesIdleRows() || !areFew(scatters)) {
		return whole{g}, gradient
	}
	var indices, updates []ops.Tensor
	for _, n := range scatters {
		count := n.Args[2].Shape[0]
		indices = append(indices, ops.Wrap(n.Args[1]).Reshape(count).Cast(graph.Int64))
		updates = append(updates, ops.Wrap(n.Args[2]).Reshape(sizes.With(0, count)))
	}
	all, terms := ops.Concat(0, indices...), ops.Concat(0, updates...)
	places := ops.Choose(all.Less(0), all.Add(sizes[0]), all).Cast(dtypes.Counting(sizes[0])) // narrow keys sort faster
	r := rows{all, places.Unique().Inverse}
	return r, terms.FullLike(0).ScatterAdd(0, r.sums, terms)
}

// movesIdleRows reports whether a step may change a row whose gradient is zero, or its moments.
func (s settings) movesIdleRows() bool {
	return s.algorithm != "SGD" || s.momentum > 0 || s.decay > 0
}

// areFew reports whether moving only the scattered rows should be quicker than moving all.
func areFew(scatters []*graph.Node) bool {
	const usualCount = 1024 // stands in for a symbolic number of lookups
	const passes = 8        // that sorting and summing make over the rows that were looked up
	count := 0.0
	for _, n := range scatters {
		if lookups, static := n.Args[2].Shape[0].Int(); static {
			count += float64(lookups)
		} else {
			count += usualCount
		}
	}
	length, _ := scatters[0].Shape[0].Int()
	return count*passes < float64(length)
}

// amongZeros returns the scatters of whole rows of which n is the sum, if it is zero in every other row. The gradient of a Take is so.
func amongZeros(n *graph.Node) (scatters []*graph.Node, ok bool) {
	keepsRows := func(x *graph.Node) bool {
		return len(x.Shape) > 0 && len(n.Shape) > 0 && x.Shape[0] == n.Shape[0] && x.Shape.Size() == n.Shape.Size()
	}
	switch {
	case n.HasSurrogate():
		return amongZeros(n.Args[1])
	case n.Op == graph.Expand && n.Args[0].Op == graph.Literal:
		return nil, n.Args[0].Attrs.Scalar.Bits == 0
	case (n.Op == graph.Reshape || n.Op == graph.Expand) && keepsRows(n.Args[0]):
		return amongZeros(n.Args[0])
	case n.Op == graph.Add && keepsRows(n.Args[0]) && keepsRows(n.Args[1]):
		if first, ok := amongZeros(n.Args[0]); ok {
			second, ok := amongZeros(n.Args[1])
			return slices.Concat(first, second), ok
		}
	case n.Op == graph.Scatter && n.Attrs.Combine == graph.Add && n.Attrs.Axis == 0:
		if at := n.Args[1].Shape; at[0] == n.Args[2].Shape[0] && at[1:].Size().Is(1) {
			scatters, ok = amongZeros(n.Args[0])
			return append(scatters, n), ok
		}
	}
	return nil, false
}
