package differential

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/codegen"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

// Random graphs are too small for their sums to skip zeros, so these layers are drawn to suit.
var rectifiedLayers = []struct {
	name  string
	build func(s sketch, columns int) ops.Tensor
}{
	{"a matrix", func(s sketch, columns int) ops.Tensor {
		terms := s.between(64, 200)
		return nn.ReLU(s.input(f32, s.between(16, 40), terms)).MatMul(s.constant(terms, columns))
	}},
	{"a batch of any size", func(s sketch, columns int) ops.Tensor {
		terms := s.between(64, 80)
		return s.input(f32, rows, 17, terms).Clamp(0, 3).MatMul(s.constant(columns, terms).Transpose()).Add(s.constant(columns))
	}},
	{"a slice of the terms", func(s sketch, columns int) ops.Tensor {
		x, from := nn.ReLU(s.input(f32, 19, 200)), 32*s.IntN(3)
		s.output(x)
		return x.Slice(1, from, from+128).MatMul(s.constant(128, columns))
	}},
	{"layers in one kernel", func(s sketch, columns int) ops.Tensor {
		width := s.between(120, 136)
		hidden := nn.ReLU(s.input(f32, 1, s.between(33, 50), 24).MatMul(s.constant(24, width)))
		if s.IntN(2) == 0 {
			s.output(hidden)
		}
		return hidden.MatMul(s.constant(width, columns))
	}},
	{"a convolution", func(s sketch, columns int) ops.Tensor {
		groups, channels, stride := s.between(1, 2), 32*s.between(1, 2), s.between(1, 2)
		if groups == 1 {
			channels = s.between(32, 70)
		}
		pixels := s.input(f32, 1, 4*stride+1, 4*stride+s.IntN(3), 5).MatMul(s.constant(5, groups*channels))
		options := nn.ConvOptions{
			Stride: []int{stride}, Padding: []int{s.IntN(3)}, PaddingAfter: []int{s.between(1, 2)}, Dilation: []int{s.between(1, 2)}, Groups: groups,
		}
		return nn.Conv(nn.ReLU(pixels).Permute(0, 3, 1, 2), s.constant(groups*columns, channels, 2, s.between(1, 3)), nn.None, options)
	}},
	{"an image of any height", func(s sketch, columns int) ops.Tensor {
		pixels := nn.ReLU(s.input(f32, 1, rows.Plus(1), 16, 5).MatMul(s.constant(5, 32)))
		return nn.Conv(pixels.Permute(0, 3, 1, 2), s.constant(columns, 32, 2, 1), nn.None, nn.ConvOptions{Padding: []int{1, 0}})
	}},
}

func TestSparseSums(t *testing.T) {
	for _, layer := range rectifiedLayers {
		t.Run(layer.name, func(t *testing.T) {
			skips := false
			for seed := range seeds(t, 2, graphsPerLayer) {
				s := seededSketch(seed, 1)
				machines, columns := targets(), s.between(57, 140)
				if seed%4 == 1 {
					machines, columns = append(machines, simulated), s.between(113, 140)
				}
				s.output(layer.build(s, columns))
				reached := s.agreeOn(t, fmt.Sprint("seed ", seed), machines)
				skips = skips || slices.ContainsFunc(reached, func(feature string) bool { return strings.HasSuffix(feature, " sparse") })
			}
			assert.True(t, skips, "no sum skipped its zeros")
		})
	}
}

func TestSkippedZerosHideNoNaN(t *testing.T) {
	const terms, columns = 70, 128
	s := newSketch()
	rarely := func() graph.Scalar {
		if s.IntN(500) == 0 {
			return f32.Float(math.NaN())
		}
		return s.small(f32)()
	}
	tainted := s.drawnConstant(f32, rarely, 2*terms, columns)
	s.output(nn.ReLU(s.input(f32, 17, 2*terms)).MatMul(tainted), nn.ReLU(s.drawn(f32, rarely, 17, terms)).MatMul(s.constant(terms, columns)))
	x := nn.ReLU(s.input(f32, 17, terms))
	s.output(s.input(f32, rows), x.MatMul(tainted.Narrow(0, rows, terms)), x.MatMul(s.constant(columns, 99).Narrow(1, shape.Const(29).Sub(rows), terms).Transpose()))
	assert.Contains(t, s.agreeOn(t, "NaN", append(targets(), simulated)), simulated+cramped+" sparse")
}

// The reference leaves the product of 0 and an infinity open, so this asks for it outright.
func TestAZeroTimesAnInfiniteWeightIsNaN(t *testing.T) {
	const count, terms, columns = 16, 128, 128
	weights := make([]float32, terms*columns)
	weights[77*columns+5] = float32(math.Inf(-1))
	g := graph.New()
	nn.ReLU(ops.Input[float32](g, "x", count, terms)).MatMul(ops.Const(g, weights, terms, columns)).Output("y")
	for _, machine := range append(targets(), simulated) {
		program, err := compile(g, machine, nil)
		require.NoError(t, err)
		out, err := program.Run(t.Context(), weft.Arrays{"x": graph.Zeros(f32, count, terms)})
		require.NoError(t, err)
		for i := range count * columns {
			require.Equal(t, i%columns == 5, math.IsNaN(out["y"].Item(i).Float64()), "element %d on %s", i, machine)
		}
		require.NoError(t, program.Close())
	}
}

// agreeOn compares a sketch with the reference on each machine, cramped and not, and returns the features that it reached.
func (s sketch) agreeOn(t *testing.T, name string, machines []string) []string {
	c := s.evaluated(t)
	for _, machine := range machines {
		if target, err := codegen.ChooseTarget(machine); err == nil && target.Machine.CountsBits {
			require.NoError(t, c.onTarget(machine), "%s on %s", name, machine)
		} else if machine != simulated {
			continue
		}
		require.NoError(t, c.onTarget(machine+cramped), "%s on %s", name, machine+cramped)
	}
	return c.Reached
}
