package grad

import (
	"cmp"
	"iter"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// reshape leaves a cotangent unexpanded if only axes of size 1 come and go.
func reshape(s step, _ int) ops.Tensor {
	to, from, kept := s.Args[0].Shape, longAxes(s.Shape), longAxes(s.Args[0].Shape)
	if !slices.EqualFunc(from, kept, func(a, b int) bool { return s.Shape[a] == to[b] }) {
		return s.g.Expand(s.Shape).Reshape(to)
	}
	sizes := compose.Ones(len(to))
	for i, axis := range kept {
		sizes[axis] = s.g.Dim(from[i])
	}
	return reshaped(s.g, sizes)
}

// longAxes returns the axes whose size is not 1.
func longAxes(s shape.Shape) (axes []int) {
	for axis, size := range s {
		if !size.Is(1) {
			axes = append(axes, axis)
		}
	}
	return axes
}

func permute(s step, _ int) ops.Tensor { return s.g.Permute(inverse(s.Attrs.Axes)...) }

func inverse(order []int) []int {
	inverted := make([]int, len(order))
	for i, axis := range order {
		inverted[axis] = i
	}
	return inverted
}

// unslice puts the elements along an axis of g back where a Slice took them from, among zeros.
func unslice(slice *graph.Node, g ops.Tensor, axis int) ops.Tensor {
	a, size := slice.Attrs, slice.Args[0].Shape[slice.Attrs.Axis]
	first, step := a.Start, max(a.Step, -a.Step)
	gaps := a.Count.Plus(-1).Max(shape.Const(0))
	if g = stretch(g, axis, a.Count); a.Step < 0 {
		first, g = first.Sub(gaps.Times(step)), g.Flip(axis)
	}
	first = first.Mul(a.Count.Min(one)) // an empty slice may start anywhere
	after := size.Sub(first).Sub(gaps.Times(step - 1)).Sub(a.Count)
	if step == 1 {
		return g.Pad(axis, first, after)
	}
	return primitive(graph.Pad, graph.Attrs{Axis: axis, Before: first, After: after, Step: step}, g, g.Scalar(0))
}

// unpad takes the elements along an axis of g that a Pad did not add.
func unpad(pad *graph.Node, g ops.Tensor, axis int) ops.Tensor {
	a := pad.Attrs
	kept := graph.Attrs{Axis: axis, Start: a.Before, Count: pad.Args[0].Shape[a.Axis], Step: a.Step}
	return primitive(graph.Slice, kept, stretch(g, axis, pad.Shape[a.Axis]))
}

func pad(s step, i int) ops.Tensor {
	axis := s.Attrs.Axis
	if i == 0 {
		return unpad(s.Node, s.g, axis)
	}
	inside := ops.Full(s.Graph(), graph.Bool, true, compose.Ones(len(s.Shape)).With(axis, s.Args[0].Shape[axis]))
	inside = primitive(graph.Pad, *s.Attrs, inside, inside.Scalar(false))
	return sumTo(ops.Choose(inside, 0, s.g), s.Shape, nil)
}

// split is the rule of Concat. It yields the cotangents of the operands at some places, which ascend.
func split(n *graph.Node, g ops.Tensor, places []int) iter.Seq2[int, ops.Tensor] {
	axis := n.Attrs.Axis
	return func(yield func(int, ops.Tensor) bool) {
		g, start := stretch(g, axis, n.Shape[axis]), shape.Const(0)
		for i, part := range n.Args {
			if _, wanted := slices.BinarySearch(places, i); wanted && !yield(i, g.Narrow(axis, start, part.Shape[axis])) {
				return
			}
			start = start.Add(part.Shape[axis])
		}
	}
}

// A piece is the cotangent of a plain slice. Pieces that do not overlap are joined,
// because padding each and adding them up would take time quadratic in their number.
type piece struct {
	axis, start, end int
	g                ops.Tensor
	used             *region // if g counts one that is the same all along the axis
}

func isPiece(slice *graph.Node) bool {
	a := slice.Attrs
	_, constant := shape.Shape{a.Start, a.Count}.Ints()
	return constant && a.Step == 1 && !a.Count.Is(0)
}

func pieceOf(s step) piece {
	start, _ := s.Attrs.Start.Int()
	count, _ := s.Attrs.Count.Int()
	return piece{axis: s.Attrs.Axis, start: start, end: start + count, g: s.g.Expand(s.Shape)}
}

// assemble returns the sum of the pieces, each in its place in a whole shape.
func assemble(whole shape.Shape, pieces []piece) (sum ops.Tensor) {
	for axis, size := range whole {
		for _, row := range rowsOf(slices.DeleteFunc(slices.Clone(pieces), func(p piece) bool { return p.axis != axis })) {
			parts, end := make([]ops.Tensor, len(row)), row[0].start
			for i, p := range row {
				parts[i], end = p.g.Pad(axis, p.start-end, 0), p.end
			}
			sum = plus(sum, ops.Concat(axis, parts...).Pad(axis, row[0].start, size.Plus(-end)))
		}
	}
	return sum
}

// rowsOf deals the pieces of one axis into the fewest rows in which none overlap.
// Each follows the piece that ends first and has no follower yet, if that ends in time.
func rowsOf(pieces []piece) (rows [][]piece) {
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.start, b.start) })
	byEnd, rowOf := make([]int, len(pieces)), make([]int, len(pieces))
	for i := range byEnd {
		byEnd[i] = i
	}
	slices.SortStableFunc(byEnd, func(i, j int) int { return cmp.Compare(pieces[i].end, pieces[j].end) })
	for i, p := range pieces {
		if first := byEnd[0]; pieces[first].end <= p.start {
			rowOf[i], byEnd = rowOf[first], byEnd[1:]
		} else {
			rowOf[i], rows = len(rows), append(rows, nil)
		}
		rows[rowOf[i]] = append(rows[rowOf[i]], p)
	}
	return rows
}

// unstretch adds to the operand's own places all those beyond them, of which there are some only if it has one.
func unstretch(s step, _ int) ops.Tensor {
	axis := s.Attrs.Axis
	own := s.Args[0].Shape[axis]
	g := s.g.Pad(axis, 0, own.Sub(s.Shape[axis]).Max(shape.Const(0))) // 1 may shrink to 0
	return g.Narrow(axis, 0, own).Add(g.Narrow(axis, own, g.Dim(axis).Sub(own)).Sum(axis, ops.KeepDims))
}
