package onnx_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/formats/onnx"
	"github.com/weft-tensor/weft/formats/onnx/internal/pb"
	"github.com/weft-tensor/weft/graph"
)

// TestBackendSuite runs ONNX's own tests, from the folder that WEFT_ONNX_TESTS names.
// Each must pass, be refused for what it lacks, or be one whose expected values are at fault.
func TestBackendSuite(t *testing.T) {
	folder := os.Getenv("WEFT_ONNX_TESTS")
	if folder == "" {
		t.Skip("WEFT_ONNX_TESTS names no folder")
	}
	var passed, refused, disputed, exotic int
	suite := os.DirFS(folder)
	names := cases(t, suite)
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			tally := &passed
			err := runCase(t, suite, name, func(got, want graph.Array) error {
				err := tolerance{relative: 1e-3, absolute: 1e-7}.compare(got, want) // the suite's own
				if err != nil && isErratum(name, got, want) {
					tally = &disputed
					return nil
				}
				return err
			})
			if _, ok := errors.AsType[*onnx.UnsupportedError](err); ok {
				if hasPlainTypes(parseCase(t, suite, name)) {
					refused++
				} else {
					exotic++
				}
				t.Skip(err)
			}
			require.NoError(t, err)
			*tally++
		})
	}
	t.Logf("of %d tests, %d pass, %d have faulty expected values, %d are refused for the types that they take or give, and %d for other causes",
		len(names), passed, disputed, exotic, refused)
	assert.GreaterOrEqual(t, float64(passed), 0.95*float64(passed+refused+disputed))
}

func hasPlainTypes(m *onnx.Model) bool {
	return !slices.ContainsFunc(slices.Concat(m.Inputs(), m.Outputs()), func(p onnx.Port) bool { return p.DType == 0 })
}

// isErratum reports whether a result differs only as ONNX 1.21's expected values are known to be wrong.
// ONNX Runtime fails these tests too, and they do not count as passed. ONNX has since corrected QLinearMatMul's.
func isErratum(name string, got, want graph.Array) bool {
	switch {
	case strings.HasPrefix(name, "test_dft_inverse"): // they record a float32 FFT's rounding errors, where the answer is 0
		return tolerance{relative: 1e-3, absolute: 1e-6}.compare(got, want) == nil
	case !strings.HasPrefix(name, "test_qlinearmatmul") || got.DType() != graph.Int8 || !slices.Equal(got.Shape(), want.Shape()):
		return false
	}
	for i := range got.Len() { // they wrap, where the standard says to saturate
		if x := got.Item(i); x != want.Item(i) && x != graph.Int8.Lowest() && x != graph.Int8.Highest() {
			return false
		}
	}
	return true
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

func parseCase(t testing.TB, suite fs.FS, name string) *onnx.Model {
	data, err := fs.ReadFile(suite, name+"/model.onnx")
	require.NoError(t, err)
	m, err := onnx.Parse(data)
	require.NoError(t, err)
	return m
}

// runCase compiles a model once, and runs it on each of its sets of data. It returns a refusal to build the graph.
func runCase(t *testing.T, suite fs.FS, name string, compare func(got, want graph.Array) error) error {
	m, sets := parseCase(t, suite, name), glob(t, suite, name+"/test_data_set_*")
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
			t.Cleanup(func() { assert.NoError(t, program.Close()) })
		}
		taken := weft.Arrays{}
		for _, input := range program.Inputs() {
			taken[input.Name] = inputs[input.Name]
		}
		got, err := program.Run(t.Context(), taken)
		require.NoError(t, err)
		for name, want := range readArrays(t, suite, set+"/output", m.Outputs()) {
			require.NoError(t, compare(got[name], want), "%s: output %q", set, name)
		}
	}
	return nil
}

func readArrays(t testing.TB, suite fs.FS, prefix string, ports []onnx.Port) weft.Arrays {
	arrays := weft.Arrays{}
	for i, port := range ports {
		if port.DType == 0 && strings.HasSuffix(prefix, "input") { // the model will be refused
			continue
		}
		data, err := fs.ReadFile(suite, fmt.Sprintf("%s_%d.pb", prefix, i))
		require.NoError(t, err)
		tensor, err := pb.DecodeTensor(data)
		require.NoError(t, err)
		arrays[port.Name] = tensor.Array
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
