package emit

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// inStrips calls write for each of the task's strips in which the stage has anything to do.
// In the others its addresses may lie anywhere, so no load may be hoisted to them.
func (e *emitter) inStrips(counters []shape.Dim, write func()) {
	if len(counters) > 0 {
		e.sweep(counters[0], e.shares[counters[0]], nil, func([]ir.Value) []ir.Value {
			e.inStrips(counters[1:], write)
			return nil
		})
		return
	}
	trips := e.Int(1)
	for _, l := range e.stage.Limits {
		r := e.limited(l)
		trips = e.Op(ir.Min, trips, e.Op(ir.Sub, r.to, r.from))
	}
	e.When(trips, write)
}

// limited returns what a limit leaves of its loop.
func (e *emitter) limited(l kernel.Limit) bounds {
	r := e.whole(l.Loop)
	return bounds{from: e.Op(ir.Max, r.from, e.scalar(l.From, position{})), to: e.Op(ir.Min, r.to, e.scalar(l.To, position{}))}
}
