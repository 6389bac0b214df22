package reference

import (
	"math"

	"github.com/weft-tensor/weft/graph"
)

// The errors allowed, in ulps.
const (
	reciprocalULPs     = 2
	transcendentalULPs = 4
	libraryULPs        = 2 // package math's own, which matter only in float64
)

// normalCDFError is absolute. It is the stated bound in float32, which keeps no relative one.
const normalCDFError = 3e-7

// The functions that rise or fall throughout their domain.
var (
	correctlyRounded = map[graph.Op]func(float64) float64{
		graph.Floor: math.Floor, graph.Ceil: math.Ceil, graph.Trunc: math.Trunc, graph.Round: math.RoundToEven,
		graph.Sqrt: math.Sqrt,
	}
	approximated = map[graph.Op]func(float64) float64{
		graph.Exp: exp, graph.Expm1: math.Expm1, graph.Log: log, graph.Log1p: math.Log1p,
		graph.Tanh: math.Tanh, graph.Erf: math.Erf,
		graph.Rsqrt:     func(x float64) float64 { return 1 / math.Sqrt(x) },
		graph.Sigmoid:   func(x float64) float64 { return exp(min(x, 0)) / (1 + exp(-math.Abs(x))) },
		graph.NormalCDF: func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 },
	}
)

// exp and log keep clear of the ends of the range, where package math's assembly versions are inexact.

func exp(x float64) float64 {
	if x > 700 {
		return math.Exp(x-16) * math.Exp(16)
	}
	return math.Exp(x)
}

func log(x float64) float64 {
	if x < 0x1p-1000 {
		return math.Log(x*0x1p64) - 64*math.Ln2
	}
	return math.Log(x)
}

func (s *step) floatFunction() func(a, b, c cell) cell {
	f := formatOf(s.DType)
	if len(s.args) == 1 {
		apply := s.unary(f)
		return func(a, _, _ cell) cell { return apply(a.float()).cell() }
	}
	if s.Op == graph.Rem {
		s.out.liberties |= s.args[0].zeroLiberty()
	}
	return func(a, b, c cell) cell {
		switch x, y := a.float(), b.float(); s.Op {
		case graph.Add:
			return f.round(s.add(x, y)).cell()
		case graph.Sub:
			return f.round(s.add(x, number{-y.x, y.bound})).cell()
		case graph.Mul:
			return s.mul(f, x, y).cell()
		case graph.MulAdd:
			return f.round(s.add(s.mul(f, x, y), c.float())).cell()
		case graph.Div:
			return s.div(f, x, y).cell()
		case graph.Rem:
			rest := number{x: math.Mod(x.x, y.x)}
			if x.bound+y.bound != 0 { // it jumps
				rest = rest.lost()
			}
			return rest.cell()
		case graph.Pow:
			return s.pow(f, x, y).cell()
		default:
			return extreme(s.Op, x, y).cell()
		}
	}
}

func (s *step) unary(f format) func(number) number {
	switch s.Op {
	case graph.Neg:
		return func(a number) number { return number{-a.x, a.bound} }
	case graph.Abs:
		return func(a number) number { return number{math.Abs(a.x), a.bound} }
	case graph.Sin:
		return func(a number) number { return wave(f, math.Sin, a) }
	case graph.Cos:
		return func(a number) number { return wave(f, math.Cos, a) }
	}
	if exact, ok := correctlyRounded[s.Op]; ok {
		if s.Op != graph.Sqrt { // a bound around 0 leaves the sign of the result open
			s.out.liberties |= s.args[0].zeroLiberty()
		}
		return func(a number) number { return f.round(monotone(exact, a)) }
	}
	function := approximated[s.Op]
	return func(a number) number {
		ulps := transcendentalULPs + f.own(libraryULPs)
		switch {
		case s.Op == graph.Rsqrt && s.signless(a):
			return number{x: function(a.x)}.lost()
		case s.Op == graph.NormalCDF && s.DType == graph.Float64:
			ulps += 2 * min(a.x*a.x, 40*40) // from rounding x/√2 here
		case s.Op == graph.NormalCDF && finite(a.x):
			y := monotone(function, a)
			return f.round(number{y.x, y.bound + normalCDFError})
		case s.Op == graph.Exp && s.Args[0].Op == graph.Sub && finite(a.x): // a softmax may be rescaled in steps
			a.bound += f.ulp(a.x)
			ulps *= 2
		}
		return f.approximate(monotone(function, a), ulps)
	}
}

// zeroLiberty returns eitherZero if some element's bound reaches 0.
func (t *Tensor) zeroLiberty() liberty {
	for _, c := range t.cells {
		if c.float().overlaps(number{}) {
			return eitherZero
		}
	}
	return 0
}

// own converts ulps of a float64, in which this package computes, to f's.
func (f format) own(ulps float64) float64 { return ulps * 0x1p-52 / f.epsilon }

// signless reports whether a is a zero that may have either sign.
func (s *step) signless(a number) bool { return a.x == 0 && s.out.liberties&eitherZero != 0 }

func monotone(function func(float64) float64, a number) number {
	if a.bound == 0 {
		return number{x: function(a.x)}
	}
	return between(function(a.x), function(a.low()), function(a.high()))
}

func wave(f format, function func(float64) float64, a number) number {
	if !finite(a.x) {
		return number{x: math.NaN()}
	}
	reduction := min(math.Abs(a.x)*0x1p-80, 0x1p-50) // package math's error in taking off multiples of π
	return f.approximate(number{function(a.x), a.bound + reduction}, transcendentalULPs+f.own(libraryULPs))
}

// add leaves its result to be rounded.
func (s *step) add(a, b number) number {
	sum := number{a.x + b.x, a.bound + b.bound}
	switch {
	case !finite(sum.bound), math.IsNaN(sum.x) && s.out.liberties&masked != 0 && (math.IsInf(a.x, -1) || math.IsInf(b.x, -1)):
		return sum.lost()
	case !finite(a.x) || !finite(b.x):
		return number{x: sum.x}
	}
	return sum
}

func (s *step) mul(f format, a, b number) number {
	p := a.x * b.x
	if !finite(a.x) || !finite(b.x) {
		return s.notFinite(p, a, b)
	}
	bound := math.Abs(a.x)*b.bound + math.Abs(b.x)*a.bound + a.bound*b.bound
	if f.dtype == graph.Float64 {
		bound += math.Abs(math.FMA(a.x, b.x, -p))
	}
	if math.Abs(p) < f.normal && (a.x != 0 || a.bound > 0) && (b.x != 0 || b.bound > 0) {
		bound += f.ulp(0)
	}
	if p == 0 && a.bound+b.bound > 0 {
		s.out.liberties |= eitherZero
	}
	return f.roundOrNot(number{p, bound})
}

// notFinite bounds the product p of two factors, of which one is infinite or NaN.
func (s *step) notFinite(p float64, a, b number) number {
	if math.IsInf(a.x, 0) || math.IsInf(b.x, 0) {
		s.out.liberties |= infiniteFactor
	}
	if a.overlaps(number{}) || b.overlaps(number{}) || s.out.liberties&masked != 0 && (a.x == 0 || b.x == 0) {
		return number{x: p}.lost()
	}
	return number{x: p}
}

func (s *step) div(f format, a, b number) number {
	q := a.x / b.x
	switch {
	case b.overlaps(number{}) || s.signless(b):
		return number{x: f.nearest(q)}.lost()
	case b.x == 0 || !finite(a.x) || math.IsNaN(b.x):
		return s.notFinite(q, a, number{x: 1 / b.x})
	case math.IsInf(b.x, 0) || a == number{}:
		if a.bound > 0 {
			s.out.liberties |= eitherZero
		}
		return number{x: q}
	}
	bound := (a.bound + math.Abs(q)*b.bound) / (math.Abs(b.x) - b.bound)
	if fraction, _ := math.Frexp(b.x); math.Abs(fraction) != 0.5 || bound > 0 || math.Abs(q) < f.normal {
		bound += reciprocalULPs * f.ulp(math.Abs(q)+bound)
	}
	return f.roundOrNot(number{q, bound})
}

func (s *step) pow(f format, a, b number) number {
	p := number{x: math.Pow(a.x, b.x)}
	if a.overlaps(number{}) || s.signless(a) && b.x < 0 || b.bound > 0 && (a.x <= 0 || !finite(a.x)) {
		return f.round(p.lost())
	}
	if a.bound+b.bound > 0 { // it is monotone in each operand, so its extremes lie at corners
		p = between(p.x, math.Pow(a.low(), b.low()), math.Pow(a.high(), b.high()))
		p.bound = max(p.bound, between(p.x, math.Pow(a.low(), b.high()), math.Pow(a.high(), b.low())).bound)
	}
	own := libraryULPs + math.Abs(b.x) + math.Abs(log(math.Abs(a.x))) // math.Pow squares repeatedly
	if !finite(own) || p.x == 0 {
		own = 0
	}
	return f.approximate(p, transcendentalULPs+f.own(min(own, 0x1p24)))
}

func extreme(op graph.Op, a, b number) number {
	if op == graph.Min {
		r := extreme(graph.Max, number{-a.x, a.bound}, number{-b.x, b.bound})
		return number{-r.x, r.bound}
	}
	switch bound := max(a.bound, b.bound); {
	case bound == 0 || !finite(bound) || a.overlaps(b):
		return number{max(a.x, b.x), bound}
	case a.x > b.x || math.IsNaN(a.x):
		return a
	}
	return b
}
