package emit

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
)

// A caseOrder is an order in which to compute the operands of a Case, so that few values wait in registers.
type caseOrder struct {
	of    *kernel.Expr
	exprs []*kernel.Expr
	rank  map[*kernel.Expr]int // in exprs
}

// orderCases goes depth first, but computes a value as soon as its operands are there. So a+b is followed by a-b, which frees both.
func orderCases(c *kernel.Expr) *caseOrder {
	if c == nil {
		return nil
	}
	o, all := &caseOrder{of: c, rank: map[*kernel.Expr]int{}}, c.Walk()
	users := map[*kernel.Expr][]*kernel.Expr{}
	for _, x := range all[:len(all)-1] {
		for _, arg := range x.Args {
			users[arg] = append(users[arg], x)
		}
	}
	done := func(x *kernel.Expr) bool { _, ranked := o.rank[x]; return ranked || x.Kind == kernel.Literal }
	for _, x := range all[:len(all)-1] {
		for ready := []*kernel.Expr{x}; len(ready) > 0; ready = ready[1:] {
			if next := ready[0]; !done(next) && !slices.ContainsFunc(next.Args, func(arg *kernel.Expr) bool { return !done(arg) }) {
				o.rank[next], o.exprs, ready = len(o.exprs), append(o.exprs, next), append(ready, users[next]...)
			}
		}
	}
	return o
}

// chosen returns the operand of the stage's Case that a position takes, or nil if the tile does not settle that.
func (e *emitter) chosen(at position) *kernel.Expr {
	c := e.cases.of
	if which, fixed := e.Constant(e.scalar(c.Dim, at)); fixed && !e.tile.Along(tile.Vectors, c.Dim.Vars()) {
		return c.Args[which]
	}
	return nil
}

// caseValue returns the stage's Case at a position.
func (e *emitter) caseValue(at position) ir.Value {
	if arg := e.chosen(at); arg != nil {
		for _, x := range e.cases.exprs[:e.cases.rank[arg]] {
			e.value(x, at)
		}
		return e.value(arg, at)
	}
	c := e.cases.of
	v := e.value(c.Args[0], at)
	for i, arg := range c.Args[1:] {
		later := kernel.Condition(c.Dim.Plus(-1 - i))
		v = e.apply(kernel.Call(graph.Select, later, arg, arg), []ir.Value{e.holds(at, later.Dim), e.value(arg, at), v})
	}
	return v
}

// sortByCases puts positions in the order in which their values are finished, so that each is stored at once.
func (e *emitter) sortByCases(all []position) {
	rank := map[position]int{}
	for _, at := range all {
		rank[at] = e.cases.rank[e.chosen(at)]
	}
	slices.SortStableFunc(all, func(p, q position) int { return cmp.Compare(rank[p], rank[q]) })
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
