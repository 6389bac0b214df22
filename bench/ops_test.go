package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

var (
	native   = []graph.DType{graph.Float32, graph.Float64}
	floats   = append([]graph.DType{graph.Float16, graph.BFloat16}, native...)
	signed   = []graph.DType{graph.Int8, graph.Int16, graph.Int32, graph.Int64}
	integers = append([]graph.DType{graph.Uint8, graph.Uint16, graph.Uint32, graph.Uint64}, signed...)
	numbers  = slices.Concat(floats, integers)
	anything = append([]graph.DType{graph.Bool}, numbers...)
	// Copies see only the width of an element.
	widths = []graph.DType{graph.Uint8, graph.Float16, graph.Float32, graph.Float64}
)

// The operands are square, with 4,096 or about a million elements.
var sides = []struct {
	name string
	side int
}{{"small", 64}, {"large", 1024}}

// A family is one kind of work. numpy_ops.py has a row of the same name.
type family struct {
	name   string
	dtypes []graph.DType
	work   work
}

type work = func(x *operands) ops.Tensor

var families = []family{
	{"add", numbers, binaryOp(ops.Tensor.Add)},
	{"mul", numbers, binaryOp(ops.Tensor.Mul)},
	{"maximum", numbers, binaryOp(ops.Tensor.Maximum)},
	{"abs", slices.Concat(floats, signed), unaryOp(ops.Tensor.Abs)},
	{"div", floats, binaryOp(ops.Tensor.Div)},
	{"floordiv", numbers, binaryOp(ops.Tensor.FloorDiv)},
	{"mod", numbers, binaryOp(ops.Tensor.Mod)},
	{"less", numbers, binaryOp(ops.Tensor.Less)},
	{"where", anything, func(x *operands) ops.Tensor { return ops.Where(x.input("mask", graph.Bool), x.a(), x.b()) }},
	{"cast_to_float32", anything, func(x *operands) ops.Tensor { return x.a().Cast(graph.Float32) }},
	{"cast_from_float32", anything, func(x *operands) ops.Tensor { return x.input("a", graph.Float32).Cast(x.dtype) }},
	{"xor", append([]graph.DType{graph.Bool}, integers...), binaryOp(ops.Tensor.Xor)},
	{"shift", integers, func(x *operands) ops.Tensor { return x.a().ShiftRight(3) }},

	{"round", floats, unaryOp(ops.Tensor.Round)},
	{"sqrt", floats, unaryOp(ops.Tensor.Sqrt)},
	{"exp", floats, unaryOp(ops.Tensor.Exp)},
	{"expm1", floats, unaryOp(ops.Tensor.Expm1)},
	{"log", floats, unaryOp(ops.Tensor.Log)},
	{"log1p", floats, unaryOp(ops.Tensor.Log1p)},
	{"sin", floats, unaryOp(ops.Tensor.Sin)},
	{"cos", floats, unaryOp(ops.Tensor.Cos)},
	{"tan", floats, unaryOp(ops.Tensor.Tan)},
	{"atan", floats, unaryOp(ops.Tensor.Atan)},
	{"sinh", floats, unaryOp(ops.Tensor.Sinh)},
	{"asinh", floats, unaryOp(ops.Tensor.Asinh)},
	{"tanh", floats, unaryOp(ops.Tensor.Tanh)},
	{"erf", floats, unaryOp(ops.Tensor.Erf)},
	{"sigmoid", floats, unaryOp(ops.Tensor.Sigmoid)},
	{"pow", floats, binaryOp(ops.Tensor.Pow)},

	{"sum_first", anything, over(ops.Tensor.Sum, 0)},
	{"sum_last", anything, over(ops.Tensor.Sum, 1)},
	{"sum_all", anything, over(ops.Tensor.Sum)},
	{"max_first", anything, over(ops.Tensor.Max, 0)},
	{"max_last", anything, over(ops.Tensor.Max, 1)},
	{"max_all", anything, over(ops.Tensor.Max)},
	{"argmax_first", numbers, over(ops.Tensor.ArgMax, 0)},
	{"argmax_last", numbers, over(ops.Tensor.ArgMax, 1)},
	{"cumsum_first", numbers, along(ops.Tensor.CumSum, 0)},
	{"cumsum_last", numbers, along(ops.Tensor.CumSum, 1)},
	{"sort", numbers, along(ops.Tensor.Sort, 1)},
	{"argsort", numbers, along(ops.Tensor.ArgSort, 1)},
	{"topk", numbers, topK},

	{"transpose", widths, unaryOp(ops.Tensor.Transpose)},
	{"concat", widths, concatHalves},
	{"pad", widths, func(x *operands) ops.Tensor { return x.a().Pad(0, 1, 1).Pad(1, 1, 1) }},
	{"gather_rows", widths, func(x *operands) ops.Tensor { return x.a().Take(0, x.indices(x.side)) }},
	{"gather_elements", widths, func(x *operands) ops.Tensor { return x.a().Gather(1, x.indices(x.side, x.side)) }},
	{"scatter", widths, func(x *operands) ops.Tensor { return x.a().Scatter(1, x.indices(x.side, x.side), x.b()) }},
	{"scatter_add", numbers, func(x *operands) ops.Tensor { return x.a().ScatterAdd(1, x.indices(x.side, x.side), x.b()) }},

	// Sixteen rows, because NumPy takes seconds over a large square product of integers.
	{"matmul", numbers, func(x *operands) ops.Tensor { return x.a().Slice(0, 0, 16).MatMul(x.b()) }},
	{"uniform", native, func(x *operands) ops.Tensor { return x.key().Uniform(x.dtype, x.side, x.side) }},
	{"normal", native, func(x *operands) ops.Tensor { return x.key().Normal(x.dtype, x.side, x.side) }},
	{"pack", []graph.DType{graph.Uint8}, func(x *operands) ops.Tensor { return x.a().Pack(4, 1).Words() }},
	{"unpack", []graph.DType{graph.Uint32}, unpack},
}

func unaryOp(op func(ops.Tensor) ops.Tensor) work {
	return func(x *operands) ops.Tensor { return op(x.a()) }
}

func binaryOp(op func(ops.Tensor, any) ops.Tensor) work {
	return func(x *operands) ops.Tensor { return op(x.a(), x.b()) }
}

func over(op func(ops.Tensor, ...int) ops.Tensor, axes ...int) work {
	return func(x *operands) ops.Tensor { return op(x.a(), axes...) }
}

func along(op func(ops.Tensor, int) ops.Tensor, axis int) work {
	return func(x *operands) ops.Tensor { return op(x.a(), axis) }
}

func topK(x *operands) ops.Tensor {
	values, indices := x.a().TopK(1, 8)
	indices.Output("indices")
	return values
}

func concatHalves(x *operands) ops.Tensor {
	return ops.Concat(1, x.a().Slice(1, nil, x.side/2), x.b().Slice(1, x.side/2, nil))
}

func unpack(x *operands) ops.Tensor {
	return ops.PackedOf(x.a().Slice(1, nil, x.side/8), 4, 1, x.side).Unpack()
}

func BenchmarkOps(b *testing.B) {
	wanted, err := regexp.Compile(os.Getenv("WEFT_OPS"))
	require.NoError(b, err)
	for _, f := range families {
		for _, dtype := range f.dtypes {
			for _, s := range sides {
				if name := fmt.Sprintf("%s/%v/%s", f.name, dtype, s.name); wanted.MatchString(name) {
					b.Run(name, func(b *testing.B) { f.start(b, dtype, s.side).measure(b) })
				}
			}
		}
	}
}

func TestFamiliesRun(t *testing.T) {
	script, err := os.ReadFile("numpy_ops.py")
	require.NoError(t, err)
	for _, f := range families {
		t.Run(f.name, func(t *testing.T) {
			require.Contains(t, string(script), fmt.Sprintf("%q: (", f.name))
			for _, dtype := range f.dtypes {
				require.Positive(t, f.start(t, dtype, sides[0].side).call.Outputs()["y"].Len())
			}
		})
	}
}

func (f family) start(tb testing.TB, dtype graph.DType, side int) job {
	x := &operands{graph.New(), weft.Arrays{}, dtype, side}
	f.work(x).Output("y")
	return start(tb, x.g, x.inputs)
}

// operands makes the inputs that a family asks for.
type operands struct {
	g      *graph.Graph
	inputs weft.Arrays
	dtype  graph.DType
	side   int
}

func (x *operands) a() ops.Tensor { return x.input("a", x.dtype) }
func (x *operands) b() ops.Tensor { return x.input("b", x.dtype) }

func (x *operands) key() ops.Key { return ops.KeyOf(x.bind("key", graph.ArrayOf([]uint32{1, 2}))) }

func (x *operands) indices(sizes ...int) ops.Tensor {
	return x.bind("indices", drawn(0, sizes, func(r *rand.Rand) int64 { return r.Int64N(int64(x.side)) }))
}

func (x *operands) bind(name string, values graph.Array) ops.Tensor {
	x.inputs[name] = values
	return ops.InputOf(x.g, name, values.DType(), values.Shape())
}

func (x *operands) input(name string, dtype graph.DType) ops.Tensor {
	return x.bind(name, drawers[dtype](uint64(name[0]), []int{x.side, x.side}))
}

// Floats lie from 0.5 to 4, where every function is defined, and integers from 1 up to 2²⁰.
var drawers = map[graph.DType]func(seed uint64, sizes []int) graph.Array{
	graph.Bool:     drawFloats(func(x float32) bool { return x < 2.25 }),
	graph.Float16:  drawFloats(graph.NewF16),
	graph.BFloat16: drawFloats(graph.NewBF16),
	graph.Float32:  drawFloats(func(x float32) float32 { return x }),
	graph.Float64:  drawFloats(func(x float32) float64 { return float64(x) }),

	graph.Int8: drawIntegers[int8], graph.Int16: drawIntegers[int16], graph.Int32: drawIntegers[int32], graph.Int64: drawIntegers[int64],
	graph.Uint8: drawIntegers[uint8], graph.Uint16: drawIntegers[uint16], graph.Uint32: drawIntegers[uint32], graph.Uint64: drawIntegers[uint64],
}

func drawFloats[T graph.Element](convert func(float32) T) func(uint64, []int) graph.Array {
	return func(seed uint64, sizes []int) graph.Array {
		return drawn(seed, sizes, func(r *rand.Rand) T { return convert(0.5 + 3.5*r.Float32()) })
	}
}

func drawIntegers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](seed uint64, sizes []int) graph.Array {
	most := min(graph.DTypeOf[T]().Highest().Bits, 1<<20)
	return drawn(seed, sizes, func(r *rand.Rand) T { return T(1 + r.Uint64N(most)) })
}

func drawn[T graph.Element](seed uint64, sizes []int, next func(*rand.Rand) T) graph.Array {
	n := 1
	for _, size := range sizes {
		n *= size
	}
	elements, r := make([]T, n), rand.New(rand.NewPCG(seed, 1))
	for i := range elements {
		elements[i] = next(r)
	}
	return graph.ArrayOf(elements, sizes...)
}
