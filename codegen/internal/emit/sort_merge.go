package emit

import "github.com/weft-tensor/weft/codegen/internal/ir"

// mergeRuns doubles the sorted runs, between the two halves of scratch memory, and returns where the keys end up.
func (s *mergeSorter) mergeRuns(keys, size ir.Value, levels int) ir.Value {
	first := []ir.Value{keys, s.Op(ir.Add, keys, size), s.Int(s.plan.Vectors * s.ISA.VectorBytes())}
	return s.Loop(s.Int(0), s.Int(levels), 1, first, func(_ ir.Value, vars []ir.Value) []ir.Value {
		from, to, run := vars[0], vars[1], vars[2]
		return s.If(s.Op(ir.Sub, size, run), vars, func() []ir.Value {
			both := s.Op(ir.Add, run, run)
			s.each(s.Int(0), s.Op(ir.FloorDiv, s.Op(ir.Add, size, s.Op(ir.Sub, both, s.Int(1))), both), 1, func(pair ir.Value) {
				start := s.Op(ir.Mul, pair, both)
				upTo := func(length ir.Value) ir.Value {
					return s.Op(ir.Add, from, s.Op(ir.Min, s.Op(ir.Add, start, length), size))
				}
				p := pairing{a: s.Op(ir.Add, from, start), middle: upTo(run), b: upTo(run), end: upTo(both)}
				last := s.Op(ir.Add, to, s.Op(ir.Sub, s.Op(ir.Sub, p.end, from), s.Int(s.chunk())))
				s.write(last, s.mergeChunks(p, s.Op(ir.Add, to, start), last, func(at ir.Value) ir.Value { return at })...)
			})
			return []ir.Value{to, from, both}
		})
	})[0]
}

// A pairing is the addresses of what is left of two sorted runs: from a up to middle, and from b up to end.
type pairing struct{ a, middle, b, end ir.Value }

// chunk returns the bytes that a merge takes at a time.
func (s *mergeSorter) chunk() int { return s.plan.Vectors / 2 * s.ISA.VectorBytes() }

// precedes returns 1 if the key at one address is at most that at another, and otherwise 0.
func (s *mergeSorter) precedes(a, b ir.Value) ir.Value {
	key := func(at ir.Value) ir.Value {
		return s.Emit(ir.Instr{Op: ir.LoadSplat, Type: s.key, Storage: s.key.Storage(), Args: [4]ir.Value{at}})
	}
	return s.Typed(ir.Any, ir.Int, s.Op(ir.LessEqual, key(a), key(b)))
}

// pick returns x if which is 1, and y if it is 0.
func (s *mergeSorter) pick(which, x, y ir.Value) ir.Value {
	return s.Op(ir.Add, y, s.Op(ir.Mul, which, s.Op(ir.Sub, x, y)))
}

// mergeChunks keeps the largest keys so far in registers, and merges in a chunk of whichever run has the smaller next key.
// For each chunk from first up to last it writes one, where address says, and it returns the keys that are left in registers.
// It stays within the runs even if a stop has left them unsorted.
func (s *mergeSorter) mergeChunks(p pairing, first, last ir.Value, address func(ir.Value) ir.Value) []ir.Value {
	n, chunk := s.plan.Vectors/2, s.Int(s.chunk())
	take := func(a, b, prefersA ir.Value) (places, keys []ir.Value) {
		takesA := s.Op(ir.Min, s.Op(ir.Max, prefersA, s.Op(ir.Sub, s.Int(1), s.Op(ir.Sub, p.end, b))), s.Op(ir.Sub, p.middle, a))
		advance := s.Op(ir.Mul, takesA, chunk)
		return []ir.Value{s.Op(ir.Add, a, advance), s.Op(ir.Sub, s.Op(ir.Add, b, chunk), advance)}, s.read(s.pick(takesA, a, b), n)
	}
	places, keys := take(p.a, p.b, s.Int(1))
	return s.inStretches(s.plan.Stretch*s.chunk(), first, last, s.chunk(), append(places, keys...), func(at ir.Value, vars []ir.Value) []ir.Value {
		places, keys := take(vars[0], vars[1], s.precedes(vars[0], vars[1]))
		merged := s.merge(vars[2:], keys)
		s.write(address(at), merged[:n]...)
		return append(places, merged[n:]...)
	})[2:]
}

// mergeShare writes one run's share of the merge of two groups of runs.
//
// It finds how many keys of each group come before the share, and starts from the whole chunks
// at or before those places. That is one chunk early or none, and the next overwrites an early one.
func (s *mergeSorter) mergeShare(task, size, out ir.Value) {
	chunk, both := s.Int(s.chunk()), 2*s.plan.Merges
	group := s.Op(ir.Mul, size, s.Int(s.plan.Merges))
	start := s.Stride(s.param(0), s.roundDown(task, both), size)
	middle := s.Op(ir.Add, start, group)
	before := s.Op(ir.Mul, s.modulo(task, both), size)

	s.Fence()
	ofA := s.bisect(start, middle, group, before)
	skipA, skipB := s.roundDown(ofA, s.chunk()), s.roundDown(s.Op(ir.Sub, before, ofA), s.chunk())
	p := pairing{a: s.Op(ir.Add, start, skipA), middle: middle, b: s.Op(ir.Add, middle, skipB), end: s.Op(ir.Add, middle, group)}
	after, lastChunk := s.Op(ir.Add, before, size), s.Op(ir.Sub, s.Op(ir.Add, group, group), chunk)
	address := func(at ir.Value) ir.Value { return s.Op(ir.Add, out, s.Op(ir.Max, s.Op(ir.Sub, at, before), s.Int(0))) }
	left := s.mergeChunks(p, s.Op(ir.Add, skipA, skipB), s.Op(ir.Min, after, lastChunk), address)
	s.When(s.Op(ir.Sub, after, lastChunk), func() { s.write(address(lastChunk), left...) })
}

// bisect returns how many of the first bytes of the merge of two sorted groups come from the one at a.
func (s *mergeSorter) bisect(a, b, group, bytes ir.Value) ir.Value {
	const steps = 48 // enough for any address
	key := s.Int(s.plan.KeyBytes)
	bounds := []ir.Value{s.Op(ir.Max, s.Op(ir.Sub, bytes, group), s.Int(0)), s.Op(ir.Min, bytes, group)}
	return s.Loop(s.Int(0), s.Int(steps), 1, bounds, func(_ ir.Value, bounds []ir.Value) []ir.Value {
		low, high := bounds[0], bounds[1]
		return s.If(s.Op(ir.Sub, high, low), bounds, func() []ir.Value {
			trial := s.Op(ir.Mul, s.Op(ir.FloorDiv, s.Op(ir.Add, low, high), s.Int(2*s.plan.KeyBytes)), key)
			next := s.Op(ir.Add, trial, key)
			isIn := s.precedes(s.Op(ir.Add, a, trial), s.Op(ir.Add, b, s.Op(ir.Sub, bytes, next)))
			return []ir.Value{s.pick(isIn, next, low), s.pick(isIn, high, trial)}
		})
	})[0]
}
