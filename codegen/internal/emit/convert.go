package emit

import (
	"math"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/graph"
)

// vectorType returns the type that a dtype's numbers are computed in.
func vectorType(d graph.DType) ir.Type {
	switch {
	case d == graph.Float64:
		return ir.F64
	case d.IsFloat():
		return ir.F32
	case d.Size() == 8:
		return ir.I64
	}
	return ir.I32
}

// typeOf is vectorType in the current tile, whose lanes may be narrow.
func (e *emitter) typeOf(d graph.DType) ir.Type {
	if e.tile.Narrow > 0 {
		return e.laneType()
	}
	return vectorType(d)
}

var storages = [...]ir.Storage{
	graph.Bool: ir.Uint8, graph.Int8: ir.Int8, graph.Uint8: ir.Uint8, graph.Int16: ir.Int16, graph.Uint16: ir.Uint16,
	graph.Int32: ir.Bits32, graph.Uint32: ir.Bits32, graph.Int64: ir.Bits64, graph.Uint64: ir.Bits64,
	graph.Float16: ir.Float16, graph.BFloat16: ir.BFloat16, graph.Float32: ir.Bits32, graph.Float64: ir.Bits64,
}

func storageOf(d graph.DType) ir.Storage { return storages[d] }

func (e *emitter) literal(s graph.Scalar) ir.Value {
	switch t := e.typeOf(s.DType); {
	case s.DType == graph.Bool:
		return e.Bits(t.Mask(), -s.Bits)
	case t.IsFloat():
		return e.Float(t, s.Float64())
	default:
		return e.Bits(t, s.Bits)
	}
}

// toNumber turns a mask into zeros and ones, and leaves a number as it is.
func (e *emitter) toNumber(v ir.Value) ir.Value {
	if !e.Type(v).IsMask() {
		return v
	}
	t := e.typeOf(graph.Bool)
	if bits, ok := e.Constant(v); ok {
		return e.Bits(t, uint64(bits&1))
	}
	return e.Select(v, e.Bits(t, 1), e.Bits(t, 0))
}

// fromNumber undoes toNumber for a value of the given dtype.
func (e *emitter) fromNumber(v ir.Value, d graph.DType) ir.Value {
	if d != graph.Bool {
		return v
	}
	return e.WithBits(ir.NotEqual, v, 0)
}

// round brings a value back into a dtype that is narrower than its lanes.
func (e *emitter) round(v ir.Value, d graph.DType) ir.Value {
	switch t := e.typeOf(d); {
	case d == graph.Bool || d.Size() == t.LaneSize():
		return v
	case d.IsFloat():
		return e.Emit(ir.Instr{Op: ir.Quantum, Type: ir.F32, Storage: storageOf(d), Args: [4]ir.Value{v}})
	case d.IsSigned():
		spare := e.Bits(t, uint64(8*(t.LaneSize()-d.Size())))
		return e.Op(ir.Shr, e.Op(ir.Shl, v, spare), spare)
	}
	return e.Op(ir.And, v, e.literal(d.Highest()))
}

// cast converts a value, and leaves it to be rounded.
func (e *emitter) cast(v ir.Value, from, to graph.DType) ir.Value {
	switch {
	case from == to:
		return v
	case to == graph.Bool:
		return e.fromNumber(v, to)
	case from == graph.Bool:
		return e.Select(v, e.literal(to.Int(1)), e.literal(to.Int(0)))
	case from.IsFloat() && to.IsInteger():
		return e.saturate(v, to)
	}
	return e.convert(v, e.typeOf(to), isUnsigned(from))
}

func (e *emitter) convert(v ir.Value, to ir.Type, unsigned bool) ir.Value {
	if unsigned {
		return e.Typed(ir.ConvertU, to, v)
	}
	return e.Typed(ir.Convert, to, v)
}

func (e *emitter) saturate(v ir.Value, to graph.DType) ir.Value {
	t := e.Type(v)
	lowest, highest := e.Float(t, to.Lowest().Float64()), to.Highest().Float64()
	whole := e.Op(ir.MaxOr, v, lowest)
	if to.Size() < t.LaneSize() { // the float holds the limit
		clamp := func(v ir.Value) ir.Value { return e.Op(ir.MinOr, e.Float(t, highest), e.Op(ir.MaxOr, v, lowest)) }
		if whole = clamp(v); e.SourceOf(ir.Round, v) != ir.None { // a target can round as it converts
			whole = e.Op(ir.Round, clamp(e.SourceOf(ir.Round, v)))
		}
		whole = e.convert(whole, vectorType(to), isUnsigned(to))
	} else {
		tooLarge := e.Op(ir.LessEqual, e.Float(t, highest+1), v)
		whole = e.Select(tooLarge, e.literal(to.Highest()), e.convert(whole, vectorType(to), isUnsigned(to)))
	}
	if to.IsSigned() {
		whole = e.Select(e.Op(ir.NotEqual, v, v), e.literal(to.Int(0)), whole)
	}
	return whole
}

// bitcast goes by way of the bits as an integer, which for a 16-bit float are not those of its lanes.
func (e *emitter) bitcast(v ir.Value, from, to graph.DType) ir.Value {
	const (
		sign, magnitude, infinity = 0x8000, 0x7fff, 0x7c00
		extraMantissa, extraBias  = 13, 112 // of a float32 over a float16
	)
	rescale := func(bits ir.Value, exponent int) ir.Value {
		return e.Typed(ir.Bitcast, ir.I32, e.Op(ir.Mul, e.Typed(ir.Bitcast, ir.F32, bits), e.Float(ir.F32, math.Ldexp(1, exponent))))
	}
	bits := e.Typed(ir.Bitcast, e.Type(v).Bits(), v)
	switch from {
	case graph.BFloat16:
		bits = e.WithBits(ir.ShrU, bits, 16)
	case graph.Float16:
		size := e.WithBits(ir.And, bits, math.MaxInt32)
		size = e.Select(e.WithBits(ir.Less, size, 0xff<<23), rescale(size, -extraBias), size)
		bits = e.Op(ir.Or, e.WithBits(ir.And, e.WithBits(ir.ShrU, size, extraMantissa), magnitude), e.WithBits(ir.And, e.WithBits(ir.ShrU, bits, 16), sign))
	}
	switch to {
	case graph.BFloat16:
		bits = e.WithBits(ir.Shl, bits, 16)
	case graph.Float16:
		size := e.WithBits(ir.Shl, e.WithBits(ir.And, bits, magnitude), extraMantissa)
		size = e.Select(e.WithBits(ir.Less, size, infinity<<extraMantissa), rescale(size, extraBias), e.WithBits(ir.Or, size, 0xff<<23))
		bits = e.Op(ir.Or, size, e.WithBits(ir.Shl, e.WithBits(ir.And, bits, sign), 16))
	}
	return e.Typed(ir.Bitcast, e.typeOf(to), bits)
}
