package ops_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/reference"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

var accumulators = map[ops.Accumulator]struct {
	initial float64
	step    func(dst, src float64) float64
}{
	ops.Add:  {0, func(dst, src float64) float64 { return dst + src }},
	ops.Sub:  {0, func(dst, src float64) float64 { return dst - src }},
	ops.Mul:  {1, func(dst, src float64) float64 { return dst * src }},
	ops.Max:  {math.Inf(-1), math.Max},
	ops.Min:  {math.Inf(1), math.Min},
	ops.Copy: {0, func(_, src float64) float64 { return src }},
	ops.Eq: {0, func(dst, src float64) float64 {
		if dst == src {
			return 1
		}
		return 0
	}},
}

// smallPlace returns the place in the smaller tensor that goes with place i in the larger.
func smallPlace(i int, large, axes []int) (place int) {
	stride := 1
	for axis, size := range slices.Backward(large) {
		if !slices.Contains(axes, axis) {
			place, stride = place+i%size*stride, stride*size
		}
		i /= size
	}
	return place
}

func TestAccumulatorsOverEverySubsetOfAxes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(g *graph.Graph, dims []int) (ops.Tensor, []float64) {
		values := make([]float64, graph.Zeros(f64, dims...).Len())
		for i := range values {
			values[i] = []float64{0, 0, 1, 1, 1, 2}[random.IntN(6)]
		}
		return vector(g, values...).Reshape(dims), values
	}
	for _, large := range [][]int{{}, {5}, {0}, {3, 4}, {2, 0}, {2, 1, 3}, {2, 3, 2, 2}} {
		for _, chosen := range tuples(len(large), false, true) {
			var axes, small []int
			for axis, size := range large {
				if chosen[axis] {
					axes = append(axes, axis)
				} else {
					small = append(small, size)
				}
			}
			for a, rule := range accumulators {
				g := graph.New()
				big, bigValues := draw(g, large)
				little, littleValues := draw(g, small)
				reduced, reducedInto := slices.Repeat([]float64{rule.initial}, len(littleValues)), slices.Clone(littleValues)
				spread, spreadInto := slices.Clone(bigValues), slices.Clone(bigValues)
				for i, v := range bigValues {
					j := smallPlace(i, large, axes)
					reduced[j], reducedInto[j] = rule.step(reduced[j], v), rule.step(reducedInto[j], v)
					spread[i], spreadInto[i] = rule.step(rule.initial, littleValues[j]), rule.step(v, littleValues[j])
				}
				expect := func(got ops.Tensor, dims []int, want []float64) {
					require.Equal(t, text(eval(t, vector(g, want...).Reshape(dims))), text(eval(t, got)), "%d over %v of %v", a, axes, large)
				}
				expect(big.Reduce(a, axes...), small, reduced)
				expect(big.ReduceInto(little, a, axes...), small, reducedInto)
				expect(little.Broadcast(a, shape.Of(large...), axes...), large, spread)
				expect(little.BroadcastInto(big, a, axes...), large, spreadInto)
			}
		}
	}
}

// A symbolic length covers the empty fold, and every sequence of keeps, flips and resets.
func TestOrderedFoldsOfSymbolicLength(t *testing.T) {
	for _, a := range []ops.Accumulator{ops.Copy, ops.Eq} {
		g, starts := graph.New(), []float64{0, 1, 2}
		folded := ops.Input[float64](g, "x", n).Expand(3, -1).ReduceInto(vector(g, starts...), a, -1)
		for length := range 5 {
			for _, xs := range tuples(length, starts...) {
				want := slices.Clone(starts)
				for _, x := range xs {
					for i := range want {
						want[i] = accumulators[a].step(want[i], x)
					}
				}
				inputs := map[string]*reference.Tensor{"x": reference.FromArray(graph.ArrayOf(xs, length))}
				require.Equal(t, want, numbers(evalIn(t, reference.Env{Sizes: sizes{"n": length}, Inputs: inputs}, folded)), "%v", xs)
			}
		}
	}
}
