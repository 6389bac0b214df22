package emit

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/schedule"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A place is an address, as a value and a constant still to add.
type place struct {
	pointer      ir.Value
	displacement int
}

// choices writes out the serial loop of a stage that has a Choice, so that its steps share what they have in common.
func (e *emitter) choices(choice *kernel.Expr) {
	v := e.stage.Serial[0]
	stepwise := slices.DeleteFunc(e.stage.Loads(), func(x *kernel.Expr) bool { return e.reach[x]&v.Vars() == 0 })
	for step, arg := range choice.Args {
		e.values[kernel.ID(v)] = e.Int(step)
		shared := e.memo
		chosen := e.value(arg, position{})
		e.memo = map[instance]ir.Value{{expr: choice}: chosen}
		for _, x := range append(stepwise, nil) { // here they can be hoisted, and under a condition they cannot
			e.places[e.refs[x]] = e.placeOf(e.refs[x], position{})
		}
		e.When(e.allHold(e.stage.Needed), e.storeTile)
		clear(e.places)
		e.memo = shared
	}
}

// allHold returns a number that is positive if predicates that are the same for every lane all hold.
func (e *emitter) allHold(predicates []shape.Dim) ir.Value {
	least := e.Int(0)
	for _, predicate := range predicates {
		least = e.Op(ir.Min, least, e.scalar(predicate, position{}))
	}
	return e.Op(ir.Add, least, e.Int(1))
}

// computePicks gives their values to the picks that are formulas of the loop that has just been opened.
// A formula may have come to a constant, as the batch of a patch does if there is at most one image.
func (e *emitter) computePicks(v shape.Dim) {
	for _, p := range e.stage.Picks {
		if p.Load.Kind == kernel.Index && p.Load.Dim.Vars()&^v.Vars() == 0 {
			e.values[kernel.ID(p.Var)] = e.scalar(p.Load.Dim, position{})
		}
	}
}

// insideOrNot writes a loop's body twice: with no masks for where a boundary's predicates hold, and as it is for the rest.
func (e *emitter) insideOrNot(b schedule.Boundary, body func()) {
	if !b.Tested {
		body()
		return
	}
	inside := e.allHold(kernel.Strictest(b.Holding))
	e.When(inside, func() {
		defer e.assume(b.Holding...)()
		body()
	})
	e.When(e.Op(ir.Sub, e.Int(1), inside), body)
}
