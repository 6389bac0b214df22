package graph

import "github.com/weft-tensor/weft/shape"

// A State is a tensor that outlives a run: a parameter, an optimiser's moment, a cache.
type State struct {
	name     string
	dtype    DType
	shape    shape.Shape
	capacity []int
}

// Name returns the name that errors and checkpoints use.
func (s *State) Name() string { return s.name }

// DType returns the type of the elements.
func (s *State) DType() DType { return s.dtype }

// Shape returns the sizes. At most one is symbolic: a bounded symbol, which each
// run binds to the state's current length along that axis.
func (s *State) Shape() shape.Shape { return s.shape }

// Capacity returns the sizes of the row-major storage: Shape, with the symbol's bound in its place.
func (s *State) Capacity() []int { return s.capacity }
