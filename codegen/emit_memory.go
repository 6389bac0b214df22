package codegen

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/ir"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/passes/kernel"
	"github.com/weft-tensor/weft/shape"
)

// base returns the address of a buffer.
func (e *emitter) base(b *kernel.Buffer) ir.Value {
	if b.Place == kernel.Scratch {
		return e.Op(ir.Add, e.Typed(ir.Scratch, ir.Int), e.size(e.scratch[b]))
	}
	return e.param(slices.IndexFunc(e.out.Buffers, func(u Use) bool { return u.Buffer == b }))
}

// address starts a memory instruction on the first lane of a position.
func (e *emitter) address(op ir.Op, r *reference, at position) ir.Instr {
	d := r.Buffer.DType
	pointer, displacement := e.sum(e.base(r.Buffer), d.Size(), r.offset, at)
	in := ir.Instr{Op: op, Storage: storageOf(d), Args: [4]ir.Value{pointer}, Imm: int64(displacement)}
	if op.ReadsMemory() {
		in.Type = vectorType(d)
	} else if e.storesBits() {
		in.Storage = ir.Uint16
	}
	return in
}

// lanesAt returns how many lanes of a position are inside the loop, or None if all are.
func (e *emitter) lanesAt(at position) ir.Value {
	if at[across] == e.copies[across]-1 {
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
	return e.lanes, true
}

// count is the operand that makes a memory instruction touch n lanes of type t.
func (e *emitter) count(t ir.Type, n int) ir.Value {
	if n == e.Machine.LanesOf(t) {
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
	switch p, partner := e.pattern(e.Machine, r); {
	case p == uniform:
		return e.Emit(e.guarded(e.address(ir.LoadSplat, r, at), x, at))
	case p == shuffled && len(x.Guards) == 0 && e.liesInWords(r, at):
		return e.loadFromWords(r, at)
	case p == turned:
		return e.loadTurned(r, at, partner)
	case p == shuffled && fixed && e.mask(at, x.Guards) == ir.None:
		return e.loadShuffled(r, at)
	case p == consecutive:
		op = ir.Load
	}
	in := e.address(op, r, at)
	in.Args[1] = e.countAt(in.Type, at)
	if mask := e.mask(at, x.Guards); mask != ir.None {
		in.Args[2] = e.Typed(ir.Convert, in.Type.Mask(), mask)
	}
	if op == ir.Gather {
		in.Args[3] = e.laneOffsets(r.offset, at)
	}
	return e.Emit(in)
}

// guarded points the load of one element at the start of its buffer when no lane may read it.
func (e *emitter) guarded(in ir.Instr, x *kernel.Expr, at position) ir.Instr {
	mask := e.mask(at, x.Guards)
	if mask == ir.None {
		return in
	}
	if lanes := e.lanesAt(at); lanes != ir.None && e.reach[x]&e.spans[across].v.Vars() != 0 {
		mask = e.Op(ir.And, mask, e.Typed(ir.First, e.Type(mask), lanes))
	}
	base := e.base(x.Buffer)
	offset := e.Op(ir.Add, e.Op(ir.Sub, in.Args[0], base), e.Int(int(in.Imm)))
	in.Args[0], in.Imm = e.Op(ir.Add, base, e.Op(ir.Mul, offset, e.Typed(ir.Any, ir.Int, mask))), 0
	return in
}

// loadShuffled reads the whole run of memory that the lanes lie in, and picks them out.
func (e *emitter) loadShuffled(r *reference, at position) ir.Value {
	stride, _ := e.formOf(r.offset).steps[across].Int()
	lanes, _ := e.fixedLanesAt(at)
	first, last := min(0, stride*(lanes-1)), max(0, stride*(lanes-1))
	in := e.address(ir.Load, r, at)
	parts, overlap := make([]ir.Value, (last-first)/e.lanes+1), 0
	for i := range parts {
		piece, length := in, min(last-first+1-i*e.lanes, e.lanes)
		if i > 0 && (in.Storage.Size() < 4 || stride%2 == 0) { // a whole load is quicker, unless it spoils the blends
			length, overlap = e.lanes, e.lanes-length
		}
		piece.Imm += int64((first + i*e.lanes - overlap) * in.Storage.Size())
		piece.Args[1] = e.count(in.Type, length)
		parts[i] = e.Emit(piece)
	}
	return e.Pick(parts, e.lanes, func(lane int) int {
		place := min(lane, lanes-1)*stride - first
		if place/e.lanes == len(parts)-1 {
			place += overlap
		}
		return place
	})
}

// liesInWords reports whether each lane is a narrow integer at a known place in a word of its own, as a pixel's channel is.
func (e *emitter) liesInWords(r *reference, at position) bool {
	f, size := e.formOf(r.offset), r.Buffer.DType.Size()
	inWords := func(elements shape.Dim) bool { return elements.Times(size).Mod(shape.Const(4)).Is(0) }
	symbolic := func(d shape.Dim) shape.Dim { return d.Plus(-d.Eval(func(shape.Atom) int { return 0 })) }
	return r.Buffer.DType.IsInteger() && f.steps[across].Times(size).Is(4) && r.Buffer.Place != kernel.Scratch && inWords(r.Buffer.Shape.Size()) &&
		inWords(symbolic(f.fixed)) && inWords(symbolic(f.steps[down])) && inWords(symbolic(f.steps[deep])) &&
		!slices.ContainsFunc(f.terms, func(t term) bool {
			_, constant := e.Constant(e.atom(t.factors[0], at))
			_, fixed := t.scale.Int()
			return !inWords(t.scale) && (!constant || !fixed || len(t.factors) > 1)
		})
}

func (e *emitter) loadFromWords(r *reference, at position) ir.Value {
	in := e.address(ir.Load, r, at)
	place := in.Imm & 3
	in.Storage, in.Args[1], in.Imm = ir.Bits32, e.countAt(ir.I32, at), in.Imm-place
	return e.round(e.Op(ir.ShrU, e.Emit(in), e.Bits(ir.I32, uint64(8*place))), r.Buffer.DType)
}

// A square is the part of a tile that one transposition serves: a vector's lanes by up to as many copies.
type square struct {
	corner  position
	partner int
	width   int
}

func (e *emitter) squareAround(at position, partner int) square {
	at[partner] -= at[partner] % e.lanes
	return square{at, partner, min(e.copies[partner]-at[partner], e.lanes)}
}

func (s square) position(i int) position {
	s.corner[s.partner] += i
	return s.corner
}

// laneAccess addresses the run of memory that belongs to one lane of a square. A
// lane past the end of the loop stands for the last one inside it.
func (e *emitter) laneAccess(op ir.Op, r *reference, s square, lane int) ir.Instr {
	in := e.address(op, r, s.corner)
	in.Args[1] = e.count(vectorType(r.Buffer.DType), s.width)
	which := e.Int(lane)
	if lanes := e.lanesAt(s.corner); lanes != ir.None {
		which = e.Op(ir.Min, which, e.Op(ir.Sub, lanes, e.Int(1)))
	}
	shift := e.Op(ir.Mul, which, e.size(e.formOf(r.offset).steps[across].Times(in.Storage.Size())))
	if bytes, ok := e.Constant(shift); ok {
		in.Imm += bytes
	} else {
		in.Args[0] = e.Op(ir.Add, in.Args[0], shift)
	}
	return in
}

func (e *emitter) loadTurned(r *reference, at position, partner int) ir.Value {
	s, rows := e.squareAround(at, partner), make([]ir.Value, e.lanes)
	for lane := range rows {
		rows[lane] = e.Emit(e.laneAccess(ir.Load, r, s, lane))
	}
	columns := e.transpose(rows)
	for i, column := range columns[:s.width] {
		e.memo[e.instanceOf(r.load, s.position(i))] = e.fromNumber(column, r.Buffer.DType)
	}
	return columns[at[partner]-s.corner[partner]]
}

// storesBits reports whether the result is a bfloat16 already, so that its store need not round.
func (e *emitter) storesBits() bool {
	return e.Value.DType == graph.BFloat16 && !needsRounding(e.Value)
}

func (e *emitter) result(at position) ir.Value {
	switch {
	case e.storesBits():
		return e.bitcast(e.value(e.Value, at), graph.BFloat16, graph.Uint16)
	case e.Value.Kind == kernel.Apply:
		return e.toNumber(e.unrounded(e.Value, at))
	}
	return e.toNumber(e.value(e.Value, at))
}

// transpose turns a square of the stage's lanes, which 32-bit values fill only when widened.
func (e *emitter) transpose(rows []ir.Value) []ir.Value {
	t := e.Type(rows[0])
	if e.Machine.LanesOf(t) == e.lanes {
		return e.Transpose(rows)
	}
	for i, row := range rows {
		rows[i] = e.Typed(ir.Convert, ir.I64, e.Typed(ir.Bitcast, ir.I32, row))
	}
	columns := e.Transpose(rows)
	for i, column := range columns {
		columns[i] = e.Typed(ir.Bitcast, t, e.Typed(ir.Convert, ir.I32, column))
	}
	return columns
}

func (e *emitter) storeTile() {
	r := e.refs[nil]
	p, partner := e.pattern(e.Machine, r)
	e.overlap(e.Value)
	for _, at := range e.positions() {
		if lanes, fixed := e.fixedLanesAt(at); p == woven && fixed {
			if at[down] == 0 {
				e.storeWoven(r, at, lanes)
			}
			continue
		}
		if p == turned || p == woven {
			if s := e.squareAround(at, partner); s.corner == at {
				e.storeTurned(r, s)
			}
			continue
		}
		v, in := e.result(at), e.address(ir.Store, r, at)
		in.Args[1], in.Args[2] = e.countAt(e.Type(v), at), v
		switch p {
		case uniform:
			in.Args[1] = e.Int(1)
		case scattered:
			in.Op, in.Args[3] = ir.Scatter, e.laneOffsets(r.offset, at)
		}
		e.Emit(in)
	}
}

func (e *emitter) storeTurned(r *reference, s square) {
	columns := make([]ir.Value, e.lanes)
	for i := range columns {
		if columns[i] = columns[0]; i < s.width {
			columns[i] = e.result(s.position(i))
		}
	}
	rows := e.transpose(columns)
	lanes, fixed := e.fixedLanesAt(s.corner)
	for lane := range e.lanes {
		if !fixed {
			lane = e.lanes - 1 - lane // so that the last lane inside the loop overwrites those past it
		} else if lane >= lanes {
			return
		}
		in := e.laneAccess(ir.Store, r, s, lane)
		in.Args[2] = rows[lane]
		e.Emit(in)
	}
}

// storeWoven stores all the rows of one vector across, which together fill a run of memory.
func (e *emitter) storeWoven(r *reference, at position, lanes int) {
	rows := make([]ir.Value, e.copies[down])
	for row := range rows {
		rows[row] = e.result(position{at[across], row, at[deep]})
	}
	in := e.address(ir.Store, r, at)
	for i, v := range e.Weave(rows)[:ceilDiv(lanes*len(rows), e.lanes)] {
		in.Args[1], in.Args[2] = e.count(e.Type(v), min(lanes*len(rows)-i*e.lanes, e.lanes)), v
		e.Emit(in)
		in.Imm += int64(e.lanes * in.Storage.Size())
	}
}
