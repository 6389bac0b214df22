package randgraph

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// update overwrites a state of x's shape, and returns its old or its new value.
func (b *builder) update(x *graph.Node) *graph.Node {
	sizes, fixed := x.Shape.Ints()
	if !fixed {
		return x
	}
	var old *graph.Node
	for _, n := range b.Graph.All() {
		if n.Op == graph.Read && slices.Equal(n.Shape, x.Shape) && b.chance(70) {
			old = n
		}
	}
	if old == nil {
		old = b.read(graph.NewState(b.stateName(), graph.Zeros(x.DType, sizes...)))
	}
	next := b.cast(x, old.DType)
	if b.chance(70) {
		next = b.apply(b.opAmong(graph.Add, graph.Max, old.DType), b.moved(old), next)
	}
	if b.chance(40) {
		next = b.edited(old, next)
	}
	b.Graph.AddUpdate(graph.Site{}, old.Attrs.State, next)
	return pick(b, old, next)
}

// moved returns x or a view of its shape, which an update in place would overwrite before reading.
func (b *builder) moved(x *graph.Node) *graph.Node {
	axis := b.IntN(len(x.Shape))
	switch size := x.Shape[axis]; b.IntN(5) {
	case 0:
		return b.add(graph.Slice, graph.Attrs{Axis: axis, Start: size.Plus(-1), Count: size, Step: -1}, x)
	case 1:
		return b.reshape(b.permute(x, b.Perm(len(x.Shape))...), x.Shape)
	case 2:
		return b.reduce(x, graph.Max, axis)
	}
	return x
}

// appendTo appends x to a new growing state, and returns its old or its new value.
func (b *builder) appendTo(x *graph.Node, axis int) *graph.Node {
	_, added := b.span(x.Shape[axis])
	name, longest := b.stateName(), pick(b, 3, 20, b.limit/400)
	s := x.Shape.With(axis, shape.Bounded(name+".len", longest+added+b.IntN(2)))
	capacity := s.With(axis, shape.Const(longest+added))
	if _, fixed := capacity.Ints(); !fixed || !b.fits(capacity) {
		return x
	}
	for _, env := range b.Runs {
		env.Sizes[name+".len"] = pick(b, 0, longest, b.IntN(longest), b.IntN(longest))
	}
	old := b.read(graph.NewGrowingState(name, x.DType, s))
	kept := old
	if b.chance(20) { // not a plain append
		kept = pick(b, b.moved(old), b.slice(old, axis))
		kept = b.expand(kept, s.With(axis, kept.Shape[axis]))
	} else if b.chance(20) {
		kept = b.edited(old, b.expand(b.moved(old), s))
	}
	next := b.try(graph.Concat, graph.Attrs{Axis: axis}, pick(b, []*graph.Node{kept, x}, []*graph.Node{kept, x}, b.shuffled(kept, x))...)
	if needs, err := (graph.Update{State: old.Attrs.State, Node: next}).Conditions(); err == nil && b.always(needs) {
		b.Graph.AddUpdate(graph.Site{}, old.Attrs.State, next)
	}
	return pick(b, old, next, next, next)
}

// edited returns x with a few parts replaced by parts of source, which has its dtype and shape.
func (b *builder) edited(x, source *graph.Node) *graph.Node {
	for range 1 + b.IntN(3) {
		axis := b.IntN(len(x.Shape))
		size := x.Shape[axis]
		least, _ := b.span(size)
		if least == 0 {
			continue
		}
		count := 1 + b.IntN(least)
		place := func() shape.Dim { return shape.Const(b.IntN(least - count + 1)) }
		fresh := b.narrow(pick(b, source, source, x), axis, place(), shape.Const(count))
		if b.chance(50) {
			attrs := graph.Attrs{Axis: axis, Combine: pick(b, 0, b.accumulator(x.DType))}
			x = b.add(graph.Scatter, attrs, x, b.indices(b.thinned(fresh.Shape), size), fresh)
			continue
		}
		start := place()
		end := start.Plus(count)
		x = b.add(graph.Concat, graph.Attrs{Axis: axis}, b.narrow(x, axis, shape.Const(0), start), fresh, b.narrow(x, axis, end, size.Sub(end)))
	}
	return x
}
