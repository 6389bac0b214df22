package decoder

import (
	"context"
	"slices"
	"sync"
	"time"
)

// A request asks for one run's worth of tokens to be added to a sequence. Each sequence has one, which it uses again.
type request struct {
	tokens []int32
	held   int     // tokens before those
	wanted int     // how many of the last tokens get logits
	pages  []int32 // which a run adds to
	logits []float32
	done   chan error
}

// A queue gathers requests into runs. There is no goroutine of its own: whichever caller
// gets the turn runs its request, and with it all that are waiting with as many tokens.
type queue struct {
	turn    chan struct{} // a lock that a select can wait for: full while it is held
	changed chan struct{} // wakes the holder when no request is expected any more
	batch   []*request

	mu       sync.Mutex
	waiting  []*request
	expected []*request // they were in the last run of single tokens, and are probably choosing their next
	deadline time.Time  // for them to come back
}

// patience is the share of a run's time that the next waits for its sequences. Without it they would
// drift into groups that take turns, and with more of it a slow reader would hold up the others.
const patience = 0.25

func newQueue() queue { return queue{turn: make(chan struct{}, 1), changed: make(chan struct{}, 1)} }

// submit returns once r has been run, here or by another caller.
func (m *Model) submit(ctx context.Context, r *request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.arrive(r, true)
	select {
	case err := <-r.done:
		return err
	case <-ctx.Done():
		if m.withdraw(r) {
			return ctx.Err()
		}
	case m.turn <- struct{}{}:
		if len(r.done) == 0 {
			m.lead(ctx, r)
		}
		<-m.turn
	}
	return <-r.done
}

// arrive stops the next run from waiting for r, and queues r if its sequence is requesting more.
func (q *queue) arrive(r *request, requesting bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if requesting {
		q.waiting = append(q.waiting, r)
	}
	if remove(&q.expected, r) && len(q.expected) == 0 {
		select {
		case q.changed <- struct{}{}:
		default:
		}
	}
}

// withdraw is false if a run has taken the request.
func (q *queue) withdraw(r *request) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return remove(&q.waiting, r)
}

func remove(list *[]*request, r *request) bool {
	before := len(*list)
	*list = slices.DeleteFunc(*list, func(other *request) bool { return other == r })
	return len(*list) < before
}

// lead makes one run of the caller's own request and those that can join it. The caller has the turn.
func (m *Model) lead(ctx context.Context, own *request) {
	single := len(own.tokens) == 1
	if single {
		m.awaitExpected()
	}
	batch := m.take(own)
	if len(batch) > 1 {
		ctx = context.WithoutCancel(ctx) // the others still want it
	}
	start := time.Now()
	err := m.run(ctx, batch)
	if single {
		m.mu.Lock()
		m.expected, m.deadline = append(m.expected[:0], batch...), time.Now().Add(time.Duration(patience*float64(time.Since(start))))
		m.mu.Unlock()
	}
	for _, r := range batch {
		r.done <- err
	}
}

func (q *queue) awaitExpected() {
	for {
		q.mu.Lock()
		missing, left := len(q.expected), time.Until(q.deadline)
		q.mu.Unlock()
		if missing == 0 || left <= 0 {
			return
		}
		select {
		case <-q.changed:
		case <-time.After(left):
		}
	}
}

// take removes a request from those that wait, and as many with the same number of tokens as fit in a run, the oldest first.
func (q *queue) take(own *request) []*request {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.batch = append(q.batch[:0], own)
	q.waiting = slices.DeleteFunc(q.waiting, func(r *request) bool {
		joins := r != own && len(r.tokens) == len(own.tokens) && (len(q.batch)+1)*len(r.tokens) <= maxRows
		if joins {
			q.batch = append(q.batch, r)
		}
		return joins || r == own
	})
	return q.batch
}
