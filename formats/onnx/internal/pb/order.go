package pb

import "slices"

// Reads returns the names that n reads: its inputs, and what its graphs take from around them.
func (n *Node) Reads() []string {
	names := slices.Clip(n.Inputs)
	for _, a := range n.Attributes {
		if a.Graph != nil {
			names = append(names, a.Graph.free...)
		}
	}
	return names
}

// sort puts each node after those that it reads, which not every exporter does, and finds g's free names.
func (d *decoder) sort(g *Graph) {
	given, producers := map[string]bool{"": true}, make(map[string]*Node, len(g.Nodes))
	for name := range g.Initializers {
		given[name] = true
	}
	for _, input := range g.Inputs {
		given[input.Name] = true
	}
	for _, n := range g.Nodes {
		for _, name := range n.Outputs {
			if name == "" {
				continue
			}
			if given[name] || producers[name] != nil {
				d.failf("%q is defined twice", name)
			}
			producers[name] = n
		}
	}
	producer := func(name string) *Node {
		if producers[name] == nil && !given[name] {
			g.free, given[name] = append(g.free, name), true
		}
		return producers[name]
	}
	for _, output := range g.Outputs {
		producer(output.Name)
	}

	type visit struct {
		node  *Node
		reads []string // those not yet followed
	}
	var stack []visit
	sorted, finished := make([]*Node, 0, len(g.Nodes)), make(map[*Node]bool, len(g.Nodes))
	enter := func(n *Node, through string) {
		if done, seen := finished[n]; n != nil && !seen {
			stack, finished[n] = append(stack, visit{n, n.Reads()}), false
		} else if seen && !done {
			d.failf("the graph has a cycle: %q depends on itself", through)
		}
	}
	for _, root := range g.Nodes {
		for enter(root, ""); len(stack) > 0; {
			top := &stack[len(stack)-1]
			if len(top.reads) == 0 {
				sorted, finished[top.node], stack = append(sorted, top.node), true, stack[:len(stack)-1]
				continue
			}
			name := top.reads[0]
			top.reads = top.reads[1:]
			enter(producer(name), name)
		}
	}
	g.Nodes = sorted
}

// Needed returns the nodes that some names depend on, in order.
func (g *Graph) Needed(names []string) (nodes []*Node) {
	wanted := map[string]bool{}
	want := func(names []string) {
		for _, name := range names {
			wanted[name] = name != ""
		}
	}
	want(names)
	for _, n := range slices.Backward(g.Nodes) {
		if slices.ContainsFunc(n.Outputs, func(name string) bool { return wanted[name] }) {
			nodes = append(nodes, n)
			want(n.Reads())
		}
	}
	slices.Reverse(nodes)
	return nodes
}

// Names returns the names of some values.
func Names(values []Value) []string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = v.Name
	}
	return names
}
