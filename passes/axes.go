package passes

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// ones returns the shape of the given rank that has one element.
func ones(rank int) shape.Shape { return slices.Repeat(shape.Of(1), rank) }

// alignedAxis returns the axis of x that broadcasting lines up with an axis of result. It is negative if there is none.
func alignedAxis(x, result *graph.Node, axis int) int { return axis - len(result.Shape) + len(x.Shape) }

// sourceAxis returns the axis of a view's operand that is the given axis of the view, or -1.
func sourceAxis(x *graph.Node, axis int) int {
	if !x.Op.IsView() {
		return -1
	}
	from, source := x.Args[0].Shape, -1
	switch x.Op {
	case graph.Permute:
		source = x.Attrs.Axes[axis]
	case graph.Expand:
		source = alignedAxis(x.Args[0], x, axis)
	case graph.Reshape:
		for i := range from {
			if from[i] == x.Shape[axis] && from[:i].Size() == x.Shape[:axis].Size() && from[i+1:].Size() == x.Shape[axis+1:].Size() {
				source = i
			}
		}
	case graph.Slice, graph.Window, graph.Stretch, graph.Pad:
		if axis != x.Attrs.Axis && axis < len(from) && (x.Op != graph.Pad || hasBits(x.Args[1], 0)) {
			source = axis
		}
	}
	if source < 0 || from[source] != x.Shape[axis] {
		return -1
	}
	return source
}

// underViews returns the tensor that x views, as far down as an axis stays whole.
func underViews(x *graph.Node, axis int) *graph.Node {
	if source := sourceAxis(x, axis); source >= 0 {
		return underViews(x.Args[0], source)
	}
	return x
}

// termCount returns how many terms go into each element of a reduction.
func termCount(n *graph.Node) shape.Dim {
	count := shape.Const(1)
	for _, axis := range n.Attrs.Axes {
		count = count.Mul(n.Args[0].Shape[axis])
	}
	return count
}

// mapSizes returns attributes with f applied to each of their sizes.
func mapSizes(a graph.Attrs, f func(shape.Dim) shape.Dim) graph.Attrs {
	a.Shape = shape.Shape(shape.Index(a.Shape).Map(f))
	a.Start, a.Count, a.Before, a.After = f(a.Start), f(a.Count), f(a.Before), f(a.After)
	return a
}
