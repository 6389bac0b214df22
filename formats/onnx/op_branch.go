package onnx

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weft-tensor/weft/formats/onnx/internal/pb"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func init() { register(map[string]operator{"If": {branch, "cond", "then_branch else_branch"}}) }

// maxForks is how many times over the rest of a graph is built once for each side of an If.
const maxForks = 3

var sideNames = [2]string{"then_branch", "else_branch"}

// A side is what a run computes if a condition is true, or else if it is false.
type side struct {
	body     *graph.Graph
	operands []*graph.Node
	values   []value      // which give the kinds and types of the body's outputs
	failure  *graph.Error // why there is no body
}

func branch(c *call) tensor {
	condition := c.scalar(0)
	require(condition.DType() == graph.Bool, "the condition is %v, not a bool", c.in(0))
	build := func(i int) []value { return c.runGraph(sideNames[i]) }
	holds, known := c.decided(condition)
	if !known {
		holds, known = c.assumed[c.formulaOf(condition)]
	}
	if !known && c.writesOut {
		holds, known = c.holds(condition), true
	}
	switch {
	case known && holds:
		return c.yields(c.become(c.inner(sideNames[0]), nil)...)
	case known:
		return c.yields(c.become(c.inner(sideNames[1]), nil)...)
	}
	c.hasControl = true
	yes, no := c.buildSide(condition, 0, build), c.buildSide(condition, 1, build)
	if yes.failure != nil || no.failure != nil || slices.EqualFunc(yes.values, no.values, interchangeable) {
		return c.yields(c.join(condition, yes, no)...)
	}
	c.final = c.fork(condition, build)
	return tensor{}
}

// fork returns the outputs of the graph in hand, after an If whose sides differ in rank, as PyTorch's
// test before a Squeeze does. No primitive can give such a result, so each side takes in the rest of the graph.
func (c *call) fork(condition tensor, build func(int) []value) []value {
	c.forks++
	defer func() { c.forks-- }()
	whole := func(i int) []value { return c.proceed(build(i)) }
	yes, no := c.buildSide(condition, 0, whole), side{failure: &graph.Error{Site: c.site, Err: errors.New("it gives another rank or type")}}
	if yes.failure != nil || c.forks <= maxForks {
		if other := c.buildSide(condition, 1, whole); yes.failure != nil || other.failure != nil || slices.EqualFunc(yes.values, other.values, interchangeable) {
			no = other
		}
	}
	return c.join(condition, yes, no)
}

// formulaOf returns a condition on sizes as a size of 0 or 1, and any other as 0.
func (c *call) formulaOf(condition tensor) shape.Dim {
	formula, _ := c.known.dim(condition)
	return formula
}

// buildSide builds one side. What it learns of sizes holds only there.
func (c *call) buildSide(condition tensor, i int, build func(int) []value) (s side) {
	formula, known, assumed := c.formulaOf(condition), c.known, c.assumed
	c.known, c.assumed = known.clone(), maps.Clone(assumed)
	defer func() { c.known, c.assumed = known, assumed }()
	if !formula.Is(0) {
		c.assumed[formula] = i == 0
	}
	s.failure = c.try(func() {
		s.body, s.operands = c.g.BuildBody(c.site, func() (outputs []*graph.Node) {
			c.guarded(func() {
				s.values = build(i)
				outputs = each(flattened(s.values), tensor.Node)
			})
			return outputs
		})
	})
	if s.failure != nil && isLack(s.failure) {
		c.raise(s.failure)
	}
	return s
}

func (c *call) results(s side) []tensor { return each(c.g.Inline(s.body, s.operands), ops.Wrap) }

// join returns what the side that a run takes gives. A side that could not be built fails the runs that would take it.
func (c *call) join(condition tensor, yes, no side) []value {
	switch {
	case yes.failure != nil && no.failure != nil:
		c.raise(yes.failure)
	case yes.failure != nil:
		c.requireInRun(condition.Not(), sideNames[0], yes.failure)
		return refilled(no.values, c.results(no))
	case no.failure != nil:
		c.requireInRun(condition, sideNames[1], no.failure)
		return refilled(yes.values, c.results(yes))
	}
	shapes := make([]shape.Shape, len(yes.body.Outputs()))
	for i := range shapes {
		shapes[i] = c.eitherShape(condition, i, yes.body, no.body)
	}
	finish := func(s side) func() []tensor {
		return func() []tensor {
			results := c.results(s)
			for i, sizes := range shapes {
				for axis, size := range sizes {
					if size != measuredInside && size != results[i].Dim(axis) {
						results[i] = results[i].Narrow(axis, 0, size)
					}
				}
			}
			return results
		}
	}
	if len(shapes) == 0 {
		return yes.values
	}
	return refilled(yes.values, ops.If(condition, finish(yes), finish(no)))
}

// measuredInside stands for a size that a side computes from data, which ops.If sees to.
var measuredInside = shape.Const(-1)

// eitherShape returns the shape of an output in whichever side a run takes.
func (c *call) eitherShape(condition tensor, output int, yes, no *graph.Graph) shape.Shape {
	sizes := slices.Clone(yes.Outputs()[output].Node.Shape)
	for axis, b := range no.Outputs()[output].Node.Shape {
		switch a := sizes[axis]; {
		case slices.ContainsFunc(shape.MeasuredIn(a), yes.Measures) || slices.ContainsFunc(shape.MeasuredIn(b), no.Measures):
			sizes[axis] = measuredInside
		case a != b:
			sizes[axis] = c.sizeOf(ops.Where(condition, ops.Full(c.g, graph.Int64, a), ops.Full(c.g, graph.Int64, b)))
		}
	}
	return sizes
}

// requireInRun fails the runs in which a condition is false.
func (c *call) requireInRun(condition tensor, excluded string, why *graph.Error) {
	c.knows(func() { c.known.at(condition.Node(), 0) }) // so that SpecializeTo binds what decides it
	holds := c.sizeOf(condition.Cast(graph.Int64))
	c.g.At(graph.Labelled(fmt.Sprintf("%v cannot take its %s (%s)", c.site, excluded, c.cause(why))), func() {
		condition.Require(shape.Condition{A: holds, B: one}, "the condition never holds")
	})
}

// sideInputs returns the inputs that only one side reads, of an If on an input that is not bound. The runs that
// take the other side may give anything for them, as the first step of a decoder does for its cache.
func sideInputs(main *pb.Graph, bound map[string]graph.Array) map[string]bool {
	readers, inside := map[string]int{}, map[string]bool{}
	for _, name := range pb.Names(main.Outputs) {
		readers[name]++
	}
	for _, n := range main.Nodes {
		isOpen := func(v pb.Value) bool {
			_, isBound := bound[v.Name]
			return !isBound && slices.Contains(n.Inputs, v.Name)
		}
		switched := n.Op.String() == "If" && slices.ContainsFunc(main.Inputs, isOpen)
		for _, name := range n.Reads() { // which has each name once for each of its graphs
			readers[name]++
			inside[name] = switched && !slices.Contains(n.Inputs, name)
		}
	}
	maps.DeleteFunc(inside, func(name string, is bool) bool { return !is || readers[name] > 1 })
	return inside
}
