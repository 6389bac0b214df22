package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

// A topology grows a graph from x, of shape [4,4], until it has the given number of nodes.
type topology struct {
	name string
	grow func(g *graph.Graph, x ops.Tensor, more func() bool)
}

var topologies = []topology{
	{"chain", func(_ *graph.Graph, x ops.Tensor, more func() bool) {
		y := x
		for more() {
			y = y.Mul(x).Sub(x).Abs()
		}
		y.Output("y")
	}},
	{"views", func(_ *graph.Graph, x ops.Tensor, more func() bool) {
		for more() {
			x = x.Transpose().Flip(0)
		}
		x.Output("y")
	}},
	{"kernels", func(_ *graph.Graph, x ops.Tensor, more func() bool) {
		for more() {
			x = x.Reshape(2, 8).Sum(1).Tile(8).Reshape(4, 4).Mul(x).Sin()
		}
		x.Output("y")
	}},
	{"fan", func(_ *graph.Graph, x ops.Tensor, more func() bool) {
		var parts []ops.Tensor
		for more() {
			parts = append(parts, x.Mul(len(parts)+2))
		}
		ops.Concat(0, parts...).Output("y")
	}},
	{"outputs", func(_ *graph.Graph, x ops.Tensor, more func() bool) {
		for i := 2; more(); i++ {
			x.Mul(i).Output(fmt.Sprint("y", i))
		}
	}},
	{"inputs", func(g *graph.Graph, x ops.Tensor, more func() bool) {
		for i := 0; more(); i++ {
			x = x.Add(ops.Input[float32](g, fmt.Sprint("x", i), 4, 4))
		}
		x.Output("y")
	}},
	{"states", func(g *graph.Graph, x ops.Tensor, more func() bool) {
		for i := 0; more(); i++ {
			s := graph.NewState(fmt.Sprint("s", i), graph.Zeros(graph.Float32, 4, 4))
			ops.Read(g, s).Add(x).AssignTo(s)
		}
	}},
	{"constants", func(g *graph.Graph, x ops.Tensor, more func() bool) {
		for i := float32(0); more(); i++ {
			x = x.Add(ops.Const(g, []float32{i, 1, 2, 3}, 4))
		}
		x.Output("y")
	}},
}

// BenchmarkScale builds, compiles and runs huge graphs. Its figures for each node should not grow with their number.
func BenchmarkScale(b *testing.B) {
	for _, t := range topologies {
		for _, nodes := range []int{10_000, 100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", t.name, nodes), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					g := graph.New()
					t.grow(g, ops.Input[float32](g, "x", 4, 4), func() bool { return len(g.All()) < nodes && g.Err() == nil })
					program, err := weft.Compile(g)
					require.NoError(b, err)
					inputs, zeros := weft.Arrays{}, graph.Zeros(graph.Float32, 4, 4)
					for _, in := range program.Inputs() {
						inputs[in.Name] = zeros
					}
					_, err = program.Run(b.Context(), inputs)
					require.NoError(b, err)
					b.ReportMetric(float64(program.Kernels()), "kernels")
					require.NoError(b, program.Close())
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*nodes), "ns/node")
			})
		}
	}
}
