package arm64

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/isel"
)

// A signedness is the forms that convert integers of one kind.
type signedness struct {
	extend          sized[*form]
	toFloat, toInt  family
	scalarToFloat32 *form
}

var signednesses = map[bool]*signedness{false: {sxtl, scvtf, fcvtzs, scvtfScalar}, true: {uxtl, ucvtf, fcvtzu, ucvtfScalar}}

// convert changes the width and the kind of a number in two steps, of which only one can round.
func (s *selector) convert(to, from ir.Type, x value, unsigned bool) value {
	forms := signednesses[unsigned]
	if from == ir.I64 && to == ir.F32 { // by way of float64 it would be rounded twice
		lane := func(i int) value { return s.op1(forms.scalarToFloat32, s.extract(umov, from, x, i)) }
		return s.op2(zip1.of(to), lane(0), lane(1))
	}
	widest := to
	switch {
	case from.IsWide() || !to.IsWide():
		widest = from
	case from.IsFloat():
		x = s.op1(fcvtl[4], x)
	case from.IsMask():
		x = s.op1(sxtl[4], x)
	default:
		x = s.op1(forms.extend[4], x)
	}
	switch {
	case to.IsFloat() && !from.IsFloat():
		x = s.op1(forms.toFloat.of(widest), x)
	case from.IsFloat() && !to.IsFloat():
		x = s.op1(forms.toInt.of(widest), x)
	}
	switch {
	case to.LaneSize() == widest.LaneSize():
		return x
	case to.IsFloat():
		return s.op1(fcvtn[4], x)
	}
	return s.op1(xtn[4], x)
}

func (s *selector) nearest(x value) value { return s.op1(fcvtns, x) }

func (s *selector) splat(t ir.Type, x value) value { return s.op1(dup.of(t), x) }

func (s *selector) quantum(format ir.Storage, x value) value {
	return s.unpack(ir.F32, format, s.pack(ir.F32, format, x))
}

// widenings and narrowings hold the steps between each format and 32-bit lanes.
var (
	widenings = [ir.BFloat16 + 1][]*form{
		ir.Int8: {sxtl[1], sxtl[2]}, ir.Uint8: {uxtl[1], uxtl[2]}, ir.Int16: {sxtl[2]}, ir.Uint16: {uxtl[2]},
		ir.Float16: {fcvtl[2]}, ir.BFloat16: {shll},
	}
	narrowings = [ir.BFloat16 + 1][]*form{
		ir.Int8: {xtn[2], xtn[1]}, ir.Uint8: {xtn[2], xtn[1]}, ir.Int16: {xtn[2]}, ir.Uint16: {xtn[2]},
		ir.Float16: {fcvtn[2]}, ir.BFloat16: {shrn},
	}
)

// unpack turns elements that lie in a register as they do in memory into lanes.
func (s *selector) unpack(t ir.Type, format ir.Storage, x value) value {
	return s.chain(widenings[format][:len(widenings[format])-stepsSpared(t)], x)
}

// stepsSpared returns how many doublings lie between t's lanes and those of 32 bits.
func stepsSpared(t ir.Type) int { return max(2-isel.Log2(t.LaneSize()), 0) }

// pack lays lanes out at the start of a register as they will lie in memory.
func (s *selector) pack(t ir.Type, format ir.Storage, x value) value {
	if format == ir.BFloat16 {
		x = s.RoundToBFloat(x)
	}
	return s.chain(narrowings[format][stepsSpared(t):], x)
}

func (s *selector) chain(steps []*form, x value) value {
	for _, f := range steps {
		x = s.op1(f, x)
	}
	return x
}
