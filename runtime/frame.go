package runtime

import (
	"context"
	"slices"
	"unsafe"

	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/runtime/internal/arena"
	"github.com/weft-tensor/weft/runtime/internal/pool"
	"github.com/weft-tensor/weft/runtime/internal/tuned"
)

// A frame is a sequence made concrete: the sizes, memory and kernel parameters
// of one run at a time. Preparing it again allocates only if it needs more memory.
type frame struct {
	*sequence
	program *Program
	options *exe.Options
	arena   *arena.Arena

	cells    []int
	regions  []region // by section
	planner  arena.Planner
	params   []uint64
	launches []launch
	watcher  watcher
	team     *pool.Team // nil until a launch is worth sharing
	timings  []timing   // of each launch, during a profile

	stepCycles []int // of each block
	sincePoll  int   // cycles that blocks have taken since the context was looked at

	cores int // that launches were divided for; 0 if none is worth sharing
	used  int // bytes of the block that the early region and staged arguments take

	begin func(context.Context, *region) error // prepares a region once its size is measured
}

// A region is a section made concrete: the memory of its buffers and of its steps' scratch.
type region struct {
	*section
	layout   layout
	needs    []int    // scratch bytes of each thread, its spill area included
	scratch  []uint64 // addresses, which do not hold on to a block that the budget has taken
	separate [][]byte // from Options.Allocate: each slot, then each thread's scratch

	// A later region lies so far past the block's used bytes, or if the block is too short for that in overflow.
	offset, size int
	overflow     *memory.Block
}

// A layout is a planned arena. It serves any sizes that fit its slots.
type layout struct {
	slots        []arena.Slot
	extent, peak int
}

func newFrame(p *Program, s *sequence, initial layout) *frame {
	regions := make([]region, len(s.sections))
	for i := range regions {
		regions[i].section = s.sections[i]
	}
	initial.slots = slices.Clone(initial.slots)
	regions[0].layout = initial
	return &frame{sequence: s, program: p, options: &p.options, arena: p.account.NewArena(), cells: slices.Clone(s.cells), regions: regions}
}

// runs reports whether the sizes in the cells choose a step.
func (f *frame) runs(s *step) bool { return f.meets(s.when, allSections) }

// meets reports whether those of the conditions hold that are known by some section.
func (f *frame) meets(conditions []condition, by int32) bool {
	for _, c := range conditions {
		if a, b := f.cells[c.a], f.cells[c.b]; c.section <= by && (a > b || a < b && !c.atMost) {
			return false
		}
	}
	return true
}

// early returns the region of all that is known before a run.
func (f *frame) early() *region { return &f.regions[0] }

// slotBytes returns what a slot must hold, which is nothing if no step that may run touches it.
func (f *frame) slotBytes(r *region, i int) int {
	for _, b := range r.contents[i] {
		if b.always || slices.ContainsFunc(b.variants, func(step int) bool { return f.meets(f.steps[step].when, r.number) }) {
			return f.cells[b.bytes]
		}
	}
	return 0
}

// arrange makes the early layout fit the sizes in the cells. A slot that has been
// outgrown gets room to spare, if the arena stays within budget, so that a
// lengthening cache is not planned anew on every run.
func (f *frame) arrange(budget int) {
	r := f.early()
	fits := len(r.layout.slots) == len(r.slots)
	for i := 0; fits && i < len(r.slots); i++ {
		fits = f.slotBytes(r, i) <= r.layout.slots[i].Size
	}
	if !fits {
		f.plan(r, len(r.layout.slots) > 0)
	}
	if r.layout.extent > budget {
		f.plan(r, false)
	}
}

func (f *frame) plan(r *region, spare bool) {
	l := &r.layout
	l.slots = arena.Resize(l.slots, len(r.slots))
	for i, s := range r.slots {
		s.First, s.Last, s.Size = s.First-r.first, s.Last-r.first, f.slotBytes(r, i)
		if old := l.slots[i].Size; spare && s.Size > old {
			s.Size = max(s.Size, arena.Add(old, old/2))
		} else if spare && s.Size >= old/2 {
			s.Size = old
		}
		s.Size = arena.Lines(s.Size)
		l.slots[i] = s
	}
	l.extent, l.peak = f.planner.Plan(l.slots)
}

// layOut lays out the early region, and returns the size of a block that holds it and extra bytes.
// That, the weights and the bytes of the outputs that the run allocates must be within the memory limit.
func (f *frame) layOut(extra, outputs int) (int, error) {
	r := f.early()
	beside, elsewhere := arena.Add(extra, r.scratchBytes()), arena.Add(outputs, f.program.weights.size)
	f.arrange(f.program.account.Limit(0) - arena.Add(beside, elsewhere))
	size := arena.Add(r.layout.extent, beside)
	return size, f.program.checkLimit("a run", arena.Add(size, elsewhere))
}

func (r *region) scratchBytes() (bytes int) {
	for t, need := range r.needs {
		bytes = arena.Add(bytes, arena.Add(need, gapBefore(t)))
	}
	return bytes
}

func gapBefore(thread int) int { return min(thread, 1) * tuned.ScratchGap }

// claim waits until the arena, which is locked, has the block that layOut asked for.
func (f *frame) claim(ctx context.Context, size, outputs int) error {
	return f.program.limitError("a run", size+outputs+f.program.weights.size, f.arena.Claim(ctx, size, outputs))
}

// placeEarly puts the early region in the block, and returns the extra bytes.
func (f *frame) placeEarly(size int) []byte {
	f.used = size
	return f.placeRegion(f.early(), f.arena.Bytes()[:size])
}

// placeRegion puts a region's slots and scratch at the start of some memory, and returns the rest.
func (f *frame) placeRegion(r *region, bytes []byte) []byte {
	for i, s := range r.layout.slots {
		address := addressOf(f.part(r, i, bytes[s.Offset:][:f.slotBytes(r, i)]))
		for _, b := range r.contents[i] {
			f.cells[b.address] = int(address)
		}
	}
	offset := r.layout.extent
	r.scratch = arena.Resize(r.scratch, len(r.needs))
	for t, need := range r.needs {
		offset += gapBefore(t)
		r.scratch[t] = uint64(addressOf(f.part(r, len(r.slots)+t, bytes[offset:][:need])[f.spill:]))
		offset += need
	}
	return bytes[offset:]
}

// part returns a part of a region, or under test the memory that stands in for it.
func (f *frame) part(r *region, i int, bytes []byte) []byte {
	if f.options.Allocate == nil {
		return bytes
	}
	if i == len(r.separate) {
		r.separate = append(r.separate, nil)
	}
	if len(r.separate[i]) < len(bytes) {
		r.separate[i] = f.options.Allocate(len(bytes))
	}
	return r.separate[i][len(r.separate[i])-len(bytes):]
}

// bind records where a buffer from outside the arena is.
func (f *frame) bind(b *buffer, bytes []byte) { f.cells[b.address] = int(addressOf(bytes)) }

// fill writes the parameters of a region's kernels, once all their cells are known.
func (f *frame) fill(r *region) {
	f.cells[f.stop] = int(uintptr(unsafe.Pointer(&f.watcher.stop)))
	for _, step := range r.steps {
		s := &f.steps[step]
		for i := s.params; i < s.end; i++ {
			if c := f.sequence.params[i]; c != loopIndex {
				f.params[i] = uint64(f.cells[c])
			}
		}
		if unsafe.Sizeof(0) == 4 { // an address is not a signed number
			for i := range len(s.Buffers) + 1 {
				f.params[s.params+i] &= 1<<32 - 1
			}
		}
	}
}

func (f *frame) poison() { f.early().poison(f.arena.Bytes()[:f.used]) }

func (r *region) poison(bytes []byte) {
	poison(bytes)
	for _, bytes := range r.separate {
		poison(bytes)
	}
}

func poison(bytes []byte) {
	for i := range bytes {
		bytes[i] = 0xff
	}
}

// nowhere is what the address of an empty buffer points at.
var nowhere [2 * memory.Line]byte

func addressOf(bytes []byte) uintptr {
	if len(bytes) == 0 {
		return (memory.Address(nowhere[:]) + memory.Line - 1) &^ (memory.Line - 1)
	}
	return memory.Address(bytes)
}

// pointer undoes addressOf. What it points to is kept alive by its owner, and is never on a stack.
func pointer(address uint64) unsafe.Pointer {
	word := uintptr(address)
	return *(*unsafe.Pointer)(unsafe.Pointer(&word))
}
