package runtime

import (
	"sort"

	"github.com/weft-tensor/weft/runtime/internal/tuned"
)

// anticipate claims the arena that the call will need once its states have grown, so
// that later runs find it planned. It takes only memory that is free, and the sizes must be solved again afterwards.
func (c *Call) anticipate() {
	growth := sort.Search(tuned.Horizon, func(n int) bool { return !c.assumeGrowth(n + 1) })
	if growth == 0 || !c.assumeGrowth(growth) || c.evaluateSizes(c.early().section) != nil {
		return
	}
	c.divide(c.early())
	size, err := c.layOut(c.planTransfers(), 0)
	if err == nil {
		_, err = c.arena.TryClaim(size, 0)
	}
	if err != nil || c.arena.MustClaim() {
		c.early().layout.slots = nil // so that the next plan is for the present sizes alone
	}
}

// assumeGrowth lengthens each growing state in the solution, and reports whether a run would be allowed.
func (c *Call) assumeGrowth(growth int) bool {
	p, s := c.program, &c.solution
	for i, state := range p.states {
		if state.symbol < 0 {
			continue
		}
		if growth > p.symbols[state.symbol].bound-c.lengths[i] {
			return false
		}
		s.values[state.symbol] = c.lengths[i] + growth
	}
	return c.checkRequirements() == nil
}
