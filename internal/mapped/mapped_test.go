package mapped_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/mapped"
	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/ops"
)

func mapBytes(t *testing.T, contents []byte) (*mapped.File, string) {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, contents, 0o600))
	f, err := mapped.Open(path)
	require.NoError(t, err)
	return f, path
}

func TestOpen(t *testing.T) {
	f, path := mapBytes(t, nil)
	assert.Empty(t, f.Bytes)
	_, err := mapped.Open(path + "2")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = mapped.Open(filepath.Dir(path))
	assert.ErrorContains(t, err, "is a folder, not a file")
}

func TestArraysKeepTheFileAndSlicesOutliveIt(t *testing.T) {
	f, _ := mapBytes(t, []byte{1, 2, 3})
	a, file := f.Array(graph.Uint8, f.Bytes[1:], 2), weak.Make(f)
	runtime.GC()
	require.NotNil(t, file.Value())
	assert.Equal(t, "[2 3]", a.String())

	data, err := graph.Data[uint8](a)
	require.NoError(t, err)
	runtime.GC()
	assert.Nil(t, file.Value())
	assert.Equal(t, []uint8{2, 3}, data)
}

func TestWritesChangeTheArrayAndNotTheFile(t *testing.T) {
	f, path := mapBytes(t, []byte{1, 2, 3, 4})
	a, b := f.Array(graph.Uint8, f.Bytes[:2], 2), f.Array(graph.Uint8, f.Bytes[2:], 2)
	same := a
	a.Bytes()[0] = 9
	require.NoError(t, b.CopyFrom(same))
	f.Evict(f.Bytes)
	out, err := weft.Eval(t.Context(), ops.ConstOf(graph.New(), b))
	require.NoError(t, err)
	assert.Equal(t, "[9 2]", out[0].String())
	contents, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, []byte{1, 2, 3, 4}, contents)
}

func TestOrdinaryMemoryIsNotEvicted(t *testing.T) {
	f, _ := mapBytes(t, []byte{1})
	own := make([]byte, 1<<16)
	own[1<<15] = 7
	f.Evict(own)
	assert.Equal(t, 7.0, f.Array(graph.Uint8, own, len(own)).Clone().Item(1<<15).Float64())
}

func TestUnalignedArraysServeEverywhere(t *testing.T) {
	const n = 48
	values := make([]float32, n*n)
	for i := range values {
		values[i] = float32(i % 7)
	}
	compute := func(array func() graph.Array, target string) []byte {
		g := graph.New()
		w := ops.ConstOf(g, array())
		ops.Input[float32](g, "x", n, n).MatMul(w.Transpose()).Add(w).Add(ops.Read(g, graph.NewState("s", array()))).Output("y")
		program, err := weft.Compile(g, weft.Target(target))
		require.NoError(t, err)
		out, err := program.Run(t.Context(), weft.Arrays{"x": array()})
		require.NoError(t, err)
		return out["y"].Bytes()
	}
	f, _ := mapBytes(t, append([]byte{0}, memory.BytesOf(values)...))
	unaligned := func() graph.Array { return f.Array(graph.Float32, f.Bytes[1:], n, n) }
	for _, target := range weft.Targets() {
		assert.Equal(t, compute(func() graph.Array { return graph.ArrayOf(values, n, n) }, target), compute(unaligned, target))
	}
	columns := graph.Zeros(graph.Float32, n, n)
	require.NoError(t, columns.Transpose().CopyFrom(unaligned()))
	assert.Equal(t, unaligned().Transpose().Clone().Bytes(), columns.Bytes())
	assert.Zero(t, memory.Address(unaligned().Bytes())%4)
}
