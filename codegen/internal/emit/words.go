package emit

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/schedule"
	"github.com/weft-tensor/weft/codegen/internal/tile"
)

// gatherFromWords gathers narrow integers as parts of 64-bit words. Elements that lie together, as a
// pixel's channels and its neighbour's do, ask for the same word, which the builder gathers once.
func (e *emitter) gatherFromWords(r *tile.Ref, at position) ir.Value {
	e.out.Traits |= schedule.Words
	in := e.address(ir.Gather, r, at)
	place := (int(in.Imm) - e.firstNeighbour(r, at)) % tile.WordBytes
	in.Type, in.Storage, in.Imm = ir.I64, ir.Unaligned64, in.Imm-int64(place)

	// A word that would pass the end of the buffer starts earlier, and is shifted down.
	last := e.Op(ir.Add, e.base(r.Buffer), e.size(r.Buffer.Bytes().Plus(-tile.WordBytes)))
	room := e.Typed(ir.Splat, ir.I64, e.Op(ir.Sub, last, e.Op(ir.Add, in.Args[0], e.Int(int(in.Imm)))))
	var halves []ir.Value
	for first := 0; first < e.tile.Lanes; first += ir.I64.Lanes(e.ISA) {
		in.Args[2] = e.activeFrom(first, at)
		wanted := e.bytesFrom(first, r, at)
		in.Args[3] = e.Op(ir.Min, wanted, room)
		words := e.Op(ir.ShrU, e.Emit(in), e.WithBits(ir.Shl, e.Op(ir.Sub, wanted, in.Args[3]), 3))
		halves = append(halves, e.Typed(ir.Bitcast, ir.I32, words))
	}
	v := e.Shuffle(halves[0], halves[len(halves)-1], func(lane int) int { return 2*lane + place/4 })
	return e.round(e.WithBits(ir.ShrU, v, uint64(place%4*8)), r.Buffer.DType)
}

// activeFrom returns the mask of the 64-bit lanes, from one of a position's on, that are inside the loop, or None if all are.
func (e *emitter) activeFrom(first int, at position) ir.Value {
	lanes := e.lanesAt(at)
	if lanes == ir.None {
		return ir.None
	}
	lanes = e.Op(ir.Max, e.Op(ir.Sub, lanes, e.Int(first)), e.Int(0))
	return e.Typed(ir.First, ir.Mask64, e.Op(ir.Min, lanes, e.Int(ir.I64.Lanes(e.ISA))))
}

// bytesFrom is laneOffsets in bytes and in 64 bits, from one of a position's lanes on.
func (e *emitter) bytesFrom(first int, r *tile.Ref, at position) ir.Value {
	bytes := r.Offset.Times(r.Size())
	if e.laneType() == ir.I64 {
		return e.laneOffsets(bytes, at)
	}
	if pick := e.formOf(bytes).lanewise[0]; e.pickLoad(pick.factors[0]).DType.Size() == 8 { // the tile has made sure that it is alone
		in := e.address(ir.Load, e.refs[e.pickLoad(pick.factors[0])], at)
		in.Imm, in.Args[2] = in.Imm+int64(8*first), e.activeFrom(first, at)
		return e.Op(ir.Mul, e.Emit(in), e.Typed(ir.Splat, ir.I64, e.size(pick.scale)))
	}
	all := e.laneOffsets(bytes, at)
	return e.Typed(ir.Convert, ir.I64, e.Shuffle(all, all, func(lane int) int { return (lane + first) % e.tile.Lanes }))
}

// firstNeighbour returns the least displacement of the loads that differ from r at a position by only a constant, in its row or the first.
func (e *emitter) firstNeighbour(r *tile.Ref, at position) int {
	own := e.placeOf(r, at)
	first := own.displacement
	if !e.tile.Along(tile.Rows, r.Indexed) {
		at[tile.Rows] = 0
	}
	for _, load := range e.stage.Loads() {
		other := e.refs[load]
		if _, constant := other.Offset.Sub(r.Offset).Int(); constant && other.Buffer == r.Buffer && len(other.Guards()) == 0 {
			if p := e.placeOf(other, at); p.pointer == own.pointer {
				first = min(first, p.displacement)
			}
		}
	}
	return first
}
