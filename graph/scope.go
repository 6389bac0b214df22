package graph

import (
	"maps"
	"slices"
	"strconv"

	"github.com/weft-tensor/weft/shape"
)

// A scope is the making of one node's bodies. Their nodes are first added to the graph itself, so that whatever
// builds a graph can build a body, and are then copied out. What they use from before becomes an operand.
type scope struct {
	g          *Graph
	site       Site
	first      int // the ID of the first node that is made in it
	parameters []*Node
	traces     []trace
}

// A trace is one body, while its nodes are still the graph's.
type trace struct {
	outputs      []*Node
	requirements []Requirement
	checks       []Check
}

// gone is the ID of a node that depended on the parameters of a scope that has closed.
const gone = -1

func (g *Graph) open(site Site) *scope { return &scope{g: g, site: site, first: len(g.nodes)} }

// addParameter adds an Input that is not among the graph's.
func (s *scope) addParameter(dtype DType, sizes shape.Shape) {
	n := &Node{Op: Input, Attrs: &Attrs{DType: dtype, Shape: sizes}, DType: dtype, Shape: sizes, Site: s.site, graph: s.g, index: len(s.g.nodes)}
	s.g.nodes, s.parameters = append(s.g.nodes, n), append(s.parameters, n)
}

func (s *scope) trace(build func() []*Node) {
	g, requirements, checks := s.g, len(s.g.Requirements), len(s.g.Checks)
	g.depth++
	defer func() { g.depth-- }()
	outputs := build()
	s.traces = append(s.traces, trace{outputs, slices.Clone(g.Requirements[requirements:]), slices.Clone(g.Checks[checks:])})
	g.Requirements, g.Checks = g.Requirements[:requirements], g.Checks[:checks]
}

// close returns the bodies, and the nodes that their inputs stand for after the parameters.
func (s *scope) close() (bodies []*Graph, captured []*Node) {
	defer s.dropDependents()
	var contents [][]*Node
	for _, t := range s.traces {
		if !s.g.owns(s.site, t.outputs...) {
			return nil, nil
		}
		inside, outside := s.reach(t)
		contents, captured = append(contents, inside), append(captured, outside...)
	}
	slices.SortFunc(captured, byID)
	captured = slices.Compact(captured)
	for i, t := range s.traces {
		body, image := &Graph{Requirements: t.requirements}, map[*Node]*Node{}
		for place, n := range slices.Concat(s.parameters, captured) {
			image[n] = body.Add(n.Site, Input, Attrs{Name: strconv.Itoa(place), DType: n.DType, Shape: n.Shape})
		}
		body.copyAll(contents[i], image)
		for place, n := range t.outputs {
			body.AddOutput(s.site, strconv.Itoa(place), image[n])
		}
		body.copyChecks(t.checks, image)
		bodies = append(bodies, s.g.renamed(body))
	}
	return bodies, captured
}

// reach returns the nodes that a body computes, in order, and those that it takes from outside.
func (s *scope) reach(t trace) (inside, outside []*Node) {
	seen := map[*Node]bool{}
	for _, n := range s.parameters {
		seen[n] = true
	}
	pending, own := slices.Clone(t.outputs), s.ownMeasures()
	for _, c := range t.checks {
		pending = append(append(pending, c.Index), s.g.measuresOf(shape.MeasuredIn(c.Size, c.Count))...)
	}
	for _, r := range t.requirements {
		pending = append(pending, s.g.measuresOf(shape.MeasuredIn(r.A, r.B))...)
	}
	for len(pending) > 0 {
		n := pending[len(pending)-1]
		switch pending = pending[:len(pending)-1]; {
		case seen[n], n.Op == Measure && !own[n]:
		case s.leavesOutside(n):
			outside = append(outside, n)
		default:
			inside, pending = append(inside, n), append(pending, n.Needs()...)
		}
		seen[n] = true
	}
	slices.SortFunc(inside, byID)
	return inside, outside
}

// ownMeasures reports which Measures belong in the bodies: all that a Branch made, and those of a Loop that depend on its parameters.
func (s *scope) ownMeasures() map[*Node]bool {
	own := map[*Node]bool{}
	if len(s.g.measures) == 0 {
		return own
	}
	for i, n := range s.g.nodes[s.first:] {
		own[n] = i < len(s.parameters) || len(s.parameters) == 0 || slices.ContainsFunc(n.Needs(), func(needed *Node) bool { return own[needed] })
	}
	return own
}

// leavesOutside reports whether n becomes an operand. Inputs, constants and states always do, so that there is one copy of each.
// So do nodes from before the scope, except that a source is copied into the body unless it is a float, whose gradient may be wanted.
func (s *scope) leavesOutside(n *Node) bool {
	switch n.Op {
	case Input, Const, Read:
		return true
	case Result:
		n = n.Args[0]
	}
	return n.index < s.first && (!n.Op.IsSource() || n.DType.IsFloat())
}

func byID(a, b *Node) int { return a.index - b.index }

// dropDependents takes from the graph what has a value only during a step. The scope's other nodes stay usable.
func (s *scope) dropDependents() {
	for _, n := range s.parameters {
		n.index = gone
	}
	g, made := s.g, s.g.nodes[s.first:]
	g.nodes = g.nodes[:s.first]
	for _, n := range made {
		if n.index == gone || slices.ContainsFunc(n.Needs(), func(arg *Node) bool { return arg.index == gone }) {
			n.index = gone
		} else {
			n.index, g.nodes = len(g.nodes), append(g.nodes, n)
		}
	}
	maps.DeleteFunc(g.measures, func(_ string, m *Node) bool { return m.index == gone })
}
