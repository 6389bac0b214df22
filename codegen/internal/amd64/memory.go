package amd64

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/isel"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

// An access is a load, store, gather or scatter.
type access struct {
	address
	isel.Access
}

func (s *selector) matchAccess(in *ir.Instr) *access {
	return &access{s.matchAddress(in.Args[0], in.Imm, in.Args[3] == ir.None), s.AccessOf(in)}
}

// plainSize returns the bytes of an unmasked move that does the access, or 0.
func (a *access) plainSize() int {
	if a.Count != none || a.Mask != none || !isel.IsPowerOfTwo(int64(a.Lanes)) {
		return 0
	}
	return a.Lanes * a.Format.Size()
}

// active returns the mask of the lanes that take part, or none if all do.
func (s *selector) active(a *access) value {
	count := a.Count
	if count == none {
		if a.Lanes == s.Lanes(a.Type) || a.Indices != none && a.Lanes == s.Lanes(ir.I64) && a.IndexType.IsWide() {
			return a.Mask
		}
		count = s.Integer(int64(a.Lanes))
	}
	first := s.first(a.Type.Mask(), count)
	if a.Mask == none {
		return first
	}
	return s.logic(ir.And, a.Type.Mask(), first, a.Mask)
}

func (s *selector) selectRead(in *ir.Instr) value {
	size := in.Storage.Size()
	switch in.Op {
	case ir.LoadInt:
		return s.loadInt(s.matchAddress(in.Args[0], in.Imm, true), signExtension(size))
	case ir.LoadSplat:
		v := s.read(vbroadcast[isel.Log2(size)], s.matchAddress(in.Args[0], in.Imm, true), s.size)
		if size >= 4 {
			s.Details[v].loadSize = uint8(size)
		}
		return s.unpack(in.Type, in.Storage, v)
	}
	a := s.matchAccess(in)
	plain := a.plainSize()
	switch {
	case in.Op == ir.Gather && size >= 4:
		return s.gather(a, s.active(a))
	case in.Op == ir.Gather, plain == 0 && size < 4 && s.isa == avx2:
		s.copyLanes(a, false)
		return s.loadWhole(a.Type, a.Format, s.work(workData))
	case plain == size*s.Lanes(a.Type):
		return s.loadWhole(a.Type, a.Format, a.address)
	case plain != 0:
		return s.unpack(a.Type, a.Format, s.loadBytes(a.address, plain))
	case s.isa == avx2:
		return s.Here(a.into(instr{Class: vectorClass, Args: args{s.active(a)}}, detail{form: vmaskmovLoad.of(a.Type), size: 32, folded: 0b10}))
	}
	return s.unpack(a.Type, a.Format, s.Here(a.into(
		instr{Class: vectorClass, Args: args{maskArg: s.active(a)}},
		detail{form: vloadMasked[isel.Log2(size)], size: uint8(size * s.Lanes(a.Type)), folded: 1, zeroing: true, wide: a.Type.IsWide()})))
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
func (s *selector) loadWhole(t ir.Type, format ir.Storage, a address) value {
	if widening(t, format) == nil {
		return s.loadBytes(a, s.size)
	}
	return s.finishUnpacking(format, s.read(widening(t, format), a, s.size))
}

// loadBytes loads the first n bytes of a register, a power of two.
func (s *selector) loadBytes(a address, n int) value {
	switch n {
	case 1, 2:
		return s.read(vbroadcast[isel.Log2(n)], a, 16)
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
	a := s.matchAccess(in)
	if s.isa == avx2 && in.Op != ir.Scatter && a.Count == none && a.plainSize() == 0 && !a.Type.IsNarrow() {
		s.storePieces(a, s.Values[in.Args[2]])
		return
	}
	packed, size, plain := s.pack(a.Type, a.Format, s.Values[in.Args[2]]), a.Format.Size(), a.plainSize()
	whole := size * s.Lanes(a.Type)
	switch {
	case in.Op == ir.Scatter && size >= 4 && s.isa == avx512:
		s.Effect(s.indexedAccess(a, vscatter, scatterVector, instr{Args: args{0: packed, maskArg: s.active(a)}}))
	case in.Op == ir.Scatter, plain == 0 && size < 4 && s.isa == avx2:
		s.storeBytes(s.work(workData), packed, whole)
		s.copyLanes(a, true)
	case in.Op == ir.Stream && plain == s.size:
		s.streams = true
		s.Effect(a.into(instr{Args: args{packed}, Temp: scalarClass}, detail{recipe: streamVector, form: vstoreps, size: uint8(plain)}))
	case plain != 0:
		s.storeBytes(a.address, packed, plain)
	case s.isa == avx2:
		s.write(vmaskmovStore.of(a.Type), a.address, whole, args{packed, s.active(a)})
	default:
		s.write(vstoreMasked[isel.Log2(size)], a.address, whole, args{0: packed, maskArg: s.active(a)})
	}
}

// storePieces stores a fixed number of lanes by powers of two, since a masked store takes some processors six cycles.
func (s *selector) storePieces(a *access, v value) {
	s.Share(v)
	words := a.Type.LaneSize() / 4
	for done, n := 0, s.Lanes(a.Type); done < a.Lanes; n /= 2 {
		if a.Lanes&n == 0 {
			continue
		}
		at := a.address
		at.disp += int64(done * a.Format.Size())
		piece := s.permute(v, v, func(lane int) int { return lane ^ done*words })
		s.storeBytes(at, s.pack(a.Type, a.Format, piece), n*a.Format.Size())
		done += n
	}
}

func (s *selector) write(f *form, a address, vectorSize int, sources args) {
	s.Effect(a.into(instr{Args: sources}, detail{recipe: storeVector, form: f, size: uint8(vectorSize)}))
}

// storeBytes stores the first n bytes of a register, a power of two.
func (s *selector) storeBytes(a address, v value, n int) {
	if n < 16 {
		s.write(vstoreLow[isel.Log2(n)], a, 16, args{v})
	} else {
		s.write(vstoreps, a, n, args{v})
	}
}

func (s *selector) gather(a *access, mask value) value {
	return s.Here(s.indexedAccess(a, vgather, gatherVector, instr{Class: vectorClass, Fresh: true, Args: args{maskArg: mask}}))
}

// indexedAccess completes a gather or a scatter of whole lanes.
func (s *selector) indexedAccess(a *access, forms [2]family, r recipe, in instr) (instr, detail) {
	at := a.address
	at.index, at.scale = a.Indices, uint8(a.Format.Pitch())
	in.Temp = s.class(a.Type.Mask())
	return at.into(in, detail{recipe: r, form: forms[flag(a.IndexType.IsWide())].of(a.Type), size: uint8(s.size)})
}

// copyLanes moves the active elements from memory to the work area or outward: one by one, unless they are a known run.
func (s *selector) copyLanes(a *access, outward bool) {
	size, active := a.Format.Size(), none
	if a.Count != none || a.Mask != none {
		active = s.maskBits(a.Type.Mask(), s.active(a))
	}
	if s.workSize = workAreaSize; a.Indices != none {
		s.storeBytes(s.work(workOperand), a.Indices, s.size)
	}
	for lane, run := 0, 1; lane < a.Lanes; lane += run {
		if active == none && a.Indices == none {
			run = min(8/size, 1<<isel.Log2(a.Lanes-lane))
		}
		at := a.address
		if a.Indices == none {
			at.disp += int64(lane * size)
		} else {
			width := a.IndexType.LaneSize()
			at.index, at.scale = s.loadInt(s.work(workOperand+lane*width), signExtension(width)), uint8(size)
		}
		s.Effect(at.into(
			instr{Args: args{active}, Memory: 1, Temp: scalarClass},
			detail{recipe: copyLane, imm: int64(lane / run), size: uint8(size * run), outward: outward}))
	}
}
