package amd64

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/isel"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

// compute adds a vector instruction, folding in a load that is one of the sources in.Memory.
func (s *selector) compute(in instr, d detail) value {
	if d.size == 0 {
		d.size = uint8(s.size)
	}
	for i := 2; i >= 0; i-- {
		v := in.Args[i]
		load := &s.Details[v]
		if !in.Memory.Has(i) || load.loadSize == 0 || !s.IsMovable(v) {
			continue
		}
		d.splat = int(load.loadSize) < s.size
		if d.splat && (s.isa == avx2 || int(load.loadSize) != d.form.splatSize()) {
			d.splat = false
			continue
		}
		d.folded, d.disp, d.scale = 1<<i, load.disp, load.scale
		in.Args[i], in.Args[baseArg], in.Args[indexArg] = none, s.Instrs[v].Args[baseArg], s.Instrs[v].Args[indexArg]
		in.Memory, in.Tied = 0, in.Tied&^d.folded
		break
	}
	if d.folded != 0 {
		return s.Here(in, d)
	}
	return s.Pure(in, d)
}

// apply adds a form of one or two sources, with a result of any class.
func (s *selector) apply(class regalloc.Class, f *form, x, y value, imm int) value {
	in := instr{Class: class, Args: args{x, y}}
	switch {
	case f.has(noMemory | reversed):
	case f.has(unary):
		in.Memory = 0b01
	case f.has(commutes):
		in.Memory = 0b11
	default:
		in.Memory = 0b10
	}
	return s.compute(in, detail{form: f, imm: int64(imm)})
}

func (s *selector) op1(f *form, x value) value    { return s.apply(vectorClass, f, x, none, 0) }
func (s *selector) op2(f *form, x, y value) value { return s.apply(vectorClass, f, x, y, 0) }

func (s *selector) opImm(f *form, x, y value, imm int) value {
	return s.apply(vectorClass, f, x, y, imm)
}

// of returns the form for t's lanes.
func (f family) of(t ir.Type) *form { return f[isel.Rank(t)] }

// has reports whether the ISA has the form.
func (s *selector) has(f *form) bool { return f != nil && (s.isa == avx512 || !f.has(evexOnly)) }

func (s *selector) class(t ir.Type) regalloc.Class {
	switch {
	case t == ir.Int:
		return scalarClass
	case t.IsMask() && s.isa == avx512:
		return regalloc.Mask
	}
	return vectorClass
}

// bits returns a vector or mask with the given bits in every lane.
func (s *selector) bits(t ir.Type, lane uint64) value {
	if s.class(t) == regalloc.Mask {
		return s.Constant(isel.Mask, -int64(flag(lane != 0)))
	}
	return s.Splat(t, lane)
}

func (s *selector) float(t ir.Type, x float64) value { return s.Splat(t, t.FloatBits(x)) }
