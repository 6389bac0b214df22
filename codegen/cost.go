package codegen

import (
	"math"

	"github.com/weft-tensor/weft/passes/kernel"
	"github.com/weft-tensor/weft/shape"
)

// The model is a core that starts two vector instructions and one or two loads
// a cycle, and takes four cycles to finish an addition.
const (
	issueWidth   = 2
	latency      = 4
	loopOverhead = 1.5
	foldCycles   = 10 // to combine the lanes of one vector
)

// A pressure is the cycles that a loop body keeps each kind of unit busy.
type pressure struct{ arithmetic, memory, chain float64 }

// cycles is the busiest unit's time, and a little for the others, which breaks ties the right way.
func (p pressure) cycles() float64 {
	return max(p.arithmetic, p.memory, p.chain) + (p.arithmetic+p.memory)/8 + loopOverhead
}

// cycles estimates the time of the whole stage with a tile.
func (c *chooser) cycles(t *tile) float64 {
	tiles, steps := 1.0, 1.0
	copies := [3]float64{1, 1, 1} // on average, since the last tile may be short
	for _, l := range c.loops {
		blocks := float64(ceilDiv(l.local(), t.unit(l.v)))
		if d := t.direction(l.v); d >= 0 {
			copies[d] = float64(ceilDiv(l.local(), t.pitch(d))) / blocks
		}
		blocks *= float64(l.extent) / float64(l.local())
		if l.v.Vars()&c.terms != 0 {
			steps *= blocks
		} else {
			tiles *= blocks
		}
	}
	var outside, inside pressure
	charge := func(vars shape.VarSet, arithmetic, memory float64) {
		p, times := &outside, 1.0
		if vars&c.terms != 0 {
			p = &inside
		}
		for d, s := range t.spans {
			if vars&s.v.Vars() != 0 {
				times *= copies[d]
			}
		}
		p.arithmetic += times * arithmetic
		p.memory += times * memory
	}
	for _, w := range c.work {
		charge(w.vars, w.instructions/issueWidth, 0)
	}
	packing := 0.0
	for i := range c.refs {
		r := &c.refs[i]
		arithmetic, memory := c.accessCycles(t, r, copies)
		if cycles, packs := c.packCycles(t, r); packs {
			arithmetic, memory, packing = 0, 1, packing+cycles
		}
		if r.reach&c.terms != 0 && r.reach&t.spans[across].v.Vars() != 0 && steps*copies[across]*copies[deep] > float64(c.machine.L1/2/(4*t.lanes)) {
			memory++ // the terms of one tile overflow the nearest cache
		}
		charge(r.reach, arithmetic, memory)
	}
	if len(c.Over) == 0 {
		if len(c.Serial) > 0 {
			outside.chain = latency * copies[deep]
		}
		return packing + tiles*outside.cycles()
	}
	if t.spans[across].v.Vars()&c.terms != 0 {
		outside.arithmetic += copies[down] * (foldCycles + copies[across])
	}
	inside.chain = latency * copies[deep]
	return packing + tiles*(outside.cycles()+steps*(inside.cycles()+c.innermostEntry(t)))
}

// imbalance is how much longer a stage takes when its tile leaves few tasks for
// threads to share. It knows nothing of the threads, on which no result may depend.
func (c *chooser) imbalance(t *tile, cycles float64) float64 {
	if c.uncut == 0 || cycles < taskCycles {
		return 1
	}
	tasks := 1.0
	for _, l := range c.loops {
		if l.v.Vars()&c.uncut != 0 {
			tasks *= max(float64(l.extent)/float64(t.unit(l.v)), 1)
		}
	}
	return 1 + 1/tasks
}

// innermostEntry spreads the cost of starting the innermost reduction loop over its steps.
func (c *chooser) innermostEntry(t *tile) float64 {
	v := c.Over[len(c.Over)-1]
	if t.spans[across].v.Vars()&c.terms != 0 {
		v = t.spans[across].v
	}
	if trips := ceilDiv(c.extent(v), t.unit(v)); trips > 1 {
		return 4 / float64(trips)
	}
	return 0
}

// accessCycles returns what one vector of a reference costs.
func (c *chooser) accessCycles(t *tile, r *reference, copies [3]float64) (arithmetic, memory float64) {
	lanes := float64(t.lanes)
	p, partner := t.pattern(c.machine, r)
	if r.load == nil && c.openLayout && p > consecutive {
		if _, ok := orderWithLast(r.Access, t.spans[across].v); ok {
			return 0, 1.5
		}
	}
	if r.load != nil {
		arithmetic = 1.5 * float64(len(r.load.Guards))
	}
	switch p {
	case uniform:
		if r.load == nil {
			return 0, 1
		}
		return arithmetic, 0.5 + c.conflicts(t, r)
	case consecutive:
		return arithmetic, 1 + c.jumps(t, r)/copies[across]
	case shuffled:
		stride, _ := t.step(r.offset, across)
		loads := float64(max(kernel.Estimate(stride), 1))
		return loads, loads
	case turned:
		waste := lanes / min(copies[partner], lanes)
		return math.Log2(lanes) * (1 + waste) / 2, 1.5 * waste
	}
	if r.load == nil {
		return lanes / 2, 2 * lanes
	}
	return arithmetic + lanes/4, lanes
}

// jumps charges a streamed operand whose reduction leaves a gap after each tile-wide run.
func (c *chooser) jumps(t *tile, r *reference) float64 {
	if r.reach&c.terms == 0 || t.spans[across].v.Vars()&c.terms != 0 {
		return 0
	}
	switch stride, _ := r.offset.Stride(c.Over[len(c.Over)-1]); {
	case kernel.Estimate(stride) > t.unit(t.spans[across].v):
		return 2
	case kernel.Estimate(stride) < t.lanes: // a sliding window, whose loads straddle cache lines
		return float64(t.spans[across].n)
	}
	return 0
}

// conflicts charges for more rows than a cache set has ways, if they all fall in one set.
func (c *chooser) conflicts(t *tile, r *reference) float64 {
	const ways, setPeriod = 8, 4096
	stride, _ := t.step(r.offset, down)
	if bytes, ok := stride.Times(r.Buffer.DType.Size()).Int(); t.spans[down].n > ways && (!ok || bytes != 0 && bytes%(setPeriod/2) == 0) {
		return 1
	}
	return 0
}

// totalCycles scales the estimate to the sizes of a run, and adds the time to stream the buffers.
func (n *nest) totalCycles() shape.Dim {
	const precision, bytesPerCycle = 256, 24
	cycles := n.cycles
	for _, a := range n.Accesses() {
		if a.Buffer.Place != kernel.Scratch {
			cycles += min(float64(kernel.Estimate(a.Buffer.Bytes())), 8*kernel.Trips(n.Vars()...)) / bytesPerCycle
		}
	}
	each := cycles / max(kernel.Trips(n.Vars()...), 1)
	points := extents(n.Vars()).Size().Add(extents(n.Loops).Size().Div(shape.Const(precision)))
	return points.Times(int(math.Ceil(each * precision))).Div(shape.Const(precision))
}

// flops counts the arithmetic ops that the stage's formula asks for.
func (n *nest) flops() (total shape.Dim) {
	outside, inside, reach := 0, 0, n.Reaches()
	for _, e := range n.Value.Walk() {
		switch {
		case e.Kind == kernel.Reduce, e.Kind == kernel.Apply && reach[e]&varsOf(n.Over...) != 0:
			inside++
		case e.Kind == kernel.Apply, e.Kind == kernel.Scan:
			outside++
		}
	}
	return extents(n.Over).Size().Times(inside).Plus(outside).Mul(extents(n.Loops).Size()).Mul(extents(n.Serial).Size())
}
