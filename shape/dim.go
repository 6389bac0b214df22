// Package shape holds the arithmetic of tensor sizes and indices.
//
// One algebra serves both. A Dim is a polynomial with integer coefficients over
// symbols, whose values arrive with a run, and over loop variables, whose
// ranges are known. Dims are kept in one canonical form, so == compares them.
package shape

import (
	"cmp"
	"iter"
	"math"
	"math/bits"
	"slices"
	"unique"
)

// A Dim is a size or an index: a constant, or an expression such as 2*n+1. The
// zero value is the constant 0. Constant arithmetic saturates and never wraps.
type Dim struct {
	constant int
	terms    unique.Handle[term]
}

// A term is a cell of an interned list, sorted by product.
type term struct {
	coef    int
	product unique.Handle[factor]
	rest    unique.Handle[term]
	vars    VarSet // of this term and the rest
	weight  int    // likewise; see Dim.weight
	hash    uint64 // likewise
}

// A factor is a cell of an interned list, sorted by atom.
type factor struct {
	atom      Atom
	low, high int // of the atom
	rest      unique.Handle[factor]
	vars      VarSet // of this factor and the rest
	weight    int    // likewise
	hash      uint64 // likewise
}

// An Atom is a factor that the polynomial cannot look into.
type Atom struct {
	Kind Kind
	Name string // of a Symbol; a Float's constant
	ID   int    // of a Variable; a Float's operation; on a Symbol, marks it as Measured
	A, B Dim    // the operands; A is a Symbol's upper bound or a Variable's extent, and a Symbol's B is the compiler's guess, if any
}

// A Kind says what an Atom is.
type Kind uint8

// The kinds of atom.
const (
	Symbol Kind = iota
	Variable
	Quotient
	Remainder
	Least
	Greatest
	Stretched // B if A is 1, and otherwise A
	Float     // a step of floating-point arithmetic; see [Real]
)

// A VarSet has bit i set for the variable with ID i.
type VarSet uint64

// Unbounded is the upper bound of a symbol that has none.
const Unbounded = math.MaxInt

// Const returns a constant.
func Const(n int) Dim { return Dim{constant: n} }

// Sym returns a size that is known only when a program runs. Symbols with one
// name have one value, which is never negative.
func Sym(name string) Dim { return Bounded(name, Unbounded) }

// Bounded returns a symbol whose value is at most limit.
func Bounded(name string, limit int) Dim {
	return Atom{Kind: Symbol, Name: name, A: Const(limit)}.Dim()
}

// Var returns a loop variable that runs from 0 up to extent. Its id is below 64.
func Var(id int, extent Dim) Dim { return Atom{Kind: Variable, ID: id, A: extent}.Dim() }

// Dim returns the atom as an expression.
func (a Atom) Dim() Dim { return monomial{1, prepend(a, unique.Handle[factor]{})}.dim() }

// Vars returns the variables that a depends on.
func (a Atom) Vars() VarSet {
	if a.Kind == Variable {
		return 1 << a.ID
	}
	return a.A.Vars() | a.B.Vars()
}

// Int returns d's value if it is a constant, and otherwise 0 and false.
func (d Dim) Int() (int, bool) {
	if !isNil(d.terms) {
		return 0, false
	}
	return d.constant, true
}

// ConstantTerm returns the term of d that has no atom.
func (d Dim) ConstantTerm() int { return d.constant }

// Is reports whether d is the constant n.
func (d Dim) Is(n int) bool { return d == Const(n) }

// Atom returns the atom that d is, if d is nothing more.
func (d Dim) Atom() (Atom, bool) {
	if d.constant != 0 || isNil(d.terms) {
		return Atom{}, false
	}
	t := d.terms.Value()
	f := t.product.Value()
	return f.atom, t.coef == 1 && isNil(t.rest) && isNil(f.rest)
}

// Vars returns the variables that d depends on.
func (d Dim) Vars() VarSet {
	if isNil(d.terms) {
		return 0
	}
	return d.terms.Value().vars
}

// weight counts d's atoms as if it were written out. Operands are shared, so that can be exponential in its memory.
func (d Dim) weight() int {
	if isNil(d.terms) {
		return 0
	}
	return d.terms.Value().weight
}

// heavy is the weight past which a walk takes the trouble to visit shared operands once.
const heavy = 64

// Add returns d + e.
func (d Dim) Add(e Dim) Dim {
	switch {
	case isNil(e.terms):
		return d.Plus(e.constant)
	case isNil(d.terms):
		return e.Plus(d.constant)
	}
	var room [inline]monomial
	return sum(e.monomials(d.monomials(room[:0])))
}

// Sub returns d - e.
func (d Dim) Sub(e Dim) Dim { return d.Add(e.Times(-1)) }

// Mul returns d * e.
func (d Dim) Mul(e Dim) Dim {
	switch {
	case isNil(e.terms):
		return d.Times(e.constant)
	case isNil(d.terms):
		return e.Times(d.constant)
	}
	var room [inline]monomial
	return sum(d.products(e, room[:0]))
}

// products appends the monomials of d * e to a list.
func (d Dim) products(e Dim, products []monomial) []monomial {
	var left, right [inline]monomial
	ys := e.monomials(right[:0])
	for _, x := range d.monomials(left[:0]) {
		for _, y := range ys {
			products = append(products, monomial{mulInts(x.coef, y.coef), merge(x.product, y.product)})
		}
	}
	return products
}

// Plus returns d + n.
func (d Dim) Plus(n int) Dim { return Dim{addInts(d.constant, n), d.terms} }

// Times returns d * n.
func (d Dim) Times(n int) Dim {
	if n == 1 || isNil(d.terms) {
		return Dim{mulInts(d.constant, n), d.terms}
	}
	var room [inline]monomial
	scaled := d.monomials(room[:0])
	for i := range scaled {
		scaled[i].coef = mulInts(scaled[i].coef, n)
	}
	return sum(scaled)
}

// A monomial is a term out of its list. The constant has no product.
type monomial struct {
	coef    int
	product unique.Handle[factor]
}

func (m monomial) dim() Dim { return sum([]monomial{m}) }

func (m monomial) factors() iter.Seq[Atom] {
	return func(yield func(Atom) bool) {
		for f := m.product; !isNil(f) && yield(f.Value().atom); {
			f = f.Value().rest
		}
	}
}

func (m monomial) degree() (n int) {
	for range m.factors() {
		n++
	}
	return n
}

// varying yields every monomial of d but the constant.
func (d Dim) varying() iter.Seq[monomial] {
	return func(yield func(monomial) bool) {
		for t := d.terms; !isNil(t) && yield(monomial{t.Value().coef, t.Value().product}); {
			t = t.Value().rest
		}
	}
}

// inline is how many monomials a list may have before it leaves the stack.
const inline = 16

// monomials appends those of d to a list, the constant last.
func (d Dim) monomials(list []monomial) []monomial {
	for m := range d.varying() {
		list = append(list, m)
	}
	if d.constant != 0 {
		list = append(list, monomial{coef: d.constant})
	}
	return list
}

// sum puts monomials in canonical form. It reorders its argument.
func sum(list []monomial) (d Dim) {
	slices.SortFunc(list, func(x, y monomial) int { return compareProducts(y.product, x.product) })
	for i := 0; i < len(list); {
		m := list[i]
		for i++; i < len(list) && list[i].product == m.product; i++ {
			m.coef = addInts(m.coef, list[i].coef)
		}
		if isNil(m.product) {
			d.constant = m.coef
		} else if m.coef != 0 {
			d.terms = prependTerm(m, d)
		}
	}
	return d
}

func merge(x, y unique.Handle[factor]) unique.Handle[factor] {
	switch {
	case isNil(x):
		return y
	case isNil(y):
		return x
	case compareAtoms(x.Value().atom, y.Value().atom) > 0:
		x, y = y, x
	}
	return prepend(x.Value().atom, merge(x.Value().rest, y))
}

func isNil[T comparable](h unique.Handle[T]) bool { return h == unique.Handle[T]{} }

// The order is structural, so that text and code are the same in every process.

func compareProducts(x, y unique.Handle[factor]) int {
	switch {
	case x == y:
		return 0
	case isNil(x):
		return 1
	case isNil(y):
		return -1
	}
	f, g := x.Value(), y.Value()
	if order := compareAtoms(f.atom, g.atom); order != 0 {
		return order
	}
	return compareProducts(f.rest, g.rest)
}

func compareAtoms(x, y Atom) int {
	if order := cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.ID, y.ID), cmp.Compare(x.Name, y.Name)); order != 0 {
		return order
	}
	if order := compare(x.A, y.A); order != 0 {
		return order
	}
	return compare(x.B, y.B)
}

func compare(d, e Dim) int {
	if d.terms == e.terms {
		return cmp.Compare(d.constant, e.constant)
	}
	if order := cmp.Compare(max(d.weight(), heavy), max(e.weight(), heavy)); order != 0 { // which saves a long descent
		return order
	}
	var left, right [inline]monomial
	return slices.CompareFunc(Dim{terms: d.terms}.monomials(left[:0]), Dim{terms: e.terms}.monomials(right[:0]), func(x, y monomial) int {
		return cmp.Or(compareProducts(x.product, y.product), cmp.Compare(x.coef, y.coef))
	})
}

// Saturated values stay saturated, so that they can stand for the infinities.

func addInts(x, y int) int {
	switch total := x + y; {
	case x == math.MaxInt || y == math.MaxInt || x > 0 && y > 0 && total < 0:
		return math.MaxInt
	case x == -math.MaxInt || y == -math.MaxInt || x < 0 && y < 0 && (total >= 0 || total == math.MinInt):
		return -math.MaxInt
	default:
		return total
	}
}

func mulInts(x, y int) int {
	high, low := bits.Mul(uint(max(x, -x)), uint(max(y, -y)))
	if high != 0 || low > math.MaxInt {
		low = math.MaxInt
	}
	if (x < 0) != (y < 0) {
		return -int(low)
	}
	return int(low)
}
