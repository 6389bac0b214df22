package arm64

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/isel"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

// An address is base + index + disp, where the index may be none.
type address struct {
	base, index value
	disp        int64
}

// matchAddress finds the operands that make the address v + disp with the least
// arithmetic beforehand.
func (s *selector) matchAddress(v ir.Value, disp int64) address {
	if in := &s.Source.Instrs[v]; in.Op == ir.Add && s.IsLocal(s.Values[v]) {
		x, y := s.Values[in.Args[0]], s.Values[in.Args[1]]
		if n, known := s.KnownInt(y); known && addImm.imm.holds(disp+n) {
			return s.matchAddress(in.Args[0], disp+n)
		} else if !known && disp == 0 && s.Uses[v] == 1 {
			return address{base: x, index: y}
		}
	}
	base := s.Values[v]
	if page := disp &^ 0xfff; page >= 1<<16 { // no load reaches so far, and neighbouring ones can share the addition
		far := s.Derive(base, -int(page>>12), func() value { return s.scalar(ir.Add, base, s.Integer(page)) })
		return address{base: far, disp: disp - page}
	}
	return address{base: base, disp: disp}
}

// read adds a load of a whole register.
func (s *selector) read(class regalloc.Class, t *transfer, a address) value {
	return s.Here(instr{Class: class, Args: args{a.base, a.index}}, detail{recipe: transferred, transfer: t, disp: a.disp})
}

// An access is a load, store, gather or scatter. NEON has no masks and no gathers,
// so it moves as many leading lanes as it can at once, and the rest one by one.
type access struct {
	address
	isel.Access
	guard value // none unless the lanes that take part are unknown until run time
}

func (s *selector) matchAccess(in *ir.Instr) *access {
	a := &access{address: s.matchAddress(in.Args[0], in.Imm), Access: s.AccessOf(in)}
	a.guard = s.guardOf(a.Type, a.Count, a.Mask)
	return a
}

// leading returns how many lanes are sure to take part and can move in one instruction.
func (a *access) leading() int {
	switch {
	case a.Mask != none:
		return 0
	case a.guard != none || a.Indices != none:
		return 1
	}
	return 1 << isel.Log2(a.Lanes)
}

// addressOf returns where a lane's element lies.
func (s *selector) addressOf(a *access, lane int) address {
	at, size := a.address, int64(a.Format.Size())
	if a.Indices == none {
		at.disp += int64(lane) * size
		return at
	}
	if index, known := s.KnownElement(a.IndexType, a.Indices, lane); known {
		at.disp += index * size
		return at
	}
	way := laneIndex + lane + a.IndexType.LaneSize()
	if index := s.Derive(a.Indices, way, func() value { return s.extract(smov, a.IndexType, a.Indices, lane) }); size == 1 {
		at.base = s.scalarOp(add, at.base, index)
	} else {
		at.base = s.apply(regalloc.Scalar, addShifted, at.base, index, isel.Log2(size))
	}
	return at
}

// laneTransfer describes a load or store of one lane of v.
func (s *selector) laneTransfer(forms *sized[*form], a *access, v value, lane int) (instr, detail) {
	at := s.addressOf(a, lane)
	return instr{Args: args{at.base, at.index, dataArg: v, guardArg: a.guard}},
		detail{recipe: resolved, form: forms[a.Format.Size()], imm: int64(lane), disp: at.disp, guard: uint8(lane * a.Type.LaneSize())}
}

// load returns the elements packed as they are in memory.
func (s *selector) load(a *access) value {
	v := s.Splat(ir.I32, 0)
	if a.leading() > 0 {
		v = s.read(regalloc.Vector, loadVector[a.leading()*a.Format.Size()], s.addressOf(a, 0))
	}
	for lane := a.leading(); lane < a.Lanes; lane++ {
		in, d := s.laneTransfer(&loadLane, a, v, lane)
		in.Class, in.Tied = regalloc.Vector, 1<<dataArg
		v = s.Here(in, d)
	}
	return v
}

func (s *selector) selectRead(in *ir.Instr) value {
	switch in.Op {
	case ir.LoadInt:
		return s.read(regalloc.Scalar, loadInt[in.Storage.Size()], s.matchAddress(in.Args[0], in.Imm))
	case ir.LoadSplat:
		return s.selectLoadSplat(in)
	}
	return s.unpack(in.Type, in.Storage, s.load(s.matchAccess(in)))
}

func (s *selector) selectWrite(in *ir.Instr) {
	write := func(t *transfer, at address, v value) {
		s.Effect(instr{Args: args{at.base, at.index, v}}, detail{recipe: transferred, transfer: t, disp: at.disp})
	}
	if in.Op == ir.Prefetch {
		write(prefetch[s.Source.Instrs[in.Args[1]].Imm], s.matchAddress(in.Args[0], in.Imm), none)
		return
	}
	a, packed := s.matchAccess(in), s.pack(s.Source.Instrs[in.Args[2]].Type, in.Storage, s.Values[in.Args[2]])
	write(storeVector[a.leading()*a.Format.Size()], s.addressOf(a, 0), packed)
	for lane := a.leading(); lane < a.Lanes; lane++ {
		s.Effect(s.laneTransfer(&storeLane, a, packed, lane))
	}
}
