package exe

import "github.com/weft-tensor/weft/graph"

// Options adjust how an executable is run. The zero value gives the defaults.
type Options struct {
	Threads     int
	MemoryLimit int
	// Audit may fail a run before it updates any state. It is called after each step of a block that has
	// checks, and at the end. It can read those of the block or of the graph that are at a site, in order.
	Audit func(checkedAt func(graph.Site) []int64) error

	// Only tests set the rest, through package probe.

	Poison   bool                   // fill working memory with NaN before each run
	Allocate func(bytes int) []byte // gives each buffer, and each thread's scratch, memory of its own that ends at a multiple of 64
	Threaded bool                   // share out even the smallest kernels
}
