package lower

import (
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// Rules state their conditions on sizes as predicates, which are constants if the sizes are.

var always, never = shape.Const(0), shape.Const(-1)

func holds(fact bool) shape.Dim {
	if fact {
		return always
	}
	return never
}

func isNever(predicate shape.Dim) bool { return kernel.Negate(predicate).NonNegative() }

func atLeast(d shape.Dim, n int) shape.Dim { return d.Plus(-n) }

func atMost(d shape.Dim, n int) shape.Dim { return shape.Const(n).Sub(d) }

func allOf(predicates ...shape.Dim) shape.Dim {
	all := always
	for _, p := range predicates {
		switch {
		case isNever(p):
			return never
		case all == always:
			all = p
		case !p.NonNegative():
			all = all.Min(p)
		}
		if all.NonNegative() {
			all = always
		}
	}
	return all
}

func anyOf(predicates ...shape.Dim) shape.Dim {
	return kernel.Negate(allOf(shape.Index(predicates).Map(kernel.Negate)...))
}

// size returns how often the body of some loops runs.
func size(loops []shape.Dim) shape.Dim { return kernel.Extents(loops).Size() }

func isSymbolic(v shape.Dim) bool {
	_, static := v.Extent().Int()
	return !static
}

// staticLoops returns the loops whose extents are constant.
func staticLoops(loops []shape.Dim) []shape.Dim {
	return slices.DeleteFunc(slices.Clone(loops), isSymbolic)
}

// isPlausible reports whether a predicate holds at some of the sizes that users are likely to give.
func isPlausible(predicate shape.Dim) bool {
	const mostSymbols = 5 // that vary on their own; further ones vary with them
	symbols := shape.Symbols(predicate)
	places, trials := map[string]int{}, 1
	for i, symbol := range symbols {
		if i < mostSymbols {
			places[symbol.Name], trials = trials, trials*len(likelySizes)
		} else {
			places[symbol.Name] = places[symbols[i%mostSymbols].Name]
		}
	}
	for trial := range trials {
		if predicate.Eval(func(symbol shape.Atom) int {
			_, bound := symbol.A.Range()
			return min(bound, likelySizes[trial/places[symbol.Name]%len(likelySizes)])
		}) >= 0 {
			return true
		}
	}
	return false
}
