// Package cache knows the folders in which Hugging Face's Python client keeps models, and the
// variables that move them. It also joins package hub to package download.
package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Fetch brings a file of a revision into a model's cache, and returns the revision's commit if the server
// told it, even with an error. It is nil unless the program imports package download.
var Fetch func(ctx context.Context, m Model, revision, file string) (commit string, err error)

// ErrUnavailable marks an error of Fetch that came before the server said anything about the file.
var ErrUnavailable = errors.New("the server did not describe it")

// IsCommit tells a commit from a branch or a tag.
var IsCommit = regexp.MustCompile(`^[0-9a-f]{40}$`).MatchString

// A Model is one repository's part of the cache.
type Model struct {
	Name string
	Root string // of the whole cache
}

// Of returns the place of a model, which may not exist yet.
func Of(name string) (Model, error) {
	root, err := Path("hub", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE")
	return Model{name, root}, err
}

func (m Model) folder() string { return "models--" + strings.ReplaceAll(m.Name, "/", "--") }

func (m Model) path(parts ...string) string {
	return filepath.Join(m.Root, m.folder(), filepath.Join(parts...))
}

// Ref is the file that holds the commit of a branch or a tag.
func (m Model) Ref(revision string) string { return m.path("refs", revision) }

// Snapshot is a file of a commit. It is usually a link to a blob.
func (m Model) Snapshot(commit, file string) string { return m.path("snapshots", commit, file) }

// Absence is an empty file, which says that a commit has no such file.
func (m Model) Absence(commit, file string) string { return m.path(".no_exist", commit, file) }

// Blob holds the contents that have a hash.
func (m Model) Blob(hash string) string { return m.path("blobs", hash) }

// Lock is held by the process that writes a blob.
func (m Model) Lock(hash string) string {
	return filepath.Join(m.Root, ".locks", m.folder(), hash+".lock")
}

// Path returns the first of the variables that is set, or else the entry of that name in HF_HOME.
func Path(name string, variables ...string) (string, error) {
	for _, variable := range variables {
		if path := os.Getenv(variable); path != "" {
			return expand(path)
		}
	}
	caches := cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache")
	return expand(cmp.Or(os.Getenv("HF_HOME"), caches+"/huggingface") + "/" + name)
}

// expand replaces a leading ~. A service often has no HOME, and then its account says where that is.
func expand(path string) (string, error) {
	rest, found := strings.CutPrefix(filepath.ToSlash(path)+"/", "~/")
	if !found {
		return filepath.Abs(path)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		account, unknown := user.Current()
		if unknown != nil || !filepath.IsAbs(account.HomeDir) {
			return "", fmt.Errorf("there is no folder for Hugging Face's cache: %w, so set HF_HOME", err)
		}
		home = account.HomeDir
	}
	return filepath.Join(home, rest), nil
}

// IsSet reads a variable that is a switch.
func IsSet(variable string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv(variable)))
}

// Exists says whether there is a file at path. A link whose target is gone is none.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
