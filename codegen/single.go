package codegen

import (
	"slices"

	"github.com/weft-tensor/weft/passes/kernel"
	"github.com/weft-tensor/weft/shape"
)

const (
	singleRowWeight = 4 // runs on one row that count as much as one at the estimated size
	longRow         = 8 // vectors in a row that can fill a tile by itself
)

// singleRowCycles is what a tile costs the runs in which a symbolic outermost
// axis has size 1. They are common: a batch of one, or the next token. They want
// vectors along another loop, and enough of them to hide an addition's latency.
func (c *chooser) singleRowCycles(t *tile) float64 {
	if len(c.Loops) == 0 || kernel.Trips(c.Loops[1:]...) < float64(longRow*c.machine.Lanes) {
		return 0
	}
	rows := c.loops[0]
	extent := rows.v.Extent().Eval(func(shape.Atom) int { return 1 })
	if extent < 1 || extent >= rows.extent {
		return 0
	}
	single := *c
	single.loops = slices.Clone(c.loops)
	single.loops[0] = loop{v: rows.v, extent: extent, share: min(rows.share, extent)}
	return singleRowWeight * single.cycles(t)
}
