package emit

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A ranking writes what a Rank does with one tile. Nearly every tile only compares its elements with the last
// entries of their lists. One in which some are better queues those, and then inserts them one by one.
type ranking struct {
	*emitter
	kernel.Lists
	element ir.Type
	bytes   int       // of an element
	along   shape.Dim // the ranked loop
	first   ir.Value  // the first place of the task's part of that loop
	list    ir.Value  // bytes from a row's first list to the task's
}

// A queued element's label is its row in the tile times labelRow, plus its place along the vectors.
const labelRow = 1 << 16

func (e *emitter) rankTile() {
	s := e.stage
	r := ranking{emitter: e, Lists: s.Lists(), element: vectorType(s.Value.DType), bytes: s.Value.DType.Size(), along: s.Ranked(), first: e.Int(0), list: e.Int(0)}
	if share, shared := e.shares[r.along]; shared {
		r.first, r.list = share.from, e.Op(ir.Mul, cmp.Or(share.number, e.Int(0)), e.Int(r.Fields*r.Slots*r.bytes))
	}
	e.Fence() // the tile before may have changed the lists
	e.overlap(s.Value.Args[0])
	all, better := r.results(), ir.None
	for _, at := range all {
		better = e.join(ir.Or, better, r.inside(at, r.mayPrecede(e.value(s.Value.Args[0], at), r.lastEntries(at))))
	}
	free := r.free(e.scalar(r.along, position{}))
	e.When(e.Op(ir.Max, e.Typed(ir.Any, ir.Int, better), free), func() {
		queued := r.offer(all, free)
		e.Fence()
		e.Loop(e.Int(0), queued, 1, nil, func(i ir.Value, _ []ir.Value) []ir.Value {
			r.dequeue(i)
			return nil
		})
	})
}

// free returns how many entries a list still lacks when a place comes, if that is positive.
func (r ranking) free(place ir.Value) ir.Value {
	return r.Op(ir.Sub, r.Int(r.Entries), r.Op(ir.Sub, place, r.first))
}

// results returns the tile's positions, in the order of the ranked loop.
func (r ranking) results() []position {
	return slices.DeleteFunc(r.positions(), func(at position) bool { return at[tile.Steps] > 0 })
}

// lastEntries returns, for each lane, the entry that an element must precede to enter its list.
func (r ranking) lastEntries(at position) ir.Value {
	store := r.refs[nil]
	in := r.address(ir.LoadSplat, store, at)
	if in.Args[0] = r.Op(ir.Add, in.Args[0], r.list); r.tile.Along(tile.Vectors, store.Reach) {
		in.Op, in.Args[1], in.Args[3] = ir.Gather, r.countAt(r.element, at), r.laneOffsets(store.Offset, at)
	}
	return r.Emit(in)
}

// mayPrecede holds where x sorts before y, and where either is NaN.
func (r ranking) mayPrecede(x, y ir.Value) ir.Value {
	if r.stage.Value.Op == graph.Min {
		x, y = y, x
	}
	return r.Not(r.Op(r.numberOp(graph.LessEqual, r.stage.Value.DType), x, y))
}

// precedes holds where x sorts before y. A NaN is above every number.
func (r ranking) precedes(x, y ir.Value) ir.Value {
	mask, lower := r.mayPrecede(x, y), y
	if !r.element.IsFloat() {
		return mask
	}
	if r.stage.Value.Op == graph.Min {
		lower = x
	}
	return r.Op(ir.And, mask, r.Op(ir.Equal, lower, lower))
}

// offer returns how many elements it has queued. While the lists have free entries, that is all of them.
func (r ranking) offer(all []position, free ir.Value) ir.Value {
	words, queued := r.element.Bits(), r.Int(0)
	filling := r.Op(ir.Less, r.Bits(words, 0), r.Typed(ir.Splat, words, r.Op(ir.Max, free, r.Int(0))))
	for _, at := range all {
		x := r.value(r.stage.Value.Args[0], at)
		mask := r.inside(at, r.Op(ir.Or, filling, r.mayPrecede(x, r.lastEntries(at))))
		labels := r.Op(ir.Add, r.Steps(words, 1), r.Typed(ir.Splat, words, r.Int(at[tile.Rows]*labelRow+at[tile.Vectors]*r.tile.Lanes)))
		r.enqueue(r.nest.Queue.Values, queued, mask, x)
		r.enqueue(r.nest.Queue.Labels, queued, mask, labels)
		queued = r.Op(ir.Add, queued, r.Typed(ir.CountLanes, ir.Int, mask))
	}
	return queued
}

// dequeue inserts one element into its list.
func (r ranking) dequeue(i ir.Value) {
	r.Fence()
	x, load := r.Emit(r.queued(ir.LoadSplat, r.element, r.nest.Queue.Values, i)), r.queued(ir.LoadInt, r.element, r.nest.Queue.Labels, i)
	load.Type = ir.Int
	label := r.Emit(load)
	row := r.Op(ir.FloorDiv, label, r.Int(labelRow))
	lane := r.Op(ir.Sub, label, r.Op(ir.Mul, row, r.Int(labelRow)))
	moved := func(corner ir.Value, index shape.Dim, scale int) ir.Value {
		steps := r.formOf(index).steps
		down, across := r.size(steps[tile.Rows].Times(scale)), r.size(steps[tile.Vectors].Times(scale))
		return r.Op(ir.Add, r.Op(ir.Add, corner, r.Op(ir.Mul, row, down)), r.Op(ir.Mul, lane, across))
	}
	last := r.placeOf(r.refs[nil], position{})
	list := r.Op(ir.Add, r.Op(ir.Add, last.pointer, r.list), r.Int(last.displacement-r.Entries*r.bytes))
	r.insert(moved(list, r.refs[nil].Offset, r.bytes), x, moved(r.scalar(r.along, position{}), r.along, 1))
}

// insert moves down the entries that x precedes, from the last up, and puts x in the gap. Since places come
// in order, ties keep theirs. A list has only as many entries as its part has had places.
func (r ranking) insert(list, x, place ir.Value) {
	words, storage := r.element.Bits(), storageOf(r.stage.Value.DType)
	lanes := min(r.element.Lanes(r.ISA), graph.RankedRun)
	count, runs := r.count(r.element, lanes), tile.Cover(r.Entries, lanes)
	taken := r.Typed(ir.Splat, words, r.Op(ir.Min, r.Op(ir.Sub, place, r.first), r.Int(r.Slots)))
	last := r.Emit(ir.Instr{Op: ir.LoadSplat, Type: r.element, Storage: storage, Args: [4]ir.Value{list}, Imm: int64(r.Entries * r.bytes)})
	enters := r.Op(ir.Max, r.Typed(ir.Any, ir.Int, r.mayPrecede(x, last)), r.free(place)) // others may have gone before it
	r.Loop(r.Int(0), r.Int(runs), 1, []ir.Value{enters}, func(i ir.Value, moving []ir.Value) []ir.Value {
		return r.If(moving[0], moving, func() []ir.Value {
			r.Fence()
			start := r.Op(ir.Mul, r.Op(ir.Sub, r.Int(runs-1), i), r.Int(lanes))
			run := r.Op(ir.Add, list, r.Op(ir.Mul, start, r.Int(r.bytes)))
			access := func(op ir.Op, t ir.Type, field, slot int, v ir.Value) ir.Value {
				return r.Emit(ir.Instr{Op: op, Type: t, Storage: storage, Args: [4]ir.Value{run, count, v}, Imm: int64((field*r.Slots + slot) * r.bytes)})
			}
			entry := r.Op(ir.Add, r.Steps(words, 1), r.Typed(ir.Splat, words, start))
			yields := r.Op(ir.Or, r.precedes(x, access(ir.Load, r.element, 0, 1, ir.None)), r.Op(ir.LessEqual, taken, entry))
			follows := r.Op(ir.Or, r.precedes(x, access(ir.Load, r.element, 0, 0, ir.None)), r.Op(ir.Less, taken, entry))
			follows = r.Op(ir.And, follows, r.Op(ir.Less, r.Bits(words, 0), entry))

			own, word := x, place
			for field := range r.Fields {
				t := r.Type(own)
				access(ir.Store, ir.Void, field, 1, r.Select(follows, access(ir.Load, t, field, 0, ir.None), r.Select(yields, own, access(ir.Load, t, field, 1, ir.None))))
				own, word = r.Typed(ir.Splat, words, word), r.Op(ir.FloorDiv, word, r.Bits(ir.Int, 1<<32))
			}
			return []ir.Value{r.Typed(ir.Any, ir.Int, r.Op(ir.And, follows, r.Typed(ir.First, r.element.Mask(), r.Int(1))))}
		})
	})
}
