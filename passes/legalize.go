package passes

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// unrolledTerms is the longest reduction that is cheaper as plain elementwise ops.
const unrolledTerms = 4

// legalize leaves fewer forms for fusion to know. Afterwards no reduction or
// scan is on 16-bit floats, every sort is along the last axis, a Compress starts in range, and a reduction
// of a few terms is a chain of ops, which can sit inside another reduction.
func legalize(ctx context.Context, g *graph.Graph) *graph.Graph {
	return rewrite(ctx, g, func(b builder, args []*graph.Node) *graph.Node {
		old := b.old
		switch old.Op {
		case graph.Reduce, graph.Scan, graph.Segments:
			x := args[0]
			if x.DType.IsFloat() && x.DType.Size() == 2 {
				x = b.cast(x, graph.Float32)
			}
			if n := b.unroll(b.old.Attrs.Axes, x); n != nil {
				return b.cast(n, old.DType)
			}
			return b.cast(b.node(old.Op, *old.Attrs, append([]*graph.Node{x}, args[1:]...)...), old.DType)
		case graph.Compress:
			last := b.size(graph.Uint64, lastPlace(old.Shape[0]))
			args[2] = b.cast(b.op(graph.Min, b.cast(args[2], graph.Uint64), last), graph.Int64)
		case graph.Sort, graph.ArgSort:
			attrs, swap := *old.Attrs, graph.Attrs{Axes: node.Axes(old)}
			attrs.Axis = len(old.Shape) - 1
			swap.Axes[attrs.Axis], swap.Axes[old.Attrs.Axis] = old.Attrs.Axis, attrs.Axis
			return b.node(graph.Permute, swap, b.node(old.Op, attrs, b.node(graph.Permute, swap, args[0])))
		}
		return nil
	})
}

// unroll returns the old node applied to x, over some axes, if it is a reduction short enough to write out.
func (b builder) unroll(axes []int, x *graph.Node) *graph.Node {
	axes = slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return x.Shape[axis].Is(1) })
	switch {
	case b.old.Op != graph.Reduce || len(axes) > 1:
		return nil
	case len(axes) == 0:
		return x
	}
	terms, ok := x.Shape[axes[0]].Int()
	if !ok || terms == 0 || terms > unrolledTerms {
		return nil
	}
	total := b.term(x, axes[0], 0)
	for i := 1; i < terms; i++ {
		total = b.op(b.old.Attrs.Combine, total, b.term(x, axes[0], i))
	}
	return total
}

// term slices a product by its factors, so that it can still fuse with the sum.
func (b builder) term(x *graph.Node, axis, at int) *graph.Node {
	along := func(axis int) portion { return portion{axis, 1, shape.Const(at), shape.Const(1)} }
	if x.Op != graph.Mul {
		return b.slice(x, along(axis))
	}
	factors := slices.Clone(x.Args)
	for i, f := range factors {
		if own := alignedAxis(f, x, axis); own >= 0 && !f.Shape[own].Is(1) {
			factors[i] = b.slice(f, along(own))
		}
	}
	return b.op(graph.Mul, factors...)
}
