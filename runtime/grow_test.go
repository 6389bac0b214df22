package runtime_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// positives keeps what is over 0, and doubles it.
func positives() *graph.Graph {
	g := graph.New()
	x := ops.Input[float32](g, "x", shape.Sym("n"))
	x.Filter(x.Greater(0)).Mul(2).Output("y")
	x.Sum().Output("sum")
	return g
}

// ramps measures k three times, and each time needs 4*k bytes until the end. Its result is 3*k.
func ramps() *graph.Graph {
	g := graph.New()
	k, total := ops.Input[int64](g, "k"), ops.Zeros(g, graph.Int32, 1)
	var held []ops.Tensor
	for i := range 3 {
		held = append(held, ops.Ones(g, graph.Int32, k.Add(i).AsSize()).CumMax(0))
	}
	for _, x := range held {
		total = total.Add(x.Sum().Cast(graph.Int32))
	}
	total.Sub(3).Cast(graph.Float32).Output("y")
	return g
}

func countOf(k int64) weft.Arrays { return weft.Arrays{"k": graph.ArrayOf([]int64{k})} }

func TestACallFollowsSizesFromData(t *testing.T) {
	x := pattern(1000)
	call := bind(t, compile(t, positives()), weft.Arrays{"x": vector(x...)}, nil)
	require.Len(t, call.Outputs(), 1, "the shape of y is not known yet")
	for _, kept := range []int{3, 1000, 0, 500} {
		want := []float32{}
		for i := range x {
			if x[i] = float32(-i); i*7%1000 < kept {
				x[i], want = float32(i+1), append(want, float32(2*i+2))
			}
		}
		require.NoError(t, call.Run(t.Context()))
		require.Equal(t, want, floats(t, call.Outputs()["y"]))
	}
	require.Zero(t, mallocs(func() {
		for i := 0; i < len(x); i += 37 {
			x[i] = -x[i]
			require.NoError(t, call.Run(t.Context()))
		}
	}))
}

func TestTheArenaGrowsInTheRunThatNeedsIt(t *testing.T) {
	k := []int64{10}
	call := bind(t, compile(t, ramps()), weft.Arrays{"k": graph.ArrayOf(k)}, nil)
	for _, size := range []int64{10, 1 << 20, 5} {
		k[0] = size
		require.NoError(t, call.Run(t.Context()))
		require.Zero(t, testing.AllocsPerRun(1, func() { require.NoError(t, call.Run(t.Context())) }))
		require.Equal(t, []float32{float32(3 * size)}, floats(t, call.Outputs()["y"]))
	}
}

func TestAGivenOutputIsRoomForASizeFromData(t *testing.T) {
	program, inputs := compile(t, positives()), weft.Arrays{"x": vector(1, -2, 3, -4)}
	shapes, err := program.OutputShapes(inputs)
	require.NoError(t, err)
	require.Equal(t, map[string][]int{"y": {-1}, "sum": nil}, shapes)

	room := []float32{9, 9, 9}
	outputs, err := program.RunInto(t.Context(), inputs, weft.Arrays{"y": vector(room...)})
	require.NoError(t, err)
	require.Equal(t, []float32{2, 6}, floats(t, outputs["y"]))
	require.Equal(t, []float32{2, 6, 9}, room)

	_, err = program.RunInto(t.Context(), inputs, weft.Arrays{"y": vector(0)})
	requireMistake(t, err, `output "y" is float32\[2\] in this run, and the float32\[1\] given for it is too small \(#1 is 2 from the data at grow_test.go:\d+\)`)
	_, err = program.RunInto(t.Context(), inputs, weft.Arrays{"y": inputs["x"]})
	requireMistake(t, err, "cannot overlap an input")
	_, err = program.RunInto(t.Context(), inputs, weft.Arrays{"y": graph.Strided(make([]float32, 8), 0, []int{4}, []int{2})})
	requireMistake(t, err, "must be contiguous")
	_, err = program.Run(t.Context(), inputs, weft.Size("#1", 2))
	requireMistake(t, err, "a run computes it")

	call := bind(t, program, inputs, nil)
	for _, want := range [][]float32{{2, 6}, {4, 12}, {8, 24}} {
		require.NoError(t, call.Run(t.Context()))
		y := call.Outputs()["y"]
		require.Equal(t, want, floats(t, y))
		require.NoError(t, call.Rebind(weft.Arrays{"x": y}, nil))
	}
}

func TestBadSizesFromDataChangeNoState(t *testing.T) {
	g := graph.New()
	k, runs := ops.Input[int64](g, "k").AsSize(), graph.NewState("runs", vector(0))
	ops.Read(g, runs).Add(1).AssignTo(runs)
	ops.Arange(g, graph.Float32, k).Reshape(-1, 2).CumSum(0).Output("y")
	program := compile(t, g, weft.MemoryLimit(1<<20))

	_, err := program.Run(t.Context(), countOf(-2))
	requireMistake(t, err, `grow_test.go:\d+: AsSize: the data give a size of -2, which is negative`)
	_, err = program.Run(t.Context(), countOf(3))
	requireMistake(t, err, `grow_test.go:\d+: Reshape: sizes must satisfy .* \(#1 is 3 from the data at grow_test.go:\d+\)`)
	for _, huge := range []int64{1 << 18, 1 << 30, 1 << 40, 1 << 61, 1<<63 - 2} {
		var limit *weft.LimitError
		_, err = program.Run(t.Context(), countOf(huge))
		require.ErrorAs(t, err, &limit, huge)
	}
	require.Equal(t, []float32{0, 1, 2, 4}, runY(t, program, countOf(4)))
	require.Equal(t, []float32{1}, floats(t, runs.Get()))
}

func TestAStateGrowsByASizeFromData(t *testing.T) {
	g := graph.New()
	x, kept := ops.Input[float32](g, "x", 3), graph.NewGrowingState("kept", graph.Float32, shape.Shape{shape.Bounded("length", 4)})
	x.Filter(x.Greater(0)).AppendTo(kept).Output("y")
	program := compile(t, g)
	require.Equal(t, []float32{1, 3}, runY(t, program, weft.Arrays{"x": vector(1, -2, 3)}))
	_, err := program.Run(t.Context(), weft.Arrays{"x": vector(4, 5, 6)})
	requireMistake(t, err, "sizes must satisfy")
	require.Equal(t, []float32{1, 3, 7}, runY(t, program, weft.Arrays{"x": vector(0, 0, 7)}))
}

// Each run fits the limit alone, and any two would wait for each other if they kept their first buffers.
func TestRunsThatMustGrowTakeTurns(t *testing.T) {
	const k = 1 << 16
	program := compile(t, ramps(), weft.MemoryLimit(14*k))
	var runs errgroup.Group
	for i := range 4 {
		runs.Go(func() error {
			for size := int64(k / 4); size <= k; size += k / 8 {
				outputs, err := program.Run(t.Context(), countOf(size+int64(i)))
				if err != nil {
					return err
				}
				require.Equal(t, []float32{float32(3 * (size + int64(i)))}, floats(t, outputs["y"]))
			}
			return nil
		})
	}
	require.NoError(t, runs.Wait())
}

func TestAChainOfFiltersReusesItsMemory(t *testing.T) {
	const n = 1 << 14
	g := graph.New()
	x := ops.Input[float32](g, "x", n)
	for i := range 16 {
		x = x.Filter(x.Greater(i))
	}
	x.Output("y")
	values := slices.Repeat([]float32{20}, n)
	values[5] = 7
	require.Equal(t, slices.Repeat([]float32{20}, n-1), runY(t, compile(t, g, weft.MemoryLimit(80*n)), weft.Arrays{"x": vector(values...)}))
}

func TestSizesFromDataInLoopsAndBranches(t *testing.T) {
	g := graph.New()
	x := ops.Input[float32](g, "x", shape.Sym("n"))
	kept := ops.If(x.Sum().Greater(0), func() ops.Tensor { return x.Filter(x.Greater(0)) }, x.Abs)
	_, y := ops.Scan(0, kept, kept, func(c, least ops.Tensor) (ops.Tensor, ops.Tensor) {
		rest := c.Filter(c.GreaterEqual(least))
		return c.Flip().Add(1), rest.Sort(0).At(0, 0).Add(rest.Mul(10).Sum())
	})
	y.Output("y")
	program := compile(t, g)
	require.Empty(t, runY(t, program, weft.Arrays{"x": vector()}))
	require.Equal(t, []float32{81, 94, 115}, runY(t, program, weft.Arrays{"x": vector(1, -2, 3, 4)}))
	require.Equal(t, []float32{33, 62}, runY(t, program, weft.Arrays{"x": vector(-3, 1)}))
}

func TestDumpsShowSizesFromData(t *testing.T) {
	program := compile(t, positives())
	require.Regexp(t, `measure t\d+ as #1\n`, program.String())
	plan, err := program.BufferPlan(weft.Arrays{"x": vector(1, 2)})
	require.NoError(t, err)
	require.Regexp(t, `t\d+ +\? +\? +\d+-\d+`, plan.String())
}

func TestASizeCannotLeaveItsLoop(t *testing.T) {
	g := graph.New()
	var leaked shape.Dim
	ops.For(2, ops.Input[int64](g, "k"), func(_, k ops.Tensor) ops.Tensor {
		leaked = k.AsSize()
		return k.Add(leaked)
	}).Output("k2")
	ops.Zeros(g, graph.Int8, leaked).Output("y")
	_, err := weft.Compile(g)
	requireMistake(t, err, "has one only inside a loop")
}
