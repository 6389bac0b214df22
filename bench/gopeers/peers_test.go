package gopeers

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A formula is what a case computes. Each library has its own version.
type formula int

const (
	matMul formula = iota
	linearGELU
	softmax
	mlp
	pairwiseL1
)

// A workload is a formula, the shapes of its inputs, and the widths of its linear layers.
type workload struct {
	name    string
	formula formula
	inputs  [][2]int
	widths  []int
}

var workloads = []workload{
	{"matmul_64", matMul, [][2]int{{64, 64}, {64, 64}}, nil},
	{"matmul_1024", matMul, [][2]int{{1024, 1024}, {1024, 1024}}, nil},
	{"linear_gelu", linearGELU, [][2]int{{128, 384}}, []int{1536}},
	{"softmax", softmax, [][2]int{{2048, 512}}, nil},
	{"mlp_batch", mlp, [][2]int{{64, 784}}, []int{256, 128, 10}},
	{"pairwise_l1", pairwiseL1, [][2]int{{512, 64}, {512, 64}}, nil},
}

var smallWorkloads = []workload{
	{"matmul", matMul, [][2]int{{3, 5}, {5, 7}}, nil},
	{"linear_gelu", linearGELU, [][2]int{{3, 5}}, []int{7}},
	{"softmax", softmax, [][2]int{{3, 5}}, nil},
	{"mlp", mlp, [][2]int{{3, 5}}, []int{11, 9, 7}},
	{"pairwise_l1", pairwiseL1, [][2]int{{3, 5}, {7, 5}}, nil},
}

// A job is a problem that a library is ready to run many times.
type job struct {
	run    func() error
	result func() []float32 // of the last run
}

type library struct {
	name    string
	offers  func(formula) bool
	prepare func(testing.TB, problem) job
}

var libraries = []library{
	{"weft", everyFormula, prepareWeft},
	{"gomlx", everyFormula, prepareGoMLX},
	{"gonum", func(f formula) bool { return gonumFormulas[f] != nil }, prepareGonum},
}

func everyFormula(formula) bool { return true }

func BenchmarkPeers(b *testing.B) {
	for _, w := range workloads {
		for _, l := range libraries {
			if l.offers(w.formula) {
				b.Run(w.name+"/"+l.name, func(b *testing.B) { l.checked(b, w.draw()).measure(b) })
			}
		}
	}
}

func TestPeersAgreeWithWeft(t *testing.T) {
	for _, w := range smallWorkloads {
		for _, l := range libraries[1:] {
			if l.offers(w.formula) {
				t.Run(w.name+"/"+l.name, func(t *testing.T) { l.checked(t, w.draw()) })
			}
		}
	}
}

// checked returns a job whose first two runs have given Weft's result.
func (l library) checked(tb testing.TB, p problem) job {
	reference, j := prepareWeft(tb, p), l.prepare(tb, p)
	require.NoError(tb, reference.run())
	want := reference.result()
	limit := 1e-4 * float64(max(slices.Max(want), -slices.Min(want)))
	for range 2 {
		require.NoError(tb, j.run())
		got, worst := j.result(), 0.0
		require.Equal(tb, len(want), len(got))
		for i := range want {
			worst = max(worst, math.Abs(float64(got[i]-want[i])))
		}
		require.True(tb, worst < limit, "%s is %g from Weft, and the limit is %g", l.name, worst, limit) // NaN fails
	}
	return j
}

// measure reports the median run, as package bench does.
func (j job) measure(b *testing.B) {
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		if err := j.run(); err != nil {
			b.Fatal(err)
		}
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2]), "ns/op")
}

// A problem is a workload with values.
type problem struct {
	formula formula
	inputs  []matrix
	layers  []layer
}

// A matrix is row-major.
type matrix struct {
	rows, columns int
	data          []float32
}

// A layer computes x·weight + bias. That is the layout of GoMLX's Dense, and of Gemm without a transpose.
type layer struct {
	weight matrix
	bias   []float32
}

func (w workload) draw() problem {
	random := rand.New(rand.NewPCG(1, 2))
	normal := func(fanIn, rows, columns int) matrix {
		data := make([]float32, rows*columns)
		for i := range data {
			data[i] = float32(random.NormFloat64() / math.Sqrt(float64(fanIn)))
		}
		return matrix{rows, columns, data}
	}
	p, in := problem{formula: w.formula}, w.inputs[0][1]
	for _, sizes := range w.inputs {
		p.inputs = append(p.inputs, normal(1, sizes[0], sizes[1]))
	}
	for _, out := range w.widths {
		p.layers, in = append(p.layers, layer{normal(in, in, out), normal(100, 1, out).data}), out
	}
	return p
}
