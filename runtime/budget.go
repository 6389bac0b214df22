package runtime

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/weft-tensor/weft/internal/memory"
)

// An arena is a frame's working memory. It holds nothing of value between runs,
// so a budget may take the block of any arena that is not locked.
type arena struct {
	inUse   sync.Mutex
	block   *memory.Block
	outputs int // bytes that are allocated elsewhere, and charged with the block
}

func (a *arena) size() int {
	if a.block == nil {
		return 0
	}
	return len(a.block.Bytes)
}

// A budget keeps all the arenas of a program within its memory limit.
//
// A run takes all its memory at once, after its states, and holds none while it
// waits. So whoever has memory can finish, and no one waits for ever.
type budget struct {
	turn    *semaphore.Weighted // the first of the waiting runs has it
	waiting atomic.Int32
	changed chan struct{} // tells that run to look again

	mu     sync.Mutex
	free   int
	arenas map[*arena]bool // that have a block
	spare  []*memory.Block // given up for the waiting runs, and still charged
}

func newBudget(bytes int) *budget {
	return &budget{turn: semaphore.NewWeighted(1), changed: make(chan struct{}, 1), free: bytes, arenas: map[*arena]bool{}}
}

// isContended reports whether runs are waiting, so that others must queue behind them.
func (b *budget) isContended() bool { return b.waiting.Load() > 0 }

// claim gives a, which is locked, a block of at least size bytes, and charges it
// for outputs as well. The two together must not be more than the whole budget.
func (b *budget) claim(ctx context.Context, a *arena, size, outputs int) error {
	if !b.isContended() {
		if a.block != nil && size <= a.size() && outputs <= a.outputs {
			return nil
		}
		if granted, err := b.grow(a, size, outputs); granted {
			return err
		}
	}
	b.startWaiting(a)
	defer b.stopWaiting()
	if err := b.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.turn.Release(1)
	for {
		if granted, err := b.reclaim(a, size, outputs); granted {
			return err
		}
		select {
		case <-b.changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// grow meets a claim from the free bytes, if they are enough. A block grows by half if it can.
func (b *budget) grow(a *arena, size, outputs int) (granted bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	old := a.size()
	most := b.free + old + a.outputs - outputs
	if most < max(size, old) {
		return false, nil
	}
	block := b.revoke(a)
	if size > old || block == nil {
		b.discard(block)
		block, size = nil, max(size, min(addBytes(old, old/2), most))
	}
	return true, b.grant(a, block, size, outputs)
}

// reclaim meets a claim at the expense of the arenas that are not in use, if they
// are enough. It prefers handing a block over, as a new one has to fault its pages in.
func (b *budget) reclaim(a *arena, size, outputs int) (granted bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for other := range b.arenas {
		if other.inUse.TryLock() {
			b.spare = append(b.spare, b.revoke(other))
			other.inUse.Unlock()
		}
	}
	slices.SortFunc(b.spare, func(x, y *memory.Block) int { return len(x.Bytes) - len(y.Bytes) })
	for {
		fit := slices.IndexFunc(b.spare, func(block *memory.Block) bool { return len(block.Bytes) >= size })
		switch {
		case fit >= 0 && outputs <= b.free:
			block := b.spare[fit]
			b.spare = slices.Delete(b.spare, fit, fit+1)
			return true, b.grant(a, block, size, outputs)
		case size+outputs <= b.free:
			return true, b.grant(a, nil, size, outputs)
		case len(b.spare) == 0:
			return false, nil
		}
		b.discard(b.spare[0])
		b.spare = slices.Delete(b.spare, 0, 1)
	}
}

func (b *budget) startWaiting(a *arena) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting.Add(1)
	if block := b.revoke(a); block != nil {
		b.spare = append(b.spare, block)
		b.signal()
	}
}

func (b *budget) stopWaiting() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting.Add(-1) == 0 {
		for _, block := range b.spare {
			b.discard(block)
		}
		b.spare = nil
	}
}

// unlock ends a run's use of its arena.
func (b *budget) unlock(a *arena) {
	a.inUse.Unlock()
	b.signal()
}

// release frees the block of an arena that is not in use.
func (b *budget) release(a *arena) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.discard(b.revoke(a))
	b.signal()
}

// close frees every block. No arena may be in use.
func (b *budget) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for a := range b.arenas {
		b.discard(b.revoke(a))
	}
}

func (b *budget) signal() {
	if b.isContended() {
		select {
		case b.changed <- struct{}{}:
		default:
		}
	}
}

// The rest need b.mu.

// grant gives a a block that is already charged, or if that is nil a new one.
func (b *budget) grant(a *arena, block *memory.Block, size, outputs int) (err error) {
	if block == nil {
		if block, err = allocate("a run", size, maxBytes); err != nil {
			return err
		}
		b.free -= size
	}
	a.block, a.outputs, b.arenas[a] = block, outputs, true
	b.free -= outputs
	return nil
}

// revoke takes away a's block, which stays charged, and returns it if there was one.
func (b *budget) revoke(a *arena) *memory.Block {
	block := a.block
	b.free += a.outputs
	a.block, a.outputs = nil, 0
	delete(b.arenas, a)
	return block
}

func (b *budget) discard(block *memory.Block) {
	if block != nil {
		b.free += len(block.Bytes)
		block.Free()
	}
}
