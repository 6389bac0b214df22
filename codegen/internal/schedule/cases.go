package schedule

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/shape"
)

// caseTiles yields the tiles that unroll the loops of a Case, so that its operands share their work. One vector's body is long enough.
func (s *search) caseTiles(t tile.Tile, loops []shape.Dim, yield func(tile.Tile)) {
	if vector := t.Spans[tile.Vectors]; slices.Contains(loops, vector.Loop) || !s.Allows(vector, t.Lanes) {
		return
	}
	spans := []tile.Span{{Count: 1}, {Count: 1}}
	for i, v := range loops[:min(len(loops), len(spans))] {
		if span := (tile.Span{Loop: v, Count: s.Extent(v)}); s.Allows(span, 1) {
			spans[i] = span
		}
	}
	for range min(len(loops), len(spans)) {
		t.Spans[tile.Rows], t.Spans[tile.Steps] = spans[0], spans[1]
		s.yieldFitted(t, yield)
		slices.Reverse(spans)
	}
}

// tilesForCases returns how many of a loop's shares make whole vectors, if it is innermost in the result of a Case.
// Such a stage does much work, and has no other loop to turn to.
func (d *draft) tilesForCases(l SharedLoop) int {
	tiles := 1
	for _, s := range d.pending {
		if s.Case() != nil && s.Store.IsConsecutive(l.Var) {
			for lanes := d.family.machine.LanesOf(s.Value.DType.Size()); tiles*l.Share%lanes != 0; {
				tiles *= 2
			}
		}
	}
	return tiles
}
