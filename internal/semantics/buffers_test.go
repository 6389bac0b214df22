package semantics

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/probe"
	"github.com/weft-tensor/weft/ops"
)

func atEverySize(t *testing.T, test func(t *testing.T, target string, n int)) {
	for _, n := range []int{5, 37, 4 * many()} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			onEveryTarget(t, func(t *testing.T, target string) { test(t, target, n) })
		})
	}
}

func TestResultsOutliveLaterRuns(t *testing.T) {
	atEverySize(t, func(t *testing.T, target string, n int) {
		g := graph.New()
		ops.Input[float32](g, "x", n).Mul(10).Output("y")
		program := compile(t, g, target)
		var results []graph.Array
		for run := range 3 {
			out, err := program.Run(t.Context(), weft.Arrays{"x": filled(float64(run), n).array(graph.Float32)})
			require.NoError(t, err)
			results = append(results, out["y"])
		}
		require.NoError(t, program.Close())
		for run, y := range results {
			filled(float64(10*run), n).matches(t, y, 0, fmt.Sprint("run ", run))
		}
	})
}

func TestShiftingAWindowIntoItself(t *testing.T) {
	atEverySize(t, func(t *testing.T, target string, n int) {
		start, fresh := counting(1<<20, n), vector(-1, -2, -3)
		state := graph.NewState("s", start.array(graph.Float32))
		g := graph.New()
		shift := func(s ops.Tensor) ops.Tensor {
			return ops.Concat(0, s.Slice(0, 3, nil), ops.ConstOf(g, fresh.array(graph.Float32)))
		}
		shift(ops.Input[float32](g, "s", n)).Output("s")
		shift(ops.Read(g, state)).AssignTo(state)
		program := compile(t, g, target, probe.Threaded())

		passedBack, inPlace := weft.Arrays{"s": start.array(graph.Float32)}, weft.Arrays{"s": start.array(graph.Float32)}
		call, err := program.Bind(inPlace, inPlace, weft.Use(state, state.Clone()))
		require.NoError(t, err)
		defer call.Close()
		for want, run := start, 0; run < 3; run++ {
			want = vector(slices.Concat(want.values[3:], fresh.values)...)
			passedBack, err = program.Run(t.Context(), passedBack)
			require.NoError(t, err)
			require.NoError(t, call.Run(t.Context()))
			want.matches(t, passedBack["s"], 0, "passed back")
			want.matches(t, inPlace["s"], 0, "written over its input")
			want.matches(t, state.Get(), 0, "as a state")
		}
	})
}

func TestOutputsThatNeedNoComputing(t *testing.T) {
	for _, n := range []int{2, 37, many() / 3} {
		check(t, fmt.Sprint(n), func(tr *trial) {
			a := counting(1000, 3, n)
			given := fenced(tr, a.array(graph.Float32))
			x := tr.givenArray(given)
			tr.expect(x, a)
			tr.expect(x, a)
			tr.expect(x.Flatten(), a.as(3*n))
			tr.expect(x.Transpose(), a.permuted(1, 0))
			tr.expect(ops.ConstOf(tr.g, given), a)
			tr.expect(ops.Full(tr.g, graph.Float32, 1.5, n), filled(1.5, n))
			twice := x.Neg().Contiguous().Neg()
			tr.expect(twice, a)
			tr.expect(twice, a)
			tr.Cleanup(func() { a.matches(tr, given, 0, "the input afterwards") })
		})
	}
	atEverySize(t, func(t *testing.T, target string, n int) {
		g := graph.New()
		ops.Input[float32](g, "x", n).Output("same").Output("again")
		ops.ConstOf(g, filled(3, n).array(graph.Float32)).Output("constant")
		program, inputs := compile(t, g, target), weft.Arrays{"x": filled(3, n).array(graph.Float32)}
		for range 2 { // the caller owns each output, so clearing one changes nothing else
			out, err := program.Run(t.Context(), inputs)
			require.NoError(t, err)
			for name, y := range out {
				filled(3, n).matches(t, y, 0, name)
				clear(y.Bytes())
			}
		}
	})
}

// Every trial runs in an arena that is full of NaN. This one has much to keep there.
func TestAPoisonedArenaChangesNothing(t *testing.T) {
	for _, n := range []int{3, 37, 70} {
		check(t, fmt.Sprint(n), func(tr *trial) {
			a := counting(3, n, n)
			x := tr.given(a)
			y := x.Pad(1, 0, 2).Contiguous().MatMul(x.Pad(0, 0, 2).Contiguous()).MatMul(x)
			tr.expect(y, matrixProduct(matrixProduct(a, a), a))
		})
	}
}

func TestEqualParametersAreNotMerged(t *testing.T) {
	atEverySize(t, func(t *testing.T, target string, n int) {
		p, q := graph.NewState("p", filled(1.5, n).array(graph.Float32)), graph.NewState("q", filled(1.5, n).array(graph.Float32))
		tr := newTrial(t)
		tr.expect(ops.Read(tr.g, p).Mul(2).Add(ops.Read(tr.g, q).Mul(5)), filled(10.5, n))
		program := compile(t, tr.g, target)
		for _, want := range []float64{10.5, 3} {
			out, err := program.Run(t.Context(), nil)
			require.NoError(t, err)
			filled(want, n).matches(t, out["y0"], 0, "2p+5q")
			q.Reset()
		}
	})
}
