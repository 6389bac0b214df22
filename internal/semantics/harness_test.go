package semantics

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/guard"
	"github.com/weft-tensor/weft/internal/probe"
	"github.com/weft-tensor/weft/internal/reference"
	"github.com/weft-tensor/weft/ops"
)

var nan, inf, minusZero = math.NaN(), math.Inf(1), math.Copysign(0, -1)

// many is a number of elements that is worth several threads.
func many() int {
	if testing.Short() {
		return 4_001
	}
	return 200_003
}

// A table is a row-major array of numbers, in no dtype yet.
type table struct {
	sizes  []int
	values []float64
}

func vector(values ...float64) table { return table{[]int{len(values)}, values} }

func scalar(value float64) table { return vector(value).as() }

func (a table) as(sizes ...int) table { return table{sizes, a.values} }

// tabulate calls f for each index, in row-major order.
func tabulate(sizes []int, f func(index []int) float64) table {
	n := 1
	for _, size := range sizes {
		n *= size
	}
	a, index := table{sizes, make([]float64, n)}, make([]int, len(sizes))
	for i := range a.values {
		a.values[i] = f(index)
		for axis := len(index) - 1; axis >= 0; axis-- {
			if index[axis]++; index[axis] < sizes[axis] {
				break
			}
			index[axis] = 0
		}
	}
	return a
}

func filled(value float64, sizes ...int) table {
	return tabulate(sizes, func([]int) float64 { return value })
}

// counting holds 1, 2, 3 and so on, and starts again after period.
func counting(period int, sizes ...int) table {
	return tabulate(sizes, func(index []int) float64 { return float64(place(sizes, index)%period + 1) })
}

func place(sizes, index []int) (flat int) {
	for axis, size := range sizes {
		flat = flat*size + index[axis]
	}
	return flat
}

func (a table) at(index ...int) float64 { return a.values[place(a.sizes, index)] }

func (a table) array(dtype graph.DType) graph.Array {
	t := reference.New(dtype, a.sizes)
	for i, x := range a.values {
		if dtype.IsFloat() {
			t.Set(i, dtype.Float(x))
		} else {
			t.Set(i, dtype.Int(int64(x)))
		}
	}
	return t.Array()
}

// matches requires got to be within a relative tolerance of a. A -0 must keep its sign.
func (a table) matches(t testing.TB, got graph.Array, tolerance float64, about string) {
	t.Helper()
	require.NoError(t, got.Err(), about)
	require.True(t, slices.Equal(a.sizes, got.Shape()), "%s: shape %v, want %v", about, got.Shape(), a.sizes)
	for i, want := range a.values {
		x := got.Item(i).Float64()
		near := x == want || math.IsNaN(x) && math.IsNaN(want) || !math.IsInf(want, 0) && math.Abs(x-want) <= tolerance*math.Abs(want)
		if !near || want == 0 && math.Signbit(want) && !math.Signbit(x) {
			t.Fatalf("%s: element %d of %v is %v, want %v\n%v", about, i, a.sizes, x, want, got)
		}
	}
}

// fenced returns a copy of a that ends at a guard page.
func fenced(t testing.TB, a graph.Array) graph.Array {
	memory := guard.Bytes(t, len(a.Bytes()))
	copy(memory, a.Bytes())
	return graph.FromBytes(a.DType(), memory, a.Shape()...)
}

// A trial is one graph, its inputs, and what its outputs must be.
type trial struct {
	*testing.T
	g         *graph.Graph
	inputs    weft.Arrays
	wants     []want
	constants bool // whether the given values are constants, and not inputs
}

type want struct {
	table
	dtype     graph.DType
	tolerance float64
}

func newTrial(t *testing.T) *trial { return &trial{T: t, g: graph.New(), inputs: weft.Arrays{}} }

func (tr *trial) givenArray(a graph.Array) ops.Tensor {
	if tr.constants {
		return ops.ConstOf(tr.g, a)
	}
	name := fmt.Sprint("x", len(tr.inputs))
	tr.inputs[name] = a
	return ops.InputOf(tr.g, name, a.DType(), a.Shape())
}

func (tr *trial) givenAs(dtype graph.DType, a table) ops.Tensor {
	return tr.givenArray(fenced(tr, a.array(dtype)))
}

func (tr *trial) given(a table) ops.Tensor { return tr.givenAs(graph.Float32, a) }

func (tr *trial) expect(y ops.Tensor, a table) { tr.expectNear(y, a, 0) }

func (tr *trial) expectNear(y ops.Tensor, a table, tolerance float64) {
	y.Output(fmt.Sprint("y", len(tr.wants)))
	tr.wants = append(tr.wants, want{a, y.DType(), tolerance})
}

// watchEverything makes an output of each intermediate value that is not huge.
func (tr *trial) watchEverything() {
	for _, n := range tr.g.All() {
		if size, fixed := n.Shape.Size().Int(); fixed && size < 1<<20 && !n.Op.IsSource() {
			ops.Wrap(n).Output(fmt.Sprint("watched", n.ID()))
		}
	}
}

// run runs the graph twice, with every buffer poisoned and ending at a guard page.
func (tr *trial) run(target string, options ...weft.Option) {
	program, outputs := compile(tr.T, tr.g, target, append(options, probe.Poison(), probe.Guard(tr))...), weft.Arrays{}
	for i, w := range tr.wants {
		outputs[fmt.Sprint("y", i)] = fenced(tr, graph.Zeros(w.dtype, w.sizes...))
	}
	call, err := program.Bind(tr.inputs, outputs)
	require.NoError(tr, err)
	defer call.Close()
	for run := range 2 {
		for _, out := range outputs {
			copy(out.Bytes(), slices.Repeat([]byte{0xff}, len(out.Bytes())))
		}
		require.NoError(tr, call.Run(tr.Context()))
		for i, w := range tr.wants {
			w.matches(tr, outputs[fmt.Sprint("y", i)], w.tolerance, fmt.Sprintf("y%d, in run %d", i, run+1))
		}
	}
}

func compile(t *testing.T, g *graph.Graph, target string, options ...weft.Option) *weft.Program {
	t.Helper()
	program, err := weft.Compile(g, append(options, weft.Target(target), weft.Verify())...)
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%.2000s\n%.3000s", g, program)
		}
		require.NoError(t, program.Close())
	})
	return program
}

func onEveryTarget(t *testing.T, test func(t *testing.T, target string)) {
	for _, target := range weft.Targets() {
		t.Run(target, func(t *testing.T) { test(t, target) })
	}
}

// check runs what build makes on every target: from inputs and eager to use threads,
// with every value watched, and from constants. It stops at the first way that fails. A short run tries only the first.
func check(t *testing.T, name string, build func(*trial)) {
	for _, way := range []string{"inputs", "watched", "constants"} {
		passed := t.Run(name+"/"+way, func(t *testing.T) {
			tr := newTrial(t)
			tr.constants = way == "constants"
			if build(tr); way == "watched" {
				tr.watchEverything()
			}
			onEveryTarget(t, func(t *testing.T, target string) {
				each := *tr
				if each.T = t; way == "inputs" {
					each.run(target, probe.Threaded())
				} else {
					each.run(target)
				}
			})
		})
		if !passed || testing.Short() {
			return
		}
	}
}

// A batch is a trial whose tables are each repeated along a new first or last axis.
type batch struct {
	*trial
	before, after []int
}

func (b batch) sizes(sizes ...int) []int { return slices.Concat(b.before, sizes, b.after) }

func (b batch) axis(axis int) int { return len(b.before) + axis }

func (b batch) repeated(a table) table {
	return tabulate(b.sizes(a.sizes...), func(index []int) float64 { return a.at(index[len(b.before):]...) })
}

func (b batch) givenAs(dtype graph.DType, a table) ops.Tensor {
	return b.trial.givenAs(dtype, b.repeated(a))
}

func (b batch) given(a table) ops.Tensor { return b.givenAs(graph.Float32, a) }

func (b batch) expect(y ops.Tensor, a table) { b.expectNear(y, a, 0) }

func (b batch) expectNear(y ops.Tensor, a table, tolerance float64) {
	b.trial.expectNear(y, b.repeated(a), tolerance)
}

// checkBatches checks a small example as it stands, and in batches that reach past the vector width and to threads.
func checkBatches(t *testing.T, name string, build func(batch)) {
	check(t, name, func(tr *trial) { build(batch{trial: tr}) })
	for _, n := range []int{37, many() / 16} {
		check(t, fmt.Sprint(name, " in rows of ", n), func(tr *trial) { build(batch{trial: tr, after: []int{n}}) })
		check(t, fmt.Sprint(name, " ", n, " times"), func(tr *trial) { build(batch{trial: tr, before: []int{n}}) })
	}
}
