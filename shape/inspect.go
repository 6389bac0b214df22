package shape

import (
	"iter"
	"slices"
)

// Terms yields each term of d as a coefficient and its factors. The constant, if
// it is not 0, comes last and has no factors.
func (d Dim) Terms() iter.Seq2[int, []Atom] {
	return func(yield func(int, []Atom) bool) {
		var room [inline]monomial
		for _, m := range d.monomials(room[:0]) {
			if !yield(m.coef, slices.Collect(m.factors())) {
				return
			}
		}
	}
}

// Atoms yields every atom in d, operands included, and may repeat one.
func (d Dim) Atoms() iter.Seq[Atom] {
	return func(yield func(Atom) bool) { d.walk(yield) }
}

func (d Dim) walk(yield func(Atom) bool) bool {
	for t := d.terms; !isNil(t); t = t.Value().rest {
		for f := t.Value().product; !isNil(f); f = f.Value().rest {
			if a := f.Value().atom; !yield(a) || a.Kind > Variable && (!a.A.walk(yield) || !a.B.walk(yield)) {
				return false
			}
		}
	}
	return true
}

// Substitute replaces each symbol and variable by what replace returns for it, and simplifies.
func (d Dim) Substitute(replace func(Atom) Dim) Dim {
	if isNil(d.terms) {
		return d
	}
	var room [inline]monomial
	parts := append(room[:0], monomial{coef: d.constant})
	for t := d.terms; !isNil(t); t = t.Value().rest {
		product := Const(1)
		for f := t.Value().product; !isNil(f); f = f.Value().rest {
			if a := f.Value().atom; a.Kind <= Variable {
				product = product.Mul(replace(a))
			} else {
				product = product.Mul(a.Kind.apply(a.A.Substitute(replace), a.B.Substitute(replace)))
			}
		}
		from := len(parts)
		parts = product.monomials(parts)
		for i := range parts[from:] {
			parts[from+i].coef = mulInts(parts[from+i].coef, t.Value().coef)
		}
	}
	return sum(parts)
}

// Replace returns d with the variable v replaced by value.
func (d Dim) Replace(v, value Dim) Dim {
	if d.Vars()&v.Vars() == 0 {
		return d
	}
	return d.Substitute(func(a Atom) Dim {
		if a.Kind == Variable && a.Vars() == v.Vars() {
			return value
		}
		return a.Dim()
	})
}

func (k Kind) apply(a, b Dim) Dim {
	switch k {
	case Quotient:
		return a.Div(b)
	case Remainder:
		return a.Mod(b)
	}
	return a.extreme(k, b)
}

// Eval returns d's value, given that of each symbol and variable. It does not allocate.
func (d Dim) Eval(value func(Atom) int) int {
	total := d.constant
	for t := d.terms; !isNil(t); t = t.Value().rest {
		product := t.Value().coef
		for f := t.Value().product; !isNil(f); f = f.Value().rest {
			product = mulInts(product, f.Value().atom.eval(value))
		}
		total = addInts(total, product)
	}
	return total
}

func (a Atom) eval(value func(Atom) int) int {
	if a.Kind <= Variable {
		return value(a)
	}
	return a.Kind.eval(a.A.Eval(value), a.B.Eval(value))
}

func (k Kind) eval(x, y int) int {
	switch k {
	case Quotient:
		return floorDiv(x, y)
	case Remainder:
		return x - y*floorDiv(x, y)
	case Least:
		return min(x, y)
	}
	return max(x, y)
}

// Stride returns how much d grows when the variable v grows by one. It fails if
// that depends on any variable.
func (d Dim) Stride(v Dim) (Dim, bool) {
	var room [inline]monomial
	parts := room[:0]
	for t := d.terms; !isNil(t) && t.Value().vars&v.Vars() != 0; t = t.Value().rest {
		if product := t.Value().product; product.Value().vars&v.Vars() != 0 {
			rest, ok := cancel(product, v.terms.Value().product)
			if !ok || !isNil(rest) && rest.Value().vars != 0 {
				return Dim{}, false
			}
			parts = append(parts, monomial{t.Value().coef, rest})
		}
	}
	return sum(parts), true
}

// Extent returns the extent of the variable d.
func (d Dim) Extent() Dim {
	a, _ := d.Atom()
	return a.A
}

// Symbols returns the symbols in the given expressions, each once, in order of appearance.
func Symbols(dims ...Dim) (symbols []Atom) {
	for _, d := range dims {
		for a := range d.Atoms() {
			if a.Kind == Symbol && !slices.Contains(symbols, a) {
				symbols = append(symbols, a)
			}
		}
	}
	return symbols
}
