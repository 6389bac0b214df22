package emit

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/shape"
)

// keep runs through one block of a Keep. Whole vectors can be stored in the queue, where no other task's elements follow,
// so that needs no branch. The copy from there stays in the buffer, even if an input has changed since it was counted.
func (e *emitter) keep() {
	s, store := e.stage, e.refs[nil]
	v, t := s.Serial[0], vectorType(s.Value.DType)
	r := e.whole(v)
	for _, predicate := range s.When {
		r = e.narrowed(v, r, predicate)
		r.sure, r.predicate = r.to, predicate
	}
	defer e.assume(s.When...)()
	kept := e.sweep(v, r, []ir.Value{e.Int(0)}, func(queued []ir.Value) []ir.Value {
		clear(e.memo)
		n := queued[0]
		for _, at := range e.positions() {
			mask := e.inside(at, e.Typed(ir.Convert, t.Mask(), e.value(s.Value.Args[1], at)))
			e.enqueue(e.nest.Queue.Values, n, mask, e.toNumber(e.value(s.Value.Args[0], at)))
			n = e.Op(ir.Add, n, e.Typed(ir.CountLanes, ir.Int, mask))
		}
		return []ir.Value{n}
	})[0]

	e.Fence()
	start, lanes := e.scalar(store.Offset, position{}), t.Lanes(e.ISA)
	kept = e.Op(ir.Min, kept, e.Op(ir.Sub, e.size(store.Buffer.Shape[0]), start))
	move := func(i, count ir.Value) {
		to := e.Op(ir.Add, e.base(store.Buffer), e.Op(ir.Mul, e.Op(ir.Add, start, i), e.Int(store.Size())))
		e.Emit(ir.Instr{Op: ir.Store, Storage: storageOf(s.Value.DType), Args: [4]ir.Value{to, count, e.Emit(e.queued(ir.Load, t, e.nest.Queue.Values, i))}})
	}
	whole := e.roundDown(kept, lanes)
	e.Loop(e.Int(0), whole, lanes, nil, func(i ir.Value, _ []ir.Value) []ir.Value {
		move(i, ir.None)
		return nil
	})
	e.When(e.Op(ir.Sub, kept, whole), func() { move(whole, e.Op(ir.Sub, kept, whole)) })
}

// queued starts an access to element i of a queue of lanes of type t.
func (e *emitter) queued(op ir.Op, t ir.Type, queue shape.Dim, i ir.Value) ir.Instr {
	in := ir.Instr{Op: op, Type: t, Storage: t.Storage()}
	in.Args[0] = e.Op(ir.Add, e.scratchAt(queue), e.Op(ir.Mul, i, e.Int(in.Storage.Size())))
	return in
}

// enqueue stores the lanes that a mask chooses from element i on, and anything at all in the rest of a vector.
func (e *emitter) enqueue(queue shape.Dim, i, mask, v ir.Value) {
	in := e.queued(ir.Store, e.Type(v), queue, i)
	in.Type, in.Args[2] = ir.Void, e.Typed(ir.Compress, e.Type(v), mask, v)
	e.Emit(in)
}
