package tile

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// Indices that differ from lane to lane have 32 bits, unless they could overflow. Then a tile has half the lanes.

const nearSpread = 1 << 29 // between the lanes of a vector, that 32 bits safely hold

// Lanes returns how many lanes a vector along a loop has. A tile for which GathersFar holds may have only half as many.
func (sp *Space) Lanes(vector shape.Dim) int {
	s, t := sp.Stage, Row(vector, 1, sp.ISA.Lanes)
	wide := s.Store.Buffer.DType.Size() == 8 ||
		slices.ContainsFunc(s.Value.Walk(), func(e *kernel.Expr) bool {
			return e.DType.Size() == 8 || e.Kind == kernel.Index && e.DType.IsFloat() && t.Along(Vectors, s.Reach(e.Dim.Vars())) && !FitsInt32(e.Dim) && !t.creeps(e.Dim)
		}) ||
		slices.ContainsFunc(s.Picks, func(p kernel.Pick) bool { return t.Along(Vectors, s.Reach(p.Var.Vars())) && p.Load.DType.Size() == 8 }) && !sp.inHalves(&t) ||
		slices.ContainsFunc(sp.Predicates, func(p shape.Dim) bool { return sp.IsFar(&t, p) })
	if wide {
		return t.Lanes / 2
	}
	return t.Lanes
}

// creeps reports whether an index changes so little along a tile that a float32 holds the differences.
func (t *Tile) creeps(index shape.Dim) bool {
	step, constant := t.Stride(index, Vectors).Int()
	return constant && max(step, -step) <= 1<<10 && index.Vars()&kernel.PickVars == 0
}

// GathersFar reports whether a tile would gather or scatter at offsets that need 64 bits.
func (sp *Space) GathersFar(t *Tile) bool {
	return slices.ContainsFunc(sp.Refs, func(r Ref) bool {
		if p, _ := t.Pattern(sp.ISA, &r); p != Scattered || r.Indexed != 0 && sp.inHalves(t) || r.Load == nil && sp.Reorders(t) {
			return false
		}
		_, bytes := r.Bytes.Range()
		return (bytes >= nearSpread || len(r.Guards()) > 0) && sp.IsFar(t, r.Offset)
	})
}

// IsFar reports whether an index may differ between the lanes of a vector by more than 32 bits can safely hold.
func (sp *Space) IsFar(t *Tile, index shape.Dim) bool {
	spread := 0.0
	add := func(stride shape.Dim, length int) {
		low, high := stride.Range()
		spread += float64(max(high, -low)) * float64(length)
	}
	add(t.Stride(index, Vectors), t.Lanes)
	for _, p := range sp.Stage.Picks {
		if stride, _ := index.Stride(p.Var); t.Along(Vectors, sp.Stage.Reach(p.Var.Vars())) {
			_, length := p.Var.Range()
			add(stride, length)
		}
	}
	return spread >= nearSpread
}

// FitsInt32 reports whether an index provably does.
func FitsInt32(d shape.Dim) bool {
	low, high := d.Range()
	return low > math.MinInt32 && high < math.MaxInt32
}
