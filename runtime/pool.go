package runtime

import (
	goruntime "runtime"
	"sync/atomic"
	"time"
)

// Work is measured in a kernel's estimated cycles.
const (
	microsecond = 3000

	leastShare = 3 * microsecond / 2 // pays for handing a share to a spinning worker
	leastChunk = microsecond         // pays for claiming a chunk
	mostChunk  = 100 * microsecond   // is how long a call may hold up the scheduler
	longCall   = 500 * microsecond   // pays for handing the scheduler its processor back
	wakeCost   = 60 * microsecond    // pays for waking parked workers
)

const (
	politeSpin = 10 * time.Microsecond  // a worker spins this long before it offers its CPU to others
	idleSpin   = 100 * time.Microsecond // a worker spins this long after a run
	heldSpin   = 2 * time.Millisecond   // and this long between the kernels of one
)

// A job is a range of independent tasks.
type job interface {
	run(thread, begin, end int)
}

// A pool shares jobs among the goroutine that holds it, which is thread 0, and its workers.
//
// Each thread gets the same contiguous fraction of every job, so that a tile is
// read by the core that wrote it. A thread claims its chunks from the front, and
// then steals others' from the back. The holder can therefore finish a job alone,
// and waits only for chunks that are already running.
type pool struct {
	held   atomic.Bool
	shares []share
	_      [128]byte

	callers atomic.Int32 // runs in progress that have work worth sharing, whether or not they hold the pool

	// The holder owns the rest.
	started  int      // threads that have a goroutine
	used     int      // shares that refer to a job
	issued   []uint32 // chunks ever put in each share
	declined int      // cycles that recently ran alone because the workers were parked
	lastSeen time.Duration
}

// A share is one thread's part of the current job. Its fields fill one cache line, so handing it over moves one.
type share struct {
	claims            atomic.Uint64
	finished          atomic.Uint32 // chunks, ever
	parked            atomic.Bool
	job               job // these may be read only while a chunk is claimed
	begin, end, grain int
	wake              chan struct{}
	_                 [64]byte // neighbouring lines are prefetched in pairs
}

// claims packs the unclaimed chunks of a share, from front up to back, with the
// number of threads that may take them.
type claims uint64

const (
	chunkBits = 24
	maxChunks = 1<<chunkBits - 1
)

func (c claims) front() int   { return int(c & maxChunks) }
func (c claims) back() int    { return int(c >> chunkBits & maxChunks) }
func (c claims) threads() int { return int(c >> (2 * chunkBits)) }
func (c claims) empty() bool  { return c.front() == c.back() }

// workers is the pool that all programs share.
var workers = newPool(goruntime.NumCPU())

func newPool(threads int) *pool {
	return &pool{shares: make([]share, threads), issued: make([]uint32, threads), started: 1}
}

// size returns how many threads can run at once.
func (p *pool) size() int { return min(goruntime.GOMAXPROCS(0), len(p.shares)) }

// acquire makes the caller the holder, unless there is one.
func (p *pool) acquire() bool { return !p.held.Load() && p.held.CompareAndSwap(false, true) }

func (p *pool) release() {
	for i := range p.used {
		p.shares[i].job = nil
	}
	p.used = 0
	p.held.Store(false)
}

// worthwhile reports whether to share out a job of the given cycles, when the
// run has ahead cycles left to share. Parked workers are woken for a long run,
// or once short ones have come in quick succession for as long as waking takes.
func (p *pool) worthwhile(cycles, ahead int) bool {
	if ahead >= wakeCost || p.started > 1 && !p.shares[1].parked.Load() {
		return true
	}
	now := clock()
	if now-p.lastSeen > idleSpin {
		p.declined = 0
	}
	p.lastSeen, p.declined = now, p.declined+cycles
	return p.declined >= 2*wakeCost
}

// run does all of a job, in chunks of about grain tasks, on at most the given number of threads.
func (p *pool) run(j job, tasks, grain, threads int) {
	for ; p.started < threads; p.started++ {
		p.shares[p.started].wake = make(chan struct{}, 1)
		go p.work(p.started)
	}
	p.used = max(p.used, threads)
	grain = max(grain, tasks/maxChunks+1)
	for t, end := threads-1, tasks; t >= 0; t-- {
		s, begin := &p.shares[t], tasks/threads*t+tasks%threads*t/threads
		chunks := (end - begin + grain - 1) / grain
		p.issued[t] += uint32(chunks)
		s.job, s.begin, s.end, s.grain = j, begin, end, grain
		s.claims.Store(uint64(threads)<<(2*chunkBits) | uint64(chunks)<<chunkBits)
		if s.parked.Load() && s.parked.CompareAndSwap(true, false) {
			s.wake <- struct{}{}
		}
		end = begin
	}
	p.help(0, threads)
	for t := range threads {
		p.shares[t].await(p.issued[t])
	}
}

// help runs a thread's own chunks, and then any that others have not reached.
func (p *pool) help(thread, threads int) {
	p.shares[thread].drain(thread, true)
	for i := 1; i < threads; i++ {
		p.shares[(thread+i)%threads].drain(thread, false)
	}
}

func (s *share) drain(thread int, own bool) {
	var done uint32
	for {
		c := claims(s.claims.Load())
		if c.empty() || thread >= c.threads() {
			break
		}
		chunk, rest := c.front(), c+1
		if !own {
			chunk, rest = c.back()-1, c-1<<chunkBits
		}
		if s.claims.CompareAndSwap(uint64(c), uint64(rest)) {
			begin := s.begin + chunk*s.grain
			s.job.run(thread, begin, min(begin+s.grain, s.end))
			done++
		}
	}
	if done > 0 {
		s.finished.Add(done)
	}
}

// await waits for chunks that other threads are running. If they take long, their
// thread has probably lost its processor, so it gives up this one.
func (s *share) await(issued uint32) {
	finished := func() bool { return s.finished.Load() == issued }
	if spin(finished) {
		return
	}
	for start := clock(); !spin(finished); {
		if waited := clock() - start; waited > heldSpin {
			time.Sleep(idleSpin)
		} else if waited > idleSpin {
			goruntime.Gosched()
			yieldCPU()
		}
	}
}

func (p *pool) work(thread int) {
	s := &p.shares[thread]
	offered := func() bool { return !claims(s.claims.Load()).empty() }
	for {
		if !p.linger(s, offered) {
			s.parked.Store(true)
			if !offered() || !s.parked.CompareAndSwap(true, false) {
				<-s.wake
			}
		}
		p.help(thread, claims(s.claims.Load()).threads())
	}
}

// linger spins until work is offered, or until none is likely to be.
func (p *pool) linger(s *share, offered func() bool) bool {
	if spin(offered) {
		return true
	}
	start := clock()
	for checked, finished := start, s.finished.Load(); !spin(offered); {
		now := clock()
		if now-start > politeSpin {
			yieldCPU()
		}
		if now-checked > idleSpin {
			if stolen := s.finished.Load(); stolen != finished {
				start, finished = now, stolen
			} else if !p.held.Load() || now-start > heldSpin {
				return false
			}
			goruntime.Gosched()
			checked = now
		}
	}
	return true
}

// spin polls for about a microsecond.
func spin(done func() bool) bool {
	for range 1000 {
		if done() {
			return true
		}
	}
	return false
}

var epoch = time.Now()

func clock() time.Duration { return time.Since(epoch) }
