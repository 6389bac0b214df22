package bench

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/formats/npy"
	"github.com/weft-tensor/weft/formats/onnx"
	"github.com/weft-tensor/weft/graph"
)

// TestPretrained holds each model that export_models.py wrote to ONNX Runtime's results, at every size from one compilation.
func TestPretrained(t *testing.T) {
	folder := os.Getenv("WEFT_MODELS")
	if folder == "" {
		t.Skip("set WEFT_MODELS to a folder that export_models.py wrote")
	}
	for _, model := range foldersWith(t, folder, "model.onnx") {
		t.Run(filepath.Base(model), func(t *testing.T) {
			m, err := onnx.Load(filepath.Join(model, "model.onnx"))
			require.NoError(t, err)
			g, err := m.Graph()
			require.NoError(t, err)
			program, err := weft.Compile(g)
			require.NoError(t, err)
			defer func() { assert.NoError(t, program.Close()) }()
			for _, size := range foldersWith(t, model, "inputs.npz") {
				t.Run(filepath.Base(size), func(t *testing.T) { checkRecordedRun(t, program, size) })
			}
		})
	}
}

// foldersWith returns the subfolders that hold a file, of which there must be some.
func foldersWith(t *testing.T, parent, file string) (folders []string) {
	matches, err := fs.Glob(os.DirFS(parent), "*/"+file)
	require.NoError(t, err)
	require.NotEmpty(t, matches, "no folder in %s has %s", parent, file)
	for _, match := range matches {
		folders = append(folders, filepath.Join(parent, filepath.Dir(match)))
	}
	return folders
}

func checkRecordedRun(t *testing.T, program *weft.Program, folder string) {
	inputs, err := npy.ReadArchive(filepath.Join(folder, "inputs.npz"))
	require.NoError(t, err)
	recorded, err := npy.ReadArchive(filepath.Join(folder, "outputs.npz"))
	require.NoError(t, err)
	outputs, err := program.Run(t.Context(), inputs)
	require.NoError(t, err)
	require.Len(t, outputs, len(recorded))
	for name, want := range recorded {
		require.Equal(t, want.Shape(), outputs[name].Shape(), name)
		overall, worst := relativeErrors(t, outputs[name], want)
		t.Logf("%s: relative error %.1e in norm, %.1e at worst", name, overall, worst)
		assert.True(t, overall <= 1e-4 && worst <= 1e-4, "%s is not within 1e-4", name) // which NaN is not
	}
}

// relativeErrors returns the difference's Euclidean and maximum norms, each over that of want.
func relativeErrors(t *testing.T, got, want graph.Array) (overall, worst float64) {
	gots, err := graph.Data[float32](got)
	require.NoError(t, err)
	wants, err := graph.Data[float32](want)
	require.NoError(t, err)
	var squares, largest float64
	for i := range wants {
		size, difference := math.Abs(float64(wants[i])), math.Abs(float64(gots[i])-float64(wants[i]))
		overall, squares = overall+difference*difference, squares+size*size
		worst, largest = max(worst, difference), max(largest, size)
	}
	return math.Sqrt(overall / squares), worst / largest
}
