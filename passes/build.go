package passes

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// A builder adds the nodes that replace one old node, and blames them on its line.
type builder struct {
	*graph.Graph
	old *graph.Node
}

// rewrite applies a rule that returns nil to leave a node as it is. If ctx ends, so does the new graph, with an error.
func rewrite(ctx context.Context, g *graph.Graph, rule func(b builder, args []*graph.Node) *graph.Node) *graph.Graph {
	return g.Rewrite(func(out *graph.Graph, old *graph.Node, args []*graph.Node) *graph.Node {
		if err := ctx.Err(); err != nil {
			out.Fail(old.Site, err)
			return nil
		}
		if n := rule(builder{out, old}, args); n != nil {
			return n
		}
		return out.Copy(old, args)
	})
}

func (b builder) node(op graph.Op, attrs graph.Attrs, args ...*graph.Node) *graph.Node {
	n := b.Add(b.old.Site, op, attrs, args...)
	if n == nil {
		panic(b.Err())
	}
	return n
}

func (b builder) op(op graph.Op, args ...*graph.Node) *graph.Node {
	return b.node(op, graph.Attrs{}, args...)
}

func (b builder) literal(s graph.Scalar) *graph.Node {
	return b.node(graph.Literal, graph.Attrs{Scalar: s})
}

// word returns an int32.
func (b builder) word(value int) *graph.Node { return b.literal(graph.Int32.Int(int64(value))) }

// splat returns the word whose four bytes are the same.
func (b builder) splat(each uint8) *graph.Node { return b.word(int(int32(uint32(each) * everyByte))) }

func (b builder) cast(x *graph.Node, to graph.DType) *graph.Node {
	if x.DType == to {
		return x
	}
	return b.node(graph.Cast, graph.Attrs{DType: to}, x)
}

func (b builder) bitcast(x *graph.Node, to graph.DType) *graph.Node {
	return b.node(graph.Bitcast, graph.Attrs{DType: to}, x)
}

// spread broadcasts x to the old node's shape.
func (b builder) spread(x *graph.Node) *graph.Node { return b.spreadTo(x, b.old.Shape) }

func (b builder) spreadTo(x *graph.Node, sizes shape.Shape) *graph.Node {
	if slices.Equal(x.Shape, sizes) {
		return x
	}
	return b.node(graph.Expand, graph.Attrs{Shape: sizes}, x)
}

func (b builder) zeros(like *graph.Node) *graph.Node {
	return b.spreadTo(b.literal(like.DType.Int(0)), like.Shape)
}

func (b builder) not(x *graph.Node) *graph.Node {
	if x.Op == graph.Not {
		return x.Args[0]
	}
	return b.op(graph.Not, x)
}

func (b builder) size(dtype graph.DType, n shape.Dim) *graph.Node {
	return b.node(graph.Size, graph.Attrs{DType: dtype, Shape: shape.Shape{n}})
}

func (b builder) iota(dtype graph.DType, count shape.Dim) *graph.Node {
	return b.node(graph.Iota, graph.Attrs{DType: dtype, Shape: shape.Shape{count}})
}

// A portion is a slice along one axis. The zero portion is the whole tensor.
type portion struct {
	axis, step   int
	start, count shape.Dim
}

func (b builder) slice(x *graph.Node, c portion) *graph.Node {
	return b.node(graph.Slice, graph.Attrs{Axis: c.axis, Start: c.start, Count: c.count, Step: c.step}, x)
}

// viewLike applies a view to n, which differs from the view's operand in shape only along the source of an axis.
func (b builder) viewLike(view, n *graph.Node, axis int) *graph.Node {
	attrs, args := *view.Attrs, []*graph.Node{n}
	switch view.Op {
	case graph.Reshape, graph.Expand:
		attrs.Shape = view.Shape.With(axis, n.Shape[sourceAxis(view, axis)])
	case graph.Pad:
		args = append(args, b.literal(n.DType.Int(0)))
	}
	return b.node(view.Op, attrs, args...)
}

// padTo lengthens an axis with zeros.
func (b builder) padTo(x *graph.Node, axis int, length shape.Dim) *graph.Node {
	if x.Shape[axis] == length {
		return x
	}
	return b.node(graph.Pad, graph.Attrs{Axis: axis, After: length.Sub(x.Shape[axis]), Step: 1}, x, b.literal(x.DType.Int(0)))
}

func (b builder) reshape(x *graph.Node, sizes shape.Shape) *graph.Node {
	if slices.Equal(x.Shape, sizes) {
		return x
	}
	return b.node(graph.Reshape, graph.Attrs{Shape: sizes}, x)
}

func (b builder) reduce(combine graph.Op, x *graph.Node, axes ...int) *graph.Node {
	return b.node(graph.Reduce, graph.Attrs{Combine: combine, Axes: axes}, x)
}

func (b builder) moveAxis(x *graph.Node, from, to int) *graph.Node {
	if from == to {
		return x
	}
	return b.node(graph.Permute, graph.Attrs{Axes: slices.Insert(slices.Delete(node.Axes(x), from, from+1), to, from)}, x)
}
