package bench

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

// A service is one classifier that takes any batch, with a request and its answer for each size.
type service struct {
	program  *weft.Program
	requests []weft.Arrays
	answers  [][]byte
}

func newService(tb testing.TB) *service {
	const features, largest = 256, 96
	m := workload{inputs: shapes{{largest, features}}, formula: softmax}.build(tb, "")
	rows := m.inputs["x0"].Bytes()
	m.g = graph.New()
	mlp(256, 128, 10)(m, []ops.Tensor{ops.Input[float32](m.g, "x", shape.Sym("batch"), features)}).Output("y")
	s := &service{program: start(tb, m.g, weft.Arrays{"x": m.inputs["x0"]}).program}
	for n := 1; n <= largest; n++ {
		request := weft.Arrays{"x": graph.FromBytes(graph.Float32, rows[len(rows)/largest*(largest-n):], n, features)}
		out, err := s.program.Run(tb.Context(), request)
		require.NoError(tb, err)
		s.requests, s.answers = append(s.requests, request), append(s.answers, out["y"].Bytes())
	}
	return s
}

// serve has some goroutines check answers for as long as more allows, and returns how many they did.
func (s *service) serve(tb testing.TB, callers int, more func(served int) bool) int {
	var served atomic.Int64
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for n := int(served.Add(1)); more(n) && !tb.Failed(); n = int(served.Add(1)) {
				i := n % len(s.requests) * 37 % len(s.requests)
				if out, err := s.program.Run(tb.Context(), s.requests[i]); err != nil || !slices.Equal(out["y"].Bytes(), s.answers[i]) {
					tb.Errorf("a batch of %d gave a wrong result: %v", i+1, err)
				}
			}
		})
	}
	all.Wait()
	return int(served.Load()) - callers
}

// BenchmarkCallers gives the time for each run that is served, by all callers together.
func BenchmarkCallers(b *testing.B) {
	s := newService(b)
	for _, procs := range slices.Compact([]int{1, runtime.GOMAXPROCS(0), 64}) {
		for _, callers := range []int{1, 64} {
			b.Run(fmt.Sprintf("GOMAXPROCS=%d/callers=%d", procs, callers), func(b *testing.B) {
				defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
				s.serve(b, callers, func(served int) bool { return served <= b.N })
			})
		}
	}
}

// Some of these are many short tasks, and some are one long one.
var longRuns = []workload{
	{"matmul", shapes{{1024, 1024}, {1024, 1024}}, matMul},
	{"sum", shapes{{4, 1 << 22}}, func(_ *model, x []ops.Tensor) ops.Tensor { return x[0].Sin().Sum(1) }},
	{"scan", shapes{{1 << 24}}, func(_ *model, x []ops.Tensor) ops.Tensor { return x[0].CumSum(0) }},
	{"sort", shapes{{1 << 22}}, func(_ *model, x []ops.Tensor) ops.Tensor { return x[0].Sort(0) }},
	{"argsort", shapes{{1 << 21}}, func(_ *model, x []ops.Tensor) ops.Tensor { return x[0].Cast(graph.Float64).ArgSort(0) }},
	{"gather", shapes{{1 << 24}}, func(_ *model, x []ops.Tensor) ops.Tensor {
		return x[0].Take(0, x[0].Abs().Mul(2_000_000).Cast(graph.Int32))
	}},
	{"softmax", shapes{{2, 1 << 23}}, softmax},
	{"scatter", shapes{{1 << 22}}, func(_ *model, x []ops.Tensor) ops.Tensor {
		return x[0].ScatterAdd(0, x[0].Abs().Mul(500_000).Cast(graph.Int32), x[0])
	}},
}

func forLongRuns(b *testing.B, measure func(b *testing.B, call *weft.Call) []time.Duration) {
	for _, w := range longRuns {
		b.Run(w.name, func(b *testing.B) {
			m := w.build(b, "")
			waits := measure(b, start(b, m.g, m.inputs).call)
			slices.Sort(waits)
			b.ReportMetric(float64(waits[len(waits)/2]), "ns/op")
			b.ReportMetric(float64(waits[len(waits)-1]), "worst-ns")
		})
	}
}

// BenchmarkCollectionPause gives the time for which a collection stops the world while a program runs.
func BenchmarkCollectionPause(b *testing.B) {
	forLongRuns(b, func(b *testing.B, call *weft.Call) (pauses []time.Duration) {
		ctx, cancel := context.WithCancel(b.Context())
		var runner sync.WaitGroup
		runner.Go(func() {
			for ctx.Err() == nil {
				_ = call.Run(ctx) // it has run before, and fails only when it is cancelled
			}
		})
		for b.Loop() {
			time.Sleep(time.Millisecond)
			runtime.GC()
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			pauses = append(pauses, time.Duration(stats.PauseNs[(stats.NumGC-1)%uint32(len(stats.PauseNs))]))
		}
		cancel()
		runner.Wait()
		return pauses
	})
}

// BenchmarkCancellation gives the time from a cancellation until Run returns.
func BenchmarkCancellation(b *testing.B) {
	forLongRuns(b, func(b *testing.B, call *weft.Call) (waits []time.Duration) {
		for b.Loop() {
			ctx, cancel := context.WithCancel(b.Context())
			var cancelled time.Time
			time.AfterFunc(time.Duration(1+len(waits)%20)*time.Millisecond, func() {
				cancelled = time.Now()
				cancel()
			})
			err := call.Run(ctx)
			for err == nil {
				err = call.Run(ctx)
			}
			waits = append(waits, time.Since(cancelled))
			require.ErrorIs(b, err, context.Canceled)
		}
		return waits
	})
}

// BenchmarkStrided adds 1 to the same number of elements, laid out in several ways.
func BenchmarkStrided(b *testing.B) {
	const n = 1024
	pixels, matrix := make([]uint8, 8*n*n), make([]float32, 2*n*n)
	for _, c := range []struct {
		name string
		x    graph.Array
	}{
		{"image", graph.ArrayOf(pixels[:4*n*n], n, n, 4)},
		{"sub_image", graph.Strided(pixels, 0, []int{n, n, 4}, []int{5 * n, 4, 1})},
		{"rgb_of_rgba", graph.Strided(pixels, 0, []int{n, n, 3}, []int{4 * n, 4, 1})},
		{"planes_of_rgba", graph.Strided(pixels, 0, []int{4, n, n}, []int{1, 4 * n, 4})},
		{"matrix", graph.ArrayOf(matrix[:n*n], n, n)},
		{"sub_matrix", graph.Strided(matrix, 0, []int{n, n}, []int{n + 100, 1})},
		{"column_major", graph.Strided(matrix, 0, []int{n, n}, []int{1, n})},
	} {
		b.Run(c.name, func(b *testing.B) {
			g := graph.New()
			ops.InputOf(g, "x", c.x.DType(), c.x.Shape()).Add(1).Output("y")
			start(b, g, weft.Arrays{"x": c.x}).measure(b)
		})
	}
}

// BenchmarkNewSize runs a language model that is deep but far too narrow to take any
// time, so it shows the cost of launching kernels and of sizes that change on every run.
func BenchmarkNewSize(b *testing.B) {
	const layers, width, heads, capacity = 30, 16, 2, 64
	g := graph.New()
	m, x := nn.NewParams(graph.Float32, 1).Constants(g).NoBias(), ops.Input[float32](g, "x", 1, shape.Sym("n"), width)
	caches := nn.NewCaches("past", layers, graph.Float32, 1, heads, capacity, width/heads)
	for i := range caches {
		x = m.In("layers", i).GatedLayer(x, nn.BlockOptions{
			Attention: nn.HeadOptions{Heads: heads, Causal: true, Rotary: &nn.RotaryOptions{}, Cache: caches[i]},
		})
	}
	x.Output("y")
	token := weft.Arrays{"x": graph.Zeros(graph.Float32, 1, 1, width)}
	j, ctx := start(b, g, token), b.Context()
	measure := func(name string, keep int, run func() error) {
		b.Run(fmt.Sprintf("%s/kernels=%d", name, j.program.Kernels()), func(b *testing.B) {
			reportMedian(b, func() error {
				if caches[0].Len() > keep {
					for _, cache := range caches {
						cache.Reset()
					}
				}
				return run()
			})
		})
	}
	measure("same_length", 0, func() error { return j.call.Run(ctx) })
	measure("growing", 15, func() error { return j.call.Run(ctx) })
	measure("first_bind", 0, func() error {
		call, err := j.program.Bind(token, nil)
		if err == nil {
			call.Close()
		}
		return err
	})
}

func TestArenasOfModelsAreNearThePeak(t *testing.T) {
	for _, w := range workloads[slices.IndexFunc(workloads, func(w workload) bool { return w.name == "mlp_tiny" }):] {
		m := w.build(t, "")
		program, err := weft.Compile(m.g)
		require.NoError(t, err)
		plan, err := program.BufferPlan(nil)
		require.NoError(t, err)
		t.Logf("%s: arena %d, peak %d", w.name, plan.Arena, plan.Peak)
		assert.LessOrEqual(t, plan.Arena, plan.Peak+plan.Peak/10, w.name)
		require.NoError(t, program.Close())
	}
}
