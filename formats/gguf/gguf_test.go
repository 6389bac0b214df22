package gguf

import (
	"encoding/binary"
	"io/fs"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/formats/internal/filetest"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/mapped"
	"github.com/weft-tensor/weft/shape"
)

func holds[T Held](t *testing.T, m Metadata, key string, want T) {
	got, err := Get[T](m, key)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestMetadata(t *testing.T) {
	f, err := Open("testdata/plain.gguf")
	require.NoError(t, err)
	m := f.Metadata
	holds[uint8](t, m, "uint8", math.MaxUint8)
	holds[uint16](t, m, "uint16", math.MaxUint16)
	holds[uint32](t, m, "uint32", math.MaxUint32)
	holds[uint64](t, m, "uint64", math.MaxUint64)
	holds[int8](t, m, "int8", math.MinInt8)
	holds[int16](t, m, "int16", math.MinInt16)
	holds[int32](t, m, "int32", math.MinInt32)
	holds[int64](t, m, "int64", math.MinInt64)
	holds[float32](t, m, "float32", 0.5)
	holds(t, m, "float64", 0.1)
	holds(t, m, "bool", true)
	holds(t, m, "strings", []string{"a", "", "é▁"})
	holds(t, m, "float32s", []float32{1.5, -2})
	holds(t, m, "bools", []bool{true, false})
	assert.Equal(t, "[-1 0 1 2 3 4 5 6] and 2 more", m["int32s"].String())

	for key, want := range map[string]int{"uint8": 255, "int16": -32768} {
		got, err := m.Int(key)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	half, err := m.Float("float32")
	require.NoError(t, err)
	assert.Equal(t, 0.5, half)

	_, err = Get[[]string](m, "int32s")
	assert.EqualError(t, err, `the metadata's "int32s" is []int32, not []string`)
	_, err = m.Int("uint64")
	assert.EqualError(t, err, `the metadata's "uint64" is uint64, not an integer that fits an int`)
	_, err = m.Float("absent")
	assert.ErrorIs(t, err, ErrNoKey)
}

func TestTensors(t *testing.T) {
	f, err := Open("testdata/plain.gguf")
	require.NoError(t, err)
	for name, dtype := range map[string]graph.DType{"F32": graph.Float32, "F16": graph.Float16, "BF16": graph.BFloat16} {
		assert.Equal(t, name, f.Tensors[name].Type.String())
		filetest.Counts(t, f.Tensors[name].Array, dtype, 2, 3)
	}
	assert.Equal(t, []int{2, 3, 1, 34}, f.Tensors["experts"].Array.Shape())
}

func TestSplitModel(t *testing.T) {
	const first, second = "split-00001-of-00002.gguf", "split-00002-of-00002.gguf"
	f, err := Open("testdata/" + first)
	require.NoError(t, err)
	filetest.Counts(t, f.Tensors["a"].Array, graph.Float32, 2, 3)
	assert.Equal(t, -5.0, f.Tensors["b"].Array.At(1, 2).Float64())

	_, err = Open("testdata/" + second)
	assert.ErrorContains(t, err, "open the one whose name ends in -00001-of-00002.gguf")
	folder, contents := t.TempDir(), filetest.Read(t, "testdata/"+first)
	path := filetest.Put(t, folder, first, contents)
	_, err = Open(path)
	assert.ErrorIs(t, err, fs.ErrNotExist)
	filetest.Put(t, folder, second, contents)
	_, err = Open(path)
	assert.ErrorContains(t, err, "1 of its tensors are also in an earlier part")
}

func TestARefusedSplitModelLetsGoOfItsParts(t *testing.T) {
	folder, file := t.TempDir(), header(1, 1, "split.count", uint32(4), uint32(2), vector("w", 100, F32, 0), make([]byte, 512))
	filetest.Put(t, folder, "x-00002-of-00002.gguf", file)
	_, err := Open(filetest.Put(t, folder, "x-00001-of-00002.gguf", file))
	assert.ErrorContains(t, err, "also in an earlier part")
	filetest.NoneOpen(t, folder)
}

// spell writes strings, bytes and numbers as the format does. An int takes 64 bits.
func spell(fields ...any) (file []byte) {
	for _, field := range fields {
		switch x := field.(type) {
		case string:
			file = append(binary.LittleEndian.AppendUint64(file, uint64(len(x))), x...)
		case int:
			file = binary.LittleEndian.AppendUint64(file, uint64(x))
		default:
			file, _ = binary.Append(file, binary.LittleEndian, x)
		}
	}
	return file
}

func header(tensors, keys any, rest ...any) []byte {
	return slices.Concat([]byte("GGUF"), spell(uint32(3), tensors, keys), spell(rest...))
}

func vector(name string, size any, kind Type, offset any) []byte {
	return spell(name, uint32(1), size, kind, offset)
}

func badFiles() map[string][]byte {
	const huge = uint64(1) << 62
	data, list, text := make([]byte, 128), uint32(listType), uint32(8)
	return map[string][]byte{
		"an empty file":                     {},
		"a Git LFS pointer":                 []byte(filetest.LFSPointer),
		"a NumPy .npy file, not a GGUF":     []byte("\x93NUMPY\x01\x00"),
		`not a GGUF file: it starts with`:   make([]byte, 64),
		"version 1 of GGUF":                 []byte("GGUF\x01\x00\x00\x00"),
		"big-endian":                        []byte("GGUF\x00\x00\x00\x03"),
		"tensors are over the limit":        header(huge, 0),
		"keys of metadata are over":         header(0, huge),
		"needs 4611686018427387904 × 1":     header(0, 1, huge),
		"needs 4611686018427387904 × 8":     header(0, 1, "k", list, text, huge),
		`key "k": the file is truncated`:    header(0, 1, "k", list, uint32(6), 1<<24),
		"arrays of arrays":                  header(0, 1, "k", list, list),
		"no value type 13":                  header(0, 1, "k", uint32(13)),
		`the key "k" twice`:                 header(0, 2, "k", text, "a", "k", text, "b"),
		"the alignment is 0":                header(0, 1, "general.alignment", uint32(4), uint32(0)),
		"rank 4000000000 is over the limit": header(1, 0, "w", uint32(4e9)),
		`Q8_K (tensor "a"), type 99 (tensor "b"); the supported ones are [F32 F16 Q4_0`: header(2, 0, vector("a", 256, 15, 0), vector("b", 1, 99, 0)),
		"is over the limit of":             header(1, 0, "w", uint32(2), huge, 4, F32, 0, data),
		"not whole Q4_K blocks of 256":     header(1, 0, vector("w", 32, Q4_K, 0), data),
		"not whole Q8_0 blocks":            header(1, 0, "w", uint32(0), Q8_0, 0, data),
		"F32[16777216] takes 67108864":     header(1, 0, vector("w", 1<<24, F32, 0), data),
		"from offset 18446744073709551584": header(1, 0, vector("w", 8, F32, uint64(math.MaxUint64-31)), data),
		"not a multiple of the alignment":  header(1, 0, vector("w", 1, F32, 4), data),
		`"b" overlaps`:                     header(2, 0, vector("a", 9, F32, 0), vector("b", 1, F32, 32), data),
		`two tensors named "a"`:            header(2, 0, vector("a", 1, F32, 0), vector("a", 1, F32, 32), data),
	}
}

func TestBadFiles(t *testing.T) { filetest.Refuses(t, Open, badFiles()) }

func TestHeaderLimit(t *testing.T) {
	path := filetest.Put(t, t.TempDir(), "sparse", header(0, 1, "k", uint32(listType), uint32(0), maxHeader))
	require.NoError(t, os.Truncate(path, maxHeader+1024))
	_, err := Open(path)
	assert.ErrorContains(t, err, "the header is over the limit")
}

func TestEveryTruncation(t *testing.T) {
	whole := filetest.Read(t, "testdata/plain.gguf")
	const padding = 64 - 6*34%64 // after the last tensor
	for size := len("GGUF"); size < len(whole)-padding; size++ {
		_, err := parse(&mapped.File{Bytes: whole[:size]})
		require.ErrorContains(t, err, "truncated", "at %d bytes", size)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(filetest.Read(f, "testdata/plain.gguf"))
	for _, contents := range badFiles() {
		f.Add(contents)
	}
	f.Fuzz(func(t *testing.T, contents []byte) {
		file, err := parse(&mapped.File{Bytes: contents})
		if err != nil {
			return
		}
		total := 0
		for _, tensor := range file.Tensors {
			total += len(tensor.Array.Bytes())
			g := graph.New()
			if values := tensor.Const(g); g.Err() == nil {
				require.Equal(t, shape.Of(tensor.Shape...).String(), values.Shape().String())
			}
		}
		require.LessOrEqual(t, total, len(contents))
	})
}
