package irtest

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"

	"github.com/weft-tensor/weft/codegen/internal/ir"
)

// A lane is one element of a value. A mask's lanes hold 0 or 1.
type lane struct {
	bits    uint64
	defined bool
}

func width(t ir.Type) uint64 { return uint64(8 * natural(t).Size()) }

func wrap(t ir.Type, bits uint64) uint64 { return bits << (64 - width(t)) >> (64 - width(t)) }

func signed(t ir.Type, bits uint64) int64 { return int64(bits<<(64-width(t))) >> (64 - width(t)) }

func truth(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}

func toFloat(t ir.Type, bits uint64) float64 {
	if t == ir.F32 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

func fromFloat(t ir.Type, x float64) uint64 {
	if t == ir.F32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// nearest rounds an exact number to type t.
func nearest(t ir.Type, x *big.Float) uint64 {
	if t == ir.F32 {
		rounded, _ := x.Float32()
		return uint64(math.Float32bits(rounded))
	}
	rounded, _ := x.Float64()
	return math.Float64bits(rounded)
}

// evaluate computes one lane of an operation on type t, or reports that the IR
// allows more than one answer.
func evaluate(op ir.Op, t ir.Type, x, y, z uint64) (bits uint64, unique bool) {
	switch op {
	case ir.And:
		return x & y, true
	case ir.Or:
		return x | y, true
	case ir.Xor:
		return x ^ y, true
	case ir.DotSigned:
		for place := 0; place < 32; place += 8 {
			z += uint64(int64(int8(x>>place)) * int64(int8(y>>place)))
		}
		return wrap(t, z), true
	case ir.DotBytes:
		for place := 0; place < 32; place += 8 {
			z += uint64(int64(uint8(x>>place)) * int64(int8(y>>place)))
		}
		return wrap(t, z), true
	}
	if t.IsFloat() {
		return evaluateFloat(op, t, toFloat(t, x), toFloat(t, y), toFloat(t, z))
	}
	return wrap(t, evaluateInteger(op, t, x, y)), true
}

func evaluateInteger(op ir.Op, t ir.Type, x, y uint64) uint64 {
	p, q := signed(t, x), signed(t, y)
	if y == 0 && (op == ir.Div || op == ir.DivU || op == ir.FloorDiv) {
		return 0
	}
	switch op {
	case ir.Add:
		return x + y
	case ir.Sub:
		return x - y
	case ir.Mul:
		return x * y
	case ir.Min:
		return uint64(min(p, q))
	case ir.Max:
		return uint64(max(p, q))
	case ir.FloorDiv:
		return uint64(new(big.Int).Div(big.NewInt(p), big.NewInt(q)).Int64())
	case ir.CountBits:
		return uint64(bits.OnesCount64(x))
	case ir.LowestBit:
		return uint64(bits.TrailingZeros64(x))
	case ir.Div:
		return uint64(p / q)
	case ir.Abs:
		return uint64(max(p, -p))
	case ir.DivU:
		return x / y
	case ir.MinU:
		return min(x, y)
	case ir.MaxU:
		return max(x, y)
	case ir.Shl:
		return x << y
	case ir.Shr:
		return uint64(p >> y)
	case ir.ShrU:
		return x >> y
	case ir.LessU:
		return truth(x < y)
	case ir.LessEqualU:
		return truth(x <= y)
	}
	return relate(op, p, q)
}

func relate[T int64 | float64](op ir.Op, x, y T) uint64 {
	switch op {
	case ir.Equal:
		return truth(x == y)
	case ir.NotEqual:
		return truth(x != y)
	case ir.Less:
		return truth(x < y)
	case ir.LessEqual:
		return truth(x <= y)
	}
	panic(fmt.Sprintf("irtest: %s does not apply to %T", op, x))
}

var unaryFloatOps = map[ir.Op]func(float64) float64{
	ir.Abs: math.Abs, ir.Sqrt: math.Sqrt, ir.Floor: math.Floor, ir.Ceil: math.Ceil, ir.Trunc: math.Trunc, ir.Round: math.RoundToEven,
}

// evaluateFloat works in float64, which is wide enough that rounding a basic
// operation again to float32 does no harm.
func evaluateFloat(op ir.Op, t ir.Type, x, y, z float64) (bits uint64, unique bool) {
	if f := unaryFloatOps[op]; f != nil {
		return fromFloat(t, f(x)), true
	}
	result := y
	switch op {
	case ir.Add:
		result = x + y
	case ir.Sub:
		result = x - y
	case ir.Mul:
		result = x * y
	case ir.Div:
		result = x / y
	case ir.Min:
		return fromFloat(t, min(x, y)), x != y || math.Signbit(x) == math.Signbit(y)
	case ir.Max:
		return fromFloat(t, max(x, y)), x != y || math.Signbit(x) == math.Signbit(y)
	case ir.MinOr:
		if x < y {
			result = x
		}
	case ir.MaxOr:
		if x > y {
			result = x
		}
	case ir.FMA:
		return fusedMultiplyAdd(t, x, y, z), true
	case ir.MulAdd:
		once := fusedMultiplyAdd(t, x, y, z)
		return once, once == fromFloat(t, toFloat(t, fromFloat(t, x*y))+z)
	case ir.Scale:
		if math.IsNaN(y) {
			return fromFloat(t, y), false
		}
		return fromFloat(t, math.Ldexp(x, int(min(max(math.Floor(y), -5000), 5000)))), isFinite(y)
	default:
		return relate(op, x, y), true
	}
	return fromFloat(t, result), true
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func fusedMultiplyAdd(t ir.Type, x, y, z float64) uint64 {
	if sum := math.FMA(x, y, z); t == ir.F64 || sum == 0 || !isFinite(sum) {
		return fromFloat(t, sum)
	}
	return nearest(t, new(big.Float).SetPrec(1024).Add(big.NewFloat(x*y), big.NewFloat(z)))
}

func convert(to, from ir.Type, unsigned bool, x uint64) lane {
	switch {
	case to.IsMask():
		return lane{x, true}
	case from.IsFloat() && to.IsFloat():
		return lane{fromFloat(to, toFloat(from, x)), true}
	case from.IsFloat():
		whole, limit := math.Trunc(toFloat(from, x)), math.Ldexp(1, int(width(to)))
		if unsigned {
			return lane{uint64(whole), whole >= 0 && whole < limit}
		}
		return lane{wrap(to, uint64(int64(whole))), whole >= -limit/2 && whole < limit/2}
	case to.IsFloat() && unsigned:
		return lane{nearest(to, new(big.Float).SetUint64(x)), true}
	case to.IsFloat():
		return lane{nearest(to, new(big.Float).SetInt64(signed(from, x))), true}
	case unsigned:
		return lane{wrap(to, x), true}
	}
	return lane{wrap(to, uint64(signed(from, x))), true}
}

// widen turns an element in memory into a lane.
func widen(format ir.Storage, element uint64) uint64 {
	switch format {
	case ir.Int8:
		return uint64(uint32(int8(element)))
	case ir.Int16:
		return uint64(uint32(int16(element)))
	case ir.BFloat16:
		return element << 16
	case ir.Float16:
		exponent, fraction := int(element>>10&31), element&1023
		magnitude := fromFloat(ir.F32, math.Ldexp(float64(fraction+1024*truth(exponent > 0)), max(exponent, 1)-25))
		if exponent == 31 {
			magnitude = 0x7f800000 | fraction<<13
		}
		return element>>15<<31 | magnitude
	}
	return element
}

// narrow turns a lane into an element in memory, whose spare high bits are to be ignored.
func narrow(format ir.Storage, bits uint64) uint64 {
	if format != ir.Float16 && format != ir.BFloat16 {
		return bits
	}
	fractionBits, bias := 10, 15
	if format == ir.BFloat16 {
		fractionBits, bias = 7, 127
	}
	x, infinity := math.Abs(toFloat(ir.F32, bits)), float64((2*bias+1)<<fractionBits)
	if math.IsNaN(x) {
		return 0x7fff
	}
	exponent := min(max(math.Ilogb(x), 1-bias), bias)
	steps := math.RoundToEven(math.Ldexp(x, fractionBits-exponent))
	return bits>>31<<15 | uint64(min(float64((exponent+bias-1)<<fractionBits)+steps, infinity))
}
