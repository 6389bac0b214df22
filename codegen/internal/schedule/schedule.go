// Package schedule decides how each kernel of a plan runs on a machine: its variants, layouts,
// register tiles, packs and tasks. It reads the structure of stages, and not what they are for.
package schedule

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A Schedule says all of how one kernel runs. Nothing changes it once it is made. Its
// buffers are stand-ins, so that kernels which differ only in their buffers can share it.
type Schedule struct {
	When    []shape.Condition // the sizes for which it runs, if it belongs to a variant
	Shared  []SharedLoop      // in the order that numbers the tasks
	Nests   []*Nest           // that each task runs in turn
	Sort    *Sort             // if it is a sort, which has no nests
	Repeat  *Repeat           // if each task runs the nests many times
	Buffers []Use
	Hoisted bool // it runs before the loop of the kernel that it prepares for

	ScratchAt map[*kernel.Buffer]shape.Dim // byte offsets
	Scratch   shape.Dim                    // bytes

	Tasks, Cycles, Flops shape.Dim
	Stoppable            bool // it reads the run's stop word
	Traits               Traits

	restore expectations // takes a variant's symbols back to the plan's
}

// A SharedLoop is cut into equal shares, one for each task.
type SharedLoop struct {
	Var    shape.Dim
	Share  int
	Length shape.Dim // of a share: Share, or on a symbolic loop a multiple of it that the sizes decide
	Count  shape.Dim
	Start  shape.Dim // of the task's share, in a variable that counts the shares

	multiple shape.Dim // Length over Share; 0 stands for 1
}

// A Nest is a stage whose loops are in order, and the way that they run.
type Nest struct {
	Stage      *kernel.Stage
	Tile       tile.Tile
	Boundaries map[shape.Dim]Boundary // of the loops on which a window overhangs a pad
	Blocks     Blocks
	Prefetches []Prefetch
	Queue      Queue

	Sparse  bool // its Reduce takes only the marked terms
	Streams bool // its stores pass the caches by

	Assembles bool // its gathers load each lane by itself, where they can

	Stretches map[shape.Dim]int // iterations of a long loop between two reads of the stop word
	Skippable bool              // it takes addresses from memory, so it must not run after a stop

	Reasons []Reason
}

// A Boundary says where on a loop some predicates hold for whole tiles, which then need no masks.
type Boundary struct {
	Holding   []shape.Dim
	Low, High int         // the range, on a loop of constant extent
	Worst     []shape.Dim // on a symbolic loop, each predicate at its window's worst place
	Tested    bool        // each iteration finds out whether they hold
}

// Blocks says how a reduction's loop is cut up.
type Blocks struct {
	Loop        shape.Dim // 0 if none is
	Length      int
	Compensated bool // what rounding loses as a block is added goes into the next
	RestFirst   bool // the terms that fill no block come first, so that a short sum pays nothing for blocks
	ExitsEarly  bool // a block may decide the result, as in any and all
}

// A Prefetch fetches lines into the second-level cache on each trip of a reduction's innermost loop.
type Prefetch struct {
	Buffer *kernel.Buffer
	Bytes  shape.Dim // the offset of the first line
	Lines  []int     // of each line from there
	Rows   int       // that a tile needs, to have time to spare for it
}

// A Reason says what a rule decided for a buffer, and why.
type Reason struct {
	Buffer            *kernel.Buffer
	Decision, Because string
}

// A Use is a buffer that a kernel touches.
type Use struct {
	*kernel.Buffer
	Reads, Writes bool
	Over          []*kernel.Buffer // whose memory it may take, as exe.Use says
}

// MayOverwrite reports whether a store to one buffer can change another, which the runtime may give the same memory.
func (s *Schedule) MayOverwrite(stored, other *kernel.Buffer) bool {
	return stored == other || slices.ContainsFunc(s.Buffers, func(u Use) bool { return u.Buffer == stored && slices.Contains(u.Over, other) })
}

// LocalOffset returns an access's offset, counted in scratch from the start of the task's share.
func (s *Schedule) LocalOffset(a kernel.Access) shape.Dim {
	offset := a.Offset()
	if a.Buffer.Place != kernel.Scratch {
		return offset
	}
	for _, l := range s.Shared {
		if axis := slices.Index(a.Index, l.Var); axis >= 0 { // another axis may use the loop too, and is not cut
			offset = offset.Sub(l.Start.Mul(a.Buffer.Strides()[axis]))
		} else {
			offset = offset.Replace(l.Var, l.Var.Sub(l.Start))
		}
	}
	return offset
}

// InPlanSymbols restates a size for the runtime, which would hold every run to a variant's bounds.
func (s *Schedule) InPlanSymbols(d shape.Dim) shape.Dim { return s.restore.in(d) }

// shareOf returns how much of a loop a task takes, or 0 if that is all of it.
func (s *Schedule) shareOf(v shape.Dim) int {
	if at := s.sharedAt(v); at >= 0 && !s.Shared[at].Count.Is(1) {
		return s.Shared[at].Share
	}
	return 0
}

func (s *Schedule) sharedAt(v shape.Dim) int {
	return slices.IndexFunc(s.Shared, func(l SharedLoop) bool { return l.Var == v })
}
