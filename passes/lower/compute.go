package lower

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// compute fills a demand's hole with the formula for one element of n.
func (f *fuser) compute(n *graph.Node, d demand) {
	if n.Op.IsView() {
		f.view(n, d)
		return
	}
	d.stage.widest = max(d.stage.widest, n.DType.Size())
	if !d.passesTermOn(n) {
		d.termOf = nil
	}
	d.factor = true
	e := kernel.Expr{Op: n.Op, DType: n.DType}
	switch n.Op {
	case graph.Literal:
		e = *kernel.Value(n.Attrs.Scalar)
	case graph.Size:
		e.Kind, e.Dim = kernel.Index, n.Attrs.Shape[0]
	case graph.Iota:
		e.Kind, e.Dim = kernel.Index, d.index[0]
	case graph.Reduce:
		e.Kind, e.Op, e.Args = kernel.Reduce, n.Attrs.Combine, []*kernel.Expr{f.reduce(n, d)}
	case graph.Sort:
		e = *f.sortedElement(n, d)
	case graph.Gather:
		x := n.Args[0]
		index := d.index.Broadcast(x.Shape)
		index[n.Attrs.Axis] = f.pick(n, d)
		if size := x.Shape[n.Attrs.Axis]; !f.isRequiredFilled(size) {
			_, d.guards = d.within(size.Plus(-1))
		}
		e = *kernel.Call(graph.Detach, f.ask(x, d, index))
	default:
		e.NonPositive, e.Scalar = n.Op == graph.Exp && node.BelowPeak(n.Args[0]), n.Attrs.Scalar
		for _, arg := range n.Args {
			e.Args = append(e.Args, f.ask(arg, d, d.index.Broadcast(arg.Shape)))
		}
	}
	if *d.hole = e; !n.Op.IsSource() {
		d.stage.blame(n)
	}
}

// isRequiredFilled reports whether every run checks that a size is at least 1. A gather along it then needs no guard, which would mask each load.
func (f *fuser) isRequiredFilled(size shape.Dim) bool {
	slack := kernel.Unexpecting(size.Plus(-1))
	return slices.ContainsFunc(f.Requirements, func(r graph.Requirement) bool { return r.AtMost && kernel.Unexpecting(r.B.Sub(r.A)) == slack })
}

// passesTermOn reports whether a pad in an operand of n may rule out d's term, as it would in n itself. A sum
// of floats skips a term with a factor of 0, and bytes that are padded along with their steps go with that.
func (d demand) passesTermOn(n *graph.Node) bool {
	switch {
	case d.termOf == nil || d.termOf.Attrs.Combine != graph.Add:
		return false
	case !d.factor:
		return n.Op == graph.Mul
	}
	for n.Op == graph.Cast || n.Op == graph.Sub {
		n = n.Args[0]
	}
	return d.termOf.DType.IsFloat() && (n.Op == graph.DotBytes || n.Op == graph.DotSigned)
}

// reduce gives the stage its reduction loops, and returns the hole for a term.
func (f *fuser) reduce(n *graph.Node, d demand) *kernel.Expr {
	x, s, index := n.Args[0], d.stage, slices.Clone(d.index)
	for _, axis := range n.Attrs.Axes {
		if index[axis] = shape.Const(0); !x.Shape[axis].Is(1) {
			id, _ := s.FreeID()
			index[axis] = shape.Var(id, x.Shape[axis])
			s.Over = append(s.Over, index[axis])
		}
	}
	s.lead(n)
	s.Explain(kernel.Reason{Rule: "precision", Text: n.Attrs.Name})
	s.reduces, d.reduced, d.termOf, d.factor = true, true, n, false
	d.times *= kernel.Trips(s.Over...)
	return f.ask(x, d, index)
}

// pick returns a variable that holds the index which a gather or scatter reads for d.
func (f *fuser) pick(n *graph.Node, d demand) shape.Dim {
	indices, s := n.Args[1], d.stage
	v := shape.Var(kernel.FirstPick+len(s.Picks), n.Args[0].Shape[n.Attrs.Axis].Max(shape.Const(1)))
	d.hole = &kernel.Expr{}
	d.load(kernel.Access{Buffer: f.store(indices, asIndices), Index: d.index.Broadcast(indices.Shape)})
	for _, p := range s.Picks {
		if p.Var.Extent() == v.Extent() && p.Load.Buffer == d.hole.Buffer && slices.Equal(p.Load.Index, d.hole.Index) && slices.Equal(p.Load.Guards, d.guards) {
			return p.Var
		}
	}
	s.Picks = append(s.Picks, kernel.Pick{Var: v, Load: d.hole})
	return v
}

// within returns the condition that a predicate is at least 0, and d's guards with it added.
func (d demand) within(predicate shape.Dim) (*kernel.Expr, []shape.Dim) {
	return kernel.Condition(predicate), append(slices.Clip(d.guards), predicate)
}

func (f *fuser) view(n *graph.Node, d demand) {
	x, a, index := n.Args[0], n.Attrs, slices.Clone(d.index)
	switch n.Op {
	case graph.Pad, graph.Concat:
		layer, fixed := index[a.Axis].Int()
		if !fixed || !isStack(n) || layer < 0 || layer >= len(n.Args) {
			f.choose(n, d)
			return
		}
		x, index[a.Axis] = n.Args[layer], shape.Const(0)
	case graph.Reshape:
		if f.needsFlat(n, d) {
			f.loadFlat(n, d)
			return
		}
		index = d.index.Reshape(n.Shape, x.Shape)
	case graph.Expand:
		index = d.index.Broadcast(x.Shape)
	case graph.Permute:
		for i, axis := range a.Axes {
			index[axis] = d.index[i]
		}
	case graph.Slice:
		index[a.Axis] = a.Start.Add(index[a.Axis].Times(a.Step))
	case graph.Stretch: // a step of 0 or 1 keeps the index linear
		last := x.Shape[a.Axis].Plus(-1)
		step := last.Min(shape.Const(1)).Max(shape.Const(0))
		if index[a.Axis] = index[a.Axis].Mul(step); step.Is(0) { // an empty loop no longer keeps it from loading
			_, d.guards = d.within(last)
		}
	case graph.Window:
		last := len(index) - 1
		index[a.Axis] = index[a.Axis].Add(index[last].Times(a.Step))
		index = index[:last]
	}
	f.forward(x, d, index)
}

// choose writes a pad or a concat as selects at its own place in the expression.
// A fill pushed down to the loads would be wrong under 1/x or max.
func (f *fuser) choose(n *graph.Node, d demand) {
	axis := n.Attrs.Axis
	at := d.index[axis].Sub(n.Attrs.Before)
	d.masked = d.masked || slices.ContainsFunc(n.Args, func(x *graph.Node) bool { return len(x.Shape) > 0 && !x.Shape[axis].NonNegative() })
	part := func(x *graph.Node, at shape.Dim) (from, upTo, value *kernel.Expr) {
		inside := d
		from, inside.guards = inside.within(at)
		upTo, inside.guards = inside.within(x.Shape[axis].Sub(at).Plus(-1))
		inside.times *= node.Elements(x) / max(node.Elements(n), 1)
		return from, upTo, f.ask(x, inside, indexWith(d.index, axis, at))
	}
	if n.Op == graph.Pad {
		from, upTo, value := part(n.Args[0], at)
		fill := f.ask(n.Args[1], d, nil)
		*d.hole = *kernel.Call(graph.Select, from, kernel.Call(graph.Select, upTo, value, fill), fill)
		return
	}
	hole := d.hole
	for i, x := range n.Args {
		_, upTo, value := part(x, at)
		if *hole = *kernel.Call(graph.Detach, value); i < len(n.Args)-1 {
			*hole = *kernel.Call(graph.Select, upTo, value, &kernel.Expr{DType: n.DType})
			hole, at = hole.Args[2], at.Sub(x.Shape[axis])
		}
	}
}

// needsFlat reports whether a demand on the reshape n would have to divide its indices in the loops.
func (f *fuser) needsFlat(n *graph.Node, d demand) bool {
	x := n.Args[0]
	index := d.index.Reshape(n.Shape, x.Shape)
	sparse := d.times*sparseReads < node.Elements(x) && !divides(d.index)
	return divides(index) && !f.of(x).isIndexFormula() && (isRowMajorSource(x) || !sparse && !d.stage.canUnflatten(index))
}

// mergedIndex returns where the reshape n puts each element of its operand. It divides unless n only merges axes.
func mergedIndex(n *graph.Node) shape.Index {
	x := n.Args[0]
	return x.Shape.Index().Reshape(x.Shape, n.Shape)
}

// loadFlat serves a reshape that strides cannot express from a row-major copy of its operand. The axes
// at either end that the reshape leaves alone keep their own indices, so that the two stages can share those loops.
func (f *fuser) loadFlat(n *graph.Node, d demand) {
	from := f.storeRowMajor(n.Args[0])
	index, ours, theirs := make(shape.Index, len(from.Shape)), significantAxes(n.Shape), significantAxes(from.Shape)
	for ; min(len(ours), len(theirs)) > 1 && n.Shape[ours[0]] == from.Shape[theirs[0]]; ours, theirs = ours[1:], theirs[1:] {
		index[theirs[0]] = d.index[ours[0]]
	}
	i, j := len(ours)-1, len(theirs)-1
	for ; min(i, j) > 0 && n.Shape[ours[i]] == from.Shape[theirs[j]]; i, j = i-1, j-1 {
		index[theirs[j]] = d.index[ours[i]]
	}
	for _, axis := range ours[:i+1] {
		index[theirs[j]] = index[theirs[j]].Mul(n.Shape[axis]).Add(d.index[axis])
	}
	d.load(kernel.Access{Buffer: from, Index: index})
}

// significantAxes returns the axes whose size is not 1, or the last if there are none.
func significantAxes(s shape.Shape) (axes []int) {
	for axis, size := range s {
		if !size.Is(1) || axis == len(s)-1 && axes == nil {
			axes = append(axes, axis)
		}
	}
	return axes
}
