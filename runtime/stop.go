package runtime

import (
	"context"
	"iter"
	"sync/atomic"
)

// A stopWord tells the kernels of one run to abandon the tasks that they are in.
// Once it is 1, it stays so until they have all returned.
type stopWord int32

// set hides from the race detector, since to it the portable target's loads are ordinary ones.
//
//go:norace
//go:noinline
func (w *stopWord) set(value stopWord) { *w = value }

func (w *stopWord) isSet() bool { return atomic.LoadInt32((*int32)(w)) != 0 }

// stretches yields the ranges that cover n elements, until the word is set.
func (w *stopWord) stretches(n int) iter.Seq2[int, int] {
	const length = 1 << 13
	return func(yield func(begin, end int) bool) {
		for begin := 0; begin < n && !w.isSet(); begin += length {
			if !yield(begin, min(begin+length, n)) {
				return
			}
		}
	}
}

// A watcher sets a stop word when a context ends. It is context.AfterFunc without the allocations.
type watcher struct {
	stop      stopWord
	done      <-chan struct{}
	dismissed chan struct{}
	wait      func() // kept, because a go statement with arguments allocates
}

// watch starts a goroutine, which lasts until dismiss.
func (w *watcher) watch(done <-chan struct{}) {
	if w.done = done; w.wait == nil {
		w.dismissed = make(chan struct{})
		w.wait = func() {
			select {
			case <-w.done:
				w.stop.set(1)
				<-w.dismissed
			case <-w.dismissed:
			}
		}
	}
	go w.wait()
}

func (w *watcher) dismiss() {
	w.dismissed <- struct{}{}
	w.done = nil
	w.stop.set(0)
}

// newWords is make, but does not wait past the end of ctx while Go clears a large slice.
func newWords(ctx context.Context, n int) ([]uint64, error) {
	const large = 1 << 19
	if n < large || ctx.Done() == nil {
		return make([]uint64, n), nil
	}
	made := make(chan []uint64, 1)
	go func() { made <- make([]uint64, n) }()
	select {
	case words := <-made:
		return words, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
