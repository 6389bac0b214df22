package storage

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/mapped"
)

// CloseOnError is deferred for each file of a model that has several, so that a later one's error leaves none open.
func CloseOnError(file *mapped.File, err *error) {
	if *err != nil {
		file.Close()
	}
}

// Parse maps a file for as long as parse reads it. An error of parse's is a Mistake.
func Parse[T any](path string, parse func(*mapped.File) (T, error)) (none T, _ error) {
	source, err := mapped.Open(path)
	if err != nil {
		return none, err
	}
	var parsed T
	err = mapped.Guard(func() (err error) {
		parsed, err = parse(source)
		return err
	})
	if changed := source.Finish(); changed != nil { // which explains whatever parse made of it
		return none, &graph.Error{Err: changed}
	}
	if err != nil {
		source.Close()
		return none, Mistake(path, err)
	}
	return parsed, nil
}
