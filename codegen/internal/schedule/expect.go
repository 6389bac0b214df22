package schedule

import (
	"cmp"
	"maps"
	"math"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// expectations replace symbols by others of the same names, which have other estimates or bounds.
type expectations map[shape.Atom]shape.Dim

// with scales the symbols of a loop's extent alike, so that its estimate comes near a target.
func (e expectations) with(v shape.Dim, target int) expectations {
	scaled, symbols := maps.Clone(e), shape.Symbols(v.Extent())
	factor := math.Pow(float64(target)/float64(max(kernel.Estimate(e.in(v.Extent())), 1)), 1/float64(len(symbols)))
	for _, symbol := range symbols {
		estimate := float64(kernel.Estimate(e.in(symbol.Dim())))
		scaled[symbol] = kernel.Expecting(symbol, max(int(math.Round(estimate*factor)), 1))
	}
	return scaled
}

func (e expectations) atLeast(v shape.Dim, target int) expectations {
	if kernel.Estimate(e.in(v.Extent())) >= target {
		return e
	}
	return e.with(v, target)
}

// bounded lets the algebra know that a symbol is at most a limit.
func (e expectations) bounded(symbol shape.Atom, limit int) expectations {
	replacement, _ := e.in(symbol.Dim()).Atom()
	replacement.A = replacement.A.Min(shape.Const(limit))
	known := maps.Clone(e)
	known[symbol] = replacement.Dim()
	return known
}

func (e expectations) inverse() expectations {
	inverse := expectations{}
	for symbol, replacement := range e {
		atom, _ := replacement.Atom()
		inverse[atom] = symbol.Dim()
	}
	return inverse
}

// in applies the replacements to d.
func (e expectations) in(d shape.Dim) shape.Dim {
	if len(e) == 0 {
		return d
	}
	return kernel.MapSymbols(d, func(symbol shape.Atom) shape.Dim { return cmp.Or(e[symbol], symbol.Dim()) })
}

func (e expectations) inAll(dims []shape.Dim) []shape.Dim { return shape.Index(dims).Map(e.in) }

func (e expectations) inKernel(k *kernel.Kernel) *kernel.Kernel {
	copied := &kernel.Kernel{Shared: e.inAll(k.Shared)}
	for _, s := range k.Stages {
		s = s.Map(e.in)
		s.Loops, s.Serial, s.Over = e.inAll(s.Loops), e.inAll(s.Serial), e.inAll(s.Over)
		for i := range s.Picks {
			s.Picks[i].Var = e.in(s.Picks[i].Var)
		}
		copied.Stages = append(copied.Stages, s)
	}
	return copied
}
