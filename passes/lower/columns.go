package lower

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A columnGather picks the same columns from every row of its operand, as a resize does. Vectors along the rows would
// gather each lane by itself. So the operand is stored with its rows innermost, where a picked column is whole vectors.
type columnGather struct {
	rows, columns int // axes of the operand; only a pixel's channels come after its columns
}

// asColumnGather reports whether a stage's read of an operand is one. It leaves
// out the inner layers of a network, whose channels are best innermost, and serve as well.
func asColumnGather(s *kernel.Stage, index shape.Index, sizes shape.Shape) (g columnGather, ok bool) {
	g.columns = slices.IndexFunc(index, func(at shape.Dim) bool { return at.Vars()&kernel.PickVars != 0 })
	if g.rows = g.columns - 1; g.rows < 0 || s.Block != nil || index[g.columns+1:].Vars()&kernel.PickVars != 0 {
		return g, false
	}
	channels, static := sizes[g.columns+1:].Size().Int()
	if !static || channels > mostPlanes || kernel.Estimate(sizes[g.columns:].Size()) > mostTransposedColumns {
		return g, false
	}
	outer := slices.DeleteFunc(slices.Clone(sizes[:g.rows]), func(size shape.Dim) bool { return size.Is(1) })
	if channels == 1 && len(outer) > 0 && s.Store.Buffer.Place != kernel.Output {
		if planes, _ := outer[len(outer)-1].Int(); planes >= narrowTile {
			return g, false
		}
	}
	picking := kernel.Among(s.Loops, s.Reach(index[g.columns].Vars()))
	rows := kernel.Among(s.Loops, index[g.rows].Vars()&^shape.Index(picking).Vars())
	return g, len(rows) == 1 && index[g.rows].Sub(rows[0]).Vars() == 0 && kernel.Trips(rows...) >= narrowTile && kernel.Trips(picking...) >= narrowTile
}

// hasColumnsGathered reports whether c's readers pick enough of its columns to repay transposing it.
func (c *candidate) hasColumnsGathered() bool {
	return !c.constant && c.reuse >= denseColumns && !slices.ContainsFunc(c.demands, func(d demand) bool {
		_, ok := asColumnGather(&d.stage.Stage, d.index, c.Shape)
		return !ok || shape.Index(d.guards).Vars() != 0
	})
}

// transposeColumns makes a chain of each column gather and the stages that write its operand, or a copy of it. A strip is one vector's rows.
func (d *draft) transposeColumns(ctx context.Context, _ Options) {
	all, uses := d.stages[running], d.uses()
	firsts, placed := firstsOf(all), make([][]*kernel.Stage, len(all))
	for at, s := range all {
		abandonIfDone(ctx)
		placed[at] = all[at : at+1]
		b, g, reuse := gatheredColumns(s)
		if b == nil || b.Place != kernel.Input && len(uses[b].writers) == 0 || b.Place == kernel.State {
			continue
		}
		c, u := g.chain(s, b), uses[b]
		if c == nil {
			continue
		}
		stays := func(at int) bool {
			w := all[at]
			return len(w.Limits) > 0 || !storesOnce(w) || w.Partial || len(w.Picks) == 0 && !isStencil(w) || !storesInOrder(w, c.reaches[b]) || slices.Contains(u.readers, at)
		}
		switch {
		case b.Order == nil && len(u.readers) == 1 && !u.pinned && u.writers[0] >= firsts[at] && !slices.ContainsFunc(u.writers, stays):
			for _, writer := range u.writers {
				c.all, placed[writer] = append(c.all, all[writer]), nil
			}
		case slices.IsSorted(b.Axes()) && (reuse > harmlessReuse || reuse >= denseColumns && b.DType.Size() < 4): // whole lanes are cheap to gather once
			copied := &kernel.Buffer{DType: b.DType, Shape: b.Shape, Why: transposedCopy}
			c.all, c.reaches[copied] = append(c.all, copying(b, copied, s)), c.reaches[b]
			s, b = s.OnBuffers(map[*kernel.Buffer]*kernel.Buffer{b: copied}), copied
		default:
			continue
		}
		c.result.Order = c.result.Axes() // or the result would be left transposed
		s, tables := d.spreadChannels(s, b, g)
		placed[at] = append(tables, d.cutColumns(c, s, b, g)...)
	}
	d.stages[running] = slices.Concat(placed...)
}

// chain returns a chain without members, which is cut along the rows and the axes outside them, or nil if the rows are not the result's.
func (g columnGather) chain(s *kernel.Stage, b *kernel.Buffer) *chain {
	c := &chain{result: s.Store.Buffer, reaches: map[*kernel.Buffer][]reach{}}
	loads := slices.DeleteFunc(s.Loads(), func(load *kernel.Expr) bool { return load.Buffer != b })
	for axis, v := range loads[0].Index[:g.rows+1] {
		own := slices.Index(s.Store.Index, v)
		if own >= 0 && slices.Contains(s.Loops, v) && v.Extent() == c.result.Shape[own] &&
			!slices.ContainsFunc(loads, func(load *kernel.Expr) bool { return load.Index[axis] != v || axisAlong(load.Access, v) != axis }) {
			c.axes = append(c.axes, own)
			c.reaches[c.result], c.reaches[b] = append(c.reaches[c.result], reach{axis: own, scale: 1}), append(c.reaches[b], reach{axis: axis, scale: 1})
		} else if axis == g.rows {
			return nil
		}
	}
	if !storesInOrder(s, c.reaches[c.result]) {
		return nil
	}
	return c
}

// cutColumns ends a chain with the gather s, and returns its stages in strips.
func (d *draft) cutColumns(c *chain, s *kernel.Stage, b *kernel.Buffer, g columnGather) []*kernel.Stage {
	c.all, c.passed = append(c.all, s), []*kernel.Buffer{b}
	for at := range c.all {
		c.members = append(c.members, at)
	}
	cut := c.cut(append(slices.Repeat([]int{1}, len(c.axes)-1), narrowTile))
	makeInnermost(b, len(c.axes)+g.rows)
	for _, s := range cut.stages {
		d.chains[s] = cut
	}
	return cut.stages
}

// gatheredColumns returns a buffer that a stage reads only by column gathers, if any, and how often it reads each element.
func gatheredColumns(s *kernel.Stage) (b *kernel.Buffer, g columnGather, reuse float64) {
	if len(s.Picks) == 0 || len(s.Limits) > 0 || s.Partial || !storesOnce(s) {
		return nil, g, 0
	}
	for _, load := range s.Loads() {
		if own, ok := asColumnGather(s, load.Index, load.Buffer.Shape); ok && b == nil {
			b, g = load.Buffer, own
		}
	}
	for _, load := range s.Loads() {
		if load.Buffer != b {
			continue
		}
		if own, ok := asColumnGather(s, load.Index, b.Shape); !ok || own != g || shape.Index(load.Guards).Vars() != 0 {
			return nil, g, 0
		}
		reuse += kernel.Trips(kernel.Among(s.Vars(), s.Reach(load.Index.Vars()))...) / max(estimate(b.Shape.Size()), 1)
	}
	return b, g, reuse
}
