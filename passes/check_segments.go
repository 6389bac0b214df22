package passes

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// checkSegments returns the old Segments with a Check of its bounds. If one is bad all segments
// are empty, since bounds that went back and forth would take quadratic time before the run failed.
func (b builder) checkSegments(x, bounds *graph.Node) *graph.Node {
	a := b.old.Attrs
	size, count := x.Shape[a.Axis], b.old.Shape[a.Axis]
	signed, unsigned := placeTypes(size.Plus(1).Max(count.Plus(1)))
	compared := unsigned // without a sign, a negative bound lies past the end
	if bounds.DType.Size() == 8 {
		compared = graph.Uint64
	}
	if bounds.DType.IsSigned() && bounds.DType.Size() < 4 {
		bounds = b.cast(bounds, graph.Int32)
	}
	side := func(start int) *graph.Node {
		return b.slice(b.cast(bounds, compared), portion{a.Axis, 1, shape.Const(start), count})
	}
	bad := b.op(graph.Or, b.op(graph.Less, side(1), side(0)), b.op(graph.Less, b.size(compared, size), side(1)))
	numbers := b.reshape(b.iota(unsigned, count), ones(len(x.Shape)-a.Axis).With(0, count))
	none := b.literal(unsigned.Int(0))
	culprits := b.op(graph.Select, bad, b.op(graph.Add, numbers, b.literal(unsigned.Int(1))), none)
	culprit := b.reduce(graph.Max, culprits, node.Axes(bounds)...)
	b.Checks = append(b.Checks, graph.Check{
		Index: b.reshape(b.cast(culprit, graph.Int64), nil), Size: size, Count: bad.Shape.Size(), Site: b.old.Site, Segments: true,
	})
	if size.Is(0) {
		return b.spread(b.literal(a.Combine.Identity(x.DType)))
	}
	safe := b.op(graph.Select, b.op(graph.Equal, culprit, none), b.cast(bounds, unsigned), none)
	return b.Copy(b.old, []*graph.Node{x, b.cast(b.op(graph.Min, safe, b.size(unsigned, size)), signed)})
}
