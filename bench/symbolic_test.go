package bench

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// freeAxes has a letter for each axis of a workload's inputs that no weight fixes, and a dot for the others.
var freeAxes = map[string]string{
	"chain_small": "nm nm", "bias_gelu_residual": "n. n.", "softmax": "nm", "layer_norm": "n.", "channel_norm": "bchw", "stencil": "hw",
	"sum_axis0": "nm", "max_axes02": "abcd", "pairwise_l1": "nk mk", "min_plus": "nk km", "nearest_centre": "nk mk", "n_body": "nk",
	"transpose": "nm", "nchw_to_nhwc": "bchw", "permute5_odd": "abcde", "add_transposed": "nm mn",
	"matmul_64": "nk km", "matmul_1024": "nk km", "matmul_batched": "bnk bkm", "linear_gelu": "n.",
	"attention_causal": "bhnd bhnd bhnd", "conv3x3_relu": "b.hw",
	"mlp_tiny": "n.", "mlp_batch": "n.", "encoder_16": "bn.", "encoder_128": "bn.",
	"inverted_residual": "b.hw", "resnet18": "b.hw", "gated_decode": "n.",
}

// An anySize is a workload whose program is told only the sizes that its weights fix.
type anySize struct {
	workload
	axes string
}

// boardOfAnySize returns the board's cases.
func boardOfAnySize() (cases []anySize) {
	for _, w := range workloads {
		cases = append(cases, anySize{w, freeAxes[w.name]})
	}
	return cases
}

// sweepOfSizes returns plain formulas at sizes from one row to a million.
func sweepOfSizes() (cases []anySize) {
	const million = 1_000_000
	add := func(name, axes string, f formula, all ...[]int) {
		letters := slices.DeleteFunc([]rune(axes), func(r rune) bool { return r == ' ' || r == '.' })
		var distinct []rune
		for _, letter := range letters {
			if !slices.Contains(distinct, letter) {
				distinct = append(distinct, letter)
			}
		}
		for _, sizes := range all {
			w := workload{name: name + "_" + strings.ReplaceAll(strings.Trim(fmt.Sprint(sizes), "[]"), " ", "x"), formula: f}
			for input := range strings.FieldsSeq(axes) {
				var own []int
				for _, letter := range input {
					own = append(own, sizes[slices.Index(distinct, letter)])
				}
				w.inputs = append(w.inputs, own)
			}
			cases = append(cases, anySize{w, axes})
		}
	}
	type s = []int
	rowsAndColumns := [][]int{{16, 16}, {1, million}, {4, 50000}, {16, 250000}, {300, 3000}, {20000, 100}, {million, 16}}
	add("product", "nk km", matMul, s{16, 16, 16}, s{200, 200, 200}, s{500, 700, 300}, s{1, 1024, 1024}, s{2, 4096, 512}, s{4, 300, 5000}, s{8, 1024, 1024},
		s{100000, 16, 16}, s{16, 100000, 16}, s{16, 16, 100000}, s{64, 4096, 1024}, s{4096, 64, 1024}, s{4096, 1024, 32})
	add("similarity", "nk mk", similarity, s{1, 384, 20000}, s{5, 384, 20000}, s{64, 384, 5000}, s{1000, 32, 1000}, s{20000, 128, 16})
	add("gram", "nk", gram, s{20000, 256}, s{million, 16}, s{64, 1024})
	add("matvec", "nk k", matMul, s{16, 16}, s{2000, 2000}, s{200000, 16}, s{16, 200000})
	add("column_sum", "nm", reduce(ops.Add, 0), rowsAndColumns...)
	add("row_sum", "nm", reduce(ops.Add, 1), rowsAndColumns...)
	add("softmax", "nm", softmax, rowsAndColumns...)
	add("transpose", "nm", permute(1, 0), s{16, 16}, s{16, 100000}, s{100000, 16}, s{3000, 700})
	add("add_row", "nm m", func(_ *model, x []ops.Tensor) ops.Tensor { return x[0].Add(x[1]) }, s{1, million}, s{100000, 16}, s{500, 500})
	add("attention", "hnd hmd hmd", attention, s{8, 1, 64, 2000}, s{8, 16, 64, 16}, s{2, 2000, 64, 2000})
	return cases
}

func similarity(_ *model, x []ops.Tensor) ops.Tensor { return x[0].MatMul(x[1].Transpose()) }

func gram(_ *model, x []ops.Tensor) ops.Tensor { return x[0].Transpose().MatMul(x[0]) }

func attention(_ *model, x []ops.Tensor) ops.Tensor {
	return x[0].MatMul(x[1].SwapAxes(1, 2)).Mul(0.125).Softmax(2).MatMul(x[2])
}

// symbolic returns the workload with the same values, and symbols for its free axes.
func (c anySize) symbolic() workload {
	return workload{name: c.name, formula: func(m *model, _ []ops.Tensor) ops.Tensor {
		var x []ops.Tensor
		for i, letters := range strings.Fields(c.axes) {
			name, sizes := fmt.Sprint("x", i), shape.Of(c.inputs[i]...)
			for axis, letter := range letters {
				if letter != '.' {
					sizes[axis] = shape.Sym(string(letter))
				}
			}
			m.inputs[name], x = m.values(name, 1, c.inputs[i]), append(x, ops.Input[float32](m.g, name, sizes))
		}
		return c.formula(m, x)
	}}
}

// BenchmarkSymbolic times programs that were compiled for any size. Each takes turns
// with its form for constant sizes, and x-constant is the ratio of their medians.
func BenchmarkSymbolic(b *testing.B) {
	for _, group := range []struct {
		name  string
		cases []anySize
	}{{"board", boardOfAnySize()}, {"sweep", sweepOfSizes()}} {
		var logs []float64
		for _, c := range group.cases {
			b.Run(group.name+"/"+c.name, func(b *testing.B) { logs = append(logs, math.Log(c.compare(b))) })
		}
		if sum := 0.0; len(logs) > 1 {
			for _, log := range logs {
				sum += log
			}
			fmt.Printf("%s: geometric mean %.3f, worst %.2f\n", group.name, math.Exp(sum/float64(len(logs))), math.Exp(slices.Max(logs)))
		}
	}
}

func (c anySize) compare(b *testing.B) (ratio float64) {
	const turn = 2 * time.Millisecond // long enough for a program to have the caches to itself
	var jobs [2]job
	var times [2][]time.Duration
	for i, w := range []workload{c.symbolic(), c.workload} {
		m := w.build(b, "")
		jobs[i] = start(b, m.g, m.inputs)
	}
	ctx := b.Context()
	for b.Loop() {
		for i, j := range jobs {
			for begin, last := time.Now(), time.Duration(0); last < turn; {
				if err := j.call.Run(ctx); err != nil {
					b.Fatal(err)
				}
				now := time.Since(begin)
				times[i], last = append(times[i], now-last), now
			}
		}
	}
	ratio = float64(median(times[0])) / float64(median(times[1]))
	b.ReportMetric(float64(median(times[0])), "ns/op")
	b.ReportMetric(ratio, "x-constant")
	if os.Getenv("WEFT_PROFILE") == "1" {
		for i, j := range jobs {
			j.printProfile(b, median(times[i]))
		}
	}
	return ratio
}

func TestSymbolicAgreesWithStatic(t *testing.T) {
	cases := boardOfAnySize()
	for i, c := range sweepOfSizes() {
		if i%3 == 0 || os.Getenv("WEFT_HEAVY") == "1" {
			cases = append(cases, c)
		}
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			c.skipIfHeavy(t)
			static, symbolic := c.build(t, ""), c.symbolic().build(t, "")
			require.NotEmpty(t, shape.Symbols(symbolic.g.Inputs()[0].Shape...))
			requireClose(t, start(t, symbolic.g, symbolic.inputs).call.Outputs()["y"], start(t, static.g, static.inputs).call.Outputs()["y"])
		})
	}
}
