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
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/internal/probe"
	"github.com/weft-tensor/weft/internal/reference"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/grad"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

// graphsPerConvolution is how many random graphs take about as long as one convolution of each test.
const graphsPerConvolution = 200

// A convolution is drawn at random from those that Winograd's tiles can take.
type convolution struct {
	input   []any
	weights []int
	options nn.ConvOptions
}

func (s sketch) convolution(mostTaps int) convolution {
	groups, channels, sides := s.between(1, 2), s.between(2, 19), []int{1, 1, 2, 2, 2, 3}[s.IntN(6)]
	if sides == 3 {
		channels = s.between(2, 4)
	}
	c := convolution{[]any{s.between(1, 2), groups * channels}, []int{groups * s.between(2, 90/groups/sides/sides), channels}, nn.ConvOptions{Groups: groups}}
	symbolic := s.IntN(2 * sides)
	if s.IntN(4) == 0 {
		c.input[0], symbolic = rows, -1
	}
	for side := range sides {
		taps, dilation := s.between(3, mostTaps), max(s.between(-1, 4-sides), 1)
		if sides == 1 && s.IntN(2) == 0 { // long enough to be taken in pieces
			taps = s.between(6, 11)
		}
		span := (taps - 1) * dilation
		before, after := s.IntN(span+1), s.IntN(span+1)
		least := max(span+1-before-after, 1)
		if c.input = append(c.input, least+s.IntN(30/sides/sides)); side == symbolic {
			c.input[2+side] = rows.Plus(least)
		}
		o := &c.options
		c.weights, o.Dilation, o.Padding, o.PaddingAfter = append(c.weights, taps), append(o.Dilation, dilation), append(o.Padding, before), append(o.PaddingAfter, after)
	}
	return c
}

// eachConvolution hands try a new sketch and a machine, and checks that most tries took Winograd's tiles.
func eachConvolution(t *testing.T, try func(s sketch, machine string, options ...weft.Option) error) {
	count, tiled := seeds(t, 16, graphsPerConvolution), 0
	for seed := range count {
		s, machines := seededSketch(seed, 2), append(targets(), targets()[0]+cramped, simulated+cramped, simulatedNEON)
		machine := machines[seed%len(machines)]
		require.NoError(t, try(s, machine, probe.TileAll(), probe.Threaded(), probe.Inspect(func(p *exe.Executable) {
			if slices.ContainsFunc(p.Kernels, func(k *exe.Kernel) bool { return slices.Contains(k.Traits, "winograd") }) {
				tiled++
			}
		})), "seed %d on %s:\n%v", seed, machine, s.Graph)
	}
	assert.Greater(t, tiled, count/2)
}

func TestWinogradInLayersAndGradients(t *testing.T) {
	eachConvolution(t, func(s sketch, machine string, options ...weft.Option) error {
		c := s.convolution(3)
		x, weights := s.input(f32, c.input...), s.constant(c.weights...)
		if s.IntN(3) == 0 {
			weights = s.read(s.state(c.weights...))
		}
		signal := []ops.Tensor{x, nn.ReLU(x), x.Flip(-1), x.Add(x.Sum(0).Unsqueeze(0))}[s.IntN(4)]
		y := nn.Conv(signal, weights, s.constant(c.weights[0]), c.options)
		sizes := make([]any, y.Rank())
		for axis := range sizes {
			sizes[axis] = y.Dim(axis)
		}
		switch s.IntN(5) {
		case 0:
			y = y.Add(s.input(f32, sizes...))
		case 1:
			y = nn.ReLU(y).MoveAxis(1, -1)
		case 2:
			y = y.Add(nn.ReLU(y).Sum(0).Unsqueeze(0)).Max(1)
		case 3:
			y = grad.Of(y.Mul(s.input(f32, sizes...)).Sum(), signal)[0]
		case 4:
			same := s.constant(c.weights[1], c.weights[1], 3)
			y = ops.For(2, x.Flatten(2).Slice(1, 0, c.weights[1]), func(_, carried ops.Tensor) ops.Tensor {
				return carried.Add(nn.Conv(carried, same, nn.None, nn.ConvOptions{Padding: []int{1}}))
			})
		}
		s.output(y)
		return s.evaluated(t).onTarget(machine, options...)
	})
}

// besideReference runs a sketch's convolution, and hands check each run's results and the reference's.
func (s sketch) besideReference(t *testing.T, machine string, options []weft.Option, check func(got graph.Array, want *reference.Tensor) error) error {
	program, err := compile(s.Graph, machine, append(options, probe.Poison()))
	if err != nil {
		return err
	}
	defer func() { assert.NoError(t, program.Close()) }()
	for _, env := range s.runs().Runs {
		want, err := reference.Eval(s.Graph, env)
		require.NoError(t, err)
		got, err := program.Run(t.Context(), weft.Arrays{"x0": env.Inputs["x0"].Array()})
		require.NoError(t, err)
		if err := check(got["y0"], want.Of(s.Graph.Outputs()[0].Node)); err != nil {
			return err
		}
	}
	return nil
}

// A result that is finite must be exact, whatever lies beside its window. An infinite one may be NaN.
func TestWinogradKeepsNaNsAndInfinitiesInTheirWindows(t *testing.T) {
	finite, others := 0, 0
	eachConvolution(t, func(s sketch, machine string, options ...weft.Option) error {
		c := s.convolution(3)
		terms := 1
		for _, size := range c.weights[1:] {
			terms *= size
		}
		tainted := func(rarity int) func() graph.Scalar {
			return func() graph.Scalar {
				if s.IntN(rarity*terms) > 0 {
					return s.small(f32)()
				}
				return f32.Float([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}[s.IntN(3)])
			}
		}
		weights := s.drawnConstant(f32, tainted(20), c.weights...)
		s.output(nn.Conv(s.drawn(f32, tainted(2), c.input...), weights, nn.None, c.options))
		return s.besideReference(t, machine, options, func(got graph.Array, want *reference.Tensor) error {
			for i := range want.Len() {
				x, y := want.At(i).Float64(), got.Item(i).Float64()
				if x-x == 0 {
					finite++
				} else {
					others++
				}
				mayBeSkipped := math.IsInf(want.Bound(i), 1) // a pad's zero times an infinite weight
				if x != y && (x-x == 0 || !math.IsNaN(y)) && !mayBeSkipped {
					return fmt.Errorf("element %d is %v, not %v", i, y, x)
				}
			}
			return nil
		})
	})
	assert.Greater(t, min(finite, others), (finite+others)/10)
}

func TestWinogradsLargeTilesLoseAboutADigit(t *testing.T) {
	eachConvolution(t, func(s sketch, machine string, options ...weft.Option) error {
		c, normal := s.convolution(s.between(3, 7)), func() graph.Scalar { return f32.Float(s.NormFloat64()) }
		weights := s.drawnConstant(f32, normal, c.weights...)
		s.output(nn.Conv(s.drawn(f32, normal, c.input...), weights, nn.None, c.options))
		return s.besideReference(t, machine, append(options, weft.Precision(weft.Fast)), func(got graph.Array, want *reference.Tensor) error {
			var errors, norm float64
			for i := range want.Len() {
				errors, norm = math.Hypot(errors, got.Item(i).Float64()-want.At(i).Float64()), math.Hypot(norm, want.At(i).Float64())
			}
			if errors <= 1e-5*norm {
				return nil
			}
			return fmt.Errorf("the error is %g of the norm", errors/norm)
		})
	})
}

func TestTilesOverABatchOfAtMostOne(t *testing.T) {
	s := newSketch()
	x := ops.Input[float32](s.Graph, "x", shape.Bounded("n", 1), 27, 17)
	x.Windows(2, 3, 1, 1).Unsqueeze(1).Mul(s.constant(12, 27, 1, 3)).Sum(2, 4).Output("y")
	inputs := weft.Arrays{"x": graph.ArrayOf(slices.Repeat([]float32{1, -2, 3, 0}, 27*17)[:27*17], 1, 27, 17)}
	var results [][]byte
	for _, options := range [][]weft.Option{nil, {probe.TileAll()}} {
		program, err := weft.Compile(s.Graph, options...)
		require.NoError(t, err)
		assert.Equal(t, options != nil, strings.Contains(program.String(), "[winograd]"))
		out, err := program.Run(t.Context(), inputs)
		require.NoError(t, err)
		results = append(results, out["y"].Bytes())
		require.NoError(t, program.Close())
	}
	assert.Equal(t, results[0], results[1])
}

// The signal is copied with its channels last, and as in TestColumnsOfMergedAxes some axes must stay together.
func TestTilesOverMergedAxes(t *testing.T) {
	for _, sizes := range [][]any{{1, 3, 8, 10, 12}, {3, 8, 5, 2, 12}, {1, 24, 5, 2, 12}, {1, 24, 10, 3, 4}, {2, 12, 120}} {
		s := newSketch()
		s.output(nn.Conv(s.input(f32, sizes...).Reshape(1, 24, 10, 12), s.constant(32, 24, 3, 3), nn.None, nn.ConvOptions{Padding: []int{1, 1}}))
		c := s.evaluated(t)
		for _, target := range targets() {
			assert.NoError(t, c.onTarget(target, probe.TileAll()), "%v on %s", sizes, target)
		}
	}
}
