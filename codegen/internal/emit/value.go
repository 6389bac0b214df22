package emit

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
)

// A position is one copy of the body within a tile, by tile.Direction.
type position [3]int

// An instance is an expression at one position.
type instance struct {
	expr *kernel.Expr
	at   position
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
