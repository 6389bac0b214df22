package runtime_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
)

func compile(tb testing.TB, g *graph.Graph, options ...weft.Option) *weft.Program {
	tb.Helper()
	program, err := weft.Compile(g, options...)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, program.Close()) })
	return program
}

func bind(tb testing.TB, program *weft.Program, inputs, outputs weft.Arrays, bindings ...weft.Binding) *weft.Call {
	tb.Helper()
	call, err := program.Bind(inputs, outputs, bindings...)
	require.NoError(tb, err)
	tb.Cleanup(call.Close)
	return call
}

// runY returns the float32 output named y.
func runY(tb testing.TB, program *weft.Program, inputs weft.Arrays, bindings ...weft.Binding) []float32 {
	tb.Helper()
	outputs, err := program.Run(tb.Context(), inputs, bindings...)
	require.NoError(tb, err)
	return floats(tb, outputs["y"])
}

func floats(tb testing.TB, a graph.Array) []float32 {
	tb.Helper()
	values, err := graph.Data[float32](a)
	require.NoError(tb, err)
	return values
}

func vector(values ...float32) graph.Array { return graph.ArrayOf(values, len(values)) }

// pattern returns small integers, on which float32 arithmetic is exact.
func pattern(n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(i*7%11 - 5)
	}
	return values
}

// requireMistake checks that err is a user's mistake, and that its text matches a regular expression.
func requireMistake(tb testing.TB, err error, text string) {
	tb.Helper()
	var mistake *graph.Error
	require.ErrorAs(tb, err, &mistake)
	require.Regexp(tb, text, err.Error())
}

// mallocs returns the fewest allocations that the process made during one of a
// few calls of f, since the Go runtime makes some of its own now and then.
func mallocs(f func()) uint64 {
	fewest := ^uint64(0)
	for try := 0; try < 5 && fewest > 0; try++ {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		f()
		runtime.ReadMemStats(&after)
		fewest = min(fewest, after.Mallocs-before.Mallocs)
	}
	return fewest
}
