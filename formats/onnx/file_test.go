package onnx_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/formats/internal/filetest"
	"github.com/weft-tensor/weft/formats/onnx"
	"github.com/weft-tensor/weft/graph"
)

func write(t *testing.T, path string, data []byte) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, data, 0o644))
	return path
}

func negating(sizes []int64, fields ...[]byte) []byte {
	return model(17, initializer("w", float, sizes, fields...), node("y = Neg w"), output("y"))
}

func TestRefusesBadFiles(t *testing.T) {
	good, two := negating([]int64{2}, message(9, floatBytes(1, 2))), []int64{2}
	nested := output("y")
	for range 70 {
		nested = node("y = If y", graphAttribute("then_branch", nested))
	}
	folder := t.TempDir()
	write(t, filepath.Join(folder, "outside"), floatBytes(1, 2))
	write(t, filepath.Join(folder, "model", "data"), floatBytes(1, 2))
	write(t, filepath.Join(folder, "model", "pointer"), []byte(filetest.LFSPointer))
	for i, c := range []struct {
		want string
		data []byte
	}{
		{"an empty file", nil},
		{"a Git LFS pointer", []byte(filetest.LFSPointer)},
		{"a GGUF file", []byte("GGUF\x03\x00\x00\x00")},
		{"an HTML or XML page", []byte("<!DOCTYPE html>")},
		{"not ONNX", bytes.Repeat([]byte{0xff}, 99)},
		{"truncated", good[:len(good)/2]},
		{"claims 1099511627776 bytes", append(integers(1, 8), 0x3a, 0x80, 0x80, 0x80, 0x80, 0x80, 0x20)},
		{`tensor "w"`, negating([]int64{1 << 40, 1 << 40})},
		{"negative", negating([]int64{-1})},
		{"takes 400000000 bytes, not 8", negating([]int64{1e8}, message(9, floatBytes(1, 2)))},
		{"more than 32 axes", negating(make([]int64, 33))},
		{"has a cycle", model(17, node("a = Neg y"), node("y = Neg a"), output("y"))},
		{"has a cycle", model(17, int64s("c", 1), node("y = If c", graphAttribute("then_branch", output("y"))), output("y"))},
		{`"local.F" calls itself`, bytes.Join([][]byte{model(17, floats("x", 1), node("y = local.F x"), output("y")), function("F", "y = local.G x"), function("G", "y = local.F x")}, nil)},
		{`reads "x", which nothing defines`, model(17, node("y = Neg x"), output("y"))},
		{`"y" is defined twice`, model(17, floats("y", 1), node("y = Neg y"), output("y"))},
		{"nested more than 64 deep", model(17, nested)},
		{"outside the model's folder", negating(two, external("location", "../outside"))},
		{"outside the model's folder", negating(two, external("location", filepath.Join(folder, "outside")))},
		{`"absent" cannot be read`, negating(two, external("location", "absent"))},
		{"is a folder", negating(two, external("location", "."))},
		{"a Git LFS pointer", negating(two, external("location", "pointer"))},
		{`needs bytes 4 to 12 of "data", which has 8`, negating(two, external("location", "data", "offset", "4"))},
		{"not a size", negating(two, external("location", "data", "offset", "-4"))},
		{"which has 8", negating(two, external("location", "data", "offset", "9223372036854775807", "length", "9223372036854775807"))},
	} {
		path := write(t, filepath.Join(folder, "model", fmt.Sprint(i, ".onnx")), c.data)
		var err error
		assert.Less(t, filetest.Allocated(func() { _, err = onnx.Load(path) }), uint64(1<<20), c.want)
		assert.ErrorContains(t, err, c.want)
		assert.ErrorContains(t, err, path)
	}
}

func TestRefusesEveryTruncation(t *testing.T) {
	data, err := fs.ReadFile(golden(t), "branch_0/model.onnx")
	require.NoError(t, err)
	for n := range len(data) - len(message(8, text(1, "local"), integers(2, 1))) { // the model does not need that last import
		_, err := onnx.Parse(data[:n])
		assert.Error(t, err, "%d bytes", n)
	}
}

func load(t *testing.T, path string) *onnx.Model {
	m, err := onnx.Load(path)
	require.NoError(t, err)
	return m
}

func TestExternalData(t *testing.T) {
	folder, want := t.TempDir(), array([]int{2}, -1, -2)
	data := negating([]int64{2}, external("location", "weights/data", "offset", "1", "length", "8"))
	weights := write(t, filepath.Join(folder, "blobs", "weights", "data"), append([]byte{0}, floatBytes(1, 2, 3)...))
	path := write(t, filepath.Join(folder, "blobs", "model.onnx"), data)
	assertGives(t, compile(t, load(t, path)), nil, want)
	_, err := onnx.Parse(data)
	assert.ErrorContains(t, err, "must be loaded from its path")

	copied := write(t, filepath.Join(folder, "snapshot", "copy.onnx"), data)
	if os.Symlink(filepath.Dir(weights), filepath.Join(folder, "snapshot", "weights")) != nil {
		t.Skip("the system has no symbolic links")
	}
	_, err = onnx.Load(copied)
	assert.ErrorContains(t, err, "a link that leads outside the model's folder")

	linked := filepath.Join(folder, "snapshot", "model.onnx") // as in Hugging Face's cache
	require.NoError(t, os.Symlink(path, linked))
	assertGives(t, compile(t, load(t, linked)), nil, want)
}

func TestAFailedLoadLetsGoOfExternalData(t *testing.T) {
	for cause, contents := range map[string][]byte{"Git LFS pointer": []byte(filetest.LFSPointer), `"absent" cannot be read`: make([]byte, 400)} {
		folder := t.TempDir()
		filetest.Put(t, folder, "data", contents)
		_, err := onnx.Load(filetest.Put(t, folder, "model.onnx", model(17, output("a"),
			initializer("a", float, []int64{100}, external("location", "data")), initializer("b", float, []int64{100}, external("location", "absent")))))
		assert.ErrorContains(t, err, cause)
		filetest.NoneOpen(t, folder)
	}
}

func TestWeightsAreNotCopied(t *testing.T) {
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("unaligned weights may have to be copied")
	}
	for _, field := range [][]byte{message(9, make([]byte, 4<<20)), message(4, make([]byte, 4<<20))} { // raw_data and float_data
		path := write(t, filepath.Join(t.TempDir(), "model.onnx"), negating([]int64{1 << 20}, field))
		assert.Less(t, filetest.Allocated(func() {
			_, err := load(t, path).Graph()
			assert.NoError(t, err)
		}), uint64(1<<20))
	}
}

func TestRefusesWhatIsTooLargeToWriteOut(t *testing.T) {
	body := graphAttribute("body", input("i", int64Type), input("c", 9), input("v", float, 1), node("w = Cast v", intAttribute("to", int64Type)), output("c"), output("w"))
	doubling := [][]byte{model(17, floats("x", 1), node("y = local.F40 x"), output("y")), function("F0", "y = Identity x")}
	for i := range 40 {
		lines := []string{fmt.Sprintf("t = local.F%d x", i), fmt.Sprintf("y = local.F%d t", i)}
		for dead := range 200 {
			lines = append(lines, fmt.Sprintf("d%d = Neg x", dead))
		}
		doubling = append(doubling, function(fmt.Sprint("F", i+1), lines...))
	}
	squaring := [][]byte{input("x", float, "n"), node("s0 = Shape x"), node("y = Unsqueeze x s40"), output("y")}
	for i := range 40 {
		squaring = append(squaring, node(fmt.Sprintf("s%d = Mul s%d s%[2]d", i+1, i)))
	}
	for want, data := range map[string][]byte{
		"too many to write out":   model(17, int64s("n", 1<<40), floats("x", 1), node("y = Loop n _ x", body), output("y")),
		"more than 1048576 nodes": bytes.Join(doubling, nil),
		"needs constant sizes":    model(17, squaring...),
		"the input input":         model(17, int64s("s", 1<<40, 1<<40), node("y = ConstantOfShape s"), output("y")),
		"opset 99":                model(99, floats("x", 1), node("y = Neg x"), output("y")),
	} {
		m, err := onnx.Parse(data)
		require.NoError(t, err)
		_, err = m.Graph()
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	suite := golden(f)
	for _, name := range cases(f, suite) {
		data, err := fs.ReadFile(suite, name+"/model.onnx")
		require.NoError(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := onnx.Parse(data)
		var g *graph.Graph
		if err == nil {
			m.Unsupported()
			g, err = m.Graph()
		}
		if err == nil {
			require.NoError(t, g.Verify())
			return
		}
		require.ErrorAs(t, err, new(*graph.Error))
		require.NotContains(t, err.Error(), "runtime error")
	})
}
