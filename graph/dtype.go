package graph

import "github.com/weft-tensor/weft/internal/half"

// A DType is the type of a tensor's elements.
type DType uint8

// The dtypes. Float16 and BFloat16 are computed in float32 and rounded after each op.
const (
	Bool DType = iota + 1
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float16
	BFloat16
	Float32
	Float64
)

var dtypes = [...]struct {
	name string
	size int
}{
	{"invalid", 0}, {"bool", 1}, {"int8", 1}, {"int16", 2}, {"int32", 4}, {"int64", 8},
	{"uint8", 1}, {"uint16", 2}, {"uint32", 4}, {"uint64", 8},
	{"float16", 2}, {"bfloat16", 2}, {"float32", 4}, {"float64", 8},
}

// String returns NumPy's name for d.
func (d DType) String() string {
	if d > Float64 {
		d = 0
	}
	return dtypes[d].name
}

// Size returns the bytes that one element takes.
func (d DType) Size() int { return dtypes[d].size }

// IsValid reports whether d is one of the dtypes.
func (d DType) IsValid() bool { return d >= Bool && d <= Float64 }

// IsFloat reports whether d is a floating-point type.
func (d DType) IsFloat() bool { return d >= Float16 && d <= Float64 }

// IsInteger reports whether d is a signed or an unsigned integer type.
func (d DType) IsInteger() bool { return d >= Int8 && d <= Uint64 }

// IsSigned reports whether d is a signed integer type.
func (d DType) IsSigned() bool { return d >= Int8 && d <= Int64 }

// F16 holds the bits of an IEEE half-precision number.
type F16 uint16

// BF16 holds the bits of a bfloat16: the upper half of a float32.
type BF16 uint16

// NewF16 rounds x to the nearest F16.
func NewF16(x float32) F16 { return F16(half.FromFloat32(x)) }

// NewBF16 rounds x to the nearest BF16.
func NewBF16(x float32) BF16 { return BF16(half.BrainFromFloat32(x)) }

// Float32 returns x exactly.
func (x F16) Float32() float32 { return half.ToFloat32(uint16(x)) }

// Float32 returns x exactly.
func (x BF16) Float32() float32 { return half.BrainToFloat32(uint16(x)) }

// Element lists the Go types that slices enter and leave as.
type Element interface {
	bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | F16 | BF16 | float32 | float64
}

// DTypeOf returns the dtype that holds a T.
func DTypeOf[T Element]() DType {
	switch any(*new(T)).(type) {
	case bool:
		return Bool
	case int8:
		return Int8
	case int16:
		return Int16
	case int32:
		return Int32
	case int64:
		return Int64
	case uint8:
		return Uint8
	case uint16:
		return Uint16
	case uint32:
		return Uint32
	case uint64:
		return Uint64
	case F16:
		return Float16
	case BF16:
		return BFloat16
	case float32:
		return Float32
	}
	return Float64
}
