package kernel

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft-tensor/weft/shape"
)

// variants gives the conditions under which each stage runs.
type variants map[*Stage][]shape.Condition

// checkCovered returns an element of a buffer that none of the stages stores at some size that meets the reader's conditions, as an error.
func (v *Verifier) checkCovered(b *Buffer, writers []*Stage, when variants, in *Block, reader []shape.Condition) error {
	if len(writers) > 0 && len(writers[0].Limits) > 0 { // it was checked before it was cut, and its strips overhang it
		return nil
	}
	v, writers = v.in(in), slices.Clone(writers)
	for i, s := range writers {
		if s.Block != nil {
			writers[i] = s.seenFrom(in)
			when[writers[i]] = when[s]
		}
	}
	if slices.ContainsFunc(writers, func(s *Stage) bool {
		return s.StoresAll() && !slices.ContainsFunc(when[s], func(c shape.Condition) bool { return !slices.Contains(reader, c) })
	}) {
		return nil
	}
	*v.sampled++
	sizes := slices.Clone(b.Shape)
	for _, s := range writers {
		sizes = append(sizes, s.Store.Index...)
	}
	for _, sample := range v.sizes.samples() {
		if slices.ContainsFunc(writers, sample.rulesOut) {
			continue
		}
		running := slices.DeleteFunc(slices.Clone(writers), func(s *Stage) bool { return !sample.meets(when[s]) })
		if gap := sample.findGap(b, running); gap != nil && sample.meets(reader) {
			return fmt.Errorf("nothing stores element %v%s", gap, describePoint(sample.describe(sizes...), nil))
		}
		if (claim{facts: sizes}).isStatic() && !slices.ContainsFunc(writers, func(s *Stage) bool { return len(when[s]) > 0 }) {
			break
		}
	}
	return nil
}

// rulesOut reports whether no run of these sizes could enter a stage's block.
func (s *sample) rulesOut(stage *Stage) bool {
	for b := range stage.Block.Outward() {
		if b.IsSide() && !s.meets(b.conditions()) {
			return true
		}
	}
	return false
}

// StoresAll reports whether each axis of the stage's buffer has a loop of its own, or the buffer is as long as what the stage keeps.
func (s *Stage) StoresAll() bool {
	if s.Value != nil && s.Value.Kind == Keep {
		return true
	}
	var used shape.VarSet
	for axis, index := range s.Store.Index {
		size := s.Store.Buffer.Shape[axis]
		if !size.Is(1) && (!isVariable(index) || index.Extent() != size || index.Vars()&(used|PickVars) != 0) {
			return false
		}
		used |= index.Vars()
	}
	return !slices.ContainsFunc(slices.Concat(s.Loops, s.Serial), func(v shape.Dim) bool { return v.Vars()&used == 0 })
}

// A span is the places on an axis from start up to end.
type span struct{ start, end int }

// A footprint lists the spans that a stage stores on each axis. It stores every combination of them.
type footprint [][]span

// mostSpans bounds a footprint on one axis. A sample that would take more is passed over.
const mostSpans = 1 << 12

// findGap returns the index of an element that no stage stores, or nil.
func (s *sample) findGap(b *Buffer, writers []*Stage) []int {
	sizes := make([]int, len(b.Shape))
	for axis, size := range b.Shape {
		if sizes[axis] = s.eval(size); sizes[axis] <= 0 || s.eval(b.Shape.Size()) > shape.MaxElements {
			return nil
		}
	}
	var footprints []footprint
	for _, w := range writers {
		isEmpty := func(v shape.Dim) bool { return s.eval(v.Extent()) <= 0 }
		if w.Store.Index.Vars()&PickVars != 0 || slices.ContainsFunc(slices.Concat(w.Loops, w.Serial), isEmpty) {
			continue
		}
		f := make(footprint, len(sizes))
		for axis, index := range w.Store.Index {
			if f[axis] = spansOf(s.fix(index)); f[axis] == nil {
				return nil
			}
		}
		footprints = append(footprints, f)
	}
	return gapAmong(footprints, sizes)
}

// spansOf returns the values of a linear index, or nil if they are too scattered to list.
func spansOf(index shape.Dim) []span {
	type digit struct{ step, count int }
	var digits []digit
	for step, factors := range index.Terms() {
		if len(factors) > 1 || len(factors) == 1 && factors[0].Kind != shape.Variable {
			return nil
		} else if len(factors) == 1 {
			digits = append(digits, digit{max(step, -step), Estimate(factors[0].A)})
		}
	}
	slices.SortFunc(digits, func(a, b digit) int { return cmp.Compare(a.step, b.step) })
	low, _ := index.Range()
	spans := []span{{low, low + 1}}
	for _, d := range digits {
		if len(spans) == 1 && d.step <= spans[0].end-spans[0].start {
			spans[0].end += d.step * (d.count - 1)
			continue
		}
		if d.count > mostSpans/len(spans) {
			return nil
		}
		for i := range len(spans) * (d.count - 1) { // each copy is one step past the copy before
			spans = append(spans, span{spans[i].start + d.step, spans[i].end + d.step})
		}
	}
	return spans
}

// gapAmong returns an index within sizes that lies in none of the footprints, or nil.
func gapAmong(footprints []footprint, sizes []int) []int {
	if len(footprints) == 0 {
		return make([]int, len(sizes))
	}
	if len(sizes) == 0 {
		return nil
	}
	type edge struct{ place, footprint, change int }
	edges := []edge{{}}
	for i, f := range footprints {
		for _, s := range f[0] {
			edges = append(edges, edge{s.start, i, 1}, edge{s.end, i, -1})
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.place, b.place) })
	depth := map[int]int{} // how many spans of each footprint hold the place
	for i, e := range edges {
		if depth[e.footprint] += e.change; depth[e.footprint] == 0 {
			delete(depth, e.footprint)
		}
		if e.place < 0 || e.place >= sizes[0] || i+1 < len(edges) && edges[i+1].place == e.place {
			continue
		}
		var rest []footprint
		for f := range depth {
			rest = append(rest, footprints[f][1:])
		}
		if gap := gapAmong(rest, sizes[1:]); gap != nil {
			return append([]int{e.place}, gap...)
		}
	}
	return nil
}
