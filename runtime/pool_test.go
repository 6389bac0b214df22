package runtime

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type jobFunc func(thread, begin, end int)

func (f jobFunc) run(thread, begin, end int) { f(thread, begin, end) }

func TestPoolRunsEachTaskOnce(t *testing.T) {
	p, r := newPool(4), rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		threads, grain, counts := 1+r.IntN(4), 1+r.IntN(9), make([]int, r.IntN(100))
		require.True(t, p.acquire())
		p.run(jobFunc(func(thread, begin, end int) {
			if thread >= threads || end-begin > grain {
				t.Errorf("thread %d of %d got tasks %d to %d with a grain of %d", thread, threads, begin, end, grain)
			}
			for i := begin; i < end; i++ {
				counts[i]++
			}
		}), len(counts), grain, threads)
		p.release()
		require.Equal(t, slices.Repeat([]int{1}, len(counts)), counts)
	}
}

func TestEachThreadStartsOnItsOwnShare(t *testing.T) {
	p := newPool(3)
	require.True(t, p.acquire())
	assert.False(t, p.acquire())
	for range 10 {
		var all sync.WaitGroup
		all.Add(3)
		starts := make([]int, 3)
		p.run(jobFunc(func(thread, begin, _ int) {
			starts[thread] = begin
			all.Done()
			all.Wait()
		}), 30, 10, 3)
		assert.Equal(t, []int{0, 10, 20}, starts)
	}
	p.release()
}

func TestHolderStealsFromTheBackOfAnAbsentWorker(t *testing.T) {
	p := newPool(2)
	p.started = 2 // though no goroutine serves the second share
	var order []int
	p.run(jobFunc(func(_, begin, _ int) { order = append(order, begin) }), 6, 1, 2)
	assert.Equal(t, []int{0, 1, 2, 5, 4, 3}, order)
}

func TestIdleWorkersPark(t *testing.T) {
	p := newPool(2)
	require.True(t, p.acquire())
	assert.False(t, p.worthwhile(5*microsecond, 5*microsecond))
	assert.True(t, p.worthwhile(5*microsecond, wakeCost))
	p.run(jobFunc(func(_, _, _ int) {}), 2, 1, 2)
	p.release()
	assert.Eventually(t, p.shares[1].parked.Load, time.Minute, time.Millisecond)
	assert.Nil(t, p.shares[1].job)
}

// BenchmarkHandOver times a job whose two tasks each wait for the other, so that both threads must take part.
func BenchmarkHandOver(b *testing.B) {
	for name, pause := range map[string]time.Duration{"spinning": 0, "parked": 5 * idleSpin} {
		b.Run(name, func(b *testing.B) {
			p := newPool(2)
			meet := jobFunc(func(thread, _, _ int) {
				for thread == 0 && !claims(p.shares[1].claims.Load()).empty() {
					continue
				}
			})
			var times []time.Duration
			for b.Loop() {
				for start := clock(); clock()-start < pause; {
					continue
				}
				start := clock()
				p.acquire()
				p.run(meet, 2, 1, 2)
				p.release()
				times = append(times, clock()-start)
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2]), "ns/op")
		})
	}
}
