package vmath

import "github.com/weft-tensor/weft/codegen/internal/ir"

// Rem returns the exact remainder of x/y, with x's sign.
func Rem(b *ir.Builder, x, y ir.Value) ir.Value {
	c := calcFor(b, x)
	rest, divisor := c.abs(x), c.abs(y)
	long := c.Op(ir.LessEqual, c.num(pow2(c.fraction)), c.div(rest, divisor))
	rest = c.rarely(long, []ir.Value{rest}, func() []ir.Value { return []ir.Value{c.shorten(rest, divisor)} })[0]
	return c.withSignOf(x, c.takeAway(rest, divisor))
}

// takeAway is the remainder of two magnitudes whose quotient a float holds exactly.
func (c calc) takeAway(rest, unit ir.Value) ir.Value {
	left := c.fma(c.neg(c.Op(ir.Trunc, c.div(rest, unit))), unit, rest)
	left = c.Select(c.less(left, c.num(0)), c.add(left, unit), left) // the quotient was rounded up
	return c.Select(c.less(rest, unit), rest, left)
}

// shorten does long division until one digit is left. Each unit is the divisor
// times the power of 2 that brings it within a digit of what remains.
func (c calc) shorten(rest, divisor ir.Value) ir.Value {
	digitBits := c.fraction - 2
	normal := c.Select(c.less(divisor, c.num(1)), c.mul(divisor, c.num(pow2(c.fraction))), divisor)
	significand := c.Op(ir.And, c.toBits(normal), c.word(1<<c.fraction-1))
	digits := (2*c.bias+c.fraction)/(digitBits-1) + 1
	return c.Loop(c.Int(0), c.Int(digits), 1, []ir.Value{rest}, func(_ ir.Value, vars []ir.Value) []ir.Value {
		level := c.fromBits(c.Op(ir.Or, c.toBits(c.Op(ir.And, vars[0], c.inf())), significand))
		return []ir.Value{c.takeAway(vars[0], c.Op(ir.MaxOr, c.mul(level, c.num(pow2(-digitBits))), divisor))}
	})[0]
}
