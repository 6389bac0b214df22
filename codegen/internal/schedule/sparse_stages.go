package schedule

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// Marks say which terms a sparse sum must take: one bit for each element of its factor.
// A block's marks are written as two halves, which suit vectors, and read as one word.

const (
	markBits = 64
	halfBits = markBits / 2
)

// splitOffEpilogue leaves a sparse nest only its sum, which goes to totals in scratch, and returns a stage for the rest.
func (n *nest) splitOffEpilogue() *kernel.Stage {
	whole, totals := n.Stage, scratchOver(slices.Concat(n.sparsity.rows, n.sparsity.panels))
	n.Stage = &kernel.Stage{Loops: whole.Loops, Over: whole.Over, When: whole.When, Store: totals, Value: whole.Reduction()}
	return whole.Edit(func(e *kernel.Expr) *kernel.Expr {
		if e.Kind == kernel.Reduce {
			return totals.Expr()
		}
		return e
	})
}

// expandSparseSums marks each one's factor, clears its totals, and has it add one block of terms to them at a time.
func (d *draft) expandSparseSums() {
	d.rebuildNests(func(n *nest) {
		sp, s := n.sparsity, n.Stage
		if sp == nil {
			return
		}
		marks := d.markNonzero(n)
		d.addHelper(coalescePrivate(&kernel.Stage{Loops: s.Store.Index, Store: s.Store, Value: kernel.Value(graph.Float32.Int(0))}, d.kernel.Shared))

		var blocks []shape.Dim
		block, within := shape.Const(0), sp.terms
		if count := sp.terms.Extent().CeilDiv(shape.Const(sp.block)); !count.Is(1) {
			id, _ := s.FreeID()
			block, within = shape.Var(id, count), shape.Var(kernel.ID(sp.terms), shape.Const(sp.block))
			blocks = append(blocks, block)
		}
		sum := *s.Value
		sum.Args = []*kernel.Expr{sum.Args[0], sp.marksOf(marks, block)}
		s.Value = kernel.Call(graph.Add, s.Store.Expr(), &sum)
		term := block.Times(sp.block).Add(within)
		s, sp.marked = s.Replace(sp.terms, term, blocks...), sp.terms.Extent().Plus(-1).Sub(term)
		s.Loops, s.Over = slices.Concat(sp.panels, s.Over, sp.rows), []shape.Dim{within}
		n.Stage, n.Sparse, n.traits = s, true, n.traits|Sparse
		n.because(s.Store.Buffer, "a sparse sum", "its factor is often zero, and marking that costs less than it saves")
	})
}

// markNonzero adds the stage that marks a sparse sum's factor, and returns its result.
func (d *draft) markNonzero(n *nest) *kernel.Buffer {
	sp, source, shared := n.sparsity, n.sparsity.factor.Buffer, d.kernel.Shared
	s, local := &kernel.Stage{}, writes(d.nests, source)
	if local {
		s.Loops = slices.Clone(shared)
	}
	loop := func(extent shape.Dim) shape.Dim {
		if extent.Is(1) {
			return shape.Const(0)
		}
		id, _ := s.FreeID()
		s.Loops = append(s.Loops, shape.Var(id, extent))
		return s.Loops[len(s.Loops)-1]
	}
	sizes := source.Shape.With(sp.axis, source.Shape[sp.axis].CeilDiv(shape.Const(sp.block)))
	index := slices.Clone(sp.factor.Index)
	for axis, i := range index {
		if !local || !slices.Contains(shared, i) {
			index[axis] = loop(sizes[axis])
		}
	}
	half := loop(shape.Const(2))
	id, _ := s.FreeID()
	bit := shape.Var(id, shape.Const(halfBits))
	s.Over, s.Store = []shape.Dim{bit}, kernel.Access{Index: append(slices.Clone(index), half)}
	s.Store.Buffer = &kernel.Buffer{DType: graph.Uint32, Shape: append(sizes, shape.Const(2)), Order: append(slices.Clone(source.Axes()), len(sizes))}

	place := half.Times(halfBits).Add(bit)
	index[sp.axis] = index[sp.axis].Times(sp.block).Add(place)
	s.When = slices.DeleteFunc([]shape.Dim{shape.Const(sp.block - 1).Sub(place), source.Shape[sp.axis].Plus(-1).Sub(index[sp.axis])}, shape.Dim.NonNegative)
	element := kernel.Access{Buffer: source, Index: index}.Expr()
	element.Guards = s.When
	idle := &kernel.Expr{Op: graph.Equal, DType: graph.Bool, Args: []*kernel.Expr{element, d.timesZero(n)}}
	mark := kernel.Call(graph.ShiftLeft, kernel.Value(graph.Uint32.Int(1)), &kernel.Expr{Kind: kernel.Index, DType: graph.Uint32, Dim: bit})
	s.Value = kernel.Sum(kernel.Call(graph.Select, idle, kernel.Value(graph.Uint32.Int(0)), mark))

	if local {
		s.Store.Buffer.Place = kernel.Scratch
		d.addHelper(s)
	} else {
		d.need(s, d.phase)
	}
	return s.Store.Buffer
}

// timesZero has the setup work out what a zero's terms would add to a sparse sum. That is 0
// unless a weight is infinite or NaN. Then it is NaN, which nothing equals, so no term is skipped.
func (d *draft) timesZero(n *nest) *kernel.Expr {
	sum := func(term *kernel.Expr, loops, over []shape.Dim) *kernel.Expr {
		sums := kernel.Access{Buffer: kernel.BufferOver(graph.Float32, loops), Index: loops}
		sums.Buffer.Place = kernel.Prepared
		d.need(&kernel.Stage{Loops: loops, Over: over, Store: sums, Value: kernel.Sum(term)}, Setup)
		return sums.Expr()
	}
	sp := n.sparsity
	product := kernel.Call(graph.Mul, sp.weight.Expr(), kernel.Value(graph.Float32.Int(0)))
	return sum(sum(product, sp.panels, kernel.Among(n.Stage.Over, sp.weight.Index.Vars())), nil, sp.panels)
}

// marksOf returns the load of the marks of one of a row's blocks.
func (sp *sparsity) marksOf(marks *kernel.Buffer, block shape.Dim) *kernel.Expr {
	index := append(slices.Clone(sp.factor.Index), shape.Const(0))
	index[sp.axis] = index[sp.axis].Sub(sp.terms).Div(shape.Const(sp.block)).Add(block)
	return kernel.Access{Buffer: marks, Index: index}.Expr()
}
