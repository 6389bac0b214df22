package resample_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/formats/npy"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/grad"
	"github.com/weft-tensor/weft/ops/resample"
	"github.com/weft-tensor/weft/shape"
)

func run(t *testing.T, y ops.Tensor, inputs weft.Arrays) graph.Array {
	t.Helper()
	y.Output("y")
	program, err := weft.Compile(y.Graph())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, program.Close()) })
	out, err := program.Run(t.Context(), inputs)
	require.NoError(t, err)
	return out["y"]
}

func numbers(a graph.Array) []float64 {
	values := make([]float64, a.Len())
	for i := range values {
		values[i] = a.Item(i).Float64()
	}
	return values
}

// eachCase compares the cases of one kind with what build makes of an input, whose sizes from an axis on are symbolic in every other case.
func eachCase(t *testing.T, kind, input string, axis int, tolerance float64, build func(x ops.Tensor, arguments string, all weft.Arrays) ops.Tensor) {
	t.Helper()
	all, err := npy.ReadArchive("testdata/cases.npz")
	require.NoError(t, err)
	fixed, found := shape.Of(all[input].Shape()...), 0
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if arguments, ok := strings.CutPrefix(name, kind+" "); ok {
			sizes, want := fixed, all[name]
			if found++; found%2 == 0 {
				sizes = fixed.With(axis, shape.Sym("h")).With(axis+1, shape.Sym("w"))
			}
			got := run(t, build(ops.InputOf(graph.New(), "x", all[input].DType(), sizes), arguments, all), weft.Arrays{"x": all[input]})
			require.Equal(t, want.Shape(), got.Shape(), name)
			assert.Equal(t, want.DType(), got.DType(), name)
			assert.InDeltaSlice(t, numbers(want), numbers(got), tolerance, "%s at %v", name, sizes)
		}
	}
	assert.NotZero(t, found)
}

func filter(mode string, slope float64) resample.Filter {
	return map[string]resample.Filter{"nearest": resample.Nearest(), "bilinear": resample.Linear(), "bicubic": resample.Cubic(slope)}[mode]
}

func scan(t *testing.T, text string, into ...any) {
	t.Helper()
	_, err := fmt.Sscan(text, into...)
	require.NoError(t, err)
}

func TestResizeFollowsPillow(t *testing.T) {
	eachCase(t, "pillow", "image", 0, 1, func(x ops.Tensor, arguments string, _ weft.Arrays) ops.Tensor {
		var mode string
		var h, w int
		scan(t, arguments, &mode, &h, &w)
		return resample.Resize(x, 0, filter(mode, -0.5), resample.ResizeOptions{Antialias: true}, h, w)
	})
}

func TestResizeFollowsPyTorch(t *testing.T) {
	eachCase(t, "torch", "planes", 2, 1e-5, func(x ops.Tensor, arguments string, _ weft.Arrays) ops.Tensor {
		var mode string
		var h, w int
		var o resample.ResizeOptions
		if scan(t, arguments, &mode, &h, &w, &o.Antialias, &o.AlignCorners); o.Antialias {
			return resample.Resize(x, -2, filter(mode, -0.5), o, h, w)
		}
		return resample.Resize(x, -2, filter(mode, -0.75), o, h, w)
	})
}

func TestSampleFollowsPyTorch(t *testing.T) {
	eachCase(t, "sample", "planes", 2, 1e-5, func(x ops.Tensor, arguments string, all weft.Arrays) ops.Tensor {
		var mode, padding string
		var aligned bool
		scan(t, arguments, &mode, &padding, &aligned)
		border := map[string]resample.Border{"zeros": resample.Zeros, "border": resample.Edge, "reflection": resample.Symmetric}[padding]
		grid := ops.ConstOf(x.Graph(), all["grid"]).Add(1).Div(2)
		at := func(i int) ops.Tensor {
			if aligned {
				border = resample.Reflect
				return grid.At(-1, 1-i).Mul(x.Dim(2 + i).Plus(-1))
			}
			return grid.At(-1, 1-i).Mul(x.Dim(2 + i)).Sub(0.5)
		}
		rows, columns := at(0), at(1)
		return resample.Sample(x, 2, filter(mode, -0.75), resample.SampleOptions{Border: border, Batch: 1}, rows, columns)
	})
}

func TestSampleTakesAnyCoordinates(t *testing.T) {
	image := func() ops.Tensor { return ops.Const(graph.New(), []int16{0, -10, 20, 30}, 2, 2) }
	x := image()
	rows, columns := ops.Const(x.Graph(), []float32{0, 0.5}, 2, 1), ops.Const(x.Graph(), []float32{0.25, 1, 1e30, float32(math.Inf(-1))})
	assert.Equal(t, []float64{-2, -10, 0, 0, 10, 10, 0, 0}, numbers(run(t, resample.Sample(x, 0, resample.Linear(), resample.SampleOptions{}, rows, columns), nil)))

	x = image()
	half := ops.Full(x.Graph(), graph.Float64, 0.5)
	assert.Equal(t, []float64{-5, 25}, numbers(run(t, resample.Sample(x, 1, resample.Linear(), resample.SampleOptions{}, half), nil)))

	labels := ops.Const(graph.New(), []int64{1<<60 + 1, 7})
	nearest := resample.Sample(labels, 0, resample.Nearest(), resample.SampleOptions{}, ops.Const(labels.Graph(), []float32{0.5, 0.6, 1.6}))
	assert.Equal(t, graph.ArrayOf([]int64{1<<60 + 1, 7, 0}, 3), run(t, nearest, nil))
}

func TestSampleHasAGradientInItsCoordinates(t *testing.T) {
	x := ops.Const(graph.New(), []float32{1, 4, 9})
	at := ops.Const(x.Graph(), []float32{0, 0.25, 1, 1.5})
	y := resample.Sample(x, 0, resample.Linear(), resample.SampleOptions{}, at).Sum()
	assert.Equal(t, []float64{3, 3, 5, 5}, numbers(run(t, grad.Of(y, at)[0], nil)))
}

func TestAFilterWithNoWeightIsNearest(t *testing.T) {
	for _, widen := range []bool{false, true} {
		x, f := ops.Const(graph.New(), []float32{1, 4, 9}), resample.Filter{Radius: shape.Const(2)}
		if widen {
			f = resample.Nearest().Widened(x.Scalar(0.5), shape.Const(2))
		}
		at := ops.Const(x.Graph(), []float32{0.25, 1, 1.75})
		both := ops.Concat(0, resample.Sample(x, 0, f, resample.SampleOptions{}, at), f.Taps(at).Along(x, 0))
		assert.Equal(t, []float64{1, 4, 9, 1, 4, 9}, numbers(run(t, both, nil)))
	}
}

func TestMistakes(t *testing.T) {
	linear, plain := resample.Linear(), resample.ResizeOptions{}
	for want, build := range map[string]func(x ops.Tensor) ops.Tensor{
		"sizes must be positive":   func(x ops.Tensor) ops.Tensor { return resample.Resize(x, 0, linear, plain, 0) },
		"does not have the 2 axes": func(x ops.Tensor) ops.Tensor { return resample.Resize(x, 1, linear, plain, 2, 2) },
		"does not have the 0 axes": func(x ops.Tensor) ops.Tensor { return resample.Sample(x, 0, linear, resample.SampleOptions{}) },
		"axis 2":                   func(x ops.Tensor) ops.Tensor { return resample.Resize(x, 2, linear, plain, 2) },
		"only Nearest":             func(x ops.Tensor) ops.Tensor { return resample.Resize(x.Less(0), 0, linear, plain, 2) },
		"are not floats": func(x ops.Tensor) ops.Tensor {
			return resample.Sample(x, 0, linear, resample.SampleOptions{}, x.Cast(graph.Int32))
		},
		"does not lie before": func(x ops.Tensor) ops.Tensor {
			return resample.Sample(x, 0, linear, resample.SampleOptions{Batch: 1}, x)
		},
		"axes of the batch": func(x ops.Tensor) ops.Tensor {
			return resample.Sample(x, 1, linear, resample.SampleOptions{Batch: 1}, x.Sum())
		},
		"does not go with": func(x ops.Tensor) ops.Tensor {
			return resample.Resize(x, 0, linear, resample.ResizeOptions{Antialias: true, AlignCorners: true}, 2)
		},
		"no border 9": func(x ops.Tensor) ops.Tensor {
			return resample.Sample(x, 0, linear, resample.SampleOptions{Border: 9}, x)
		},
	} {
		assert.ErrorContains(t, build(ops.Zeros(graph.New(), graph.Float32, 3, 4)).Err(), want)
	}
}
