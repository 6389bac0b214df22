package nn_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

func TestCacheGivesWhatTheWholeSequenceDoes(t *testing.T) {
	const length, width = 9, 16
	params := nn.NewParams(graph.Float32, 1)
	model := func(cache *nn.Cache) func(...graph.Array) []float64 {
		g, o := graph.New(), llama
		o.Attention.Cache = cache
		return compile(t, params.Constants(g).GatedLayer(ops.Input[float32](g, "x", 1, shape.Sym("n"), width), o))
	}
	values := make([]float32, length*width)
	for i := range values {
		values[i] = float32(i*37%23)/8 - 1
	}
	tokens := func(from, to int) graph.Array { return graph.ArrayOf(values[from*width:to*width], 1, to-from, width) }

	cache := nn.NewCache("past", graph.Float32, 1, 2, length, 4)
	whole, step := model(nil)(tokens(0, length)), model(cache)
	for range 2 {
		assert.InDeltaSlice(t, whole, slices.Concat(step(tokens(0, 5)), step(tokens(5, 6)), step(tokens(6, 9))), 1e-5)
		require.Equal(t, length, cache.Len())
		cache.Reset()
	}
}

func TestRotaryTakesFrequencies(t *testing.T) {
	g := graph.New()
	x, position := ops.Const(g, []float32{1, 0, 0, 2, 7}, 1, 5), ops.Const(g, []int32{3}, 1)
	y := nn.Rotary(x, position, nn.RotaryOptions{Size: 4, Frequencies: ops.Const(g, []float64{0.5, 0.125})})
	assert.InDeltaSlice(t, []float64{math.Cos(1.5), -2 * math.Sin(0.375), math.Sin(1.5), 2 * math.Cos(0.375), 7}, compile(t, y)(), 1e-6)
}

func TestPositionsFollowAppends(t *testing.T) {
	g, cache := graph.New(), nn.NewCache("past", graph.Float32, 1, 1, 8, 2)
	three := ops.Zeros(g, graph.Float32, 1, 1, 3, 2)
	cache.Append(three, three)
	run := compile(t, cache.Positions(g, 2))
	assert.Equal(t, []float64{3, 4}, run())
	assert.Equal(t, []float64{6, 7}, run())
}

func TestAFullCacheFailsTheRun(t *testing.T) {
	g, cache := graph.New(), nn.NewCache("past", graph.Float32, 1, 1, 4, 2)
	three := ops.Zeros(g, graph.Float32, 1, 1, 3, 2)
	cache.Append(three, three)
	program, err := weft.Compile(g)
	require.NoError(t, err)
	_, err = program.Run(t.Context(), nil)
	require.NoError(t, err)
	_, err = program.Run(t.Context(), nil)
	assert.ErrorContains(t, err, "past")
	assert.Equal(t, 3, cache.Len())
}

func TestAttentionDropsWeightsAfterNormalising(t *testing.T) {
	g := graph.New()
	q, kv := ops.Zeros(g, graph.Float32, 4000, 1), ops.Ones(g, graph.Float32, 2, 1)
	y := compile(t, nn.Attention(q, kv, kv, nn.AttentionOptions{Dropout: 0.5, Key: ops.NewKey(g, 1)}))()
	assert.Equal(t, []float64{0, 1, 2}, slices.Compact(slices.Sorted(slices.Values(y))))
	assert.InDelta(t, 1, stat.Mean(y, nil), 0.04)
}
