package amd64

import (
	"math"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/isel"
)

// conversions holds, by source and result type, the signed and the unsigned form.
var conversions = [ir.F64 + 1][ir.F64 + 1][2]*form{
	ir.I32: {ir.I64: {vpmovsxdq, vpmovzxdq}, ir.F32: {vcvtdq2ps, vcvtudq2ps}, ir.F64: {vcvtdq2pd, vcvtudq2pd}},
	ir.I64: {ir.F32: {vcvtqq2ps, vcvtuqq2ps}, ir.F64: {vcvtqq2pd, vcvtuqq2pd}},
	ir.F32: {ir.I32: {vcvttps2dq, vcvttps2udq}, ir.I64: {vcvttps2qq, vcvttps2uqq}, ir.F64: {vcvtps2pd, vcvtps2pd}},
	ir.F64: {ir.I32: {vcvttpd2dq, vcvttpd2udq}, ir.I64: {vcvttpd2qq, vcvttpd2uqq}, ir.F32: {vcvtpd2ps, vcvtpd2ps}},
}

func (s *selector) convert(to, from ir.Type, x value, unsigned bool) value {
	switch {
	case to == from:
		return x
	case to.IsMask():
		return s.convertMask(to, from, x)
	case to == ir.I32 && from == ir.I64:
		return s.halves(x, 0)
	}
	if f := conversions[from][to][flag(unsigned)]; s.has(f) {
		return s.op1(f, x)
	}
	s.Share(x)
	if to.IsFloat() {
		return s.expandToFloat(to, from, x, unsigned)
	}
	return s.expandToInteger(to, from, x)
}

// nearest relies on the rounding mode, which Go leaves at nearest even.
func (s *selector) nearest(x value) value { return s.op1(vcvtps2dq, x) }

// halves gathers the low (0) or high (1) 32 bits of each 64-bit lane.
func (s *selector) halves(x value, which int) value {
	return s.permute(x, x, func(lane int) int { return (2*lane + which) % s.Lanes(ir.I32) })
}

// Adding 2^52 to a smaller whole number leaves that number in the low bits of the sum.

func (s *selector) smallToFloat(x value) value {
	offset := s.float(ir.F64, 1<<52)
	return s.op2(vsub.of(ir.F64), s.logic(ir.Or, ir.I64, x, offset), offset)
}

func (s *selector) smallToInteger(x value) value {
	offset := s.float(ir.F64, 1<<52)
	return s.logic(ir.Xor, ir.I64, s.op2(vadd.of(ir.F64), x, offset), offset)
}

// expandToFloat makes the conversions that AVX2 lacks. It converts two halves
// exactly, so that only their sum is rounded.
func (s *selector) expandToFloat(to, from ir.Type, x value, unsigned bool) value {
	switch {
	case from == ir.I32 && to == ir.F64:
		return s.smallToFloat(s.op1(vpmovzxdq, x))
	case from == ir.I32:
		high, low := s.WithBits(ir.ShrU, from, x, 16), s.WithBits(ir.And, from, x, math.MaxUint16)
		return s.fma(to, s.op1(vcvtdq2ps, high), s.float(to, 1<<16), s.op1(vcvtdq2ps, low))
	case to == ir.F32:
		return s.op1(vcvtpd2ps, s.expandToFloat(ir.F64, from, s.roundToOdd(x, unsigned), unsigned))
	}
	high := s.op1(vcvtdq2pd, s.halves(x, 1))
	if unsigned {
		high = s.smallToFloat(s.WithBits(ir.ShrU, from, x, 32))
	}
	return s.fma(to, high, s.float(to, 1<<32), s.smallToFloat(s.WithBits(ir.And, from, x, math.MaxUint32)))
}

// roundToOdd makes a 64-bit integer exact in float64 without changing the float32
// nearest to it: a large one's last 11 bits collapse into the bit above them.
func (s *selector) roundToOdd(x value, unsigned bool) value {
	const t, tail = ir.I64, 1<<11 - 1
	sticky := s.WithBits(ir.Add, t, s.WithBits(ir.And, t, x, tail), tail)
	rounded := s.WithBits(ir.And, t, s.logic(ir.Or, t, x, sticky), ^uint64(tail))
	magnitude := x
	if !unsigned {
		magnitude = s.WithBits(ir.Add, t, x, 1<<52)
	}
	return s.choose(t, s.compare(ir.Equal, t, s.WithBits(ir.ShrU, t, magnitude, 53), s.bits(t, 0)), x, rounded)
}

// expandToInteger makes the conversions that AVX2 lacks: to 64 bits, and to 32 unsigned.
func (s *selector) expandToInteger(to, from ir.Type, x value) value {
	switch {
	case from == ir.F32 && to == ir.I32: // from 2^31 up, the signed conversion gives just the top bit
		signed, excess := s.op1(vcvttps2dq, x), s.op1(vcvttps2dq, s.op2(vsub.of(from), x, s.float(from, 1<<31)))
		return s.logic(ir.Or, to, signed, s.logic(ir.And, to, excess, s.signs(to, signed)))
	case from == ir.F32:
		return s.expandToInteger(to, ir.F64, s.op1(vcvtps2pd, x))
	}
	whole := s.Arithmetic(ir.Trunc, from, x, none)
	if to == ir.I32 {
		return s.halves(s.smallToInteger(whole), 0)
	}
	high := s.Arithmetic(ir.Floor, from, s.op2(vmul.of(from), whole, s.float(from, 0x1p-32)), none)
	low := s.smallToInteger(s.fma(from, high, s.float(from, -0x1p32), whole))
	highBits := s.op2(vadd.of(from), high, s.float(from, 0x1.8p52)) // the half keeps a negative one in range
	return s.logic(ir.Or, to, s.WithBits(ir.Shl, to, highBits, 32), low)
}

func (s *selector) splat(t ir.Type, x value) value {
	if s.isa == avx512 {
		return s.op1(vsplatInt.of(t), x)
	}
	return s.op1(vbroadcast[isel.Log2(t.LaneSize())], s.op1(vmovqFromInt, x))
}

func (s *selector) quantum(format ir.Storage, x value) value {
	if format == ir.Float16 {
		return s.op1(vcvtph2ps, s.pack(ir.F32, format, x))
	}
	return s.WithBits(ir.And, ir.I32, s.RoundToBFloat(x), 0xffff0000)
}

// widenings holds the form that starts to turn each narrow format into 32-bit lanes.
var widenings = [...]*form{
	ir.Int8: vpmovsxbd, ir.Uint8: vpmovzxbd, ir.Int16: vpmovsxwd, ir.Uint16: vpmovzxwd, ir.Float16: vcvtph2ps, ir.BFloat16: vpmovzxwd,
}

// widening returns the form that starts to turn a format into lanes of type t, or nil if they are the same.
func widening(t ir.Type, format ir.Storage) *form {
	switch {
	case format.Size() == t.LaneSize():
		return nil
	case t == ir.I16:
		return [...]*form{ir.Int8: vpmovsxbw, ir.Uint8: vpmovzxbw}[format]
	}
	return widenings[format]
}

// unpack turns elements that lie in a register as they do in memory into lanes.
func (s *selector) unpack(t ir.Type, format ir.Storage, packed value) value {
	if widening(t, format) == nil {
		return packed
	}
	return s.finishUnpacking(format, s.op1(widening(t, format), packed))
}

func (s *selector) finishUnpacking(format ir.Storage, widened value) value {
	if format == ir.BFloat16 {
		return s.WithBits(ir.Shl, ir.I32, widened, 16)
	}
	return widened
}

// pack lays lanes out at the start of a register as they will lie in memory.
func (s *selector) pack(t ir.Type, format ir.Storage, x value) value {
	switch {
	case format.Size() == t.LaneSize():
		return x
	case t == ir.I16 && s.isa == avx512:
		return s.op1(vpmovwb, x)
	case t == ir.I16: // the even bytes of each 128-bit block, and then the blocks' first halves
		blocks := s.op2(vpshufb, x, s.Splat(ir.I64, 0x0e0c0a0806040200))
		return s.permute(blocks, blocks, func(lane int) int { return lane&1 + lane&2*2 })
	case format == ir.Float16:
		return s.op1(vcvtps2ph, x) // immediate 0 rounds to nearest even
	case format == ir.BFloat16:
		x = s.WithBits(ir.ShrU, ir.I32, s.RoundToBFloat(x), 16)
	}
	size := format.Size()
	if s.isa == avx512 {
		return s.op1([...]*form{1: vpmovdb, 2: vpmovdw}[size], x)
	}
	// Each 128-bit block is packed into its first size lanes, and then those are joined.
	picks := s.VectorOf(ir.I32, func(lane int) uint64 {
		if size == 1 {
			return 0x0c080400
		}
		return 0x05040100 + 0x08080808*uint64(lane%2)
	})
	blocks := s.op2(vpshufb, x, picks)
	s.Share(blocks)
	high := s.permute(blocks, blocks, func(lane int) int { return lane ^ 4 })
	return s.permute(blocks, high, func(lane int) int { return lane&4 + lane/size%2*8 + lane%4/(2*size)*size + lane%size })
}
