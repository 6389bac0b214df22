package runtime

import (
	"iter"
	"sync/atomic"

	"github.com/weft-tensor/weft/internal/clock"
	"github.com/weft-tensor/weft/runtime/internal/tuned"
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

// blocks yields the ranges that cover n elements, until the word is set.
func (w *stopWord) blocks(n int) iter.Seq2[int, int] {
	return func(yield func(begin, end int) bool) {
		for begin := 0; begin < n && !w.isSet(); begin += tuned.SortBlock {
			if !yield(begin, min(begin+tuned.SortBlock, n)) {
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
	bubbled   bool   // that channel belongs to a bubble of testing/synctest, which the watcher may outlive
	wait      func() // kept, because a go statement with arguments allocates
}

// watch starts a goroutine, which lasts until dismiss.
func (w *watcher) watch(done <-chan struct{}) {
	if w.done = done; w.wait == nil || w.bubbled {
		w.dismissed, w.bubbled = make(chan struct{}), clock.InBubble()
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
