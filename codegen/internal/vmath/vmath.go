// Package vmath writes the transcendental functions in the vector IR, for F32
// and F64 on any target.
//
// Unless its comment says otherwise, a function is within 4 units in the last
// place over its whole domain, and treats NaN, infinities, signed zeros,
// overflow and underflow as C99 does. A lane's result never depends on the other
// lanes. Results may differ between targets. docs/numerics.md has the measured errors.
package vmath

import (
	"math"

	"github.com/weft-tensor/weft/codegen/internal/ir"
)

// A format describes a float type.
type format struct {
	width    int // bits in all
	fraction int // stored bits of the significand
	bias     int // of the exponent; also the largest one

	// ln2Head is ln 2 cut short, so that its product with any exponent is exact.
	ln2Head, ln2Tail float64
}

var formats = [...]format{
	ir.F32: {32, 23, 127, 0x1.62e4p-1, math.Ln2 - 0x1.62e4p-1},
	ir.F64: {64, 52, 1023, 0x1.62e42feep-1, math.Ln2 - 0x1.62e42feep-1},
}

// A series has a list of numbers for each float type, often the coefficients of
// a polynomial from the constant term up.
type series [ir.F64 + 1][]float64

// A calc writes arithmetic on one float type, and on integers of its width.
type calc struct {
	*ir.Builder
	format
	t ir.Type
}

func calcFor(b *ir.Builder, x ir.Value) calc { return calc{b, formats[b.Type(x)], b.Type(x)} }

func (c calc) num(x float64) ir.Value { return c.Float(c.t, x) }
func (c calc) word(n int64) ir.Value  { return c.Bits(c.t.Bits(), uint64(n)) }
func (c calc) inf() ir.Value          { return c.num(math.Inf(1)) }

func (c calc) add(x, y ir.Value) ir.Value       { return c.Op(ir.Add, x, y) }
func (c calc) sub(x, y ir.Value) ir.Value       { return c.Op(ir.Sub, x, y) }
func (c calc) mul(x, y ir.Value) ir.Value       { return c.Op(ir.Mul, x, y) }
func (c calc) div(x, y ir.Value) ir.Value       { return c.Op(ir.Div, x, y) }
func (c calc) mulAdd(x, y, z ir.Value) ir.Value { return c.Op(ir.MulAdd, x, y, z) }
func (c calc) fma(x, y, z ir.Value) ir.Value    { return c.Op(ir.FMA, x, y, z) }
func (c calc) abs(x ir.Value) ir.Value          { return c.Op(ir.Abs, x) }
func (c calc) neg(x ir.Value) ir.Value          { return c.Op(ir.Xor, x, c.num(math.Copysign(0, -1))) }
func (c calc) sign(x ir.Value) ir.Value         { return c.Op(ir.And, x, c.num(math.Copysign(0, -1))) }
func (c calc) less(x, y ir.Value) ir.Value      { return c.Op(ir.Less, x, y) }
func (c calc) equal(x, y ir.Value) ir.Value     { return c.Op(ir.Equal, x, y) }

func (c calc) toBits(x ir.Value) ir.Value      { return c.Typed(ir.Bitcast, c.t.Bits(), x) }
func (c calc) fromBits(n ir.Value) ir.Value    { return c.Typed(ir.Bitcast, c.t, n) }
func (c calc) shl(n ir.Value, by int) ir.Value { return c.Op(ir.Shl, n, c.word(int64(by))) }
func (c calc) shr(n ir.Value, by int) ir.Value { return c.Op(ir.ShrU, n, c.word(int64(by))) }

// atMost and atLeast clamp x, and let a NaN through.
func (c calc) atMost(x ir.Value, limit float64) ir.Value  { return c.Op(ir.MinOr, c.num(limit), x) }
func (c calc) atLeast(x ir.Value, limit float64) ir.Value { return c.Op(ir.MaxOr, c.num(limit), x) }

// tame replaces a NaN, or anything above 1, by 1.
func (c calc) tame(x ir.Value) ir.Value { return c.Op(ir.MinOr, x, c.num(1)) }

// withSignOf gives the sign of x to a magnitude.
func (c calc) withSignOf(x, magnitude ir.Value) ir.Value { return c.Op(ir.Or, magnitude, c.sign(x)) }

func (c calc) bitsOf(x float64) int64 { return int64(c.t.FloatBits(x)) }

func pow2(n int) float64 { return math.Ldexp(1, n) }

// rounder returns a number whose last place is 1. Adding it to a small x rounds
// x to a whole number, which the sum's low bits then hold.
func (c calc) rounder() float64 { return 1.5 * pow2(c.fraction) }

// polynomial evaluates s at x by Horner's rule.
func (c calc) polynomial(s series, x ir.Value) ir.Value {
	return c.horner(len(s[c.t]), x, func(power int) ir.Value { return c.num(s[c.t][power]) })
}

func (c calc) horner(terms int, x ir.Value, coefficient func(power int) ir.Value) ir.Value {
	sum := coefficient(terms - 1)
	for power := terms - 2; power >= 0; power-- {
		sum = c.mulAdd(sum, x, coefficient(power))
	}
	return sum
}

// lookup returns the entries that the low bits of index name.
func (c calc) lookup(entries []float64, index ir.Value) ir.Value {
	table := make([]uint64, len(entries))
	for i, x := range entries {
		table[i] = c.t.FloatBits(x)
	}
	return c.Table(ir.Lookup, c.t, table, index)
}

// unusual returns the mask of the lanes that are not positive, finite and
// normal. Adding 1 to the exponent takes all of those below the rest.
func (c calc) unusual(x ir.Value) ir.Value {
	return c.less(c.add(c.toBits(x), c.word(1<<c.fraction)), c.word(2<<c.fraction))
}

// rarely returns usual unless some lane of mask is true, and then what fix
// returns, which must equal usual in the other lanes.
func (c calc) rarely(mask ir.Value, usual []ir.Value, fix func() []ir.Value) []ir.Value {
	return c.If(c.Typed(ir.Any, ir.Int, mask), usual, fix)
}

// A piecewise is an F32 function made of one polynomial for each interval. The
// bits of x*scale + offset, from shift up, number the intervals.
type piecewise struct {
	low, high     float64 // the function is constant beyond these
	scale, offset float64
	shift         int
	centres       []float64   // what to subtract from x first; nil for nothing
	coefficients  [][]float64 // by power, then by interval
}

// evaluate takes an x that is not negative if p starts at 0.
func (c calc) evaluate(p *piecewise, x ir.Value) ir.Value {
	x = c.atMost(x, p.high)
	if p.low < 0 {
		x = c.atLeast(x, p.low)
	}
	index := c.toBits(c.mulAdd(x, c.num(p.scale), c.num(p.offset)))
	if p.shift > 0 {
		index = c.shr(index, p.shift)
	}
	if p.centres != nil {
		x = c.sub(x, c.lookup(p.centres, index))
	}
	return c.horner(len(p.coefficients), x, func(power int) ir.Value { return c.lookup(p.coefficients[power], index) })
}

// hasLongTables reports whether a piecewise of 32 intervals is the cheap way.
func (c calc) hasLongTables() bool { return c.t == ir.F32 && c.ISA.LookupLanes >= 32 }
