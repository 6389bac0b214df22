package runtime

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIdleArenasAreFreed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &Program{schedule: new(schedule), budget: newBudget(100)}
		busy, spare := p.borrow(), p.borrow()
		for _, c := range []*Call{spare, busy} {
			require.NoError(t, p.budget.claim(t.Context(), c.arena, 1, 0))
			p.giveBack(c)
		}
		for range 5 {
			time.Sleep(idleTime / 2)
			synctest.Wait()
			require.Same(t, busy, p.borrow())
			p.giveBack(busy)
		}
		p.idle.mu.Lock()
		assert.Nil(t, spare.block)
		assert.NotNil(t, busy.block)
		p.idle.mu.Unlock()
		time.Sleep(2 * idleTime)
		synctest.Wait()
		assert.Empty(t, p.idle.calls)
		assert.False(t, p.idle.sweeping)
	})
}
