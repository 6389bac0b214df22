package graph

import (
	"math"
	"strconv"

	"github.com/weft-tensor/weft/internal/half"
)

// A Scalar is one element. Equal Scalars have the same bits, so 0 and -0 differ.
type Scalar struct {
	DType DType
	Bits  uint64 // an integer's, extended by its sign; 0 or 1 for a bool; a float's as a float64
}

// Float returns x rounded to a float dtype.
func (d DType) Float(x float64) Scalar {
	switch d {
	case Float16:
		x = float64(NewF16(float32(x)).Float32())
	case BFloat16:
		x = float64(NewBF16(float32(x)).Float32())
	case Float32:
		x = float64(float32(x))
	}
	return Scalar{d, math.Float64bits(x)}
}

// Int returns n in any dtype: wrapped to an integer, rounded to a float, or whether it is not 0.
func (d DType) Int(n int64) Scalar {
	spare := 64 - 8*d.Size()
	switch {
	case d == Float32:
		return d.Float(float64(half.NearestFloat32(n)))
	case d.IsFloat():
		return d.Float(float64(n))
	case d == Bool:
		return Scalar{d, min(uint64(n), 1)}
	case d.IsSigned():
		return Scalar{d, uint64(n << spare >> spare)}
	}
	return Scalar{d, uint64(n) << spare >> spare}
}

// Lowest returns the least value of d, which for a float is -Inf.
func (d DType) Lowest() Scalar {
	switch {
	case d.IsFloat():
		return d.Float(math.Inf(-1))
	case d.IsSigned():
		return d.Int(-1 << (8*d.Size() - 1))
	}
	return d.Int(0)
}

// Highest returns the greatest value of d, which for a float is +Inf.
func (d DType) Highest() Scalar {
	if d.IsFloat() {
		return d.Float(math.Inf(1))
	}
	return d.Int(^int64(d.Lowest().Bits))
}

// Float64 returns the nearest float64.
func (s Scalar) Float64() float64 {
	switch {
	case s.DType.IsFloat():
		return math.Float64frombits(s.Bits)
	case s.DType.IsSigned():
		return float64(int64(s.Bits))
	}
	return float64(s.Bits)
}

// String prints the shortest text that gives s back.
func (s Scalar) String() string {
	switch {
	case s.DType == Bool:
		return strconv.FormatBool(s.Bits != 0)
	case s.DType.IsFloat():
		return strconv.FormatFloat(s.Float64(), 'g', -1, max(32, 8*s.DType.Size()))
	case s.DType.IsSigned():
		return strconv.FormatInt(int64(s.Bits), 10)
	}
	return strconv.FormatUint(s.Bits, 10)
}
