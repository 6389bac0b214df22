package bench

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
)

func BenchmarkBoard(b *testing.B) {
	for _, w := range slices.Concat(workloads, further) {
		b.Run(w.name, func(b *testing.B) {
			m := w.build(b, os.Getenv("WEFT_BOARD_CASE"))
			j := start(b, m.g, m.inputs)
			j.measure(b)
			if m.folder != "" {
				raw, err := binary.Append(nil, binary.LittleEndian, j.result(b))
				require.NoError(b, err)
				require.NoError(b, os.WriteFile(filepath.Join(m.folder, "y.f32"), raw, 0o644))
			}
		})
	}
}

// BenchmarkCompile includes packing the weights, and closing the program.
func BenchmarkCompile(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			m := w.build(b, "")
			reportMedian(b, func() error {
				program, err := weft.Compile(m.g)
				if err != nil {
					return err
				}
				return program.Close()
			})
		})
	}
}

func TestWorkloadsRun(t *testing.T) {
	for _, w := range slices.Concat(workloads, further) {
		t.Run(w.name, func(t *testing.T) {
			m := w.build(t, "")
			j := start(t, m.g, m.inputs)
			first := slices.Clone(j.result(t))
			low, high := float64(slices.Min(first)), float64(slices.Max(first))
			require.True(t, low < high && !math.IsInf(high-low, 0), "the results lie from %v to %v", low, high)

			clear(j.result(t))
			require.NoError(t, j.call.Run(t.Context()))
			require.True(t, slices.Equal(first, j.result(t)), "a second run differs")
		})
	}
}

func (j job) result(tb testing.TB) []float32 {
	y, err := graph.Data[float32](j.call.Outputs()["y"])
	require.NoError(tb, err)
	return y
}

// A model is a workload's graph. It numbers the weights in the order of their making.
type model struct {
	tb      testing.TB
	folder  string // of the values; they are drawn at random if it is empty
	random  *rand.Rand
	g       *graph.Graph
	inputs  weft.Arrays
	weights int
}

func (w workload) build(tb testing.TB, folder string) *model {
	m := &model{tb: tb, folder: folder, random: rand.New(rand.NewPCG(1, 2)), g: graph.New(), inputs: weft.Arrays{}}
	x := make([]ops.Tensor, len(w.inputs))
	for i, sizes := range w.inputs {
		name := fmt.Sprint("x", i)
		x[i], m.inputs[name] = ops.Input[float32](m.g, name, sizes), m.values(name, 1, sizes)
	}
	require.NoError(tb, w.formula(m, x).Output("y").Err())
	return m
}

// values reads an array, or draws one whose variance is 1/fanIn.
func (m *model) values(name string, fanIn int, sizes []int) graph.Array {
	array := graph.Zeros(graph.Float32, sizes...)
	elements, err := graph.Data[float32](array)
	require.NoError(m.tb, err)
	if m.folder == "" {
		deviation := 1 / math.Sqrt(float64(fanIn))
		for i := range elements {
			elements[i] = float32(m.random.NormFloat64() * deviation)
		}
		return array
	}
	raw, err := os.ReadFile(filepath.Join(m.folder, name+".f32"))
	require.NoError(m.tb, err)
	require.Equal(m.tb, 4*len(elements), len(raw), "the bytes in %s.f32, for shape %v", name, sizes)
	_, err = binary.Decode(raw, binary.LittleEndian, elements)
	require.NoError(m.tb, err)
	return array
}

func (m *model) weight(fanIn int, sizes ...int) ops.Tensor {
	m.weights++
	return ops.ConstOf(m.g, m.values(fmt.Sprint("w", m.weights-1), fanIn, sizes))
}

func (m *model) bias(width int) ops.Tensor { return m.weight(100, width) }

func (m *model) gain(x ops.Tensor) ops.Tensor { return m.weight(1, size(x, -1)) }

func (m *model) linear(x ops.Tensor, width int) ops.Tensor {
	return nn.Linear(x, m.weight(size(x, -1), width, size(x, -1)), m.bias(width))
}

func (m *model) conv(x ops.Tensor, channels, kernel, stride, groups int) ops.Tensor {
	depth := size(x, 1) / groups
	return nn.Conv(x, m.weight(depth*kernel*kernel, channels, depth, kernel, kernel), m.bias(channels),
		nn.ConvOptions{Stride: []int{stride}, Padding: []int{kernel / 2}, Groups: groups})
}

func (m *model) layerNorm(x ops.Tensor) ops.Tensor {
	return nn.LayerNorm(x, m.gain(x), m.gain(x), nn.Epsilon)
}

func size(x ops.Tensor, axis int) int {
	n, _ := x.Dim(axis).Int()
	return n
}
