package lower

import (
	"math/bits"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// A sort of many short rows is a network of minima and maxima, with a row in each lane. If only some
// ranks are read, as for a median, they are formulas like any other, and the rest of the network drops out.

// isNetwork reports whether n sorts enough rows to fill vectors, of no more than the given length.
func isNetwork(n *graph.Node, longest int) bool {
	if n.Op != graph.Sort {
		return false
	}
	length, static := n.Shape[len(n.Shape)-1].Int()
	return static && length > 0 && length <= longest && node.Elements(n) >= float64(fewRows*length)
}

// isRankBestAlone reports whether c is one place of a network that its readers would repeat, or give wider lanes or a reduction's tile.
func (c *candidate) isRankBestAlone() bool {
	if c.Op != graph.Slice || c.Attrs.Axis != len(c.Shape)-1 || !c.Attrs.Count.Is(1) || !isNetwork(c.Args[0], mostRanked) {
		return false
	}
	reader := c.demands[0].stage
	return c.reuse > harmlessReuse || len(c.demands) > 1 || reader.reduces || reader.widest > c.DType.Size()
}

// isReadByRank reports whether c is a network that is read only at a few known places.
func (c *candidate) isReadByRank() bool {
	return isNetwork(c.Node, mostRanked) && c.reuse <= harmlessReuse && len(c.demands) <= mostRanks && !slices.ContainsFunc(c.demands, func(d demand) bool {
		_, known := d.index[len(d.index)-1].Int()
		return !known
	})
}

// A sortedRow is what the demands on one row of a network share.
type sortedRow struct {
	demand // for its first place
	ranks  []*kernel.Expr
}

// sorted returns the elements of the row of the sort n that d's element is in.
func (f *fuser) sorted(n *graph.Node, d demand) []*kernel.Expr {
	last, s := len(d.index)-1, d.stage
	at := func(place int) shape.Index { return indexWith(d.index, last, shape.Const(place)) }
	d.index, d.termOf = at(0), nil
	if i := slices.IndexFunc(s.sorted[n], func(r sortedRow) bool { return r.equals(d) }); i >= 0 {
		return s.sorted[n][i].ranks
	}
	length, _ := n.Shape[last].Int()
	keys := make([]*kernel.Expr, length)
	for i := range keys {
		keys[i] = toKey(f.ask(n.Args[0], d, at(i)))
	}
	ranks := sortKeys(keys, innerRun(n.Args[0]))
	for i, key := range ranks {
		ranks[i] = fromKey(key, n.DType)
	}
	if n.Attrs.Descending {
		slices.Reverse(ranks)
	}
	if s.sorted == nil {
		s.sorted = map[*graph.Node][]sortedRow{}
	}
	s.sorted[n] = append(s.sorted[n], sortedRow{d, ranks})
	return ranks
}

// sortedElement returns the element of a network that d asks for. A place outside the row is behind a guard that never holds.
func (f *fuser) sortedElement(n *graph.Node, d demand) *kernel.Expr {
	ranks := f.sorted(n, d)
	place, _ := d.index[len(d.index)-1].Int()
	return kernel.Call(graph.Detach, ranks[min(max(place, 0), len(ranks)-1)])
}

// storeSorted makes d's stage store each place of a row in turn.
func (f *fuser) storeSorted(n *graph.Node, d demand) {
	ranks := f.sorted(n, d)
	if *d.hole = *kernel.Call(graph.Detach, ranks[0]); len(ranks) > 1 {
		d.stage.serialize(d.index[len(d.index)-1])
		*d.hole = kernel.Expr{Kind: kernel.Choice, DType: n.DType, Args: ranks}
	}
}

// innerRun returns the length of the last of the axes that x's own last one merges, as a window's rows are merged, or else 1.
func innerRun(x *graph.Node) int {
	if x.Op == graph.Reshape && len(x.Args[0].Shape) > len(x.Shape) {
		if run, _ := x.Args[0].Shape[len(x.Args[0].Shape)-1].Int(); run > 0 {
			return run
		}
	}
	return 1
}

// sortKeys sorts whole runs, then pairs of them, then fours. The windows above and below have the same ones, which a tile computes once.
func sortKeys(keys []*kernel.Expr, run int) []*kernel.Expr {
	if len(keys) < 2 {
		return keys
	}
	first := len(keys) / 2
	if run > 1 && len(keys) > run {
		first = run << (bits.Len(uint((len(keys)-1)/run)) - 1)
	}
	return mergeKeys(sortKeys(keys[:first], run), sortKeys(keys[first:], run))
}

// mergeKeys is Batcher's odd-even merge, for any two lengths. Once the even places
// are merged, and the odd ones, no element is more than one place from its own.
func mergeKeys(x, y []*kernel.Expr) []*kernel.Expr {
	ordered := func(a, b *kernel.Expr) []*kernel.Expr {
		return []*kernel.Expr{kernel.Call(graph.Min, a, b), kernel.Call(graph.Max, a, b)}
	}
	switch len(x) * len(y) {
	case 0:
		return slices.Concat(x, y)
	case 1:
		return ordered(x[0], y[0])
	}
	var halves [2][2][]*kernel.Expr // by parity, then by list
	for list, keys := range [][]*kernel.Expr{x, y} {
		for i, key := range keys {
			halves[i%2][list] = append(halves[i%2][list], key)
		}
	}
	even, odd := mergeKeys(halves[0][0], halves[0][1]), mergeKeys(halves[1][0], halves[1][1])
	merged := []*kernel.Expr{even[0]}
	for even = even[1:]; len(even) > 0 && len(odd) > 0; even, odd = even[1:], odd[1:] {
		merged = append(merged, ordered(odd[0], even[0])...)
	}
	return slices.Concat(merged, odd, even)
}

// keyTypes returns the float and the integer in which a dtype's floats are ordered.
func keyTypes(d graph.DType) (float, key graph.DType) {
	if d == graph.Float64 {
		return d, graph.Int64
	}
	return graph.Float32, graph.Int32
}

// toKey turns a float into an integer in the same order, with NaN last. A minimum of floats would spread the NaN.
func toKey(e *kernel.Expr) *kernel.Expr {
	if !e.DType.IsFloat() {
		return e
	}
	float, key := keyTypes(e.DType)
	e = retyped(graph.Cast, e, float)
	isNumber := &kernel.Expr{Op: graph.Equal, DType: graph.Bool, Args: []*kernel.Expr{e, e}}
	return kernel.Call(graph.Select, isNumber, flipNegative(retyped(graph.Bitcast, e, key)), kernel.Value(key.Highest()))
}

func fromKey(key *kernel.Expr, to graph.DType) *kernel.Expr {
	if !to.IsFloat() {
		return key
	}
	float, _ := keyTypes(to)
	return retyped(graph.Cast, retyped(graph.Bitcast, flipNegative(key), float), to)
}

// flipNegative inverts all but the sign of a negative integer.
func flipNegative(bits *kernel.Expr) *kernel.Expr {
	d := bits.DType
	sign := kernel.Call(graph.ShiftRight, bits, kernel.Value(d.Int(int64(8*d.Size()-1))))
	return kernel.Call(graph.Xor, bits, kernel.Call(graph.And, sign, kernel.Value(d.Highest())))
}
