package amd64

import (
	"github.com/weft-tensor/weft/codegen/ir"
	"github.com/weft-tensor/weft/codegen/isel"
	"github.com/weft-tensor/weft/codegen/regalloc"
)

// An access is a load, store, gather or scatter.
type access struct {
	address
	t         ir.Type
	format    ir.Storage
	lanes     int   // no later lane takes part
	count     value // none unless it is unknown until run time
	mask      value
	indices   value
	indexType ir.Type
}

func (s *selector) matchAccess(in *ir.Instr, t ir.Type) *access {
	a := &access{t: t, format: in.Storage, lanes: s.Lanes(t), count: s.Values[in.Args[1]]}
	a.address = s.matchAddress(in.Args[0], in.Imm, in.Args[3] == ir.None)
	if in.Args[3] != ir.None {
		a.indices, a.indexType = s.Values[in.Args[3]], s.TypeOf(in.Args[3])
		a.lanes = min(a.lanes, s.Lanes(a.indexType))
	}
	if n, known := s.KnownInt(a.count); known {
		a.lanes, a.count = min(a.lanes, int(n)), none
	}
	if mask := in.Args[2]; in.Op.ReadsMemory() && mask != ir.None {
		a.mask = s.convertMask(t.Mask(), s.TypeOf(mask), s.Values[mask])
	}
	return a
}

// plainSize returns the bytes of an unmasked move that does the access, or 0.
func (a *access) plainSize() int {
	if a.count != none || a.mask != none || !isel.IsPowerOfTwo(int64(a.lanes)) {
		return 0
	}
	return a.lanes * a.format.Size()
}

// active returns the mask of the lanes that take part, or none if all do.
func (s *selector) active(a *access) value {
	count := a.count
	if count == none {
		if a.lanes == s.Lanes(a.t) || a.indices != none && a.lanes == s.Lanes(ir.I64) && a.indexType.IsWide() {
			return a.mask
		}
		count = s.Integer(int64(a.lanes))
	}
	first := s.first(a.t.Mask(), count)
	if a.mask == none {
		return first
	}
	return s.logic(ir.And, a.t.Mask(), first, a.mask)
}

func (s *selector) selectRead(in *ir.Instr) value {
	size := in.Storage.Size()
	switch in.Op {
	case ir.LoadInt:
		return s.loadInt(s.matchAddress(in.Args[0], in.Imm, true), signExtension(size))
	case ir.LoadSplat:
		v := s.read(vbroadcast[log2(size)], s.matchAddress(in.Args[0], in.Imm, true), s.size)
		if size >= 4 {
			s.Details[v].loadSize = uint8(size)
		}
		return s.unpack(in.Storage, v)
	}
	a := s.matchAccess(in, in.Type)
	plain := a.plainSize()
	switch {
	case in.Op == ir.Gather && size >= 4:
		return s.gather(a, s.active(a))
	case in.Op == ir.Gather, plain == 0 && size < 4 && s.isa == AVX2:
		s.copyLanes(a, false)
		return s.loadWhole(a.format, s.work(workData))
	case plain == size*s.Lanes(a.t):
		return s.loadWhole(a.format, a.address)
	case plain != 0:
		return s.unpack(a.format, s.loadBytes(a.address, plain))
	case s.isa == AVX2:
		return s.Here(a.into(instr{Class: vectorClass, Args: args{s.active(a)}}, detail{form: vmaskmovLoad.of(a.t), size: 32, folded: 0b10}))
	}
	return s.unpack(a.format, s.Here(a.into(
		instr{Class: vectorClass, Args: args{maskArg: s.active(a)}},
		detail{form: vloadMasked[log2(size)], size: uint8(size * s.Lanes(a.t)), folded: 1, zeroing: true, wide: a.t.IsWide()})))
}

func signExtension(size int) opcode {
	if size == 4 {
		return movsxd
	}
	return mov
}

func (s *selector) loadInt(a address, op opcode) value {
	return s.Here(a.into(instr{Class: scalarClass}, detail{recipe: addressed, opcode: op}))
}

// read applies a form of one source to memory.
func (s *selector) read(f *form, a address, vectorSize int) value {
	return s.Here(a.into(instr{Class: vectorClass}, detail{form: f, size: uint8(vectorSize), folded: 1}))
}

// loadWhole loads an element for every lane.
func (s *selector) loadWhole(format ir.Storage, a address) value {
	if widenings[format] == nil {
		return s.loadBytes(a, s.size)
	}
	return s.finishUnpacking(format, s.read(widenings[format], a, s.size))
}

// loadBytes loads the first n bytes of a register, a power of two.
func (s *selector) loadBytes(a address, n int) value {
	switch n {
	case 1, 2:
		return s.read(vbroadcast[log2(n)], a, 16)
	case 4:
		return s.read(vmovss, a, 16)
	case 8:
		return s.read(vmovsd, a, 16)
	}
	v := s.read(vmovups, a, n)
	if n == s.size {
		s.Details[v].loadSize = uint8(n)
	}
	return v
}

func (s *selector) selectWrite(in *ir.Instr) {
	if in.Op == ir.Prefetch {
		op := prefetcht0
		if s.Source.Instrs[in.Args[1]].Imm == 2 {
			op = prefetcht1
		}
		s.Here(s.matchAddress(in.Args[0], in.Imm, true).into(instr{Kind: regalloc.Effect}, detail{recipe: addressed, opcode: op}))
		return
	}
	a := s.matchAccess(in, s.TypeOf(in.Args[2]))
	if s.isa == AVX2 && in.Op == ir.Store && a.count == none && a.plainSize() == 0 {
		s.storePieces(a, s.Values[in.Args[2]])
		return
	}
	packed, size, plain := s.pack(a.format, s.Values[in.Args[2]]), a.format.Size(), a.plainSize()
	whole := size * s.Lanes(a.t)
	switch {
	case in.Op == ir.Scatter && size >= 4 && s.isa == AVX512:
		s.Effect(s.indexedAccess(a, vscatter, scatterVector, instr{Args: args{0: packed, maskArg: s.active(a)}}))
	case in.Op == ir.Scatter, plain == 0 && size < 4 && s.isa == AVX2:
		s.storeBytes(s.work(workData), packed, whole)
		s.copyLanes(a, true)
	case plain != 0:
		s.storeBytes(a.address, packed, plain)
	case s.isa == AVX2:
		s.write(vmaskmovStore.of(a.t), a.address, whole, args{packed, s.active(a)})
	default:
		s.write(vstoreMasked[log2(size)], a.address, whole, args{0: packed, maskArg: s.active(a)})
	}
}

// storePieces stores a fixed number of lanes by powers of two, since a masked store takes some processors six cycles.
func (s *selector) storePieces(a *access, v value) {
	s.Share(v)
	words := isel.LaneSize(a.t) / 4
	for done, n := 0, s.Lanes(a.t); done < a.lanes; n /= 2 {
		if a.lanes&n == 0 {
			continue
		}
		at := a.address
		at.disp += int64(done * a.format.Size())
		piece := s.permute(v, v, func(lane int) int { return lane ^ done*words })
		s.storeBytes(at, s.pack(a.format, piece), n*a.format.Size())
		done += n
	}
}

func (s *selector) write(f *form, a address, vectorSize int, sources args) {
	s.Effect(a.into(instr{Args: sources}, detail{recipe: storeVector, form: f, size: uint8(vectorSize)}))
}

// storeBytes stores the first n bytes of a register, a power of two.
func (s *selector) storeBytes(a address, v value, n int) {
	if n < 16 {
		s.write(vstoreLow[log2(n)], a, 16, args{v})
	} else {
		s.write(vstoreps, a, n, args{v})
	}
}

func (s *selector) gather(a *access, mask value) value {
	return s.Here(s.indexedAccess(a, vgather, gatherVector, instr{Class: vectorClass, Fresh: true, Args: args{maskArg: mask}}))
}

// indexedAccess completes a gather or a scatter of whole lanes.
func (s *selector) indexedAccess(a *access, forms [2]pair, r recipe, in instr) (instr, detail) {
	at := a.address
	at.index, at.scale = a.indices, uint8(isel.LaneSize(a.t))
	in.Temp = s.class(a.t.Mask())
	return at.into(in, detail{recipe: r, form: forms[flag(a.indexType.IsWide())].of(a.t), size: uint8(s.size)})
}

// copyLanes moves the active elements one by one, from memory to the work area or outward.
func (s *selector) copyLanes(a *access, outward bool) {
	size, active := a.format.Size(), none
	if a.count != none || a.mask != none {
		active = s.maskBits(a.t.Mask(), s.active(a))
	}
	if s.workSize = workAreaSize; a.indices != none {
		s.storeBytes(s.work(workOperand), a.indices, s.size)
	}
	for lane := range a.lanes {
		at := a.address
		if a.indices == none {
			at.disp += int64(lane * size)
		} else {
			width := isel.LaneSize(a.indexType)
			at.index, at.scale = s.loadInt(s.work(workOperand+lane*width), signExtension(width)), uint8(size)
		}
		s.Effect(at.into(
			instr{Args: args{active}, Memory: 1, Temp: scalarClass},
			detail{recipe: copyLane, imm: int64(lane), size: uint8(size), outward: outward}))
	}
}
