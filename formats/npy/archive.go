package npy

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weft-tensor/weft/formats/internal/sniff"
	"github.com/weft-tensor/weft/formats/internal/storage"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/memory"
)

const (
	suffix = ".npy"
	// An archive may unpack to freeBytes, and beyond that to expansion times its own size.
	// Masks and other arrays of zeros pack as tightly as any bomb, so a ratio alone would not do.
	freeBytes = 2 << 30
	expansion = 100
	// Deflate spends at least two bits on 258 bytes.
	deflateRatio = 258 * 4
)

// ReadArchive returns the arrays in an .npz file, compressed or not, by name.
func ReadArchive(path string) (map[string]graph.Array, error) { return readFile(path, decodeArchive) }

// WriteArchive saves arrays as numpy.savez does. Even after a crash, path holds the
// whole new file or is as it was. The same arrays give the same bytes.
func WriteArchive(path string, arrays map[string]graph.Array) error {
	return writeArchive(path, arrays, zip.Store)
}

// WriteCompressedArchive is WriteArchive with compression, as in numpy.savez_compressed.
func WriteCompressedArchive(path string, arrays map[string]graph.Array) error {
	return writeArchive(path, arrays, zip.Deflate)
}

func decodeArchive(r *io.SectionReader) (map[string]graph.Array, error) {
	if err := sniff.Require(readHead(r), sniff.Zip); err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(r, r.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // names are only keys here
		return nil, fmt.Errorf("the archive is truncated or damaged: %w", err)
	}
	members := slices.DeleteFunc(archive.File, func(m *zip.File) bool { // what zipping a folder by hand adds
		return strings.HasSuffix(m.Name, "/") || strings.HasPrefix(m.Name, "__MACOSX/") || path.Base(m.Name) == ".DS_Store"
	})
	if err := checkMembers(members, uint64(r.Size())); err != nil {
		return nil, err
	}
	arrays := make(map[string]graph.Array, len(members))
	for _, m := range members {
		name := strings.TrimSuffix(m.Name, suffix)
		if _, seen := arrays[name]; seen {
			return nil, fmt.Errorf("there are two arrays named %.200q", name)
		}
		if arrays[name], err = decodeMember(m); err != nil {
			return nil, fmt.Errorf("member %.200q: %w", m.Name, err)
		}
	}
	return arrays, nil
}

// checkMembers judges an archive by its directory, before anything is unpacked.
func checkMembers(members []*zip.File, size uint64) error {
	limit := min(freeBytes+expansion*size, uint64(memory.Ceiling()))
	var packed, unpacked uint64
	for _, m := range members {
		switch {
		case path.Base(m.Name) == "data.pkl":
			return errors.New("this is a PyTorch checkpoint, not a NumPy archive: save it as safetensors")
		case m.Flags&1 != 0:
			return fmt.Errorf("member %.200q is encrypted", m.Name)
		case m.Method != zip.Store && m.Method != zip.Deflate:
			return fmt.Errorf("member %.200q uses compression method %d, and only deflate is supported", m.Name, m.Method)
		case m.CompressedSize64 > size-packed:
			return fmt.Errorf("the members overlap, or exceed the archive's %d bytes", size)
		case m.UncompressedSize64 > m.CompressedSize64*deflateRatio || m.Method == zip.Store && m.UncompressedSize64 != m.CompressedSize64:
			return fmt.Errorf("member %.200q is damaged: %d bytes cannot unpack to %d", m.Name, m.CompressedSize64, m.UncompressedSize64)
		}
		packed, unpacked = packed+m.CompressedSize64, unpacked+m.UncompressedSize64
	}
	if unpacked > limit {
		return fmt.Errorf("the archive unpacks to %d bytes, which is over the limit of %d for one of its size", unpacked, limit)
	}
	return nil
}

func decodeMember(m *zip.File) (graph.Array, error) {
	r, err := m.Open()
	if err != nil {
		return graph.Array{}, err
	}
	defer r.Close() //nolint:errcheck // it is only read
	a, err := decodeStream(r, int64(m.UncompressedSize64))
	if err == nil {
		_, err = io.Copy(io.Discard, r) // the checksum is compared at the end
	}
	return a, err
}

func writeArchive(path string, arrays map[string]graph.Array, method uint16) error {
	names := slices.Sorted(maps.Keys(arrays))
	for _, name := range names {
		err := checkWritable(arrays[name])
		if !utf8.ValidString(name) || strings.ContainsRune(name, 0) || len(name+suffix) > math.MaxUint16 {
			err = errors.New("a zip archive cannot hold this name")
		}
		if err != nil {
			return storage.Mistake(path, fmt.Errorf("array %.200q: %w", name, err))
		}
	}
	return storage.Replace(path, func(file io.Writer) error {
		archive := zip.NewWriter(file)
		for _, name := range names {
			w, err := archive.CreateHeader(&zip.FileHeader{Name: name + suffix, Method: method})
			if err == nil {
				err = encode(w, arrays[name])
			}
			if err != nil {
				return err
			}
		}
		return archive.Close()
	})
}
