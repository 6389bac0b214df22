package shape

import (
	"slices"
	"unique"
)

// Div returns d / e, rounded down. The divisor must not be negative; if it is
// 0, which only the sizes of an empty tensor bring about, the result is unspecified.
func (d Dim) Div(e Dim) Dim {
	quotient, rest := d.divide(e)
	if whole, ok := rest.fixedQuotient(e); ok {
		return quotient.Plus(whole)
	}
	if high, _, unit := rest.digits(e); unit > 1 {
		return quotient.Add(high.Div(Const(e.constant / unit)))
	}
	if inner, ok := (Dim{terms: rest.terms}).Atom(); ok && inner.Kind == Quotient {
		return quotient.Add(inner.A.Add(inner.B.Times(rest.constant)).Div(inner.B.Mul(e)))
	}
	if inner, ok := rest.Atom(); ok && inner.Kind == Remainder {
		if ratio, left := inner.B.divide(e); left.Is(0) {
			return quotient.Add(inner.A.Div(e).Mod(ratio))
		}
	}
	return quotient.Add(Atom{Kind: Quotient, A: rest, B: e}.Dim())
}

// CeilDiv returns d / e, rounded up.
func (d Dim) CeilDiv(e Dim) Dim { return d.Add(e).Plus(-1).Div(e) }

// Mod returns d - e*d.Div(e).
func (d Dim) Mod(e Dim) Dim {
	_, rest := d.divide(e)
	if whole, ok := rest.fixedQuotient(e); ok {
		return rest.Sub(e.Times(whole))
	}
	if high, low, unit := rest.digits(e); unit > 1 {
		return high.Mod(Const(e.constant / unit)).Times(unit).Add(low)
	}
	if inner, ok := rest.Atom(); ok && inner.Kind == Remainder {
		if _, left := inner.B.divide(e); left.Is(0) {
			return inner.A.Mod(e)
		}
	}
	return Atom{Kind: Remainder, A: rest, B: e}.Dim()
}

// divide moves the terms that e's leading term divides into a quotient, so that
// d == e*quotient + rest.
func (d Dim) divide(e Dim) (quotient, rest Dim) {
	if e.Is(0) {
		return Dim{}, Dim{}
	}
	var room, kept [inline]monomial
	lead := slices.MaxFunc(e.monomials(room[:0]), func(x, y monomial) int { return x.degree() - y.degree() })
	parts := kept[:0]
	for _, m := range d.monomials(room[:0]) {
		if isNil(m.product) && isNil(lead.product) {
			parts = append(parts, monomial{coef: floorDiv(m.coef, lead.coef)})
		} else if product, ok := cancel(m.product, lead.product); ok && m.coef%lead.coef == 0 {
			parts = append(parts, monomial{m.coef / lead.coef, product})
		}
	}
	quotient = sum(parts)
	return quotient, d.Sub(quotient.Mul(e))
}

// cancel returns x / y if every factor of y is in x.
func cancel(x, y unique.Handle[factor]) (unique.Handle[factor], bool) {
	switch {
	case isNil(y):
		return x, true
	case isNil(x):
		return x, false
	case x.Value().atom == y.Value().atom:
		return cancel(x.Value().rest, y.Value().rest)
	}
	rest, ok := cancel(x.Value().rest, y)
	return prepend(x.Value().atom, rest), ok
}

// fixedQuotient returns d / e if it is the same for every value of d.
func (d Dim) fixedQuotient(e Dim) (int, bool) {
	if divisor, ok := e.Int(); ok {
		low, high := d.Range()
		return floorDiv(low, divisor), floorDiv(low, divisor) == floorDiv(high, divisor) && high != Unbounded && low != -Unbounded
	}
	if d.Is(-1) || d.Is(0) {
		return d.constant, true
	}
	return 0, d.NonNegative() && e.Sub(d).Plus(-1).NonNegative()
}

// digits finds a factor of the constant e for which d == unit*high + low, with
// low between 0 and unit. Then low has no part in the quotient.
func (d Dim) digits(e Dim) (high, low Dim, unit int) {
	divisor, ok := e.Int()
	if !ok {
		return high, low, 0
	}
	for m := range d.varying() {
		if unit = gcd(divisor, max(m.coef, -m.coef)); unit > 1 {
			high, low = d.divide(Const(unit))
			if carry, ok := low.fixedQuotient(Const(unit)); ok {
				return high.Plus(carry), low.Plus(-carry * unit), unit
			}
		}
	}
	return high, low, 0
}

// recombine replaces e*(x/e) + x%e by x wherever that leaves fewer divisions.
// Offsets need it, because a reshape takes an index apart and strides put it together again.
func (d Dim) recombine() Dim {
	for m := range d.varying() {
		for a := range m.factors() {
			if a.Kind != Remainder {
				continue
			}
			scale, _ := cancel(m.product, prepend(a, unique.Handle[factor]{}))
			change := a.A.Sub(a.B.Mul(a.A.Div(a.B))).Sub(a.Dim())
			if whole := d.Add(change.Mul(monomial{m.coef, scale}.dim())); whole.divisions() < d.divisions() {
				return whole.recombine()
			}
		}
	}
	return d
}

func (d Dim) divisions() (n int) {
	for a := range d.Atoms() {
		if a.isDivision() {
			n++
		}
	}
	return n
}

func gcd(x, y int) int {
	for y != 0 {
		x, y = y, x%y
	}
	return x
}

func floorDiv(x, y int) int {
	switch {
	case y == 0:
		return 0
	case x%y != 0 && (x < 0) != (y < 0):
		return x/y - 1
	}
	return x / y
}
