package runtime

import (
	"fmt"
	"slices"

	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/runtime/internal/arena"
	"github.com/weft-tensor/weft/shape"
)

// A BufferPlan says how a run uses memory. Sizes are in bytes.
type BufferPlan struct {
	Arena   int // holds the intermediate buffers
	Peak    int // the most of them that is live at once, which no arena could be under
	Scratch int // of all threads together
	Weights int // shared by all runs
	Buffers []Placement
}

// A Placement is an intermediate buffer's place in the arena.
type Placement struct {
	Name         string
	Offset, Size int  // both -1 if the size depends on data, and the totals then leave the buffer out
	First, Last  int  // the kernels between which it is live
	InPlace      bool // it overwrites a buffer that its first kernel reads
}

// BufferPlan returns the plan for a run with the given inputs, which are needed only as far as they decide symbols.
func (p *Program) BufferPlan(inputs Arrays, bindings ...Binding) (plan BufferPlan, err error) {
	err = p.withSizes(inputs, bindings, func(c *Call) {
		r := c.early()
		c.divide(r)
		c.arrange(arena.MaxBytes)
		plan = BufferPlan{Arena: r.layout.extent, Peak: r.layout.peak, Weights: p.weights.size}
		for _, need := range r.needs {
			plan.Scratch = arena.Add(plan.Scratch, need)
		}
		for i, s := range r.layout.slots {
			for n, b := range r.contents[i] {
				plan.Buffers = append(plan.Buffers, Placement{b.Name, s.Offset, c.slotBytes(r, i), b.first, b.last, n > 0})
			}
		}
		for _, later := range p.sections[1:] {
			for _, contents := range later.contents {
				for n, b := range contents {
					plan.Buffers = append(plan.Buffers, Placement{b.Name, -1, -1, b.first, b.last, n > 0})
				}
			}
		}
		slices.SortStableFunc(plan.Buffers, func(a, b Placement) int { return a.First - b.First })
	})
	return plan, err
}

// String prints the totals, and a row for each buffer.
func (plan BufferPlan) String() string {
	rows := []string{"buffer\toffset\tbytes\tkernels"}
	for _, b := range plan.Buffers {
		row := fmt.Sprintf("%s\t%d\t%d\t%d-%d", b.Name, b.Offset, b.Size, b.First, b.Last)
		if b.Size < 0 {
			row = fmt.Sprintf("%s\t?\t?\t%d-%d", b.Name, b.First, b.Last)
		}
		if b.InPlace {
			row += ", in place"
		}
		rows = append(rows, row)
	}
	return fmt.Sprintf("arena %s, peak of live bytes %s, scratch %s, weights %s\n%s",
		memory.Format(plan.Arena), memory.Format(plan.Peak), memory.Format(plan.Scratch), memory.Format(plan.Weights), table(rows))
}

// peakFormula returns the bytes that are live in the arena at its fullest, for sizes that are large.
func (p *Program) peakFormula() (peak shape.Dim) {
	const large = 1 << 18
	value := func(symbol shape.Atom) int {
		_, most := symbol.Dim().Range()
		return min(most, large)
	}
	runs := func(step int) bool {
		return !slices.ContainsFunc(p.steps[step].When, func(c shape.Condition) bool { return !c.Holds(value) })
	}
	changes := make([]shape.Dim, len(p.steps)+1)
	for _, s := range p.sections {
		for i, contents := range s.contents {
			if slices.ContainsFunc(contents, func(b *buffer) bool { return b.always || slices.ContainsFunc(b.variants, runs) }) {
				first, end, bytes := s.slots[i].First, s.slots[i].Last+1, contents[0].Bytes()
				changes[first], changes[end] = changes[first].Add(bytes), changes[end].Sub(bytes)
			}
		}
	}
	var live shape.Dim
	for _, change := range changes {
		if live = live.Add(change); live.Eval(value) > peak.Eval(value) {
			peak = live
		}
	}
	return peak
}
