package onnx_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/formats/onnx"
	"github.com/weft-tensor/weft/graph"
)

// counting returns 1, 2, 3 and so on in some shape.
func counting(sizes ...int) graph.Array {
	values := make([]float32, graph.Zeros(graph.Bool, sizes...).Len())
	for i := range values {
		values[i] = float32(i + 1)
	}
	return graph.ArrayOf(values, sizes...)
}

// assertMaps checks what a model gives for x = 1, 2, 3... of some lengths, along the last of three axes. It is
// compiled once for any length, and once for each. The model may use n, which is that length, and some constants.
func assertMaps(t *testing.T, want map[int][]float32, parts ...[]byte) {
	t.Helper()
	m := parse(t, 22, append(parts, input("x", float, 1, 1, "n"), node("n = Shape x", intAttribute("start", 2)), output("y"),
		int64s("zero", 0), int64s("one", 1), int64s("last", -1), int64s("end", math.MaxInt64))...)
	anySize := compile(t, m)
	for n, values := range want {
		for _, program := range []*weft.Program{anySize, compile(t, m, onnx.Size("n", n))} {
			out, err := program.Run(t.Context(), weft.Arrays{"x": counting(1, 1, n)})
			require.NoError(t, err)
			assert.NoError(t, tolerance{Relative: 1e-6}.compare(out["y"], graph.ArrayOf(values, 1, 1, len(values))), "n = %d", n)
		}
	}
}

func TestSlicesBetweenSizes(t *testing.T) {
	t.Run("backward to a bound of either sign", func(t *testing.T) {
		assertMaps(t, map[int][]float32{0: {}, 2: {2, 1}, 3: {3}, 4: {}, 5: {5, 4, 3, 2}, 8: {8, 7, 6, 5}},
			int64s("five", 5), node("stop = Sub n five"), node("y = Slice x last stop last last"))
	})
	t.Run("from a quotient that is 0", func(t *testing.T) {
		assertMaps(t, map[int][]float32{2: {1, 2}, 4: {1, 2, 3, 4}}, int64s("three", 3), node("rest = Mod n three"),
			node("more = Add n one"), node("start = Div rest more"), node("y = Slice x start end last"))
	})
	t.Run("the last k", func(t *testing.T) {
		assertMaps(t, map[int][]float32{2: {1, 2}, 3: {3}, 7: {6, 7}},
			int64s("three", 3), node("k = Div n three"), node("start = Neg k"), node("y = Slice x start end last"))
	})
	t.Run("by the last", func(t *testing.T) {
		assertMaps(t, map[int][]float32{0: {}, 1: {1}, 4: {0.25, 0.5, 0.75, 1}}, node("tail = Slice x last end last"), node("y = Div x tail"))
	})
}

func TestSizesAreRoundedAsTheModelsFloatsAre(t *testing.T) {
	length := func(parts ...[]byte) func(n int64) int {
		program := compile(t, parse(t, 22, append(parts, input("x", float, "n", 0), node("n = Shape x", intAttribute("end", 1)),
			node("f = Cast n", intAttribute("to", float)), node("size = Cast g", intAttribute("to", int64Type)),
			int64s("zero", 0), node("to = Concat size zero", intAttribute("axis", 0)), node("y = ConstantOfShape to"), output("y"))...))
		return func(n int64) int {
			out, err := program.Run(t.Context(), weft.Arrays{"x": graph.Zeros(graph.Float32, int(n), 0)})
			require.NoError(t, err)
			return out["y"].Shape()[0]
		}
	}
	thereAndBack := length(floats("seven", 7), node("q = Div f seven"), node("g = Mul q seven"))
	assert.Equal(t, []int{14, 30}, []int{thereAndBack(14), thereAndBack(31)})
	assert.Equal(t, 1<<24, length(node("g = Identity f"))(1<<24+1))
	assert.Equal(t, 14, length(node("g = Sqrt f"))(196))
}

func TestResizesAsONNXRuntimeDoes(t *testing.T) {
	resize := func(scale float32, mode, coordinates string) [][]byte {
		return [][]byte{floats("scales", 1, 1, scale), node("y = Resize x _ scales", stringAttribute("mode", mode),
			stringAttribute("coordinate_transformation_mode", coordinates), stringAttribute("nearest_mode", "floor"))}
	}
	assertMaps(t, map[int][]float32{3: {1}, 5: {1, 5}, 7: {1, 4, 7}}, resize(0.5, "linear", "align_corners")...)
	assertMaps(t, map[int][]float32{3: {1.125, 2.375}, 5: {1.125, 2.375, 3.625, 4.875}}, resize(0.8, "linear", "half_pixel")...)

	var everyThird []float32
	for i := range 100 {
		everyThird = append(everyThird, float32(3*i+1))
	}
	assertMaps(t, map[int][]float32{300: everyThird, 7: {1, 4}}, resize(1.0/3, "nearest", "asymmetric")...)
}

// Output 4 of 6 lies at exactly 14.5, which float32 puts just below the half. ONNX Runtime 1.24 then rounds it down.
func TestNearestResizeRoundsAnExactHalfAsTheStandardSays(t *testing.T) {
	for rounding, want := range map[string][]float32{"round_prefer_ceil": {2, 6, 9, 12, 16, 19}, "round_prefer_floor": {2, 5, 9, 12, 15, 19}} {
		assertMaps(t, map[int][]float32{20: want}, int64s("sizes", 1, 1, 6), node("y = Resize x _ _ sizes", stringAttribute("nearest_mode", rounding)))
	}
}

func TestResizesWithinAnAspectRatio(t *testing.T) {
	program := compile(t, parse(t, 22, input("x", float, 2, "w"), int64s("sizes", 3, 4), output("y"), node("y = Resize x _ _ sizes",
		stringAttribute("mode", "linear"), stringAttribute("coordinate_transformation_mode", "align_corners"), stringAttribute("keep_aspect_ratio_policy", "not_smaller"))))
	out, err := program.Run(t.Context(), weft.Arrays{"x": counting(2, 3)})
	require.NoError(t, err)
	want := array([]int{3, 5}, 1, 1.5, 2, 2.5, 3, 2.5, 3, 3.5, 4, 4.5, 4, 4.5, 5, 5.5, 6)
	assert.NoError(t, tolerance{Relative: 1e-6}.compare(out["y"], want))
}

func TestAutomaticPadding(t *testing.T) {
	pool := func(op, mode string, more ...[]byte) []byte {
		return node("y = "+op+" x", append(more, stringAttribute("auto_pad", mode), intAttribute("kernel_shape", 3), intAttribute("strides", 2))...)
	}
	assertMaps(t, map[int][]float32{1: {1}, 4: {3, 4}, 5: {2, 4, 5}}, pool("MaxPool", "SAME_UPPER"))
	assertMaps(t, map[int][]float32{4: {1.5, 3}, 5: {1.5, 3, 4.5}}, pool("AveragePool", "SAME_LOWER"))
	assertMaps(t, map[int][]float32{4: {1, 3}, 5: {1, 3, 3}}, pool("AveragePool", "SAME_LOWER", intAttribute("count_include_pad", 1)))
	assertMaps(t, map[int][]float32{4: {3, 4}}, pool("MaxPool", "SAME_UPPER", intAttribute("pads", 2, 2)))
	assertMaps(t, map[int][]float32{5: {3, 5}}, pool("MaxPool", "VALID", intAttribute("pads", 1, 1)))
}

func TestUnpoolsIntoTheGivenShape(t *testing.T) {
	window := [][]byte{intAttribute("kernel_shape", 2, 2), intAttribute("strides", 2, 2)}
	m := parse(t, 22, input("x", float, 1, 2, "h", "w"), node("p at = MaxPool x", window...), node("size = Shape x"),
		node("y = MaxUnpool p at size", window...), output("y"))
	assertGives(t, compile(t, m), weft.Arrays{"x": counting(1, 2, 3, 3)}, array([]int{1, 2, 3, 3}, 0, 0, 0, 0, 5, 0, 0, 0, 0, 0, 0, 0, 0, 14, 0, 0, 0, 0))
}

func TestScattersMeans(t *testing.T) {
	m := parse(t, 29, input("x", int64Type, 3), int64s("at", 0, 1, 0), int64s("updates", -4, 5, -2),
		node("y = ScatterElements x at updates", stringAttribute("reduction", "mean")), output("y"))
	assertGives(t, compile(t, m), weft.Arrays{"x": graph.ArrayOf([]int64{1, 2, 3}, 3)}, graph.ArrayOf([]int64{-2, 3, 3}, 3))
}

func TestAnAxisThatIsOneInARunBroadcasts(t *testing.T) {
	program := compile(t, parse(t, 22, input("a", float, "n", "m"), input("b", float, "k", "l"), node("y = Sub a b"), output("y")))
	for _, c := range []struct{ a, b, want graph.Array }{
		{counting(2, 2), counting(2, 2), array([]int{2, 2}, 0, 0, 0, 0)},
		{counting(2, 2), counting(1, 2), array([]int{2, 2}, 0, 0, 2, 2)},
		{counting(2, 1), counting(1, 3), array([]int{2, 3}, 0, -1, -2, 1, 0, -1)},
		{counting(1, 1), counting(0, 3), graph.Zeros(graph.Float32, 0, 3)},
	} {
		assertGives(t, program, weft.Arrays{"a": c.a, "b": c.b}, c.want)
	}
	_, err := program.Run(t.Context(), weft.Arrays{"a": counting(2, 2), "b": counting(3, 2)})
	assert.ErrorContains(t, err, `Sub "y": sizes must satisfy`)

	empty := compile(t, parse(t, 22, input("a", float, 0), input("b", float, "k"), node("y = Sub a b"), output("y")))
	assertGives(t, empty, weft.Arrays{"a": counting(0), "b": counting(1)}, counting(0))

	product := compile(t, parse(t, 22, input("a", float, "n", 1, 2), input("b", float, "k", 2, 1), node("y = MatMul a b"), output("y")))
	assertGives(t, product, weft.Arrays{"a": counting(1, 1, 2), "b": counting(2, 2, 1)}, array([]int{2, 1, 1}, 5, 11))
}

func TestAxesThatCannotStretchStayPlain(t *testing.T) {
	positions := parse(t, 22, input("x", float, "n"), floats("table", make([]float32, 512)...), int64s("zero", 0),
		node("n = Shape x"), node("cut = Slice table zero n"), node("y = Add x cut"), output("y"))
	assert.NotContains(t, compile(t, positions).String(), "select")

	attention := func(maskLength string) *weft.Program {
		return compile(t, parse(t, 22, input("q", float, "n", 16), input("k", float, 16, "keys"), input("v", float, "keys", 16), input("mask", float, maskLength),
			node("s = MatMul q k"), node("m = Add s mask"), node("p = Softmax m"), node("y = MatMul p v"), output("y")))
	}
	assert.NotContains(t, attention("keys").String(), "broadcast")
	_, kernels, _ := strings.Cut(attention("other").String(), "kernel 0")
	assert.NotContains(t, kernels, "broadcast", "the product with v rules out that the scores stretch")
}

func TestChainsOfSlicesKeepShortSizes(t *testing.T) {
	chain := func(step func(from, to string) [][]byte) string {
		parts := [][]byte{input("x0", float, "n"), int64s("zero", 0), int64s("one", 1), int64s("last", -1), int64s("shift", -3), int64s("end", math.MaxInt64)}
		for i := range 40 {
			parts = slices.Concat(parts, step(fmt.Sprint("x", i), fmt.Sprint("x", i+1)))
		}
		return compile(t, parse(t, 22, append(parts, output("x40"))...)).Outputs()[0].Shape.String()
	}
	assert.Equal(t, "[n]", chain(func(x, y string) [][]byte {
		return [][]byte{node(x + "a = Slice " + x + " shift end"), node(x + "b = Slice " + x + " zero shift"), node(y+" = Concat "+x+"a "+x+"b", intAttribute("axis", 0))}
	}))
	assert.Equal(t, "[max(0,n-40)]", chain(func(x, y string) [][]byte {
		return [][]byte{node(x + "a = Slice " + x + " one end"), node(x + "b = Slice " + x + " zero last"), node(y + " = Sub " + x + "a " + x + "b")}
	}))
}
