// Package emit writes a schedule in the vector IR. What the code does, and in which order, is the schedule's to say.
package emit

import (
	"math/bits"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/schedule"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/shape"
)

// A Func is a schedule in the vector IR. Its parameters are the address of each
// of the schedule's buffers, the address of the stop word, and the value of each of Sizes.
type Func struct {
	IR     *ir.Func
	Sizes  []shape.Dim
	Traits schedule.Traits // that only the code shows
}

// An emitter writes one schedule.
type emitter struct {
	*ir.Builder
	schedule *schedule.Schedule
	out      Func
	values   [64]ir.Value // of each variable, at the start of the current tile
	shares   map[shape.Dim]bounds

	// The step being written, if the schedule repeats.
	step      ir.Value
	registers map[register]ir.Value

	// The nest being written.
	nest      *schedule.Nest
	stage     *kernel.Stage
	tile      *tile.Tile
	sliding   map[*kernel.Expr]bool
	shifts    map[*kernel.Expr]tile.Shift
	reach     map[*kernel.Expr]shape.VarSet
	refs      map[*kernel.Expr]*tile.Ref // the store is under nil
	places    map[*tile.Ref]place        // that were computed ahead of a condition
	forms     map[shape.Dim]*form
	cases     *caseOrder   // nil unless it has a Case
	stretched shape.VarSet // the loops that are open in stretches

	// The tile being written, which is smaller than the nest's at the end of a loop.
	copies [3]int
	tail   ir.Value    // lanes in the last vector; None if it is full
	known  []shape.Dim // predicates that hold all over it
	memo   map[instance]ir.Value
}

// Write returns the code of a schedule that was made for an instruction set.
func Write(isa machine.ISA, s *schedule.Schedule) Func {
	e := &emitter{Builder: ir.NewBuilder(isa), schedule: s, shares: map[shape.Dim]bounds{}, places: map[*tile.Ref]place{}}
	task := e.task
	if s.Sort != nil {
		task = newSorter(e).task
	}
	e.Loop(e.Typed(ir.Begin, ir.Int), e.Typed(ir.End, ir.Int), 1, nil, func(number ir.Value, _ []ir.Value) []ir.Value {
		task(number)
		return nil
	})
	e.out.IR = new(*e.Finish()) // a copy does not hold on to the builder
	return e.out
}

func (e *emitter) task(number ir.Value) {
	e.findShares(number)
	switch r := e.schedule.Repeat; {
	case r == nil:
		e.nests()
	case r.Carried == nil:
		e.repeatNests()
	default:
		e.writeNest(e.schedule.Nests[0], e.repeatTile)
	}
}

func (e *emitter) nests() {
	for _, n := range e.schedule.Nests {
		e.Fence()
		runs := e.Int(1)
		if n.Skippable {
			runs = e.notStopped()
		}
		e.When(runs, func() { e.writeNest(n, e.body) })
	}
}

// findShares takes a task's number apart into its range on each shared loop.
func (e *emitter) findShares(task ir.Value) {
	for i, l := range slices.Backward(e.schedule.Shared) {
		count, which := e.size(l.Count), task
		if l.Count.Is(1) {
			e.shares[l.Var] = e.whole(l.Var)
			continue
		}
		if i > 0 {
			task = e.Op(ir.FloorDiv, which, count)
			which = e.Op(ir.Sub, which, e.Op(ir.Mul, task, count))
		}
		if counter := l.Start.Vars(); counter != 0 {
			e.values[bits.TrailingZeros64(uint64(counter))] = which
		}
		from := e.Op(ir.Mul, which, e.size(l.Length))
		to := e.Op(ir.Add, from, e.size(l.Length))
		if l.Count.Mul(l.Length) != l.Var.Extent() {
			to = e.Op(ir.Min, to, e.size(l.Var.Extent()))
		}
		most, _ := l.Length.Int()
		e.shares[l.Var] = bounds{number: which, from: from, to: to, most: most}
	}
}

// writeNest calls body for each tile.
func (e *emitter) writeNest(n *schedule.Nest, body func()) {
	e.setNest(n)
	e.copies, e.tail = [3]int{1, 1, 1}, ir.None
	counters := kernel.Among(n.Stage.Loops, n.Stage.Counters())
	if len(counters) == 0 {
		e.parallel(n.Stage.Loops, body)
		return
	}
	e.inStrips(counters, func() { e.parallel(n.Stage.Loops[len(counters):], body) })
}

// setNest makes n the nest being written.
func (e *emitter) setNest(n *schedule.Nest) {
	e.nest, e.stage, e.tile, e.memo = n, n.Stage, &n.Tile, map[instance]ir.Value{}
	e.reach, e.forms, e.refs = n.Stage.Reaches(), map[shape.Dim]*form{}, map[*kernel.Expr]*tile.Ref{}
	e.shifts, e.sliding = tile.Shifts(n.Stage, n.Tile.Loop(tile.Rows)), tile.Sliding(n.Stage, &n.Tile, e.ISA.Registers)
	e.cases = orderCases(n.Stage.Case())
	for _, r := range tile.Refs(n.Stage) {
		r.Offset = e.schedule.LocalOffset(r.Access())
		e.refs[r.Load] = &r
	}
}

// parallel opens the stage's parallel loops, with the tiles at a boundary apart from those inside.
func (e *emitter) parallel(loops []shape.Dim, body func()) {
	if len(loops) == 0 {
		if choice := e.stage.Choice(); choice != nil {
			e.memo = map[instance]ir.Value{}
			e.choices(choice)
			return
		}
		e.ifNeeded(e.stage.Needed, body)
		return
	}
	v := loops[0]
	sweep := func(r bounds, holding ...shape.Dim) {
		defer e.assume(holding...)()
		e.sweep(v, r, nil, func([]ir.Value) []ir.Value {
			e.computePicks(v)
			e.splitAtBoundary(e.nest.Boundaries[v], func() { e.parallel(loops[1:], body) })
			return nil
		})
	}
	r, shared := e.shares[v]
	if !shared {
		r = e.whole(v)
	}
	if l, limited := e.stage.LimitOf(v); limited {
		r = e.limited(l)
	}
	if e.nest.Sparse { // its rows are inside its terms' loops, and those that a pad rules out add nothing
		if counted, holding := e.restricted(v, r, loops[1:]); holding != nil {
			sweep(bounds{from: counted.from, to: counted.to}, holding...)
			return
		}
	}
	if b := e.nest.Boundaries[v]; len(b.Worst) > 0 {
		inside := e.interior(v, r, b.Worst)
		sweep(bounds{from: r.from, to: inside.from, boundary: true})
		sweep(inside, b.Holding...)
		r = bounds{from: inside.to, to: r.to, boundary: true}
	}
	sweep(r)
}

// body computes and stores one tile.
func (e *emitter) body() {
	e.memo = map[instance]ir.Value{}
	switch reduction := e.stage.Reduction(); {
	case e.stage.Value.Kind == kernel.Scan:
		e.scan()
	case e.stage.Value.Kind == kernel.Keep:
		e.keep()
	case e.stage.Value.Kind == kernel.Rank:
		if reduction != nil {
			e.reduce(reduction)
		}
		e.rankTile()
	case len(e.stage.Serial) > 0:
		e.sweep(e.stage.Serial[0], e.whole(e.stage.Serial[0]), nil, func([]ir.Value) []ir.Value {
			e.Fence() // an update may land where the one before it did
			clear(e.memo)
			e.storeTile()
			return nil
		})
	case reduction != nil:
		e.reduce(reduction)
		fallthrough
	default:
		e.storeTile()
		e.noteFlag()
	}
}
