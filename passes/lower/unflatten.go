package lower

import (
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// unflatten splits each loop that a reshape takes apart with / and %, so that
// every address is linear in the loops again. It first cuts the loop at the edges
// of a concat of such reshapes, which peel could not find among the digits.
func unflatten(s *kernel.Stage) []*kernel.Stage { return unflattenInto(s, maxPieces) }

// unflattenInto is unflatten that makes at most so many stages.
func unflattenInto(s *kernel.Stage, most int) []*kernel.Stage {
	for {
		v, inner, found := findDigit(s)
		id, free := s.FreeID()
		if !found || !free {
			return []*kernel.Stage{s}
		}
		if _, at, ok := findEdge(s.Value.Walk(), []shape.Dim{v}); ok && most > 1 && slices.Contains(s.Loops, v) && at.Mod(inner).Is(0) && kernel.Trips(s.Vars()...) >= worthPeeling {
			pieces := cut(s, v, at)
			first := unflattenInto(pieces[0], most-1)
			return append(first, unflattenInto(pieces[1], most-len(first))...)
		}
		high, low := shape.Var(kernel.ID(v), v.Extent().Div(inner)), shape.Var(id, inner)
		if s = s.Replace(v, high.Mul(inner).Add(low), high, low); slices.Contains(s.Over, low) {
			adjoin(s, high, low)
		}
	}
}

// adjoin lays out an operand whose layout is open so that a reduction reads both
// digits as one run, if that leaves its last axis last. So attention's heads lie side by side.
func adjoin(s *kernel.Stage, high, low shape.Dim) {
	for _, load := range s.Loads() {
		b, last := load.Buffer, len(load.Index)-1
		outer := slices.Index(load.Index, high)
		if b.Order == nil && outer >= 0 && load.Index[last] == low && load.Index[outer+1:last].Vars() != 0 {
			b.Order = slices.Insert(slices.Delete(b.Axes(), outer, outer+1), last-1, outer)
		}
	}
}

// findDigit finds a loop that some index divides evenly, and the divisor.
func findDigit(s *kernel.Stage) (v, inner shape.Dim, found bool) {
	indices := s.Predicates()
	for _, load := range s.Loads() {
		indices = append(indices, load.Index...)
	}
	for _, index := range indices {
		for a := range index.Atoms() {
			if splits(s, a) {
				return a.A, a.B, true
			}
		}
	}
	return v, inner, false
}

func isDivision(a shape.Atom) bool {
	return (a.Kind == shape.Quotient || a.Kind == shape.Remainder) && a.Vars() != 0
}

// splits reports whether a divides one of the stage's loops evenly.
func splits(s *kernel.Stage, a shape.Atom) bool {
	return isDivision(a) && (slices.Contains(s.Loops, a.A) || slices.Contains(s.Over, a.A)) &&
		a.A.Extent().Div(a.B).Mul(a.B) == a.A.Extent()
}

func divides(index shape.Index) bool {
	for _, i := range index {
		for a := range i.Atoms() {
			if isDivision(a) {
				return true
			}
		}
	}
	return false
}

// canUnflatten reports whether unflatten will rid an index of its divisions.
func (s *sketch) canUnflatten(index shape.Index) bool {
	if s.Collects() {
		return !divides(index)
	}
	for _, i := range index {
		for a := range i.Atoms() {
			inner, nested := a.A.Atom()
			if isDivision(a) && !splits(&s.Stage, a) && (!nested || !isDivision(inner)) {
				return false
			}
		}
	}
	return true
}
