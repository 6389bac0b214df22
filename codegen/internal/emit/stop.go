package emit

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/shape"
)

// notStopped reads the stop word afresh, and returns 0 if it is set and otherwise 1.
func (e *emitter) notStopped() ir.Value {
	e.Fence()
	stop := e.Emit(ir.Instr{Op: ir.LoadInt, Type: ir.Int, Storage: ir.Bits32, Args: [4]ir.Value{e.param(len(e.schedule.Buffers))}})
	return e.Op(ir.Sub, e.Int(1), stop)
}

// inStretches is Loop, in stretches over which the index grows by about length. If that is 0, it is one plain loop.
func (e *emitter) inStretches(length int, from, to ir.Value, step int, vars []ir.Value, body tripBody) []ir.Value {
	if length == 0 {
		return e.Loop(from, to, step, vars, body)
	}
	length = tile.Cover(length, step) * step
	return e.Loop(from, to, length, vars, func(start ir.Value, vars []ir.Value) []ir.Value {
		end := e.Op(ir.Add, start, e.Op(ir.Mul, e.notStopped(), e.Int(length)))
		return e.Loop(start, e.Op(ir.Min, end, to), step, vars, body)
	})
}

// along is Loop over a range of v. If v may be long, the outermost such loop is stretched.
func (e *emitter) along(v shape.Dim, from, to ir.Value, step int, vars []ir.Value, body tripBody) []ir.Value {
	if e.stretched&v.Vars() != 0 {
		return e.Loop(from, to, step, vars, body)
	}
	return e.unstretched(v, func() []ir.Value { return e.inStretches(e.nest.Stretches[v], from, to, step, vars, body) })
}

// unstretched writes code whose loops over v are too short to need stretches.
func (e *emitter) unstretched(v shape.Dim, write func() []ir.Value) []ir.Value {
	e.stretched |= v.Vars()
	defer func() { e.stretched &^= v.Vars() }()
	return write()
}
