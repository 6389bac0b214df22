package runtime

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// randomSlots has slot i start at step i, and live for up to longest steps.
func randomSlots(r *rand.Rand, n, longest, sizes int) []slot {
	slots := make([]slot, n)
	for i := range slots {
		slots[i] = slot{first: i, last: min(i+1+r.IntN(longest), n), size: 64 * r.IntN(sizes)}
	}
	return slots
}

func TestPlanKeepsLiveSlotsApart(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var p planner
	for range 300 {
		slots := randomSlots(r, r.IntN(250), 1+r.IntN(150), 1+r.IntN(100))
		extent, peak := p.plan(slots)
		require.GreaterOrEqual(t, extent, peak)
		for i, a := range slots {
			require.True(t, a.offset >= 0 && a.offset%64 == 0 && a.offset+a.size <= extent)
			for _, b := range slots[:i] {
				together := a.first <= b.last && b.first <= a.last
				if together && max(a.offset, b.offset) < min(a.offset+a.size, b.offset+b.size) {
					t.Fatalf("%+v overlaps %+v", a, b)
				}
			}
		}
	}
}

func TestPlanIsExactOnChains(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		slots := randomSlots(r, 50, 1, 1000)
		for i := range slots {
			slots[i].size += 64
		}
		extent, peak := new(planner).plan(slots)
		assert.Equal(t, peak, extent)
	}
}

func TestPlanIsNearThePeak(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	total := 0.0
	for range 50 {
		extent, peak := new(planner).plan(randomSlots(r, 200, 6, 16))
		total += float64(extent) / float64(peak)
	}
	assert.Less(t, total/50, 1.1)
}

func TestPlanOfManyLongLifetimesIsNearThePeak(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, sizes := range []int{16, 1000} {
		extent, peak := new(planner).plan(randomSlots(r, 5000, 5000, sizes))
		assert.Less(t, float64(extent)/float64(peak), 1.1)
	}
}

func TestPlanOfManyNestedLifetimes(t *testing.T) {
	const n = 100_000 // as the activations that a backward pass reads
	r := rand.New(rand.NewPCG(7, 8))
	slots := make([]slot, n)
	for i := range slots {
		slots[i] = slot{first: i, last: 2*n - i, size: 64 * (1 + r.IntN(100))}
	}
	extent, peak := new(planner).plan(slots)
	assert.Equal(t, peak, extent)
}

func TestReplanningDoesNotAllocate(t *testing.T) {
	var p planner
	slots := randomSlots(rand.New(rand.NewPCG(9, 10)), 200, 6, 16)
	assert.Zero(t, testing.AllocsPerRun(3, func() { p.plan(slots) }))
}

func BenchmarkPlan(b *testing.B) {
	for _, c := range [][2]int{{200, 6}, {10_000, 6}, {100_000, 6}, {10_000, 10_000}, {100_000, 100_000}} {
		b.Run(fmt.Sprintf("slots=%d/life=%d", c[0], c[1]), func(b *testing.B) {
			var p planner
			var extent, peak int
			slots := randomSlots(rand.New(rand.NewPCG(1, 1)), c[0], c[1], 16)
			for b.Loop() {
				extent, peak = p.plan(slots)
			}
			b.ReportMetric(float64(extent)/float64(peak), "arena/peak")
		})
	}
}
