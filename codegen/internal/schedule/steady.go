package schedule

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/shape"
)

// A weight that is trained cannot be packed at setup, but no step of a loop changes it. So it is packed once, before the loop.

// changes has the buffers that each block, or one inside it, writes or exchanges.
type changes map[change]bool

type change struct {
	block  *kernel.Block
	buffer *kernel.Buffer
}

func changesOf(plan *kernel.Plan) changes {
	c := changes{}
	note := func(inner *kernel.Block, b *kernel.Buffer) {
		for block := range inner.Outward() {
			c[change{block, b}] = true
		}
	}
	for _, k := range plan.Kernels {
		for _, s := range k.Stages {
			note(k.Block(), s.Store.Buffer)
		}
	}
	for _, block := range plan.Blocks {
		for _, b := range block.Buffers() {
			note(block, b)
		}
	}
	return c
}

// steadyIn returns the buffers that k sums over and that are the same in all the steps of its loop, with how many those are.
func (c changes) steadyIn(k *kernel.Kernel) map[*kernel.Buffer]int {
	loop := k.Block()
	if loop == nil || loop.Step.Is(0) || slices.ContainsFunc(k.When, isDecidedLate) {
		return nil
	}
	steady := map[*kernel.Buffer]int{}
	for _, s := range k.Stages {
		for _, load := range s.Loads() {
			if b := load.Buffer; len(s.Over) > 0 && !b.IsFixed() && !c[change{loop, b}] && len(shape.MeasuredIn(kernel.Extents(s.Vars())...)) == 0 {
				steady[b] = int(min(loop.Trips()/loop.Outer.Trips(), manySteps))
			}
		}
	}
	return steady
}

// warmLoops finds the loops whose weights are few enough for each step to find them in cache.
func warmLoops(plan *kernel.Plan, m *machine.Machine) map[*kernel.Block]bool {
	counted, bytes, warm := changes{}, map[*kernel.Block]int{}, map[*kernel.Block]bool{}
	for _, k := range plan.Kernels {
		for loop := range k.Block().Outward() {
			for _, s := range k.Stages {
				for _, load := range s.Loads() {
					if b := load.Buffer; (b.IsFixed() || b.Place == kernel.State) && !counted[change{loop, b}] {
						counted[change{loop, b}], bytes[loop] = true, bytes[loop]+kernel.Estimate(b.Bytes())
					}
				}
			}
			warm[loop] = !loop.Step.Is(0) && bytes[loop] <= cost.WarmWeights*m.Core.L2
		}
	}
	return warm
}

// isStepOverWeights reports whether k is in a loop, and has a sum over constants and stages after it. Its weights are then the operand to
// pack. A copy of the other would cost each step a kernel and a wait, and would turn the sum's vectors across those of the later stages.
func isStepOverWeights(k *kernel.Kernel) bool {
	if k.Block().Trips() <= 1 || len(k.Stages) == 1 {
		return false
	}
	lead := heaviest(k.Stages)
	return slices.ContainsFunc(lead.Loads(), func(load *kernel.Expr) bool {
		return load.Buffer.IsFixed() && load.Index.Vars()&shape.Index(lead.Over).Vars() != 0 && !kernel.HasStep(load.Offset())
	})
}

// manySteps caps the count of steps, since more would change no decision to pack.
const manySteps = 1024

// isDecidedLate reports whether a condition might have no value before the loop.
func isDecidedLate(c shape.Condition) bool {
	return kernel.HasStep(c.A) || kernel.HasStep(c.B) || len(shape.MeasuredIn(c.A, c.B)) > 0
}

// hoist moves the kernels that ask for it to just before their loops.
func hoist(kernels []*Kernel) {
	for i, k := range kernels {
		if k.Schedule.Hoisted {
			first := slices.IndexFunc(kernels, func(other *Kernel) bool { return other.Block.Within(k.Block) })
			copy(kernels[first+1:], kernels[first:i])
			kernels[first], k.Block = k, k.Block.Outer
		}
	}
}
