// Package download lets package hub download from Hugging Face. Import it for that effect:
//
//	import _ "github.com/weft-tensor/weft/hub/download"
//
// Downloads resume where they stopped, are checked against their hashes, and show a bar on stderr.
// docs/text.md lists the variables that they honour.
package download

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"

	"github.com/weft-tensor/weft/hub/internal/cache"
)

func init() { cache.Fetch = fetch }

func fetch(ctx context.Context, m cache.Model, revision, file string) (commit string, err error) {
	s, err := newServer()
	if err != nil {
		return "", err
	}
	attempts := maxAttempts
	if cache.Exists(m.Ref(revision)) { // there is a copy to fall back on
		attempts = 1
	}
	var f remoteFile
	err = retry(ctx, attempts, func() (err error) {
		f, err = s.describe(ctx, m.Name, revision, file)
		return err
	})
	switch {
	case errors.Is(err, fs.ErrNotExist) && f.commit != "":
		_ = record(m.Absence(f.commit, file), "") // the cache may be read-only
		return f.commit, err
	case err != nil:
		return "", err
	}
	if path := m.Snapshot(f.commit, file); !cache.Exists(path) {
		if err := s.install(ctx, m, f, path); err != nil {
			return f.commit, err
		}
	}
	if old, _ := os.ReadFile(m.Ref(revision)); !cache.IsCommit(revision) && string(old) != f.commit {
		_ = record(m.Ref(revision), f.commit) // the cache may be read-only
	}
	return f.commit, nil
}

// record writes a small file in one step, for everyone who shares the cache to read.
func record(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if err := atomic.WriteFile(path, strings.NewReader(text)); err != nil {
		return err
	}
	return os.Chmod(path, 0o644)
}

// install downloads a blob, unless it is there, and links path to it.
func (s server) install(ctx context.Context, m cache.Model, f remoteFile, path string) (err error) {
	blob := m.Blob(f.hash)
	for _, file := range []string{blob, path, m.Lock(f.hash)} {
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return err
		}
	}
	lock := flock.New(m.Lock(f.hash), flock.SetPermissions(0o664))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if cache.Exists(path) { // whoever held the lock has done it
		return nil
	}
	if !cache.Exists(blob) {
		if err := s.download(ctx, f, blob); err != nil {
			return err
		}
	}
	target, err := filepath.Rel(filepath.Dir(path), blob)
	if err != nil {
		return err
	}
	_ = os.Remove(path) // there may be a link whose blob was deleted
	// Windows lets few users make a symbolic link, and some file systems have no hard ones.
	if !cache.IsSet("HF_HUB_DISABLE_SYMLINKS") && os.Symlink(target, path) == nil || os.Link(blob, path) == nil {
		return nil
	}
	return os.Rename(blob, path)
}
