package arm64

import (
	"fmt"

	"github.com/weft-tensor/weft/codegen/ir"
	"github.com/weft-tensor/weft/codegen/isel"
	"github.com/weft-tensor/weft/codegen/regalloc"
)

// A selector translates IR to a program.
type selector struct {
	isel.Selector[detail]
	isa  ISA
	runs map[*ir.Instr]member
}

func selectInstructions(isa ISA, f *ir.Func) *program {
	s := &selector{isa: isa, runs: findRuns(f)}
	s.Select(f, isel.Target{
		VectorSize: vectorSize, Value: s.selectValue, Effect: s.selectWrite,
		Scalar: s.scalar, Arithmetic: s.arithmetic, Compare: s.compare, Choose: s.choose,
	})
	return &s.Program
}

func (s *selector) selectValue(in *ir.Instr) value {
	t, from := in.Type, s.TypeOf(in.Args[0])
	x, y, z := s.Values[in.Args[0]], s.Values[in.Args[1]], s.Values[in.Args[2]]
	switch in.Op {
	case ir.Const:
		return s.Splat(t, uint64(in.Imm))
	case ir.Scratch:
		return s.Constant(isel.Argument, isel.ScratchArgument)
	case ir.MulAdd, ir.FMA:
		return s.fma(t, x, y, z)
	case ir.DotBytes:
		return s.dot(x, y, z, s.LargestByte(in.Args[0]))
	case ir.Quantum:
		return s.unpack(in.Storage, s.pack(in.Storage, x))
	case ir.Equal, ir.NotEqual, ir.Less, ir.LessEqual, ir.LessU, ir.LessEqualU:
		return s.compare(in.Op, from, x, y)
	case ir.Select:
		return s.choose(t, s.convert(t.Mask(), from, x, false), y, z)
	case ir.First:
		return s.first(t, x)
	case ir.Any:
		return s.apply(regalloc.Scalar, umov[0], s.WithBits(ir.ShrU, ir.I32, s.op1(umaxv, x), 31), none, 0)
	case ir.Convert, ir.ConvertU:
		return s.convert(t, from, x, in.Op == ir.ConvertU)
	case ir.Splat:
		return s.op1(dup.of(t), x)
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
	return fmt.Sprintf("arm64: no instruction for %s on %s", op, t)
}

// The things that the selector derives once from a value.
const (
	countGuard = iota
	wideCountGuard
	flippedBytes
	laneIndex // plus the lane's number and its size

	offsetAfter = laneIndex + vectorSize // plus the value that it adds to
)

// apply adds a form of one or two sources, with a result of any class.
func (s *selector) apply(class regalloc.Class, f *form, x, y value, imm int64) value {
	return s.Pure(instr{Class: class, Args: args{x, y}}, detail{form: f, imm: imm})
}

func (s *selector) op1(f *form, x value) value    { return s.apply(regalloc.Vector, f, x, none, 0) }
func (s *selector) op2(f *form, x, y value) value { return s.apply(regalloc.Vector, f, x, y, 0) }

// update adds a form whose result overwrites a third source, old.
func (s *selector) update(f *form, old, x, y value, imm int64) value {
	return s.Pure(instr{Class: regalloc.Vector, Args: args{x, y, old}, Tied: 1 << dataArg}, detail{form: f, imm: imm})
}

// sourceOf returns the operand of v if the form f makes it, in the innermost open region, and otherwise none.
func (s *selector) sourceOf(f *form, v value) value {
	if s.Details[v].form != f || !s.IsLocal(v) {
		return none
	}
	return s.Instrs[v].Args[0]
}
