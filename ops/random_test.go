package ops_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

// The values are those of jax.random 0.10.2 for key(42), which uses Threefry-2x32 in the same way.
func TestKeysMatchJAX(t *testing.T) {
	g := graph.New()
	key := ops.NewKey(g, 42)
	first, second := key.Split()
	check(t, sizes{"n": 2}, []example{
		{key.Bits(n, 3), "uint32[2,3] 2098992034 2919706841 2646866425 2409546199 1935504149 2516274904"},
		{ops.KeyOf(vector[uint32](g, 0, 42)).Bits(), "uint32[] 2098992034"},
		{first.Tensor(), "uint32[2] 1832780943 270669613"},
		{second.Tensor(), "uint32[2] 64467757 2916123636"},
		{key.Fold(ops.Full(g, graph.Int64, 7)).Tensor(), "uint32[2] 2547012911 1371500959"},
		{key.Uniform(f32, 3), "float32[3] 0.48870957 0.6797972 0.6162715"},
	})
}

const draws = 2000

// assertDistribution makes the Kolmogorov-Smirnov test, at the 0.1% level.
func assertDistribution(t *testing.T, values []float64, cdf func(float64) float64) {
	t.Helper()
	worst := 0.0
	for i, v := range slices.Sorted(slices.Values(values)) {
		worst = max(worst, math.Abs(cdf(v)-(float64(i)+0.5)/draws))
	}
	assert.Less(t, worst, 1.95/math.Sqrt(draws))
}

func TestDistributions(t *testing.T) {
	key := ops.NewKey(graph.New(), 1)
	for _, dtype := range []graph.DType{graph.Float16, graph.BFloat16, f32, f64} {
		uniform := numbers(eval(t, key.Uniform(dtype, draws)))
		assertDistribution(t, uniform, func(x float64) float64 { return x })
		assert.GreaterOrEqual(t, slices.Min(uniform), 0.0)
		assert.Less(t, slices.Max(uniform), 1.0)
		assertDistribution(t, numbers(eval(t, key.Normal(dtype, draws))), func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 })
	}
	assert.InDelta(t, 0.25, stat.Mean(numbers(eval(t, key.Bernoulli(0.25, draws))), nil), 0.03)
	chances := ops.Full(key.Tensor().Graph(), f64, 0.75, draws)
	assert.InDelta(t, 0.75, stat.Mean(numbers(eval(t, key.Bernoulli(chances))), nil), 0.03)
	dice := numbers(eval(t, key.Integers(6, draws)))
	assert.InDelta(t, 2.5, stat.Mean(dice, nil), 0.12)
	assert.Equal(t, []float64{0, 1, 2, 3, 4, 5}, slices.Compact(slices.Sorted(slices.Values(dice))))
}
