package runtime

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/runtime/internal/arena"
)

// A region whose size depends on data lies in the rest of the arena's block. If that is too short, the region overflows into a
// block of its own for this run, and the arena grows afterwards. If no memory is free for that, the run gives up all that it
// has, waits for what it now knows that it needs, and starts again. It has changed nothing by then.

// growth is what a call knows of the memory that sizes from data take.
type growth struct {
	owned    int     // bytes of the outputs that the call allocates before a run
	reached  lateUse // so far in this run
	awaited  lateUse // the next prepare claims this too
	overflow int     // bytes of the regions' own blocks
	spilled  bool    // some region has had one in this run
}

// A lateUse is the bytes that sizes from data take, in the arena and in outputs.
type lateUse struct{ arena, outputs int }

var errMustWait = errors.New("no memory is free for the run to grow")

// executeGrowing is execute for a program with sizes from data.
func (c *Call) executeGrowing(ctx context.Context) error {
	g := &c.growth
	for g.awaited = (lateUse{}); ; {
		g.reached, g.spilled = lateUse{}, false
		err := c.execute(ctx)
		for i := range c.regions[1:] {
			c.freeRegion(&c.regions[1+i])
		}
		if errors.Is(err, errMustWait) {
			c.releaseTeam()
			g.awaited, c.prepared = g.reached, false
			continue
		}
		if c.finished, g.awaited = err == nil, (lateUse{}); g.spilled {
			c.growArena()
		}
		return err
	}
}

// growArena makes the arena large enough for the run that has ended, if the memory is free. If not, the next finds out.
func (c *Call) growArena() {
	g := &c.growth
	need, outputs := arena.Add(c.used, g.reached.arena), g.owned+g.reached.outputs
	if c.prepared = false; c.finished {
		if granted, err := c.arena.TryClaim(arena.Add(need, g.reached.arena/4), outputs); !granted || err != nil {
			_, _ = c.arena.TryClaim(need, outputs)
		}
	}
}

// beginSection takes the size that a step has just measured, and prepares all that was waiting for it.
func (c *Call) beginSection(ctx context.Context, r *region) error {
	if err := c.takeSize(r.section); err != nil {
		return err
	}
	owned, err := c.sizeOutputs(r.section)
	if err != nil {
		return err
	}
	c.divide(r)
	if !c.isPlanned(r) {
		c.plan(r, false)
	}
	bytes, err := c.allocateRegion(r, owned)
	if err != nil {
		return err
	}
	if err := c.allocateOutputs(ctx, r.section); err != nil {
		return err
	}
	for _, i := range r.outputs {
		out := c.program.outputs[i].buffer
		if c.bind(out, c.outputs[i].span()); c.options.Poison {
			poison(c.outputs[i].owned)
		}
	}
	if c.placeRegion(r, bytes); c.options.Poison {
		r.poison(bytes)
	}
	c.fill(r)
	return nil
}

// takeSize reads a section's symbol, checks what it must satisfy, and evaluates the sizes that depend on it.
func (c *Call) takeSize(s *section) error {
	value, site := c.readInt64(s.value), s.value.Site
	switch bound := c.program.symbols[s.symbol].bound; {
	case value < 0:
		return mistakeAt(site, "the data give a size of %d, which is negative", value)
	case value >= arena.MaxBytes && bound == math.MaxInt:
		return c.program.checkLimit(fmt.Sprintf("the size %d from the data at %s", value, site.Position()), arena.MaxBytes)
	case value > int64(bound):
		return mistakeAt(site, "the data give a size of %d, which is over its bound of %d", value, bound)
	}
	c.solution.values[s.symbol], c.solution.origins[s.symbol] = int(value), origin{kind: fromData, site: site}
	if err := c.checkAll(s.requirements); err != nil {
		return err
	}
	return c.evaluateSizes(s)
}

// isPlanned reports whether a later region's layout is just that of the present sizes. It keeps no
// room to spare, so that whether a run is within the memory limit does not depend on those before it.
func (c *Call) isPlanned(r *region) bool {
	planned := len(r.layout.slots) == len(r.slots)
	for i := 0; planned && i < len(r.slots); i++ {
		planned = arena.Lines(c.slotBytes(r, i)) == r.layout.slots[i].Size
	}
	return planned
}

// allocateRegion returns memory for a region, below or above those that are in use, and charges the budget for its outputs.
func (c *Call) allocateRegion(r *region, outputs int) ([]byte, error) {
	g, lowest, highest := &c.growth, arena.MaxBytes, 0
	c.freeRegion(r)
	for _, n := range r.beside {
		if other := &c.regions[n]; other.size > 0 {
			lowest, highest = min(lowest, other.offset), max(highest, other.offset+other.size)
		}
	}
	if r.size = arena.Add(r.layout.extent, r.scratchBytes()); r.size > lowest {
		r.offset = highest
	}
	end := arena.Add(r.offset, r.size)
	g.reached = lateUse{max(g.reached.arena, end), arena.Add(g.reached.outputs, outputs)}
	owned, room := arena.Add(g.owned, g.reached.outputs), c.arena.Bytes()[c.used:]
	if end <= len(room) && c.arena.TryCharge(owned+g.overflow) {
		return room[r.offset:end], nil
	}
	what := "a run" + c.solution.explain(r.value.Symbol.Dim())
	if err := c.program.checkLimit(what, arena.Add(arena.Add(end, owned), c.program.weights.size)); err != nil {
		return nil, err
	}
	for i := range c.regions[1:] {
		if other := &c.regions[1+i]; other != r && other.last < r.first {
			c.freeRegion(other)
		}
	}
	if end <= len(room) || !c.arena.TryCharge(arena.Add(owned+g.overflow, r.size)) {
		return nil, errMustWait
	}
	block, err := memory.New(r.size)
	if g.spilled = true; err != nil {
		return nil, c.program.limitError(what, r.size, err)
	}
	r.overflow, g.overflow = block, g.overflow+r.size
	return block.Bytes, nil
}

func (c *Call) freeRegion(r *region) {
	if r.overflow != nil {
		c.growth.overflow -= r.size
		r.overflow.Free()
	}
	r.offset, r.size, r.overflow = 0, 0, nil
}
