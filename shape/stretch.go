package shape

import "slices"

// StretchedTo returns e in the runs in which d is 1, and d in the others.
// So d broadcasts to e if the result equals e.
func (d Dim) StretchedTo(e Dim) Dim {
	switch a, isAtom := e.Atom(); {
	case d.Is(1), isAtom && a.Kind == Stretched && a.A == d:
		return e
	case d == e, e.Is(1), d.neverOne():
		return d
	}
	return Atom{Kind: Stretched, A: d, B: e}.Dim()
}

func (d Dim) neverOne() bool {
	low, high := d.Range()
	common := 0
	for m := range d.varying() {
		common = gcd(m.coef, common)
	}
	return low > 1 || high < 1 || common != 0 && (d.constant-1)%common != 0
}

// MayStretch reports whether d can be 1 while e is larger. It is false only if that is provably impossible.
func (d Dim) MayStretch(e Dim) bool {
	if d.neverOne() || e.beats(Least, d) || e.beats(Least, Const(1)) {
		return false
	}
	x, isAtom := d.Atom()
	y, otherIsAtom := e.Atom()
	switch {
	case d.weight() > heavy || e.weight() > heavy:
	case otherIsAtom && y.Kind == Stretched:
		return d.MayStretch(y.A) || d.MayStretch(y.B)
	case !isAtom:
	case x.Kind == Stretched: // it is 1 only if both operands are
		return x.A.MayStretch(e) && x.B.MayStretch(e)
	case x.Kind == Least || x.Kind == Greatest:
		return x.A.MayStretch(e) || x.B.MayStretch(e)
	default:
		return !e.Rewrite(func(a Atom) (Dim, bool) { return Const(1), a == x }).beats(Least, Const(1))
	}
	return true
}

// Stretched returns the shape that s and other broadcast to if any size that is 1 in a run
// stretches. It checks nothing. Where a size need not stretch it is the result, which keeps shapes plain.
func (s Shape) Stretched(other Shape) Shape {
	if len(s) < len(other) {
		s, other = other, s
	}
	both := slices.Clone(s)
	for i, e := range other {
		at := &both[len(s)-len(other)+i]
		d := *at
		if d.weight() > e.weight() || d.weight() == e.weight() && compare(d, e) > 0 {
			d, e = e, d
		}
		switch {
		case d.Is(1):
			*at = e
		case e.Is(1), !d.MayStretch(e):
			*at = d
		case !e.MayStretch(d):
			*at = e
		default:
			*at = d.StretchedTo(e)
		}
	}
	return both
}
