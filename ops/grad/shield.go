package grad

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

// The sweep passes regions from each node to its operands, and shields its rules with them: see region.go.

// spread passes on to n's operands that they are reached, and where they are used.
func (s sweep) spread(n *graph.Node, sources []int) {
	own := s.of(n)
	switch {
	case own.used == nowhere || slices.Contains(rounding, n.Op):
		for _, i := range sources {
			s.reach(n.Args[i], nowhere)
		}
	case own.used != nil && n.Op == graph.Concat && own.used.crosses(n):
		for _, i := range sources {
			s.reach(n.Args[i], own.used)
		}
	case own.used != nil && n.Op == graph.Concat:
		for i, uses := range split(n, own.used.count(n), sources) {
			s.reach(n.Args[i], counted(uses))
		}
	case own.used != nil && n.Op == graph.Slice && isPiece(n):
		whole := s.of(n.Args[0])
		uses := pieceOf(step{Node: n, g: own.used.count(n)})
		if own.used.crosses(n) {
			uses.used = own.used
		}
		whole.usedPieces = append(whole.usedPieces, uses)
		s.reach(n.Args[0], nowhere)
	default:
		for _, i := range sources {
			s.reach(n.Args[i], own.used.back(n, i, s.relays == nil)) // going forward, a select drops the branch not taken by itself
		}
	}
}

// reach notes that a root depends on a region of n.
func (s sweep) reach(n *graph.Node, used *region) { s.of(n).reach(used) }

func (a *account) reach(used *region) {
	if a.reached {
		used = union(a.used, used)
	}
	a.reached, a.used = true, used
}

// keep zeroes t outside r.
func (r *region) keep(t ops.Tensor) ops.Tensor {
	if r == nil || isZero(t) {
		return t
	}
	return ops.Where(r.inside, t, 0)
}

// keepOperand zeroes the elements of an operand that r does not use. It does so under any windows, where there are fewer.
func (r *region) keepOperand(x ops.Tensor) ops.Tensor {
	n := x.Node()
	if r == nil || isFinite(n) {
		return x
	}
	if r = r.within(n.Shape); overWindows(n, never) || n.Op == graph.Pad && isFinite(n.Args[1]) && overWindows(n.Args[0], never) {
		return primitive(n.Op, *n.Attrs, r.back(n, 0, false).keepOperand(ops.Wrap(n.Args[0])), wrap(n.Args[1:])...)
	}
	return r.keep(x).Contiguous() // or the select would run for each term of the contraction
}

// shielded is the rule for operand i, with 0 for what only a branch not taken uses.
func (s step) shielded(i int) ops.Tensor {
	rule := rules[s.Op]
	switch {
	case s.used == nil || slices.Contains(passing, s.Op):
	case s.Op.IsElementwise():
		return s.used.keep(rule(s, i))
	case s.Attrs.Combine == graph.Mul:
		used := s.used.back(s.Node, i, false)
		if s.Op == graph.Scan { // its rule sums over later elements, which must not spoil the earlier ones
			s.y = primitive(graph.Scan, *s.Attrs, ops.Where(used.inside, s.x(0), 1))
			if s.Node = s.y.Node(); s.y.Err() != nil {
				return s.y
			}
		}
		return used.keep(rule(s, i))
	}
	return rule(s, i)
}

// rounding are the ops that are flat.
var rounding = []graph.Op{graph.Floor, graph.Ceil, graph.Trunc, graph.Round}

// passing are the elementwise ops whose rules keep a cotangent of 0 as it is, whatever the operands.
var passing = []graph.Op{
	graph.Add, graph.Sub, graph.Neg, graph.Abs, graph.Min, graph.Max, graph.Select, graph.Cast, graph.Bitcast, graph.Contiguous,
}
