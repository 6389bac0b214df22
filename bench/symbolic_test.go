package bench

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// symbolicAxes gives the batch or sequence axis of some workloads that have one input.
var symbolicAxes = map[string]int{
	"softmax": 0, "layer_norm": 0, "linear_gelu": 0,
	"mlp_tiny": 0, "mlp_batch": 0, "encoder_16": 1, "encoder_128": 1,
	"inverted_residual": 0, "resnet18": 0, "gated_decode": 0,
}

// symbolic returns w with the same values, and one size that is known only when it runs.
func (w workload) symbolic(axis int) workload {
	return workload{name: w.name, formula: func(m *model, _ []ops.Tensor) ops.Tensor {
		sizes := shape.Of(w.inputs[0]...)
		sizes[axis] = shape.Sym("n")
		m.inputs["x0"] = m.values("x0", 1, w.inputs[0])
		return w.formula(m, []ops.Tensor{ops.Input[float32](m.g, "x0", sizes)})
	}}
}

// BenchmarkSymbolic is BenchmarkBoard for programs that take any batch size or sequence length.
func BenchmarkSymbolic(b *testing.B) {
	for _, w := range workloads {
		if axis, ok := symbolicAxes[w.name]; ok {
			b.Run(w.name, func(b *testing.B) {
				m := w.symbolic(axis).build(b, "")
				start(b, m.g, m.inputs).measure(b)
			})
		}
	}
}

func TestSymbolicAgreesWithStatic(t *testing.T) {
	found := 0
	for _, w := range workloads {
		if axis, ok := symbolicAxes[w.name]; ok {
			found++
			t.Run(w.name, func(t *testing.T) {
				w.skipIfHeavy(t)
				static, symbolic := w.build(t, ""), w.symbolic(axis).build(t, "")
				require.Equal(t, shape.Sym("n"), symbolic.g.Inputs()[0].Shape[axis])
				requireClose(t, start(t, symbolic.g, symbolic.inputs).call.Outputs()["y"], start(t, static.g, static.inputs).call.Outputs()["y"])
			})
		}
	}
	require.Len(t, symbolicAxes, found)
}
