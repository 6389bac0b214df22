package weft_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/internal/probe"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/passes"
	"github.com/weft-tensor/weft/shape"
)

func TestOnlyLongTasksOfARunAreStoppable(t *testing.T) {
	g, state := graph.New(), graph.NewState("state", graph.Zeros(graph.Float32, 512))
	x := ops.Input[float32](g, "x", shape.Sym("batch"), 512)
	ops.Read(g, state).Add(x.Sum(0)).AssignTo(state)
	x.MatMul(ops.Input[float32](g, "w", 512, 512)).Softmax(1).CumSum(1).Sort(1).Output("y")
	_, err := weft.Compile(g, probe.Inspect(func(p *exe.Executable) {
		require.NotEmpty(t, p.Commit)
		for _, k := range slices.Concat(p.Kernels, p.Commit) {
			if k.Code != nil {
				assert.False(t, k.Stoppable, k.Loops())
			}
		}
	}))
	require.NoError(t, err)
}

func TestABrokenPassIsAFailure(t *testing.T) {
	g := graph.New()
	ops.Input[float32](g, "x", 1).Output("y")
	_, err := weft.Compile(g, weft.Passes(passes.Pass{Name: "broken", Run: func(*graph.Graph) *graph.Graph { panic("oops") }}))
	var failure *passes.Failure
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, "broken", failure.Pass)
}

func TestCompilingCanBeCancelled(t *testing.T) {
	g := graph.New()
	y := ops.Const(g, []float32{1, 4}, 2).Sqrt()
	y.Output("y")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := weft.CompileContext(ctx, g, weft.Observe(func(string, *graph.Graph) { cancel() }))
	require.ErrorIs(t, err, context.Canceled)
	_, err = weft.Eval(ctx, y)
	require.ErrorIs(t, err, context.Canceled)

	values, err := weft.Eval(t.Context(), y)
	require.NoError(t, err)
	assert.Equal(t, 2.0, values[0].At(1).Float64())
}

func TestVerifyAcceptsASizeThatTheEstimatesMakeNegative(t *testing.T) {
	g, n := graph.New(), shape.Sym("n")
	x, places := ops.Input[float32](g, "x", shape.Const(8).Sub(n), 4, 7, n), ops.Input[uint16](g, "places", n)
	sums := x.Take(1, places).Sum(2, ops.KeepDims).Minimum(ops.Input[float32](g, "least", 1, 1))
	compileTensor(t, sums.PadWith(2, 3, 0, ops.Input[float32](g, "fill")), weft.Verify())
}
