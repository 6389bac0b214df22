package emit

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/tile"
)

// A square is the part of a tile that one transposition serves: a vector's lanes by up to as many copies.
type square struct {
	corner  position
	partner tile.Direction
	width   int
}

func (e *emitter) squareAround(at position, partner tile.Direction) square {
	at[partner] -= at[partner] % e.tile.Lanes
	return square{at, partner, min(e.copies[partner]-at[partner], e.tile.Lanes)}
}

func (s square) position(i int) position {
	s.corner[s.partner] += i
	return s.corner
}

// laneAccess addresses the run of memory that belongs to one lane of a square. A
// lane past the end of the loop stands for the last one inside it.
func (e *emitter) laneAccess(op ir.Op, r *tile.Ref, s square, lane int) ir.Instr {
	in := e.address(op, r, s.corner)
	in.Args[1] = e.count(vectorType(r.Buffer.DType), s.width)
	which := e.Int(lane)
	if lanes := e.lanesAt(s.corner); lanes != ir.None {
		which = e.Op(ir.Min, which, e.Op(ir.Sub, lanes, e.Int(1)))
	}
	shift := e.Op(ir.Mul, which, e.size(e.laneStride(r.Offset).Times(in.Storage.Size())))
	if bytes, ok := e.Constant(shift); ok {
		in.Imm += bytes
	} else {
		in.Args[0] = e.Op(ir.Add, in.Args[0], shift)
	}
	return in
}

func (e *emitter) loadTransposed(r *tile.Ref, at position, partner tile.Direction) ir.Value {
	s, rows := e.squareAround(at, partner), make([]ir.Value, e.tile.Lanes)
	for lane := range rows {
		rows[lane] = e.Emit(e.laneAccess(ir.Load, r, s, lane))
	}
	columns := e.transpose(rows)
	for i, column := range columns[:s.width] {
		e.memo[e.instanceOf(r.Load, s.position(i))] = e.fromNumber(column, r.Buffer.DType)
	}
	return columns[at[partner]-s.corner[partner]]
}

// transpose turns a square of the stage's lanes, which 32-bit values fill only when widened.
func (e *emitter) transpose(rows []ir.Value) []ir.Value {
	t := e.Type(rows[0])
	if t.Lanes(e.ISA) == e.tile.Lanes {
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

func (e *emitter) storeTransposed(r *tile.Ref, s square) {
	columns := make([]ir.Value, e.tile.Lanes)
	for i := range columns {
		if columns[i] = columns[0]; i < s.width {
			columns[i] = e.result(s.position(i))
		}
	}
	rows := e.transpose(columns)
	lanes, fixed := e.fixedLanesAt(s.corner)
	for lane := range e.tile.Lanes {
		if !fixed {
			lane = e.tile.Lanes - 1 - lane // so that the last lane inside the loop overwrites those past it
		} else if lane >= lanes {
			return
		}
		in := e.laneAccess(ir.Store, r, s, lane)
		in.Args[2] = rows[lane]
		e.Emit(in)
	}
}

// storeInterleaved stores all the rows of one vector, which together fill a run of memory.
func (e *emitter) storeInterleaved(r *tile.Ref, at position, lanes int) {
	rows := make([]ir.Value, e.copies[tile.Rows])
	for row := range rows {
		rows[row] = e.result(position{at[tile.Vectors], row, at[tile.Steps]})
	}
	in := e.address(ir.Store, r, at)
	if e.Type(rows[0]) == ir.I32 && len(rows)*r.Size() <= 4 && lanes == e.tile.Lanes {
		e.storePixels(in, rows)
		return
	}
	each := e.Type(rows[0]).Lanes(e.ISA)
	for i, v := range e.Zip(rows)[:tile.Cover(lanes*len(rows), each)] {
		in.Args[1], in.Args[2] = e.count(e.Type(v), min(lanes*len(rows)-i*each, each)), v
		e.Emit(in)
		in.Imm += int64(each * in.Storage.Size())
	}
}
