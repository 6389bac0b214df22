package shape

// Min returns the smaller of d and e.
func (d Dim) Min(e Dim) Dim { return d.extreme(Least, e) }

// Max returns the larger of d and e.
func (d Dim) Max(e Dim) Dim { return d.extreme(Greatest, e) }

func (d Dim) extreme(kind Kind, e Dim) Dim {
	switch {
	case e.Sub(d).NonNegative():
	case d.Sub(e).NonNegative():
		d, e = e, d
	case compare(d, e) > 0:
		return Atom{Kind: kind, A: e, B: d}.Dim()
	default:
		return Atom{Kind: kind, A: d, B: e}.Dim()
	}
	if kind == Least {
		return d
	}
	return e
}

// Range returns constants between which d lies, ends included. They are
// -Unbounded and Unbounded where nothing is known.
func (d Dim) Range() (low, high int) {
	low, high = d.constant, d.constant
	for t := d.terms; !isNil(t); t = t.Value().rest {
		lo, hi := t.Value().coef, t.Value().coef
		for f := t.Value().product; !isNil(f); f = f.Value().rest {
			a, b := f.Value().atom.interval()
			p, q, r, s := mulInts(lo, a), mulInts(lo, b), mulInts(hi, a), mulInts(hi, b)
			lo, hi = min(p, q, r, s), max(p, q, r, s)
		}
		low, high = -addInts(-low, -lo), addInts(high, hi)
	}
	return low, high
}

func (a Atom) interval() (low, high int) {
	aLow, aHigh := a.A.Range()
	bLow, bHigh := a.B.Range()
	switch a.Kind {
	case Symbol:
		return 0, aHigh
	case Variable:
		return 0, max(addInts(aHigh, -1), 0)
	case Remainder:
		return 0, max(addInts(bHigh, -1), 0)
	case Least:
		return min(aLow, bLow), min(aHigh, bHigh)
	case Greatest:
		return max(aLow, bLow), max(aHigh, bHigh)
	}
	over := func(x, y int) int {
		if x == Unbounded || x == -Unbounded {
			return x
		}
		return floorDiv(x, max(y, 1))
	}
	low, high = min(over(aLow, bLow), over(aLow, bHigh)), max(over(aHigh, bLow), over(aHigh, bHigh))
	if bLow <= 0 {
		return min(low, 0), max(high, 0)
	}
	return low, high
}

// NonNegative reports whether d is provably at least 0 wherever its variables are in range.
func (d Dim) NonNegative() bool {
	if low, _ := d.Range(); low >= 0 || isNil(d.terms) {
		return low >= 0
	}
	if d.Vars() == 0 {
		return d.nonNegativeByOperands()
	}
	least, ok := d.extremum(d.Vars(), false)
	return ok && least.NonNegative()
}

// nonNegativeByOperands uses what intervals forget: that min(a,b) is at most a, and max(a,b) at least a.
func (d Dim) nonNegativeByOperands() bool {
	if d.depth() > 3 { // each level doubles the search
		return false
	}
	for m := range d.varying() {
		if a := m.product.Value().atom; m.degree() == 1 && (a.Kind == Least && m.coef < 0 || a.Kind == Greatest && m.coef > 0) {
			rest := d.Sub(m.dim())
			return rest.Add(a.A.Times(m.coef)).NonNegative() || rest.Add(a.B.Times(m.coef)).NonNegative()
		}
	}
	return false
}

func (d Dim) depth() (n int) {
	for a := range d.Atoms() {
		if a.Kind == Least || a.Kind == Greatest {
			n++
		}
	}
	return n
}

// extremum returns an upper or a lower bound of d over all values of the given
// variables, as an expression of the rest. It is exact where d is linear in them.
func (d Dim) extremum(over VarSet, upper bool) (Dim, bool) {
	bound := Const(d.constant)
	for m := range d.varying() {
		if m.product.Value().vars&over == 0 {
			bound = bound.Add(m.dim())
			continue
		}
		scale, moving, degree := Const(m.coef), Atom{}, 0
		for a := range m.factors() {
			if a.Vars()&over == 0 {
				scale = scale.Mul(a.Dim())
			} else {
				moving, degree = a, degree+1
			}
		}
		low, high := scale.Range()
		if degree > 1 || low < 0 && high > 0 {
			return Dim{}, false
		}
		end, ok := moving.extremum(over, upper == (low >= 0))
		if !ok {
			return Dim{}, false
		}
		bound = bound.Add(scale.Mul(end))
	}
	return bound, true
}

func (a Atom) extremum(over VarSet, upper bool) (Dim, bool) {
	switch {
	case a.Kind == Variable && upper:
		return a.A.Plus(-1), true
	case a.Kind == Remainder && upper:
		return a.B.Plus(-1), a.B.Vars()&over == 0
	case a.Kind == Variable || a.Kind == Remainder:
		return Dim{}, true
	}
	x, okX := a.A.extremum(over, upper)
	y, okY := a.B.extremum(over, upper)
	return a.Kind.apply(x, y), okX && okY && (a.Kind != Quotient || y == a.B)
}
