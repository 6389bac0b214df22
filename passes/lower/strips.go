package lower

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// cutStrips makes a group of each chain of stencils. Its shared loops count strips of the
// result, and a task computes all that its strip needs, the overlap with its neighbours included.
// So what passes between the stages is one strip, which stays in the cache at any size.
func (d *draft) cutStrips(ctx context.Context, options Options) {
	d.dropUnread()
	all, uses, room := d.stages[running], d.uses(), options.L2/roomShare
	firsts := firstsOf(all)
	d.chains = map[*kernel.Stage]*group{}
	var backward []*kernel.Stage
	taken := make([]bool, len(all))
	for last, s := range slices.Backward(all) {
		if abandonIfDone(ctx); taken[last] {
			continue
		}
		c := findChain(all, uses, firsts[last], last, room)
		if c == nil {
			backward = append(backward, s)
			continue
		}
		g := c.cut(c.lengths(room))
		for i, at := range slices.Backward(c.members) {
			backward, taken[at], d.chains[g.stages[i]] = append(backward, g.stages[i]), true, g
		}
	}
	slices.Reverse(backward)
	d.stages[running] = backward
}

// firstsOf returns, for each stage, the place of the first that may move down to it. None moves past a block or a measure.
func firstsOf(all []*kernel.Stage) []int {
	firsts := make([]int, len(all))
	for i := 1; i < len(all); i++ {
		if firsts[i] = firsts[i-1]; all[i-1].Block != nil || measures(all[i-1]) {
			firsts[i] = i
		}
	}
	return firsts
}

// lengths returns the size of a strip of the result along each cut axis, such that all its buffers fit in some bytes.
func (c *chain) lengths(room int) []int {
	lengths, last := slices.Repeat([]int{1}, len(c.axes)), len(c.axes)-1
	if last > 0 {
		lengths[last-1] = stripRows
		for _, b := range c.passed {
			r := c.reaches[b][last-1]
			lengths[last-1] = max(lengths[last-1], (rowsPerOverlap*r.overlap()/r.scale+rowGrain-1)/rowGrain*rowGrain)
		}
	}
	lengths[last] = stripColumns
	for lengths[last] < mostStripColumns && c.bytes(lengths, stripColumns) <= room {
		lengths[last] += stripColumns
	}
	if extent, static := c.result.Shape[c.axes[last]].Int(); static { // so that the last is about as long as the others
		strips := (extent + lengths[last] - 1) / lengths[last]
		lengths[last] = ((extent+strips-1)/strips + stripColumns - 1) / stripColumns * stripColumns
	}
	return lengths
}

// bytes estimates what a task passes between its stages, if its strip had some more columns.
func (c *chain) bytes(lengths []int, more int) (total int) {
	lengths = slices.Clone(lengths)
	lengths[len(lengths)-1] += more
	for _, b := range c.passed {
		total += kernel.Estimate(c.stripOf(b, lengths).Size().Times(b.DType.Size()))
	}
	return total
}

// stripOf returns the shape of one strip of a buffer.
func (c *chain) stripOf(b *kernel.Buffer, lengths []int) shape.Shape {
	sizes := slices.Clone(b.Shape)
	for cut, r := range c.reaches[b] {
		sizes[r.axis] = shape.Const(r.size(lengths[cut]))
	}
	return sizes
}

// cut returns the chain's stages with loops that count the strips, and gives each buffer between them an axis for each of those.
func (c *chain) cut(lengths []int) *group {
	var counts shape.Shape
	for cut, axis := range c.axes {
		counts = append(counts, c.result.Shape[axis].CeilDiv(shape.Const(lengths[cut])))
	}
	why := kernel.Reason{Rule: "strips", Text: "grouped, because a strip of the result needs only a strip of each operand: {0} bytes in all", Figures: [3]float32{float32(c.bytes(lengths, 0))}}
	g := &group{}
	for _, at := range c.members {
		s := c.cutStage(c.all[at], lengths, counts)
		s.Explain(why)
		g.stages, g.shared = append(g.stages, s), append(g.shared, s.Loops[:len(counts)])
	}
	for _, b := range c.passed {
		b.Shape, b.Order = slices.Concat(counts, c.stripOf(b, lengths)), nil
		b.Order = b.Axes()
	}
	return g
}

func (c *chain) cutStage(s *kernel.Stage, lengths []int, counts shape.Shape) *kernel.Stage {
	s = new(*s)
	newLoop := func(at int, extent shape.Dim) shape.Dim {
		id, _ := s.FreeID()
		s.Loops = slices.Insert(slices.Clone(s.Loops), at, shape.Var(id, extent))
		return s.Loops[at]
	}
	var counters shape.Index
	for cut, count := range counts {
		counters = append(counters, newLoop(cut, count))
	}
	start := func(cut int, r reach) shape.Dim { return counters[cut].Times(r.scale * lengths[cut]).Plus(r.before) }
	for cut, r := range c.reaches[s.Store.Buffer] {
		loops := kernel.Among(s.Loops, s.Store.Index[r.axis].Vars())
		if len(loops) == 0 {
			loops = append(loops, newLoop(len(s.Loops), shape.Const(1)))
			s.Store.Index = indexWith(s.Store.Index, r.axis, s.Store.Index[r.axis].Add(loops[0]))
		}
		v, size := loops[0], r.size(lengths[cut])
		first := start(cut, r).Sub(s.Store.Index[r.axis].Sub(v)) // the iteration that stores the strip's first place
		limit := kernel.Limit{Loop: v, From: first, To: first.Plus(size)}
		if n, static := v.Extent().Int(); !static || n > size { // a margin is shorter, and keeps its own loop
			place := shape.Var(kernel.ID(v), shape.Const(size))
			s, limit = s.Replace(v, first.Add(place), place), kernel.Limit{Loop: place, From: first.Times(-1), To: v.Extent().Sub(first)}
		}
		s.Limits = append(slices.Clip(s.Limits), limit)
	}
	return s.OnAccesses(func(a kernel.Access) kernel.Access {
		if !slices.Contains(c.passed, a.Buffer) {
			return a
		}
		index := slices.Clone(a.Index)
		for cut, r := range c.reaches[a.Buffer] {
			index[r.axis] = index[r.axis].Sub(start(cut, r))
		}
		return kernel.Access{Buffer: a.Buffer, Index: slices.Concat(counters, index)}
	})
}
