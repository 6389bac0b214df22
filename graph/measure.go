package graph

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/weft-tensor/weft/shape"
)

// No edge leads from a Measure to the nodes that its symbol sizes. They only come after it, and whatever
// moves or drops nodes must follow Needs, and not only Args.

// AddMeasure returns the size that x, an int64 with no axes, is in each run. A run fails unless that is from 0 up to
// limit. Equal computations give one symbol, and a number or a size is returned as it is. After a mistake it returns 1.
func (g *Graph) AddMeasure(site Site, x *Node, limit int) shape.Dim {
	if !g.owns(site, x) {
		return shape.Const(1)
	}
	if size, ok := x.knownSize(); ok && size.NonNegative() {
		if _, most := size.Range(); most <= limit {
			return size
		}
	}
	same := sameness{}
	var first *Node
	for _, m := range g.measures {
		if _, bound := m.Attrs.Count.Range(); bound <= limit && (first == nil || m.index < first.index) && same.of(m.Args[0], x) {
			first = m
		}
	}
	if first == nil {
		first = g.Add(site, Measure, Attrs{Count: shape.Measured(g.newSymbol("#"), limit)}, x)
	}
	if first == nil {
		return shape.Const(1)
	}
	return first.Attrs.Count
}

func (g *Graph) newSymbol(prefix string) string {
	g = g.owner()
	g.symbols++
	return prefix + strconv.Itoa(g.symbols)
}

func (n *Node) knownSize() (shape.Dim, bool) {
	switch value := int64(n.Attrs.Scalar.Bits); {
	case n.DType != Int64:
	case n.Op == Size:
		return n.Attrs.Shape[0], true
	case n.Op == Literal:
		return shape.Const(int(value)), int64(int(value)) == value
	}
	return shape.Dim{}, false
}

// A sameness remembers which pairs of nodes are one computation.
type sameness map[[2]*Node]bool

func (s sameness) of(a, b *Node) bool {
	if a == b || a.Op != b.Op || a.Op == Input {
		return a == b
	}
	same, known := s[[2]*Node{a, b}]
	if !known {
		same = a.Attrs.equals(b.Attrs) && slices.EqualFunc(a.Args, b.Args, s.of)
		s[[2]*Node{a, b}] = same
	}
	return same
}

func (a *Attrs) equals(b *Attrs) bool {
	return a.DType == b.DType && a.Combine == b.Combine && a.Descending == b.Descending && slices.Equal(a.Shape, b.Shape) &&
		slices.Equal(a.Axes, b.Axes) && a.Axis == b.Axis && a.Step == b.Step && a.Start == b.Start && a.Count == b.Count &&
		a.Before == b.Before && a.After == b.After && a.Scalar == b.Scalar && a.Array == b.Array && a.State == b.State &&
		a.Control == b.Control && a.Index == b.Index
}

// measure is the shape rule of a Measure.
func (r *rule) measure() error {
	if x := r.Node.Args[0]; x.DType != Int64 || len(x.Shape) > 0 {
		return fmt.Errorf("a size is one int64 with no axes, not %v%v", x.DType, x.Shape)
	}
	if symbol, ok := r.Count.Atom(); !ok || !symbol.IsMeasured() {
		return fmt.Errorf("%v is not a symbol that a run can measure", r.Count)
	}
	return nil
}

// Symbol returns the name of the symbol that a Measure defines.
func (n *Node) Symbol() string {
	symbol, _ := n.Attrs.Count.Atom()
	return symbol.Name
}

// Measured returns the names of the measured symbols that n's sizes use, other than those that n or its bodies define.
func (n *Node) Measured() []string {
	a := n.Attrs
	if n.Op == Measure {
		return nil
	}
	names := slices.Concat(shape.MeasuredIn(a.Start, a.Count, a.Before, a.After), shape.MeasuredIn(a.Shape...), shape.MeasuredIn(n.Shape...))
	for _, body := range n.Bodies() {
		inside := body.measuredByConditions()
		for _, m := range body.nodes {
			inside = append(inside, m.Measured()...)
		}
		slices.Sort(inside)
		names = append(names, slices.DeleteFunc(slices.Compact(inside), body.Measures)...)
	}
	return names
}

func (g *Graph) measuredByConditions() (names []string) {
	for _, r := range g.Requirements {
		names = append(names, shape.MeasuredIn(r.A, r.B)...)
	}
	for _, c := range g.Checks {
		names = append(names, shape.MeasuredIn(c.Size, c.Count)...)
	}
	return names
}

// Measures reports whether one of g's own nodes is the Measure that defines a symbol.
func (g *Graph) Measures(symbol string) bool { return g.measures[symbol] != nil }

// Needs returns n's operands, and the Measures in its graph that it needs.
func (n *Node) Needs() []*Node {
	if len(n.graph.measures) == 0 {
		return n.Args
	}
	return append(n.graph.measuresOf(n.Measured()), n.Args...)
}

func (g *Graph) measuresOf(symbols []string) (nodes []*Node) {
	for _, name := range symbols {
		if m := g.measures[name]; m != nil {
			nodes = append(nodes, m)
		}
	}
	return nodes
}

// sizedInside reports whether a size of a body's has a value only while the body runs.
func (g *Graph) sizedInside(size shape.Dim) bool {
	return slices.ContainsFunc(shape.MeasuredIn(size), g.Measures)
}

// renamed returns a body whose Measures, at any depth, have symbols that g has not used, so that a copy of it has sizes of its own.
func (g *Graph) renamed(body *Graph) *Graph {
	names := map[string]string{}
	for part := range body.Nested() {
		for _, name := range slices.Sorted(maps.Keys(part.measures)) {
			names[name] = g.newSymbol(name + ".")
		}
	}
	if len(names) == 0 {
		return body
	}
	return body.mapSizes(func(d shape.Dim) shape.Dim {
		return d.Substitute(func(a shape.Atom) shape.Dim {
			if name, ok := names[a.Name]; ok && a.IsMeasured() {
				a.Name = name
			}
			return a.Dim()
		})
	})
}

// mapSizes returns g with f applied to every size in it and in its bodies. What f returns must have the same value.
func (g *Graph) mapSizes(f func(shape.Dim) shape.Dim) *Graph {
	all := func(s shape.Shape) shape.Shape { return shape.Shape(shape.Index(s).Map(f)) }
	out := g.Rewrite(func(out *Graph, old *Node, args []*Node) *Node {
		n, a := *old, *old.Attrs
		a.Shape, a.Start, a.Count, a.Before, a.After = all(a.Shape), f(a.Start), f(a.Count), f(a.Before), f(a.After)
		if a.Control != nil {
			a.Control = a.Control.mapBodies(func(body *Graph) *Graph { return body.mapSizes(f) })
		}
		n.Shape, n.Attrs = all(n.Shape), &a
		return out.Copy(&n, args)
	})
	out.Requirements = slices.Clone(out.Requirements)
	for i := range out.Requirements {
		r := &out.Requirements[i]
		r.A, r.B = f(r.A), f(r.B)
	}
	for i := range out.Checks {
		c := &out.Checks[i]
		c.Size, c.Count = f(c.Size), f(c.Count)
	}
	return out
}

// measureBranch adds a Branch some of whose results have sizes that a side measures. A first Branch computes only those
// sizes, so that they are known outside before a second computes the results. It returns nil if there is no such size.
func (g *Graph) measureBranch(site Site, condition *Node, bodies []*Graph, operands []*Node) []*Node {
	if len(bodies) < 2 {
		return nil
	}
	type place struct{ result, axis int }
	var open []place
	yes, no := bodies[0], bodies[1]
	for i := range min(len(yes.outputs), len(no.outputs)) {
		a, b := yes.outputs[i].Node.Shape, no.outputs[i].Node.Shape
		for axis := range min(len(a), len(b)) {
			if yes.sizedInside(a[axis]) || no.sizedInside(b[axis]) {
				open = append(open, place{i, axis})
			}
		}
	}
	if len(open) == 0 {
		return nil
	}
	both := func(finish func(results []*Node) []*Node) []*Node {
		return g.AddBranch(site, condition,
			func() []*Node { return finish(g.Inline(yes, operands)) }, func() []*Node { return finish(g.Inline(no, operands)) })
	}
	var sizes []shape.Dim
	for _, x := range both(func(results []*Node) (counts []*Node) {
		for _, p := range open {
			counts = append(counts, g.Add(site, Size, Attrs{DType: Int64, Shape: shape.Shape{results[p.result].Shape[p.axis]}}))
		}
		return counts
	}) {
		sizes = append(sizes, g.AddMeasure(site, x, shape.Unbounded))
	}
	if g.Err() != nil {
		return nil
	}
	return both(func(results []*Node) []*Node {
		for i, p := range open {
			results[p.result] = g.Add(site, Slice, Attrs{Axis: p.axis, Count: sizes[i], Step: 1}, results[p.result])
		}
		return results
	})
}
