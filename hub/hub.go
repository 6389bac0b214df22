// Package hub finds the files of a pretrained model: in a folder, or by its name on Hugging Face.
//
// It shares the cache of Hugging Face's Python client, and honours the same variables. It links no
// HTTP, so by itself it finds only what is in that cache. A program that may download says so:
//
//	import _ "github.com/weft-tensor/weft/hub/download"
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/weft-tensor/weft/hub/internal/cache"
)

// ErrNotCached is in the error for a file that is not in the cache when the server cannot be asked.
// If the cache has other files of the model, the error is also fs.ErrNotExist, as it is for Python.
var ErrNotCached = errors.New("not in the cache")

// A Repo is a folder, or one commit of a model on Hugging Face. It is safe for concurrent use.
type Repo struct {
	given    string
	model    cache.Model // zero for a folder
	revision string

	mu       sync.Mutex
	commit   string // settled by the first file, so that the files belong together
	answered bool   // once the server has answered, losing it is an error
	offline  error  // why the server is not asked
}

var validName = regexp.MustCompile(`^(\w([\w.-]*\w)?/)?\w([\w.-]{0,94}\w)?$`).MatchString

func isName(name string) bool {
	return validName(name) && !strings.Contains(name, "--") && !strings.Contains(name, "..")
}

// Open takes model for a folder if there is one, and otherwise for "owner/name" or "owner/name@revision",
// where the revision is a branch, a tag or a commit. Files are fetched when they are asked for.
func Open(ctx context.Context, model string) (*Repo, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if info, err := os.Stat(model); err == nil && info.IsDir() {
		return &Repo{given: model}, nil
	} else if err == nil {
		return nil, fmt.Errorf("%s is a file: give the model's folder, or its name on Hugging Face", model)
	}
	name, revision, pinned := strings.Cut(model, "@")
	if !pinned {
		revision = "main"
	}
	revision, err := url.PathUnescape(revision)
	if err != nil || !isName(name) || !isLocal(revision) {
		return nil, fmt.Errorf("%q is neither a folder nor a name like owner/name or owner/name@revision", model)
	}
	r := &Repo{given: model, revision: revision}
	if cache.IsCommit(revision) {
		r.commit = revision
	}
	switch {
	case cache.IsSet("HF_HUB_OFFLINE"):
		r.offline = errors.New("HF_HUB_OFFLINE forbids downloads")
	case cache.IsSet("TRANSFORMERS_OFFLINE"):
		r.offline = errors.New("TRANSFORMERS_OFFLINE forbids downloads")
	case cache.Fetch == nil:
		r.offline = errors.New(`to download, a program must import _ "github.com/weft-tensor/weft/hub/download"`)
	}
	r.model, err = cache.Of(name)
	return r, err
}

// File returns path if there is such a file, and otherwise takes it for "owner/name/file" or "owner/name@revision/file".
func File(ctx context.Context, path string) (string, error) {
	model, file := split(path)
	if file == "" {
		_, err := os.Stat(path)
		return path, err
	}
	repo, err := Open(ctx, model)
	if err != nil {
		return "", err
	}
	return repo.File(ctx, file)
}

// split takes apart "owner/name/file", whose file may be empty. It gives nothing for a path whose first part is on this machine.
func split(path string) (model, file string) {
	owner, rest, _ := strings.Cut(path, "/")
	name, file, _ := strings.Cut(rest, "/")
	unpinned, _, _ := strings.Cut(name, "@")
	if _, err := os.Stat(owner); err == nil || !isName(owner+"/"+unpinned) {
		return "", ""
	}
	return owner + "/" + name, file
}

// String returns what Open was given.
func (r *Repo) String() string { return r.given }

// File returns the path of one of the model's files, such as "onnx/model.onnx".
// The error is fs.ErrNotExist if the model has no such file.
func (r *Repo) File(ctx context.Context, file string) (string, error) {
	if !isLocal(file) {
		return "", fmt.Errorf("%s: the path %q leaves the model's folder", r, file)
	}
	if r.model.Name == "" {
		path := filepath.Join(r.given, file)
		_, err := os.Stat(path)
		return path, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	path, err := r.find(ctx, file)
	if err != nil {
		return "", fmt.Errorf("%s of %s: %w", file, r, err)
	}
	return path, nil
}

func isLocal(path string) bool { return fs.ValidPath(path) && filepath.IsLocal(path) && path != "." }

// find returns the path of a file in the cache, which it first fetches if it may. The caller holds r.mu.
func (r *Repo) find(ctx context.Context, file string) (string, error) {
	if r.offline == nil && !r.knows(file) {
		commit, err := cache.Fetch(ctx, r.model, cmp.Or(r.commit, r.revision), file)
		if errors.Is(err, cache.ErrUnavailable) && !r.answered && r.cachedCommit() != "" {
			r.offline = err
		} else {
			r.commit, r.answered = cmp.Or(r.commit, commit), r.answered || commit != ""
			if err != nil {
				return "", err
			}
		}
	}
	if r.cachedCommit() == "" && r.offline != nil {
		return "", fmt.Errorf("the model is no folder, and is %w at %s: %w", ErrNotCached, r.model.Root, r.offline)
	}
	r.commit = cmp.Or(r.commit, r.cachedCommit())
	switch path := r.model.Snapshot(r.commit, file); {
	case cache.Exists(path):
		return path, nil
	case r.knows(file):
		return "", fs.ErrNotExist
	}
	return "", unknownFile{fmt.Errorf("it is %w at %s: %w", ErrNotCached, r.model.Root, r.offline)}
}

// knows says whether the cache has a file of the settled commit, or knows that there is none.
func (r *Repo) knows(file string) bool {
	return r.commit != "" && (cache.Exists(r.model.Snapshot(r.commit, file)) || cache.Exists(r.model.Absence(r.commit, file)))
}

// cachedCommit returns the revision's commit, if the cache has files of it.
func (r *Repo) cachedCommit() string {
	commit := r.commit
	if commit == "" {
		ref, _ := os.ReadFile(r.model.Ref(r.revision))
		commit = strings.TrimSpace(string(ref))
	}
	if !cache.IsCommit(commit) || !cache.Exists(r.model.Snapshot(commit, "")) {
		return ""
	}
	return commit
}

// An unknownFile counts as absent, because Python's client does not record every file that a model lacks.
type unknownFile struct{ error }

func (e unknownFile) Unwrap() []error { return []error{e.error, fs.ErrNotExist} }
