package amd64

import (
	"fmt"

	"github.com/weft-tensor/weft/codegen/ir"
	"github.com/weft-tensor/weft/codegen/isel"
)

// A selector translates IR to a program.
type selector struct {
	program
	size int  // of a vector, in bytes
	vnni bool // vpdpbusd exists
	dots map[value]shortSum
}

func selectInstructions(isa ISA, vnni bool, f *ir.Func) *program {
	s := &selector{program: program{isa: isa}, size: isa.vectorSize(), vnni: vnni, dots: map[value]shortSum{}}
	s.Select(f, isel.Target{
		VectorSize: s.size, Value: s.selectValue, Effect: s.selectWrite,
		Scalar: s.scalar, Arithmetic: s.arithmetic, Compare: s.compare, Choose: s.choose,
	})
	return &s.program
}

func (s *selector) selectValue(in *ir.Instr) value {
	t, from := in.Type, s.TypeOf(in.Args[0])
	x, y, z := s.Values[in.Args[0]], s.Values[in.Args[1]], s.Values[in.Args[2]]
	switch in.Op {
	case ir.Const:
		return s.bits(t, uint64(in.Imm))
	case ir.Scratch:
		return s.addressOf(address{})
	case ir.MulAdd, ir.FMA:
		return s.fma(t, x, y, z)
	case ir.DotBytes:
		return s.dot(x, y, z, s.LargestByte(in.Args[0]))
	case ir.Quantum:
		return s.quantum(in.Storage, x)
	case ir.Equal, ir.NotEqual, ir.Less, ir.LessEqual, ir.LessU, ir.LessEqualU:
		return s.compare(in.Op, from, x, y)
	case ir.Select:
		return s.choose(t, s.convertMask(t.Mask(), from, x), y, z)
	case ir.First:
		return s.first(t, x)
	case ir.Any:
		return s.scalar(ir.Min, s.maskBits(from, x), s.Integer(1))
	case ir.Convert, ir.ConvertU:
		return s.convert(t, from, x, in.Op == ir.ConvertU)
	case ir.Splat:
		return s.splat(t, x)
	case ir.Shuffle:
		return s.shuffle(t, x, y, s.Source.Tables[in.Imm])
	case ir.Lookup:
		return s.lookup(t, x, s.Source.Tables[in.Imm])
	case ir.Load, ir.LoadSplat, ir.LoadInt, ir.Gather:
		return s.selectRead(in)
	}
	if t == ir.Int {
		return s.scalar(in.Op, x, y)
	}
	return s.arithmetic(in.Op, t, x, y)
}

func unsupported(op ir.Op, t ir.Type) string {
	return fmt.Sprintf("amd64: no instruction for %s on %s", op, t)
}

// The things that the selector derives once from a value.
const (
	firstLanes = iota
	firstWideLanes
	lowNibbles
	highNibbles
)
