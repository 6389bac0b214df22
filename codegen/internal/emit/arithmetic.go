package emit

import (
	"math"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/vmath"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
)

// instructions are the ops that the IR has, for signed numbers and floats, then for unsigned numbers.
var instructions = map[graph.Op][2]ir.Op{
	graph.Floor: {ir.Floor}, graph.Ceil: {ir.Ceil}, graph.Trunc: {ir.Trunc}, graph.Round: {ir.Round},
	graph.Sqrt: {ir.Sqrt}, graph.Abs: {ir.Abs}, graph.MulAdd: {ir.MulAdd},
	graph.Add: {ir.Add, ir.Add}, graph.Sub: {ir.Sub, ir.Sub}, graph.Mul: {ir.Mul, ir.Mul}, graph.Div: {ir.Div, ir.DivU},
	graph.Min: {ir.Min, ir.MinU}, graph.Max: {ir.Max, ir.MaxU},
	graph.And: {ir.And, ir.And}, graph.Or: {ir.Or, ir.Or}, graph.Xor: {ir.Xor, ir.Xor},
	graph.ShiftLeft: {ir.Shl, ir.Shl}, graph.ShiftRight: {ir.Shr, ir.ShrU},
	graph.Equal: {ir.Equal, ir.Equal}, graph.NotEqual: {ir.NotEqual, ir.NotEqual},
	graph.Less: {ir.Less, ir.LessU}, graph.LessEqual: {ir.LessEqual, ir.LessEqualU},
}

var functions = map[graph.Op]func(*ir.Builder, ir.Value) ir.Value{
	graph.Rsqrt: vmath.Rsqrt, graph.Exp: vmath.Exp, graph.Expm1: vmath.Expm1, graph.Log: vmath.Log, graph.Log1p: vmath.Log1p,
	graph.Sin: vmath.Sin, graph.Cos: vmath.Cos, graph.Tanh: vmath.Tanh, graph.Erf: vmath.Erf,
	graph.Sigmoid: vmath.Sigmoid, graph.NormalCDF: vmath.NormalCDF,
}

// isUnsigned is false for the narrow unsigned dtypes, whose values signed lanes hold as well.
func isUnsigned(d graph.DType) bool { return d == graph.Uint32 || d == graph.Uint64 }

func (e *emitter) numberOp(op graph.Op, d graph.DType) ir.Op {
	if !d.IsFloat() && !d.IsSigned() && (d.Size() == e.typeOf(d).LaneSize() || op == graph.Div) {
		return instructions[op][1]
	}
	return instructions[op][0]
}

func (e *emitter) apply(x *kernel.Expr, args []ir.Value) ir.Value {
	v, d := args[0], x.Args[0].DType
	switch t := e.Type(v); {
	case x.Op == graph.Select:
		return e.Select(v, args[1], e.Typed(ir.Convert, e.Type(args[1]), args[2]))
	case x.Op == graph.Cast:
		return e.cast(v, d, x.DType)
	case x.Op == graph.Bitcast:
		return e.bitcast(v, d, x.DType)
	case x.Op == graph.Not:
		return e.Not(v)
	case d == graph.Bool:
		return e.logic(x.Op, v, e.Typed(ir.Convert, t, args[1]))
	case x.Op == graph.Neg && d.IsFloat():
		return e.Op(ir.Xor, v, e.Float(t, math.Copysign(0, -1)))
	case x.Op == graph.Neg:
		return e.Op(ir.Sub, e.Bits(t, 0), v)
	case x.Op == graph.Abs && !d.IsFloat() && !d.IsSigned():
		return v
	case x.IsDot():
		return e.dot(x, v, args[1], args[2])
	case x.Op == graph.Pow:
		return vmath.Pow(e.Builder, v, args[1])
	case x.Op == graph.Exp && x.NonPositive:
		return vmath.Decay(e.Builder, v)
	case x.Op == graph.Rem:
		return vmath.Rem(e.Builder, v, args[1])
	case functions[x.Op] != nil:
		return functions[x.Op](e.Builder, v)
	}
	return e.Op(e.numberOp(x.Op, d), args...)
}

func (e *emitter) logic(op graph.Op, x, y ir.Value) ir.Value {
	switch op {
	case graph.And, graph.Min:
		return e.Op(ir.And, x, y)
	case graph.Or, graph.Max:
		return e.Op(ir.Or, x, y)
	case graph.Less:
		return e.Op(ir.And, e.Not(x), y)
	case graph.LessEqual:
		return e.Op(ir.Or, e.Not(x), y)
	case graph.Equal:
		return e.Not(e.Op(ir.Xor, x, y))
	}
	return e.Op(ir.Xor, x, y)
}

// needsRounding reports whether x can leave a narrow dtype's range or precision.
func needsRounding(x *kernel.Expr) bool {
	switch x.Op {
	case graph.Select, graph.Min, graph.Max, graph.And, graph.Or, graph.Xor, graph.ShiftRight,
		graph.Floor, graph.Ceil, graph.Trunc, graph.Round, graph.Rem:
		return false
	case graph.Cast:
		from := x.Args[0].DType
		if from.IsFloat() && x.DType.IsInteger() { // it saturates
			return false
		}
		return !x.DType.IsInteger() || from.Lowest().Float64() < x.DType.Lowest().Float64() || from.Highest().Float64() > x.DType.Highest().Float64()
	case graph.Neg, graph.Abs:
		return !x.DType.IsFloat()
	}
	return x.Kind == kernel.Apply
}

func (e *emitter) dot(x *kernel.Expr, a, b, sum ir.Value) ir.Value {
	if x.Op == graph.DotSigned {
		if x.Scalar.Bits != 0 {
			a = e.WithBits(ir.Xor, a, x.Scalar.Bits)
		}
		return e.Op(ir.DotSigned, a, b, sum)
	}
	return e.Emit(ir.Instr{Op: ir.DotBytes, Type: ir.I32, Args: [4]ir.Value{a, b, sum}, Imm: int64(int32(x.Scalar.Bits))})
}
