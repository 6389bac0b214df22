package ops_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/reference"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// These tests run compositions on the reference evaluator, so a failure is never the compiler's.

const f32, f64, i32 = graph.Float32, graph.Float64, graph.Int32

var n, m = shape.Sym("n"), shape.Sym("m")

type sizes = map[string]int

func evalIn(t testing.TB, env reference.Env, x ops.Tensor) *reference.Tensor {
	t.Helper()
	require.NoError(t, x.Err())
	g := x.Graph().Select(graph.Site{}, x.Node())
	require.NoError(t, g.Verify())
	values, err := reference.Eval(g, env)
	require.NoError(t, err)
	for _, r := range x.Graph().Requirements {
		require.True(t, env.Satisfies(shape.Conditions{r.Condition}), "%v", r.Condition)
	}
	return values.Of(g.Outputs()[0].Node)
}

func eval(t testing.TB, x ops.Tensor) *reference.Tensor {
	t.Helper()
	return evalIn(t, reference.Env{}, x)
}

func numbers(x *reference.Tensor) []float64 {
	values := make([]float64, x.Len())
	for i := range values {
		values[i] = x.At(i).Float64()
	}
	return values
}

// text prints a result as "int32[2,2] 1 2 3 4".
func text(x *reference.Tensor) string {
	words := []string{fmt.Sprint(x.DType, shape.Of(x.Shape...))}
	words[0] = strings.ReplaceAll(words[0], " ", "")
	for i := range x.Len() {
		words = append(words, x.At(i).String())
	}
	return strings.Join(words, " ")
}

// count returns float32 1, 2, 3 and so on, in a shape.
func count(g *graph.Graph, dims ...any) ops.Tensor {
	like := ops.Zeros(g, f32, dims...)
	return ops.Arange(g, f32, like.Size()).Add(1).Reshape(dims...)
}

func vector[T graph.Element](g *graph.Graph, values ...T) ops.Tensor {
	return ops.Const(g, values, len(values))
}

// tuples returns every list of some length drawn from values.
func tuples[T any](length int, values ...T) [][]T {
	all := [][]T{{}}
	for range length {
		var longer [][]T
		for _, tuple := range all {
			for _, v := range values {
				longer = append(longer, append(slices.Clone(tuple), v))
			}
		}
		all = longer
	}
	return all
}
