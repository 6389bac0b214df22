package runtime

import (
	"slices"

	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/runtime/internal/arena"
	"github.com/weft-tensor/weft/shape"
)

// A sequence is a list of kernels with everything that they refer to numbered,
// so that preparing a run is a few loops over tables.
//
// A cell is a number that kernels need: a size, or a buffer's address. Each
// frame has its own copy of the cells, and each distinct size is evaluated once.
type sequence struct {
	steps    []step
	top      block
	blocks   []*block         // each before those inside it
	params   []cell           // of every step in turn
	cells    []int            // holds the sizes that are constant
	sections []*section       // in the order in which their sizes become known
	known    []int32          // for each cell, the section from which on it has a value
	measured map[string]int32 // the section that each symbol from data begins
	err      error            // why the kernels cannot be run, if they cannot
	exact    []cell           // the sizes that every run needs, and that must not overflow
	buffers  map[*exe.Buffer]*buffer
	sizes    map[shape.Dim]cell
	stop     cell // the address of the frame's stop word
	spill    int  // bytes below each thread's scratch pointer
}

type cell int32

// loopIndex stands for a parameter that a loop writes before each of its steps.
const loopIndex cell = -1

// A formula is a size that depends on symbols.
type formula struct {
	cell  cell
	dim   shape.Dim
	place int // on the tape
}

// A step is a kernel with its sizes as cells.
type step struct {
	*exe.Kernel
	code                   *exe.Code
	params, end            int      // of its own
	section                int32    // the latest of its cells'
	begins                 *section // whose symbol it measures, if any
	tasks, scratch, cycles cell
	when                   []condition
	exact                  []cell // the sizes that must not overflow if it runs
}

// A condition is a shape.Condition on cells.
type condition struct {
	a, b    cell
	atMost  bool
	section int32 // the later of theirs
}

// A buffer is an exe.Buffer with its cells and its lifetime.
type buffer struct {
	*exe.Buffer
	address, bytes cell
	first, last    int   // the steps that touch it; -1 if none does
	slot           int   // among its section's; -1 unless it is in the arena
	pinned         bool  // it is read after the kernels, so none may overwrite it
	fixed          bool  // a block needs it for longer than its own kernels do, so it takes over no other's slot
	always         bool  // every run needs it
	variants       []int // the steps with conditions that touch it
}

// newSequence numbers the kernels. The arena holds the buffers that inArena
// picks, and those in pinned last through the step numbered until.
func newSequence(kernels []*exe.Kernel, inArena func(*exe.Buffer) bool, pinned []*exe.Buffer, until int) *sequence {
	s := &sequence{buffers: map[*exe.Buffer]*buffer{}, sizes: map[shape.Dim]cell{}}
	s.sections, s.measured, s.stop = []*section{{}}, map[string]int32{}, s.newCell(0)
	lastUser := map[*exe.Buffer]*exe.Kernel{}
	for _, k := range kernels {
		for _, use := range k.Buffers {
			lastUser[use.Buffer] = k
		}
	}
	for _, k := range kernels {
		s.addStep(k)
		for _, use := range k.Buffers {
			if use.Symbol.IsMeasured() && lastUser[use.Buffer] == k {
				s.addSection(s.buffers[use.Buffer])
			}
		}
	}
	for _, b := range slices.Backward(s.blocks) {
		s.link(b)
	}
	for _, b := range pinned {
		pin := s.needed(b)
		pin.last, pin.pinned = max(pin.last, until), true
	}
	for i, k := range kernels {
		for _, use := range k.Buffers {
			if b := s.buffers[use.Buffer]; b.slot < 0 && inArena(use.Buffer) {
				s.assignSlot(b, use, i)
			}
		}
	}
	s.spanSections()
	return s
}

func (s *sequence) addStep(k *exe.Kernel) {
	code, scratch, sizes := k.Code, k.Scratch, k.Sizes
	if k.Sort != nil {
		code, scratch = sortCode(k.Sort, k.Buffers[0].DType)
		sizes = []shape.Dim{k.Sort.Length}
	}
	s.spill = max(s.spill, code.Spill)
	st := step{Kernel: k, code: code, params: len(s.params), when: slices.Clip(s.enter(k.Block).when)}
	for _, c := range k.When {
		st.when = append(st.when, s.condition(c))
	}
	for _, use := range k.Buffers {
		b := s.buffer(use.Buffer)
		if b.last = len(s.steps); b.first < 0 {
			b.first = b.last
		}
		if len(st.when) == 0 {
			b.always = true
		} else {
			b.variants = append(b.variants, b.last)
		}
		s.params, st.exact = append(s.params, b.address), append(st.exact, b.bytes)
	}
	s.params = append(s.params, s.stop)
	for _, size := range sizes {
		if loop := s.loopOf(k, size); loop != nil {
			loop.indexParams, s.params = append(loop.indexParams, len(s.params)), append(s.params, loopIndex)
			continue
		}
		c := s.estimate(size)
		s.params, st.exact = append(s.params, c), append(st.exact, c)
	}
	st.tasks, st.scratch, st.cycles = s.estimate(k.Tasks), s.estimate(scratch), s.estimate(k.Cycles.Times(code.Slowdown))
	st.exact = append(st.exact, st.tasks, st.scratch)
	st.end, st.section = len(s.params), max(s.latest(st.exact...), s.known[st.cycles])
	for _, c := range st.when {
		st.section = max(st.section, c.section)
	}
	own := s.sections[st.section]
	own.steps, s.steps = append(own.steps, len(s.steps)), append(s.steps, st)
}

func (s *sequence) condition(c shape.Condition) condition {
	a, b := s.estimate(c.A), s.estimate(c.B)
	return condition{a, b, c.AtMost, s.latest(a, b)}
}

// assignSlot gives b, which step i is the first to touch, the slot of a buffer that
// it may overwrite, or else a new one.
func (s *sequence) assignSlot(b *buffer, use exe.Use, i int) {
	own := s.sections[s.known[b.bytes]]
	for _, over := range use.Over {
		old := s.buffers[over]
		if b.fixed || old == nil || old.slot < 0 || old.first == i || old.last != i || old.bytes != b.bytes || s.steps[i].Sort != nil {
			continue
		}
		if contents := own.contents[old.slot]; contents[len(contents)-1] == old && !old.pinned {
			b.slot, own.contents[old.slot], own.slots[old.slot].Last = old.slot, append(contents, b), b.last
			return
		}
	}
	b.slot = len(own.slots)
	own.slots, own.contents = append(own.slots, arena.Slot{First: b.first, Last: b.last}), append(own.contents, []*buffer{b})
}

func (s *sequence) buffer(b *exe.Buffer) *buffer {
	if s.buffers[b] == nil {
		s.buffers[b] = &buffer{Buffer: b, address: s.newCell(int(addressOf(nil))), bytes: s.estimate(b.Bytes()), first: -1, last: -1, slot: -1}
	}
	return s.buffers[b]
}

// needed returns a buffer that every run has, whichever steps it takes.
func (s *sequence) needed(source *exe.Buffer) *buffer {
	b := s.buffer(source)
	b.always, s.exact = true, append(s.exact, b.bytes)
	return b
}

// size returns the cell of a size that every run needs.
func (s *sequence) size(d shape.Dim) cell {
	c := s.estimate(d)
	s.exact = append(s.exact, c)
	return c
}

// estimate returns the cell of a size, which holds shape.Unbounded if that overflows.
func (s *sequence) estimate(d shape.Dim) cell {
	c, ok := s.sizes[d]
	if !ok {
		n, constant := d.Int()
		if c = s.newCell(n); !constant {
			s.known[c] = s.sectionOf(d)
			own := s.sections[s.known[c]]
			own.formulas = append(own.formulas, formula{c, d, own.tape.Add(d)})
		}
		s.sizes[d] = c
	}
	return c
}

func (s *sequence) newCell(value int) cell {
	s.cells, s.known = append(s.cells, value), append(s.known, 0)
	return cell(len(s.cells) - 1)
}

// isStatic reports whether the arena is the same in every run.
func (s *sequence) isStatic() bool {
	return len(s.sections) == 1 && !slices.ContainsFunc(s.sections[0].contents, func(contents []*buffer) bool {
		_, constant := contents[0].Bytes().Int()
		return !constant || !slices.ContainsFunc(contents, func(b *buffer) bool { return b.always })
	})
}
