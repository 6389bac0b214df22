package exe

import (
	"unsafe"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// A Kernel is a function of a range of tasks. Tasks are independent, and the
// result does not depend on which thread runs which.
type Kernel struct {
	// When lists what a run's sizes must all satisfy for the kernel to run. One that does not
	// takes no time, scratch or barrier, and a Temporary that only such kernels touch takes no
	// memory. Several variants of a kernel may so write one buffer, if the sizes choose one of them.
	When []shape.Condition

	Block *Block // the innermost that it is in, if any

	// Code's parameters are the address of each of Buffers, the address of the stop
	// word, and the value of each of Sizes. Kernels that differ only in those share
	// one Code. The address of an empty buffer still points at 64 readable bytes.
	Code    *Code
	Buffers []Use
	Sizes   []shape.Dim

	// Sort is set, and Code is nil, for a kernel that the runtime runs in Go, to sort Buffers[0] into Buffers[1].
	Sort *Sort

	// Stoppable says that the kernel reads the stop word, which has 32 bits and is 0. If that becomes 1
	// and stays so, the kernel soon returns, and what it writes is undefined: no kernel may read it.
	Stoppable bool

	Tasks   shape.Dim // may be 0
	Scratch shape.Dim // bytes that each thread needs, above the code's spill area
	Cycles  shape.Dim // an estimate for all tasks together, on one core
	Flops   shape.Dim

	Sites    []graph.Site  // the user's lines that it computes, or prepares for
	Lead     graph.Site    // the one of them that its main work comes from
	Loops    func() string // prints its loop nest
	Describe func() Description
	Traits   []string // the techniques that it uses
}

// A Use is a buffer that a kernel touches.
type Use struct {
	*Buffer
	Reads, Writes bool
	// Over lists the buffers whose memory this one may take, if it is first
	// written here and they are last read here: they have its size, and each
	// element is read only before the element at the same address is written.
	Over []*Buffer
}

// MostRuns bounds a Sort's Runs.
const MostRuns = 64

// A Sort orders each of the Tasks rows of a contiguous buffer, as graph.Sort or graph.ArgSort does.
//
// With several Runs, a task sorts only that part of a row. With Indices, a row of its result has 16 bytes for each
// element. A second kernel then Merges those, and each of its tasks gives a run of the whole row's result.
type Sort struct {
	Length              shape.Dim
	Descending, Indices bool
	Runs                int
	Merges              bool
}

// Code is a compiled function.
type Code struct {
	// Call runs the tasks from begin up to end, given Entry as its first argument.
	// Scratch is aligned to 64 bytes, and has Spill bytes free below it.
	Call        func(entry uintptr, params *uint64, scratch unsafe.Pointer, begin, end int)
	Spill       int
	Disassemble func() string

	Bytes []byte  // machine code, if the target emits any
	Entry uintptr // where Bytes are in the executable's Text

	// Slowdown is roughly how many cycles pass for each that Kernel.Cycles counts.
	Slowdown int
}
