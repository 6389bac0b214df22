package codegen

import (
	"math"

	"github.com/weft-tensor/weft/passes/kernel"
	"github.com/weft-tensor/weft/shape"
)

// The model is a core that starts two vector instructions a cycle.
const (
	issueWidth   = 2
	latency      = 5  // of an addition, with a cycle to spare, since no schedule is perfect
	refillBytes  = 28 // that the nearest cache takes in each cycle
	loopOverhead = 1.5
	foldCycles   = 10            // to combine the lanes of one vector
	shortJump    = 4 * cacheLine // bytes between the runs of a stream that cost next to nothing
	farJump      = 2             // cycles
	maxStreams   = 4             // rows of one operand that the hardware prefetches well
	loadCycles   = 0.6           // no core keeps up its peak of two loads a cycle beside other work
	maskCycles   = 1.5
)

// A pressure is the cycles that a loop body keeps each kind of unit busy.
type pressure struct{ arithmetic, memory, refill, chain float64 }

// cycles is the busiest unit's time, and a little for the others, which breaks ties the right way.
func (p pressure) cycles() float64 {
	return max(p.arithmetic, p.memory, p.refill, p.chain) + (p.arithmetic+p.memory+p.refill)/8 + loopOverhead
}

// A charge is what one copy of a part of the body costs, and the loops that the part changes with.
type charge struct {
	vars shape.VarSet
	pressure
}

// A cut is how a loop falls into tiles of one length.
type cut struct{ tiles, copies float64 }

// cycles estimates the time of the whole stage with a tile.
func (c *chooser) cycles(t *tile) float64 {
	tiles, steps := 1.0, 1.0
	copies := [3]float64{1, 1, 1} // on average, since the last tile may be short
	cuts := [2][2]cut{{{1, 1}}, {{1, 1}}}
	for _, l := range c.loops {
		d, shares := t.direction(l.v), float64(l.extent)/float64(l.local())
		blocks := float64(ceilDiv(l.local(), t.unit(l.v)))
		if d >= 0 {
			copies[d] = float64(ceilDiv(l.local(), t.pitch(d))) / blocks
		}
		switch {
		case l.v.Vars()&c.terms != 0:
			steps *= blocks
			if d == across {
				cuts[d][0].copies = copies[d]
			}
		case d == across || d == down:
			rest := ceilDiv(l.local()%t.unit(l.v), t.pitch(d))
			cuts[d] = [2]cut{{float64(l.local() / t.unit(l.v)), float64(t.spans[d].n)}, {float64(min(rest, 1)), float64(rest)}}
			tiles *= shares
		default:
			tiles *= blocks * shares
		}
	}
	total := c.charge(t, copies, steps)
	for _, vectors := range cuts[across] {
		for _, rows := range cuts[down] {
			if n := vectors.tiles * rows.tiles; n > 0 {
				total += n * tiles * c.tileCycles(t, [3]float64{vectors.copies, rows.copies, copies[deep]}, steps)
			}
		}
	}
	return total
}

// charge lists what a tile's parts cost, and returns the cost of packing its operands.
func (c *chooser) charge(t *tile, copies [3]float64, steps float64) (packing float64) {
	c.charges = c.charges[:0]
	for _, w := range c.work {
		c.charges = append(c.charges, charge{w.vars, pressure{arithmetic: w.instructions / issueWidth}})
	}
	for _, margin := range c.When {
		if !c.settles(t, margin) {
			c.charges = append(c.charges, charge{^shape.VarSet(0), pressure{arithmetic: maskCycles}})
		}
	}
	for i := range c.refs {
		r := &c.refs[i]
		p := c.accessCycles(t, r, copies)
		cycles, packs := c.packCycles(t, r)
		if packs {
			p, packing = pressure{memory: loadCycles}, packing+cycles
		}
		if r.reach&c.terms != 0 {
			if p.refill = c.refills(t, r, copies, steps) / refillBytes; !packs {
				p.refill *= c.spread(t, r, copies)
			}
		}
		c.charges = append(c.charges, charge{r.reach, p})
	}
	return packing
}

// refills returns the bytes that one copy of a reduction's operand brings into the nearest cache.
func (c *chooser) refills(t *tile, r *reference, copies [3]float64, steps float64) float64 {
	bytes, count := float64(r.Buffer.DType.Size()), steps*copies[deep]
	if r.reach&t.spans[down].v.Vars() != 0 {
		count *= copies[down]
	}
	if r.reach&t.spans[across].v.Vars() != 0 {
		bytes, count = bytes*float64(t.lanes), count*copies[across]
	}
	if readOnce := varsOf(c.Loops...)&^r.reach == 0; readOnce {
		count = float64(kernel.Estimate(r.Buffer.Bytes())) / bytes
		bytes *= max(copies[down]/maxStreams, 1)
	}
	if count*bytes <= float64(c.machine.L1/2) {
		return 0
	}
	return bytes
}

// spread returns how many elements a tile fetches for each one that it uses, when they lie apart.
func (c *chooser) spread(t *tile, r *reference, copies [3]float64) float64 {
	along, _ := r.offset.Stride(c.innermost(t))
	gap, _ := t.step(r.offset, across)
	size := r.Buffer.DType.Size()
	fetched := min(kernel.Estimate(gap), cacheLine/size)
	if gap.Is(0) && !t.writesOut(c.innermost(t)) {
		fetched = min(kernel.Estimate(along), shortJump/size) // a jump costs more than its line
	}
	switch rows, _ := t.step(r.offset, down); {
	case rows.Is(1):
		return max(float64(fetched)/copies[down], 1)
	case along.Is(1) || gap.Is(0):
		return 1
	}
	return max(float64(fetched), 1)
}

// tileCycles estimates one tile with the given copies in each direction, and trips of its reduction.
func (c *chooser) tileCycles(t *tile, copies [3]float64, steps float64) float64 {
	var outside, inside pressure
	for _, part := range c.charges {
		p, times := &outside, 1.0
		if part.vars&c.terms != 0 {
			p = &inside
		}
		for d, s := range t.spans {
			if part.vars&s.v.Vars() != 0 {
				times *= copies[d]
			}
		}
		p.arithmetic += times * part.arithmetic
		p.memory += times * part.memory
		p.refill += times * part.refill
	}
	if len(c.Over) == 0 {
		if len(c.Serial) > 0 {
			outside.chain = latency * copies[deep]
		}
		return outside.cycles()
	}
	if t.spans[across].v.Vars()&c.terms != 0 {
		outside.arithmetic += copies[down] * (foldCycles + float64(t.spans[across].n))
	}
	inside.chain = latency * copies[deep]
	return outside.cycles() + steps*(inside.cycles()+c.innermostEntry(t))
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
	v := c.innermost(t)
	if trips := ceilDiv(c.extent(v), t.unit(v)); trips > 1 {
		return 4 / float64(trips)
	}
	return 0
}

// accessCycles returns what one vector of a reference costs.
func (c *chooser) accessCycles(t *tile, r *reference, copies [3]float64) pressure {
	lanes := float64(t.lanes)
	p, partner := t.pattern(c.machine, r)
	if r.load == nil && p > consecutive && c.reorders(t) {
		return pressure{memory: 1.5}
	}
	masks := 0.0
	for _, guard := range r.guards() {
		if !c.settles(t, guard) {
			masks += maskCycles
		}
	}
	switch {
	case r.load == nil && p == consecutive && c.extent(t.spans[across].v) < t.lanes:
		return pressure{arithmetic: 0.5, memory: 2}
	case r.load == nil && p <= consecutive:
		return pressure{memory: 1}
	case p == uniform:
		return pressure{arithmetic: 2 * masks, memory: loadCycles + c.conflicts(t, r)}
	case p == consecutive:
		return pressure{arithmetic: masks, memory: loadCycles + c.jumps(t, r)/copies[across]}
	case p == shuffled && masks == 0:
		stride, _ := t.step(r.offset, across)
		loads := float64(max(kernel.Estimate(stride), 1))
		if int(loads)%2 == 1 { // blends, and one permutation
			return pressure{arithmetic: 0.75 + loads/4, memory: loads / 2}
		}
		return pressure{arithmetic: loads, memory: loads / 2}
	case p == woven:
		return pressure{arithmetic: 0.75 + copies[down]/4, memory: 1}
	case p == turned:
		waste := lanes / min(copies[partner], lanes)
		return pressure{arithmetic: math.Log2(lanes) * (1 + waste) / 2, memory: 1.5 * waste}
	case r.load == nil:
		return pressure{arithmetic: lanes / 2, memory: 2 * lanes}
	}
	return pressure{arithmetic: masks + lanes/4, memory: lanes}
}

// jumps charges a streamed operand whose reduction leaves a gap after each tile-wide run.
func (c *chooser) jumps(t *tile, r *reference) float64 {
	if r.reach&c.terms == 0 || t.spans[across].v.Vars()&c.terms != 0 {
		return 0
	}
	switch stride, _ := r.offset.Stride(c.innermost(t)); {
	case kernel.Estimate(stride)*r.Buffer.DType.Size() > max(shortJump, t.unit(t.spans[across].v)*r.Buffer.DType.Size()):
		return farJump
	case kernel.Estimate(stride) > t.unit(t.spans[across].v):
		return 0.25
	case kernel.Estimate(stride) < t.lanes: // a sliding window, whose loads straddle cache lines
		return float64(t.spans[across].n) / 2
	}
	return 0
}

// conflicts charges for rows that crowd one set of the cache,
// and a trifle for rows that lie far apart.
func (c *chooser) conflicts(t *tile, r *reference) float64 {
	const ways = 8
	stride, _ := t.step(r.offset, down)
	if bytes, ok := stride.Times(r.Buffer.DType.Size()).Int(); t.spans[down].n > ways/2 && (!ok || bytes != 0 && bytes%(pageBytes/2) == 0) {
		return math.Pow(float64(t.spans[down].n)/ways, 4) / 8
	}
	return min(math.Abs(float64(kernel.Estimate(stride)))/pageBytes, 1) / 64
}

// totalCycles scales the estimate to the sizes of a run, and adds the time to stream
// the buffers. Weights are cold if they do not stay in cache from run to run.
func (n *nest) totalCycles(cold bool) shape.Dim {
	const precision, bytesPerCycle = 256, 24
	cycles, weights := n.cycles, 0.0
	counted := map[*kernel.Buffer]bool{}
	for _, a := range n.Accesses() {
		stream := min(float64(kernel.Estimate(a.Buffer.Bytes())), 8*kernel.Trips(n.Vars()...)) / bytesPerCycle
		switch b := a.Buffer; {
		case b.Place == kernel.Scratch || counted[b]:
		case b.IsFixed() && len(n.Picks) == 0: // however few the rows
			weights += stream
		default:
			cycles += stream
		}
		counted[a.Buffer] = true
	}
	if cold {
		weights *= 4
	}
	each := cycles / max(kernel.Trips(n.Vars()...), 1)
	points := extents(n.Vars()).Size().Add(extents(n.Loops).Size().Div(shape.Const(precision)))
	return points.Times(int(math.Ceil(each * precision))).Div(shape.Const(precision)).Plus(int(weights))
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
