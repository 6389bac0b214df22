package ops_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/reference"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

// An example is a tensor and the text of its value.
type example struct {
	got  ops.Tensor
	want string
}

func check(t *testing.T, symbols sizes, examples []example) {
	t.Helper()
	for i, e := range examples {
		assert.Equal(t, e.want, text(evalIn(t, reference.Env{Sizes: symbols}, e.got)), "example %d", i)
	}
}

func TestSources(t *testing.T) {
	g := graph.New()
	data := []uint8{1, 2, 3, 4, 5, 6, 7, 8}
	check(t, sizes{"n": 3}, []example{
		{ops.Full(g, graph.Uint64, uint64(math.MaxUint64)), "uint64[] 18446744073709551615"},
		{ops.Full(g, graph.Int8, -128.0, 2), "int8[2] -128 -128"},
		{ops.Full(g, f32, graph.NewF16(1.5), []int{1}, shape.Of(2)), "float32[1,2] 1.5 1.5"},
		{ops.Full(g, i32, n.Times(2), n), "int32[3] 6 6 6"},
		{ops.Ones(g, graph.Bool, 2), "bool[2] true true"},
		{ops.Arange(g, i32, 7, 0, -3), "int32[3] 7 4 1"},
		{ops.Arange(g, i32, -2), "int32[0]"},
		{ops.Arange(g, graph.Uint8, 256).At(0, -1), "uint8[] 255"},
		{ops.Arange(g, f32, n, n.Times(2)), "float32[3] 3 4 5"},
		{ops.Arange(g, f32, 0, 1, 0.25), "float32[4] 0 0.25 0.5 0.75"},
		{ops.Linspace(g, f64, 0, 1, n), "float64[3] 0 0.5 1"},
		{ops.Linspace(g, f64, 2, 5, 1), "float64[1] 2"},
		{ops.Eye(g, i32, 2, n), "int32[2,3] 1 0 0 0 1 0"},
		{ops.Tri(g, 2, n, n.Plus(-2)), "bool[2,3] true true false true true true"},
		{ops.ConstOf(g, graph.Strided(data, 0, []int{1, 2, 4, 1}, []int{8, 1, 2, 2})).Reshape(1, 2, 4), "uint8[1,2,4] 1 3 5 7 2 4 6 8"},
		{ops.ConstOf(g, graph.Strided(data, 6, []int{2, 2, 3}, []int{1, 0, -2})), "uint8[2,2,3] 7 5 3 7 5 3 8 6 4 8 6 4"},
	})
}

func TestElementwise(t *testing.T) {
	g := graph.New()
	x, odd := vector[float32](g, -1.5, 0, 2), vector(g, nan, -inf, float32(math.Copysign(0, -1)))
	a, b := vector[int32](g, 7, -7, 7, -7, 7, math.MinInt32), vector[int32](g, 2, 2, -2, -2, 0, -1)
	check(t, sizes{"n": 4}, []example{
		{x.Scalar(1).Sub(x).Mul(n), "float32[3] 10 4 -4"},
		{x.Clamp(-1, nil), "float32[3] -1 0 2"},
		{odd.Clamp(-1, 1), "float32[3] NaN -1 -0"},
		{x.Sign(), "float32[3] -1 0 1"},
		{odd.Sign(), "float32[3] NaN -1 0"},
		{vector[uint8](g, 0, 200).Sign(), "uint8[2] 0 1"},
		{odd.IsNaN(), "bool[3] true false false"},
		{odd.IsInf(), "bool[3] false true false"},
		{odd.IsFinite(), "bool[3] false false true"},
		{x.CopySign(-1), "float32[3] -1.5 -0 -2"},
		{x.Greater(0), "bool[3] false false true"},
		{x.GreaterEqual(0), "bool[3] false true true"},
		{ops.Where(x.Less(0), 0, math.Inf(-1)), "float32[3] 0 -Inf -Inf"},
		{ops.Where(x.Less(0), 1, n), "int64[3] 1 4 4"},
		{a.Div(b), "int32[6] 3 -3 -3 3 0 -2147483648"},
		{a.FloorDiv(b), "int32[6] 3 -4 -4 3 0 -2147483648"},
		{a.Rem(b), "int32[6] 1 -1 1 -1 0 0"},
		{a.Mod(b), "int32[6] 1 1 -1 -1 0 0"},
		{vector[uint8](g, 250).FloorDiv(7), "uint8[1] 35"},
		{vector[float64](g, 1, -1, 1).FloorDiv(vector[float64](g, 0.1, 0.1, 0)), "float64[3] 9 -10 +Inf"},
		{vector[float32](g, 5, -5, 4, -5).Mod(vector(g, -2, 2, -2, inf)), "float32[4] -1 1 -0 +Inf"},
		{x.TruncDiv(0.75), "float32[3] -2 0 2"},
		{vector[float32](g, -1.5, -3, 2).Pow(5), "float32[3] -7.59375 -243 32"},
		{x.Pow(3), "float32[3] -3.375 0 8"},
		{vector[int32](g, -3, 2, 0).Pow(6), "int32[3] 729 64 0"},
		{vector[int32](g, -3, 2, 0).Pow(0), "int32[3] 1 1 1"},
		{vector[int8](g, 3, 2, -1, -1, 1, 2, 3).Pow(vector[int8](g, 4, -1, -3, -2, -5, 7, 127)), "int8[7] 81 0 -1 1 1 -128 -85"},
		{vector[float32](g, 8, 0x1p-149, 0x1p127, 1).Log2(), "float32[4] 3 -149 127 0"},
		{vector[float32](g, 10, 1000, 1e7, 1e-3, 1e30).Log10(), "float32[5] 1 3 7 -3 30"},
		{vector(g, -inf, inf, 1000).LogAddExp(vector(g, -inf, inf, 0)), "float32[3] -Inf +Inf 1000"},
	})
}

func TestViews(t *testing.T) {
	g := graph.New()
	x, v := count(g, 2, 3), count(g, n)
	check(t, sizes{"n": 3}, []example{
		{x.Transpose(), "float32[3,2] 1 4 2 5 3 6"},
		{count(g, 2, 1, 3).MoveAxis(-1, 0), "float32[3,2,1] 1 4 2 5 3 6"},
		{x.At(1, -1), "float32[2] 3 6"},
		{x.Flip(), "float32[2,3] 6 5 4 3 2 1"},
		{x.Split(1, -1, 2)[1], "float32[2,2] 2 3 5 6"},
		{x.Chunk(-1, 3)[2], "float32[2,1] 3 6"},
		{ops.Stack(-1, x.Unstack(0)...), "float32[3,2] 1 4 2 5 3 6"},
		{x.Square().Diff(1), "float32[2,2] 3 5 9 11"},
		{x.Roll(-1, 4), "float32[2,3] 3 1 2 6 4 5"},
		{x.Roll(0, 2), "float32[2,3] 1 2 3 4 5 6"},
		{v.Roll(0, -1), "float32[3] 2 3 1"},
		{v.Tile(2, 2), "float32[2,6] 1 2 3 1 2 3 1 2 3 1 2 3"},
		{v.Repeat(0, 2), "float32[6] 1 1 2 2 3 3"},
		{v.PadWith(0, 1, n, -1), "float32[7] -1 1 2 3 -1 -1 -1"},
		{v.PadEdge(0, 2, 1), "float32[6] 1 1 1 2 3 3"},
		{v.PadReflect(0, 2, 2), "float32[7] 3 2 1 2 3 2 1"},
		{v.PadWrap(0, 2, 1), "float32[6] 2 3 1 2 3 1"},
		{v.Dilate(0, 2), "float32[5] 1 0 2 0 3"},
		{count(g, n.Times(2).Plus(1)).Windows(0, 2, 2, 3), "float32[2,2] 1 4 3 6"},
		{x.AsStrided(1, []int{3, 2}, []int{1, 1}), "float32[3,2] 2 3 3 4 4 5"},
		{x.AsStrided(9, []int{0, 2}, []int{1, 1}), "float32[0,2]"},
		{x.Diagonal(0, 1), "float32[2] 1 5"},
		{count(g, n, 2, n).Diagonal(2, 0), "float32[2,3] 1 8 15 4 11 18"},
		{x.Tril(0), "float32[2,3] 1 0 0 4 5 0"},
		{x.Triu(1), "float32[2,3] 0 2 3 0 0 6"},
	})
}

func TestReductions(t *testing.T) {
	g := graph.New()
	x, ties := count(g, 2, n), vector[float32](g, 3, 8, 8, 1, 1)
	check(t, sizes{"n": 3}, []example{
		{x.Sum(), "float32[] 21"},
		{x.Sum(ops.KeepDims), "float32[1,1] 21"},
		{x.Prod(-1, ops.KeepDims), "float32[2,1] 6 120"},
		{vector[int8](g, 100, 100).Sum(), "int64[] 200"},
		{vector[uint8](g, 200, 200).CumSum(0), "uint64[2] 200 400"},
		{x.Greater(2).Sum(0), "int64[3] 1 1 2"},
		{x.Sub(1).All(1), "bool[2] false true"},
		{x.Greater(5).Any(1), "bool[2] false true"},
		{ops.Zeros(g, f32, 0).Max(), "float32[] -Inf"},
		{x.Mean(1), "float32[2] 2 5"},
		{vector[int32](g, 1, 2).Mean(), "float64[] 1.5"},
		{ops.Full(g, graph.Float16, 1000, 100).Mean(), "float16[] 1000"},
		{vector[float32](g, 30000, 30002, 30004).SampleVar(), "float32[] 4"},
		{x.Std(0), "float32[3] 1.5 1.5 1.5"},
		{vector[float32](g, 3, 4).Norm(), "float32[] 5"},
		{ties.ArgMax(), "int64[] 1"},
		{ties.ArgMin(0, ops.KeepDims), "int64[1] 3"},
		{x.ArgMax(), "int64[] 5"},
		{vector(g, 9, nan, nan).ArgMax(), "int64[] 1"},
		{ties.CumMax(0), "float32[5] 3 8 8 8 8"},
		{ops.Const(g, []float32{-inf, -inf, 1000, -inf, inf, 0}, 3, 2).LogSumExp(1), "float32[3] -Inf 1000 +Inf"},
		{ops.Const(g, []float32{-inf, -inf, 1000, 1000}, 2, 2).Softmax(-1), "float32[2,2] NaN NaN 0.5 0.5"},
		{vector[float32](g, 0, 1000).LogSoftmax(0), "float32[2] -1000 0"},
	})
}

func TestIndexing(t *testing.T) {
	g := graph.New()
	x, ids := count(g, 2, 3), ops.Const(g, []int32{2, 0, -1, 2}, 2, 2)
	v := vector(g, 3, 8, nan, 8, 1)
	largest, places := v.TopK(0, 3)
	smallest, _ := v.BottomK(-1, 2)
	check(t, nil, []example{
		{x.Take(1, ids), "float32[2,2,2] 3 1 3 3 6 4 6 6"},
		{x.Transpose().Take(0, ids), "float32[2,2,2] 3 6 1 4 3 6 3 6"},
		{x.Take(0, ops.Full(g, i32, 1)), "float32[3] 4 5 6"},
		{x.Gather(-1, ids), "float32[2,2] 3 1 6 6"},
		{x.Scatter(1, ids, count(g, 2, 2).Neg()), "float32[2,3] -2 2 -1 4 5 -4"},
		{x.ScatterAdd(1, ids, 10), "float32[2,3] 11 2 13 4 5 26"},
		{x.ScatterWith(ops.Sub, 0, vector[int64](g, 1, 1), count(g, 3)), "float32[2,3] 1 2 3 2 1 0"},
		{x.ScatterWith(ops.Max, 1, ids, 5), "float32[2,3] 5 2 5 4 5 6"},
		{vector[int8](g, 1, -1).OneHot(i32, 3), "int32[2,3] 0 1 0 0 0 0"},
		{vector[uint8](g, 1).OneHot(i32, 300).Sum(), "int64[] 1"},
		{v.Sort(0), "float32[5] 1 3 8 8 NaN"},
		{largest, "float32[3] NaN 8 8"},
		{places, "int64[3] 2 1 3"},
		{smallest, "float32[2] 1 3"},
	})
}

func TestProducts(t *testing.T) {
	g := graph.New()
	x, v, square := count(g, 2, 3), count(g, 3), count(g, n, n)
	check(t, sizes{"n": 3}, []example{
		{x.MatMul(x.Transpose()), "float32[2,2] 14 32 32 77"},
		{x.MatMul(v), "float32[2] 14 32"},
		{v.MatMul(square), "float32[3] 30 36 42"},
		{x.Greater(4).MatMul(v.Greater(2)), "bool[2] false true"},
		{ops.Ones(g, graph.BFloat16, 1000).MatMul(ops.Ones(g, graph.BFloat16, 1000)), "bfloat16[] 1000"},
		{count(g, 2).Outer(v), "float32[2,3] 1 2 3 2 4 6"},
		{square.Trace(), "float32[] 15"},
		{ops.Einsum("ij,kj->ik", x, x), "float32[2,2] 14 32 32 77"},
		{ops.Einsum("ba", x), "float32[3,2] 1 4 2 5 3 6"},
		{ops.Einsum("ii", square), "float32[] 15"},
		{ops.Einsum("iii->i", count(g, 2, 2, 2)), "float32[2] 1 8"},
		{ops.Einsum("ijij->ji", count(g, 2, 2, 2, 2)), "float32[2,2] 1 11 6 16"},
		{ops.Einsum("...j, j", x, v), "float32[2] 14 32"},
		{ops.Einsum("i...,...->...i", x, count(g, 2, 1)), "float32[2,3,2] 1 4 2 5 3 6 2 8 4 10 6 12"},
		{ops.Einsum("i,j->", v, v), "float32[] 36"},
		{ops.Einsum("ij,jk,k,->i", x, square, v, x.Scalar(2)), "float32[2] 456 1032"},
	})
}

func TestEinsumContractsTheCheapPairFirst(t *testing.T) {
	g := graph.New()
	a := ops.Input[float32](g, "a", 100, 100)
	require.NoError(t, ops.Einsum("ij,jk,k->i", a, a, count(g, 100)).Err())
	for _, node := range g.All() {
		size, _ := node.Shape.Size().Int()
		assert.LessOrEqual(t, size, 100*100)
	}
}

func TestState(t *testing.T) {
	g := graph.New()
	cache := graph.NewGrowingState("cache", f32, shape.Shape{shape.Const(2), shape.Bounded("past", 8)})
	count(g, 2, 1).AppendTo(cache)
	all := count(g, 2, 2).Neg().AppendTo(cache)

	require.NoError(t, all.Err())
	assert.Equal(t, []graph.Update{{State: cache, Node: all.Node()}}, g.Updates())
	assert.Equal(t, graph.Read, all.Node().Args[0].Op)
	held := reference.FromArray(graph.ArrayOf([]float32{7, 8}, 2, 1))
	env := reference.Env{Sizes: sizes{"past": 1}, States: map[*graph.State]*reference.Tensor{cache: held}}
	assert.Equal(t, "float32[2,4] 7 1 -1 -2 8 2 -3 -4", text(evalIn(t, env, all)))
}

func TestPacked(t *testing.T) {
	g := graph.New()
	values := ops.Arange(g, i32, 27).Mod(15).Add(1).Reshape(9, 3)
	p := values.Pack(4, 0)
	signed := ops.PackedOf(vector[uint32](g, 0b11_10_01_00), 2, -1, n)
	check(t, sizes{"n": 4}, []example{
		{p.Words(), "uint32[2,3] 1948100417 2234431570 2520762723 10 11 12"},
		{p.Unpack().Cast(i32).Equal(values).All(), "bool[] true"},
		{p.Contiguous().Words().Slice(0, 0, 2), "uint32[2,1] 801 1620"},
		{p.Permute(1, 0).Contiguous().Words().At(0, 0), "uint32[2] 1948100417 10"},
		{vector[int8](g, -1, 2).Pack(8, 0).Words(), "uint32[1] 767"},
		{signed.UnpackSigned(), "int8[4] 0 1 -2 -1"},
	})
	assert.Equal(t, shape.Of(3, 9), p.Permute(-1, 0).Shape())
}
