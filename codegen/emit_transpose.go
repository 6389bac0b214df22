package codegen

import (
	"github.com/weft-tensor/weft/codegen/ir"
)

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
	e.traits |= Woven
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
