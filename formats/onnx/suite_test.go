package onnx_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/formats/onnx"
	"github.com/weft-tensor/weft/formats/onnx/internal/pb"
	"github.com/weft-tensor/weft/graph"
)

// TestBackendSuite runs ONNX's own tests, from the folder that WEFT_ONNX_TESTS names.
// Each must pass, or be refused for what it lacks.
func TestBackendSuite(t *testing.T) {
	folder := os.Getenv("WEFT_ONNX_TESTS")
	if folder == "" {
		t.Skip("WEFT_ONNX_TESTS names no folder")
	}
	suite, passed, refused := os.DirFS(folder), 0, 0
	names := cases(t, suite)
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			err := runCase(t, suite, name, tolerance{relative: 1e-3, absolute: 1e-7}) // the suite's own
			if _, ok := errors.AsType[*onnx.UnsupportedError](err); ok {
				refused++
				t.Skip(err)
			}
			require.NoError(t, err)
			passed++
		})
	}
	t.Logf("of %d tests, %d pass and %d are refused", len(names), passed, refused)
	assert.GreaterOrEqual(t, float64(passed), 0.97*float64(passed+refused))
}

// cases lists the folders that hold a model.
func cases(t testing.TB, suite fs.FS) []string {
	models := glob(t, suite, "*/model.onnx")
	require.NotEmpty(t, models)
	for i, model := range models {
		models[i] = path.Dir(model)
	}
	return models
}

func glob(t testing.TB, suite fs.FS, pattern string) []string {
	names, err := fs.Glob(suite, pattern)
	require.NoError(t, err)
	return names
}

// runCase compiles a model once, and runs it on each of its sets of data.
func runCase(t *testing.T, suite fs.FS, name string, within tolerance) error {
	data, err := fs.ReadFile(suite, name+"/model.onnx")
	require.NoError(t, err)
	m, err := onnx.Parse(data)
	require.NoError(t, err)
	sets := glob(t, suite, name+"/test_data_set_*")
	require.NotEmpty(t, sets)
	var program *weft.Program
	for _, set := range sets {
		inputs := readArrays(t, suite, set+"/input", m.Inputs())
		if program == nil {
			g, err := m.Graph(onnx.SpecializeTo(inputs))
			if err != nil {
				return err
			}
			program, err = weft.Compile(g)
			require.NoError(t, err)
			t.Cleanup(func() { program.Close() })
		}
		taken := weft.Arrays{}
		for _, input := range program.Inputs() {
			taken[input.Name] = inputs[input.Name]
		}
		got, err := program.Run(t.Context(), taken)
		require.NoError(t, err)
		for name, want := range readArrays(t, suite, set+"/output", m.Outputs()) {
			require.NoError(t, within.compare(got[name], want), "%s: output %q", set, name)
		}
	}
	return nil
}

func readArrays(t testing.TB, suite fs.FS, prefix string, ports []onnx.Port) weft.Arrays {
	arrays := weft.Arrays{}
	for i, port := range ports {
		if data, err := fs.ReadFile(suite, fmt.Sprintf("%s_%d.pb", prefix, i)); port.DType != 0 {
			require.NoError(t, err)
			tensor, err := pb.DecodeTensor(data)
			require.NoError(t, err)
			arrays[port.Name] = tensor.Array
		}
	}
	return arrays
}

type tolerance struct{ relative, absolute float64 }

func (within tolerance) compare(got, want graph.Array) error {
	if got.DType() != want.DType() || !slices.Equal(got.Shape(), want.Shape()) {
		return fmt.Errorf("got %v%v, want %v%v", got.DType(), got.Shape(), want.DType(), want.Shape())
	}
	for i := range want.Len() {
		a, b := got.Item(i), want.Item(i)
		x, y := a.Float64(), b.Float64()
		near := math.IsNaN(x) && math.IsNaN(y) || !math.IsInf(y, 0) && math.Abs(x-y) <= within.absolute+within.relative*math.Abs(y)
		if a != b && (!want.DType().IsFloat() || !near) {
			return fmt.Errorf("element %d is %v, want %v", i, a, b)
		}
	}
	return nil
}
