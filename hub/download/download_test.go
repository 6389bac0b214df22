package download

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/hub"
)

var (
	first, second = strings.Repeat("1", 40), strings.Repeat("2", 40)
	weights       = strings.Repeat("0123456789abcdef", 1<<16)
	weightsHash   = fmt.Sprintf("%x", sha256.Sum256([]byte(weights)))
)

// A mock is a hub with one model, which keeps its large file on a second server.
type mock struct {
	*httptest.Server
	folder string // the model's, in the cache
	bars   bytes.Buffer

	mu       sync.Mutex
	refs     map[string]string
	token    string
	requests []string
	store    func(w http.ResponseWriter, r *http.Request) bool // may answer in the store's place
}

func newMock(t *testing.T) *mock {
	m := &mock{refs: map[string]string{"main": first, "refs/pr/1": second, first: first, second: second}}
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"), "the token left the hub")
		m.log("store " + r.Header.Get("Range"))
		if m.store == nil || !m.store(w, r) {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(weights))
		}
	}))
	routes := http.NewServeMux()
	routes.HandleFunc("/old/resolve/{rest...}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/owner/model/resolve/"+r.PathValue("rest"), http.StatusTemporaryRedirect)
	})
	routes.HandleFunc("/{owner}/model/resolve/{revision}/{file...}", func(w http.ResponseWriter, r *http.Request) {
		fail := func(status int, code string) { w.Header().Set("X-Error-Code", code); w.WriteHeader(status) }
		commit, file := m.refs[r.PathValue("revision")], r.PathValue("file")
		m.log(r.Method + " " + file)
		w.Header().Set("X-Repo-Commit", commit)
		switch {
		case r.PathValue("owner") != "owner":
			fail(http.StatusUnauthorized, "RepoNotFound")
		case m.token != "" && r.Header.Get("Authorization") != "Bearer "+m.token:
			fail(http.StatusUnauthorized, "GatedRepo")
		case commit == "":
			fail(http.StatusNotFound, "RevisionNotFound")
		case file == "onnx/big #1.bin":
			w.Header().Set("X-Linked-Etag", strconv.Quote(weightsHash))
			w.Header().Set("X-Linked-Size", strconv.Itoa(len(weights)))
			http.Redirect(w, r, store.URL, http.StatusFound)
		case file == "config.json" || file == "vocab.txt":
			text := file + commit[:1]
			w.Header().Set("Etag", fmt.Sprintf(`"%x"`, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(text), text))))
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
		default:
			fail(http.StatusNotFound, "EntryNotFound")
		}
	})
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { routes.ServeHTTP(w, r) }))
	t.Cleanup(m.Close)
	t.Cleanup(store.Close)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "HF_") || strings.HasPrefix(name, "HUGGING") || name == "TRANSFORMERS_OFFLINE" {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	t.Setenv("HF_HOME", home)
	t.Setenv("HF_ENDPOINT", m.URL+"/")
	m.folder, progress, firstPause = filepath.Join(home, "hub", "models--owner--model"), &m.bars, time.Microsecond
	return m
}

func (m *mock) log(request string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, request)
}

const big = "owner/model/onnx/big #1.bin"

func read(ctx context.Context, name string) (string, error) {
	path, err := hub.File(ctx, name)
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(path)
	return string(data), err
}

func requireText(t *testing.T, want, name string) {
	t.Helper()
	got, err := read(t.Context(), name)
	require.NoError(t, err)
	require.True(t, got == want, "%s holds %.40q", name, got)
}

func requireFailure(t *testing.T, want, name string) error {
	t.Helper()
	_, err := read(t.Context(), name)
	require.ErrorContains(t, err, want)
	return err
}

func TestTheCacheIsPythons(t *testing.T) {
	m := newMock(t)
	requireText(t, weights, big)
	require.ErrorIs(t, requireFailure(t, "nothing.json of owner/model", "owner/model/nothing.json"), fs.ErrNotExist)

	requireText(t, first, filepath.Join(m.folder, "refs", "main"))
	requireText(t, weights, filepath.Join(m.folder, "blobs", weightsHash))
	require.FileExists(t, filepath.Join(m.folder, ".no_exist", first, "nothing.json"))
	if target, err := os.Readlink(filepath.Join(m.folder, "snapshots", first, "onnx", "big #1.bin")); err == nil {
		require.Equal(t, filepath.Join("..", "..", "..", "blobs", weightsHash), target)
	}
	require.Contains(t, m.bars.String(), "big #1.bin 100%")

	m.requests = nil
	requireText(t, weights, "owner/model@"+first+"/onnx/big #1.bin")
	require.Empty(t, m.requests, "a commit's files never change")
	requireText(t, weights, "owner/model@refs%2Fpr%2F1/onnx/big #1.bin")
	require.Equal(t, []string{"HEAD onnx/big #1.bin"}, m.requests, "commits share a blob")
}

func TestARepoKeepsToOneCommit(t *testing.T) {
	m := newMock(t)
	repo, err := hub.Open(t.Context(), "old")
	require.NoError(t, err)
	for _, file := range []string{"config.json", "vocab.txt"} {
		text, err := repo.ReadFile(t.Context(), file)
		require.NoError(t, err)
		require.Equal(t, file+"1", string(text))
		m.refs["main"] = second
	}
	requireText(t, "config.json2", "owner/model/config.json")
}

func TestACachedModelNeedsNoServer(t *testing.T) {
	m := newMock(t)
	requireText(t, "config.json1", "owner/model/config.json")
	check := func(why string) {
		requireText(t, "config.json1", "owner/model/config.json")
		err := requireFailure(t, why, "owner/model/vocab.txt")
		require.ErrorIs(t, err, hub.ErrNotCached)
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.NotErrorIs(t, requireFailure(t, why, "other/model/config.json"), fs.ErrNotExist)
	}
	m.requests = nil
	for _, variable := range []string{"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"} {
		t.Setenv(variable, "yes")
		check(variable)
		t.Setenv(variable, "0")
	}
	require.Empty(t, m.requests)

	m.Config.Handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	check("127.0.0.1")
}

func TestRefusalsNameTheirCause(t *testing.T) {
	m := newMock(t)
	require.NotErrorIs(t, requireFailure(t, "no such folder or model", "other/model/config.json"), fs.ErrNotExist)
	_ = requireFailure(t, `no revision "v9"`, "owner/model@v9/config.json")
	m.token = "secret"
	_ = requireFailure(t, "gated", big)

	require.NoError(t, os.WriteFile(filepath.Join(os.Getenv("HF_HOME"), "token"), []byte("secret\r\n"), 0o600))
	requireText(t, weights, big)
	m.token = "newer"
	t.Setenv("HF_TOKEN", "newer")
	requireText(t, "vocab.txt1", "owner/model/vocab.txt")
}

func TestDownloadsResume(t *testing.T) {
	m := newMock(t)
	t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.05")
	m.store = func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Range") != "" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return true
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(weights)))
		_, _ = w.Write([]byte(weights[:5000]))
		w.(http.Flusher).Flush()
		<-r.Context().Done() // it stalls
		return true
	}
	_ = requireFailure(t, "503", big)
	require.NoFileExists(t, filepath.Join(m.folder, "blobs", weightsHash))

	t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "")
	m.store, m.requests = nil, nil
	requireText(t, weights, big)
	require.Contains(t, m.requests, "store bytes=5000-")
	require.NotContains(t, m.requests, "store ")
}

func TestDamageIsNeverKept(t *testing.T) {
	m := newMock(t)
	for want, body := range map[string]string{"damaged": "X" + weights[1:], "should have 1048576": weights + "X", "stopped after 9": weights[:9]} {
		m.store = func(w http.ResponseWriter, _ *http.Request) bool { _, _ = w.Write([]byte(body)); return true }
		_ = requireFailure(t, want, big)
		require.NoFileExists(t, filepath.Join(m.folder, "blobs", weightsHash))
	}
	m.store = nil
	require.NoError(t, os.WriteFile(filepath.Join(m.folder, "blobs", weightsHash+".incomplete"), []byte("rubbish"), 0o600))
	requireText(t, weights, big)
}

func TestCallersShareADownload(t *testing.T) {
	m := newMock(t)
	t.Setenv("HF_HUB_DISABLE_PROGRESS_BARS", "1")
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			text, err := read(t.Context(), big)
			assert.True(t, err == nil && text == weights, err)
		})
	}
	callers.Wait()
	require.Equal(t, 1, strings.Count(fmt.Sprint(m.requests), "store"))
	require.Empty(t, m.bars.String())
}

func TestCancellingStopsADownload(t *testing.T) {
	m := newMock(t)
	ctx, cancel := context.WithCancel(t.Context())
	m.store = func(_ http.ResponseWriter, r *http.Request) bool { cancel(); <-r.Context().Done(); return true }
	_, err := read(ctx, big)
	require.ErrorIs(t, err, context.Canceled)
}
