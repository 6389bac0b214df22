package hub

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFolder(t *testing.T) {
	folder := t.TempDir()
	want := filepath.Join(folder, "config.json")
	require.NoError(t, os.WriteFile(want, nil, 0o644))

	path, err := File(t.Context(), folder, "config.json")
	require.NoError(t, err)
	assert.Equal(t, want, path)

	_, err = File(t.Context(), folder, "absent.json")
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestUnknownModel(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	t.Setenv("HF_ENDPOINT", server.URL)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())

	_, err := File(t.Context(), "owner/absent", "config.json")
	assert.ErrorContains(t, err, "owner/absent is no folder, and config.json could not be fetched")
	assert.ErrorContains(t, err, "404")
}
