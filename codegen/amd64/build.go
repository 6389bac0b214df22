package amd64

import (
	"encoding/binary"
	"math"

	"github.com/weft-tensor/weft/codegen/ir"
	"github.com/weft-tensor/weft/codegen/regalloc"
)

type (
	instr = regalloc.Instr
	args  = [regalloc.MaxArgs]value
)

const (
	scalarClass = regalloc.Scalar
	vectorClass = regalloc.Vector
)

func (s *selector) define(in instr, d detail) value {
	s.Instrs, s.details = append(s.Instrs, in), append(s.details, d)
	return value(len(s.Instrs) - 1)
}

// place adds an instruction to the region open at the given depth.
func (s *selector) place(in instr, d detail, depth int) value {
	d.depth, d.epoch, d.shared = int16(depth), s.epoch, false
	v := s.define(in, d)
	s.scopes[depth].body = append(s.scopes[depth].body, v)
	return v
}

// pure adds an instruction in the outermost loop that defines its operands, so
// the invariant steps of an expansion run once.
func (s *selector) pure(in instr, d detail) value {
	if d.folded != 0 {
		return s.here(in, d)
	}
	depth := s.top().floor
	for _, arg := range in.Args {
		depth = max(depth, int(s.details[arg].depth))
	}
	return s.place(in, d, depth)
}

// here adds an instruction that must stay where it is, since it reads memory.
func (s *selector) here(in instr, d detail) value { return s.place(in, d, len(s.scopes)-1) }

// effect adds an instruction that writes memory.
func (s *selector) effect(in instr, d detail) {
	in.Kind = regalloc.Effect
	s.here(in, d)
	s.epoch++
}

// movable reports whether the instruction being selected can do v's work itself:
// nothing else needs v, and neither a store nor a region's edge lies between them.
func (s *selector) movable(v value) bool {
	d := &s.details[v]
	return !d.shared && d.epoch == s.epoch && int(d.depth) == len(s.scopes)-1
}

// compute adds a vector instruction, folding in a load that is one of the sources in.Memory.
func (s *selector) compute(in instr, d detail) value {
	if d.size == 0 {
		d.size = uint8(s.size)
	}
	for i := 2; i >= 0; i-- {
		v := in.Args[i]
		load := &s.details[v]
		if !in.Memory.Has(i) || load.loadSize == 0 || !s.movable(v) {
			continue
		}
		d.splat = int(load.loadSize) < s.size
		if d.splat && (s.isa == AVX2 || int(load.loadSize) != d.form.splatSize()) {
			d.splat = false
			continue
		}
		d.folded, d.disp, d.scale = 1<<i, load.disp, load.scale
		in.Args[i], in.Args[baseArg], in.Args[indexArg] = none, s.Instrs[v].Args[baseArg], s.Instrs[v].Args[indexArg]
		in.Memory, in.Tied = 0, in.Tied&^d.folded
		break
	}
	return s.pure(in, d)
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
func (p pair) of(t ir.Type) *form { return p[flag(t.IsWide())] }

// has reports whether the ISA has the form.
func (s *selector) has(f *form) bool { return f != nil && (s.isa == AVX512 || !f.has(evexOnly)) }

func (s *selector) lanes(t ir.Type) int { return s.size / laneSize(t) }

func laneSize(t ir.Type) int { return 4 << flag(t.IsWide()) }

func signBit(t ir.Type) uint64 { return 1 << (8*laneSize(t) - 1) }

func laneOnes(t ir.Type) uint64 { return signBit(t)<<1 - 1 }

func (s *selector) class(t ir.Type) regalloc.Class {
	switch {
	case t == ir.Int:
		return scalarClass
	case t.IsMask() && s.isa == AVX512:
		return regalloc.Mask
	}
	return vectorClass
}

type constantKey struct {
	recipe recipe
	imm    int64
}

func (s *selector) constant(class regalloc.Class, r recipe, imm int64) value {
	v, ok := s.constants[constantKey{r, imm}]
	if !ok {
		v = s.define(instr{Kind: regalloc.Constant, Class: class}, detail{recipe: r, imm: imm, disp: int32(imm)})
		s.constants[constantKey{r, imm}] = v
	}
	return v
}

func (s *selector) integer(n int64) value { return s.constant(scalarClass, intConstant, n) }

// bits returns a vector or mask with the given bits in every lane.
func (s *selector) bits(t ir.Type, lane uint64) value {
	if t.IsMask() && lane != 0 {
		lane = math.MaxUint64
	}
	if s.class(t) == regalloc.Mask {
		return s.constant(regalloc.Mask, maskConstant, int64(lane))
	}
	if !t.IsWide() {
		lane = lane<<32 | lane&math.MaxUint32
	}
	return s.constant(vectorClass, splatConstant, int64(lane))
}

func (s *selector) float(t ir.Type, x float64) value {
	if t == ir.F32 {
		return s.bits(t, uint64(math.Float32bits(float32(x))))
	}
	return s.bits(t, math.Float64bits(x))
}

// laneBits returns what every lane of v holds, if v is such a constant.
func (s *selector) laneBits(t ir.Type, v value) (uint64, bool) {
	d := &s.details[v]
	return uint64(d.imm) & laneOnes(t), d.recipe == splatConstant && (t.IsWide() || int32(d.imm) == int32(d.imm>>32))
}

func (s *selector) isZero(v value) bool {
	lane, known := s.laneBits(ir.I64, v)
	return known && lane == 0
}

func (s *selector) knownInt(v value) (int64, bool) {
	return s.details[v].imm, s.details[v].recipe == intConstant
}

// table returns the number of a table of n elements of type t.
func (s *selector) table(t ir.Type, n int, element func(i int) uint64) int64 {
	data := make([]byte, 0, n*laneSize(t)+4)
	for i := range n {
		data = binary.LittleEndian.AppendUint64(data, element(i))[:(i+1)*laneSize(t)]
	}
	number, ok := s.tableNumbers[string(data)]
	if !ok {
		number = int64(len(s.tables))
		s.tables, s.tableNumbers[string(data)] = append(s.tables, data), number
	}
	return number
}

// vectorOf returns a constant whose lanes differ.
func (s *selector) vectorOf(t ir.Type, lane func(i int) uint64) value {
	return s.constant(vectorClass, tableConstant, s.table(t, s.lanes(t), lane))
}
