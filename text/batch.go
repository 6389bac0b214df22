package text

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const (
	// batchTokens is enough to pay for reading the weights, and few enough for a run's buffers to stay in cache.
	batchTokens = 1024
	// runTokens is how many tokens take as long as a run's own overhead.
	runTokens = 16
)

// A batch is sequences that one run can take.
type batch struct {
	sequences       []*sequence
	tokens, longest int
	alone           float64 // the sequences' cost with no padding
}

// A costModel estimates a run's time, in units of the time that one token takes.
type costModel struct {
	width  int  // of the model's states
	padded bool // every layer computes the padding, and not only attention
}

func (m costModel) cost(texts, tokens, longest int) float64 {
	if m.padded {
		tokens = texts * longest
	}
	return float64(tokens) + float64(texts)*float64(longest)*float64(longest)/float64(3*m.width)
}

// merge adds other to b, unless that makes it too large, or wastes more on padding than a run of its own would cost.
func (m costModel) merge(b *batch, other batch) bool {
	texts, tokens := len(b.sequences)+len(other.sequences), b.tokens+other.tokens
	longest, alone := max(b.longest, other.longest), b.alone+other.alone
	if len(b.sequences) > 0 && (tokens > batchTokens || m.cost(texts, tokens, longest) > alone+runTokens) {
		return false
	}
	*b = batch{append(b.sequences, other.sequences...), tokens, longest, alone}
	return true
}

// cut divides sequences into batches of similar lengths, the longest first.
func (m costModel) cut(sequences []sequence) (batches []batch) {
	sorted := make([]*sequence, len(sequences))
	for i := range sequences {
		sorted[i] = &sequences[i]
	}
	slices.SortStableFunc(sorted, func(a, b *sequence) int { return len(b.IDs) - len(a.IDs) })
	for i, s := range sorted {
		n := len(s.IDs)
		if one := (batch{sorted[i : i+1 : i+1], n, n, m.cost(1, n, n)}); i == 0 || !m.merge(&batches[len(batches)-1], one) {
			batches = append(batches, one)
		}
	}
	return batches
}

// A batcher lets batches that wait at the same time share a run. A run never waits for more batches to come:
// the queue fills only while the processors are busy. An idle batcher has no goroutine.
type batcher struct {
	costModel
	run     func(context.Context, batch) error
	runners int // the most runs at once

	mu      sync.Mutex
	queue   []ticket
	waiting int // tokens in the queue
	running int
}

// A ticket is one caller's batch in the queue.
type ticket struct {
	batch
	ctx  context.Context
	done chan error
}

// compute gives sequences their results. A call has only a few batches in the queue at once, so a large one cannot keep others waiting.
func (b *batcher) compute(ctx context.Context, sequences []sequence) error {
	batches := b.cut(sequences)
	return inParallel(ctx, len(batches), 2*b.runners, func(ctx context.Context, i int) error {
		t := ticket{batches[i], ctx, make(chan error, 1)}
		b.enqueue(t)
		select {
		case err := <-t.done:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// enqueue starts another runner only for work that is worth a run of its own: one run can use every core.
func (b *batcher) enqueue(t ticket) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queue, b.waiting = append(b.queue, t), b.waiting+t.tokens
	if b.running == 0 || b.running < b.runners && b.waiting > batchTokens {
		b.running++
		go b.serve()
	}
}

func (b *batcher) serve() {
	for {
		runtime.Gosched() // callers that are ready to run may yet join
		shared, tickets := b.take()
		if len(tickets) == 0 {
			return
		}
		b.answer(shared, tickets)
	}
}

// take removes the oldest ticket from the queue, and all that can join it. If there is none, the runner is done.
func (b *batcher) take() (shared batch, tickets []ticket) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queue = slices.DeleteFunc(b.queue, func(t ticket) bool {
		if t.ctx.Err() == nil {
			if !b.merge(&shared, t.batch) {
				return false
			}
			tickets = append(tickets, t)
		}
		b.waiting -= t.tokens
		return true
	})
	if len(tickets) == 0 {
		b.running--
	}
	return shared, tickets
}

// answer runs a shared batch for as long as any of its callers waits.
// If that fails, each caller's batch is run again alone, so that a caller gets only its own error.
func (b *batcher) answer(shared batch, tickets []ticket) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var gone atomic.Int64
	for _, t := range tickets {
		defer context.AfterFunc(t.ctx, func() {
			if gone.Add(1) == int64(len(tickets)) {
				cancel()
			}
		})()
	}
	err := b.run(ctx, shared)
	for _, t := range tickets {
		switch {
		case t.ctx.Err() != nil:
		case err != nil && len(tickets) > 1:
			t.done <- b.run(t.ctx, t.batch)
		default:
			t.done <- err
		}
	}
}

// inParallel does n parts, at most limit at once, until one fails.
func inParallel(ctx context.Context, n, limit int, do func(ctx context.Context, part int) error) error {
	if n == 1 && ctx.Err() == nil {
		return do(ctx, 0)
	}
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for part := 0; part < n && running.Err() == nil; part++ {
		group.Go(func() error { return do(running, part) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
