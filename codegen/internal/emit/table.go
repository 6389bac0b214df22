package emit

import (
	"math/bits"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
)

// loadTabled looks each lane up in a table of whole words. Several narrow entries share a word, and are shifted out of it.
func (e *emitter) loadTabled(r *tile.Ref, at position) ir.Value {
	in, size := e.address(ir.Load, r, at), r.Size()
	t := in.Type.Bits()
	places := e.Typed(ir.Convert, t, e.laneOffsets(r.Offset, at))
	if size >= 4 {
		return e.permuted(in, r.Entries, places)
	}
	each := 4 / size
	shift := e.WithBits(ir.Shl, e.WithBits(ir.And, places, uint64(each-1)), uint64(2+size))
	in.Storage, places = ir.Bits32, e.WithBits(ir.ShrU, places, uint64(each/2))
	var words ir.Value
	if r.TableVectors(&e.ISA) <= e.ISA.TableVectors {
		words = e.permuted(in, r.Entries/each, places)
	} else {
		in.Op, in.Args[1], in.Args[3] = ir.Gather, e.countAt(t, at), places
		words = e.Emit(in)
	}
	entries := e.Op(ir.ShrU, words, shift)
	if r.Buffer.DType == graph.Bool {
		return e.WithBits(ir.And, entries, 1)
	}
	return e.round(entries, r.Buffer.DType)
}

// permuted loads a table into vectors, picks from each pair of them, and chooses among the pairs by the places' higher bits.
func (e *emitter) permuted(load ir.Instr, entries int, places ir.Value) ir.Value {
	lanes := load.Type.Lanes(e.ISA)
	vector := func(first int) ir.Value {
		part := load
		part.Args[1], part.Imm = e.count(load.Type, min(entries-first, lanes)), load.Imm+int64(first*load.Storage.Size())
		return e.Emit(part)
	}
	var among func(first, end int) ir.Value
	among = func(first, end int) ir.Value {
		if end-first <= 2*lanes {
			return e.Typed(ir.Permute, load.Type, places, vector(first), vector(first+(end-first-1)/lanes*lanes))
		}
		split := first + 1<<(bits.Len(uint(end-first-1))-1)
		return e.Select(e.WithBits(ir.Less, places, uint64(split)), among(first, split), among(split, end))
	}
	return among(0, entries)
}
