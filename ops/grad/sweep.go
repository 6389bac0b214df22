package grad

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// A sweep visits the nodes from the last to the first, and passes each one's cotangent on to its operands.
//
// A cotangent has its node's rank, but may have size 1 on an axis along which it does not vary.
// So a sum's cotangent is never expanded, and the gradient of a contraction is another contraction.
type sweep []account // by ID

type account struct {
	wanted  bool // the caller asked for its gradient
	varies  bool // it depends on a node that is wanted
	reached bool // a root depends on it
	total   ops.Tensor
	pieces  []piece // more of the cotangent, from slices
}

// sweepBack returns the gradients of the roots, weighted by the seeds, and whether any root depends on each of wrt.
func sweepBack(roots, seeds, wrt []ops.Tensor) (gradients []ops.Tensor, reached []bool) {
	g := roots[0].Graph()
	nodes := g.All()
	s, aliases := make(sweep, len(nodes)), aliasesOf(nodes, wrt)
	for _, n := range slices.Concat(aliases...) {
		s.of(n).wanted = true
	}
	for _, n := range nodes {
		s.of(n).varies = s.of(n).wanted || len(s.sources(n)) > 0
	}
	for i, root := range roots {
		s.of(root.Node()).reached = true
		s.add(root.Node(), seeds[i])
	}
	sites := map[graph.Site]graph.Site{}
	for _, n := range slices.Backward(nodes) {
		if own := s.of(n); own.reached && own.varies && g.Err() == nil {
			if _, known := sites[n.Site]; !known {
				sites[n.Site] = graph.Labelled(n.Site.String() + " (gradient)")
			}
			g.At(sites[n.Site], func() { s.visit(n) })
		}
	}
	for i, x := range wrt {
		var sum account
		for _, n := range aliases[i] {
			sum.total, sum.reached = plus(sum.total, s.of(n).total), sum.reached || s.of(n).reached
		}
		if isZero(sum.total) {
			sum.total = x.Scalar(0)
		}
		gradients, reached = append(gradients, sum.total.Expand(x.Shape())), append(reached, sum.reached)
	}
	return gradients, reached
}

// aliasesOf returns the nodes that stand for each tensor: its own, or every read of its state.
func aliasesOf(nodes []*graph.Node, tensors []ops.Tensor) (aliases [][]*graph.Node) {
	reads := map[*graph.State][]*graph.Node{}
	for _, n := range nodes {
		if n.Op == graph.Read {
			reads[n.Attrs.State] = append(reads[n.Attrs.State], n)
		}
	}
	for _, t := range tensors {
		if n := t.Node(); n.Op == graph.Read {
			aliases = append(aliases, reads[n.Attrs.State])
		} else {
			aliases = append(aliases, []*graph.Node{n})
		}
	}
	return aliases
}

func (s sweep) of(n *graph.Node) *account { return &s[n.ID()] }

// sources returns the places of the operands to which n's cotangent flows.
func (s sweep) sources(n *graph.Node) (places []int) {
	for i, arg := range n.Args {
		if s.of(arg).varies && carries(n, i) {
			places = append(places, i)
		}
	}
	return places
}

// carries reports whether n has a derivative with respect to operand i, which is of floats.
func carries(n *graph.Node, i int) bool {
	switch {
	case n.Op == graph.Bitcast:
		return n.DType == n.Args[0].DType
	case n.HasSurrogate():
		return i == 2
	}
	return n.DType.IsFloat() && n.Op != graph.Detach
}

func (s sweep) visit(n *graph.Node) {
	own, sources := s.of(n), s.sources(n)
	own.total = plus(own.total, assemble(n.Shape, own.pieces))
	for _, i := range sources {
		s.of(n.Args[i]).reached = true
	}
	if isZero(own.total) || len(sources) == 0 {
		return
	}
	at := step{Node: n, y: ops.Wrap(n), g: own.total}
	switch {
	case s.slides(n):
		s.slideBack(n, n.Shape, at.g)
	case n.Op == graph.Mul:
		s.multiply(at, sources)
	case s.masksExp(n):
		exp := n.Args[1]
		s.add(exp.Args[0], sumTo(keepWhere(at.x(0), at.g.Mul(at.y)), n.Shape, exp.Shape))
	case n.Op == graph.Concat:
		s.split(at)
	case n.Op == graph.Slice && isPiece(n):
		s.of(n.Args[0]).pieces = append(s.of(n.Args[0]).pieces, pieceOf(at))
	case rules[n.Op] == nil:
		at.y.Errorf("%v has no gradient", n.Op)
	default:
		for _, i := range sources {
			if g := rules[n.Op](at, i); n.Op.IsElementwise() {
				s.add(n.Args[i], sumTo(g, n.Shape, n.Args[i].Shape))
			} else {
				s.add(n.Args[i], g)
			}
		}
	}
}

// multiply keeps the two factors of a gradient apart if they have windows to go back through.
func (s sweep) multiply(at step, sources []int) {
	if at.Args[0] == at.Args[1] {
		at.g, sources = at.g.Mul(2), sources[:1]
	}
	for _, i := range sources {
		if x, other := at.Args[i], at.x(1-i); s.of(x).wanted || !s.seesWindows(x) {
			s.add(x, sumTo(times(at.g, other), at.Shape, x.Shape))
		} else {
			s.slideBack(x, at.Shape, at.g, other)
		}
	}
}

func (s sweep) add(n *graph.Node, g ops.Tensor) {
	if !isZero(g) {
		s.of(n).total = plus(s.of(n).total, withRank(g, len(n.Shape)))
	}
}

// zero is the cotangent that is zero everywhere. It costs no nodes, and no infinity turns it into NaN.
var zero ops.Tensor

func isZero(g ops.Tensor) bool { return g == zero }

func plus(a, b ops.Tensor) ops.Tensor {
	switch {
	case isZero(a):
		return b
	case isZero(b):
		return a
	}
	return a.Add(b)
}

var one = shape.Const(1)

func ones(rank int) shape.Shape { return slices.Repeat(shape.Shape{one}, max(rank, 0)) }

// withRank adds leading axes of size 1.
func withRank(t ops.Tensor, rank int) ops.Tensor { return t.Reshape(ones(rank-t.Rank()), t.Shape()) }

// stretch expands one axis of a cotangent.
func stretch(g ops.Tensor, axis int, size shape.Dim) ops.Tensor {
	if g.Err() != nil {
		return g
	}
	return g.Expand(g.Shape().With(axis, size))
}

// sumTo undoes the broadcast of an operand of shape to. The cotangent g broadcasts to from.
func sumTo(g ops.Tensor, from, to shape.Shape) ops.Tensor {
	if isZero(g) {
		return zero
	}
	g, lead := withRank(g, len(from)), len(from)-len(to)
	var axes []int
	for axis, size := range from {
		if !size.Is(1) && (axis < lead || to[axis-lead].Is(1)) {
			g, axes = stretch(g, axis, size), append(axes, axis)
		}
	}
	if g = g.Reduce(ops.Add, append(axes, ops.KeepDims)...); g.Err() != nil {
		return g
	}
	return g.Reshape(g.Shape()[lead:])
}
