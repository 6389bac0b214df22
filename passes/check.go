package passes

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// checkIndices makes every gather and scatter safe. Afterwards their indices
// are int32 or int64 and in range whatever the user gave, and a Check reports
// one that was not.
func checkIndices(g *graph.Graph) *graph.Graph {
	return rewrite(g, func(b builder, args []*graph.Node) *graph.Node {
		if b.old.Op != graph.Gather && b.old.Op != graph.Scatter {
			return nil
		}
		size := args[0].Shape[b.old.Attrs.Axis]
		safe, culprit := b.clampIndices(args[1], size)
		b.Checks = append(b.Checks, graph.Check{Index: culprit, Size: size, Count: args[1].Shape.Size(), Site: b.old.Site})
		if b.old.Op == graph.Gather && size.Is(0) {
			return b.spread(b.literal(b.old.DType.Int(0)))
		}
		args[1] = safe
		return nil
	})
}

// clampIndices returns indices that are in range, and one that was not, or else 0.
func (b builder) clampIndices(indices *graph.Node, size shape.Dim) (safe, culprit *graph.Node) {
	_, most := size.Range()
	narrow, reported := graph.Int64, graph.Int64
	if most < math.MaxInt32 {
		narrow = graph.Int32
	}
	if indices.DType == graph.Uint64 {
		reported = graph.Uint64
	}
	signed, unsigned := graph.Int64, graph.Uint64
	if narrow == graph.Int32 && indices.DType.Size() <= 4 && indices.DType != graph.Uint32 {
		signed, unsigned = graph.Int32, graph.Uint32
	}
	given, zero := b.cast(indices, signed), b.literal(signed.Int(0))
	limit := b.node(graph.Size, graph.Attrs{DType: signed, Shape: shape.Shape{size}})
	forward := given
	if indices.DType.IsSigned() {
		forward = b.op(graph.Select, b.op(graph.Less, given, zero), b.op(graph.Add, given, limit), given)
	}
	inRange := b.op(graph.Less, b.cast(forward, unsigned), b.cast(limit, unsigned))

	// As unsigned numbers all bad indices are above 0, so their maximum is one of them.
	worst := b.node(graph.Reduce, graph.Attrs{Combine: graph.Max, Axes: axesOf(indices)},
		b.cast(b.op(graph.Select, inRange, zero, given), unsigned))
	culprit = b.node(graph.Reshape, graph.Attrs{}, b.cast(b.cast(worst, signed), reported))
	return b.cast(b.op(graph.Select, inRange, forward, zero), narrow), culprit
}

func axesOf(n *graph.Node) []int {
	axes := make([]int, len(n.Shape))
	for axis := range axes {
		axes[axis] = axis
	}
	return axes
}

func sameShape(x, y *graph.Node) bool { return slices.Equal(x.Shape, y.Shape) }
