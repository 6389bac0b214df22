package runtime

import (
	"context"
	"time"
	"unsafe"

	"github.com/weft-tensor/weft/internal/memory"
)

// A launch is a step that is ready to run.
type launch struct {
	call   func(entry uintptr, params *uint64, scratch unsafe.Pointer, begin, end int)
	entry  uintptr
	params *uint64
	tasks  int
	small  bool // it is one short call on the caller's goroutine
	poll   bool // enough work has gone by to look at the context afterwards

	threads int
	cycles  int
	ahead   int // cycles in this launch and the later ones that threads could share
	grain   int // tasks in a chunk that threads share
	cut     int // tasks in the longest call
	scratch *[]unsafe.Pointer
	ctx     context.Context // while a long launch that may be abandoned runs
}

// divide decides, from the sizes in the cells, how each step is cut up and how much scratch each thread needs.
func (f *frame) divide() {
	const chunksPerShare = 16
	f.params, f.launches = resize(f.params, len(f.schedule.params)+1), resize(f.launches, len(f.steps))
	f.threads, f.spill, f.needs = 0, 0, f.needs[:0]
	sincePoll := 0
	for i, s := range f.steps {
		tasks, cycles := f.cells[s.tasks], min(max(f.cells[s.cycles], 1), maxBytes)
		l := &f.launches[i]
		*l = launch{call: s.code.Call, entry: s.code.Entry, params: &f.params[s.params], scratch: &f.scratch, tasks: tasks, cycles: cycles, threads: 1, cut: tasks}
		if tasks <= 0 {
			continue
		}
		if f.settings.Threaded {
			cycles = max(cycles, leastShare*min(tasks, 64))
		}
		if tasks > 1 && cycles >= 2*leastShare {
			if f.threads == 0 {
				f.threads = f.available()
			}
			tasksIn := func(work int) int { return max(int(min(float64(work)/float64(cycles), 1)*float64(tasks)), 1) }
			l.threads = min(f.threads, tasks, cycles/leastShare)
			l.cut = tasksIn(mostChunk)
			l.grain = min(max(tasks/(l.threads*chunksPerShare), tasksIn(leastChunk)), l.cut)
		}
		l.small = l.threads == 1 && l.cut == tasks
		if sincePoll += cycles; sincePoll >= mostChunk {
			l.poll, sincePoll = true, 0
		}
		f.spill = max(f.spill, s.code.Spill)
		for t := range l.threads {
			if t == len(f.needs) {
				f.needs = append(f.needs, memory.Line)
			}
			f.needs[t] = max(f.needs[t], f.cells[s.scratch])
		}
	}
	for t, need := range f.needs {
		f.needs[t] = lines(addBytes(f.spill, need))
	}
	for i, ahead := len(f.launches)-1, 0; i >= 0; i-- {
		if l := &f.launches[i]; l.threads > 1 {
			ahead = addBytes(ahead, l.cycles)
			l.ahead = ahead
		}
	}
}

// available returns how many threads a run may use now.
func (f *frame) available() int { return min(workers.size(), f.settings.Threads) }

// An execution is one pass through a frame's launches.
type execution struct {
	*frame
	holding bool            // the worker pool
	times   []time.Duration // of each launch, if it is not nil
}

// run does the launches from begin up to end, and gives up if ctx is done.
func (e *execution) run(ctx context.Context, begin, end int) error {
	for i := begin; i < end; i++ {
		l := &e.launches[i]
		switch {
		case e.times != nil:
			start := clock()
			e.launch(ctx, l)
			e.times[i] = clock() - start
		case l.small:
			l.call(l.entry, l.params, e.scratch[0], 0, l.tasks)
		default:
			e.launch(ctx, l)
		}
		if l.poll && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

func (e *execution) launch(ctx context.Context, l *launch) {
	if l.cycles > mostChunk { // and so l.poll
		l.ctx = ctx
		defer func() { l.ctx = nil }()
	}
	if l.threads > 1 && !e.holding {
		e.holding = workers.acquire()
	}
	if l.threads > 1 && e.holding && (e.settings.Threaded || workers.worthwhile(l.cycles, l.ahead)) {
		workers.run(l, l.tasks, l.grain, l.threads)
	} else {
		l.run(0, 0, l.tasks)
	}
}

func (e *execution) finish() {
	if e.holding {
		workers.release()
	}
}

func (l *launch) run(thread, begin, end int) {
	for ; begin < end && (l.ctx == nil || l.ctx.Err() == nil); begin += l.cut {
		l.runCut(thread, begin, min(begin+l.cut, end))
	}
}

// runCut is a function of its own because its prologue is where the scheduler
// and the collector can stop a goroutine that is otherwise in generated code.
//
//go:noinline
func (l *launch) runCut(thread, begin, end int) {
	l.call(l.entry, l.params, (*l.scratch)[thread], begin, end)
}
