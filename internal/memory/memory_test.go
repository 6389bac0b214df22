package memory

import (
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBlocksAreAlignedAndZero(t *testing.T) {
	for _, n := range []int{1, 100, HugePage - 1, HugePage, 2*HugePage + 1} {
		b, err := New(n)
		require.NoError(t, err)
		assert.Equal(t, make([]byte, n), b.Bytes)
		assert.Zero(t, Address(b.Bytes)%Line)
		if canMap && n >= HugePage {
			assert.Zero(t, Address(b.Bytes)%HugePage)
		}
		b.Free()
		b.Free()
	}
	assert.Zero(t, mapped.Load())
	_, err := New(math.MaxInt)
	assert.ErrorContains(t, err, "cannot allocate")
}

func TestCeilingIsTheLeastKnownLimit(t *testing.T) {
	unknown := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	assert.Equal(t, 100, leastOf(memlimit.Limit(200), memlimit.Limit(100)))
	assert.Equal(t, 200, leastOf(memlimit.Limit(200), unknown))
	if math.MaxInt == math.MaxInt32 || runtime.GOARCH == "wasm" {
		assert.Equal(t, 1<<30-1, leastOf(unknown, unknown))
		assert.Equal(t, 1<<30-1, leastOf(memlimit.Limit(1<<36)))
	} else {
		assert.EqualValues(t, int64(1<<38), leastOf(unknown, unknown))
	}
}

func TestDroppedBlocksAreUnmapped(t *testing.T) {
	_, err := New(HugePage)
	require.NoError(t, err)
	assert.Eventually(t, func() bool {
		runtime.GC()
		return mapped.Load() == 0
	}, time.Minute, time.Millisecond)
}
