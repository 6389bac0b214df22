package schedule

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/shape"
)

// A Sort is a merge sort in the IR where lanes can be shuffled and a key and its
// place fit one lane together. Otherwise the runtime's radix sort stands in.
//
// A task sorts one row, unless rows are long and few. Then each row is cut into runs, and a first
// kernel sorts those. Each further kernel merges pairs of sorted groups, and a task gives one run of the result.
// The runtime merges all the runs in one kernel.
type Sort struct {
	Stage *kernel.Stage
	Order exe.Sort
	DType graph.DType // of the elements

	InRuntime bool
	KeyBytes  int       // 4 or 8
	Vectors   int       // in a block that is sorted in registers
	Levels    int       // of merging within a run, at most
	Bytes     shape.Dim // of a run's keys, in whole blocks; scratch holds two such runs
	Stretch   int       // trips between two reads of the stop word; 0 if there are none

	Runs   int  // in a row
	Merges int  // the runs in each of the two groups that it merges; 0 if it reads elements and sorts them
	Last   bool // it writes the result, and not keys
}

var sortedRuns = kernel.Reason{Rule: "sorted runs", Text: "stored, because threads sort parts of a long row, which the next kernel merges"}

// planSorts returns the schedules of a sort, for all sizes.
func (d *draft) planSorts() (all []*Schedule) {
	stage := d.kernel.Stages[0]
	whole := d.planSort(stage, 1)
	sizes := stage.Sort.Shape
	length, rows := sizes[len(sizes)-1], whole.Tasks
	worthy := length.Plus(-cost.LongSort).Min(shape.Const(cost.FewSorts).Sub(rows)).Min(shape.Const(math.MaxInt32).Sub(length)) // a predicate
	if d.phase == Setup || kernel.Negate(worthy).NonNegative() {
		return []*Schedule{whole}
	}
	when := d.kernel.When
	if !worthy.NonNegative() {
		whole.When = append(slices.Clip(when), shape.Condition{A: worthy, B: shape.Const(-1), AtMost: true})
		all, when = append(all, whole), append(slices.Clip(when), shape.Condition{B: worthy, AtMost: true})
	}
	if first := d.planSort(new(*stage), cost.SortRuns); first.Sort.InRuntime {
		second := d.planSort(new(*stage), cost.SortRuns)
		runs := kernel.Access{Buffer: &kernel.Buffer{DType: first.Sort.DType, Shape: shape.Shape{sizes.Size()}, Why: sortedRuns}}
		if first.Sort.Order.Indices {
			runs.Buffer.Shape[0] = sizes.Size().Times(16 / first.Sort.DType.Size())
		}
		first.Sort.Stage.Store, second.Sort.Stage.Value = runs, runs.Expr()
		first.When, second.When, second.Sort.Order.Merges = when, when, true
		return append(all, first, second)
	}
	from := stage.Value.Buffer
	for merges := 0; merges < cost.SortRuns; merges = max(2*merges, 1) {
		step := *stage
		s := d.planSort(&step, cost.SortRuns)
		s.When, s.Sort.Merges, s.Sort.Last = when, merges, 2*merges == cost.SortRuns
		if merges > 0 {
			s.Cycles = sizes.Size().Times(cost.MergeCycles)
		}
		step.Value = kernel.Access{Buffer: from}.Expr()
		if !s.Sort.Last { // a merge looks at the key past the end of its groups
			step.Store = kernel.Access{Buffer: &kernel.Buffer{DType: graph.Uint8, Shape: shape.Shape{s.Tasks.Mul(s.Sort.Bytes).Plus(memory.Line)}, Why: sortedRuns}}
		}
		all, from = append(all, s), step.Store.Buffer
	}
	return all
}

// planSort returns a schedule that sorts each of so many runs of each row.
func (d *draft) planSort(stage *kernel.Stage, runs int) *Schedule {
	m, sizes, dtype := d.family.machine, stage.Sort.Shape, stage.Value.DType
	last := len(sizes) - 1
	order := exe.Sort{Length: sizes[last], Descending: stage.Sort.Attrs.Descending, Indices: stage.Sort.Op == graph.ArgSort, Runs: runs}
	s := &Sort{Stage: stage, Order: order, DType: dtype, Runs: runs, Last: true}
	run := order.Length.CeilDiv(shape.Const(runs))
	_, longestRow := order.Length.Range()
	_, longest := run.Range()
	cycles := cost.SortCycles(longest)
	out := &Schedule{When: d.kernel.When, Sort: s, Tasks: sizes[:last].Size().Times(runs), Cycles: sizes.Size().Times(cycles)}
	if !m.Shuffles || order.Indices && (dtype.Size() == 8 || runs == 1 && longestRow > math.MaxInt32) {
		s.InRuntime, out.Stoppable = true, true
		return out
	}
	if s.KeyBytes = max(dtype.Size(), 4); order.Indices && (!dtype.IsInteger() || dtype.Size() > 1 || longestRow > 1<<16) {
		s.KeyBytes = 8 // only a byte and a short place share 32 bits
	}
	lanes := m.LanesOf(s.KeyBytes)
	s.Vectors = min(m.Registers/4, 1<<bits.Len(uint(max(longest-1, 0)/lanes)))
	s.Levels = bits.Len(uint(max(longest-1, 0) / (s.Vectors * lanes)))
	s.Bytes = run.CeilDiv(shape.Const(s.Vectors * lanes)).Times(s.Vectors * m.VectorBytes())
	out.Scratch = s.Bytes.Times(2).Plus(memory.Line)
	if d.phase == Running && longest > cost.StretchCycles/cycles {
		s.Stretch, out.Stoppable = cost.SortStretch, true
	}
	return out
}

// String prints what the sort's tasks do.
func (s *Sort) String() string {
	text := s.Stage.Statements()[0]
	switch {
	case s.Order.Merges:
		return fmt.Sprintf("%s: merges %d sorted runs in each row", text, s.Runs)
	case s.Merges > 0:
		return fmt.Sprintf("%s: merges %d sorted groups in each row into %d", text, s.Runs/s.Merges, s.Runs/s.Merges/2)
	case s.Runs > 1:
		return fmt.Sprintf("%s: sorts %d runs in each row", text, s.Runs)
	}
	return text
}
