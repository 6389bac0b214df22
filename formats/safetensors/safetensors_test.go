package safetensors

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/formats/internal/filetest"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/mapped"
)

const torchFile = "testdata/torch.safetensors"

type arrays = map[string]graph.Array

func open(t *testing.T, path string) *File {
	f, err := Open(path)
	require.NoError(t, err)
	return f
}

func TestReadsWhatPyTorchWrites(t *testing.T) {
	f := open(t, torchFile)
	for dtype := graph.Bool; dtype.IsValid(); dtype++ {
		filetest.Counts(t, f.Arrays[dtype.String()], dtype, 2, 3)
	}
	filetest.Same(t, graph.ArrayOf([]float32{2.5}), f.Arrays["scalar"], "scalar")
	filetest.Same(t, graph.Zeros(graph.Float32, 0, 3), f.Arrays["empty"], "empty")
	assert.Equal(t, map[string]string{"format": "pt"}, f.Metadata)
}

func TestRoundTrip(t *testing.T) {
	want := open(t, torchFile).Arrays
	want[`<strided "é">`] = want["int16"].Transpose()
	want[""] = graph.ArrayOf([]uint8{1, 2, 3})
	path := filepath.Join(t.TempDir(), "w.safetensors")
	require.NoError(t, Write(path, want, map[string]string{"step": "7\n"}))
	first, got := filetest.Read(t, path), open(t, path)
	assert.Len(t, got.Arrays, len(want))
	for name, a := range want {
		filetest.Same(t, a, got.Arrays[name], name)
	}
	assert.Equal(t, map[string]string{"step": "7\n"}, got.Metadata)
	assert.Zero(t, binary.LittleEndian.Uint64(first)%8, "the data is aligned")

	require.NoError(t, Write(path+"2", got.Arrays, got.Metadata))
	assert.Equal(t, first, filetest.Read(t, path+"2"))
	require.NoError(t, Write(path+"3", nil, nil))
	assert.Empty(t, open(t, path+"3").Arrays)
}

func TestArraysOutliveTheirReplacedFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not replace a mapped file")
	}
	path := filetest.Put(t, t.TempDir(), "w", filetest.Read(t, torchFile))
	old := open(t, path).Arrays["int64"]
	require.NoError(t, Write(path, arrays{"kept": old}, nil))
	runtime.GC()
	filetest.Counts(t, old, graph.Int64, 2, 3)
	filetest.Counts(t, open(t, path).Arrays["kept"], graph.Int64, 2, 3)
}

func TestWriteMistakesKeepTheOldFile(t *testing.T) {
	path, one := filetest.Put(t, t.TempDir(), "w", "old"), graph.ArrayOf([]int8{1})
	assert.ErrorContains(t, Write(path, arrays{"a": {}}, nil), `array "a": the array is the zero Array`)
	assert.ErrorContains(t, Write(path, arrays{metadataKey: one}, nil), "reserved")
	assert.ErrorContains(t, Write(path, arrays{"\xff": one}, nil), "not UTF-8")
	assert.ErrorContains(t, Write(path, nil, map[string]string{"k": "\xff"}), "not UTF-8")
	assert.Equal(t, "old", string(filetest.Read(t, path)))
}

func TestShards(t *testing.T) {
	folder, all := t.TempDir(), open(t, torchFile).Arrays
	_, err := Open(folder)
	assert.ErrorContains(t, err, "the folder has no .safetensors file")
	require.NoError(t, Write(filepath.Join(folder, "1.safetensors"), arrays{"a": all["int8"], "b": all["bool"]}, map[string]string{"format": "pt"}))
	assert.Len(t, open(t, folder).Arrays, 2)
	require.NoError(t, Write(filepath.Join(folder, "2.safetensors"), arrays{"b": all["int32"], "unlisted": all["uint8"]}, nil))
	_, err = Open(folder)
	assert.ErrorContains(t, err, `has ["1.safetensors" "2.safetensors"]: name one`)

	index := func(homes string) string {
		return filetest.Put(t, folder, "x.safetensors.index.json", "\ufeff"+`{"metadata": {"total_size": 1}, "weight_map": {`+homes+"}}\r\n")
	}
	for _, path := range []string{index(`"a": "1.safetensors", "b": "./2.safetensors"`), folder} {
		f := open(t, path)
		filetest.Counts(t, f.Arrays["a"], graph.Int8, 2, 3)
		filetest.Counts(t, f.Arrays["b"], graph.Int32, 2, 3)
		filetest.Counts(t, f.Arrays["unlisted"], graph.Uint8, 2, 3)
		assert.Equal(t, "pt", f.Metadata["format"])
	}
	for homes, want := range map[string]string{
		`"a": "../1.safetensors"`:                           "leaves the checkpoint's folder",
		`"a": "x/../../1.safetensors"`:                      "leaves the checkpoint's folder",
		fmt.Sprintf(`"a": %q`, folder+"/1.safetensors"):     "leaves the checkpoint's folder",
		`"a": "2.safetensors"`:                              `tensor "a" is not in its shard`,
		`"a": "1.safetensors", "unlisted": "2.safetensors"`: `tensor "b" is in two shards`,
		`"a": "x.safetensors.index.json"`:                   "this is JSON text, not a safetensors file",
		`"a": 1`:                                            "the index is damaged",
		``:                                                  "it has no weight_map",
	} {
		_, err := Open(index(homes))
		assert.ErrorContains(t, err, want)
	}
	_, err = Open(index(`"a": "3.safetensors"`))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestAMissingShardLetsGoOfTheOthers(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, Write(filepath.Join(folder, "1.safetensors"), arrays{"a": graph.Zeros(graph.Int32, 100)}, nil))
	_, err := Open(filetest.Put(t, folder, "index.json", `{"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}`))
	assert.ErrorIs(t, err, fs.ErrNotExist)
	filetest.NoneOpen(t, folder)
}

func TestHuggingFaceCacheOfLinks(t *testing.T) {
	cache := t.TempDir()
	snapshot := filepath.Join(cache, "snapshot")
	require.NoError(t, os.Mkdir(snapshot, 0o700))
	filetest.Put(t, cache, "blob1", filetest.Read(t, torchFile))
	filetest.Put(t, cache, "blob2", `{"weight_map": {"int8": "1.safetensors"}}`)
	for name, blob := range map[string]string{"1.safetensors": "../blob1", "model.safetensors.index.json": "../blob2"} {
		if err := os.Symlink(blob, filepath.Join(snapshot, name)); err != nil {
			t.Skip(err)
		}
	}
	filetest.Counts(t, open(t, snapshot).Arrays["int8"], graph.Int8, 2, 3)
}

func file(header string, data ...byte) []byte {
	return append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), data...)
}

func describe(name, dtype, sizes, offsets string) string {
	return fmt.Sprintf(`%q:{"dtype":%q,"shape":[%s],"data_offsets":[%s]}`, name, dtype, sizes, offsets)
}

func TestUnalignedData(t *testing.T) {
	for padding := range 8 {
		header := "{" + describe("a", "I64", "2", "0,16") + "}" + strings.Repeat(" ", padding)
		a := open(t, filetest.Put(t, t.TempDir(), "w", file(header, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0))).Arrays["a"]
		filetest.Counts(t, a, graph.Int64, 2)
	}
}

func badFiles() map[string][]byte {
	one := func(dtype, sizes, offsets string, data ...byte) []byte {
		return file("{"+describe("a", dtype, sizes, offsets)+"}", data...)
	}
	two := func(name, offsets string) []byte {
		return file("{"+describe("a", "U8", "2", "0,2")+","+describe(name, "U8", "2", offsets)+"}", 1, 2, 3, 4)
	}
	return map[string][]byte{
		"an empty file":                     {},
		"a Git LFS pointer":                 []byte(filetest.LFSPointer),
		"an HTML or XML page":               []byte("<!doctype html><title>404</title>"),
		"a zip archive":                     []byte("PK\x03\x04\x00\x00\x08\x08\x00\x00"),
		"is not a safetensors file":         make([]byte, 100),
		"is over the limit of 100000000":    []byte("\xff\xff\xff\xff\xff\xff\xff\xff{}"),
		"its header takes 16777216 bytes":   []byte("\x00\x00\x00\x01\x00\x00\x00\x00{}"),
		"it is not JSON":                    file(`{"a":`),
		"the metadata must map strings":     file(`{"__metadata__":{"a":1}}`),
		"it needs a dtype, a shape":         file(`{"a":{"dtype":"U8","data_offsets":[0,1]}}`, 0),
		`dtype "F8_E4M3" is not supported`:  one("F8_E4M3", "1", "0,1", 0),
		"cannot unmarshal number -1":        one("U8", "-1", "0,1", 0),
		"[4294967296 4294967296] is over":   one("U8", "4294967296,4294967296", "0,0"),
		"[0 18446744073709551615] is over":  one("U8", "0,18446744073709551615", "0,0"),
		"rank 70 is over the limit":         one("U8", strings.Repeat("1,", 69)+"1", "0,1", 0),
		"bytes is over the limit of 4096":   one("U8", strings.Repeat("1,", 5000)+"1", "0,1", 0),
		"takes 8 bytes, but its offsets":    one("F32", "2", "0,4", 0, 0, 0, 0),
		"offsets are 18446744073709551615":  one("U8", "1", "18446744073709551615,0"),
		"ends at byte 40000000 of the data": one("F32", "10000000", "0,40000000"),
		"1 bytes before":                    one("U8", "1", "1,2", 0, 0),
		"the last 1 bytes":                  one("U8", "1", "0,1", 0, 0),
		"a bool is 0 or 1":                  one("BOOL", "1", "0,1", 2),
		`"b" overlaps`:                      two("b", "1,3"),
		`two tensors named "a"`:             two("a", "2,4"),
	}
}

func TestBadFiles(t *testing.T) { filetest.Refuses(t, Open, badFiles()) }

func TestEveryTruncation(t *testing.T) {
	whole := filetest.Read(t, torchFile)
	for size := 1; size < len(whole); size++ {
		_, err := parse(&mapped.File{Bytes: whole[:size]})
		require.ErrorContains(t, err, "truncated", "at %d bytes", size)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(filetest.Read(f, torchFile))
	for _, contents := range badFiles() {
		f.Add(contents)
	}
	f.Fuzz(func(t *testing.T, contents []byte) {
		file, err := parse(&mapped.File{Bytes: contents})
		if err != nil {
			return
		}
		total := lengthBytes + int(binary.LittleEndian.Uint64(contents))
		for _, a := range file.Arrays {
			total += a.Len() * a.DType().Size()
		}
		require.Equal(t, len(contents), total)
	})
}

func FuzzIndex(f *testing.F) {
	f.Add([]byte(`{"weight_map": {"a": "x/../1.safetensors"}}`))
	f.Fuzz(func(t *testing.T, contents []byte) {
		homes, _ := parseIndex(&mapped.File{Bytes: contents})
		for shard := range maps.Values(homes) {
			require.True(t, strings.HasPrefix(filepath.Join("model", shard), "model"))
		}
	})
}
