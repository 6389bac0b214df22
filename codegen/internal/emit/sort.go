package emit

import (
	"math"
	"math/bits"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/schedule"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
)

// A mergeSorter sorts signed integer keys. Bitonic networks order blocks in
// registers, and then merge runs half a block at a time.
type mergeSorter struct {
	*emitter
	plan  *schedule.Sort
	dtype graph.DType
	key   ir.Type
}

func newSorter(e *emitter) *mergeSorter {
	plan := e.schedule.Sort
	s := &mergeSorter{emitter: e, plan: plan, dtype: plan.DType, key: ir.Integers(plan.KeyBytes)}
	e.tile = &tile.Tile{Lanes: s.key.Lanes(e.ISA)}
	return s
}

// A run is the part of a row that one task sorts, or gives.
type run struct {
	row          ir.Value
	first, count ir.Value // of its elements; past the row's end there are none
}

func (s *mergeSorter) task(number ir.Value) {
	plan, size := s.plan, s.size(s.plan.Bytes)
	r := run{row: number, first: s.Int(0), count: s.size(plan.Order.Length)}
	if plan.Runs > 1 {
		length := s.Op(ir.FloorDiv, size, s.Int(plan.KeyBytes))
		r.row, r.first = s.Op(ir.FloorDiv, number, s.Int(plan.Runs)), s.Op(ir.Mul, s.modulo(number, plan.Runs), length)
		r.count = s.Op(ir.Max, s.Op(ir.Min, s.Op(ir.Sub, r.count, r.first), length), s.Int(0))
	}
	keys := s.Typed(ir.Scratch, ir.Int)
	if plan.Merges > 0 {
		if !plan.Last {
			keys = s.Stride(s.param(1), number, size)
		}
		s.mergeShare(number, size, keys)
	} else if keys = s.sortRun(r, keys, size); !plan.Last {
		to := s.Stride(s.param(1), number, size)
		s.each(s.Int(0), size, s.ISA.VectorBytes(), func(at ir.Value) { s.write(s.Op(ir.Add, to, at), s.read(s.Op(ir.Add, keys, at), 1)...) })
	}
	if plan.Last {
		if plan.Order.Indices { // they are 64 bits, whatever the keys were
			s.tile.Lanes = ir.I64.Lanes(s.ISA)
		}
		s.transfer(r, keys, s.decode)
	}
}

func (s *mergeSorter) modulo(n ir.Value, unit int) ir.Value {
	return s.Op(ir.Sub, n, s.roundDown(n, unit))
}

// sortRun fills up a run's keys with the greatest there is, sorts them, and returns where they end up.
func (s *mergeSorter) sortRun(r run, keys, size ir.Value) ir.Value {
	s.each(s.Op(ir.Mul, s.roundDown(r.count, s.tile.Lanes), s.Int(s.plan.KeyBytes)), size, s.ISA.VectorBytes(), func(at ir.Value) {
		s.write(s.Op(ir.Add, keys, at), s.Bits(s.key, 1<<(8*s.plan.KeyBytes-1)-1))
	})
	s.transfer(r, keys, s.encode)
	s.each(s.Int(0), size, s.plan.Vectors*s.ISA.VectorBytes(), func(at ir.Value) {
		block := s.Op(ir.Add, keys, at)
		s.write(block, s.sortVectors(s.read(block, s.plan.Vectors))...)
	})
	return s.mergeRuns(keys, size, s.plan.Levels)
}

func (s *mergeSorter) each(from, to ir.Value, step int, body func(at ir.Value)) {
	s.Fence()
	s.inStretches(s.plan.Stretch*step, from, to, step, nil, func(at ir.Value, _ []ir.Value) []ir.Value {
		body(at)
		return nil
	})
}

func (s *mergeSorter) read(at ir.Value, n int) []ir.Value {
	vectors := make([]ir.Value, n)
	for i := range vectors {
		vectors[i] = s.Emit(ir.Instr{Op: ir.Load, Type: s.key, Storage: s.key.Storage(), Args: [4]ir.Value{at}, Imm: int64(i * s.ISA.VectorBytes())})
	}
	return vectors
}

func (s *mergeSorter) write(at ir.Value, vectors ...ir.Value) {
	for i, v := range vectors {
		s.Emit(ir.Instr{Op: ir.Store, Storage: s.key.Storage(), Args: [4]ir.Value{at, ir.None, v}, Imm: int64(i * s.ISA.VectorBytes())})
	}
}

// transfer calls move for each vector of a run, with its place in the row, in the whole tensor and among the keys.
func (s *mergeSorter) transfer(r run, keys ir.Value, move func(place, element, key, count ir.Value)) {
	length, whole := r.count, s.roundDown(r.count, s.tile.Lanes)
	step := func(at, count ir.Value) {
		place := s.Op(ir.Add, r.first, at)
		move(place, s.Stride(place, r.row, s.size(s.plan.Order.Length)), s.Stride(keys, at, s.Int(s.plan.KeyBytes)), count)
	}
	s.each(s.Int(0), whole, s.tile.Lanes, func(at ir.Value) { step(at, ir.None) })
	s.When(s.Op(ir.Sub, length, whole), func() { step(whole, s.Op(ir.Sub, length, whole)) })
}

func (s *mergeSorter) element(op ir.Op, buffer int, index, count ir.Value) ir.Instr {
	d := s.schedule.Buffers[buffer].DType
	if count == ir.None {
		count = s.count(vectorType(d), s.tile.Lanes)
	}
	return ir.Instr{Op: op, Storage: storageOf(d), Args: [4]ir.Value{s.Op(ir.Add, s.param(buffer), s.Op(ir.Mul, index, s.Int(d.Size()))), count}}
}

// flip maps an element's bits to a key that orders as a signed integer, and back.
func (s *mergeSorter) flip(v ir.Value) ir.Value {
	top := uint64(8*max(s.dtype.Size(), 4) - 1)
	switch {
	case s.dtype.IsFloat():
		return s.Op(ir.Xor, v, s.WithBits(ir.ShrU, s.WithBits(ir.Shr, v, top), 1))
	case isUnsigned(s.dtype):
		return s.WithBits(ir.Xor, v, 1<<top)
	}
	return v
}

func (s *mergeSorter) encode(place, element, key, count ir.Value) {
	load := s.element(ir.Load, 0, element, count)
	load.Type = vectorType(s.dtype)
	v := s.Emit(load)
	if t := load.Type; t.IsFloat() {
		if v = s.Select(s.Op(ir.Equal, v, v), v, s.Float(t, math.NaN())); s.plan.Order.Indices {
			v = s.Op(ir.Add, v, s.Float(t, 0)) // the two zeros tie
		}
	}
	if v = s.flip(s.Typed(ir.Bitcast, load.Type.Bits(), v)); s.plan.Order.Descending {
		v = s.Not(v)
	}
	if s.plan.Order.Indices { // ties then keep their order
		places := s.Op(ir.Add, s.Typed(ir.Splat, s.key, place), s.Steps(s.key, 1))
		v = s.Op(ir.Or, s.WithBits(ir.Shl, s.Typed(ir.Convert, s.key, v), uint64(4*s.plan.KeyBytes)), places)
	}
	s.Emit(ir.Instr{Op: ir.Store, Storage: s.key.Storage(), Args: [4]ir.Value{key, count, v}})
}

func (s *mergeSorter) decode(_, element, key, count ir.Value) {
	v, store := s.read(key, 1)[0], s.element(ir.Store, 1, element, count)
	if s.plan.Order.Indices {
		v = s.Typed(ir.Convert, ir.I64, s.WithBits(ir.And, v, 1<<(4*s.plan.KeyBytes)-1))
	} else {
		if s.plan.Order.Descending {
			v = s.Not(v)
		}
		v = s.Typed(ir.Bitcast, vectorType(s.dtype), s.flip(v))
	}
	store.Args[2] = v
	s.Emit(store)
}

// exchange orders each lane with the one whose number differs by the given bits.
func (s *mergeSorter) exchange(v ir.Value, differ int) ir.Value {
	other := s.Shuffle(v, v, func(lane int) int { return lane ^ differ })
	upper := s.WithBits(ir.And, s.Steps(s.key, 1), 1<<(bits.Len(uint(differ))-1))
	return s.Select(s.WithBits(ir.NotEqual, upper, 0), s.Op(ir.Max, v, other), s.Op(ir.Min, v, other))
}

// settle sorts the runs of the given length in a vector, each of which rises and then falls.
func (s *mergeSorter) settle(v ir.Value, run int) ir.Value {
	for distance := run / 2; distance > 0; distance /= 2 {
		v = s.exchange(v, distance)
	}
	return v
}

func (s *mergeSorter) sortVectors(vectors []ir.Value) []ir.Value {
	if half := len(vectors) / 2; half > 0 {
		return s.merge(s.sortVectors(vectors[:half]), s.sortVectors(vectors[half:]))
	}
	v := vectors[0]
	for run := 1; run < s.tile.Lanes; run *= 2 {
		v = s.settle(s.exchange(v, 2*run-1), run)
	}
	return []ir.Value{v}
}

// merge joins two sorted runs of equal length.
func (s *mergeSorter) merge(a, b []ir.Value) []ir.Value {
	all := slices.Clone(a)
	for _, v := range slices.Backward(b) {
		all = append(all, s.Shuffle(v, v, func(lane int) int { return s.tile.Lanes - 1 - lane }))
	}
	for distance := len(a); distance > 0; distance /= 2 {
		for i := range all {
			if j := i ^ distance; i < j {
				all[i], all[j] = s.Op(ir.Min, all[i], all[j]), s.Op(ir.Max, all[i], all[j])
			}
		}
	}
	for i, v := range all {
		all[i] = s.settle(v, s.tile.Lanes)
	}
	return all
}
