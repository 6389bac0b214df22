package main

import (
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/formats/npy"
	"github.com/weft-tensor/weft/formats/safetensors"
	"github.com/weft-tensor/weft/internal/mapped"
	"github.com/weft-tensor/weft/internal/textfile"
)

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// readArrays needs the model's input names only for a .npy file, which has no name in it.
func readArrays(path string, names []string) (weft.Arrays, error) {
	switch extension(path) {
	case ".safetensors":
		if _, err := mapped.Size(path); err != nil { // Open would take a folder, whose files --out could overwrite
			return nil, err
		}
		file, err := safetensors.Open(path)
		if err != nil {
			return nil, err
		}
		return file.Arrays, nil
	case ".npy":
		if len(names) != 1 {
			return nil, fmt.Errorf("%s holds one array, but the model's inputs are %q: use --input NAME=FILE for each", path, names)
		}
		a, err := npy.Read(path)
		return weft.Arrays{names[0]: a}, err
	}
	return npy.ReadArchive(path)
}

func writeArrays(path string, arrays weft.Arrays) error {
	switch extension(path) {
	case ".safetensors":
		return safetensors.Write(path, arrays, nil)
	case ".npy":
		names := slices.Sorted(maps.Keys(arrays))
		if len(names) != 1 {
			return fmt.Errorf("%s can hold one array, but the outputs are %q: use .npz, or --select one", path, names)
		}
		return npy.Write(path, arrays[names[0]])
	}
	return npy.WriteArchive(path, arrays)
}

func openTexts(path string) (*os.File, error) {
	if path == "-" {
		return os.Stdin, nil
	}
	return os.Open(path)
}

func readLines(file *os.File) (lines []string, err error) {
	for line, err := range textfile.Lines(file) {
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
		lines = append(lines, line)
	}
	return lines, nil
}

// chunks yields a file's lines, some thousands at a time. Blank lines count, except at the end.
func chunks(file *os.File) iter.Seq2[[]string, error] {
	const chunkLines, chunkBytes = 4096, 1 << 24
	return func(yield func([]string, error) bool) {
		var chunk []string
		bytes := 0
		for line, err := range textfile.Lines(file) {
			if err != nil {
				yield(nil, fmt.Errorf("%s: %w", file.Name(), err))
				return
			}
			chunk, bytes = append(chunk, line), bytes+len(line)
			if (len(chunk) >= chunkLines || bytes >= chunkBytes) && !isBlank(line) {
				if !yield(chunk, nil) {
					return
				}
				chunk, bytes = nil, 0
			}
		}
		yield(trimBlank(chunk), nil)
	}
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// trimBlank drops the blank lines at the end.
func trimBlank(lines []string) []string {
	for len(lines) > 0 && isBlank(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	return lines
}
