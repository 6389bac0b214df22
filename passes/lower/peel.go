package lower

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// peel cuts a stage at the edges of its pads and concats, so that no piece has
// their conditions. The largest piece comes first, and so chooses the layout.
func peel(s *kernel.Stage) []*kernel.Stage {
	pieces := []*kernel.Stage{s}
	for i := 0; i < len(pieces) && len(pieces) < maxPieces && kernel.Trips(s.Vars()...) >= worthPeeling; {
		if v, at, ok := findEdge(pieces[i].Value.Walk(), pieces[i].Loops); ok {
			pieces = slices.Replace(pieces, i, i+1, cut(pieces[i], v, at)...)
		} else {
			i++
		}
	}
	slices.SortStableFunc(pieces, func(a, b *kernel.Stage) int {
		return cmp.Compare(kernel.Trips(b.Vars()...), kernel.Trips(a.Vars()...))
	})
	return pieces
}

// peelTerms cuts a reduction at the edges of its concats. The terms before an edge are reduced
// by a stage of their own, and the others are combined with that. A pad is left to liftMasks.
func peelTerms(s *kernel.Stage) []*kernel.Stage {
	var pieces []*kernel.Stage
	for len(pieces) < maxJoinedParts-1 && kernel.Trips(s.Over...) >= peeledTerms && kernel.Trips(s.Vars()...) >= worthPeeling {
		reduction := s.Reduction()
		v, at, ok := findEdge(slices.DeleteFunc(reduction.Walk(), func(e *kernel.Expr) bool {
			return slices.ContainsFunc(e.Args, func(arg *kernel.Expr) bool { return arg.Kind == kernel.Literal })
		}), s.Over)
		if !ok || len(s.Over) == 1 && (at.Is(1) || v.Extent().Sub(at).Is(1)) {
			break
		}
		var first *kernel.Stage
		first, s = cutTerms(s, v, at)
		pieces = append(pieces, first)
	}
	return append(pieces, s)
}

// cutTerms returns a stage that reduces the terms before a place on v, and one that combines the others with its result.
func cutTerms(s *kernel.Stage, v, at shape.Dim) (before, after *kernel.Stage) {
	first, reduction := *s, s.Reduction()
	first.Value, first.Store = reduction, temporary(reduction.DType, s.Loops, beforeEdge)
	return cut(&first, v, at)[0], cut(s, v, at)[1].Edit(func(e *kernel.Expr) *kernel.Expr {
		if e.Kind == kernel.Reduce {
			return kernel.Call(e.Op, first.Store.Expr(), e)
		}
		return e
	})
}

// findEdge finds the outermost condition that changes at one place of one of the given loops.
func findEdge(exprs []*kernel.Expr, loops []shape.Dim) (v, at shape.Dim, ok bool) {
	for _, e := range slices.Backward(exprs) {
		if !e.Is(graph.Select) || e.Args[0].Kind != kernel.Holds {
			continue
		}
		predicate := e.Args[0].Dim
		for _, v := range loops {
			stride, linear := predicate.Stride(v)
			step, constant := stride.Int()
			if predicate.Vars() != v.Vars() || !linear || !constant || kernel.HasStep(predicate) {
				continue
			}
			rest := predicate.Replace(v, shape.Const(0))
			if step > 0 {
				rest = kernel.Negate(rest)
			}
			at = rest.Div(shape.Const(max(step, -step))).Plus(1)
			if at.NonNegative() && v.Extent().Sub(at).NonNegative() && !at.Is(0) && at != v.Extent() {
				return v, at, true
			}
		}
	}
	return v, at, false
}

// cut returns the pieces of s before and from a place on the loop v.
func cut(s *kernel.Stage, v, at shape.Dim) []*kernel.Stage {
	piece := func(start, size shape.Dim) *kernel.Stage {
		if size.Is(1) {
			return s.Replace(v, start)
		}
		w := shape.Var(kernel.ID(v), size)
		return s.Replace(v, w.Add(start), w)
	}
	return []*kernel.Stage{piece(shape.Const(0), at), piece(at, v.Extent().Sub(at))}
}
