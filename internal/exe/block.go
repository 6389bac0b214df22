package exe

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// A Block is consecutive kernels that are repeated, or that run only if a flag says so: a loop's body, or one
// side of a branch. Each kernel names its innermost block, so an executable's list of kernels is the leaves of a tree.
type Block struct {
	Outer  *Block // nil at the top
	Site   graph.Site
	Header string // for dumps

	// There are at most Count steps, whose index goes from 0 up, or if Backward from Count-1 down.
	// A kernel learns the index through one of its Sizes, which is the symbol with the name and the ID of Step.
	Count    shape.Dim
	Step     shape.Atom
	Stride   int // steps that the kernels take at each call, at least 1
	Backward bool

	// Flag, if set, is a Temporary of bools. A step is taken only if one of them is true, or with Unless if none is.
	Flag   *Buffer
	Unless bool

	Exchanged    [][2]*Buffer        // Temporary buffers of one size, which exchange their memory after each step
	Checks       []Check             // are read after each step
	Requirements []graph.Requirement // bind only the runs that take a step; at other sizes its buffers have none
}
