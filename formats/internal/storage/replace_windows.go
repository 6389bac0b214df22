package storage

import (
	"io"

	"github.com/natefinch/atomic"
)

func replace(path string, write func(io.Writer) error) error {
	r, w := io.Pipe()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		w.CloseWithError(write(w))
	}()
	err := atomic.WriteFile(path, r)
	r.CloseWithError(err)
	<-finished
	return err
}
