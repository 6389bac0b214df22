package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/formats/onnx"
	"github.com/weft-tensor/weft/graph"
)

// enterWorkspace moves to a new folder that has the models, and some arrays for them.
func enterWorkspace(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "work")
	require.NoError(t, os.CopyFS(folder, os.DirFS("testdata")))
	t.Chdir(folder)
	x := graph.ArrayOf([]float32{1, 0, 0, 1, 1, 1}, 2, 3)
	for path, arrays := range map[string]weft.Arrays{
		"x.npz":         {"x": x},
		"x.npy":         {"x": x},
		"x.safetensors": {"x": x},
		"bias.npy":      {"bias": graph.ArrayOf([]float32{0, 100}, 2)},
		"unnamed.npz":   {"arr_0": x},
		"doubles.npy":   {"x": graph.Zeros(graph.Float64, 2, 3)},
		"ids.npy":       {"ids": graph.ArrayOf([]int64{2, 0}, 2)},
		"far.npy":       {"ids": graph.ArrayOf([]int64{2, 9}, 2)},
		"keep.npy":      {"keep": graph.ArrayOf([]bool{true, false}, 2)},
		"pair.npz":      {"a": graph.ArrayOf([]float32{1, 2, 3}), "b": graph.ArrayOf([]float32{1}, 1)},
		"axes.npz":      {"x": graph.ArrayOf([]float32{1, 2, 3, 4, 5, 6}, 6), "axes": graph.ArrayOf([]int64{0, 2}, 2)},
		"reshape.npz":   {"x": graph.ArrayOf([]float32{1, 2, 3, 4, 5, 6}, 6), "sizes": graph.ArrayOf([]int64{3, -1}, 2)},
	} {
		require.NoError(t, writeArrays(path, arrays))
	}
}

func invoke(t *testing.T, line string) (status int, out, notes string) {
	var outText, notesText strings.Builder
	status = execute(t.Context(), strings.Fields(line), console{&outText, &notesText})
	return status, outText.String(), notesText.String()
}

func succeed(t *testing.T, line string) string {
	status, out, notes := invoke(t, line)
	require.Zero(t, status, "weft %s: %s", line, notes)
	return out
}

func TestOutput(t *testing.T) {
	enterWorkspace(t)
	for line, want := range map[string]string{
		"--help":     `(?s)Examples:.*weft info model.onnx.*run .*bench .*profile .*info .*dump `,
		"run --help": `(?s)Examples:.*weft run model.onnx.*--threads=N`,
		"":           `Usage: weft <command>`,
		"help dump":  `Usage: weft dump`,
		"-version":   `^weft .*portable\n$`,
		"--version":  `^weft .*portable\n$`,

		"run layer.onnx --inputs x.npz":                             `^"y" float32\[2,2\]\n\[\[1.5 6. \]\n \[6.5 1. \]\]\n$`,
		"run layer.onnx -i x.npy --symbolic --target portable":      `6.5 1. `,
		"run layer.onnx -i x.safetensors --input bias=bias.npy":     `6. 94.`,
		"run layer.onnx -i x.npz --select product":                  `(?s)^"product" .* 6. -6.`,
		"run lookup.onnx --input ids=ids.npy --input keep=keep.npy": `(?s)"found".*\[30. 10.\].*"kept".*\[ 30. -10.\]`,
		"run layer.onnx -inputs x.npz -select=product":              `^"product" `,
		"run reshape.onnx -i reshape.npz --symbolic":                `^"y" float32\[3,2\]`,
		"run reshape.onnx -i reshape.npz":                           `^"y" float32\[3,2\]`,

		"bench lookup.onnx --time 1ms --size n=5 --threads 1":       `(?s)^median +[\d.]+ µs.*threads +1\n$`,
		"profile layer.onnx --runs 2 --slowest --pprof layer.pprof": `(?s)GFLOP/s.*\nkernel 0 .*total`,

		"info layer.onnx":              `(?s)opset +18.*inputs +"x" +float32\[batch,3\].*MatMul +1.*unsupported +nothing`,
		"info axes.onnx":               `"axes" +int64\[2\], whose values decide an axis`,
		"info training.onnx":           `unsupported +nothing`,
		"info triples.onnx":            `unsupported +.*MatMulNBits with 3 bits`,
		"info misfit.onnx":             `cannot run +.*MatMul`,
		"info shapeless.onnx":          `unsupported +not fully known, because the model gives no shape for "x"`,
		"info axes.onnx --symbolic":    `unsupported +not fully known, because the values of \["axes"\]`,
		"info reshape.onnx --symbolic": `unsupported +nothing`,
		"info axes.onnx -i axes.npz":   `unsupported +nothing`,
		"info unsupported.onnx":        `(?s)unsupported .*(Shout.*Twist|Twist.*Shout)`,

		"dump layer.onnx":                          `input "x" : float32\[batch,3\]`,
		"dump layer.onnx --size batch=7":           `input "x" : float32\[7,3\]`,
		"dump layer.onnx -i x.npz":                 `input "x" : float32\[2,3\]`,
		"dump layer.onnx -i x.npz --symbolic":      `input "x" : float32\[batch,3\]`,
		"dump layer.onnx --after muladd":           `= muladd `,
		"dump layer.onnx -f dot":                   `digraph weft`,
		"dump layer.onnx -f loops":                 `(?s)^program for .*writes output y`,
		"dump layer.onnx --after fuse":             `(?s)^kernel\(\):.*y\[`,
		"dump layer.onnx -f dot --after group":     `(?s)digraph weft.*label="output y`,
		"dump layer.onnx -f dot --after schedule":  `(?s)digraph weft.*label="kernel 0\\nlayer.onnx: `,
		"dump layer.onnx -f kernels":               `kernel 0: layer.onnx: .*\n  y float32\[batch,\d\] <- x`,
		"dump layer.onnx -f assembly":              `kernel 0:\n`,
		"dump layer.onnx -f html --size batch=100": `(?s)<h1>layer.onnx</h1>.*float32\[100,3\].*GFLOP/s`,
	} {
		assert.Regexp(t, want, succeed(t, line), line)
	}
}

func TestSeedRepeatsARun(t *testing.T) {
	enterWorkspace(t)
	assert.Equal(t, succeed(t, "run training.onnx --seed 0"), succeed(t, "run training.onnx --seed 0"))
	assert.NotEqual(t, succeed(t, "run training.onnx"), succeed(t, "run training.onnx"))
}

func TestRunWritesEachFormat(t *testing.T) {
	enterWorkspace(t)
	for _, path := range []string{"y.npz", "y.npy", "y.safetensors", "Y.NPY"} {
		assert.Empty(t, succeed(t, "run layer.onnx --inputs x.npz --out "+path))
		arrays, err := readArrays(path, []string{"y"})
		require.NoError(t, err)
		assert.Equal(t, "[[1.5 6. ]\n [6.5 1. ]]", arrays["y"].String())
	}
}

func TestInputsThatBecomeConstantsAreNoted(t *testing.T) {
	enterWorkspace(t)
	for line, want := range map[string]string{
		"run reshape.onnx -i reshape.npz":                          `^weft: the inputs \["sizes"\] became constants`,
		"bench reshape.onnx -i reshape.npz --time 1ms":             `^weft: the inputs \["sizes"\] became constants`,
		"run layer.onnx -i x.npz --input bias=bias.npy --symbolic": `^weft: the inputs \["bias"\] became constants`,
		"run layer.onnx -i x.npz":                                  `^$`,
	} {
		status, _, notes := invoke(t, line)
		assert.Zero(t, status, line)
		assert.Regexp(t, want, notes, line)
	}
}

func TestSymbolicIsWhatModelGraphGives(t *testing.T) {
	enterWorkspace(t)
	model, err := onnx.Load("pair.onnx")
	require.NoError(t, err)
	g, err := model.Graph()
	require.NoError(t, err)
	assert.Equal(t, g.String(), succeed(t, "dump pair.onnx -i pair.npz --symbolic"))
}

func TestNoOutputOverwritesWhatIsRead(t *testing.T) {
	enterWorkspace(t)
	for _, source := range []string{"external.onnx", "external.onnx.data", "x.npy", "bias.npy"} {
		want, err := os.ReadFile(source)
		require.NoError(t, err)
		require.NoError(t, os.Link(source, source+".hard.npz"))
		lines := []string{"dump -o " + source, "dump -o " + source + ".hard.npz", "run -o " + source + ".hard.npz", "profile --pprof " + source}
		if os.Symlink(source, source+".soft.npz") == nil { // Windows may not allow it
			lines = append(lines, "dump -o "+source+".soft.npz", "run -o "+source+".soft.npz")
		}
		for _, line := range lines {
			_, _, notes := invoke(t, line+" external.onnx -i x.npy --input bias=bias.npy")
			assert.Regexp(t, "would overwrite .*"+source+",", notes, line)
			assert.Equal(t, strings.Contains(line, "--pprof"), strings.Contains(notes, "--pprof"), line)
		}
		got, err := os.ReadFile(source)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestBenchPrintsOnlyJSON(t *testing.T) {
	enterWorkspace(t)
	status, out, notes := invoke(t, "bench layer.onnx --time 1ms --json")
	require.Zero(t, status, notes)
	assert.Contains(t, notes, `taking "batch" to be 1`)
	var figures map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(out), &figures))
	assert.Regexp(t, `^[\d.]+$`, string(figures["median_us"]))
}

func TestDumpKeepsAnOldFileIfItFails(t *testing.T) {
	enterWorkspace(t)
	succeed(t, "dump layer.onnx --out page.html")
	status, _, _ := invoke(t, "dump unsupported.onnx --out page.html")
	assert.Equal(t, 1, status)
	page, err := os.ReadFile("page.html")
	require.NoError(t, err)
	assert.Contains(t, string(page), "<h1>layer.onnx</h1>")
}

func TestMistakes(t *testing.T) {
	enterWorkspace(t)
	for line, want := range map[string]string{
		"walk":                   "unexpected argument walk",
		"run layer.onnx --bogus": "unknown flag --bogus",
		"info absent.onnx":       "absent.onnx",
		"info x.npz":             "zip archive",
		"bench unsupported.onnx": "Twist",

		"run layer.onnx":                          `input "x", which is float32[batch,3], is missing (give arrays with --inputs`,
		"run layer.onnx -i layer.onnx":            "ONNX model",
		"run layer.onnx -i unnamed.npz":           `no input "arr_0"; its inputs are ["x"]`,
		"run layer.onnx -i doubles.npy":           "not float64[2,3]",
		"run layer.onnx -i x.npz --size batch=5":  `input "x" makes batch 2, but --size makes it 5`,
		"run layer.onnx -i x.npz --out x.npz":     "would overwrite x.npz",
		"run layer.onnx -i x.npz --select absent": "absent",
		"run layer.onnx -i x.npz -o no/y.npz":     "cannot write no/y.npz",
		"run layer.onnx -i x.npz -o y.json":       "must end in .npz, .npy or .safetensors",
		"run layer.onnx -i x.npz -out=x.npz":      "would overwrite x.npz",
		"run lookup.onnx -i ids.npy":              "use --input NAME=FILE",

		"run lookup.onnx --input ids=ids.npy --input keep=keep.npy -o y.npy": "can hold one array",
		"run lookup.onnx --input ids=far.npy --input keep=keep.npy":          "index 9 is out of range",

		"run axes.onnx -i axes.npz --symbolic":   "leave out --symbolic",
		"bench axes.onnx -i axes.npz --symbolic": "leave out --symbolic",
		"run shapeless.onnx -i x.npz --symbolic": `no shape for "x"`,

		"bench reshape.onnx":                 `the inputs ["sizes"] were made up`,
		"bench axes.onnx":                    `the values of ["axes"] decide an axis`,
		"bench layer.onnx --size rows=2":     `no size "rows"; its sizes are ["batch"]`,
		"bench layer.onnx --size batch=-2":   "negative",
		"bench layer.onnx --threads=-1":      "negative",
		"bench layer.onnx --time=-1s":        "negative",
		"bench layer.onnx --target abacus":   "abacus",
		"bench layer.onnx --precision rough": "rough",
		"profile layer.onnx --runs 0":        "at least one run",
		"dump layer.onnx -f pdf":             "must be one of",
		"dump layer.onnx --after polish":     `no pass "polish"`,
		"dump layer.onnx -f html --after x":  "--after is for text and dot",
		"dump layer.onnx --out ./layer.onnx": "would overwrite layer.onnx",
	} {
		status, out, notes := invoke(t, line)
		assert.Equal(t, 1, status, line)
		assert.Empty(t, out, line)
		assert.Contains(t, notes, want, line)
	}
}
