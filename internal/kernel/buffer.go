package kernel

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// A Place says whose memory a Buffer is.
type Place uint8

// The places. Memory from outside the compiler is row-major.
const (
	Temporary Place = iota // in the arena, from the first kernel that writes it to the last that reads it
	Input                  // the caller's, under Name; never written
	Output                 // the caller's, under Name; kernels may read what they wrote
	State                  // the storage of State; Shape is its capacity
	Constant               // Array, which is borrowed only until compiling ends
	Prepared               // filled by Plan.Setup; kept if a later kernel reads it
	Scratch                // one task's part of it is in its thread's scratch memory
)

// A Buffer is a tensor in memory.
type Buffer struct {
	Place Place
	Name  string
	DType graph.DType
	Shape shape.Shape
	Array *graph.Array
	State *graph.State
	Why   Reason // for storing it

	// Measure is set for an int64 that becomes a size once it is written. No stage before that may use the size.
	Measure *Measure

	// Order lists the axes as they lie in memory, outermost first. It is nil
	// while the compiler may still choose, and the buffer then counts as row-major.
	Order []int
}

// A Measure names the symbol whose value a buffer holds.
type Measure struct {
	Symbol shape.Atom
	Site   graph.Site
}

// Bytes returns the buffer's size.
func (b *Buffer) Bytes() shape.Dim { return b.Shape.Size().Times(b.DType.Size()) }

// Axes returns Order, or the row-major order if there is none yet.
func (b *Buffer) Axes() []int {
	if b.Order != nil {
		return b.Order
	}
	order := make([]int, len(b.Shape))
	for axis := range order {
		order[axis] = axis
	}
	return order
}

// Strides returns the distance in elements between neighbours along each axis.
func (b *Buffer) Strides() []shape.Dim {
	strides, stride := make([]shape.Dim, len(b.Shape)), shape.Const(1)
	for _, axis := range slices.Backward(b.Axes()) {
		strides[axis], stride = stride, stride.Mul(b.Shape[axis])
	}
	return strides
}

// BufferOver returns a Temporary with an element for each point of the given loops.
func BufferOver(dtype graph.DType, loops []shape.Dim) *Buffer {
	return &Buffer{DType: dtype, Shape: Extents(loops), Why: Intermediate}
}

// Intermediate is why a buffer that a pass puts between two stages is stored, unless that pass says more.
var Intermediate = Reason{Rule: "intermediate", Text: "stored, because it holds partial results of work that is done in several stages"}

// IsFixed reports whether the buffer's contents are known before any run.
func (b *Buffer) IsFixed() bool { return b.Place == Constant || b.Place == Prepared }
