// Package half converts between float32 and the bits of the two 16-bit float
// formats, and from 64-bit integers. Narrowing rounds to nearest even, and a NaN stays a NaN.
package half

import (
	"math"

	"github.com/x448/float16"
)

// FromFloat32 returns the IEEE binary16 nearest to x.
func FromFloat32(x float32) uint16 { return float16.Fromfloat32(x).Bits() }

// ToFloat32 returns the value of an IEEE binary16.
func ToFloat32(bits uint16) float32 { return float16.Frombits(bits).Float32() }

// BrainFromFloat32 returns the bfloat16 nearest to x.
func BrainFromFloat32(x float32) uint16 {
	bits := math.Float32bits(x)
	if x != x {
		const quiet = 0x40 // the payload may lie wholly in the bits that are dropped
		return uint16(bits>>16) | quiet
	}
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}

// BrainToFloat32 returns the value of a bfloat16.
func BrainToFloat32(bits uint16) float32 { return math.Float32frombits(uint32(bits) << 16) }

// NearestFloat32 is float32(a), which Go's runtime for 32-bit processors rounds
// wrongly between 2^46 and 2^48. What float64 cannot hold is rounded to odd first.
func NearestFloat32[T int64 | uint64](a T) float32 {
	if high := a >> 53; high != 0 && high+1 != 0 && a&0x7ff != 0 {
		a = a&^0x7ff | 0x800
	}
	return float32(float64(a))
}
