package runtime

import (
	"context"
	"math"
	goruntime "runtime"
	"slices"
	"unsafe"

	"github.com/weft-tensor/weft/internal/clock"
	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/runtime/internal/arena"
	"github.com/weft-tensor/weft/runtime/internal/pool"
	"github.com/weft-tensor/weft/runtime/internal/tuned"
)

// workers is the pool that all programs share.
var workers = pool.New(goruntime.NumCPU())

// A launch is a step that is ready to run.
type launch struct {
	call   func(entry uintptr, params *uint64, scratch unsafe.Pointer, begin, end int)
	entry  uintptr
	params *uint64
	tasks  int
	small  bool // it is one short call on the caller's goroutine
	long   bool // a call into machine code would hold up the collector
	stops  bool // a task would hold up a cancellation, and can be stopped
	poll   bool // enough work has gone by to look at the context afterwards, or it measures a size

	threads int
	cycles  int
	ahead   int // cycles in this launch and the later ones that threads could share
	grain   int // tasks in a chunk that threads share
	cut     int // tasks in the longest call
	scratch *[]uint64
	ctx     context.Context // while a long launch that may be abandoned runs
}

// divide decides, from the sizes in the cells, how each of a region's steps is cut up and how much scratch each thread needs.
func (f *frame) divide(r *region) {
	f.params, f.launches = arena.Resize(f.params, len(f.sequence.params)+1), arena.Resize(f.launches, len(f.steps))
	if r.needs = r.needs[:0]; r.number == 0 {
		f.cores = 0
	}
	sincePoll := 0
	for _, i := range r.steps {
		s, l := &f.steps[i], &f.launches[i]
		l.call, l.entry, l.params = s.code.Call, s.code.Entry, &f.params[s.params]
		if f.runs(s) {
			f.share(r, l, f.cells[s.tasks], f.cells[s.cycles], f.cells[s.scratch])
		} else {
			f.share(r, l, 0, 0, 0)
		}
		l.stops = l.stops && s.Stoppable
		if sincePoll += l.cycles; sincePoll >= tuned.MostChunk || s.begins != nil {
			l.poll, sincePoll = true, 0
		}
	}
	ahead := 0
	for _, i := range slices.Backward(r.steps) {
		if l := &f.launches[i]; l.threads > 1 {
			ahead = arena.Add(ahead, l.cycles)
			l.ahead = ahead
		}
	}
	f.priceBlocks(r.section)
}

// share cuts a launch up, and makes sure that each of its threads has the given scratch bytes.
func (f *frame) share(r *region, l *launch, tasks, cycles, scratch int) {
	cycles = min(max(cycles, 1), arena.MaxBytes)
	if f.options.Threaded {
		cycles = max(cycles, tuned.LeastShare*min(tasks, 64))
	}
	l.scratch, l.tasks, l.cycles, l.threads, l.cut = &r.scratch, tasks, cycles, 1, tasks
	l.small, l.long, l.stops, l.poll = false, false, false, false
	if tasks <= 0 {
		return
	}
	if tasks > 1 && cycles >= 2*tuned.LeastShare {
		if f.cores == 0 {
			f.cores = workers.Cores()
		}
		if f.team == nil {
			f.team = workers.NewTeam()
		}
		fastest := int(math.Sqrt(float64(cycles / tuned.ForkCost))) // one more would add more to the fork than it took from the others
		l.threads = min(f.cores, f.options.Threads, tasks, cycles/tuned.LeastShare, fastest)
		l.cut = l.tasksIn(tuned.MostChunk / tuned.Headroom)
		l.grain = min(max(tasks/(l.threads*tuned.ChunksPerShare), l.tasksIn(tuned.LeastChunk)), l.tasksIn(tuned.MostChunk))
	}
	l.stops = cycles > tuned.LongCall && cycles/tasks > tuned.LongCall
	l.long = l.stops && l.entry != 0
	l.small = l.threads == 1 && l.cut == tasks && !l.stops
	need := arena.Lines(arena.Add(f.spill, max(scratch, memory.Line)))
	for t := range l.threads {
		if t == len(r.needs) {
			r.needs = append(r.needs, 0)
		}
		r.needs[t] = max(r.needs[t], need)
	}
}

// runSteps does the launches from begin up to end, and gives up if ctx is done.
func (f *frame) runSteps(ctx context.Context, begin, end int) error {
	for i := begin; i < end; i++ {
		l := &f.launches[i]
		switch {
		case l.tasks <= 0:
		case f.timings != nil:
			start := clock.Now()
			f.launch(ctx, l)
			f.timings[i] = timing{f.timings[i].time + clock.Now() - start, f.timings[i].calls + 1}
		case l.small:
			l.call(l.entry, l.params, pointer((*l.scratch)[0]), 0, l.tasks)
		default:
			f.launch(ctx, l)
		}
		if l.poll {
			if err := f.poll(ctx, &f.steps[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// poll looks at the context after a step, and takes the size that it has measured, if any.
func (f *frame) poll(ctx context.Context, s *step) error {
	if err := ctx.Err(); err != nil || s.begins == nil {
		return err
	}
	return f.begin(ctx, &f.regions[s.begins.number])
}

func (f *frame) launch(ctx context.Context, l *launch) {
	if l.cycles > tuned.MostChunk { // and so the caller looks at ctx afterwards
		l.ctx = ctx
		defer func() { l.ctx = nil }()
		if l.stops && ctx.Done() != nil {
			f.watcher.watch(ctx.Done())
			defer f.watcher.dismiss()
		}
	}
	for begin, end := 0, 0; begin < l.tasks && !l.isCancelled(); begin = end {
		threads := f.recruit(l)
		if end = l.tasks; l.threads > 1 && f.team.IsShort() { // other runs will soon give workers up
			end = begin + min(l.tasks-begin, threads*l.tasksIn(tuned.Round))
		}
		if threads > 1 {
			f.team.Run(l, begin, end, l.grain, threads)
		} else {
			l.Run(0, begin, end)
		}
	}
}

// recruit returns how many threads should share a launch. They stay with the frame until releaseTeam.
func (f *frame) recruit(l *launch) int {
	switch {
	case l.threads == 1:
		if l.cycles > tuned.LongSerial {
			f.releaseTeam()
		}
		return 1
	case f.options.Threaded:
		return f.team.Recruit(l.threads, math.MaxInt)
	}
	if threads := f.team.Recruit(l.threads, f.cores); threads > 1 && f.team.Worthwhile(l.cycles, l.ahead) {
		return threads
	}
	return 1
}

func (f *frame) releaseTeam() {
	if f.team != nil {
		f.team.Release()
	}
}

// tasksIn returns how many tasks take the given cycles, and at least one.
func (l *launch) tasksIn(cycles int) int {
	return max(int(float64(l.tasks)*min(float64(cycles)/float64(l.cycles), 1)), 1)
}

func (l *launch) isCancelled() bool { return l.ctx != nil && l.ctx.Err() != nil }

// Run does some tasks, in calls that are short enough.
func (l *launch) Run(thread, begin, end int) {
	for ; begin < end && !l.isCancelled(); begin += l.cut {
		l.runCut(thread, begin, min(begin+l.cut, end))
		if l.ctx != nil {
			yieldOnWasm()
		}
	}
}

// yieldOnWasm lets a deadline pass on js/wasm, where nothing is preempted.
func yieldOnWasm() {
	if goruntime.GOARCH == "wasm" {
		goruntime.Gosched()
	}
}

// runCut is a function of its own because its prologue is where the scheduler
// and the collector can stop a goroutine that is otherwise in generated code.
//
//go:noinline
func (l *launch) runCut(thread, begin, end int) {
	if scratch := pointer((*l.scratch)[thread]); l.long {
		l.callLong(scratch, begin, end)
	} else {
		l.call(l.entry, l.params, scratch, begin, end)
	}
}
