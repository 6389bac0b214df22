package storage_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/formats/internal/filetest"
	"github.com/weft-tensor/weft/formats/internal/storage"
)

func TestReplace(t *testing.T) {
	folder, full := t.TempDir(), errors.New("the disk is full")
	path := filetest.Put(t, folder, "file", "old")
	before, err := os.Stat(path)
	require.NoError(t, err)
	for _, step := range []struct {
		outcome error
		want    string
	}{{full, "old"}, {nil, "new"}} {
		err := storage.Replace(path, func(w io.Writer) error {
			_, err := io.WriteString(w, "new")
			assert.Equal(t, "old", string(filetest.Read(t, path)))
			return errors.Join(err, step.outcome)
		})
		assert.Equal(t, step.outcome != nil, err != nil)
		assert.Equal(t, step.want, string(filetest.Read(t, path)))
		entries, err := os.ReadDir(folder)
		require.NoError(t, err)
		assert.Len(t, entries, 1, "no temporary file is left")
	}
	after, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, before.Mode(), after.Mode())

	nothing := func(io.Writer) error { return nil }
	assert.ErrorContains(t, storage.Replace(folder, nothing), "not a regular file")
	assert.ErrorContains(t, storage.Replace(filepath.Join(folder, "absent", "file"), nothing), "cannot write")
}
