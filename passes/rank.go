package passes

import (
	"context"
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

const (
	sortedShare = 32      // elements for each one that is chosen, below which sorting them all is quicker
	sortedRow   = 256     // elements below which a row is sorted whole, unless a Rank could fuse with a reduction
	entryTerms  = 1 << 14 // that a list's part of the axis must have for each entry, to repay filling the list
	mostLists   = 64      // of one row
	ampleLists  = 2048    // of all rows together, from which threads can share the rows instead
)

// streamRankings finds the sorts of which only a short start is used, and replaces each by a Rank, which
// fuses with what it ranks. A Gather of the same elements at the places found takes them from the Rank too.
func streamRankings(ctx context.Context, g *graph.Graph) *graph.Graph {
	if !slices.ContainsFunc(g.All(), isStartOfSort) {
		return g
	}
	uses, elements := node.Uses(g), map[*graph.Node]*graph.Node{}
	return rewrite(ctx, g, func(b builder, args []*graph.Node) *graph.Node {
		switch n := b.old; {
		case isStartOfSort(n) && uses[n.Args[0].ID()] == 1:
			values, places := b.firstOf(args[0], n.Attrs.Count)
			if elements[n] = values; n.Args[0].Op == graph.Sort {
				return values
			}
			return places
		case n.Op == graph.Gather && elements[n.Args[1]] != nil:
			if sort := n.Args[1].Args[0]; sort.Op == graph.ArgSort && sort.Args[0] == n.Args[0] && sort.Attrs.Axis == n.Attrs.Axis {
				return elements[n.Args[1]]
			}
		}
		return nil
	})
}

func isStartOfSort(n *graph.Node) bool {
	if n.Op != graph.Slice || n.Args[0].Op != graph.Sort && n.Args[0].Op != graph.ArgSort {
		return false
	}
	a, sort := n.Attrs, n.Args[0]
	_, most := a.Count.Range()
	_, length := sort.Shape[a.Axis].Range()
	return a.Axis == sort.Attrs.Axis && a.Start.Is(0) && a.Step == 1 && len(n.Shape)+2 <= shape.MaxRank &&
		most > 0 && most <= sort.Args[0].RankLimit() && length/most >= sortedShare && (length >= sortedRow || !termsBehind(sort.Args[0]).Is(1))
}

// firstOf returns the first elements of a sort, and their places.
func (b builder) firstOf(sort *graph.Node, count shape.Dim) (values, places *graph.Node) {
	axis, last, dtype := sort.Attrs.Axis, len(sort.Shape)-1, sort.Args[0].DType
	x := b.cast(b.moveAxis(sort.Args[0], axis, last), widened(dtype))
	_, most := count.Range()
	lists, fields := listsFor(x, most), 2
	if _, length := x.Shape[last].Range(); x.DType.Size() == 4 && uint64(length) > math.MaxUint32 {
		fields++
	}
	ranked := b.node(graph.Rank, graph.Attrs{Axis: last, Step: most, Count: lists, Index: fields, Descending: sort.Attrs.Descending}, x)
	field := func(i int) *graph.Node {
		entries := b.slice(b.slice(ranked, portion{last + 1, 1, shape.Const(i), shape.Const(1)}), portion{last + 2, 1, shape.Const(1), shape.Const(most)})
		return b.reshape(entries, x.Shape.With(last, lists.Times(most)))
	}
	word := func(i int) *graph.Node {
		unsigned := graph.Uint64
		if x.DType.Size() == 4 {
			unsigned = graph.Uint32
		}
		return b.cast(b.bitcast(field(i), unsigned), graph.Int64)
	}
	if values, places = field(0), word(1); fields > 2 {
		places = b.op(graph.Or, places, b.op(graph.ShiftLeft, word(2), b.literal(graph.Int64.Int(32))))
	}

	start := portion{last, 1, shape.Const(0), count}
	choose := func(n *graph.Node) *graph.Node { return b.slice(n, start) }
	if !lists.Is(1) { // ties keep their order, since the lists are in order
		order := choose(b.node(graph.ArgSort, graph.Attrs{Axis: last, Descending: sort.Attrs.Descending}, values))
		choose = func(n *graph.Node) *graph.Node { return b.node(graph.Gather, graph.Attrs{Axis: last}, n, order) }
	}
	return b.moveAxis(b.cast(choose(values), dtype), last, axis), b.moveAxis(choose(places), last, axis)
}

// widened returns a dtype of at least 32 bits that holds every value of d.
func widened(d graph.DType) graph.DType {
	switch {
	case d.Size() >= 4:
		return d
	case d.IsFloat():
		return graph.Float32
	}
	return graph.Int32
}

// listsFor returns how many parts of x's last axis are ranked by themselves, for threads to share.
func listsFor(x *graph.Node, entries int) shape.Dim {
	last, one := len(x.Shape)-1, shape.Const(1)
	part := shape.Const(entryTerms).Div(termsBehind(x).Max(one)).Max(shape.Const(sortedShare)).Times(entries)
	wanted := shape.Const(ampleLists).Div(x.Shape[:last].Size().Max(one)).Min(shape.Const(mostLists))
	return x.Shape[last].Div(part).Min(wanted).Max(one)
}

// termsBehind returns how many terms each element of x reduces, if a short formula leads to a reduction.
func termsBehind(x *graph.Node) shape.Dim {
	for pending, seen := []*graph.Node{x}, 0; seen < min(len(pending), node.ShortFormula); seen++ {
		switch n := pending[seen]; {
		case n.Shape.Size() != x.Shape.Size():
		case n.Op == graph.Reduce:
			return termCount(n)
		case node.IsFormula(n):
			pending = append(pending, n.Args...)
		}
	}
	return shape.Const(1)
}
