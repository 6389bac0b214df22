package passes

import (
	"context"
	"math"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// checkIndices makes every gather and scatter safe, at any depth. Afterwards their indices are int32 or int64
// and in range whatever the user gave. A Check reports one that was not, unless their interval rules that out.
func checkIndices(ctx context.Context, g *graph.Graph) *graph.Graph {
	return checkWithin(ctx, newBounder(g, nil))
}

func checkWithin(ctx context.Context, bounds *bounder) *graph.Graph {
	return rewrite(ctx, bounds.graph, func(b builder, args []*graph.Node) *graph.Node {
		switch old := b.old; old.Op {
		case graph.Loop, graph.Branch:
			return b.CopyWithBodies(old, args, func(body *graph.Graph) *graph.Graph {
				return checkWithin(ctx, bounds.inside(old, body, func(place int) interval { return bounds.ofResult(old, place) }))
			})
		case graph.Segments:
			return b.checkSegments(args[0], args[1])
		case graph.Gather, graph.Scatter:
			size, indices, within := args[0].Shape[old.Attrs.Axis], args[1], bounds.of(old.Args[1])
			check := graph.Check{Size: size, Count: indices.Shape.Size(), Site: old.Site, Cause: old.Attrs.Cause}
			switch {
			case within.atLeast(size.Times(-1)) && within.atMost(size.Plus(-1)):
			case within.isNatural() && within.atMost(lastPlace(size)): // only an empty axis can fail
				check.Index = b.literal(graph.Int64.Int(0))
			default:
				check.Index = b.worstIndex(indices, size)
			}
			if check.Index != nil {
				b.Checks = append(b.Checks, check)
			}
			if old.Op == graph.Gather && size.Is(0) {
				return b.spread(b.literal(old.DType.Int(0)))
			}
			args[1] = b.clampIndices(indices, size, within.isNatural())
		}
		return nil
	})
}

func lastPlace(size shape.Dim) shape.Dim { return size.Plus(-1).Max(shape.Const(0)) }

// placeTypes returns the narrowest dtypes that hold every place on an axis.
func placeTypes(size shape.Dim) (signed, unsigned graph.DType) {
	if _, most := size.Range(); most < math.MaxInt32 {
		return graph.Int32, graph.Uint32
	}
	return graph.Int64, graph.Uint64
}

// clampIndices returns indices that are in range. It does so even for those that are known to be,
// since it takes one instruction and lets the plan's verifier see for itself that no access can stray.
func (b builder) clampIndices(indices *graph.Node, size shape.Dim, natural bool) *graph.Node {
	signed, unsigned := placeTypes(size)
	forward := b.cast(indices, signed)
	if !natural && indices.DType.IsSigned() {
		back := b.op(graph.Less, forward, b.literal(signed.Int(0)))
		forward = b.op(graph.Select, back, b.op(graph.Add, forward, b.size(signed, size)), forward)
	}
	return b.cast(b.op(graph.Min, b.cast(forward, unsigned), b.size(unsigned, lastPlace(size))), signed)
}

// worstIndex returns an index that is out of range, if there is any. It shares nothing with clampIndices, so that each is one cheap pass.
func (b builder) worstIndex(indices *graph.Node, size shape.Dim) *graph.Node {
	b.old = &graph.Node{Site: b.old.Site.WithRole(exe.RangeCheck)}
	signed, unsigned, reported := graph.Int64, graph.Uint64, graph.Int64
	if indices.DType == graph.Uint64 {
		reported = graph.Uint64
	} else if indices.DType.Size() <= 4 && indices.DType != graph.Uint32 {
		signed, unsigned = placeTypes(size)
	}
	lowest := b.literal(signed.Int(0))
	if indices.DType.IsSigned() {
		lowest = b.size(signed, size.Times(-1))
	}

	// Counted from the lowest good index, without a sign, all bad ones lie above all good ones.
	worst := b.reduce(graph.Max, b.cast(b.op(graph.Sub, b.cast(indices, signed), lowest), unsigned), node.Axes(indices)...)
	return b.node(graph.Reshape, graph.Attrs{}, b.cast(b.op(graph.Add, b.cast(worst, signed), lowest), reported))
}
