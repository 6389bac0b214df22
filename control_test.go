package weft_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func compileTensor(t *testing.T, y ops.Tensor, options ...weft.Option) *weft.Program {
	t.Helper()
	program, err := weft.Compile(y.Output("y").Graph(), options...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, program.Close()) })
	return program
}

func withX(values ...float32) weft.Arrays {
	return weft.Arrays{"x": graph.ArrayOf(values, len(values))}
}

func vectorInput() ops.Tensor { return ops.Input[float32](graph.New(), "x", shape.Sym("n")) }

// rolled makes every element of a step depend on another's, so that the runtime must repeat it.
func rolled(x ops.Tensor) ops.Tensor { return x.Flip().Add(1) }

func TestAnEndlessLoopIsCancelled(t *testing.T) {
	for name, step := range map[string]func(ops.Tensor) ops.Tensor{"apart": ops.Tensor.Abs, "together": rolled} {
		program := compileTensor(t, ops.While(vectorInput(), func(x ops.Tensor) ops.Tensor { return x.Greater(0) }, step))
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		_, err := program.Run(ctx, withX(1, 2, 3))
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded, name)
		outputs, err := program.Run(t.Context(), withX(-1, -2))
		require.NoError(t, err)
		assert.Equal(t, graph.ArrayOf([]float32{-1, -2}).String(), outputs["y"].String(), name)
	}
}

func TestEvalInALoopTakesOnlyWhatNoStepChanges(t *testing.T) {
	start := ops.Ones(graph.New(), graph.Float32, 2)
	ops.For(3, start, func(_, x ops.Tensor) ops.Tensor {
		_, err := weft.Eval(t.Context(), x.Exp())
		assert.Regexp(t, `^control_test.go:\d+: Eval: a tensor that changes with a loop's steps`, err)
		values, err := weft.Eval(t.Context(), start.Sum())
		require.NoError(t, err)
		assert.Equal(t, "2", values[0].Item(0).String())
		return x
	})
	require.NoError(t, start.Err())
}

func TestALoopAllocatesNothingAndIsProfiled(t *testing.T) {
	x := vectorInput()
	y := ops.For(shape.Sym("steps"), x, func(i, x ops.Tensor) ops.Tensor {
		return ops.If(i.Less(2), x.Neg, func() ops.Tensor { return rolled(x) })
	})
	program := compileTensor(t, y)
	call, err := program.Bind(withX(1, 2), nil, weft.Size("steps", 7))
	require.NoError(t, err)
	defer call.Close()
	assert.Zero(t, testing.AllocsPerRun(5, func() { err = call.Run(t.Context()) }))
	require.NoError(t, err)
	assert.Equal(t, graph.ArrayOf([]float32{7, 6}).String(), call.Outputs()["y"].String())

	profile, err := call.Profile(t.Context(), 2)
	require.NoError(t, err)
	var calls []int
	for _, k := range profile {
		calls = append(calls, k.Calls)
	}
	assert.Equal(t, []int{1, 7, 2, 5, 1}, slices.Compact(calls))
	assert.Regexp(t, `in loop step#1 < steps.*\n\s*in unless `, program.String())
}

func TestOnlyTheStepsAndSidesThatAreTakenCanFail(t *testing.T) {
	x := vectorInput()
	steps := shape.Sym("steps")
	y := ops.For(steps, x.Sum(), func(i, total ops.Tensor) ops.Tensor { return total.Add(x.At(0, i)) })
	program := compileTensor(t, ops.If(y.Less(0), func() ops.Tensor { return x.Reshape(2, 2).At(0, 1).Sum() }, y.Neg))
	for _, c := range []struct {
		x     weft.Arrays
		steps int
		want  string
	}{
		{withX(), 0, "-0"},
		{withX(1, 2, 3), 2, "-9"},
		{withX(-9, 0, 3, 4), 1, "7"},
		{withX(1, 2, 3), 4, `control_test.go:\d+: At: index 3 is out of range for size 3`},
		{withX(-1, -2, -3), 1, `control_test.go:\d+: Reshape: sizes must satisfy n == 4`},
	} {
		if outputs, err := program.Run(t.Context(), c.x, weft.Size("steps", c.steps)); err != nil {
			assert.Regexp(t, "^"+c.want, err)
		} else {
			assert.Equal(t, c.want, outputs["y"].Item(0).String())
		}
	}
}

func TestCheckFiniteLooksInsideALoop(t *testing.T) {
	program := compileTensor(t, ops.For(5, vectorInput(), func(_, x ops.Tensor) ops.Tensor { return x.Log() }), weft.CheckFinite())
	_, err := program.Run(t.Context(), withX(1e30, 2))
	assert.Regexp(t, `control_test.go:\d+: Log: log\(-0.36\d+\) gives NaN at index \[1\]`, err)
}

func TestACarriedTensorIsUpdatedInPlace(t *testing.T) {
	const rows, width = 1 << 10, 64
	g := graph.New()
	first := ops.Input[float32](g, "x", width)
	table := ops.For(rows, ops.Zeros(g, graph.Float32, rows, width), func(i, table ops.Tensor) ops.Tensor {
		return ops.If(i.Equal(0),
			func() ops.Tensor { return table.PutAt(0, i, first) },
			func() ops.Tensor { return table.PutAt(0, i, table.At(0, i.Sub(1)).Add(1)) })
	})
	program := compileTensor(t, table.At(0, -1).Sum())
	inputs := withX(make([]float32, width)...)
	plan, err := program.BufferPlan(inputs)
	require.NoError(t, err)
	assert.Less(t, plan.Arena, rows*width*4*3/2)
	outputs, err := program.Run(t.Context(), inputs)
	require.NoError(t, err)
	assert.Equal(t, float64((rows-1)*width), outputs["y"].Item(0).Float64())
}

func TestAStackKeepsToTheMemoryLimitAndACountCostsNothing(t *testing.T) {
	x := vectorInput()
	_, stack := ops.Scan(0, x, ops.Arange(x.Graph(), graph.Int64, shape.Sym("steps")), func(x, _ ops.Tensor) (ops.Tensor, ops.Tensor) { return rolled(x), x })
	_, err := compileTensor(t, stack, weft.MemoryLimit(1<<20)).Run(t.Context(), withX(1, 2), weft.Size("steps", 1<<20))
	assert.ErrorAs(t, err, new(*weft.LimitError))

	long := ops.For(shape.MaxElements, vectorInput(), func(i, x ops.Tensor) ops.Tensor { return x.Add(i.Cast(graph.Float32).Sin()) })
	plan, err := compileTensor(t, long, weft.MemoryLimit(1<<20)).BufferPlan(withX(1, 2))
	require.NoError(t, err)
	assert.Less(t, plan.Arena, 1024)
}

func TestBodiesShareOneCopyOfAWeight(t *testing.T) {
	const side = 256
	g := graph.New()
	x, w := ops.Input[float32](g, "x", 1, side), ops.Const(g, make([]float32, side*side), side, side)
	layer := func(_, x ops.Tensor) ops.Tensor { return x.MatMul(w).Tanh() }
	y := ops.If(x.Sum().Less(0), func() ops.Tensor { return ops.For(3, x, layer) }, func() ops.Tensor { return layer(x, x) })
	plan, err := compileTensor(t, y).BufferPlan(nil)
	require.NoError(t, err)
	assert.Equal(t, side*side*4, plan.Weights)
}

func TestASideThatOnlyPassesOnWhatIsCarriedChecksItsSizes(t *testing.T) {
	g, n := graph.New(), shape.Sym("n")
	x, skips := ops.Input[float32](g, "x", n), ops.Input[bool](g, "skips")
	program := compileTensor(t, ops.For(3, x, func(_, carried ops.Tensor) ops.Tensor {
		return ops.If(skips,
			func() ops.Tensor {
				return carried.Require(shape.Condition{A: n, B: shape.Const(2)}, "x must be a pair")
			},
			func() ops.Tensor { return carried.Add(1) })
	}))
	run := func(skips bool, x ...float32) (graph.Array, error) {
		out, err := program.Run(t.Context(), weft.Arrays{"x": graph.ArrayOf(x, len(x)), "skips": graph.ArrayOf([]bool{skips})})
		return out["y"], err
	}

	_, err := run(true, 1, 2, 3)
	require.ErrorContains(t, err, "n == 2")
	y, err := run(true, 1, 2)
	require.NoError(t, err)
	assert.Equal(t, graph.ArrayOf([]float32{1, 2}, 2).Bytes(), y.Bytes())
	y, err = run(false, 1, 2, 3)
	require.NoError(t, err)
	assert.Equal(t, graph.ArrayOf([]float32{4, 5, 6}, 3).Bytes(), y.Bytes())
}

func TestASideThatEveryStepTakesChecksItsSizes(t *testing.T) {
	g, n := graph.New(), shape.Sym("n")
	always := ops.Const(g, []bool{true})
	program := compileTensor(t, ops.For(3, ops.Input[float32](g, "x", n), func(_, carried ops.Tensor) ops.Tensor {
		return ops.If(always, func() ops.Tensor { return carried.Require(shape.Condition{A: n, B: shape.Const(2)}, "x must be a pair").Add(1) }, carried.Neg)
	}))

	_, err := program.Run(t.Context(), weft.Arrays{"x": graph.Zeros(graph.Float32, 3)})
	require.ErrorContains(t, err, "n == 2")
	out, err := program.Run(t.Context(), weft.Arrays{"x": graph.Zeros(graph.Float32, 2)})
	require.NoError(t, err)
	assert.Equal(t, graph.ArrayOf([]float32{3, 3}, 2).Bytes(), out["y"].Bytes())
}
