package randgraph

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/reference"
	"github.com/weft-tensor/weft/shape"
)

// deepest is how far loops and branches nest.
const deepest = 2

// controlled builds around a loop or a branch.
func (b *builder) controlled() {
	b.Motif = "control"
	b.free()
	for again := true; again; again = b.chance(25) {
		b.pool = append(b.pool, b.control(b.recent()))
		for b.chance(40) {
			b.pool = append(b.pool, b.step(b.recent()))
		}
	}
}

func (b *builder) control(x *graph.Node) *graph.Node {
	add := b.loop
	if b.chance(25) {
		add = b.branch
	}
	results := add(x)
	if results == nil {
		panic(b.Graph.Err())
	}
	b.pool = append(b.pool, results...)
	return pick(b, results...)
}

// inBody runs build with more nodes to use, and forgets what it made.
func (b *builder) inBody(given []*graph.Node, build func() []*graph.Node) []*graph.Node {
	outer := b.pool
	b.pool, b.depth = slices.Concat(outer, given), b.depth+1
	defer func() { b.pool, b.depth = outer, b.depth-1 }()
	return build()
}

func (b *builder) branch(x *graph.Node) []*graph.Node {
	operands := []*graph.Node{x, b.recent()}[:b.between(1, 2)]
	side := func() []*graph.Node {
		return b.inBody(operands, func() (results []*graph.Node) {
			for _, y := range operands {
				results = append(results, b.successor(y))
			}
			return results
		})
	}
	return b.Graph.AddBranch(graph.Site{}, b.decision(), side, side)
}

// decision returns a bool that no rounding bears on.
func (b *builder) decision() *graph.Node {
	if len(b.counters) > 0 && b.chance(70) {
		return b.apply(graph.Less, pick(b, b.counters...), b.literal(graph.Int32.Int(b.Int64N(4))))
	}
	return b.scalar(graph.Bool)
}

func (b *builder) loop(x *graph.Node) []*graph.Node {
	r := graph.Repetition{Count: shape.Const(pick(b, 0, 1, 2, 3, 3, 4, 5)), Backward: b.chance(30), While: b.chance(30)}
	if len(b.symbols) > 0 && b.depth == 0 && b.chance(50) {
		r.Count = pick(b, b.symbols...)
	}
	r.Carried = []*graph.Node{x}
	for b.chance(35) {
		r.Carried = append(r.Carried, pick(b, b.recent(), b.expand(b.partner(x.DType, x.Shape), x.Shape)))
	}
	var lanes shape.Shape // the flag's shape: each of its elements ends its own steps
	if r.While && b.chance(60) {
		lanes = x.Shape[:b.IntN(len(x.Shape)+1)]
	}
	inLanes := func(n *graph.Node) bool { return slices.Equal(n.Shape[:min(len(lanes), len(n.Shape))], lanes) }
	r.Carried = slices.DeleteFunc(r.Carried, func(n *graph.Node) bool { return !inLanes(n) })
	if r.While { // the flag, and the steps that are left
		left := b.input(graph.Int32, lanes, b.below(5))
		r.Carried = append([]*graph.Node{b.isPositive(left), left}, r.Carried...)
	}
	if r.While && b.chance(50) {
		r.Count, r.Backward = graph.Endless, false
	} else {
		r.Sliced = []*graph.Node{b.add(graph.Iota, graph.Attrs{DType: graph.Int32, Shape: shape.Shape{r.Count}})}
		for rows := slices.Insert(slices.Clone(x.Shape), 0, r.Count); b.fits(rows) && b.chance(55); {
			r.Sliced = append(r.Sliced, b.expand(b.partner(x.DType, rows), rows))
		}
	}
	return b.Graph.AddLoop(graph.Site{}, r, func(carried, sliced []*graph.Node) []*graph.Node {
		outer := b.counters
		b.counters = append(slices.Clip(outer), sliced[:min(len(sliced), 1)]...)
		defer func() { b.counters = outer }()
		return b.inBody(slices.Concat(carried, sliced), func() []*graph.Node { return b.stepOf(r, carried, sliced, inLanes) })
	})
}

func (b *builder) isPositive(x *graph.Node) *graph.Node {
	return b.apply(graph.Less, b.literal(x.DType.Int(0)), x)
}

// stepOf returns the outputs of a loop's body.
func (b *builder) stepOf(r graph.Repetition, carried, sliced []*graph.Node, inLanes func(*graph.Node) bool) (outputs []*graph.Node) {
	if r.While {
		left := b.apply(graph.Sub, carried[1], b.literal(graph.Int32.Int(1)))
		outputs = []*graph.Node{b.isPositive(left), left}
	}
	for _, x := range sliced {
		for b.chance(40) { // work that can leave the loop
			x = b.step(x)
			b.pool = append(b.pool, x)
		}
	}
	for _, x := range carried[len(outputs):] {
		outputs = append(outputs, b.successor(x))
	}
	for r.Count != graph.Endless && b.chance(55) {
		y := pick(b, b.recent(), pick(b, carried...))
		if wide := slices.Insert(slices.Clone(y.Shape), 0, shape.Const(9)); b.fits(wide) && b.chance(30) { // work that can wait for the loop's end
			y = b.reshape(b.reduce(b.apply(b.opAmong(graph.Add, graph.Max, y.DType), b.expand(b.partner(y.DType, wide), wide), y), b.accumulator(y.DType), 0), y.Shape)
		}
		if inLanes(y) && b.fits(slices.Insert(slices.Clone(y.Shape), 0, r.Count)) {
			outputs = append(outputs, y)
		}
	}
	if flag := carried[0]; r.While && len(flag.Shape) > 0 {
		for i, y := range outputs {
			idle := b.literal(y.DType.Int(0))
			if i < len(carried) {
				idle = carried[i]
			}
			outputs[i] = b.apply(graph.Select, b.reshape(flag, slices.Concat(flag.Shape, ones(len(y.Shape)-len(flag.Shape)))), y, idle)
		}
	}
	return outputs
}

// successor returns a node of x's type that is made from it, as what a loop carries is.
func (b *builder) successor(x *graph.Node) *graph.Node {
	y := x
	for range pick(b, 0, 1, 1, 2, 3, 5) {
		var next *graph.Node
		switch roll := b.IntN(100); {
		case roll < 15 && b.depth < deepest:
			next = b.control(y)
		case roll < 35 && b.measures:
			next = b.throughFilter(y)
		case roll < 50 || len(y.Shape) == 0:
			next = b.elementwise(y)
		case roll < 62:
			next = b.lookup(y, b.IntN(len(y.Shape)))
		case roll < 75:
			next = b.withPartChanged(y, b.IntN(len(y.Shape)))
		case roll < 85:
			next = b.moved(y)
		default:
			next = b.step(y)
		}
		if b.pool = append(b.pool, next); broadcastsTo(next.Shape, x.Shape) {
			y = b.expand(b.cast(next, x.DType), x.Shape)
		}
	}
	return y
}

// withPartChanged replaces a range of an axis by something made from the same range, or from another.
func (b *builder) withPartChanged(x *graph.Node, axis int) *graph.Node {
	size := x.Shape[axis]
	least, _ := b.span(size)
	before := b.between(0, least/2)
	after := b.between(0, (least-before)/2)
	middle := b.narrow(x, axis, shape.Const(pick(b, before, b.between(0, before+after))), size.Plus(-before-after))
	if other := b.IntN(len(x.Shape)); b.chance(30) {
		middle = b.withPartChanged(middle, other)
	} else {
		middle = b.cast(b.elementwise(middle), x.DType)
	}
	middle = b.expand(middle, x.Shape.With(axis, size.Plus(-before-after)))
	return b.add(graph.Concat, graph.Attrs{Axis: axis}, b.narrow(x, axis, shape.Const(0), shape.Const(before)), middle, b.narrow(x, axis, size.Plus(-after), shape.Const(after)))
}

func (b *builder) below(limit int64) filler {
	return func(reference.Env) graph.Scalar { return graph.Int32.Int(b.Int64N(limit)) }
}
