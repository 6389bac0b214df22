package schedule

import (
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/machine"
)

// Traits say which techniques a kernel uses, so that tests can tell what they have reached.
type Traits uint32

// The traits.
const (
	Tiled       Traits = 1 << iota // a reduction keeps a block of results in registers
	Staged                         // several stages share the outer loops
	Split                          // it computes the partial results of a long reduction
	Packed                         // an operand is read from a copy laid out for the tile
	Gathered                       // and that operand is read an element at a time
	Striped                        // packed weights lie in several streams
	Blocked                        // a task takes as many panels as the cache holds
	Transposed                     // tiles are transposed in registers
	Interleaved                    // short rows are interleaved in registers, and stored together
	Words                          // narrow integers are shifted out of the words that they lie in
	Peeled                         // the tiles that overhang a pad have code of their own
	Bounded                        // a pad bounds a reduction's loop
	Sparse                         // a sum skips the terms in which a factor is zero
	Streamed                       // a result too large for the caches is stored past them
	Subdivided                     // its tasks were made smaller for many threads
	Unpacked                       // compressed weights are unpacked once for many rows
	Repeated                       // each task takes many steps of a loop
	Registers                      // and keeps what it carries in registers
	Narrow                         // lanes have 8 or 16 bits
	Winograd                       // a convolution takes fewer multiplications
	Strips                         // each task computes a strip of a chain of stencils
	Ranked                         // values go straight into lists of the first few
	Compressed                     // the elements that a mask chooses are stored side by side
	Cases                          // a tile computes all the layers of a stack
)

var traitNames = [...]string{
	"tiled", "staged", "split", "packed", "gathered", "striped", "blocked", "transposed",
	"interleaved", "words", "peeled", "bounded", "sparse", "streamed", "subdivided", "unpacked",
	"repeated", "registers", "narrow", "winograd", "strips", "ranked", "compressed", "cases",
}

// Names lists the traits that are set.
func (t Traits) Names() (names []string) {
	for i, name := range traitNames {
		if t&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// tileTraits returns those that a nest's stage and tile show. The passes record the others.
func (n *nest) tileTraits(isa *machine.ISA) (traits Traits) {
	if len(n.Stage.Over) > 0 && n.Tile.Count(tile.Rows) > 1 {
		traits |= Tiled
	}
	if n.Tile.Narrow > 0 {
		traits |= Narrow
	}
	if n.Stage.Case() != nil {
		traits |= Cases
	}
	if n.Stage.Partial {
		traits |= Split
	}
	if len(n.Stage.Limits) > 0 {
		traits |= Strips
	}
	for _, r := range tile.Refs(n.Stage) {
		switch p, _ := n.Tile.Pattern(isa, &r); p {
		case tile.Transposed:
			traits |= Transposed
		case tile.Interleaved:
			traits |= Transposed | Interleaved
		}
	}
	return traits
}
