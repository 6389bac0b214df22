package runtime_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// here matches the position that an error gives for a line of this file.
const here = `^errors_test\.go:\d+: `

func TestMistakesInAGraph(t *testing.T) {
	for text, build := range map[string]func(g *graph.Graph, x ops.Tensor) ops.Tensor{
		`Add: .*\[2,3\] and \[4\]`:        func(g *graph.Graph, x ops.Tensor) ops.Tensor { return x.Add(ops.Ones(g, graph.Float32, 4)) },
		`Sum: axis 2 .*\[2,3\]`:           func(_ *graph.Graph, x ops.Tensor) ops.Tensor { return x.Sum(2) },
		`Mul: .*belongs to another graph`: func(_ *graph.Graph, x ops.Tensor) ops.Tensor { return x.Mul(ops.Ones(graph.New(), graph.Float32)) },
	} {
		g := graph.New()
		y := build(g, ops.Input[float32](g, "x", 2, 3)).Exp().Output("y")
		_, err := weft.Compile(g)
		requireMistake(t, err, here+text)
		_, err = weft.Eval(t.Context(), y)
		requireMistake(t, err, here+text)
	}
	_, err := weft.Compile(nil)
	requireMistake(t, err, here+"Compile: the graph is nil")
	_, err = weft.Compile(ops.Ones(graph.New(), graph.Int8).Graph())
	requireMistake(t, err, here+"Compile: the graph computes nothing")
	one := ops.Ones(graph.New(), graph.Int8).Output("y").Graph()
	_, err = weft.Compile(one, weft.Threads(-1))
	requireMistake(t, err, here+`Compile: Threads\(-1\) is negative`)
	_, err = weft.Compile(one, weft.MemoryLimit(-2))
	requireMistake(t, err, here+`Compile: MemoryLimit\(-2\) is negative`)
	_, err = weft.Eval(t.Context(), ops.Tensor{})
	requireMistake(t, err, here+"Eval: tensor 0 is the zero Tensor")
	_, err = weft.Eval(t.Context(), ops.Ones(graph.New(), graph.Int8), ops.Ones(graph.New(), graph.Int8))
	requireMistake(t, err, here+"Eval: .*belongs to another graph")
}

func TestMistakesInARun(t *testing.T) {
	g := graph.New()
	ops.Input[float32](g, "a", shape.Sym("n"), 2).Add(ops.Input[float32](g, "b", shape.Sym("m"), 2)).Output("y")
	program := compile(t, g)
	good := graph.Zeros(graph.Float32, 3, 2)
	for text, inputs := range map[string]weft.Arrays{
		here + `Input: input "b", which is float32\[m,2\], is missing`:                           {"a": good},
		`^there is no input "c"; the inputs are \["a" "b"\]`:                                     {"a": good, "c": good},
		here + `Input: input "b" must be float32\[m,2\], not float32\[3,3\]`:                     {"a": good, "b": graph.Zeros(graph.Float32, 3, 3)},
		here + `Input: input "b" must be float32\[m,2\], not float32\[6\]`:                       {"a": good, "b": graph.Zeros(graph.Float32, 6)},
		here + `Input: input "b" must be float32\[m,2\], not int32\[3,2\]`:                       {"a": good, "b": graph.Zeros(graph.Int32, 3, 2)},
		here + `Input: input "b": a slice of 5 elements cannot have shape \[3,2\]`:               {"a": good, "b": graph.ArrayOf(pattern(5), 3, 2)},
		here + `Add: sizes must satisfy n == m \(n is 3 from input "a", m is 1 from input "b"\)`: {"a": good, "b": graph.Zeros(graph.Float32, 1, 2)},
	} {
		_, err := program.Run(t.Context(), inputs)
		requireMistake(t, err, text)
	}
	inputs := weft.Arrays{"a": good, "b": good}
	assert.Equal(t, make([]float32, 6), runY(t, program, inputs))

	call := bind(t, program, inputs, nil)
	requireMistake(t, call.Rebind(inputs, weft.Arrays{"z": good}), `there is no output "z"`)
	requireMistake(t, call.Rebind(inputs, weft.Arrays{"y": graph.Zeros(graph.Float32, 4, 2)}), `output "y" must be float32\[.,2\], not float32\[4,2\]`)
	requireMistake(t, call.Run(t.Context()), `output "y" must be`)
	require.NoError(t, call.Rebind(inputs, nil))
	require.NoError(t, call.Run(t.Context()))
}

func TestGatherNamesTheIndexAndTheSize(t *testing.T) {
	g := graph.New()
	ops.Const(g, []float32{10, 11, 12, 13}, 4).Take(0, ops.Input[int32](g, "i", shape.Sym("n"))).Output("y")
	program := compile(t, g)
	assert.Equal(t, []float32{13, 10}, runY(t, program, weft.Arrays{"i": graph.ArrayOf([]int32{-1, 0}, 2)}))
	assert.Empty(t, runY(t, program, weft.Arrays{"i": graph.Zeros(graph.Int32, 0)}))
	for text, index := range map[string]int32{"4": 4, "-5": -5} {
		_, err := program.Run(t.Context(), weft.Arrays{"i": graph.ArrayOf([]int32{1, index}, 2)})
		requireMistake(t, err, here+"Take: index "+text+" is out of range for size 4")
	}
}

func TestMemoryLimit(t *testing.T) {
	var limit *weft.LimitError
	_, err := weft.Compile(mlp(2, 8, 64), weft.MemoryLimit(10_000))
	require.ErrorAs(t, err, &limit)
	weights := bufferPlan(t, compile(t, mlp(2, 8, 64))).Weights // as they are packed
	assert.EqualError(t, err, "the program needs "+memory.Format(weights)+" of memory, and the limit is 9.766 KiB")

	g, n := graph.New(), shape.Sym("n")
	ops.Ones(g, graph.Float32, n, n).Output("y")
	for _, program := range []*weft.Program{compile(t, g), compile(t, g, weft.MemoryLimit(1<<20))} {
		for _, size := range []int{1 << 24, math.MaxInt / 2, math.MaxInt} {
			_, err = program.Run(t.Context(), nil, weft.Size("n", size))
			require.ErrorAs(t, err, &limit)
		}
		assert.Equal(t, []float32{1, 1, 1, 1}, runY(t, program, nil, weft.Size("n", 2)))
	}
}

func TestChoosingATarget(t *testing.T) {
	g := mlp(1, 1, 1)
	t.Setenv("WEFT_TARGET", "")
	assert.Equal(t, weft.Targets()[0], compile(t, g).Target())
	t.Setenv("WEFT_TARGET", "portable")
	assert.Equal(t, "portable", compile(t, g).Target())
	t.Setenv("WEFT_TARGET", "mmx")
	_, err := weft.Compile(g)
	requireMistake(t, err, `target "mmx" is not available on this machine, which has .*portable`)
	assert.Equal(t, "portable", compile(t, g, weft.Target("portable")).Target())
}

func TestClosed(t *testing.T) {
	program, inputs := compile(t, mlp(2, 1, 2)), weft.Arrays{"x": graph.Zeros(graph.Float32, 1, 2)}
	first, second := bind(t, program, inputs, nil), bind(t, program, inputs, nil)
	first.Close()
	assert.ErrorIs(t, first.Rebind(inputs, nil), weft.ErrClosed)
	assert.ErrorIs(t, first.Run(t.Context()), weft.ErrClosed)
	assert.NoError(t, second.Run(t.Context()))
	require.NoError(t, program.Close())
	assert.ErrorIs(t, second.Run(t.Context()), weft.ErrClosed)
	_, err := program.Run(t.Context(), inputs)
	assert.ErrorIs(t, err, weft.ErrClosed)
	assert.NotEmpty(t, program.Disassembly(), "dumps do not need the code's pages")
}
