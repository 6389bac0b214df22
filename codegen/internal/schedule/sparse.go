package schedule

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// Half or more of a rectified value is zero, as a rule, and a sum of its products with
// weights need not take those terms. Rows have their zeros in different places, so a sparse
// tile is one row of many vectors, and each of its multiplications loads a weight. That keeps
// up only from the nearest cache. So a task takes all its rows through one block of
// the weights before the next, and the running totals wait in scratch memory.

// A sparsity says how a sum of products skips the terms in which one factor is zero.
type sparsity struct {
	factor, weight *kernel.Expr // both are loads
	rows, panels   []shape.Dim  // the parallel loops that share the weights, and the others
	counts         []int        // the rows' extents, as countRows gives them
	axis           int          // of the factor's buffer, along which its elements lie side by side
	terms          shape.Dim    // the loop that walks that axis
	block          int          // iterations of that loop whose weights stay in the nearest cache
	marked         shape.Dim    // a predicate that holds for each marked term, once the loop is cut into blocks
}

// noteRectified records the buffers that a kernel fills with values that are often zero.
func (s *scheduler) noteRectified(k *kernel.Kernel) {
	for _, stage := range k.Stages {
		b := stage.Store.Buffer
		if b.Place != kernel.State && b.DType == graph.Float32 && stage.Value.OftenZero(func(b *kernel.Buffer) bool { return s.rectified[b] }) {
			s.rectified[b] = true
		}
	}
}

func (d *draft) maySkipZeros() bool {
	return d.family.machine.CountsBits && d.phase != Setup && !d.family.tiny && d.unpacking == nil && d.out.Repeat == nil
}

// sparseCandidate returns the nest that skips a stage's zeros, with its price, or nil if there is none.
func (d *draft) sparseCandidate(found *search) *nest {
	s := found.Stage
	if !d.maySkipZeros() || s.Collects() || len(s.Picks)+len(s.Needed)+len(s.Limits) > 0 || len(found.Loops) > kernel.MaxShared {
		return nil
	}
	sp := d.findSparsity(s)
	if sp == nil || writes(d.nests, sp.factor.Buffer) && !sp.isCutBy(d.kernel.Shared) {
		return nil
	}
	n := &nest{Nest: &Nest{Stage: s}, search: found, sparsity: sp}
	if !n.chooseSparseTile() || !sp.linesUp() || !n.boundsAll() || !n.totalsStayInCache() {
		return nil
	}
	rows := 1
	for i, count := range sp.counts {
		rows = min(rows*min(count, cmp.Or(found.Loop(sp.rows[i]).Share, count)), cost.AmpleRows)
	}
	if rows < cost.FewestRows {
		return nil
	}
	n.cycles = found.model.SparseCycles(cost.Sparse{
		Tile: n.Tile, Block: sp.block, Rows: rows, Marked: float64(kernel.Estimate(sp.factor.Buffer.Shape.Size())),
	})
	return n
}

// findSparsity looks for a sum of products of a rectified factor and constant weights.
func (d *draft) findSparsity(s *kernel.Stage) *sparsity {
	sum := s.Reduction()
	least := max(cost.SparseTermsPerLane*d.family.machine.Lanes, 2*cost.SparseBlock)
	if _, most := kernel.Extents(s.Over).Size().Range(); sum == nil || !sum.SumsProducts() || most < least || most > cost.MostPlainTerms {
		return nil
	}
	sp := &sparsity{factor: sum.Args[0].Args[0], weight: sum.Args[0].Args[1]}
	if !d.family.rectified[sp.factor.Buffer] {
		sp.factor, sp.weight = sp.weight, sp.factor
	}
	if !d.family.rectified[sp.factor.Buffer] || !isStaticWeight(s, sp.weight) || !readsMuchOf(s, sp.factor) {
		return nil
	}
	weighted, order := sp.weight.Index.Vars(), sp.factor.Buffer.Axes()
	loops := byStride(s.Loops, sp.factor.Offset())
	sp.rows, sp.panels = kernel.Among(loops, ^weighted), kernel.Among(loops, weighted)
	for len(order) > 1 && sp.factor.Buffer.Shape[order[len(order)-1]].Is(1) && sp.factor.Index[order[len(order)-1]].Is(0) {
		order = order[:len(order)-1]
	}
	sp.axis, sp.counts = order[len(order)-1], sp.countRows()
	elsewhere := tile.Vars(slices.Delete(slices.Clone(sp.factor.Index), sp.axis, sp.axis+1)...) | tile.Vars(s.When...)
	for _, v := range s.Over {
		if step, _ := sp.factor.Index[sp.axis].Stride(v); step.Is(1) && v.Vars()&weighted&^elsewhere != 0 && kernel.Estimate(v.Extent()) >= cost.SparseBlock {
			sp.terms = v
			return sp
		}
	}
	return nil
}

// isStaticWeight reports whether x loads constants from places that no symbol decides.
func isStaticWeight(s *kernel.Stage, x *kernel.Expr) bool {
	return x.Kind == kernel.Load && x.Buffer.IsFixed() && len(x.Guards) == 0 && len(shape.Symbols(x.Offset())) == 0 &&
		tile.IsStatic(kernel.Extents(kernel.Among(s.Vars(), x.Index.Vars())).Size())
}

// readsMuchOf reports whether a load takes enough of its buffer to repay marking all of it.
func readsMuchOf(s *kernel.Stage, load *kernel.Expr) bool {
	moving := kernel.Among(s.Vars(), load.Index.Vars())
	return len(moving) > 0 && kernel.Trips(moving...) >= cost.LeastMarked*float64(kernel.Estimate(load.Buffer.Shape.Size()))
}

// isCutBy reports whether each of the given loops has an axis of the factor to itself, so that a task can mark its own share.
func (sp *sparsity) isCutBy(shared []shape.Dim) bool {
	return !slices.ContainsFunc(shared, func(v shape.Dim) bool {
		axis := slices.Index(sp.factor.Index, v)
		return axis < 0 || sp.factor.Buffer.Shape[axis] != v.Extent()
	})
}

// chooseSparseTile cuts the weights into blocks, and reports whether they are wide enough.
func (n *nest) chooseSparseTile() bool {
	sp, found, m := n.sparsity, n.search, n.search.machine
	at := slices.IndexFunc(sp.panels, func(v shape.Dim) bool {
		return v.Vars()&(sp.factor.Index.Vars()|tile.Vars(n.Stage.When...)) == 0 && tile.Cover(kernel.Estimate(v.Extent()), m.Lanes) >= cost.SparseVectors
	})
	if at < 0 {
		return false
	}
	columns := sp.panels[at]
	all := tile.Cover(kernel.Estimate(columns.Extent()), m.Lanes)
	vectors := tile.Cover(all, all/cost.SparseVectors)
	if vectors+2 > m.Registers {
		vectors = cost.SparseVectors
	}
	n.Tile, sp.panels = tile.Row(columns, vectors, m.Lanes), movedLast(sp.panels, columns)
	if sp.block = markBits; sp.block*n.Tile.Width()*graph.Float32.Size() > m.Core.L1*3/4 {
		sp.block = cost.SparseBlock
	}
	return found.Aligned(columns, n.Tile.Width()) && found.Allows(n.Tile.Spans[tile.Vectors], m.Lanes) && !found.IsFar(&n.Tile, sp.weight.Offset())
}

// linesUp reports whether the sum takes the factor's axis whole, or whole blocks of it, as the marks do.
func (sp *sparsity) linesUp() bool {
	index, size, block := sp.factor.Index[sp.axis], sp.factor.Buffer.Shape[sp.axis], shape.Const(sp.block)
	if index == sp.terms && size == sp.terms.Extent() {
		return true
	}
	inside := tile.IsStatic(size) && index.NonNegative() && size.Plus(-1).Sub(index).NonNegative()
	return inside && index.Sub(sp.terms).Mod(block).Is(0) && sp.terms.Extent().Mod(block).Is(0)
}

// boundsAll reports whether every predicate on the terms can bound a loop.
func (n *nest) boundsAll() bool {
	s := n.Stage
	for _, predicate := range s.When {
		unsettled := func(v shape.Dim) bool { return !tile.Bounds(predicate, v, n.Tile.Tiled()) }
		if predicate.Vars() == 0 || slices.ContainsFunc(kernel.Among(s.Vars(), predicate.Vars()), unsettled) {
			return false
		}
	}
	return !slices.ContainsFunc(n.sparsity.factor.Guards, func(guard shape.Dim) bool { return !slices.Contains(s.When, guard) })
}

// countRows returns the extents that a sparse sum plans its rows for. A symbolic batch
// may be one, and so may a lone loop. Other symbolic loops are a signal's length or an image's sides.
func (sp *sparsity) countRows() []int {
	counts, open := make([]int, len(sp.rows)), []int{}
	for i, v := range sp.rows {
		if counts[i] = max(cost.LeastExtent(v), 1); !tile.IsStatic(v.Extent()) && len(sp.rows) > 1 && v != sp.factor.Index[0] {
			counts[i], open = cost.SymbolicSide, append(open, i)
		}
	}
	if len(open) == 1 {
		counts[open[0]] *= cost.SymbolicSide
	}
	return counts
}

// totalsStayInCache reports whether a task's totals do, or its results take as much scratch memory anyway.
func (n *nest) totalsStayInCache() bool {
	found, bytes := n.search, graph.Float32.Size()
	cache := found.machine.Core.L2
	for _, v := range n.Stage.Loops {
		if v.Vars()&found.uncut != 0 {
			bytes *= n.Tile.Unit(v)
		} else {
			bytes *= min(found.Extent(v), cache)
		}
		bytes = min(bytes, cache)
	}
	return bytes < cache || n.Stage.Store.Buffer.Place == kernel.Scratch
}
