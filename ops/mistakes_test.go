package ops_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func TestMessagesSayWhatAndWhere(t *testing.T) {
	var g *graph.Graph
	var x, y, ints ops.Tensor
	fixed := graph.NewState("w", graph.Zeros(f32, 2))
	cache := graph.NewGrowingState("kv", f32, shape.Shape{shape.Bounded("past", 4), shape.Const(5)})
	for want, mistake := range map[string]func(){
		"Add: shapes [2,3] and [4] do not broadcast":                                                 func() { x.Add(y) },
		"Greater: shapes [2,3] and [4] do not broadcast":                                             func() { x.Greater(y) },
		"Atan2: shapes [2,3] and [4] do not broadcast":                                               func() { x.Atan2(y) },
		"Where: shapes [4], [2,3] and [] do not broadcast":                                           func() { ops.Where(y.Less(0), x, 0) },
		"Where: the condition is float32, not bool":                                                  func() { ops.Where(x, x, 0) },
		"Mul: the dtypes of float32[2,3] and int8[3] differ; cast one of them":                       func() { x.Mul(ints) },
		"Mul: int8 cannot hold 0.5":                                                                  func() { ints.Mul(0.5) },
		"Add: int8 cannot hold 128":                                                                  func() { ints.Add(128) },
		"Full: uint64 cannot hold -1":                                                                func() { ops.Full(g, graph.Uint64, -1) },
		"Arange: uint8 cannot hold 256":                                                              func() { ops.Arange(g, graph.Uint8, 257) },
		"Sub: an operand is a Tensor, a shape.Dim or a number, not <nil>":                            func() { x.Sub(nil) },
		"Sub: a []float32 is not an operand; ops.Const makes a tensor of a slice":                    func() { x.Sub([]float32{1}) },
		"Sub: an array is not an operand; ops.ConstOf makes a tensor of it":                          func() { x.Sub(graph.Zeros(f32, 3)) },
		"Median: axes [0] of [0] have no elements to choose from":                                    func() { y.Slice(0, 0, 0).Median() },
		"TopK: axis 5 is out of range for shape [4]":                                                 func() { y.TopK(5, -1) },
		"Reshape: a size is an integer or a shape.Dim, not float64":                                  func() { x.Reshape(6.0) },
		`Reshape: a size is an integer or a shape.Dim, such as shape.Sym("n"), not a string`:         func() { x.Reshape("n") },
		"Reshape: cannot reshape [2,3] to [4,-1]":                                                    func() { x.Reshape(4, -1) },
		"Reshape: cannot reshape [2,3] to [-1,-1]: the other sizes must be positive":                 func() { x.Reshape(-1, -1) },
		"Sum: axis 2 is out of range for shape [2,3]":                                                func() { x.Sum(2) },
		"Mean: axis 1 of shape [2,3] is given twice":                                                 func() { x.Mean(1, -1) },
		"Softmax: axis -3 is out of range for shape [2,3]":                                           func() { x.Softmax(-3) },
		"Softmax: int8[3] is not of floats; cast it first":                                           func() { ints.Softmax(0) },
		"Permute: axes [0 0] are not a permutation of the axes of [2,3]":                             func() { x.Permute(0, 0) },
		"Squeeze: axis 0 of [2,3] does not have size 1":                                              func() { x.Squeeze(0) },
		"At: index 3 is out of range for axis 1 of [2,3]":                                            func() { x.At(1, 3) },
		"Split: sizes [1,1] do not add up to axis 1 of [2,3]":                                        func() { x.Split(1, 1, 1)[1].Neg() },
		"Chunk: axis 1 of [2,3] does not divide into 2 equal pieces":                                 func() { x.Chunk(1, 2)[1].Neg() },
		"Stack: cannot stack float32[2,3] and float32[4]":                                            func() { ops.Stack(0, x, y) },
		"Windows: a window that spans 5 elements does not fit axis 0 of [4]":                         func() { y.Windows(0, 3, 1, 2) },
		"PadReflect: axis 0 of [2,3] is too short to reflect 2 elements":                             func() { x.PadReflect(0, 2, 0) },
		"ArgMax: axes [0] of [0] have no elements to choose from":                                    func() { y.Slice(0, 0, 0).ArgMax() },
		"TopK: cannot choose 5 elements along axis 0 of [4]":                                         func() { y.TopK(0, 5) },
		"Take: the indices are float32, not integers":                                                func() { x.Take(0, y) },
		"Scatter: indices [3] and updates [4] do not fit axis 1 of [2,3]":                            func() { x.Scatter(1, ints, y) },
		"ReduceInto: float32[4] does not match float32[2,3] without axes [1]":                        func() { x.ReduceInto(y, ops.Add, -1) },
		"Const: a slice of 1 elements cannot have shape [2]":                                         func() { ops.Const(g, []bool{true}, 2) },
		`Input: shape [-1] has a negative size; one that varies is a symbol, such as shape.Sym("n")`: func() { ops.Input[bool](g, "z", -1) },
		"KeyOf: a key is uint32[2], not float32[4]":                                                  func() { ops.KeyOf(y) },
		"Pack: packed values have 2, 4 or 8 bits, not 3":                                             func() { ints.Pack(3, 0) },
		`AssignTo: state "w" holds float32[2], not float32[4]`:                                       func() { y.AssignTo(fixed) },
		`AppendTo: state "w" has the fixed shape [2], and cannot grow`:                               func() { y.AppendTo(fixed) },
		`Einsum: equation "ij": it names 1 operands, and there are 2`:                                func() { ops.Einsum("ij", x, y) },
		"Errorf: 7 heads do not fit":                                                                 func() { x.Errorf("%d heads do not fit", 7) },
		"MatMul: shapes [2,3] and [4] cannot be multiplied: the inner sizes 3 and 4 differ":          func() { x.MatMul(y).Add("later") },
		"Add: a tensor has no value: it is the zero Tensor, or was made with a nil graph":            func() { ops.Tensor{}.Add(x) },
		`AppendTo: cannot append float32[2,3] to state "kv", which holds float32[past,5]`:            func() { x.AppendTo(cache) },
		"AsStrided: sizes [3] and strides [2] from offset 0 reach elements 0 to 4, but there are 4":  func() { y.AsStrided(0, []int{3}, []int{2}) },
		`Einsum: equation "ij,j": shapes [2,3] and [4] disagree: sizes 3 and 4 have one label`:       func() { ops.Einsum("ij,j", x, y) },

		"Div: dividing int8[3] by the float 2 would drop the fraction; cast it to a float first, or use TruncDiv": func() { ints.Div(2.0) },
	} {
		g = graph.New()
		x, y, ints = count(g, 2, 3), count(g, 4), vector[int8](g, 0, 1, 2)
		mistake()
		pc := reflect.ValueOf(mistake).Pointer()
		_, line := runtime.FuncForPC(pc).FileLine(pc)
		require.Error(t, x.Err(), want)
		message, _, _ := strings.Cut(x.Err().Error(), "\n\tcalled from")
		assert.Equal(t, fmt.Sprintf("mistakes_test.go:%d: %s", line, want), message)
		assert.ErrorAs(t, g.Err(), new(*graph.Error))
	}
}

func TestTensorOfAnotherGraph(t *testing.T) {
	x, stranger := count(graph.New(), 2), count(graph.New(), 2)
	assert.Regexp(t, `^mistakes_test.go:\d+: Add: the float32\[2\] tensor made at helpers_test.go:\d+ belongs to another graph$`, x.Add(stranger).Err())
	assert.NoError(t, stranger.Err())
}

func TestZeroTensorHasAnError(t *testing.T) {
	assert.ErrorContains(t, ops.Tensor{}.Exp().Sum().Output("y").Err(), "zero Tensor")
	assert.ErrorContains(t, ops.Input[float32](nil, "x").Err(), "nil graph")
}

// arguments returns sound and unsound values of every type that the package takes.
func arguments(g *graph.Graph) []any {
	words := ops.Zeros(g, graph.Uint32, 2)
	return []any{
		g, g, g, (*graph.Graph)(nil), (*graph.Node)(nil), nil, "ij,jk", "i...i->...", "->", "é", 0.5, math.NaN(), true, uint64(1 << 63),
		0, 0, 0, 1, 1, 1, -1, -1, 2, 2, 3, 4, -2, 40, math.MaxInt, math.MinInt, ops.KeepDims,
		[]int{}, []int{2}, []int{2, 1}, []int{-1, math.MinInt}, []int{math.MaxInt, 3},
		n, n.Times(-1), n.Sub(m), shape.Of(2, 3), shape.Of(-1), shape.Shape(nil),
		f32, f64, i32, graph.Float16, graph.Bool, graph.DType(0), graph.DType(99),
		ops.Add, ops.Sub, ops.Copy, ops.Eq, ops.Accumulator(0), ops.Accumulator(99),
		ops.Tensor{}, count(graph.New(), 2), count(graph.New(), -1), words, count(g), count(g, 2), count(g, 2, 3), count(g, 0, 2), count(g, n, n),
		ops.Zeros(g, graph.Int8, 2, 1), ops.Zeros(g, graph.Bool, 3), ops.Zeros(g, graph.Float16, 1, 2, 3), ops.Zeros(g, i32),
		ops.Key{}, ops.KeyOf(words), ops.Packed{}, ops.PackedOf(words, 4, 0, 9),
		graph.Array{}, graph.Zeros(f32, 2), shape.Condition{A: n, B: m},
		(*graph.State)(nil), new(graph.State), graph.NewState("s", graph.Zeros(f32, 2)),
		graph.NewGrowingState("t", f32, shape.Shape{shape.Bounded("past", 9)}),
	}
}

func TestNoCallPanics(t *testing.T) {
	functions := map[string]reflect.Value{}
	for _, f := range []any{
		ops.Arange, ops.Concat, ops.ConstOf, ops.Einsum, ops.Eye, ops.FreshKey, ops.Full, ops.InputOf, ops.KeyOf, ops.Linspace,
		ops.NewKey, ops.PackedOf, ops.Read, ops.Stack, ops.Tri, ops.Where, ops.Wrap, ops.Zeros,
	} {
		functions[runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name()] = reflect.ValueOf(f)
	}
	for _, receiver := range []any{ops.Tensor{}, ops.Key{}, ops.Packed{}} {
		for method := range reflect.TypeOf(receiver).Methods() {
			functions[fmt.Sprintf("%T.%s", receiver, method.Name)] = method.Func
		}
	}
	for name, f := range functions {
		random := rand.New(rand.NewPCG(1, 2))
		for range 15 * f.Type().NumIn() {
			g := graph.New()
			pool := arguments(g)
			if random.IntN(10) == 0 {
				g.Fail(graph.Site{}, assert.AnError)
			}
			args, failed := drawArguments(random, f.Type(), pool), g.Err() != nil
			require.NotPanics(t, func() { f.Call(args) }, "%s%v", name, args)
			if g.Err() == nil {
				require.NoError(t, g.Verify())
				require.NotEqual(t, "unknown", g.All()[len(g.All())-1].Site.Position(), name)
			} else if !failed {
				require.NotRegexp(t, "^unknown", g.Err().Error(), name)
			}
		}
	}
}

func drawArguments(random *rand.Rand, f reflect.Type, pool []any) (args []reflect.Value) {
	for i := range f.NumIn() {
		want, copies := f.In(i), 1
		if f.IsVariadic() && i == f.NumIn()-1 {
			want, copies = want.Elem(), random.IntN(4)
		}
		for copies > 0 {
			v := reflect.ValueOf(pool[random.IntN(len(pool))])
			if !v.IsValid() {
				v = reflect.Zero(want)
			}
			if v.Type().AssignableTo(want) {
				args, copies = append(args, v), copies-1
			}
		}
	}
	return args
}
