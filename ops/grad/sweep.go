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
type sweep struct {
	accounts []account // by ID
	inBody   bool      // the nodes are a loop's or a branch's
	relays   relays    // of forward mode, and nil in reverse mode
}

type account struct {
	wanted  bool // the caller asked for its gradient
	varies  bool // it depends on a node that is wanted
	reached bool // a root depends on it
	total   ops.Tensor
	pieces  []piece // more of the cotangent, from slices

	used       *region // by more than branches that are not taken; the cotangent is zero elsewhere
	usedPieces []piece // more of that, as counts

	results []account // of a Loop or a Branch
}

// newSweep finds the nodes that depend on those that are wanted.
func newSweep(nodes, wanted []*graph.Node) sweep {
	s := sweep{accounts: make([]account, len(nodes))}
	for _, n := range wanted {
		s.of(n).wanted = true
	}
	for _, n := range nodes {
		switch own := s.of(n); {
		case n.Op.IsControl():
			s.markResults(n)
		case n.Op == graph.Result:
			own.varies = own.wanted || s.resultOf(n).varies
		default:
			own.varies = own.wanted || len(s.sources(n)) > 0
		}
	}
	return s
}

// seed gives a root a cotangent, which is zero outside a region.
func (s sweep) seed(root *graph.Node, g ops.Tensor, used *region) {
	s.reach(root, used)
	s.add(root, g)
}

// run sweeps the nodes, once the roots have their seeds.
func (s sweep) run(nodes []*graph.Node) {
	sites := map[graph.Site]graph.Site{}
	for _, n := range slices.Backward(nodes) {
		if own, g := s.of(n), n.Graph(); own.reached && own.varies && g.Err() == nil {
			if _, known := sites[n.Site]; !known {
				sites[n.Site] = n.Site.WithRole("gradient")
			}
			g.At(sites[n.Site], func() {
				own.gather(n.Shape)
				s.visit(n)
			})
		}
	}
}

// gather adds the pieces to the whole.
func (a *account) gather(whole shape.Shape) {
	a.total = plus(a.total, assemble(whole, a.pieces))
	if len(a.usedPieces) > 0 {
		a.used = union(a.used, regionOf(whole, a.usedPieces))
	}
}

// sweepBack returns the gradients of the roots, weighted by the seeds, and whether any root depends on each of wrt.
func sweepBack(roots, seeds, wrt []ops.Tensor, forward relays) (gradients []ops.Tensor, reached []bool) {
	nodes := roots[0].Graph().All()
	aliases := aliasesOf(nodes, wrt)
	s := newSweep(nodes, slices.Concat(aliases...))
	s.relays = forward
	for i, root := range roots {
		s.seed(root.Node(), seeds[i].Reshape(seeds[i].Shape()), nil) // a view, so that no rule takes the caller's tensor apart
	}
	s.run(nodes)
	anchor := anchorOf(slices.Concat(roots, seeds))
	for i, x := range wrt {
		var sum account
		for _, n := range aliases[i] {
			sum.total, sum.reached = plus(sum.total, s.of(n).total), sum.reached || s.of(n).reached
		}
		if isZero(sum.total) {
			sum.total = x.Scalar(0)
		}
		gradient := sum.total.Expand(x.Shape())
		gradient = gradient.WithGradientOf(gradient.Add(anchor.Cast(x.DType())))
		gradients, reached = append(gradients, gradient), append(reached, sum.reached)
	}
	return gradients, reached
}

// anchorOf returns a number that depends on the tensors, with a slope of zero. It is never computed. A derivative
// is tied to it so that, where its own formula is flat, the next derivative is zero and not a mistake.
func anchorOf(tensors []ops.Tensor) (anchor ops.Tensor) {
	for _, t := range tensors {
		anchor = plus(anchor, t.Max().Cast(graph.Float32))
	}
	return anchor.Floor()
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

func (s sweep) of(n *graph.Node) *account { return &s.accounts[n.ID()] }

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
	if s.passControl(n) {
		return
	}
	own, sources := s.of(n), s.sources(n)
	s.spread(n, sources)
	if isZero(own.total) || len(sources) == 0 {
		return
	}
	at := step{Node: n, y: ops.Wrap(n), g: own.total, used: own.used, inBody: s.inBody}
	switch {
	case isUnchanged(n):
		s.add(n.Args[0], at.g)
	case s.slides(n):
		s.slideBack(n, n.Shape, at.g)
	case n.Op == graph.Mul:
		s.multiply(at, sources)
	case s.masksExp(n):
		exp := n.Args[1]
		s.add(exp.Args[0], sumTo(at.used.keep(keepWhere(n, at.g.Mul(at.y))), n.Shape, exp.Shape))
	case n.Op == graph.Concat:
		for i, g := range split(n, at.g, sources) {
			s.add(n.Args[i], g)
		}
	case n.Op == graph.Slice && isPiece(n):
		s.of(n.Args[0]).pieces = append(s.of(n.Args[0]).pieces, pieceOf(at))
	case rules[n.Op] == nil:
		at.y.Errorf("%v has no gradient", n.Op)
	default:
		for _, i := range sources {
			if g := at.shielded(i); n.Op.IsElementwise() {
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
		// A contraction must stay one, so it is shielded in its factor or in its result, and not in its terms.
		switch x, other, used := at.Args[i], at.x(1-i), at.used; {
		case !s.of(x).wanted && s.seesWindows(x):
			s.slideBack(x, at.Shape, at.g, used.keepOperand(other))
		case used == nil || isFinite(other.Node()):
			s.add(x, sumTo(times(at.g, other), at.Shape, x.Shape))
		case used.within(x.Shape) == used:
			s.add(x, used.keep(sumTo(at.g.Mul(other), at.Shape, x.Shape)))
		case slices.Equal(at.g.Shape(), at.Shape):
			s.add(x, sumTo(used.keep(at.g.Mul(other)), at.Shape, x.Shape))
		default:
			s.add(x, sumTo(at.g.Mul(used.keepOperand(other)), at.Shape, x.Shape))
		}
	}
}

func (s sweep) add(n *graph.Node, g ops.Tensor) {
	if isZero(g) {
		return
	}
	if own, g := s.of(n), withRank(g, len(n.Shape)); s.inBody && !isZero(own.total) {
		own.total = plusInPlace(own.total, g)
	} else {
		own.total = plus(own.total, g)
	}
}
