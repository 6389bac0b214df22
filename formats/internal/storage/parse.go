package storage

import (
	"runtime"

	"github.com/weft-tensor/weft/internal/mapped"
)

// Parse maps a file, and keeps it mapped while parse reads it. An error of parse's is a Mistake.
func Parse[T any](path string, parse func(*mapped.File) (T, error)) (parsed T, err error) {
	source, err := mapped.Open(path)
	if err != nil {
		return parsed, err
	}
	defer runtime.KeepAlive(source)
	if parsed, err = parse(source); err != nil {
		err = Mistake(path, err)
	}
	return parsed, err
}
