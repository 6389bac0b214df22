//go:build unix || windows

package mapped

import (
	"os"
	"runtime"

	"github.com/edsrzf/mmap-go"
)

func open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it was only read, and the mapping outlives it
	mapping, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, &os.PathError{Op: "map", Path: path, Err: err}
	}
	f := &File{Bytes: mapping, isMapping: true}
	runtime.AddCleanup(f, func(m mmap.MMap) { _ = m.Unmap() }, mapping)
	return f, nil
}
