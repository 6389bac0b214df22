package emit

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// An accumulation is a Reduce or a Scan being written for one tile.
type accumulation struct {
	*emitter
	expr    *kernel.Expr
	vectors int // accumulators in each row
}

func (e *emitter) accumulate(x *kernel.Expr, start graph.Scalar) (*accumulation, []ir.Value) {
	a := &accumulation{emitter: e, expr: x, vectors: e.copies[tile.Vectors]}
	if a.foldsLanes() {
		a.vectors = e.tile.Count(tile.Vectors)
	}
	return a, slices.Repeat([]ir.Value{e.toNumber(e.literal(start))}, a.vectors*e.copies[tile.Rows])
}

func (a *accumulation) foldsLanes() bool {
	return slices.Contains(a.stage.Over, a.tile.Loop(tile.Vectors))
}

func (a *accumulation) slot(at position) int { return at[tile.Rows]*a.vectors + at[tile.Vectors] }

func (a *accumulation) combiner() ir.Op { return a.numberOp(a.expr.Op, a.expr.DType) }

// reduce runs the reduction's loops for the current tile, and leaves the results in the memo.
func (e *emitter) reduce(x *kernel.Expr) {
	a, totals := e.accumulate(x, x.Op.Identity(x.DType))
	switch blocks := e.nest.Blocks; {
	case blocks.RestFirst:
		totals = a.restThenBlocks(totals)
	case blocks.Compensated:
		totals = a.addHalves(a.loops(0, slices.Concat(totals, totals)))
	default:
		totals = a.loops(0, totals)
	}
	clear(e.memo)
	for _, at := range e.positions() {
		total := totals[a.slot(at)]
		if a.foldsLanes() {
			total = e.Fold(a.combiner(), a.tree(totals[a.slot(at):][:a.vectors]), e.tile.Lanes)
		}
		e.memo[instance{x, at}] = e.fromNumber(e.round(total, x.DType), x.DType)
	}
}

func (a *accumulation) tree(values []ir.Value) ir.Value {
	if len(values) == 1 {
		return values[0]
	}
	return a.Op(a.combiner(), a.tree(values[:len(values)/2]), a.tree(values[len(values)/2:]))
}

// loops runs Over from the given depth on. Down to the blocked loop, vars are the blocks'
// running totals and, if those are compensated, the accumulators; below it, only the latter.
func (a *accumulation) loops(depth int, vars []ir.Value) []ir.Value {
	if a.nest.Sparse {
		return a.markedTerms(vars)
	}
	if depth == len(a.stage.Over) {
		a.prefetch()
		return a.addTerms(vars)
	}
	v := a.stage.Over[depth]
	sweep := func(r bounds, vars []ir.Value) []ir.Value { return a.terms(depth, r, vars) }
	all, blocks := a.whole(v), a.nest.Blocks
	switch {
	case v != blocks.Loop, blocks.ExitsEarly && a.copies[tile.Rows] > 1: // one row's term does not decide the others
		return sweep(all, vars)
	case blocks.ExitsEarly:
		return a.untilDecided(all, vars, sweep)
	}
	end := a.bounded(v, all, a.stage.Over[depth+1:]).to
	return a.along(v, all.from, end, blocks.Length, vars, func(from ir.Value, vars []ir.Value) []ir.Value {
		block := bounds{from: from, to: a.Op(ir.Min, a.Op(ir.Add, from, a.Int(blocks.Length)), all.to)}
		if half := len(vars) / 2; blocks.Compensated {
			return a.carry(vars[:half], sweep(block, vars[half:]))
		}
		totals := slices.Clone(vars)
		for i, sum := range sweep(block, slices.Repeat([]ir.Value{a.Float(a.Type(vars[0]), 0)}, len(vars))) {
			totals[i] = a.Op(ir.Add, totals[i], sum)
		}
		return totals
	})
}

// terms runs a range of one of the reduction's loops, and all those inside it.
func (a *accumulation) terms(depth int, r bounds, vars []ir.Value) []ir.Value {
	v, inner := a.stage.Over[depth], a.stage.Over[depth+1:]
	r, holding := a.restricted(v, r, inner)
	defer a.assume(holding...)()
	return a.sweep(v, a.bounded(v, r, inner), vars, func(vars []ir.Value) []ir.Value { return a.loops(depth+1, vars) })
}

// restThenBlocks adds the terms that do not fill a block, and then the whole blocks, if there are any.
func (a *accumulation) restThenBlocks(zeros []ir.Value) []ir.Value {
	v, length := a.nest.Blocks.Loop, a.Int(a.nest.Blocks.Length)
	all := a.bounded(v, a.whole(v), a.stage.Over[1:])
	end := a.roundDown(cmp.Or(all.sure, all.to), a.nest.Blocks.Length)
	sums := a.unstretched(v, func() []ir.Value { return a.terms(0, bounds{from: end, to: a.whole(v).to}, zeros) })
	if all.sure != ir.None {
		defer a.assume(all.predicate)()
	}
	return a.If(end, sums, func() []ir.Value {
		return a.addHalves(a.along(v, all.from, end, a.nest.Blocks.Length, slices.Concat(sums, zeros), func(from ir.Value, vars []ir.Value) []ir.Value {
			return a.carry(vars[:len(zeros)], a.terms(0, bounds{from: from, to: a.Op(ir.Add, from, length), exact: true}, vars[len(zeros):]))
		}))
	})
}

// addHalves adds what rounding lost to each total.
func (a *accumulation) addHalves(both []ir.Value) []ir.Value {
	totals := make([]ir.Value, len(both)/2)
	for i := range totals {
		totals[i] = a.Op(ir.Add, both[i], both[len(totals)+i])
	}
	return totals
}

// markedTerms takes the terms of one block of a sparse sum, and only those whose bits are set.
func (a *accumulation) markedTerms(sums []ir.Value) []ir.Value {
	a.Fence() // the totals have changed since the block before
	a.prefetch()
	load := a.address(ir.LoadInt, a.refs[a.expr.Args[1]], position{})
	load.Storage = ir.Bits64
	marks := a.Emit(load)
	return a.Loop(a.Int(0), a.Op(ir.CountBits, marks), 1, append([]ir.Value{marks}, sums...), func(_ ir.Value, vars []ir.Value) []ir.Value {
		a.values[kernel.ID(a.stage.Over[0])] = a.Op(ir.LowestBit, vars[0])
		rest := a.Op(ir.And, vars[0], a.Op(ir.Sub, vars[0], a.Int(1)))
		return append([]ir.Value{rest}, a.addTerms(vars[1:])...)
	})[1:]
}

// untilDecided sweeps a range in blocks, and skips those after one that decides the result.
func (a *accumulation) untilDecided(all bounds, vars []ir.Value, sweep func(bounds, []ir.Value) []ir.Value) []ir.Value {
	block, start := a.nest.Blocks.Length, a.toNumber(a.literal(a.expr.Op.Identity(graph.Bool)))
	return a.along(a.nest.Blocks.Loop, all.from, all.to, block, append([]ir.Value{a.Int(1)}, vars...), func(from ir.Value, vars []ir.Value) []ir.Value {
		return a.If(vars[0], vars, func() []ir.Value {
			next := sweep(bounds{from: from, to: a.Op(ir.Min, a.Op(ir.Add, from, a.Int(block)), all.to)}, vars[1:])
			decided := a.Typed(ir.Any, ir.Int, a.Op(ir.NotEqual, a.tree(next), start))
			return append([]ir.Value{a.Op(ir.Sub, a.Int(1), decided)}, next...)
		})
	})[1:]
}

// carry adds each block's sum to its total. What the rounding lost starts the next block.
func (a *accumulation) carry(totals, sums []ir.Value) []ir.Value {
	next := make([]ir.Value, 2*len(totals))
	for i, total := range totals {
		t := a.Type(total)
		next[i] = a.Op(ir.Add, total, sums[i])
		lost := a.Op(ir.Sub, sums[i], a.Op(ir.Sub, next[i], total))
		next[len(totals)+i] = a.Select(a.Op(ir.Less, a.Op(ir.Abs, lost), a.Float(t, math.Inf(1))), lost, a.Float(t, 0))
	}
	return next
}

// addTerms is the innermost body: it takes one term into each accumulator, for each step of the tile.
func (a *accumulation) addTerms(vars []ir.Value) []ir.Value {
	vars, term := slices.Clone(vars), a.expr.Args[0]
	clear(a.memo)
	a.overlap(term)
	dotted := a.interleaveDots(vars)
	for _, at := range a.positions() {
		if at[tile.Steps] > 0 && at[tile.Rows]+at[tile.Vectors] == 0 && a.copies[tile.Rows] > 1 {
			a.Fence() // loading a window's element again is cheaper than keeping it
		}
		if slices.ContainsFunc(a.stage.When, func(predicate shape.Dim) bool { _, never := a.verdict(at, predicate); return never }) {
			continue
		}
		old := vars[a.slot(at)]
		var next ir.Value
		switch {
		case dotted != nil:
			next = dotted[a.slot(at)]
		case a.expr.SumsProducts():
			next = a.Op(ir.MulAdd, a.value(term.Args[0], at), a.value(term.Args[1], at), old)
		default:
			next = a.Op(a.combiner(), old, a.toNumber(a.value(term, at)))
		}
		if counts := a.mask(at, a.stage.When); counts != ir.None {
			next = a.Select(counts, next, old)
		}
		if lanes := a.lanesAt(at); lanes != ir.None && a.foldsLanes() {
			next = a.Select(a.Typed(ir.First, a.laneType().Mask(), lanes), next, old)
		}
		vars[a.slot(at)] = next
	}
	return vars
}

// scan carries the running results along the serial loop, and stores each.
func (e *emitter) scan() {
	x := e.stage.Value
	start := x.Op.Identity(x.DType)
	if x.Op == graph.Add && x.DType.IsFloat() {
		start = x.DType.Float(math.Copysign(0, -1)) // so that the first element comes out as it is
	}
	a, running := e.accumulate(x, start)
	body := func(running []ir.Value) []ir.Value {
		running = slices.Clone(running)
		clear(e.memo)
		for _, at := range e.positions() {
			total := &running[a.slot(at)]
			*total = e.Op(a.combiner(), *total, e.toNumber(e.value(x.Args[0], at)))
			e.memo[instance{x, at}] = e.fromNumber(*total, x.DType)
		}
		e.storeTile()
		return running
	}
	if len(e.stage.Serial) == 0 {
		body(running)
		return
	}
	e.sweep(e.stage.Serial[0], e.whole(e.stage.Serial[0]), running, body)
}

// interleaveDots takes each step of a chain across the whole tile before the next, so that an operand is
// loaded and unpacked once and then let go. If the chains go straight into the totals, it returns those.
func (a *accumulation) interleaveDots(totals []ir.Value) []ir.Value {
	if chain := a.expr.DotChain(); chain != nil && a.copies[tile.Steps] == 1 && len(totals) >= tile.DirectDots {
		totals = slices.Clone(totals)
		for _, x := range chain {
			for _, at := range a.positions() {
				totals[a.slot(at)] = a.dot(x, a.value(x.Args[0], at), a.value(x.Args[1], at), totals[a.slot(at)])
			}
		}
		return totals
	}
	for _, x := range a.expr.Args[0].Walk() {
		if x.IsDot() {
			for _, at := range a.positions() {
				a.value(x, at)
			}
		}
	}
	return nil
}
