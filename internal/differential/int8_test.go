package differential

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
)

// A source makes the inputs and the weights of a layer.
type source struct {
	sketch
	x, w func() graph.Scalar
}

func (s source) inputs(sizes ...any) ops.Tensor {
	x := s.drawn(f32, s.x, sizes...)
	if s.IntN(2) == 0 {
		return x.Maximum(0)
	}
	return x
}

func (s source) weights(sizes ...int) ops.Tensor {
	return s.drawnConstant(f32, s.w, sizes...)
}

// Random graphs are too small for bytes to pay, so these layers are drawn to suit.
var roundedLayers = []struct {
	name  string
	build func(s source) ops.Tensor
}{
	{"a matrix", func(s source) ops.Tensor {
		terms := s.between(100, 200)
		return s.inputs(s.between(30, 40), terms).MatMul(s.weights(terms, s.between(50, 70)))
	}},
	{"one block for each tap", func(s source) ops.Tensor {
		channels := s.between(16, 32)
		return nn.Conv(s.inputs(1, channels, s.between(70, 80)), s.weights(s.between(50, 70), channels, 7), nn.None, nn.ConvOptions{Stride: []int{2}})
	}},
	{"weights on the left, in 16 bits", func(s source) ops.Tensor {
		terms := s.between(100, 130)
		return s.weights(s.between(60, 70), terms).Cast(graph.Float16).Cast(f32).MatMul(s.inputs(terms, s.between(30, 40)))
	}},
	{"a batch of any size", func(s source) ops.Tensor {
		terms := 32 * s.between(4, 5)
		return s.inputs(rows, 19, terms).MatMul(s.weights(s.between(70, 90), terms).Transpose())
	}},
	{"a convolution", func(s source) ops.Tensor {
		groups, channels, stride := s.between(1, 2), s.between(25, 40), s.between(1, 2)
		options := nn.ConvOptions{
			Stride: []int{stride}, Padding: []int{s.IntN(3)}, PaddingAfter: []int{s.between(1, 2)}, Dilation: []int{s.between(1, 2)}, Groups: groups,
		}
		return nn.Conv(s.inputs(1, groups*channels, 5*stride, 6*stride), s.weights(groups*s.between(60, 70), channels, 2, 2*s.between(1, 2)), nn.None, options)
	}},
	{"an image of any height", func(s source) ops.Tensor {
		return nn.Conv(s.inputs(1, 32, rows.Plus(1), 13), s.weights(s.between(33, 40), 32, 3, 3), nn.None, nn.ConvOptions{Padding: []int{1}, Stride: []int{1, 2}})
	}},
}

// A weight that is not finite spoils its result even where it meets only a pad, which a sum of floats may skip.
const taintedWeights = 3

// roundedSources give the values of inputs and of weights.
var roundedSources = []func(s sketch) (x, w func() float64){
	func(s sketch) (x, w func() float64) { return s.NormFloat64, s.NormFloat64 },
	func(s sketch) (x, w func() float64) { // every byte is as large as it can be, and so is every short sum
		sign := float64(2*s.IntN(2) - 1)
		return func() float64 { return 3e-20 }, func() float64 { return sign * (5 + s.Float64()) }
	},
	func(s sketch) (x, w func() float64) { return s.tainted(1500), s.NormFloat64 },
	taintedWeights: func(s sketch) (x, w func() float64) { return s.NormFloat64, s.tainted(5000) },
}

// tainted gives normal values, of which one in so many is not finite.
func (s sketch) tainted(among int) func() float64 {
	return func() float64 {
		if s.IntN(among) == 0 {
			return []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[s.IntN(3)]
		}
		return s.NormFloat64()
	}
}

func TestRoundedProducts(t *testing.T) {
	for _, layer := range roundedLayers {
		t.Run(layer.name, func(t *testing.T) {
			rounded := map[string]bool{}
			for seed := range seeds(t, len(roundedSources), graphsPerLayer) {
				s := seededSketch(seed, 3)
				x, w := roundedSources[seed%len(roundedSources)](s)
				s.output(layer.build(source{s, func() graph.Scalar { return f32.Float(x()) }, func() graph.Scalar { return f32.Float(w()) }}))
				want, _ := s.results(t, "")
				for _, machine := range append(targets(), targets()[0]+cramped, simulated, simulatedNEON) {
					got, text := s.results(t, machine, weft.Precision(weft.Int8))
					for run := range want {
						requireRounded(t, want[run], got[run], seed%len(roundedSources) == taintedWeights, fmt.Sprint("seed ", seed, " on ", machine))
					}
					rounded[machine] = rounded[machine] || strings.Contains(text, "dotbytes") || strings.Contains(text, "dotsigned")
				}
			}
			require.True(t, rounded[simulated] && rounded[simulatedNEON], "no product was taken in bytes")
			for machine, inBytes := range rounded {
				require.True(t, inBytes || !strings.HasPrefix(machine, "avx"), "no product was taken in bytes on %s", machine)
				require.False(t, inBytes && machine == "portable", "bytes are slower in Go")
			}
		})
	}
}

func TestRoundingChangesNoSize(t *testing.T) {
	s := newSketch()
	normal := func() graph.Scalar { return f32.Float(s.NormFloat64()) }
	layer := func(x ops.Tensor) ops.Tensor { return x.MatMul(source{sketch: s, w: normal}.weights(128, 128)) }
	scores := layer(s.drawn(f32, normal, 200, 128))
	s.output(layer(scores).Filter(scores.Greater(0)))
	want, _ := s.results(t, "")
	got, text := s.results(t, simulated, weft.Precision(weft.Int8))
	require.Equal(t, want[0].Len(), got[0].Len())
	requireRounded(t, want[0], got[0], false, "what the mask picks")
	require.Contains(t, text, "summed in floats, because a size depends on it")
	require.Contains(t, text, "summed in bytes")
}

// results returns a sketch's one output in each run, and its program as text.
func (s sketch) results(t *testing.T, machine string, options ...weft.Option) (results []graph.Array, text string) {
	program, err := compile(s.Graph, machine, options)
	require.NoError(t, err)
	defer func() { require.NoError(t, program.Close()) }()
	for _, env := range s.runs().Runs {
		inputs := weft.Arrays{}
		for name, x := range env.Inputs {
			inputs[name] = x.Array()
		}
		out, err := program.Run(t.Context(), inputs)
		require.NoError(t, err)
		results = append(results, out["y0"])
	}
	return results, program.String()
}

// requireRounded holds each error to a small part of a typical result, and the same elements to being finite.
func requireRounded(t *testing.T, want, got graph.Array, maySpoil bool, name string) {
	const worst, typical = 0.2, 0.03
	var squares, errors, largest, count float64
	for i := range want.Len() {
		a, b := want.Item(i).Float64(), got.Item(i).Float64()
		switch wanted, finite := !math.IsNaN(a*0), !math.IsNaN(b*0); {
		case finite && !wanted, wanted && !finite && !maySpoil:
			require.Failf(t, "finite on one side only", "%s: element %d is %v, not %v", name, i, b, a)
		case finite:
			squares, errors, largest, count = squares+a*a, errors+(a-b)*(a-b), max(largest, math.Abs(a-b)), count+1
		}
	}
	require.LessOrEqual(t, errors, typical*typical*squares, name)
	require.LessOrEqual(t, largest*largest*count, worst*worst*squares, name)
}
