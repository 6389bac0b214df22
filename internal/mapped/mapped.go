// Package mapped maps files into memory, read-only, and makes arrays over them.
package mapped

import (
	"fmt"
	"math"
	"os"
	"runtime"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/memory"
)

// A File is a file's contents. There is no Close: the collector unmaps a File
// when neither it nor any of its arrays is reachable.
type File struct {
	// Bytes must not be written. A slice of it does not keep the File mapped,
	// so a parser holds the File, or defers runtime.KeepAlive, and copies the strings that it keeps.
	Bytes []byte

	isMapping bool // evicting any other memory would zero it
}

// Open maps a regular file. Where the system has no mapping, it reads the file.
func Open(path string) (*File, error) {
	switch size, err := Size(path); {
	case err != nil:
		return nil, err
	case size > math.MaxInt:
		return nil, fmt.Errorf("%s has %d bytes, which is more than this system can map", path, size)
	case size == 0:
		return &File{}, nil
	}
	return open(path)
}

// Size returns a regular file's size. It does not open it, because opening a pipe would wait for a writer.
func Size(path string) (int64, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return 0, err
	case info.IsDir():
		return 0, fmt.Errorf("%s is a folder, not a file", path)
	case !info.Mode().IsRegular():
		return 0, fmt.Errorf("%s is not a regular file", path)
	default:
		return info.Size(), nil
	}
}

// Array returns an array over part, which keeps f mapped. Part is a slice of
// f.Bytes at any alignment, or else ordinary memory, as for graph.FromBytes.
func (f *File) Array(dtype graph.DType, part []byte, sizes ...int) graph.Array {
	if _, inside := f.offset(part); !inside {
		return graph.FromBytes(dtype, part, sizes...)
	}
	return graph.FromMapping(f, dtype, part, sizes...)
}

// Evict drops the pages under part from the process's memory, and their neighbours, which
// a fault maps too. They are read from the file again if they are needed, so it is safe at any time.
func (f *File) Evict(part []byte) {
	if start, inside := f.offset(part); inside && f.isMapping {
		const reach = memory.HugePage // of one fault: it stays within a page table
		end := start + len(part)
		before, after := int(memory.Address(part)%reach), int(-(memory.Address(part)+uintptr(len(part)))%reach)
		evict(f.Bytes[max(start-before, 0) : end+min(after, len(f.Bytes)-end)])
	}
	runtime.KeepAlive(f)
}

func (f *File) offset(part []byte) (start int, inside bool) {
	distance := memory.Address(part) - memory.Address(f.Bytes)
	return int(distance), distance < uintptr(len(f.Bytes)) && len(part) <= len(f.Bytes)-int(distance)
}
