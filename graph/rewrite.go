package graph

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weft-tensor/weft/shape"
)

// A Rule gives the node that stands for old in a new graph, out, in which args
// stand for old's operands. It returns out.Copy(old, args) to change nothing.
type Rule func(out *Graph, old *Node, args []*Node) *Node

// Rewrite returns a new graph, made by applying rule once to each input and to
// each node that a root needs, operands first. It leaves g as it is.
func (g *Graph) Rewrite(rule Rule) *Graph {
	out := &Graph{names: maps.Clone(g.names), updated: maps.Clone(g.updated), err: g.Err(), symbols: g.symbols, Requirements: slices.Clip(g.Requirements)}
	live := g.Live()
	out.nodes = make([]*Node, 0, len(g.nodes))
	image := make([]*Node, len(g.nodes))
	for i, old := range g.nodes {
		if out.err != nil {
			return out
		}
		if !live[i] && old.Op != Input {
			continue
		}
		args := out.newArgs(len(old.Args))
		for j, arg := range old.Args {
			args[j] = image[arg.index]
		}
		image[i] = rule(out, old, args)
		if n := image[i]; out.owns(old.Site, n) && (n.DType != old.DType || !mayEqual(n.Shape, old.Shape)) {
			out.Fail(old.Site, fmt.Errorf("a rewrite turned %v%v into %v%v", old.DType, old.Shape, n.DType, n.Shape))
		}
	}
	if g.seed != nil {
		out.seed, out.seedReads = image[g.seed.index], g.seedReads
	}
	for _, o := range g.outputs {
		out.outputs = append(out.outputs, Output{o.Name, image[o.Node.index]})
	}
	for _, u := range g.updates {
		out.updates = append(out.updates, Update{u.State, image[u.Node.index]})
	}
	for _, c := range g.Checks {
		c.Index = image[c.Index.index]
		out.Checks = append(out.Checks, c)
	}
	return out
}

// Copy adds a node like old, which may belong to another graph, with new
// operands of the same dtypes and shapes.
func (g *Graph) Copy(old *Node, args []*Node) *Node {
	if !g.owns(old.Site, args...) {
		return nil
	}
	n := g.newNode()
	*n = *old
	n.Args = args
	return g.adopt(n)
}

// Select returns a graph that computes only the given nodes, as outputs named
// "0", "1" and so on, and updates no state. It leaves g as it is.
func (g *Graph) Select(site Site, nodes ...*Node) *Graph {
	view := &Graph{nodes: g.nodes, err: g.Err(), measures: g.measures, symbols: g.symbols}
	for i, n := range nodes {
		if g.holds(n) {
			view.outputs = append(view.outputs, Output{fmt.Sprint(i), n})
		} else {
			view.refuse(site, n)
		}
	}
	for id, live := range view.Live() {
		if n := g.nodes[id]; live && n.Op == Input && !slices.Contains(g.inputs, n) {
			view.Fail(site, errors.New("a tensor that changes with a loop's steps has no single value; stack it, and look at it after the loop"))
		}
	}
	out := view.Rewrite((*Graph).Copy)
	for _, r := range g.Requirements {
		if !slices.ContainsFunc(shape.MeasuredIn(r.A, r.B), func(symbol string) bool { return !out.Measures(symbol) }) {
			out.Requirements = append(out.Requirements, r)
		}
	}
	return out
}

// Live reports, by ID, which nodes a root needs, or a condition on a size from data.
func (g *Graph) Live() []bool {
	live := make([]bool, len(g.nodes))
	for _, root := range g.Roots() {
		live[root.index] = true
	}
	if len(g.measures) > 0 {
		for _, m := range g.measuresOf(g.measuredByConditions()) {
			live[m.index] = true
		}
	}
	for i, n := range slices.Backward(g.nodes) {
		if live[i] {
			for _, needed := range n.Needs() {
				live[needed.index] = true
			}
		}
	}
	return live
}

// Verify checks that every node follows its operands and has the type that its shape rule gives.
func (g *Graph) Verify() error {
	if err := g.Err(); err != nil {
		return err
	}
	for i, n := range g.nodes {
		if slices.ContainsFunc(n.Needs(), func(arg *Node) bool { return arg.graph != g || arg.index >= i }) {
			return fmt.Errorf("node %d (%v) comes before one of its operands or sizes", i, n.Op)
		}
		dtype, s, _, err := n.Infer()
		if err != nil {
			return fmt.Errorf("node %d (%v): %w", i, n.Op, err)
		}
		if dtype != n.DType || !mayEqual(s, n.Shape) {
			return fmt.Errorf("node %d (%v) is marked %v%v but gives %v%v", i, n.Op, n.DType, n.Shape, dtype, s)
		}
		for _, body := range n.Bodies() {
			if err := body.Verify(); err != nil {
				return fmt.Errorf("in node %d (%v): %w", i, n.Op, err)
			}
		}
	}
	return nil
}
