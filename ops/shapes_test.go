package ops_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/reference"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func TestShapeRules(t *testing.T) {
	g := graph.New()
	of := func(dims ...any) ops.Tensor { return ops.Zeros(g, f32, dims...) }
	for i, e := range []example{
		{of(3).MatMul(of(3)), "[]"},
		{of(2, 3).MatMul(of(3)), "[2]"},
		{of(3).MatMul(of(5, 3, 4)), "[5,4]"},
		{of(7, 1, 2, 3).MatMul(of(5, 3, 4)), "[7,5,2,4]"},
		{of(1, 1).MatMul(of(1, 1)), "[1,1]"},
		{of(0, 4).Mul(of(1, 4)), "[0,4]"},
		{of(2, 3, 4).Transpose(), "[4,3,2]"},
		{of(2, 3, 4).Permute(-1, 0, 1), "[4,2,3]"},
		{of(2, 3, 4).SwapAxes(0, -2), "[3,2,4]"},
		{of(1, 3, 1).Squeeze(), "[3]"},
		{of(1, 3, 1).Squeeze(-1), "[1,3]"},
		{of(3).Unsqueeze(-1, 0), "[1,3,1]"},
		{of().Flatten(), "[1]"},
		{of(n, 3, 4).Flatten(1), "[n,12]"},
		{of(n, 3, 4).Flatten(0, 1), "[3*n,4]"},
		{of(n, 12).Unflatten(1, -1, 4), "[n,3,4]"},
		{of(n, m, 6).Reshape(n, -1, 2), "[n,3*m,2]"},
		{of(n, 1).Expand(2, -1, m), "[2,n,m]"},
		{ops.Concat(0, of(n), of(n)).Pad(0, 1, 0), "[2*n+1]"},
		{of(n).Pad(0, 1, 1).Windows(0, 3, 1, 1), "[n,3]"},
		{of(n).Roll(0, 1), "[n]"},
		{of(n.Plus(2)).Slice(0, 1, -1), "[n]"},
		{of(100).Narrow(0, m, n), "[n]"},
		{of(n.Times(3)).Chunk(0, 3)[1], "[n]"},
		{of(n, 5).Take(0, of(m, 2).Cast(i32)), "[m,2,5]"},
	} {
		require.NoError(t, e.got.Err(), "example %d", i)
		assert.Equal(t, e.want, e.got.Shape().String(), "example %d", i)
	}
}

// pythonSlice walks as Python's range(*slice(start, stop, step).indices(length)) does, counting from 1.
func pythonSlice(length int, start, stop any, step int) []float64 {
	low, high := 0, length
	if step < 0 {
		low, high = -1, length-1
	}
	place := func(bound any, atLow bool) int {
		switch i, given := bound.(int); {
		case given && i < 0:
			return max(i+length, low)
		case given:
			return min(i, high)
		case atLow:
			return low
		}
		return high
	}
	values := []float64{}
	for i, end := place(start, step > 0), place(stop, step < 0); (end-i)*step > 0; i += step {
		values = append(values, float64(i+1))
	}
	return values
}

func TestSlicesClampAsPythonsDo(t *testing.T) {
	for _, bounds := range tuples[any](2, nil, math.MinInt, -5, -2, -1, 0, 1, 3, 5, math.MaxInt) {
		for _, step := range []int{-3, -1, 1, 2} {
			for length := range 5 {
				for _, size := range []any{length, n, shape.Bounded("n", 4)} {
					sliced := count(graph.New(), size).SliceStep(0, bounds[0], bounds[1], step)
					got := numbers(evalIn(t, reference.Env{Sizes: sizes{"n": length}}, sliced))
					require.Equal(t, pythonSlice(length, bounds[0], bounds[1], step), got, "%v by %d of %v = %d", bounds, step, size, length)
				}
			}
		}
	}
}

func TestStridesPickWhatTheArrayHolds(t *testing.T) {
	data := make([]int32, 100)
	for i := range data {
		data[i] = int32(i)
	}
	for _, strides := range tuples(3, -7, -1, 0, 1, 2, 7) {
		a := graph.Strided(data, 50, []int{2, 4, 3}, strides)
		require.Equal(t, text(reference.FromArray(a.Clone())), text(eval(t, ops.ConstOf(graph.New(), a))), "strides %v", strides)
	}
}

func TestConditionsOnSymbolsAreLeftToTheRun(t *testing.T) {
	for want, build := range map[string]func(x ops.Tensor) ops.Tensor{
		"1 <= n": func(x ops.Tensor) ops.Tensor { return x.ArgMax() },
		"n == 1": func(x ops.Tensor) ops.Tensor { return x.MatMul(x.Sum(ops.KeepDims)) },
		"3 <= n": func(x ops.Tensor) ops.Tensor { return x.PadReflect(0, 2, 0) },
	} {
		g := graph.New()
		require.NoError(t, build(ops.Input[float32](g, "x", n)).Err())
		require.Len(t, g.Requirements, 1)
		assert.Equal(t, want, g.Requirements[0].String())
	}
}

// primitives lists the ops that x needs, sources and views left out.
func primitives(x ops.Tensor) (list []graph.Op) {
	for _, node := range x.Graph().Select(graph.Site{}, x.Node()).All() {
		if !node.Op.IsSource() && !node.Op.IsView() {
			list = append(list, node.Op)
		}
	}
	return list
}

func TestCompositionsHaveTheFormsThatCompileWell(t *testing.T) {
	g := graph.New()
	x := ops.Input[float32](g, "x", 4, 4)
	assert.Equal(t, []graph.Op{graph.Mul, graph.Reduce}, primitives(x.MatMul(x)))
	assert.Equal(t, []graph.Op{graph.Mul, graph.Reduce}, primitives(ops.Einsum("ij,kj->ki", x, x)))
	assert.Equal(t, []graph.Op{graph.Reduce, graph.Detach, graph.Sub, graph.Exp, graph.Reduce, graph.Div}, primitives(x.Softmax(1)))
	assert.Equal(t, []graph.Op{graph.LessEqual, graph.Select}, primitives(x.Tril(0)))
	assert.Equal(t, i32, x.ArgMax(0, ops.KeepDims).Node().Args[0].DType)
	assert.False(t, slices.ContainsFunc(g.All(), func(node *graph.Node) bool { return node.Op == graph.Expand }))
	assert.Empty(t, primitives(x.PadEdge(0, 1, 2).PadReflect(1, 2, 1).Roll(0, 1).Tile(2, 2).Diagonal(0, 1)))
}

func TestStackOfManyIsOneConcat(t *testing.T) {
	g := graph.New()
	stacked := ops.Stack(0, slices.Repeat([]ops.Tensor{ops.Input[float32](g, "x", 3)}, 10000)...)
	assert.Equal(t, "float32[10000,3]", stacked.String())
	assert.Len(t, stacked.Node().Args, 10000)
	assert.Len(t, g.All(), 10002)
}
