package emit

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// bounds are a range of a loop. Unless it was peeled, it starts at a multiple of most, or else of the
// tile's unit, and ends at one or at the loop's extent unless a predicate cuts it short.
type bounds struct {
	from, to ir.Value
	number   ir.Value // among the shares, if it is one of several
	most     int      // iterations, if that is known
	exact    bool     // it is a whole number of tiles
	boundary bool     // it is too short for whole tiles

	// If sure is set, predicate is at least 0 across the whole tile below it.
	sure      ir.Value
	predicate shape.Dim
}

// A loopBody takes a loop's variables and returns their next values.
type loopBody func(vars []ir.Value) []ir.Value

// A tripBody is a loopBody that takes the index too.
type tripBody = func(index ir.Value, vars []ir.Value) []ir.Value

func (e *emitter) whole(v shape.Dim) bounds {
	if kernel.IsOverSegment(v) {
		return bounds{from: e.Int(0), to: e.Op(ir.Max, e.scalar(e.stage.Segment.Length, position{}), e.Int(0))}
	}
	return bounds{from: e.Int(0), to: e.size(v.Extent())}
}

// A sweeper covers one range of a loop with tiles, and passes the loop's variables from each to the next.
type sweeper struct {
	*emitter
	loop shape.Dim
	unit int // the iterations that a whole tile takes
	vars []ir.Value
	each loopBody
}

// sweep covers a range of v with whole tiles, then with smaller ones.
func (e *emitter) sweep(v shape.Dim, r bounds, vars []ir.Value, body loopBody) []ir.Value {
	s := &sweeper{emitter: e, loop: v, unit: e.tile.Unit(v), vars: vars, each: body}
	switch rest := r.most % s.unit; {
	case rest != 0 && v.Extent().Mod(shape.Const(r.most)).Is(0): // every share ends in the same short tile
		end := e.Op(ir.Add, r.from, e.Int(r.most-rest))
		if r.most > s.unit {
			s.tiles(r.from, end, s.unit)
		}
		return s.trip(end, rest, e.partial(rest), s.vars)
	case rest != 0 || r.sure != ir.None:
		s.coverAnyRange(r)
	case e.stage.HasFixedRange(v):
		s.coverFixedRange(r)
	case s.unit == 1 && r.most == 1:
		return s.trip(r.from, 1, ir.None, vars)
	case s.unit == 1, r.exact:
		s.tiles(r.from, r.to, s.unit)
	default:
		s.coverAnyRange(r)
	}
	return s.vars
}

// trip writes one tile of the given length, whose last vector has tail lanes, or all if that is None.
func (s *sweeper) trip(index ir.Value, length int, tail ir.Value, vars []ir.Value) []ir.Value {
	s.values[kernel.ID(s.loop)] = index
	if d := s.tile.Direction(s.loop); d != tile.Untiled {
		defer func(copies [3]int, tail ir.Value) { s.copies, s.tail = copies, tail }(s.copies, s.tail)
		if s.copies[d] = tile.Cover(length, s.tile.Pitch(d)); d == tile.Vectors {
			s.tail = tail
		}
	}
	return s.each(vars)
}

// tiles writes a loop over tiles of one length.
func (s *sweeper) tiles(from, to ir.Value, length int) {
	one := func(index ir.Value, vars []ir.Value) []ir.Value { return s.trip(index, length, ir.None, vars) }
	if length == s.unit {
		s.vars = s.along(s.loop, from, to, length, s.vars, one)
	} else { // it covers only what whole tiles left
		s.vars = s.Loop(from, to, length, s.vars, one)
	}
}

// coverFixedRange loops over the interior of a loop of constant extent. Each tile before or after that has code of its own.
func (s *sweeper) coverFixedRange(r bounds) {
	extent, _ := s.loop.Extent().Int()
	interior, peeled := s.nest.Boundaries[s.loop]
	if !peeled || interior.Tested {
		interior.Holding = nil
		interior.High = extent - extent%s.unit
	}
	low, high := interior.Low, interior.High
	unrolled := func(from, to int) {
		for at := from; at < to; at += s.unit {
			inRange, length := s.Op(ir.Min, s.Op(ir.Sub, s.Int(at+1), r.from), s.Op(ir.Sub, r.to, s.Int(at))), min(s.unit, extent-at)
			s.vars = s.If(inRange, s.vars, func() []ir.Value { return s.trip(s.Int(at), length, s.partial(length), s.vars) })
		}
	}
	unrolled(0, low)
	forget := s.assume(interior.Holding...)
	if r.most == s.unit && high-low == extent {
		s.vars = s.trip(r.from, s.unit, ir.None, s.vars)
	} else if low < high {
		from, to := r.from, r.to
		if low > 0 {
			from = s.Op(ir.Max, from, s.Int(low))
		}
		if high < extent {
			to = s.Op(ir.Min, to, s.Int(high))
		}
		s.tiles(from, to, s.unit)
	}
	forget()
	unrolled(high, extent)
}

// coverAnyRange takes ever shorter tiles through a range whose length only the run knows.
func (s *sweeper) coverAnyRange(r bounds) {
	from, limit, known := r.from, r.to, s.known
	defer func() { s.known = known }()
	if r.sure != ir.None {
		limit, s.known = r.sure, append(known, r.predicate)
	}
	for _, length := range s.ladder(s.loop, r) {
		end := limit
		if length > 1 {
			end = s.Op(ir.Add, from, s.roundDown(s.Op(ir.Sub, limit, from), length))
		}
		s.tiles(from, end, length)
		if from = end; limit != r.to {
			limit, s.known = r.to, known
		}
	}
	if s.tile.Direction(s.loop) == tile.Vectors {
		s.lastVectors(from, r)
	} else {
		s.tiles(from, r.to, 1)
	}
}

// lastVectors covers what is left of a range of the vector loop, which may end in a part of a vector.
func (s *sweeper) lastVectors(from ir.Value, r bounds) {
	lanes := s.tile.Lanes
	if s.takesRestWhole(s.loop, r) {
		rest := s.Op(ir.Sub, r.to, from)
		for before := 0; before < min(s.unit, restVectors*lanes); before += lanes {
			last := s.Op(ir.Sub, rest, s.Int(before))
			isLast := s.Op(ir.Min, last, s.Op(ir.Sub, s.Int(lanes+1), last))
			s.vars = s.If(isLast, s.vars, func() []ir.Value { return s.trip(from, before+lanes, last, s.vars) })
		}
		return
	}
	if s.stepsBack(s.loop, r) {
		last := s.Op(ir.Sub, r.to, s.Int(lanes))
		fits := s.Op(ir.Min, s.Op(ir.Sub, r.to, from), s.Op(ir.Sub, s.Op(ir.Add, last, s.Int(1)), r.from))
		s.vars = s.If(fits, s.vars, func() []ir.Value { return s.trip(last, lanes, ir.None, s.vars) })
		r.to = s.Op(ir.Min, r.to, s.Op(ir.Add, r.from, s.Int(lanes-1))) // only a range shorter than a vector is left
	}
	s.vars = s.Loop(from, r.to, lanes, s.vars, func(index ir.Value, vars []ir.Value) []ir.Value {
		return s.trip(index, lanes, s.Op(ir.Min, s.Op(ir.Sub, r.to, index), s.Int(lanes)), vars)
	})
}

// partial returns the lanes in the last vector of a run of the given length, or None if it is full.
func (e *emitter) partial(length int) ir.Value {
	if length%e.tile.Lanes == 0 {
		return ir.None
	}
	return e.Int(length % e.tile.Lanes)
}

// restVectors is the most that one short tile takes of what whole ones leave.
const restVectors = 4

// takesRestWhole reports whether the vectors that whole tiles leave go through a reduction together, and not one after another.
func (e *emitter) takesRestWhole(v shape.Dim, r bounds) bool {
	return v == e.tile.Loop(tile.Vectors) && len(e.stage.Over) > 0 && !slices.Contains(e.stage.Over, v) && !r.boundary && !e.stepsBack(v, r)
}

// stepsBack reports whether a range may end in a whole vector that overlaps the one before, and computes
// some results twice. Most targets move a part of a narrow vector one lane at a time.
func (e *emitter) stepsBack(v shape.Dim, r bounds) bool {
	if e.tile.Narrow == 0 || r.boundary || !slices.Contains(e.stage.Loops, v) {
		return false
	}
	indices := e.stage.Predicates()
	for _, ref := range e.refs {
		if indices = append(indices, ref.Offset); ref.Load != nil && e.schedule.MayOverwrite(e.stage.Store.Buffer, ref.Buffer) {
			return false
		}
	}
	return !slices.ContainsFunc(indices, func(index shape.Dim) bool { _, linear := index.Stride(v); return !linear })
}

// ladder lists the tile lengths that cover a loop whose extent is not known, before single steps do.
func (e *emitter) ladder(v shape.Dim, r bounds) []int {
	if r.boundary {
		return nil
	}
	lengths := []int{e.tile.Unit(v)}
	add := func(pitch int, counts ...int) {
		for _, count := range counts {
			if count*pitch < lengths[0] {
				lengths = append(lengths, count*pitch)
			}
		}
	}
	switch d := e.tile.Direction(v); {
	case d == tile.Rows:
		add(1, 4, 2)
	case e.takesRestWhole(v, r):
		add(e.tile.Lanes, restVectors)
	case d == tile.Vectors && r.sure == ir.None: // a masked store is slow even if every lane is on
		add(e.tile.Lanes, 4, 2, 1)
	}
	return lengths
}
