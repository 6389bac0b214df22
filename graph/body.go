package graph

import (
	"iter"
	"slices"
)

// BuildBody builds a body as AddBranch does a side, but adds no node for it: the caller looks at it first, and may then
// Inline it with its operands. The body is nil after a mistake.
func (g *Graph) BuildBody(site Site, build func() []*Node) (body *Graph, operands []*Node) {
	s := g.open(site)
	s.trace(build)
	bodies, operands := s.close()
	if bodies == nil {
		return nil, nil
	}
	return bodies[0], operands
}

// copyAll copies the nodes that have no image yet, and records theirs.
func (g *Graph) copyAll(nodes []*Node, image map[*Node]*Node) {
	for _, n := range nodes {
		if image[n] == nil {
			args := g.newArgs(len(n.Args))
			for i, arg := range n.Args {
				args[i] = image[arg]
			}
			image[n] = g.Copy(n, args)
		}
	}
}

func (g *Graph) copyChecks(checks []Check, image map[*Node]*Node) {
	for _, c := range checks {
		c.Index = image[c.Index]
		g.Checks = append(g.Checks, c)
	}
}

// Inline adds a body's nodes, requirements and checks to g, with args in place of its inputs, and returns its outputs.
func (g *Graph) Inline(body *Graph, args []*Node) (outputs []*Node) {
	body = g.renamed(body)
	image := map[*Node]*Node{}
	for i, input := range body.inputs {
		image[input] = args[i]
	}
	g.copyAll(body.nodes, image)
	g.Requirements = append(g.Requirements, body.Requirements...)
	g.copyChecks(body.Checks, image)
	for _, o := range body.outputs {
		outputs = append(outputs, image[o.Node])
	}
	return outputs
}

// MapBodies returns g with each body of its own nodes replaced by what f makes of it, which has the same
// inputs and outputs. It returns g itself if it has no body.
func (g *Graph) MapBodies(f func(body *Graph) *Graph) *Graph {
	if !slices.ContainsFunc(g.nodes, func(n *Node) bool { return n.Op.IsControl() }) {
		return g
	}
	return g.Rewrite(func(out *Graph, old *Node, args []*Node) *Node {
		if !old.Op.IsControl() {
			return out.Copy(old, args)
		}
		return out.CopyWithBodies(old, args, f)
	})
}

// CopyWithBodies is Copy for a Loop or a Branch, with each body replaced as by MapBodies.
func (g *Graph) CopyWithBodies(old *Node, args []*Node, f func(body *Graph) *Graph) *Node {
	attrs := *old.Attrs
	attrs.Control = attrs.Control.mapBodies(f)
	for _, body := range attrs.Control.Bodies {
		if err := body.Err(); err != nil {
			g.owner().err = err
		}
	}
	return g.Add(old.Site, old.Op, attrs, args...)
}

// mapBodies returns a copy of c with f applied to each body.
func (c Control) mapBodies(f func(body *Graph) *Graph) *Control {
	c.Bodies = slices.Clone(c.Bodies)
	for i, body := range c.Bodies {
		c.Bodies[i] = f(body)
	}
	return &c
}

// Nested yields g, and then every body in it at any depth, each before those inside it.
func (g *Graph) Nested() iter.Seq[*Graph] {
	return func(yield func(*Graph) bool) { g.walk(yield) }
}

func (g *Graph) walk(yield func(*Graph) bool) bool {
	return yield(g) && !slices.ContainsFunc(g.nodes, func(n *Node) bool {
		return slices.ContainsFunc(n.Bodies(), func(body *Graph) bool { return !body.walk(yield) })
	})
}
