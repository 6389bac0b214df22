package runtime_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/grad"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

// titles returns those of a run's kernels.
func titles(program *weft.Program) (titles []string) {
	for _, k := range program.Listing() {
		if !k.Setup {
			titles = append(titles, k.Title())
		}
	}
	return titles
}

func squared(x ops.Tensor) ops.Tensor { return x.MatMul(x).Maximum(0) }

func TestKernelsAreNamedAfterLayersAndCallers(t *testing.T) {
	g := graph.New()
	x := ops.Input[float32](g, "x", 256, 256)
	first, firstLine := squared(x), graph.Here().Position()
	second, secondLine := squared(first), graph.Here().Position()
	y := nn.NewParams(graph.Float32, 1).Constants(g).In("head", 2).Linear(second, 256)
	y.Output("y")
	grad.Of(y.Sum(), second)[0].Output("slope")
	assert.Subset(t, titles(compile(t, g)), []string{
		firstLine + ", matrix product", secondLine + ", matrix product", "head.2, matrix product",
	})
	assert.Contains(t, compile(t, g).Outline(), "head.2 (gradient), ")
}

func TestKernelsSayTheirKindAndWhyTheyStore(t *testing.T) {
	type tensor = ops.Tensor
	indices := func(x tensor) tensor { return ops.Input[int32](x.Graph(), "i", 100_000) }
	for kind, build := range map[string]func(x tensor) tensor{
		"elementwise":           tensor.Exp,
		"copy":                  tensor.Transpose,
		"sum":                   func(x tensor) tensor { return x.Sum() },
		"scan":                  func(x tensor) tensor { return x.Reshape(-1).CumSum(0) },
		"sort":                  func(x tensor) tensor { return x.Reshape(-1).Sort(0).Neg() },
		"gather":                func(x tensor) tensor { return x.Reshape(-1).Take(0, indices(x)) },
		"range check":           func(x tensor) tensor { return x.Take(0, indices(x)) },
		"scatter":               func(x tensor) tensor { return x.Reshape(-1).Scatter(0, indices(x), 1) },
		"maximum over a window": func(x tensor) tensor { return x.Windows(1, 21, 1, 1).Max(-1) },
		"convolution": func(x tensor) tensor {
			return nn.NewParams(graph.Float32, 1).Constants(x.Graph()).Conv(x.Reshape(1, 64, 64, 64), 32, []int{3}, nn.ConvOptions{})
		},
		"packing": func(x tensor) tensor {
			x = x.Slice(0, 0, 256).Slice(1, 0, 256) // so that 32 bits can count the product's terms
			return ops.If(x.At(0, 0).Max().Greater(0), func() tensor { return x.MatMul(x.Transpose()) }, x.Neg)
		},
	} {
		g := graph.New()
		build(ops.Input[float32](g, "x", 512, 512)).Output("y")
		var kinds []string
		for _, k := range compile(t, g, weft.Target("portable")).Listing() {
			kinds = append(kinds, k.Kind)
			for _, b := range k.Buffers {
				if b.Writes && (b.Place == "temporary" || b.Place == "prepared") {
					assert.Contains(t, k.String(), b.Why)
					assert.Regexp(t, "^stored.* because ", b.Why, "%s: %s", kind, b.Name)
				}
			}
		}
		assert.Contains(t, kinds, kind)
	}
}

func TestRemarksNameWhatHoldsAKernelBack(t *testing.T) {
	for remark, build := range map[string]func(x ops.Tensor) ops.Tensor{
		"in 64 bits":       func(x ops.Tensor) ops.Tensor { return x.Cast(graph.Float64).Exp() },
		"a lane at a time": func(x ops.Tensor) ops.Tensor { return x.Take(0, x.Cast(graph.Int32)) },
		"innermost axis":   func(x ops.Tensor) ops.Tensor { return x.Reshape(1024, -1).Transpose() },
		"on one thread": func(x ops.Tensor) ops.Tensor {
			_, y := ops.Scan(0, x.At(0, 0), x, func(y, x ops.Tensor) (ops.Tensor, ops.Tensor) { return y.Add(x).Sin(), y })
			return y
		},
	} {
		g := graph.New()
		build(ops.Input[float32](g, "x", 1<<20)).Output("y")
		program := compile(t, g)
		if remark == "innermost axis" && program.Target() == "portable" { // which has no shuffles
			remark = "a lane at a time"
		}
		assert.Regexp(t, "// remark: it .*"+remark, program.String())
	}
	assert.NotContains(t, compile(t, squarings(2, 256)).String(), "remark")
}

func TestMemoryIsAFormulaOfSymbolicSizes(t *testing.T) {
	g := graph.New()
	x := ops.Input[float32](g, "x", shape.Sym("n"), 8)
	x.Exp().Contiguous().Flip(0).Output("y")
	assert.Contains(t, compile(t, g).String(), "arena about 32*n bytes")
}

// choosing has a loop in one side of a branch.
func choosing(name string) *graph.Graph {
	g := graph.New()
	defer g.Layer(name)()
	x := ops.Input[float32](g, name, 64, 64)
	ops.If(x.Max().Greater(0), func() ops.Tensor {
		return ops.For(3, x, func(_, y ops.Tensor) ops.Tensor { return y.MatMul(y) })
	}, x.Exp).Output("y")
	return g
}

func TestTheOptimisedProgramIsAGraph(t *testing.T) {
	assert.Regexp(t, `(?s)\nif t\d+:\n.*\n  loop step.*:\n    kernel \d+: x, .*\nunless t\d+:\n  kernel \d+: x, elementwise\n    y float32\[64,64\] <- x\n`,
		compile(t, choosing("x")).Outline())

	text := compile(t, choosing(`a"]; \N <b> &lt;`)).DOT()
	assert.Equal(t, 3, strings.Count(text, "subgraph cluster"))
	if _, err := exec.LookPath("dot"); err != nil {
		t.Skip("Graphviz is not installed")
	}
	draw := exec.CommandContext(t.Context(), "dot", "-Tsvg")
	draw.Stdin = strings.NewReader(text)
	svg, err := draw.CombinedOutput()
	require.NoError(t, err, "%s", svg)
	assert.Contains(t, string(svg), `input a&quot;]; \N &lt;b&gt; &amp;lt;`)
}

func TestASkippedKernelHasNoRate(t *testing.T) {
	profile, err := bind(t, compile(t, choosing("x")), weft.Arrays{"x": graph.Zeros(graph.Float32, 64, 64)}, nil).Profile(t.Context(), 1)
	require.NoError(t, err)
	skipped := 0
	for _, k := range profile {
		if k.Calls == 0 {
			skipped++
			assert.Zero(t, k.GBPS()+k.GFLOPS()+k.OfLimit())
			assert.Regexp(t, fmt.Sprintf(`(?m)^%s +skipped +x, `, k.Name), profile.String())
		}
	}
	assert.Positive(t, skipped)
}

func TestAProfileLeadsWithItsSources(t *testing.T) {
	const ms = time.Millisecond
	profile := weft.Profile{
		{Source: "a", Kind: "sum", Calls: 1, Time: 2 * ms, MemoryTime: 3 * ms},
		{Source: "b", Kind: "gather", Calls: 1, Time: 6 * ms, ArithmeticTime: ms, Remarks: []string{"is slow"}},
		{Source: "b", Kind: "copy", Calls: 1, Time: 2 * ms, MemoryTime: ms},
		{Source: "c"},
	}
	assert.Regexp(t, `^share .*\n80.0% +8000.00 +25% arithmetic +2 +b, gather\n20.0% +2000.00 +100% memory +1 +a, sum\n\n.*\n  is slow\n`, profile.String())
}

func TestLongSizesGetShortNames(t *testing.T) {
	g := graph.New()
	x := ops.Input[float32](g, "x", shape.Sym("image_height"), shape.Sym("image_width")).SliceStep(1, nil, nil, 2)
	x.Exp().Mul(x.Dim(1)).Output("y")
	text := compile(t, g).Listing()[0].String()
	assert.Contains(t, text, "writes output y float32[image_height,$0]\n")
	assert.Contains(t, text, "float32($0)")
	assert.Contains(t, text, "where $0 = (image_width+1)/2\n")
	assert.Equal(t, 1, strings.Count(text, "/2"))
}

func TestAProfileCountsSegmentsAtTheirMeanLength(t *testing.T) {
	g := graph.New()
	ops.Input[float32](g, "x", 1000).ReduceSegments(ops.Add, 0, ops.Const(g, []int32{0, 10, 1000}, 3)).Output("y")
	profile, err := bind(t, compile(t, g), weft.Arrays{"x": graph.Zeros(graph.Float32, 1000)}, nil).Profile(t.Context(), 1)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, slices.MaxFunc(profile, func(a, b weft.KernelProfile) int { return a.Bytes - b.Bytes }).Bytes, 4000)
}
