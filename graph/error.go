package graph

import "fmt"

// An Error is a mistake in what a user gave Weft: a graph, or the inputs of a run.
type Error struct {
	Site Site // zero if no line of the graph is to blame
	Err  error
}

// Error says where and what.
func (e *Error) Error() string {
	if e.Site == (Site{}) {
		return e.Err.Error()
	}
	return fmt.Sprintf("%v: %v", e.Site, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }
