package randgraph

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

func (b *builder) reshape(x *graph.Node, s shape.Shape) *graph.Node {
	return b.add(graph.Reshape, graph.Attrs{Shape: s}, x)
}

func (b *builder) expand(x *graph.Node, s shape.Shape) *graph.Node {
	return b.add(graph.Expand, graph.Attrs{Shape: s}, x)
}

func (b *builder) permute(x *graph.Node, axes ...int) *graph.Node {
	return b.add(graph.Permute, graph.Attrs{Axes: axes}, x)
}

func (b *builder) narrow(x *graph.Node, axis int, start, count shape.Dim) *graph.Node {
	return b.add(graph.Slice, graph.Attrs{Axis: axis, Start: start, Count: count, Step: 1}, x)
}

func (b *builder) unsqueeze(x *graph.Node, axis int) *graph.Node {
	return b.reshape(x, slices.Insert(slices.Clone(x.Shape), axis, shape.Const(1)))
}

func (b *builder) view(x *graph.Node) *graph.Node {
	if len(x.Shape) == 0 || b.chance(12) {
		return b.stretch(x)
	}
	axis := b.IntN(len(x.Shape))
	if _, static := x.Shape[axis].Int(); !static && b.chance(10) { // the first place, or in runs with a long axis all of them
		some := x.Shape[axis].Min(x.Shape[axis].Plus(-3).Max(shape.Const(0)).Mul(x.Shape[axis]).Plus(1))
		if first := b.try(graph.Slice, graph.Attrs{Axis: axis, Count: some, Step: 1}, x); first.Op == graph.Slice {
			return b.try(graph.Stretch, graph.Attrs{Axis: axis, Count: x.Shape[axis]}, first)
		}
	}
	switch b.IntN(10) {
	case 0, 1:
		return b.regroup(x)
	case 2, 3:
		return b.permute(x, b.Perm(len(x.Shape))...)
	case 4, 5:
		return b.slice(x, axis)
	case 6, 7:
		margin := func() shape.Dim { return pick(b, shape.Const(0), shape.Const(1), shape.Const(b.IntN(4)), b.size()) }
		attrs := graph.Attrs{Axis: axis, Before: margin(), After: margin(), Step: pick(b, 1, 1, 1, 2, 3)}
		return b.try(graph.Pad, attrs, x, b.scalar(x.DType))
	case 8:
		count := pick(b, shape.Const(b.between(1, 3)), shape.Const(2), b.size())
		return b.try(graph.Window, graph.Attrs{Axis: axis, Count: count, Step: pick(b, 1, 1, 2, 3)}, x)
	}
	return b.concat(x, axis)
}

// stretch expands some axes of size 1, and may first add one.
func (b *builder) stretch(x *graph.Node) *graph.Node {
	if len(x.Shape) < 5 && b.chance(70) {
		x = b.unsqueeze(x, b.IntN(len(x.Shape)+1))
	}
	s := x.Shape
	if b.chance(20) {
		s = slices.Concat(ones(1), s)
	}
	for axis, size := range s {
		if size.Is(1) && b.chance(70) {
			s = s.With(axis, b.size())
		}
	}
	return b.try(graph.Expand, graph.Attrs{Shape: s}, x)
}

// regroup reshapes x by dealing the factors of its sizes out to new axes.
func (b *builder) regroup(x *graph.Node) *graph.Node {
	var factors []shape.Dim
	for _, size := range x.Shape {
		for _, prime := range shape.Of(2, 3, 2, 5, 2, 3, 7) {
			if !size.Is(0) && size.Mod(prime).Is(0) && b.chance(70) {
				factors, size = append(factors, prime), size.Div(prime)
			}
		}
		factors = append(factors, size)
	}
	if b.chance(30) {
		b.Shuffle(len(factors), func(i, j int) { factors[i], factors[j] = factors[j], factors[i] })
	}
	var s shape.Shape
	for _, f := range factors {
		if len(s) == 0 || len(s) < 5 && b.chance(45) {
			s = append(s, f)
		} else {
			s[len(s)-1] = s[len(s)-1].Mul(f)
		}
	}
	if s.Size().Is(1) && b.chance(50) {
		s = nil
	}
	return b.try(graph.Reshape, graph.Attrs{Shape: s}, x)
}

func (b *builder) slice(x *graph.Node, axis int) *graph.Node {
	size, step := x.Shape[axis], pick(b, 1, 1, 1, 2, 3, 5)
	least, _ := b.span(size)
	skipped := pick(b, shape.Const(0), shape.Const(b.between(0, least-1)), shape.Const(min(least, 1)), size.Div(shape.Const(2)))
	count := size.Sub(skipped).CeilDiv(shape.Const(step))
	if most, _ := b.span(count); b.chance(40) {
		count = pick(b, shape.Const(b.between(min(most, 1), most)), count.Min(b.size()), count.Plus(-min(most/2, 1)))
	}
	if b.chance(25) {
		skipped, step = size.Sub(skipped).Plus(-1), -step
	}
	return b.try(graph.Slice, graph.Attrs{Axis: axis, Start: skipped, Count: count, Step: step}, x)
}

func (b *builder) concat(x *graph.Node, axis int) *graph.Node {
	parts := []*graph.Node{x}
	for range pick(b, 0, 1, 1, 1, 1, 2, 2, 5) {
		part := x
		if s := x.Shape.With(axis, b.size()); b.chance(50) && b.fits(s) {
			part = b.disguised(x.DType, s)
		} else if b.chance(50) {
			part = b.slice(b.cast(b.elementwise(x), x.DType), axis)
		}
		parts = slices.Insert(parts, b.IntN(len(parts)+1), part)
	}
	return b.try(graph.Concat, graph.Attrs{Axis: axis}, parts...)
}
