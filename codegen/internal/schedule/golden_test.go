package schedule_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/codegen/codegentest"
	"github.com/weft-tensor/weft/codegen/internal/schedule"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

var update = flag.Bool("update", false, "rewrite the golden schedules")

// A sketch makes a formula's operands.
type sketch struct{ g *graph.Graph }

func (s sketch) typed(dtype graph.DType, sizes shape.Shape) ops.Tensor {
	return ops.InputOf(s.g, fmt.Sprint("x", len(s.g.Inputs())), dtype, sizes)
}

func (s sketch) input(sizes ...int) ops.Tensor { return s.typed(graph.Float32, shape.Of(sizes...)) }

func (s sketch) anySize(rows, columns string) ops.Tensor {
	return s.typed(graph.Float32, shape.Shape{shape.Sym(rows), shape.Sym(columns)})
}

func (s sketch) weight(sizes ...int) ops.Tensor {
	return ops.ConstOf(s.g, graph.Zeros(graph.Float32, sizes...))
}

func (s sketch) conv(x ops.Tensor, in, out, taps int) ops.Tensor {
	return nn.Conv(x, s.weight(out, in, taps, taps), nn.None, nn.ConvOptions{Padding: []int{1}})
}

var kernels = []struct {
	name    string
	formula func(s sketch) ops.Tensor
}{
	{"a huge sum of two", func(s sketch) ops.Tensor { return s.input(4096, 4096).Add(s.input(4096)) }},
	{"a transpose", func(s sketch) ops.Tensor { return s.input(1000, 700).Transpose() }},
	{"a softmax", func(s sketch) ops.Tensor { return s.input(2048, 512).Softmax(1) }},
	{"a sum of columns", func(s sketch) ops.Tensor { return s.input(20000, 1000).Sum(0) }},
	{"a small product", func(s sketch) ops.Tensor { return s.input(64, 64).MatMul(s.input(64, 64)) }},
	{"a large product", func(s sketch) ops.Tensor { return s.input(1024, 1024).MatMul(s.input(1024, 1024)) }},
	{"a layer", func(s sketch) ops.Tensor {
		return nn.Linear(s.input(128, 384), s.weight(1536, 384), s.weight(1536)).Tanh()
	}},
	{"a layer on one token", func(s sketch) ops.Tensor { return s.input(1, 2048).MatMul(s.weight(2048, 2048)) }},
	{"a product of bytes", func(s sketch) ops.Tensor {
		weights := ops.ConstOf(s.g, graph.Zeros(graph.Int8, 512, 256))
		return s.typed(graph.Uint8, shape.Of(128, 512)).Cast(graph.Int32).MatMul(weights.Cast(graph.Int32))
	}},
	{"two convolutions", func(s sketch) ops.Tensor {
		return s.conv(nn.ReLU(s.conv(s.input(1, 16, 28, 28), 16, 128, 2)), 128, 128, 2)
	}},
	{"Winograd's tiles", func(s sketch) ops.Tensor { return s.conv(s.input(1, 64, 28, 28), 64, 128, 3) }},
	{"attention", func(s sketch) ops.Tensor {
		return nn.Attention(s.input(12, 256, 64), s.input(12, 256, 64), s.input(12, 256, 64), nn.AttentionOptions{Causal: true})
	}},
	{"a recurrence whose weight is not constant", func(s sketch) ops.Tensor {
		weight := s.input(256, 256)
		return ops.For(100, s.input(32, 256), func(_, h ops.Tensor) ops.Tensor { return nn.Linear(h, weight, nn.None).Tanh() })
	}},
	{"a softmax of any size", func(s sketch) ops.Tensor { return s.anySize("n", "m").Softmax(1) }},
	{"a product of any size", func(s sketch) ops.Tensor { return s.anySize("n", "k").MatMul(s.anySize("k", "m")) }},
}

func withThreads(m machine.Machine, threads int) machine.Machine {
	m.Threads = threads
	return m
}

// Results cannot show a lost prefetch or a clumsy cut into tasks. These files do.
func TestGoldenSchedules(t *testing.T) {
	for name, m := range map[string]machine.Machine{
		"zen3": machine.Zen3, "zen4_64_threads": withThreads(machine.Zen4, 64), "sapphire_rapids": machine.SapphireRapids,
		"neoverse_v2": machine.NeoverseV2, "apple_m": machine.AppleM,
	} {
		t.Run(name, func(t *testing.T) {
			var text strings.Builder
			for _, k := range kernels {
				g := graph.New()
				k.formula(sketch{g}).Output("y")
				program, err := schedule.Plan(t.Context(), codegentest.Plan(t, g, m), m, schedule.Options{Verify: true})
				require.NoError(t, err)
				fmt.Fprintf(&text, "== %s\n", k.name)
				for _, scheduled := range program[schedule.Running] {
					s := scheduled.Schedule
					fmt.Fprintf(&text, "%s\n", scheduled.Rename(s.String()+details(s)))
				}
			}
			path := filepath.Join("testdata", name+".txt")
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(text.String()), 0o644))
			}
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, string(want), text.String(), "go test ./codegen/internal/schedule -update rewrites %s", path)
		})
	}
}

// details prints what a schedule's String leaves out, a line for each decision.
func details(s *schedule.Schedule) string {
	var text strings.Builder
	for _, c := range s.When {
		fmt.Fprintf(&text, "only if %v\n", c)
	}
	fmt.Fprintf(&text, "%v, with %d tasks and %d bytes of scratch at the expected sizes\n", s.Traits.Names(), kernel.Estimate(s.Tasks), kernel.Estimate(s.Scratch))
	for _, n := range s.Nests {
		line := func(format string, args ...any) {
			fmt.Fprintf(&text, "%s: %s\n", n.Stage.Store.Buffer.Name, fmt.Sprintf(format, args...))
		}
		if b := n.Blocks; b.Length > 0 {
			line("blocks of %d along %v, compensated %t", b.Length, b.Loop, b.Compensated)
		}
		for _, v := range n.Stage.Vars() {
			if b, ok := n.Boundaries[v]; ok {
				line("%v needs no mask on %v from %d to %d, or where %v", b.Holding, v, b.Low, b.High, b.Worst)
			}
			if length := n.Stretches[v]; length > 0 {
				line("stretches of %d along %v", length, v)
			}
		}
		for _, p := range n.Prefetches {
			line("prefetches %v from byte %v of %s", p.Lines, p.Bytes, p.Buffer.Name)
		}
	}
	return text.String()
}
