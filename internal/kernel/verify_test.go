package kernel_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func stagesOf(plan *kernel.Plan) (stages []*kernel.Stage) {
	for _, k := range plan.Kernels {
		stages = append(stages, k.Stages...)
	}
	return stages
}

// Each case breaks a sound plan in one way, at constant sizes and at symbolic ones.
func TestTheVerifierCatchesMutations(t *testing.T) {
	last := func(p *kernel.Plan) *kernel.Stage { stages := stagesOf(p); return stages[len(stages)-1] }
	shift := func(axis, by int) func(*kernel.Plan) {
		return func(p *kernel.Plan) { index := last(p).Loads()[0].Index; index[axis] = index[axis].Plus(by) }
	}
	unguard := func(which int) func(*kernel.Plan) {
		return func(p *kernel.Plan) { load := last(p).Loads()[0]; load.Guards = load.Guards[which : which+1] }
	}
	windows := func(x tensor) tensor { return x.Windows(0, 5, 2, 1).Sum(-1) }
	padded := func(x tensor) tensor { return x.Pad(0, 2, 2).Windows(0, 5, 1, 1).Sum(-1) }
	joined := func(x tensor) tensor { return ops.Concat(0, x, x.Exp(), x.Neg(), x.Abs(), x.Sin()) }
	softmax := func(x tensor) tensor { return x.Softmax(1) }
	for name, test := range map[string]struct {
		formula func(x tensor) tensor
		mutate  func(*kernel.Plan)
		want    string
	}{
		"one past the end":         {tensor.Exp, shift(1, 1), "out of range"},
		"one before the start":     {tensor.Exp, shift(0, -1), "out of range"},
		"a reversal is off by one": {func(x tensor) tensor { return x.Flip(0) }, shift(0, 1), "out of range"},
		"a window overhangs":       {windows, shift(0, 1), "out of range"},
		"a pad's end is open":      {padded, unguard(0), "out of range"},
		"a pad's start is open":    {padded, unguard(1), "out of range"},
		"a store overruns":         {joined, func(p *kernel.Plan) { last(p).Store.Index[0] = last(p).Store.Index[0].Plus(1) }, "the store to"},
		"a part is misplaced":      {joined, func(p *kernel.Plan) { last(p).Store.Index[0] = last(p).Store.Index[0].Plus(-1) }, "nothing stores"},
		"a part is lost":           {joined, func(p *kernel.Plan) { p.Kernels[0].Stages = p.Kernels[0].Stages[1:] }, "nothing stores"},
		"stages change places":     {softmax, func(p *kernel.Plan) { slices.Reverse(p.Kernels[0].Stages) }, "too early"},
		"tasks share a row":        {softmax, func(p *kernel.Plan) { p.Kernels[0].Stages[1].Loads()[1].Index[0] = shape.Const(0) }, "another may use"},
		"a loop is lost":           {tensor.Exp, func(p *kernel.Plan) { last(p).Loops, p.Kernels[0].Shared = last(p).Loops[1:], nil }, "no loop runs over"},
		"iterations collide":       {tensor.Exp, func(p *kernel.Plan) { last(p).Store.Index[1] = shape.Const(0) }, "one place"},
		"a hole is left":           {tensor.Exp, func(p *kernel.Plan) { last(p).Value.Args[0] = &kernel.Expr{} }, "missing"},
		"a clamp is lost": {func(x tensor) tensor { return x.Take(0, ops.Input[int32](x.Graph(), "at", 9)) }, func(p *kernel.Plan) {
			for _, s := range stagesOf(p) {
				for _, e := range s.Exprs() {
					if e.Is(graph.Min) {
						e.Op = graph.Max
					}
				}
			}
		}, "nothing clamps"},
	} {
		for _, rows := range []shape.Dim{shape.Const(1001), shape.Sym("n")} {
			t.Run(name+"/"+rows.String(), func(t *testing.T) {
				plan := planOf(t, test.formula(ops.Input[float32](graph.New(), "x", rows, 300)))
				require.NoError(t, kernel.NewVerifier(plan.Requirements).Plan(plan))
				test.mutate(plan)
				assert.ErrorContains(t, kernel.NewVerifier(plan.Requirements).Plan(plan), test.want)
			})
		}
	}
}

// The search finds the one bad element among a million, where no end of a range would show it.
func TestTheVerifierFindsALoneFault(t *testing.T) {
	i := shape.Var(0, shape.Const(1_000_000))
	read := func(size int) error {
		from := &kernel.Buffer{Place: kernel.Input, DType: graph.Float32, Shape: shape.Of(size)}
		return kernel.NewVerifier(nil).Stage(&kernel.Stage{
			Loops: []shape.Dim{i},
			Store: kernel.Access{Buffer: kernel.BufferOver(graph.Float32, []shape.Dim{i}), Index: shape.Index{i}},
			Value: kernel.Access{Buffer: from, Index: shape.Index{i.Mod(shape.Const(700_001))}}.Expr(),
		})
	}
	assert.NoError(t, read(700_001))
	assert.ErrorContains(t, read(700_000), "i0 = 700000")
}

func TestTheVerifierTrustsOnlyWhatARunChecks(t *testing.T) {
	g := graph.New()
	plan := planOf(t, ops.Input[float32](g, "x", shape.Sym("n")).Add(ops.Input[float32](g, "w", shape.Sym("m"))))
	v := kernel.NewVerifier(plan.Requirements)
	assert.NoError(t, v.Plan(plan))
	assert.Zero(t, v.Sampled(), "n == m is enough for a proof")
	assert.ErrorContains(t, kernel.NewVerifier(nil).Plan(plan), "out of range")
}
