package runtime

import (
	"errors"
	"fmt"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/memory"
)

// ErrClosed is the cause of the error that a closed Program or Call gives.
var ErrClosed = errors.New("the program or call is closed")

// A LimitError says that there is not enough memory: under the limit, or in the system.
type LimitError struct {
	What        string // needs the memory
	Need, Limit int    // in bytes
	Err         error  // the system's refusal, if it was not the limit's
}

// Error gives the need and the limit.
func (e *LimitError) Error() string {
	switch {
	case e.Err != nil:
		return fmt.Sprintf("%s needs %s of memory: %v", e.What, memory.Format(e.Need), e.Err)
	case e.Need >= maxBytes:
		return fmt.Sprintf("%s needs more memory than can be addressed", e.What)
	}
	return fmt.Sprintf("%s needs %s of memory, and the limit is %s", e.What, memory.Format(e.Need), memory.Format(e.Limit))
}

// Unwrap returns Err.
func (e *LimitError) Unwrap() error { return e.Err }

func checkLimit(what string, need, limit int) error {
	if need > limit || need >= maxBytes {
		return &LimitError{What: what, Need: need, Limit: limit}
	}
	return nil
}

func allocate(what string, bytes, limit int) (*memory.Block, error) {
	if err := checkLimit(what, bytes, limit); err != nil {
		return nil, err
	}
	block, err := memory.New(bytes)
	if err != nil {
		return nil, &LimitError{what, bytes, limit, err}
	}
	return block, nil
}

// mistake blames the caller, but no line of the graph.
func mistake(format string, args ...any) error { return mistakeAt(graph.Site{}, format, args...) }

func mistakeAt(site graph.Site, format string, args ...any) error {
	return &graph.Error{Site: site, Err: fmt.Errorf(format, args...)}
}
