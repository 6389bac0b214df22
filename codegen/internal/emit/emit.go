// Package emit writes a schedule in the vector IR. What the code does, and in which order, is the schedule's to say.
package emit

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/schedule"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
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
	place     ir.Value
	registers map[register]ir.Value

	// The nest being written.
	nest      *schedule.Nest
	stage     *kernel.Stage
	tile      *tile.Tile
	sliding   map[*kernel.Expr]bool
	shifts    map[*kernel.Expr]tile.Shift
	reach     map[*kernel.Expr]shape.VarSet
	refs      map[*kernel.Expr]*tile.Ref // the store is under nil
	places    map[*tile.Ref]place        // that are known already
	forms     map[shape.Dim]*form
	cases     *caseOrder   // nil unless it has a Case
	stretched shape.VarSet // the loops that are open in stretches

	// The tile being written, which is smaller than the nest's at the end of a loop.
	copies [3]int
	tail   ir.Value    // lanes in the last vector; None if it is full
	known  []shape.Dim // predicates that hold all over it
	memo   map[instance]ir.Value
}

// A position is one copy of the body within a tile, by tile.Direction.
type position [3]int

type instance struct {
	expr *kernel.Expr
	at   position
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
			runs = e.going()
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
	e.turnTo(n)
	e.copies, e.tail = [3]int{1, 1, 1}, ir.None
	counters := kernel.Among(n.Stage.Loops, n.Stage.Counters())
	if len(counters) == 0 {
		e.parallel(n.Stage.Loops, body)
		return
	}
	e.inStrips(counters, func() { e.parallel(n.Stage.Loops[len(counters):], body) })
}

// turnTo makes n the nest being written.
func (e *emitter) turnTo(n *schedule.Nest) {
	e.nest, e.stage, e.tile, e.memo = n, n.Stage, &n.Tile, map[instance]ir.Value{}
	e.reach, e.forms, e.refs = n.Stage.Reaches(), map[shape.Dim]*form{}, map[*kernel.Expr]*tile.Ref{}
	e.shifts, e.sliding = tile.Shifts(n.Stage, n.Tile.Loop(tile.Rows)), tile.Sliding(n.Stage, &n.Tile, e.ISA.Registers)
	e.cases = orderCases(n.Stage.Case())
	for _, r := range tile.Refs(n.Stage) {
		r.Offset = e.schedule.LocalOffset(r.Access())
		e.refs[r.Load] = &r
	}
}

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
			e.insideOrNot(e.nest.Boundaries[v], func() { e.parallel(loops[1:], body) })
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

// ifNeeded skips a tile in which nothing is needed.
func (e *emitter) ifNeeded(predicates []shape.Dim, body func()) {
	if len(predicates) == 0 {
		body()
		return
	}
	_, most := e.rangeOverTile(predicates[0], shape.Dim{})
	e.When(e.Op(ir.Add, most, e.Int(1)), func() { e.ifNeeded(predicates[1:], body) })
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

// positions returns every copy in the current tile, with the vectors of a row together.
func (e *emitter) positions() (all []position) {
	for step := range e.copies[tile.Steps] {
		for row := range e.copies[tile.Rows] {
			for vector := range e.copies[tile.Vectors] {
				all = append(all, position{vector, row, step})
			}
		}
	}
	if e.cases != nil {
		e.sortByCases(all)
	} else if len(e.stage.Over)+len(e.stage.Serial) == 0 { // rows are there to be transposed, and one square at a time fits in registers
		slices.SortStableFunc(all, func(p, q position) int {
			return cmp.Or(p[tile.Rows]/e.tile.Lanes-q[tile.Rows]/e.tile.Lanes, p[tile.Vectors]-q[tile.Vectors])
		})
	}
	return all
}

// overlap computes each slow function in x for several positions side by side.
func (e *emitter) overlap(x *kernel.Expr) {
	all, chains := e.positions(), e.ISA.Registers/4
	if len(all) == 1 || len(all) > 2*chains { // the results of more would not stay in registers
		return
	}
	for _, slow := range x.Walk() {
		inTerm := x == e.stage.Value && e.reach[slow]&tile.Vars(e.stage.Over...) != 0
		tabulated := slow.Op == graph.Erf || slow.Op == graph.NormalCDF // these wait for shuffles, and not for latency
		if slow.Kind == kernel.Apply && functions[slow.Op] != nil && !inTerm && !tabulated {
			for some := range slices.Chunk(all, chains) {
				e.Interleave(len(some), func(i int) { e.value(slow, some[i]) })
			}
		}
	}
}

// instanceOf forgets the directions along which x does not change.
func (e *emitter) instanceOf(x *kernel.Expr, at position) instance {
	for _, d := range tile.Directions {
		if !e.tile.Along(d, e.reach[x]) {
			at[d] = 0
		}
	}
	return instance{x, at}
}

// value returns x at one position. A bool is a mask, and a narrow number is held exactly in the tile's lanes.
func (e *emitter) value(x *kernel.Expr, at position) ir.Value {
	key := e.instanceOf(x, at)
	at = key.at
	if shift, ok := e.shifts[x]; ok {
		key.expr = shift.Like
		key.at[tile.Rows] += shift.Rows
	} else if e.sliding[x] {
		key.at = position{at[tile.Vectors], at[tile.Rows] + at[tile.Steps]}
	}
	if _, done := e.memo[key]; !done {
		v := e.unrounded(x, at)
		if needsRounding(x) {
			v = e.round(v, x.DType)
		}
		e.memo[key] = v
	}
	return e.memo[key]
}

// unrounded is value without the wrapping or rounding to a narrow dtype, which a store does for free.
func (e *emitter) unrounded(x *kernel.Expr, at position) ir.Value {
	switch x.Kind {
	case kernel.Literal:
		return e.literal(x.Scalar)
	case kernel.Load:
		if v, kept := e.registers[register{x.Buffer, at[tile.Vectors]}]; kept {
			return v
		}
		return e.fromNumber(e.load(x, at), x.DType)
	case kernel.Index:
		return e.indexValue(x, at)
	case kernel.Holds:
		return e.holds(at, x.Dim)
	case kernel.Case:
		return e.caseValue(at)
	case kernel.Apply:
		if x.Op == graph.Select && x.Args[0].Kind == kernel.Holds && slices.Contains(e.known, x.Args[0].Dim) {
			return e.value(x.Args[1], at)
		}
		var args [3]ir.Value
		for i, arg := range x.Args {
			args[i] = e.value(arg, at)
		}
		return e.apply(x, args[:len(x.Args)])
	}
	return e.memo[e.instanceOf(x, at)]
}
