package schedule

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A factor that is a formula of constants, as compressed weights are, is computed in each tile. That suits
// a few rows. For more, the kernel has a variant that computes panels of it once for many rows, and multiplies
// by those as it would by plain weights. The variant reads the constants where the first one has packed them.

// An unpacking is such a factor. Until the panels are laid out, the variant loads it from a buffer that stands in for them.
type unpacking struct {
	formula        *kernel.Expr
	columns, terms []shape.Dim // the parallel loops that it changes with, and the reduction's
	rows           []shape.Dim // the other parallel loops
	standIn        *kernel.Buffer
	private        bool // each task unpacks its own panels
}

// fewRows returns how many are left to tiles that unpack for themselves.
func (u *unpacking) fewRows() int {
	if u.formula.Is(graph.Cast) && u.formula.Args[0].Kind == kernel.Load {
		return cost.RowsWidened
	}
	return cost.RowsInRegisters
}

// findUnpacking returns a stage's factor that many rows could share, or nil.
func (d *draft) findUnpacking(s *kernel.Stage) *unpacking {
	sum := s.Reduction()
	if d.phase == Setup || d.unpacking != nil || d.restore != nil || d.kernel.Repeats() || s.Collects() || sum == nil || !sum.SumsProducts() || len(s.Picks)+len(s.Limits) > 0 {
		return nil
	}
	factors := sum.Args[0].Args
	for i, factor := range factors {
		if factor.Kind != kernel.Apply || !factor.IsKnownAtSetup() || factor.HasGuards() {
			continue
		}
		other := mainOperand((&kernel.Stage{Value: factors[1-i]}).Loads())
		if other == nil {
			continue
		}
		reach := s.Reaches()[factor]
		u := &unpacking{
			formula: factor, columns: kernel.Among(s.Loops, reach), rows: kernel.Among(s.Loops, ^reach),
			terms: byStride(kernel.Among(s.Over, reach), other.Offset()),
		}
		size, static := kernel.Extents(slices.Concat(u.columns, u.terms)).Size().Int()
		_, rows := kernel.Extents(u.rows).Size().Range()
		u.private = len(d.kernel.Stages) == 1 && len(u.rows) == 1 && len(s.Loops) == len(d.kernel.Shared) && len(s.Loops) <= kernel.MaxShared
		if static && size > 0 && len(u.terms) > 0 && len(u.columns) > 0 && rows > u.fewRows() && (u.private || size <= cost.MostUnpacked) {
			return u
		}
	}
	return nil
}

// expectFewRows has a stage's tiles priced for the rows that the variant for many leaves it.
// It returns what their cycles must be multiplied by, to be those at the estimated sizes.
func (d *draft) expectFewRows(space *tile.Space) float64 {
	u := d.findUnpacking(space.Stage)
	if u == nil || !u.private {
		return 1
	}
	rows := &space.Loops[slices.Index(space.Stage.Loops, u.rows[0])]
	estimate := rows.Extent
	rows.Extent = min(estimate, cost.RowsInRegisters)
	return float64(estimate) / float64(rows.Extent)
}

// splitOffBatches leaves a draft only the runs with few rows, if another variant would do better with many.
func (d *draft) splitOffBatches() {
	if slices.ContainsFunc(d.nests, func(n *nest) bool { return n.sparsity != nil }) {
		return
	}
	lead := slices.MaxFunc(d.nests, byCycles)
	u := d.findUnpacking(lead.Stage)
	if u == nil {
		return
	}
	sizes := shape.Index(u.columns).Map(func(v shape.Dim) shape.Dim { return v.Extent().Plus(1) }) // the gaps keep the columns from coalescing
	u.standIn = &kernel.Buffer{Place: kernel.Prepared, DType: u.formula.DType, Shape: append(shape.Shape(sizes), kernel.Extents(u.terms).Size())}
	load := kernel.Access{Buffer: u.standIn, Index: append(slices.Clone(u.columns), flatten(u.terms))}.Expr()

	own := map[*kernel.Buffer]*kernel.Buffer{u.standIn: u.standIn}
	batch := &kernel.Kernel{Shared: d.kernel.Shared, When: d.kernel.When}
	for _, n := range d.nests {
		for _, a := range n.Stage.Accesses() {
			if own[a.Buffer] == nil && a.Buffer.Place == kernel.Scratch {
				own[a.Buffer] = new(*a.Buffer)
			} else if own[a.Buffer] == nil {
				own[a.Buffer] = a.Buffer
			}
		}
	}
	formula := *u.formula
	*u.formula = *load // while the stages are copied
	for _, n := range d.nests {
		batch.Stages = append(batch.Stages, n.Stage.OnBuffers(own))
	}
	*u.formula = formula // whose loads the pack pass redirects, before the variant is scheduled

	rows := kernel.Extents(u.rows).Size()
	if least, _ := rows.Range(); least > u.fewRows() {
		d.superseded = true
	} else {
		few := shape.Condition{A: rows, B: shape.Const(u.fewRows()), AtMost: true}
		many := shape.Condition{A: few.B.Plus(1), B: rows, AtMost: true}
		batch.When, d.kernel.When = append(slices.Clip(batch.When), many), append(slices.Clip(batch.When), few)
		d.out.When = d.kernel.When
	}
	d.batches = &job{kernel: batch, phase: d.phase, packing: d.packing, unpacking: u}
}

// flatten counts the iterations of some loops, of which the last is innermost.
func flatten(loops []shape.Dim) (flat shape.Dim) {
	for _, v := range loops {
		flat = flat.Mul(v.Extent()).Add(v)
	}
	return flat
}

// shares gives each task a few panels, and rows enough to repay unpacking them.
func (u *unpacking) shares(lead *nest, l2 int) (shared []SharedLoop) {
	t := &lead.Tile
	fit := l2 / 2 / (kernel.Estimate(kernel.Extents(u.terms).Size()) * u.formula.DType.Size())
	for _, v := range slices.Concat(u.columns, u.rows) {
		tiles := 1
		switch {
		case v == u.rows[0]:
			tiles = tile.Cover(cost.RowsPerUnpacking, t.Unit(v))
		case v == t.Loop(tile.Vectors):
			tiles = max(min(fit, cost.UnpackedColumns)/t.Unit(v), 1)
		}
		if tile.IsStatic(v.Extent()) {
			tiles = evenly(tile.Cover(estimatedExtent(v), t.Unit(v)), tiles)
		}
		shared = append(shared, SharedLoop{Var: v, Share: tiles * t.Unit(v)})
	}
	return shared
}

// unpack adds the stage that fills the panels of a nest's tile, and has a load of the stand-in read those.
func (d *draft) unpack(n *nest, load *kernel.Expr) {
	u, vector, width := d.unpacking, n.Tile.Loop(tile.Vectors), shape.Const(n.Tile.Width())
	panels, term := &kernel.Buffer{DType: u.formula.DType}, load.Index[len(u.columns)]
	s := &kernel.Stage{Loops: slices.Concat(u.columns, u.terms), Store: kernel.Access{Buffer: panels}, Value: u.formula}
	axis := func(index, size shape.Dim) {
		s.Store.Index, panels.Shape = append(s.Store.Index, index), append(panels.Shape, size)
	}
	cut := slices.Contains(u.columns, vector) && n.search.Aligned(vector, n.Tile.Width())
	for _, v := range u.columns {
		if cut && v == vector {
			axis(v.Div(width), v.Extent().CeilDiv(width))
		} else {
			axis(v, v.Extent())
		}
	}
	if axis(flatten(u.terms), kernel.Extents(u.terms).Size()); cut {
		axis(vector.Mod(width), width)
	}
	panels.Order = panels.Axes()
	*load = *kernel.Access{Buffer: panels, Index: shape.Index(shape.Shape(s.Store.Index).With(len(u.columns), term))}.Expr()
	if n.traits |= Packed | Unpacked; !u.private {
		d.need(s, d.phase)
		n.because(panels, "unpacked beforehand", "many rows read it")
		return
	}
	panels.Place = kernel.Scratch
	d.addHelper(s)
	u.unrollFields(d.nests[len(d.nests)-1])
	n.Stage.Loops = slices.Concat(u.rows, u.columns)
	n.because(panels, "unpacked by each task", "many rows read it")
}

// unrollFields orders the loops of the nest that unpacks. Of those that choose a
// bit field, the longest is written out and the others go outside, so that no shift is worked out often.
func (u *unpacking) unrollFields(n *nest) {
	fields := fieldLoops(n.Stage)
	n.Stage.Loops = slices.Concat(u.columns, kernel.Among(u.terms, fields), kernel.Among(u.terms, ^fields))
	for _, v := range kernel.Among(u.terms, fields) {
		span := tile.Span{Loop: v, Count: estimatedExtent(v)}
		if v != n.Tile.Loop(tile.Vectors) && span.Count > n.Tile.Count(tile.Rows) && span.Count <= kernel.ShortLoop && n.search.Allows(span, 1) {
			n.Tile.Spans[tile.Rows] = span
		}
	}
}

// fieldLoops returns the variables that a stage takes as numbers, as it does to shift a field out of a word.
func fieldLoops(s *kernel.Stage) (loops shape.VarSet) {
	for _, e := range s.Value.Walk() {
		if e.Kind == kernel.Index {
			loops |= e.Dim.Vars()
		}
	}
	return loops
}
