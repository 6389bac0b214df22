package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/quant"
	"github.com/weft-tensor/weft/shape"
)

// BenchmarkQuantLinear runs a stack of square layers, whose weights fill several
// times the last cache in every format. One program takes any number of tokens.
func BenchmarkQuantLinear(b *testing.B) {
	const width, weightBits = 2048, 8 * 192 << 20
	stored := func(dtype graph.DType) func(x, w ops.Tensor) ops.Tensor {
		return func(x, w ops.Tensor) ops.Tensor { return x.MatMul(w.Cast(dtype).Cast(graph.Float32).Transpose()) }
	}
	quantised := func(bits int) func(x, w ops.Tensor) ops.Tensor {
		return func(x, w ops.Tensor) ops.Tensor { return quant.Quantize(w, bits).Linear(x) }
	}
	for _, format := range []struct {
		name   string
		bits   int
		linear func(x, w ops.Tensor) ops.Tensor
	}{
		{"f32", 32, stored(graph.Float32)}, {"f16", 16, stored(graph.Float16)}, {"bf16", 16, stored(graph.BFloat16)},
		{"q8", 8, quantised(8)}, {"q4", 4, quantised(4)},
	} {
		b.Run(format.name, func(b *testing.B) {
			g, layers := graph.New(), weightBits/format.bits/(width*width)
			weights := noise(b, 0.022, width, width) // which keeps the activations near 1
			x := ops.Input[float32](g, "x", shape.Sym("tokens"), width)
			for range layers {
				x = format.linear(x, ops.ConstOf(g, weights)) // each constant gets a copy of its own
			}
			x.Output("y")
			program, err := weft.Compile(g)
			require.NoError(b, err)
			defer func() { require.NoError(b, program.Close()) }()
			for _, tokens := range []int{1, 128} {
				b.Run(fmt.Sprint(tokens), func(b *testing.B) {
					inputs := weft.Arrays{"x": noise(b, 1, tokens, width)}
					plan, err := program.BufferPlan(inputs)
					require.NoError(b, err)
					require.GreaterOrEqual(b, plan.Weights, weightBits/8)
					call, err := program.Bind(inputs, nil)
					require.NoError(b, err)
					defer call.Close()
					ctx := b.Context()
					nanoseconds := float64(reportMedian(b, func() error { return call.Run(ctx) }))
					b.ReportMetric(float64(plan.Weights)/nanoseconds, "GB/s")
					b.ReportMetric(2*float64(tokens)*float64(layers)*width*width/nanoseconds, "GFLOP/s")
				})
			}
		})
	}
}

// noise returns normal float32 values with some deviation.
func noise(tb testing.TB, deviation float64, sizes ...any) graph.Array {
	arrays, err := weft.Eval(tb.Context(), ops.NewKey(graph.New(), 1).Normal(graph.Float32, sizes...).Mul(deviation))
	require.NoError(tb, err)
	return arrays[0]
}
