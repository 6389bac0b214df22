package storage

import (
	"fmt"
	"io"
	"os"
)

// Replace gives path the contents that write produces. Even after a crash, path
// has all of them or is as it was, and they are on the disk when Replace returns.
func Replace(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	if err := replace(path, write); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
