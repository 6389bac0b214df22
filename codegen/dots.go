package codegen

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/passes/kernel"
)

// A term that is a chain of DotBytes is a short contraction of its own, with a
// sum in progress at each position of the tile.

// dotRegisters allows for a target that multiplies bytes in two halves. It counts a total and
// the halves' sums for each position, the halves of each vector, one row's operand and a product.
func dotRegisters(vectors, rows int) int { return 3*vectors*rows + 2*vectors + 2 }

// interleaveDots takes each step of a chain across the whole tile before the
// next, so that an operand is loaded and unpacked once and then let go.
func (e *emitter) interleaveDots(term *kernel.Expr) {
	for _, x := range term.Walk() {
		if x.Is(graph.DotBytes) {
			for _, at := range e.positions() {
				e.value(x, at)
			}
		}
	}
}
