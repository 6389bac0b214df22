package amd64

import "github.com/weft-tensor/weft/codegen/ir"

// An address is base + index*scale + disp. No base stands for the scratch pointer.
type address struct {
	base, index value
	scale       uint8
	disp        int64
}

// into makes the address an instruction's own.
func (a address) into(in instr, d detail) (instr, detail) {
	in.Args[baseArg], in.Args[indexArg] = a.base, a.index
	d.scale, d.disp = a.scale, int32(a.disp)
	return in, d
}

// work returns an address in the work area.
func (s *selector) work(offset int) address {
	s.workSize = workAreaSize
	return address{disp: int64(offset)}
}

// addressOf computes an address as an Int.
func (s *selector) addressOf(a address) value {
	return s.pure(a.into(instr{Class: scalarClass}, detail{recipe: addressed, opcode: lea}))
}

// isNear reports whether a displacement can be encoded, with a vector's size to spare.
func isNear(disp int64) bool { return fitsInt32(disp) && fitsInt32(disp+64) }

// matchAddress finds the operands that make the address v + disp with the least
// arithmetic beforehand.
func (s *selector) matchAddress(v ir.Value, disp int64, mayIndex bool) address {
	if !isNear(disp) {
		return address{base: s.scalar(ir.Add, s.values[v], s.integer(disp))}
	}
	in := &s.source.Instrs[v]
	if in.Op == ir.Scratch {
		return address{disp: disp}
	}
	if in.Op != ir.Add || !s.isLocal(v) {
		return address{base: s.values[v], disp: disp}
	}
	x, y := in.Args[0], in.Args[1]
	if n, known := s.knownInt(s.values[y]); known && isNear(disp+n) {
		return s.matchAddress(x, disp+n, mayIndex)
	}
	// An index costs some processors a micro-operation at each use, so a sum used often is made once.
	if !mayIndex || s.uses[v] > 2 {
		return address{base: s.values[v], disp: disp}
	}
	if _, scale := s.matchIndex(x); scale > 1 || s.source.Instrs[y].Op == ir.Scratch {
		x, y = y, x
	}
	a := s.matchAddress(x, disp, false)
	a.index, a.scale = s.matchIndex(y)
	return a
}

func (s *selector) matchIndex(v ir.Value) (index value, scale uint8) {
	if in := &s.source.Instrs[v]; in.Op == ir.Mul && s.isLocal(v) {
		if n, known := s.knownInt(s.values[in.Args[1]]); known && isPowerOfTwo(n) && n <= 8 {
			return s.values[in.Args[0]], uint8(n)
		}
	}
	return s.values[v], 1
}

// isLocal reports whether v is computed in the innermost open region. Looking
// through one from further out would hold its operands in registers for no gain.
func (s *selector) isLocal(v ir.Value) bool {
	return int(s.details[s.values[v]].depth) == len(s.scopes)-1
}
