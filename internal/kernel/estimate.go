package kernel

import (
	"cmp"
	"math"

	"github.com/weft-tensor/weft/shape"
)

// typicalSize is what cost models take a symbol to be, unless it expects another value.
const typicalSize = 64

// largestGuess bounds the estimate of a symbolic size, so that cost models can add to it and multiply it.
const largestGuess = min(1<<40, math.MaxInt/4)

// Expecting returns a symbol that Estimate takes to be n, or to be typical if n is 0. A run knows it by its name, as before.
func Expecting(symbol shape.Atom, n int) shape.Dim {
	symbol.B = shape.Const(n)
	return symbol.Dim()
}

// Unexpecting drops the sizes that the compiler expected of d's symbols, so that those of one name are equal.
func Unexpecting(d shape.Dim) shape.Dim {
	return MapSymbols(d, func(symbol shape.Atom) shape.Dim { return Expecting(symbol, 0) })
}

// MapSymbols replaces the symbols in d, and those in its variables' extents.
func MapSymbols(d shape.Dim, replace func(symbol shape.Atom) shape.Dim) shape.Dim {
	return d.Substitute(func(a shape.Atom) shape.Dim {
		if a.Kind == shape.Variable {
			return shape.Var(a.ID, MapSymbols(a.A, replace))
		}
		return replace(a)
	})
}

// Estimate returns a size for cost models to use.
func Estimate(d shape.Dim) int {
	if n, static := d.Int(); static {
		return max(0, n)
	}
	return min(largestGuess, max(0, d.Eval(func(symbol shape.Atom) int {
		_, bound := symbol.A.Range()
		expected, _ := symbol.B.Int()
		return min(bound, cmp.Or(expected, typicalSize))
	})))
}

// Trips estimates how often the body of the given loops runs.
func Trips(loops ...shape.Dim) float64 {
	trips := 1.0
	for _, v := range loops {
		trips *= float64(Estimate(v.Extent()))
	}
	return trips
}
