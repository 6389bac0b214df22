// Package cost has the back end's tuned numbers, and the model that turns a stage, a tile and a machine into cycles.
package cost

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/shape"
)

// A Model prices the tiles of one stage.
type Model struct {
	space   *tile.Space
	machine *machine.Machine
	packing Packing

	work  []work
	folds []*kernel.Expr // the operands that an instruction could read from memory
	spare int            // registers that one step of the reduction needs for itself
	dots  dots

	overlaps map[shape.Dim]float64 // by loop

	// Of the tile being priced.
	charges []charge
	settled []shape.Dim // the predicates for which it needs no mask
}

// work is the instructions of all the Exprs that depend on the same loops.
type work struct {
	vars         shape.VarSet
	instructions float64
}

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
	slides bool // it changes with a tile's row and step only through their sum
}

// copies counts the copies of the body in each direction of a tile, on average.
type copies = [3]float64

// New returns the model of a stage.
func New(m *machine.Machine, space *tile.Space, packing Packing) *Model {
	c := &Model{space: space, machine: m, packing: packing, overlaps: map[shape.Dim]float64{}}
	reach := space.Stage.Reaches()
	for _, e := range space.Stage.Value.Walk() {
		switch vars := reach[e]; {
		case e.IsDot():
			c.addDot(e, reach)
		case e.Kind == kernel.Apply:
			c.addWork(vars, kernel.Work(e.Op, e.Args[0].DType))
		case e.Kind == kernel.Index, e.Kind == kernel.Holds:
			c.addWork(vars, indexWork)
		case e.Kind == kernel.Scan:
			c.addWork(vars, 1)
		case e.Kind == kernel.Reduce && m.Dot >= machine.SignedDot && e.DotChain() != nil:
			c.dots.chain = len(e.DotChain())
		case e.Kind == kernel.Reduce && !e.SumsProducts():
			c.addWork(vars|space.Terms, kernel.Work(e.Op, e.DType))
			c.spare = min(len(e.Args[0].Walk())-1, 2)
		case e.Kind == kernel.Reduce && len(e.Args[0].Walk()) > 3:
			c.spare = 2
		}
	}
	if m.VectorBytes() > m.Core.PipeBytes { // otherwise a broadcast is free
		c.folds = foldable(space.Stage)
	}
	return c
}

func (c *Model) addWork(vars shape.VarSet, instructions int) {
	at := slices.IndexFunc(c.work, func(w work) bool { return w.vars == vars })
	if at < 0 {
		at, c.work = len(c.work), append(c.work, work{vars: vars})
	}
	c.work[at].instructions += float64(instructions)
}

// Instructions returns the arithmetic in one copy of the body.
func (c *Model) Instructions() (total float64) {
	for _, w := range c.work {
		total += w.instructions
	}
	return total
}

// Registers returns how many vectors a tile of a reduction or a scan keeps at once.
func (c *Model) Registers(t *tile.Tile) int {
	vectors, rows := t.Count(tile.Vectors), t.Count(tile.Rows)
	switch {
	case c.dots.present:
		return c.dotRegisters(t)
	case rows > 1:
		return vectors*rows + vectors + 1 + c.spare
	}
	return vectors + 1 + c.spare
}

// A cut is how a loop falls into tiles of one length.
type cut struct{ tiles, copies float64 }

// Cycles estimates the time of the whole stage with a tile.
func (c *Model) Cycles(t *tile.Tile) float64 {
	tiles, steps := 1.0, 1.0
	average := copies{1, 1, 1} // since the last tile may be short
	cuts := [2][3]cut{{{1, 1}}, {{1, 1}}}
	for _, l := range c.space.Loops {
		d, local, unit := t.Direction(l.Var), l.Local(), t.Unit(l.Var)
		shares, blocks := float64(l.Extent)/float64(local), float64(tile.Cover(local, unit))
		if d != tile.Untiled {
			average[d] = float64(tile.Cover(local, t.Pitch(d))) / blocks
		}
		switch {
		case l.Var.Vars()&c.space.Terms != 0:
			steps *= blocks
			if d == tile.Vectors {
				cuts[d][0].copies = average[d]
			}
		case d == tile.Vectors || d == tile.Rows:
			rest := tile.Cover(local%unit, t.Pitch(d))
			cuts[d] = [3]cut{{float64(local / unit), float64(t.Count(d))}, {float64(min(rest, 1)), float64(rest)}}
			if l.Peeled && d == tile.Vectors {
				cuts[d][2] = cut{boundaryVectors / shares, 1}
			}
			tiles *= shares
		default:
			tiles *= blocks * shares
		}
	}
	total := c.charge(t, average, steps)
	for _, vectors := range cuts[tile.Vectors] {
		for _, rows := range cuts[tile.Rows] {
			if n := vectors.tiles * rows.tiles; n > 0 {
				total += n * tiles * c.tileCycles(t, copies{vectors.copies, c.distinctRows(t, rows.copies), average[tile.Steps]}, steps)
			}
		}
	}
	return total
}

// charge lists what a tile's parts cost, and returns the cost of packing its operands.
func (c *Model) charge(t *tile.Tile, n copies, steps float64) (packing float64) {
	space := c.space
	c.charges, c.settled = c.charges[:0], c.settled[:0]
	for _, w := range c.work {
		c.charges = append(c.charges, charge{vars: w.vars, pressure: pressure{arithmetic: w.instructions / c.machine.Issue()}})
	}
	for _, predicate := range space.Predicates {
		if space.Settles(t, predicate) {
			c.settled = append(c.settled, predicate)
		}
	}
	for _, predicate := range space.Stage.When {
		if !slices.Contains(c.settled, predicate) {
			c.charges = append(c.charges, charge{vars: ^shape.VarSet(0), pressure: pressure{arithmetic: maskCycles}})
		}
	}
	for i := range space.Refs {
		r := &space.Refs[i]
		p, pack := pressure{memory: c.loadCycles()}, c.Pack(t, r)
		if pack.Rule == Unpacked {
			p = c.accessCycles(t, r, n)
		}
		p.arithmetic += c.broadcastCycles(t, r)
		if packing += pack.Cycles; r.Reach&space.Terms != 0 {
			if p.refill = c.refills(t, r, n, steps) / float64(c.machine.Core.RefillBytes); pack.Rule == Unpacked {
				p.refill *= c.spread(t, r, n)
			}
		}
		c.charges = append(c.charges, charge{vars: r.Reach, pressure: p})
	}
	c.slide(t)
	return packing
}

// tileCycles estimates one tile with the given copies in each direction, and trips of its reduction.
func (c *Model) tileCycles(t *tile.Tile, n copies, steps float64) float64 {
	var outside, inside pressure
	for _, part := range c.charges {
		p, times := &outside, 1.0
		if part.vars&c.space.Terms != 0 {
			p = &inside
		}
		for _, d := range tile.Directions {
			if t.Along(d, part.vars) {
				times *= n[d]
			}
		}
		if part.slides {
			times *= (n[tile.Rows] + n[tile.Steps] - 1) / (n[tile.Rows] * n[tile.Steps])
		}
		p.arithmetic += times * part.arithmetic
		p.memory += times * part.memory
		p.refill += times * part.refill
	}
	chain := float64(c.machine.Core.Latency+latencySlack) * n[tile.Steps]
	if s := c.space.Stage; len(s.Over) == 0 {
		if len(s.Serial) > 0 {
			outside.chain = chain
		}
		return outside.cycles()
	}
	if t.Along(tile.Vectors, c.space.Terms) {
		outside.arithmetic += n[tile.Rows] * (foldCycles + float64(t.Count(tile.Vectors)))
	}
	if accumulators := n[tile.Vectors] * n[tile.Rows]; c.directDots(int(accumulators)) {
		chain *= float64(c.dots.chain)
	} else if c.dots.chain > 0 { // each sum is cleared, and then added to its total
		inside.arithmetic += 2 * accumulators / c.machine.Issue()
	}
	inside.chain = chain
	return outside.cycles() + steps*(inside.cycles()+c.innermostEntry(t))
}

// innermostEntry spreads the cost of starting the innermost reduction loop over its steps.
func (c *Model) innermostEntry(t *tile.Tile) float64 {
	v := c.space.Innermost(t)
	if trips := tile.Cover(c.space.Extent(v), t.Unit(v)); trips > 1 {
		return loopEntry / float64(trips)
	}
	return 0
}
