package fft

import "github.com/weft-tensor/weft/ops"

// A term is a tensor or its negation. The sign costs nothing, since the sum or the product that takes the term absorbs it.
type term struct {
	ops.Tensor
	negated bool
}

func (a term) neg() term { return term{a.Tensor, !a.negated} }

func (a term) plus(b term) term {
	switch {
	case a.negated == b.negated:
		return term{a.Add(b.Tensor), a.negated}
	case a.negated:
		return term{Tensor: b.Sub(a.Tensor)}
	}
	return term{Tensor: a.Sub(b.Tensor)}
}

func (a term) scaled(factor float64) term {
	if a.negated {
		factor = -factor
	}
	return term{Tensor: a.Mul(factor)}
}

func (a term) times(b term) term { return term{a.Mul(b.Tensor), a.negated != b.negated} }

func (a term) value() ops.Tensor {
	if a.negated {
		return a.Neg()
	}
	return a.Tensor
}

// A pair is a tensor of complex numbers, as its two parts.
type pair struct{ re, im term }

func pairOf(re, im ops.Tensor) pair { return pair{term{Tensor: re}, term{Tensor: im}} }

// split takes apart an axis of size 2.
func split(t ops.Tensor, axis int) pair { return pairOf(t.At(axis, 0), t.At(axis, 1)) }

func (a pair) join(axis int) ops.Tensor { return ops.Stack(axis, a.re.value(), a.im.value()) }

// view applies a linear function to both parts.
func (a pair) view(f func(ops.Tensor) ops.Tensor) pair {
	return pair{term{f(a.re.Tensor), a.re.negated}, term{f(a.im.Tensor), a.im.negated}}
}

func (a pair) plus(b pair) pair           { return pair{a.re.plus(b.re), a.im.plus(b.im)} }
func (a pair) minus(b pair) pair          { return pair{a.re.plus(b.re.neg()), a.im.plus(b.im.neg())} }
func (a pair) conj() pair                 { return pair{a.re, a.im.neg()} }
func (a pair) timesI() pair               { return pair{a.im.neg(), a.re} }
func (a pair) scaled(factor float64) pair { return pair{a.re.scaled(factor), a.im.scaled(factor)} }

// narrow takes some places of axis 1.
func (a pair) narrow(start, count int) pair {
	return a.view(func(t ops.Tensor) ops.Tensor { return t.Narrow(1, start, count) })
}

func (a pair) times(b pair) pair {
	return pair{a.re.times(b.re).plus(a.im.times(b.im).neg()), a.re.times(b.im).plus(a.im.times(b.re))}
}

// twiddled multiplies by root(k, n).
func (a pair) twiddled(k, n int) pair {
	if 4*k%n == 0 {
		for range 3 * (4 * k / n) % 4 {
			a = a.timesI()
		}
		return a
	}
	w := root(k, n)
	return a.scaled(real(w)).plus(a.timesI().scaled(imag(w)))
}

// butterfly writes out the transform of a few numbers.
func butterfly(x []pair) []pair {
	n := len(x)
	p := leastFactor(n)
	power := p
	for n%(power*p) == 0 {
		power *= p
	}
	switch {
	case n == 2:
		return []pair{x[0].plus(x[1]), x[0].minus(x[1])}
	case n == p:
		return primeButterfly(x)
	case power < n:
		return factoredButterfly(x, power, true)
	case n%8 == 0:
		return factoredButterfly(x, 4, false)
	}
	return factoredButterfly(x, p, false)
}

// factoredButterfly takes transforms of length a, and then of length len(x)/a. If those are
// coprime, Good's order of the numbers needs no twiddles between the two.
func factoredButterfly(x []pair, a int, coprime bool) []pair {
	n, b := len(x), len(x)/a
	step, rows, y := 1, make([][]pair, a), make([]pair, n)
	if coprime {
		step = a
	}
	for j := range b {
		column := make([]pair, a)
		for i := range column {
			column[i] = x[(i*b+j*step)%n]
		}
		for i, z := range butterfly(column) {
			if !coprime {
				z = z.twiddled(i*j, n)
			}
			rows[i] = append(rows[i], z)
		}
	}
	for i, row := range rows {
		rows[i] = butterfly(row)
	}
	for k := range y {
		if y[k] = rows[k%a][k/a]; coprime {
			y[k] = rows[k%a][k%b]
		}
	}
	return y
}

// primeButterfly takes an odd length. Places that mirror each other have the same cosines, and opposite sines.
func primeButterfly(x []pair) []pair {
	n, y := len(x), make([]pair, len(x))
	sums, differences := make([]pair, n/2+1), make([]pair, n/2+1)
	y[0] = x[0]
	for j := 1; j <= n/2; j++ {
		sums[j], differences[j] = x[j].plus(x[n-j]), x[j].minus(x[n-j]).timesI()
		y[0] = y[0].plus(sums[j])
	}
	for k := 1; k <= n/2; k++ {
		even, odd := sums[1].scaled(real(root(k, n))).plus(x[0]), differences[1].scaled(imag(root(k, n)))
		for j := 2; j <= n/2; j++ {
			w := root(j*k, n)
			even, odd = sums[j].scaled(real(w)).plus(even), differences[j].scaled(imag(w)).plus(odd)
		}
		y[k], y[n-k] = even.plus(odd), even.minus(odd)
	}
	return y
}

func leastFactor(n int) int {
	for p := 2; p <= n/p; p++ {
		if n%p == 0 {
			return p
		}
	}
	return n
}
