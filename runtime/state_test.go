package runtime_test

import (
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func TestUpdatesSeeTheOldState(t *testing.T) {
	g, a, b := graph.New(), graph.NewState("a", vector(1, 2, 3)), graph.NewState("b", vector(4, 5, 6))
	ops.Read(g, a).Flip(0).AssignTo(b)
	ops.Read(g, b).AssignTo(a).Output("y")
	program := compile(t, g)
	assert.ElementsMatch(t, []*graph.State{a, b}, program.States())
	assert.Equal(t, []float32{4, 5, 6}, runY(t, program, nil))
	assert.Equal(t, []float32{4, 5, 6}, floats(t, a.Get()))
	assert.Equal(t, []float32{3, 2, 1}, floats(t, b.Get()))

	values, err := weft.Eval(t.Context(), ops.Read(g, b).Sum())
	require.NoError(t, err)
	assert.Equal(t, []float32{6}, floats(t, values[0]))
	assert.Equal(t, []float32{4, 5, 6}, floats(t, a.Get()), "Eval updates nothing")

	_, err = program.Run(t.Context(), nil, weft.Use(a, b))
	requireMistake(t, err, `state "b" is updated, so it cannot stand for two`)
}

// newCache returns a state of two rows, and a graph that appends x to it and sums each row.
func newCache(capacity int) (*graph.State, *graph.Graph) {
	cache := graph.NewGrowingState("cache", graph.Float32, shape.Shape{shape.Const(2), shape.Bounded("length", capacity)})
	g := graph.New()
	ops.Input[float32](g, "x", 2, shape.Sym("n")).AppendTo(cache).Sum(1).Output("y")
	return cache, g
}

func columns(values ...float32) weft.Arrays {
	return weft.Arrays{"x": graph.ArrayOf(values, 2, len(values)/2)}
}

func TestGrowingState(t *testing.T) {
	cache, g := newCache(4)
	program := compile(t, g)
	assert.Equal(t, []float32{3, 30}, runY(t, program, columns(1, 2, 10, 20)))
	fork := cache.Clone()
	assert.Equal(t, []float32{6, 60}, runY(t, program, columns(3, 30)))
	assert.Equal(t, []float32{7, 70}, runY(t, program, columns(4, 40), weft.Use(cache, fork)))
	assert.Equal(t, []float32{1, 2, 4, 10, 20, 40}, floats(t, fork.Get()))

	_, err := program.Run(t.Context(), columns(5, 6, 50, 60))
	requireMistake(t, err, `sizes must satisfy length\+n <= 4 \(length is 3 from state "cache", n is 2 from input "x"\)`)
	assert.Equal(t, []float32{1, 2, 3, 10, 20, 30}, floats(t, cache.Get()))
	require.NoError(t, cache.Truncate(1))
	assert.Equal(t, []float32{12, 120}, runY(t, program, columns(5, 6, 50, 60)))

	larger, _ := newCache(5)
	_, err = program.Run(t.Context(), columns(), weft.Use(cache, larger))
	requireMistake(t, err, `with capacity \[2 5\] cannot stand for it`)
	_, err = program.Run(t.Context(), columns(), weft.Use(larger, cache))
	requireMistake(t, err, `the program does not use state "cache"`)
	_, err = program.Run(t.Context(), columns(), weft.Use(cache, nil))
	requireMistake(t, err, `the state was not made by`)
}

func TestGrowingDoesNotAllocate(t *testing.T) {
	cache, g := newCache(1000)
	y := make([]float32, 2)
	call := bind(t, compile(t, g), columns(1, 2), weft.Arrays{"y": vector(y...)})
	assert.Zero(t, mallocs(func() {
		for range 100 {
			if call.Run(t.Context()) != nil {
				t.Fail()
			}
		}
	}))
	n := float32(cache.Len())
	assert.GreaterOrEqual(t, n, float32(100))
	assert.Equal(t, []float32{n, 2 * n}, y)
}

func TestFailedRunLeavesStateAlone(t *testing.T) {
	cache, g := newCache(4)
	count := graph.NewState("count", vector(0, 0))
	ops.Read(g, count).Add(1).AssignTo(count).Take(0, ops.Input[int32](g, "i")).Output("z")
	program, inputs := compile(t, g), columns(1, 2)
	for _, i := range []int32{0, 2} {
		inputs["i"] = graph.ArrayOf([]int32{i})
		_, err := program.Run(t.Context(), inputs)
		assert.Equal(t, i == 2, err != nil)
		assert.Equal(t, []float32{1, 1}, floats(t, count.Get()))
		assert.Equal(t, []float32{1, 2}, floats(t, cache.Get()))
	}
}

func TestWritersTakeTurnsAndReadersSeeWholeUpdates(t *testing.T) {
	const n, runs = 5000, 100
	a, b := graph.NewState("a", graph.Zeros(graph.Float32, n)), graph.NewState("b", graph.Zeros(graph.Float32, n))
	var done sync.WaitGroup
	for _, order := range [][]*graph.State{{a, b}, {b, a}} {
		writer, reader := graph.New(), graph.New()
		for _, s := range order {
			ops.Read(writer, s).Add(1).AssignTo(s)
		}
		ops.Read(reader, order[0]).Sub(ops.Read(reader, order[1]).Flip(0)).Abs().Max().Output("y")
		for _, program := range []*weft.Program{compile(t, writer), compile(t, reader)} {
			done.Go(func() {
				for range runs {
					outputs, err := program.Run(t.Context(), nil)
					assert.NoError(t, err)
					if y, ok := outputs["y"]; ok {
						assert.Zero(t, y.At().Float64())
					}
				}
			})
		}
	}
	done.Wait()
	assert.True(t, slices.Equal(slices.Repeat([]float32{2 * runs}, n), floats(t, a.Get())))
}

// newLengthening returns a graph with an intermediate that is as long as its cache.
func newLengthening(capacity int) (*graph.State, *graph.Graph) {
	cache := graph.NewGrowingState("cache", graph.Float32, shape.Shape{shape.Bounded("length", capacity)})
	g := graph.New()
	ops.Input[float32](g, "x", 1).AppendTo(cache).CumSum(0).Flip(0).CumSum(0).Max().Output("y")
	return cache, g
}

func TestACallPlansForItsStatesToGrow(t *testing.T) {
	const steps, tries = 400, 3
	_, g := newLengthening(steps)
	program, fewest := compile(t, g, weft.Threads(1)), uint64(steps)
	for range tries { // each with a new call, whose arena has never grown
		program.States()[0].Reset()
		y := make([]float32, 1)
		call := bind(t, program, weft.Arrays{"x": vector(1)}, weft.Arrays{"y": graph.ArrayOf(y)})
		ctx := t.Context()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range steps {
			if call.Run(ctx) != nil {
				t.Fail()
			}
		}
		runtime.ReadMemStats(&after)
		fewest = min(fewest, after.Mallocs-before.Mallocs)
		assert.EqualValues(t, steps*(steps+1)/2, y[0])
	}
	assert.Zero(t, fewest)
}

func TestPlanningAheadKeepsToTheMemoryLimit(t *testing.T) {
	_, g := newLengthening(1 << 20)
	call := bind(t, compile(t, g, weft.MemoryLimit(8<<10), weft.Threads(1)), weft.Arrays{"x": vector(2)}, nil)
	require.NoError(t, call.Run(t.Context()))
	assert.Equal(t, []float32{2}, floats(t, call.Outputs()["y"]))
}
