package amd64

import (
	"math"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/isel"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

// The predicates of vcmp. Vpcmp shares those that apply to integers.
const (
	equal     = 0
	less      = 1
	lessEqual = 2
	unordered = 3
	notEqual  = 4
	ordered   = 7
)

var predicates = [...]int{
	ir.Equal: equal, ir.NotEqual: notEqual, ir.Less: less, ir.LessEqual: lessEqual, ir.LessU: less, ir.LessEqualU: lessEqual,
}

func (s *selector) compareFloats(predicate int, t ir.Type, x, y value) value {
	return s.apply(s.class(t.Mask()), vcmp.of(t), x, y, predicate)
}

// compare compares two vectors of type t.
func (s *selector) compare(op ir.Op, t ir.Type, x, y value) value {
	predicate, unsigned := predicates[op], op == ir.LessU || op == ir.LessEqualU
	switch {
	case t.IsFloat():
		return s.compareFloats(predicate, t, x, y)
	case s.isa == avx512 && unsigned:
		return s.apply(regalloc.Mask, vpcmpu.of(t), x, y, predicate)
	case s.isa == avx512:
		return s.apply(regalloc.Mask, vpcmp.of(t), x, y, predicate)
	case unsigned:
		x, y = s.WithBits(ir.Xor, t, x, isel.SignBit(t)), s.WithBits(ir.Xor, t, y, isel.SignBit(t))
	}
	switch predicate {
	case equal:
		return s.op2(vpcmpeq.of(t), x, y)
	case notEqual:
		return s.WithBits(ir.Xor, t, s.op2(vpcmpeq.of(t), x, y), math.MaxUint64)
	case less:
		return s.op2(vpcmpgt.of(t), y, x)
	}
	return s.WithBits(ir.Xor, t, s.op2(vpcmpgt.of(t), x, y), math.MaxUint64)
}

// choose returns yes where mask is true and no elsewhere.
func (s *selector) choose(t ir.Type, mask, yes, no value) value {
	if inverse := s.complementOf(mask); inverse != none {
		mask, yes, no = inverse, no, yes
	}
	if s.isa == avx512 {
		return s.chooseByOpmask(t, mask, yes, no)
	}
	switch {
	case s.IsZero(no):
		return s.op2(vand.of(t), mask, yes)
	case s.IsZero(yes):
		return s.op2(vandn.of(t), mask, no)
	}
	return s.blendBySign(t, mask, yes, no)
}

// blendBySign returns yes where the top bit of a lane of sign is set, on AVX2.
func (s *selector) blendBySign(t ir.Type, sign, yes, no value) value {
	return s.compute(instr{Class: vectorClass, Args: args{no, yes, sign}, Memory: 0b10}, detail{recipe: blendVector, form: vblendv.of(t)})
}

// chooseByOpmask masks the instruction that computes yes, if it can.
func (s *selector) chooseByOpmask(t ir.Type, mask, yes, no value) value {
	in, d := s.Instrs[yes], s.Details[yes]
	if d.zeroing && in.Args[maskArg] == mask && s.IsZero(no) && d.wide == t.IsWide() {
		return yes
	}
	if d.form != nil && d.form.has(lanewise) && d.form.splatSize() == t.LaneSize() && in.Args[maskArg] == none && s.IsMovable(yes) {
		in.Args[maskArg] = mask
		d.flipOf, d.flipBy, d.wide = none, none, t.IsWide()
		switch {
		case s.IsZero(no):
			d.zeroing = true
			return s.Here(in, d)
		case d.recipe == plainVector && in.Args[mergeArg] == none:
			in.Args[mergeArg], in.Tied = no, 1<<mergeArg
			return s.Here(in, d)
		case (d.recipe == fusedVector || d.form == vpdpbusd) && in.Args[mergeArg] == no: // it adds to no
			in.Tied = 1 << mergeArg
			return s.Here(in, d)
		}
	}
	return s.compute(instr{Class: vectorClass, Args: args{0: no, 1: yes, maskArg: mask}, Memory: 0b10}, detail{form: vblendm.of(t)})
}

// convertMask changes the width of a mask's lanes. An opmask has a bit for each
// lane either way, and the bits past a Mask64's lanes are ignored.
func (s *selector) convertMask(to, from ir.Type, mask value) value {
	if s.isa == avx512 {
		return mask
	}
	return s.convert(to.Bits(), from.Bits(), mask, false)
}

// maskBits returns an Int with a bit for each lane.
func (s *selector) maskBits(t ir.Type, mask value) value {
	if t == ir.Mask16 && s.isa == avx2 {
		return s.Scalar(ir.And, s.maskBits(ir.Mask8, s.pack(ir.I16, ir.Uint8, mask)), s.Integer(math.MaxUint16))
	}
	return s.apply(scalarClass, [...]family{avx2: vmovmsk, avx512: kmovToInt}[s.isa].of(t), mask, none, 0)
}

func (s *selector) anyLane(t ir.Type, mask value) value {
	lanes := s.maskBits(t, mask)
	if s.Lanes(t) == 64 { // the last lane's bit would make the Int negative
		lanes = s.unaryScalar(popcnt, lanes)
	}
	return s.Scalar(ir.Min, lanes, s.Integer(1))
}

// first returns the mask of the lanes below count, computed once for each count.
func (s *selector) first(t ir.Type, count value) value {
	way := firstLanes
	if s.isa == avx2 {
		way += isel.Rank(t)
	}
	return s.Derive(count, way, func() value { return s.computeFirst(t, count) })
}

func (s *selector) computeFirst(t ir.Type, count value) value {
	n, known := s.KnownInt(count)
	switch {
	case known && s.isa == avx512:
		return s.Constant(isel.Mask, 1<<min(max(n, 0), 64)-1)
	case known:
		return s.KnownFirst(t, n)
	case s.isa == avx512:
		return s.apply(regalloc.Mask, kmovFromInt, s.apply(scalarClass, bzhi, count, s.Integer(-1), 0), none, 0)
	}
	part := ir.Integers(min(t.LaneSize(), 4)) // 64-bit lanes are compared by halves, which is quicker
	numbers := s.VectorOf(part, func(i int) uint64 { return uint64(i * part.LaneSize() / t.LaneSize()) })
	return s.op2(vpcmpgt.of(part), s.splat(part, count), numbers)
}
