package safetensors

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft-tensor/weft/formats/internal/sniff"
	"github.com/weft-tensor/weft/formats/internal/storage"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/mapped"
)

// findCheckpoint prefers the names that transformers does, and then the only candidate.
func findCheckpoint(folder string) (string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return "", err
	}
	var indexes, files []string
	for _, e := range entries {
		switch name := e.Name(); {
		case name == "model.safetensors" || name == "model.safetensors.index.json": // they come in this order
			return filepath.Join(folder, name), nil
		case strings.HasPrefix(name, "."): // such as the ._ files that macOS leaves
		case strings.HasSuffix(name, ".safetensors.index.json"):
			indexes = append(indexes, name)
		case strings.HasSuffix(name, ".safetensors"):
			files = append(files, name)
		}
	}
	if len(indexes) > 0 {
		files = indexes
	}
	switch {
	case len(files) == 0:
		return "", storage.Mistake(folder, errors.New("the folder has no .safetensors file"))
	case len(files) > 1:
		return "", storage.Mistake(folder, fmt.Errorf("the folder has %q: name one, or add the index if they are shards", files))
	}
	return filepath.Join(folder, files[0]), nil
}

func openShards(index string) (_ *File, err error) {
	homes, err := storage.Parse(index, parseIndex)
	if err != nil {
		return nil, err
	}
	whole := &File{Arrays: map[string]graph.Array{}, Metadata: map[string]string{}}
	for _, shard := range slices.Compact(slices.Sorted(maps.Values(homes))) {
		var part *File
		if part, err = storage.Parse(filepath.Join(filepath.Dir(index), shard), parse); err != nil {
			return nil, err
		}
		defer storage.CloseOnError(part.sources[0], &err)
		whole.sources = append(whole.sources, part.sources...)
		maps.Copy(whole.Metadata, part.Metadata)
		for name, a := range part.Arrays {
			if home, listed := homes[name]; listed && home != shard {
				continue
			}
			if _, seen := whole.Arrays[name]; seen {
				return nil, storage.Mistake(index, fmt.Errorf("tensor %.200q is in two shards, and the index names neither", name))
			}
			whole.Arrays[name] = a
		}
	}
	for _, name := range slices.Sorted(maps.Keys(homes)) {
		if _, found := whole.Arrays[name]; !found {
			return nil, storage.Mistake(index, fmt.Errorf("tensor %.200q is not in its shard, %q", name, homes[name]))
		}
	}
	return whole, nil
}

// parseIndex returns the shard of each tensor. A shard may be a symbolic link to
// another folder, as every file in Hugging Face's cache is.
func parseIndex(source *mapped.File) (map[string]string, error) {
	if err := sniff.Check(source.Bytes, sniff.JSON); err != nil {
		return nil, err
	}
	if len(source.Bytes) > maxHeader {
		return nil, fmt.Errorf("an index of %d bytes is over the limit of %d", len(source.Bytes), maxHeader)
	}
	var index struct {
		Homes map[string]string `json:"weight_map"`
	}
	if err := json.Unmarshal(sniff.TrimBOM(source.Bytes), &index); err != nil {
		return nil, fmt.Errorf("the index is damaged: %w", err)
	}
	if len(index.Homes) == 0 {
		return nil, errors.New("this is not an index of shards: it has no weight_map")
	}
	for name, shard := range index.Homes {
		if !filepath.IsLocal(shard) {
			return nil, fmt.Errorf("the shard path %.200q leaves the checkpoint's folder", shard)
		}
		index.Homes[name] = filepath.Clean(shard)
	}
	return index.Homes, nil
}
