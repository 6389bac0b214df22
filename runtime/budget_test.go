package runtime

import (
	"context"
	"math/rand/v2"
	goruntime "runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBudgetIsNeverExceededOrLost(t *testing.T) {
	const limit = 1000
	b := newBudget(limit)
	var running atomic.Int64
	var done sync.WaitGroup
	for seed := range uint64(16) {
		done.Go(func() {
			r, a := rand.New(rand.NewPCG(seed, 1)), new(arena)
			defer b.release(a)
			for range 500 {
				size, outputs, ctx := r.IntN(1+r.IntN(800)), r.IntN(200), []context.Context{impatient, t.Context(), t.Context()}[r.IntN(3)]
				a.inUse.Lock()
				if err := b.claim(ctx, a, size, outputs); assert.True(t, err == nil || ctx == impatient) && err == nil {
					held := int64(a.size() + outputs)
					assert.GreaterOrEqual(t, a.size(), size)
					assert.LessOrEqual(t, running.Add(held), int64(limit))
					goruntime.Gosched()
					running.Add(-held)
				}
				b.unlock(a)
			}
		})
	}
	done.Wait()
	assert.Equal(t, limit, b.free)
	assert.Empty(t, b.arenas)
}
