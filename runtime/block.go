package runtime

import (
	"bytes"
	"context"
	"slices"
	"unsafe"

	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/runtime/internal/arena"
	"github.com/weft-tensor/weft/runtime/internal/tuned"
	"github.com/weft-tensor/weft/shape"
)

// A block is the steps of a sequence from begin up to end, which a run repeats or skips. The sequence's own has no exe.Block.
type block struct {
	*exe.Block
	number     int
	begin, end int
	inner      []*block

	count        cell
	when         []condition // its requirements, and those of the blocks around it
	requirements []requirement
	flag         *buffer
	indexParams  []int // the parameters that hold the loop's index
	exchanges    []exchange
	checks       []check
}

// An exchange is two buffers that change places, and the parameters that hold the address of either.
type exchange struct {
	a, b   *buffer
	params []int
}

// enter returns the block that the next step is in, which then ends after that step.
func (s *sequence) enter(source *exe.Block) *block {
	if source == nil {
		return &s.top
	}
	outer := s.enter(source.Outer)
	if n := len(outer.inner); n == 0 || outer.inner[n-1].Block != source {
		b := &block{Block: source, number: len(s.blocks), begin: len(s.steps), count: s.estimate(source.Count), when: slices.Clip(outer.when)}
		for _, r := range source.Requirements {
			if s.hasMeasured(r.A, r.B) { // the others wait for a step of the block's own
				b.when = append(b.when, s.condition(r.Condition))
			}
		}
		outer.inner, s.blocks = append(outer.inner, b), append(s.blocks, b)
	}
	b := outer.inner[len(outer.inner)-1]
	b.end = len(s.steps) + 1
	return b
}

// loopOf returns the loop around k that has size as its index, or nil.
func (s *sequence) loopOf(k *exe.Kernel, size shape.Dim) *block {
	a, isAtom := size.Atom()
	for b := k.Block; isAtom && a.Kind == shape.Symbol && b != nil; b = b.Outer {
		if a.ID > 0 && a.ID == b.Step.ID {
			return s.enter(b)
		}
	}
	return nil
}

// link gives a block its buffers, and makes each last as long as the block needs it. Inner blocks come first.
func (s *sequence) link(b *block) {
	last := b.end - 1
	keep := func(x *buffer, first, last int) {
		x.first, x.last, x.pinned, x.fixed = min(x.first, first), max(x.last, last), true, true
	}
	for _, st := range s.steps[b.begin:b.end] {
		for _, use := range st.Buffers {
			if x := s.buffers[use.Buffer]; !b.Count.Is(1) && (x.first < b.begin || x.last > last) {
				keep(x, b.begin, last)
			}
		}
	}
	if b.Flag != nil {
		b.flag = s.buffers[b.Flag]
		keep(b.flag, b.begin, last)
	}
	for _, c := range b.Checks {
		index := s.buffers[c.Index]
		keep(index, last, last)
		b.checks = append(b.checks, check{c, index, s.estimate(c.Size), s.estimate(c.Count)})
	}
	for _, pair := range b.Exchanged {
		e := exchange{a: s.buffers[pair[0]], b: s.buffers[pair[1]]}
		keep(e.a, e.b.first, e.b.last)
		keep(e.b, e.a.first, e.a.last)
		from, to := s.steps[e.a.first].params, len(s.params)
		if e.a.last+1 < len(s.steps) {
			to = s.steps[e.a.last+1].params
		}
		for i := from; i < to; i++ {
			if s.params[i] == e.a.address || s.params[i] == e.b.address {
				e.params = append(e.params, i)
			}
		}
		b.exchanges = append(b.exchanges, e)
	}
}

// priceBlocks works out the cycles of one step of each block that meets a section, those of inner blocks aside, and
// tells the launches in a loop that the later steps are ahead of them, and will want the same data on the same cores.
func (f *frame) priceBlocks(s *section) {
	f.stepCycles = arena.Resize(f.stepCycles, len(f.blocks))
	for _, b := range f.blocks {
		if b.end <= s.first || b.begin > s.last {
			continue
		}
		cycles := tuned.StepCost
		for i := b.begin; i < b.end; i++ {
			if l := &f.launches[i]; f.steps[i].Block == b.Block && l.tasks > 0 {
				cycles = arena.Add(cycles, l.cycles)
				if l.threads > 1 && !b.Count.Is(1) {
					l.grain = max(l.grain, min(l.tasksIn(tuned.StepChunk), (l.tasks+l.threads-1)/l.threads))
				}
				if l.threads > 1 && f.cells[b.count]/b.Stride > tuned.WakeCost/l.cycles {
					l.ahead = max(l.ahead, tuned.WakeCost)
				}
			}
		}
		f.stepCycles[b.number] = min(cycles, tuned.MostChunk)
	}
}

// runWithin does a block's steps up to end, once.
func (c *Call) runWithin(ctx context.Context, b *block, end int) error {
	at := b.begin
	for _, inner := range b.inner {
		if err := c.runSteps(ctx, at, inner.begin); err != nil {
			return err
		}
		if err := c.repeat(ctx, inner); err != nil {
			return err
		}
		at = inner.end
	}
	return c.runSteps(ctx, at, end)
}

// repeat takes all the steps of a block.
func (c *Call) repeat(ctx context.Context, b *block) error {
	count := c.cells[b.count]
	for taken := 0; (taken < count || count == shape.Unbounded) && (b.flag == nil || c.anyTrue(b.flag) != b.Unless); taken = min(taken, shape.Unbounded-b.Stride) + b.Stride {
		if taken == 0 && !c.meets(b.when, allSections) {
			return c.checkAll(b.requirements)
		}
		at := taken
		if b.Backward {
			at = count - 1 - taken
		}
		for _, i := range b.indexParams {
			c.params[i] = uint64(at)
		}
		if err := c.runWithin(ctx, b, b.end); err != nil {
			return err
		}
		if len(b.checks) > 0 {
			if err := c.readChecks(b.checks); err != nil {
				return err
			}
		}
		for i := range b.exchanges {
			c.exchange(&b.exchanges[i])
		}
		if c.sincePoll += c.stepCycles[b.number]; c.sincePoll >= tuned.MostChunk {
			c.sincePoll = 0
			yieldOnWasm()
			if err := ctx.Err(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *frame) anyTrue(flag *buffer) bool {
	bools := unsafe.Slice((*byte)(pointer(uint64(f.cells[flag.address]))), f.cells[flag.bytes])
	return len(bools) > 0 && (bools[0] == 1 || bytes.IndexByte(bools, 1) >= 0)
}

// exchange is never undone, since either place serves either buffer for as long as both live.
func (f *frame) exchange(e *exchange) {
	a, b := &f.cells[e.a.address], &f.cells[e.b.address]
	*a, *b = *b, *a
	difference := uint64(uintptr(*a ^ *b))
	for _, i := range e.params {
		f.params[i] ^= difference
	}
}
