package emit

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/schedule"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/shape"
)

// A place is an address, as a value and a constant still to add.
type place struct {
	pointer      ir.Value
	displacement int
}

func (e *emitter) scratchAt(offset shape.Dim) ir.Value {
	return e.Op(ir.Add, e.Typed(ir.Scratch, ir.Int), e.size(offset))
}

// base returns the address of a buffer.
func (e *emitter) base(b *kernel.Buffer) ir.Value {
	if b.Place == kernel.Scratch {
		return e.scratchAt(e.schedule.ScratchAt[b])
	}
	return e.param(slices.IndexFunc(e.schedule.Buffers, func(u schedule.Use) bool { return u.Buffer == b }))
}

func (e *emitter) placeOf(r *tile.Ref, at position) place {
	p, known := e.places[r]
	if !known {
		p.pointer, p.displacement = e.sum(e.base(r.Buffer), r.Size(), r.Offset, at)
	}
	return p
}

// address starts a memory instruction on the first lane of a position.
func (e *emitter) address(op ir.Op, r *tile.Ref, at position) ir.Instr {
	d, p := r.Buffer.DType, e.placeOf(r, at)
	in := ir.Instr{Op: op, Storage: storageOf(d), Args: [4]ir.Value{p.pointer}, Imm: int64(p.displacement)}
	switch {
	case op == ir.LoadInt:
		in.Type = ir.Int
	case op.ReadsMemory():
		in.Type = e.typeOf(d)
	case e.storesBits():
		in.Storage = ir.Uint16
	}
	return in
}

// lanesAt returns how many lanes of a position are inside the loop, or None if all are.
func (e *emitter) lanesAt(at position) ir.Value {
	if at[tile.Vectors] == e.copies[tile.Vectors]-1 {
		return e.tail
	}
	return ir.None
}

// fixedLanesAt is lanesAt as a number, if it is one at compile time.
func (e *emitter) fixedLanesAt(at position) (int, bool) {
	if lanes := e.lanesAt(at); lanes != ir.None {
		n, ok := e.Constant(lanes)
		return int(n), ok
	}
	return e.tile.Lanes, true
}

// count is the operand that makes a memory instruction touch n lanes of type t.
func (e *emitter) count(t ir.Type, n int) ir.Value {
	if n == t.Lanes(e.ISA) {
		return ir.None
	}
	return e.Int(n)
}

func (e *emitter) countAt(t ir.Type, at position) ir.Value {
	if n, ok := e.fixedLanesAt(at); ok {
		return e.count(t, n)
	}
	return e.tail
}

func (e *emitter) load(x *kernel.Expr, at position) ir.Value {
	r := e.refs[x]
	_, fixed := e.fixedLanesAt(at)
	op := ir.Gather
	switch p, partner := e.tile.Pattern(&e.ISA, r); {
	case p == tile.Uniform:
		return e.Emit(e.guarded(e.address(ir.LoadSplat, r, at), x, at))
	case p == tile.Tabled:
		return e.loadTabled(r, at)
	case p == tile.Scattered && e.tile.GathersWords(&e.ISA, r):
		return e.gatherFromWords(r, at)
	case p == tile.Stretched:
		return e.loadStretched(r, at)
	case p == tile.Shuffled && len(x.Guards) == 0 && e.liesInPixels(r, at, 4):
		return e.loadFromWords(r, at)
	case p == tile.Transposed:
		return e.loadTransposed(r, at, partner)
	case p == tile.Shuffled && fixed && e.mask(at, x.Guards) == ir.None:
		if v := e.loadFromPixels(r, at); v != ir.None {
			return v
		}
		return e.loadShuffled(r, at)
	case p == tile.Scattered && e.mayAssemble(r, at):
		return e.assemble(r, at)
	case p == tile.Consecutive:
		op = ir.Load
	}
	in := e.address(op, r, at)
	in.Args[1] = e.countAt(in.Type, at)
	if mask := e.mask(at, x.Guards); mask != ir.None {
		if op == ir.Load && reachesFar(r) { // some processors stall on a masked lane in a page that is not mapped
			in = e.guarded(in, x, at)
		}
		in.Args[2] = e.Typed(ir.Convert, in.Type.Mask(), mask)
	}
	if op == ir.Gather {
		in.Args[3] = e.laneOffsets(r.Offset, at)
	}
	return e.Emit(in)
}

// loadStretched reads consecutive elements if the stride is 1, and the first in every lane if it is 0.
func (e *emitter) loadStretched(r *tile.Ref, at position) ir.Value {
	in := e.address(ir.Load, r, at)
	further := e.Op(ir.Sub, cmp.Or(e.lanesAt(at), e.Int(e.tile.Lanes)), e.Int(1))
	in.Args[1] = e.Op(ir.Add, e.Int(1), e.Op(ir.Mul, further, e.size(e.laneStride(r.Offset))))
	return e.Select(e.Typed(ir.First, in.Type.Mask(), in.Args[1]), e.Emit(in), e.Emit(e.address(ir.LoadSplat, r, at)))
}

// reachesFar reports whether a guarded load may point more than a few lines outside its buffer.
func reachesFar(r *tile.Ref) bool {
	near := shape.Const(16 * memory.Line / r.Size())
	return !r.Offset.Add(near).NonNegative() || !r.Buffer.Shape.Size().Add(near).Sub(r.Offset).NonNegative()
}

// guarded points a load at the start of its buffer when no lane may read it.
func (e *emitter) guarded(in ir.Instr, x *kernel.Expr, at position) ir.Instr {
	mask := e.mask(at, x.Guards)
	if mask == ir.None {
		return in
	}
	if e.tile.Along(tile.Vectors, e.reach[x]) {
		mask = e.firstOf(mask, e.lanesAt(at))
	}
	base := e.base(x.Buffer)
	offset := e.Op(ir.Add, e.Op(ir.Sub, in.Args[0], base), e.Int(int(in.Imm)))
	in.Args[0], in.Imm = e.Op(ir.Add, base, e.Op(ir.Mul, offset, e.Typed(ir.Any, ir.Int, mask))), 0
	return in
}

// loadShuffled reads the whole run of memory that the lanes lie in, and picks them out.
func (e *emitter) loadShuffled(r *tile.Ref, at position) ir.Value {
	stride, _ := e.laneStride(r.Offset).Int()
	lanes, _ := e.fixedLanesAt(at)
	first, last := min(0, stride*(lanes-1)), max(0, stride*(lanes-1))
	in := e.address(ir.Load, r, at)
	parts, overlap := make([]ir.Value, (last-first)/e.tile.Lanes+1), 0
	for i := range parts {
		piece, length := in, min(last-first+1-i*e.tile.Lanes, e.tile.Lanes)
		if i > 0 && (in.Storage.Size() < 4 || stride%2 == 0) { // a whole load is quicker, unless it spoils the blends
			length, overlap = e.tile.Lanes, e.tile.Lanes-length
		}
		piece.Imm += int64((first + i*e.tile.Lanes - overlap) * in.Storage.Size())
		piece.Args[1] = e.count(in.Type, length)
		parts[i] = e.Emit(piece)
	}
	return e.Pick(parts, e.tile.Lanes, func(lane int) int {
		place := min(lane, lanes-1)*stride - first
		if place/e.tile.Lanes == len(parts)-1 {
			place += overlap
		}
		return place
	})
}

// storesBits reports whether the result is a bfloat16 already, so that its store need not round.
func (e *emitter) storesBits() bool {
	return e.stage.Value.DType == graph.BFloat16 && !needsRounding(e.stage.Value)
}

func (e *emitter) result(at position) ir.Value {
	switch {
	case e.storesBits():
		return e.bitcast(e.value(e.stage.Value, at), graph.BFloat16, graph.Uint16)
	case e.stage.Value.Kind == kernel.Apply:
		return e.toNumber(e.unrounded(e.stage.Value, at))
	}
	return e.toNumber(e.value(e.stage.Value, at))
}

func (e *emitter) storeTile() {
	r := e.refs[nil]
	p, partner := e.tile.Pattern(&e.ISA, r)
	e.overlap(e.stage.Value)
	for _, at := range e.positions() {
		if lanes, fixed := e.fixedLanesAt(at); p == tile.Interleaved && fixed {
			if at[tile.Rows] == 0 {
				e.storeInterleaved(r, at, lanes)
			}
			continue
		}
		if p == tile.Transposed || p == tile.Interleaved {
			if s := e.squareAround(at, partner); s.corner == at {
				e.storeTransposed(r, s)
			}
			continue
		}
		v, in := e.result(at), e.address(ir.Store, r, at)
		in.Args[1], in.Args[2] = e.countAt(e.Type(v), at), v
		switch p {
		case tile.Uniform:
			in.Args[1] = e.Int(1)
		case tile.Consecutive:
			if e.nest.Streams {
				in.Op = ir.Stream
			}
		case tile.Scattered:
			in.Op, in.Args[3] = ir.Scatter, e.laneOffsets(r.Offset, at)
		}
		e.Emit(in)
	}
}

func (e *emitter) prefetch() {
	fetched := map[[2]int]bool{} // neighbouring loads share lines
	for _, p := range e.nest.Prefetches {
		if e.copies[tile.Rows] < p.Rows {
			continue
		}
		pointer, displacement := e.sum(e.base(p.Buffer), 1, p.Bytes, position{})
		for _, line := range p.Lines {
			if key := [2]int{int(pointer), (displacement + line) &^ (memory.Line - 1)}; !fetched[key] {
				fetched[key] = true
				e.Emit(ir.Instr{Op: ir.Prefetch, Args: [4]ir.Value{pointer, e.Int(2)}, Imm: int64(displacement + line)})
			}
		}
	}
}
