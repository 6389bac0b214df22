package amd64

import (
	"math"

	"github.com/weft-tensor/weft/codegen/internal/ir"
)

// Without VNNI, bytes are multiplied by vpmaddubsw, which adds neighbouring
// products in 16 bits and saturates. It is exact if either operand is known to
// have 7 bits, and otherwise the unsigned one goes a nibble at a time. The smaller they are,
// the more steps of a chain can be added up before widening to 32 bits.

// A shortSum is the end of a chain of DotBytes, with its last steps still in 16 bits.
type shortSum struct {
	base   value   // the 32-bit sum before those steps
	digits []value // their sum, or the sums for the low and the high nibbles
	bound  int     // on the magnitude of each; negative in a chain that is promised to fit
}

// dot computes DotBytes, given bounds on the bytes. A negative largestSigned promises that the whole chain fits 16 bits.
// Each step widens its own result, which the allocator drops if only the next step wants it.
func (s *selector) dot(unsigned, signed, sum value, largest, largestSigned int) value {
	if s.vnni {
		return s.compute(instr{Class: vectorClass, Args: args{unsigned, signed, sum}, Tied: 0b100, Memory: 0b010}, detail{form: vpdpbusd})
	}
	digits := []value{unsigned}
	if 2*largest*largestSigned > math.MaxInt16 {
		digits, largest = s.nibblesOf(unsigned), 15
		s.Share(signed)
	}
	next, earlier := shortSum{base: sum, bound: 2 * max(largest, 1) * largestSigned}, s.dots[sum]
	extends := len(earlier.digits) == len(digits) && (earlier.bound < 0) == (next.bound < 0) &&
		earlier.bound+next.bound <= math.MaxInt16 && !s.Facts[sum].Shared
	if extends {
		next.base, next.bound = earlier.base, earlier.bound+next.bound
	}
	for i, digit := range digits {
		pairs := s.op2(vpmaddubsw, digit, signed)
		if extends {
			pairs = s.op2(vpaddw, earlier.digits[i], pairs)
		}
		next.digits = append(next.digits, pairs)
	}
	total := s.widen(next)
	s.dots[total] = next
	return total
}

func (s *selector) widen(sum shortSum) value {
	total := sum.base
	for i, digit := range sum.digits {
		part := s.op2(vpmaddwd, digit, s.bits(ir.I32, 0x00010001<<(4*i)))
		if !s.IsZero(total) {
			part = s.op2(vpadd[0], total, part)
		}
		total = part
	}
	return total
}

// nibblesOf returns the low and the high half of each byte, once for all the rows of a tile.
func (s *selector) nibblesOf(v value) []value {
	const low = 0x0f0f0f0f
	s.Share(v)
	return []value{
		s.Derive(v, lowNibbles, func() value { return s.WithBits(ir.And, ir.I32, v, low) }),
		s.Derive(v, highNibbles, func() value { return s.WithBits(ir.And, ir.I32, s.WithBits(ir.ShrU, ir.I32, v, 4), low) }),
	}
}
