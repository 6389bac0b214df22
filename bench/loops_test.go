package bench

import (
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
)

// BenchmarkLoops is BenchmarkBoard without Weft: the same values through plain Go loops, on one thread.
func BenchmarkLoops(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			l := newLoops(w, w.build(b, ""))
			l.run()
			reportMedian(b, func() error {
				l.run()
				return nil
			})
		})
	}
}

func TestLoopsAgreeWithWeft(t *testing.T) {
	require.Len(t, loopFormulas, len(workloads))
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) {
			require.Contains(t, loopFormulas, w.name)
			w.skipIfHeavy(t)
			m := w.build(t, "")
			want, l := start(t, m.g, m.inputs).call.Outputs()["y"], newLoops(w, m)
			for range 2 { // the second run finds the first one's values in its buffers
				y := l.run()
				requireClose(t, graph.ArrayOf(y.data, y.shape...), want)
			}
		})
	}
}

// Together these take many seconds, in loops or in drawing their weights.
var heavyWorkloads = []string{"matmul_1024", "attention_causal", "conv3x3_relu", "encoder_16", "encoder_128", "resnet18", "gated_decode"}

func (w workload) skipIfHeavy(t *testing.T) {
	if testing.Short() && w.name != "mlp_tiny" {
		t.Skip("-short keeps only the smallest model")
	}
	if slices.Contains(heavyWorkloads, w.name) && os.Getenv("WEFT_HEAVY") != "1" {
		t.Skip("set WEFT_HEAVY=1")
	}
}

func requireClose(t *testing.T, got, want graph.Array) {
	require.Equal(t, want.Shape(), got.Shape())
	_, worst := relativeErrors(t, got, want)
	t.Logf("relative error %.1e at worst", worst)
	require.True(t, worst <= 1e-4, "the error is not within 1e-4") // which NaN is not
}

// A dense is a row-major array.
type dense struct {
	data  []float32
	shape []int
}

// width is the size of the last axis, along which the rows lie.
func (x dense) width() int { return x.shape[len(x.shape)-1] }

func (x dense) rows() int { return len(x.data) / x.width() }

func (x dense) row(i int) []float32 { return x.data[i*x.width():][:x.width()] }

// at is x[i].
func (x dense) at(i int) dense {
	n := len(x.data) / x.shape[0]
	return dense{x.data[i*n:][:n], x.shape[1:]}
}

// loops runs one workload's formula. It keeps the buffers between runs, as a weft.Call does.
type loops struct {
	formula                loopFormula
	inputs                 []dense
	weights, buffers       []dense
	nextWeight, nextBuffer int
}

// newLoops borrows m's inputs and weights.
func newLoops(w workload, m *model) *loops {
	view := func(a graph.Array) dense {
		data, err := graph.Data[float32](a)
		require.NoError(m.tb, err)
		return dense{data, a.Shape()}
	}
	l := &loops{formula: loopFormulas[w.name]}
	for i := range w.inputs {
		l.inputs = append(l.inputs, view(m.inputs["x"+strconv.Itoa(i)]))
	}
	for _, n := range m.g.All() {
		if n.Op == graph.Const && n.Attrs.Array != nil {
			l.weights = append(l.weights, view(*n.Attrs.Array))
		}
	}
	require.Len(m.tb, l.weights, m.weights)
	return l
}

func (l *loops) run() dense {
	l.nextWeight, l.nextBuffer = 0, 0
	return l.formula(l, l.inputs)
}

// weight returns the weights in the order of their making.
func (l *loops) weight() dense {
	l.nextWeight++
	return l.weights[l.nextWeight-1]
}

// buffer returns an array that still holds what the last run left in it.
func (l *loops) buffer(shape ...int) dense {
	if l.nextBuffer == len(l.buffers) {
		n := 1
		for _, size := range shape {
			n *= size
		}
		l.buffers = append(l.buffers, dense{make([]float32, n), slices.Clone(shape)})
	}
	l.nextBuffer++
	return l.buffers[l.nextBuffer-1]
}
