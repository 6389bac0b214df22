// Package filetest has what the tests of the file formats share.
package filetest

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
)

// LFSPointer is what a clone made without Git LFS has in place of a large file.
const LFSPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a214614ab2935c943f9e0ff69d22e\nsize 90868376\n"

// Read returns a file's contents.
func Read(t testing.TB, path string) []byte {
	contents, err := os.ReadFile(path)
	require.NoError(t, err)
	return contents
}

// Put writes a file in a folder, and returns its path.
func Put[T string | []byte](t testing.TB, folder, name string, contents T) string {
	path := filepath.Join(folder, name)
	require.NoError(t, os.WriteFile(path, []byte(contents), 0o600))
	return path
}

// Allocated returns the bytes that f allocates.
func Allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// Refuses checks that open blames each file for the cause that is its key, and allocates little.
func Refuses[T any](t *testing.T, open func(path string) (T, error), files map[string][]byte) {
	t.Helper()
	for cause, contents := range files {
		path := Put(t, t.TempDir(), "bad", contents)
		var err error
		assert.Less(t, Allocated(func() { _, err = open(path) }), uint64(1<<20), cause)
		assert.ErrorContains(t, err, cause)
		assert.ErrorContains(t, err, path)
		assert.ErrorAs(t, err, new(*graph.Error))
	}
}

// NoneOpen checks that the process has no file in a folder open or mapped. Only Linux shows that.
func NoneOpen(t testing.TB, folder string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		return
	}
	assert.NotContains(t, string(Read(t, "/proc/self/maps")), folder)
	descriptors, err := filepath.Glob("/proc/self/fd/*")
	require.NoError(t, err)
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor) // the one that Glob used is gone
		assert.NotContains(t, target, folder)
	}
}

// Same checks that two arrays have the same dtype, shape and bits.
func Same(t testing.TB, want, got graph.Array, name string) {
	t.Helper()
	require.NoError(t, got.Err(), name)
	assert.Equal(t, want.DType(), got.DType(), name)
	assert.Equal(t, append([]int{}, want.Shape()...), append([]int{}, got.Shape()...), name)
	assert.Equal(t, string(want.Clone().Bytes()), string(got.Clone().Bytes()), name)
}

// Counts checks that a has a dtype and a shape, and holds 0, 1, 2 and so on, cast to the dtype.
func Counts(t testing.TB, a graph.Array, dtype graph.DType, sizes ...int) {
	t.Helper()
	require.Equal(t, dtype, a.DType())
	require.Equal(t, sizes, a.Shape())
	for i := range a.Len() {
		want := float64(i)
		if dtype == graph.Bool {
			want = min(want, 1)
		}
		require.Equal(t, want, a.Item(i).Float64(), "element %d of %v", i, dtype)
	}
}
