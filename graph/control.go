package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft-tensor/weft/shape"
)

// Control holds the bodies of a Loop or a Branch. A body is an ordinary graph that updates no state. Its inputs stand
// for the node's operands, in order, and its outputs for the node's results. It has no other input, constant or state.
type Control struct {
	Bodies []*Graph // a Loop's one; a Branch's for true, and then for false

	// A Loop's first Carried operands are replaced after each step by as many outputs, and are its first results
	// at the end. Of the next Sliced operands a step sees one place on axis 0. It sees the others whole.
	// The other outputs are stacked along a new axis 0, each at the place that its step was given.
	Carried, Sliced int

	// While makes the first carried value a flag: no step is taken once all of it is false, and the places of the stacks
	// that are not reached hold zeros. If the flag has axes, they are the first axes of every output. The body must then leave
	// what is carried as it is, and stack zeros, where the flag is false: how many more steps those elements get is not defined.
	While bool
}

// Endless is the Count of a Loop that only its flag ends. It slices and stacks nothing.
var Endless = shape.Const(shape.Unbounded)

// Bodies returns those of a Loop or a Branch, and nil for any other node.
func (n *Node) Bodies() []*Graph {
	if n.Attrs.Control == nil {
		return nil
	}
	return n.Attrs.Control.Bodies
}

// Operands returns the Args of a Loop or a Branch that its bodies' inputs stand for: all but a Branch's condition.
func (n *Node) Operands() []*Node {
	if n.Op == Branch {
		return n.Args[1:]
	}
	return n.Args
}

// A Repetition describes a loop to AddLoop, as Control and the Loop primitive do.
type Repetition struct {
	Count           shape.Dim
	Carried, Sliced []*Node
	Backward, While bool
}

// AddLoop adds a Loop, and returns the last carried values and then the stacks, or nil after a mistake. It calls step
// once, to add the body's nodes to g as any others are added. Those may use any node of g, and step returns the body's outputs.
func (g *Graph) AddLoop(site Site, r Repetition, step func(carried, slices []*Node) []*Node) []*Node {
	operands := slices.Concat(r.Carried, r.Sliced)
	if !g.owns(site, operands...) {
		return nil
	}
	s := g.open(site)
	for i, x := range operands {
		sizes := x.Shape
		if i >= len(r.Carried) {
			sizes = sizes[min(1, len(sizes)):]
		}
		s.addParameter(x.DType, sizes)
	}
	parameters := slices.Clone(s.parameters)
	s.trace(func() []*Node { return step(slices.Clip(parameters[:len(r.Carried)]), parameters[len(r.Carried):]) })
	bodies, captured := s.close()
	control := &Control{Bodies: bodies, Carried: len(r.Carried), Sliced: len(r.Sliced), While: r.While}
	return g.results(g.Add(site, Loop, Attrs{Control: control, Count: r.Count, Descending: r.Backward}, append(operands, captured...)...))
}

// AddBranch adds a Branch, and returns its results, or nil after a mistake. It calls each side once, as AddLoop does its step.
// The requirements that a side adds bind only the runs that take it.
func (g *Graph) AddBranch(site Site, condition *Node, yes, no func() []*Node) []*Node {
	if !g.owns(site, condition) {
		return nil
	}
	s := g.open(site)
	s.trace(yes)
	s.trace(no)
	bodies, captured := s.close()
	if results := g.measureBranch(site, condition, bodies, captured); results != nil {
		return results
	}
	return g.results(g.Add(site, Branch, Attrs{Control: &Control{Bodies: bodies}}, append([]*Node{condition}, captured...)...))
}

// ExtendLoop replaces a Loop's body, in place, by one that has the same outputs followed by more, and returns all the
// loop's results. A gradient uses it to have the loop stack the values that it needs. No earlier result changes.
func (g *Graph) ExtendLoop(loop *Node, body *Graph) []*Node {
	if !g.owns(loop.Site, loop) {
		return nil
	}
	loop.Attrs = g.newAttrs(*loop.Attrs) // copies of the loop share the old ones
	loop.Attrs.Control = loop.Attrs.Control.mapBodies(func(*Graph) *Graph { return body })
	return g.results(loop)
}

func (g *Graph) results(control *Node) (results []*Node) {
	if control == nil {
		return nil
	}
	for i := range control.Bodies()[0].outputs {
		results = append(results, g.Add(control.Site, Result, Attrs{Index: i}, control))
	}
	if g.Err() != nil {
		return nil
	}
	return results
}

// control is the shape rule of a Loop or a Branch, which has no dtype or shape of its own.
func (r *rule) control() error {
	n, sides := r.Node, 1
	if n.Op == Branch {
		sides = 2
	}
	if len(n.Bodies()) != sides || len(n.Args) < sides-1 {
		return fmt.Errorf("%v cannot take %d bodies and %d operands", n.Op, len(n.Bodies()), len(n.Args))
	}
	for _, body := range n.Bodies() {
		if len(body.inputs) != len(n.Operands()) || len(body.updates) > 0 {
			return fmt.Errorf("a body with %d inputs and %d updates cannot take %d operands", len(body.inputs), len(body.updates), len(n.Operands()))
		}
		for i, x := range n.Operands() {
			sizes := x.Shape
			if i >= r.Control.Carried && i < r.Control.Carried+r.Control.Sliced {
				if len(sizes) == 0 || !r.Equal(sizes[0], r.Count) {
					return fmt.Errorf("a loop of %v steps cannot take a slice of %v%v for each", r.Count, x.DType, x.Shape)
				}
				sizes = sizes[1:]
			}
			if input := body.inputs[i]; !r.fits(input, x.DType, sizes) {
				return fmt.Errorf("a body takes %v%v, and is given %v%v", input.DType, input.Shape, x.DType, sizes)
			}
		}
	}
	if n.Op == Branch {
		return r.branch(n.Args[0], n.Bodies()[0].outputs, n.Bodies()[1].outputs)
	}
	return r.loop(n.Args, n.Bodies()[0].outputs)
}

func (r *rule) fits(n *Node, dtype DType, sizes shape.Shape) bool {
	return n.DType == dtype && slices.EqualFunc(n.Shape, sizes, r.Equal)
}

func (r *rule) branch(condition *Node, yes, no []Output) error {
	if condition.DType != Bool || len(condition.Shape) > 0 {
		return fmt.Errorf("the condition is %v%v, and must be one bool with no axes", condition.DType, condition.Shape)
	}
	if len(yes) != len(no) {
		return fmt.Errorf("one side gives %d tensors, and the other %d", len(yes), len(no))
	}
	for i := range yes {
		if a, b := yes[i].Node, no[i].Node; !r.fits(a, b.DType, b.Shape) {
			return fmt.Errorf("result %d is %v%v on one side, and %v%v on the other", i, a.DType, a.Shape, b.DType, b.Shape)
		}
	}
	return nil
}

func (r *rule) loop(operands []*Node, outputs []Output) error {
	c := r.Control
	switch {
	case len(outputs) < c.Carried || len(operands) < c.Carried+c.Sliced:
		return fmt.Errorf("the loop carries %d tensors, and a step gives %d", c.Carried, len(outputs))
	case !r.AtMost(shape.Const(0), r.Count):
		return fmt.Errorf("a loop cannot take %v steps", r.Count)
	case r.Count == Endless && (!c.While || r.Descending || len(outputs) > c.Carried):
		return errors.New("a loop with no count must have a condition, and cannot go backward or stack results")
	case c.While && (c.Carried == 0 || operands[0].DType != Bool):
		return errors.New("a loop's condition must be of bools")
	}
	for i, o := range outputs {
		next := o.Node
		if slices.ContainsFunc(next.Shape, c.Bodies[0].sizedInside) {
			return fmt.Errorf("a loop cannot carry or stack %v%v, whose size each step computes anew; pad it to a size that is known outside", next.DType, next.Shape)
		}
		if i < c.Carried && !r.fits(next, operands[i].DType, operands[i].Shape) {
			return fmt.Errorf("the loop carries %v%v, and a step turns it into %v%v", operands[i].DType, operands[i].Shape, next.DType, next.Shape)
		}
		if !c.While {
			continue
		}
		if flag := operands[0].Shape; !slices.EqualFunc(flag, next.Shape[:min(len(flag), len(next.Shape))], r.Equal) {
			return fmt.Errorf("a condition of shape %v cannot end the steps of %v%v, which does not begin with those axes", flag, next.DType, next.Shape)
		}
	}
	return nil
}

// result is the shape rule of a Result.
func (r *rule) result() (DType, shape.Shape, error) {
	from := r.Node.Args[0]
	if !from.Op.IsControl() || r.Index < 0 || r.Index >= len(from.Bodies()[0].outputs) {
		return 0, nil, fmt.Errorf("%v has no result %d", from.Op, r.Index)
	}
	n := from.Bodies()[0].outputs[r.Index].Node
	switch {
	case from.Op == Branch:
		return n.DType, n.Shape, nil
	case r.Index < from.Attrs.Control.Carried:
		return n.DType, from.Args[r.Index].Shape, nil
	}
	return n.DType, slices.Concat(shape.Shape{from.Attrs.Count}, n.Shape), nil
}
