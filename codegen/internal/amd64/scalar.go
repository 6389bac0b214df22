package amd64

import (
	"math/bits"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/isel"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

// scalar computes an operation on Ints that Scalar could not fold.
func (s *selector) scalar(op ir.Op, x, y value) value {
	n, known := s.KnownInt(y)
	switch {
	case known && op == ir.Add && fitsInt32(n):
		return s.addressOf(address{base: x, disp: n})
	case known && op == ir.Mul && isel.IsPowerOfTwo(n):
		return s.shiftScalar(shl, x, isel.Log2(n))
	case known && op == ir.Mul && fitsInt32(n):
		return s.Pure(instr{Class: scalarClass, Args: args{x}, Memory: 1}, detail{recipe: withImmediate, opcode: imulImm, imm: n})
	}
	switch op {
	case ir.Add:
		return s.overwrite(twoAddress, add, x, y)
	case ir.Sub:
		return s.overwrite(twoAddress, sub, x, y)
	case ir.Mul:
		return s.overwrite(twoAddress, imul, x, y)
	case ir.Min:
		return s.overwrite(chooseScalar, cmovg, x, y)
	case ir.Max:
		return s.overwrite(chooseScalar, cmovl, x, y)
	case ir.FloorDiv:
		return s.floorDiv(x, y)
	case ir.And:
		return s.overwrite(twoAddress, and, x, y)
	case ir.CountBits:
		return s.unaryScalar(popcnt, x)
	case ir.LowestBit:
		return s.unaryScalar(tzcnt, x)
	}
	panic(isel.Unsupported(op, ir.Int))
}

func (s *selector) unaryScalar(op opcode, x value) value {
	return s.Pure(instr{Class: scalarClass, Args: args{x}, Memory: 1}, detail{recipe: unaryScalar, opcode: op})
}

// overwrite adds an instruction whose result replaces a source.
func (s *selector) overwrite(r recipe, op opcode, x, y value) value {
	var tied, memory regalloc.ArgSet = 0b11, 0b11
	if op == sub {
		tied, memory = 0b01, 0b10
	}
	return s.Pure(instr{Class: scalarClass, Args: args{x, y}, Tied: tied, Memory: memory}, detail{recipe: r, opcode: op})
}

func (s *selector) shiftScalar(op opcode, x value, count int64) value {
	return s.Pure(instr{Class: scalarClass, Args: args{x}, Tied: 1}, detail{recipe: withImmediate, opcode: op, imm: count})
}

// wide adds mulWide or divWide.
func (s *selector) wide(op opcode, x, y value) value {
	s.workSize = workAreaSize
	return s.Pure(instr{Class: scalarClass, Args: args{x, y}, Memory: 0b11}, detail{recipe: wideScalar, opcode: op})
}

// floorDiv needs only unsigned division, since for a negative x, x/y rounded
// down is the complement of ^x/y.
func (s *selector) floorDiv(x, y value) value {
	n, known := s.KnownInt(y)
	switch {
	case known && n == 0:
		return y
	case known && isel.IsPowerOfTwo(n):
		return s.shiftScalar(sar, x, isel.Log2(n))
	}
	sign := s.shiftScalar(sar, x, 63)
	complement := func(v value) value { return s.overwrite(twoAddress, xor, v, sign) }
	if known { // a reciprocal of 64 bits, rounded up, is exact on 63
		shift := isel.Log2(n)
		reciprocal, _ := bits.Div64(1<<shift, 0, uint64(n))
		return complement(s.shiftScalar(shr, s.wide(mulWide, complement(x), s.Integer(int64(reciprocal+1))), shift))
	}
	one := s.Integer(1)
	quotient := complement(s.wide(divWide, complement(x), s.Scalar(ir.Max, y, one)))
	return s.Scalar(ir.Mul, quotient, s.Scalar(ir.Min, y, one))
}
