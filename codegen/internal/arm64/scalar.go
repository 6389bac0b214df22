package arm64

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/isel"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

// scalar computes an operation on two Ints that Scalar could not fold.
func (s *selector) scalar(op ir.Op, x, y value) value {
	n, known := s.KnownInt(y)
	addition, addend := matchAddition(n)
	switch {
	case known && op == ir.Add && addition != nil:
		return s.scalarImm(addition, x, addend)
	case known && op == ir.Mul && isel.IsPowerOfTwo(n):
		return s.scalarImm(lslImm, x, isel.Log2(n))
	case known && op == ir.FloorDiv && isel.IsPowerOfTwo(n):
		return s.scalarImm(asrImm, x, isel.Log2(n))
	}
	switch op {
	case ir.Add:
		if shifted := s.sourceOf(lslImm, y); shifted != none {
			return s.apply(regalloc.Scalar, addShifted, x, shifted, s.Details[y].imm)
		}
		return s.scalarOp(add, x, y)
	case ir.Sub:
		return s.scalarOp(sub, x, y)
	case ir.Mul:
		return s.scalarOp(mul, x, y)
	case ir.Min:
		return s.Pure(instr{Class: regalloc.Scalar, Args: args{x, y}}, detail{recipe: compared, form: lesser})
	case ir.Max:
		return s.Pure(instr{Class: regalloc.Scalar, Args: args{x, y}}, detail{recipe: compared, form: greater})
	case ir.FloorDiv:
		return s.floorDiv(x, y)
	}
	panic(isel.Unsupported(op, ir.Int))
}

func (s *selector) scalarOp(f *form, x, y value) value { return s.apply(regalloc.Scalar, f, x, y, 0) }

func (s *selector) scalarImm(f *form, x value, imm int64) value {
	return s.apply(regalloc.Scalar, f, x, none, imm)
}

// floorDiv takes one off the truncated quotient if the remainder is negative and y is not 0.
func (s *selector) floorDiv(x, y value) value {
	quotient := s.scalarOp(sdiv, x, y)
	remainder := s.scalarOp(sub, x, s.scalarOp(mul, quotient, y))
	both := s.scalarOp(andScalar, remainder, s.Scalar(ir.Sub, s.Integer(0), y))
	return s.scalarOp(add, quotient, s.scalarImm(asrImm, both, 63))
}

// extract returns a lane as an Int. The forms are smov or umov.
func (s *selector) extract(forms family, t ir.Type, v value, lane int) value {
	return s.scalarImm(forms.of(t), v, int64(lane))
}

// laneByLane computes in general registers what NEON cannot.
func (s *selector) laneByLane(f *form, extension family, t ir.Type, x, y value) value {
	result := func(lane int) value {
		return s.scalarOp(f, s.extract(extension, t, x, lane), s.extract(extension, t, y, lane))
	}
	v := s.splat(t, result(0))
	for lane := 1; lane < s.Lanes(t); lane++ {
		v = s.update(insert.of(t), v, result(lane), none, int64(lane))
	}
	return v
}
