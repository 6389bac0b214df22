package codegen_test

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/codegen/codegentest"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

// A sketch makes a formula's operands.
type sketch struct{ g *graph.Graph }

func (s sketch) input(sizes ...int) ops.Tensor {
	return ops.Input[float32](s.g, strings.Repeat("x", len(s.g.Inputs())+1), sizes)
}

func (s sketch) weight(sizes ...int) ops.Tensor {
	return ops.ConstOf(s.g, graph.Zeros(graph.Float32, sizes...))
}

// The random graphs check that schedules are right. This checks that they have the structure that makes them fast.
var schedules = map[string]struct {
	formula     func(s sketch) ops.Tensor
	kernels     int // at most
	temporaries int // bytes that pass between kernels, at most
	traits      string
}{
	"softmax is one trip": {func(s sketch) ops.Tensor { return s.input(999, 333).Softmax(1) }, 1, 0, "staged"},
	"weights are packed at setup": {func(s sketch) ops.Tensor {
		return nn.GELU(nn.Linear(s.input(99, 200), s.weight(300, 200), s.weight(300)))
	}, 1, 0, "tiled packed"},
	"any accumulator is tiled": {func(s sketch) ops.Tensor {
		return s.input(200, 100, 1).Add(s.weight(100, 200)).Min(1)
	}, 1, 0, "tiled"},
	"a transpose is in registers":      {func(s sketch) ops.Tensor { return s.input(300, 500).Transpose() }, 1, 0, "transposed"},
	"a short last axis is interleaved": {func(s sketch) ops.Tensor { return s.input(3, 9999).Transpose() }, 1, 0, "transposed"},
	"padding is not stored": {func(s sketch) ops.Tensor {
		return nn.Conv(s.input(1, 32, 30, 30), s.weight(64, 32, 7, 7), nn.None, nn.ConvOptions{Padding: []int{3}})
	}, 1, 0, "tiled"},
	"nor is it on an image of any size": {func(s sketch) ops.Tensor {
		image := ops.Input[float32](s.g, "image", 1, 32, shape.Sym("height"), shape.Sym("width"))
		return nn.Conv(image, s.weight(64, 32, 7, 7), nn.None, nn.ConvOptions{Padding: []int{3}})
	}, 1, 0, "tiled peeled"},
	"Winograd's transforms stay in scratch": {func(s sketch) ops.Tensor {
		pixels := ops.Input[float32](s.g, "pixels", shape.Sym("batch"), shape.Sym("height"), shape.Sym("width"), 32)
		patches := pixels.Pad(1, 1, 1).Pad(2, 1, 1).Windows(1, 3, 1, 1).Windows(2, 3, 1, 1)
		return nn.ReLU(patches.Unsqueeze(3).Mul(s.weight(64, 32, 3, 3)).Sum(4, 5, 6))
	}, 1, 0, "tiled staged winograd"},
	"a length that is divided still counts as long": {func(s sketch) ops.Tensor {
		sound := ops.Input[float32](s.g, "sound", shape.Sym("samples"))
		return sound.Windows(0, 400, 320, 1).MatMul(s.weight(400, 512))
	}, 1, 0, "tiled"},
	"zeros are skipped": {func(s sketch) ops.Tensor {
		return nn.ReLU(s.input(64, 512).MatMul(s.weight(512, 1024))).MatMul(s.weight(1024, 512))
	}, 3, 4*64*1024 + 64*1024/4, "sparse"},
	"what a mask hides is not computed": {func(s sketch) ops.Tensor {
		return ops.Where(ops.Tri(s.g, 300, 3, 3), 1, s.input(300, 3).CumSum(1))
	}, 1, 0, ""},
	"a long sum is shared out": {func(s sketch) ops.Tensor { return s.input(50000, 20).Sum(0) }, 2, 1 << 12, "split"},
	"attention keeps no scores": {func(s sketch) ops.Tensor {
		scores := s.input(8, 400, 32).Mul(0.25).MatMul(s.input(8, 400, 32).SwapAxes(1, 2))
		mask := ops.Where(ops.Tri(s.g, 400, 400, 0), 0, scores.Scalar(math.Inf(-1)))
		return scores.Add(mask).Softmax(2).MatMul(s.input(8, 400, 32))
	}, 3, 2 * 4 * 8 * 448 * 32, "tiled staged"},
	"moments are updated in place": {func(s sketch) ops.Tensor {
		weight := graph.NewState("weight", graph.Zeros(graph.Float32, 256, 512))
		moment := graph.NewState("moment", graph.Zeros(graph.Float32, 256, 512))
		x := s.input(32, 512)
		next := ops.Read(s.g, moment).Mul(0.9).Add(s.input(256, 32).MatMul(x))
		next.AssignTo(moment)
		ops.Read(s.g, weight).Sub(next).AssignTo(weight)
		return x.At(0, 0)
	}, 2, 0, "tiled staged"},
}

func TestSchedules(t *testing.T) {
	for _, m := range []machine.Machine{machine.Zen3, machine.Zen4, machine.SapphireRapids} {
		for name, test := range schedules {
			t.Run(m.Core.Name+"/"+name, func(t *testing.T) {
				g := graph.New()
				test.formula(sketch{g}).Output("y")
				program := codegentest.Compile(t, g, m)

				var traits []string
				loops, temporaries := "", map[*exe.Buffer]bool{}
				kernels := append(program.Kernels, program.Commit...)
				for _, k := range kernels {
					traits, loops = append(traits, k.Traits...), loops+k.Loops()
					for _, use := range k.Buffers {
						temporaries[use.Buffer] = use.Place == exe.Temporary
					}
					assert.NotEmpty(t, k.Code.Bytes)
				}
				bytes := 0
				for b, temporary := range temporaries {
					if temporary {
						bytes += kernel.Estimate(b.Bytes())
					}
				}
				assert.LessOrEqual(t, len(kernels), test.kernels, loops)
				assert.LessOrEqual(t, bytes, test.temporaries, loops)
				assert.Subset(t, traits, strings.Fields(test.traits), loops)
			})
		}
	}
}

func TestALongLookupInATiedTableCanBeStopped(t *testing.T) {
	g, m := graph.New(), machine.Zen3
	table, tokens := sketch{g}.weight(500, 64), ops.Input[int32](g, "tokens", shape.Sym("n"))
	table.Take(0, tokens).Sum(0, ops.KeepDims).Output("bag")
	sketch{g}.input(9, 64).MatMul(table.Transpose()).Output("logits")
	kernels := codegentest.Compile(t, g, m).Kernels
	at := slices.IndexFunc(kernels, func(k *exe.Kernel) bool {
		return slices.ContainsFunc(k.Buffers, func(use exe.Use) bool { return use.Name == "bag" })
	})
	assert.True(t, kernels[at].Stoppable, kernels[at].Loops())
}

func TestLayersShareTheirCodeAndTheirPacks(t *testing.T) {
	s := sketch{graph.New()}
	x, tied := s.input(40, 300), s.weight(300, 300)
	for _, w := range []ops.Tensor{tied, s.weight(300, 300), tied} {
		x = x.MatMul(w).Tanh()
	}
	x.MatMul(s.weight(300, 300)).Output("y")
	program := codegentest.Compile(t, s.g, machine.Zen3)
	require.Len(t, program.Kernels, 4)
	assert.Len(t, program.Setup, 3)
	second, third := program.Kernels[1], program.Kernels[2]
	assert.Same(t, second.Code, third.Code)
	assert.Contains(t, second.Loops(), "p1[")
	assert.Contains(t, third.Loops(), "p0[")
}

func TestAStepOfASequenceDoesNotMarkAllOfIt(t *testing.T) {
	s := sketch{graph.New()}
	sequence := nn.ReLU(s.input(32, 16, 128))
	sequence.Output("sequence")
	sequence.At(0, 7).MatMul(s.weight(128, 128)).Output("y")
	for _, k := range codegentest.Compile(t, s.g, machine.Zen3).Kernels {
		assert.NotContains(t, k.Traits, "sparse", k.Loops())
	}
}

func TestEstimatesOfManyDividedSymbolsDoNotOverflow(t *testing.T) {
	g := graph.New()
	x := ops.Input[float32](g, "x", shape.Sym("a"), shape.Sym("b"), shape.Sym("c"), shape.Sym("d"))
	x.Sum().Output("y")
	for axis := range x.Rank() {
		x.Windows(axis, 1, 100_000, 1).Output(strconv.Itoa(axis))
	}
	assert.NotEmpty(t, codegentest.Compile(t, g, machine.Zen3).Kernels)
}

func TestWeightsThatLayersShareAreTransformedOnce(t *testing.T) {
	s := sketch{graph.New()}
	weight, x := s.weight(64, 64, 3, 3), s.input(1, 64, 20, 20)
	for range 3 {
		x = nn.Conv(x, weight, nn.None, nn.ConvOptions{})
	}
	x.Output("y")
	program := codegentest.Compile(t, s.g, machine.Zen3)
	assert.Len(t, slices.DeleteFunc(program.Kernels, func(k *exe.Kernel) bool { return !slices.Contains(k.Traits, "winograd") }), 3)
	assert.Len(t, program.Setup, 1)
}

func TestTheLayersOfAStackCountTheirCommonWorkOnce(t *testing.T) {
	s := sketch{graph.New()}
	a, b := s.input(1000), s.input(1000)
	product := a.Mul(b)
	ops.Stack(0, a.Add(product), a.Sub(product)).Output("y")
	kernels := codegentest.Compile(t, s.g, machine.Zen3).Kernels
	require.Len(t, kernels, 1)
	require.Contains(t, kernels[0].Traits, "cases")
	assert.Equal(t, shape.Const(3000), kernels[0].Flops, kernels[0].Loops())
	assert.Equal(t, shape.Const(3000), kernels[0].Describe().Operations)
}
