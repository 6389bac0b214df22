// Package graph holds the DAG of primitive tensor operations, each primitive's
// shape rule, and the host arrays and state that a graph refers to. Users build
// graphs through package ops; this package is for those who inspect or rewrite them.
package graph

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/weft-tensor/weft/shape"
)

// A Graph is a computation that has not run. It keeps the first mistake made in
// building it, and is not safe for concurrent building.
type Graph struct {
	nodes   []*Node
	inputs  []*Node
	outputs []Output
	updates []Update
	updated map[*State]int // where each is in updates
	names   map[name]bool
	site    Site   // set by At
	layer   string // set by Layer
	depth   int    // how many bodies are being built

	seed      *Node
	seedReads int
	measures  map[string]*Node // by symbol
	symbols   int              // how many symbols have been made for Measures

	parent    *Graph // of a draft
	err       error
	refusal   *Error      // set by RefuseUpdates
	orphans   *orphan     // the last before New; nil in a graph that New did not make
	goroutine uint64      // that called New
	disclosed atomic.Bool // whether Disclose has logged the mistake

	// Nodes, operand lists and attributes are cut from larger blocks, because they all live as long as the graph.
	spareNodes []Node
	spareArgs  []*Node
	spareAttrs []Attrs

	// Requirements are the conditions on symbolic sizes that a run must check.
	// Shape inference gathers them, so that they outlive the nodes that set them.
	Requirements []Requirement
	// Checks are the indices that a run must find in range.
	Checks []Check
}

type name struct {
	text   string
	output bool
}

// A Node is one primitive applied to earlier nodes. Its value never changes.
type Node struct {
	Op    Op
	Args  []*Node
	Attrs *Attrs // shared with its copies, which keeps a node small
	DType DType
	Shape shape.Shape
	Site  Site

	graph *Graph
	index int
}

// Attrs are a node's constant parameters. Each Op says which it reads.
type Attrs struct {
	Name          string // an Input's; on a Select, Surrogate; on a Reduce, why a pass gave it its form
	DType         DType
	Combine       Op
	Descending    bool
	Shields       bool
	Shape         shape.Shape
	Axes          []int
	Axis, Step    int
	Start, Count  shape.Dim
	Before, After shape.Dim
	Scalar        Scalar
	Array         *Array
	State         *State
	Control       *Control
	Index         int
	Cause         error // on a Gather, what an index out of range means
}

// An Output is a node that a run returns under a name.
type Output struct {
	Name string
	Node *Node
}

// An Update is the value that a state holds after a run.
type Update struct {
	State *State
	Node  *Node
}

// A Requirement is a condition on sizes, and the op that needs it.
type Requirement struct {
	shape.Condition
	Site Site
}

// Distinct keeps the first of the requirements that say the same, as 1 <= h and 5 <= h+4 do.
func Distinct(all []Requirement) (kept []Requirement) {
	seen := map[shape.Condition]bool{}
	for _, r := range all {
		if slack := (shape.Condition{B: r.B.Sub(r.A), AtMost: r.AtMost}); !seen[slack] {
			seen[slack], kept = true, append(kept, r)
			if !r.AtMost {
				seen[shape.Condition{B: r.A.Sub(r.B)}] = true
			}
		}
	}
	return kept
}

// A Check fails a run unless the rank-0 Index, an int64 or a uint64, is at
// least -Size and below Size. It passes if Count, the number of indices that it stands for, is 0.
type Check struct {
	Index       *Node
	Size, Count shape.Dim
	Site        Site
	Cause       error // if set, the run fails with this instead

	// Segments makes it a check of the bounds of Count segments. Index is then 0
	// if all are good, and otherwise 1 more than the number of a bad segment.
	Segments bool
}

// New returns an empty graph.
func New() *Graph { return &Graph{orphans: latestOrphan(), goroutine: goroutine()} }

// Draft returns an empty graph in which to work out a body for g. Mistakes made in it are
// recorded in g, and its Measures get symbols that g does not use.
func (g *Graph) Draft() *Graph { return &Graph{parent: g, site: g.site} }

// owner returns the graph that g is a draft for, at any depth, or else g.
func (g *Graph) owner() *Graph {
	for g.parent != nil {
		g = g.parent
	}
	return g
}

// put sets a key of a map, which it makes if need be, so that a graph needs no initialising.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// Add appends a node. If the primitive's shape rule refuses it, or g has
// already failed, Add returns nil and Err says why.
func (g *Graph) Add(site Site, op Op, attrs Attrs, args ...*Node) *Node {
	if !g.owns(site, args...) {
		return nil
	}
	n := g.newNode()
	n.Op, n.Args, n.Attrs, n.Site = op, g.newArgs(len(args)), g.newAttrs(attrs), cmp.Or(g.site, site)
	copy(n.Args, args)
	var err error
	if n.DType, n.Shape, _, err = n.Infer(); err != nil {
		g.Fail(site, err)
		return nil
	}
	if op == Input && !g.claim(site, name{text: attrs.Name}) {
		return nil
	}
	return g.adopt(n)
}

func (g *Graph) newNode() *Node { return &cut(&g.spareNodes, 1, len(g.nodes))[0] }

func (g *Graph) newArgs(n int) []*Node { return cut(&g.spareArgs, n, len(g.nodes)) }

func (g *Graph) newAttrs(attrs Attrs) *Attrs {
	a := &cut(&g.spareAttrs, 1, len(g.nodes))[0]
	*a = attrs
	return a
}

// cut takes n elements off spare. New blocks grow with the graph, so a small one wastes little.
func cut[T any](spare *[]T, n, nodes int) []T {
	const largestBlock = 96 // so many nodes are still a small object to Go's allocator
	if len(*spare) < n {
		*spare = make([]T, max(n, min(nodes/2, largestBlock)))
	}
	taken := (*spare)[:n:n]
	*spare = (*spare)[n:]
	return taken
}

func (g *Graph) adopt(n *Node) *Node {
	n.graph, n.index = g, len(g.nodes)
	g.nodes = append(g.nodes, n)
	if n.Op == Input {
		g.inputs = append(g.inputs, n)
	}
	if n.Op == Measure {
		put(&g.measures, n.Symbol(), n)
	}
	return n
}

func (g *Graph) holds(n *Node) bool { return n != nil && n.graph == g && n.index != gone }

func (g *Graph) owns(site Site, nodes ...*Node) bool {
	for _, n := range nodes {
		if !g.holds(n) {
			g.refuse(site, n)
		}
	}
	return g.Err() == nil
}

// refuse says why g does not hold n.
func (g *Graph) refuse(site Site, n *Node) {
	switch {
	case n == nil:
		g.Fail(site, errors.New("a tensor has no value"))
	case n.index == gone:
		g.Fail(site, fmt.Errorf("the %v%v tensor made at %s has a value only inside its loop; carry it or stack it", n.DType, n.Shape, n.Site.Position()))
	default:
		g.Fail(site, fmt.Errorf("the %v%v tensor made at %s belongs to another graph", n.DType, n.Shape, n.Site.Position()))
	}
}

func (g *Graph) claim(site Site, n name) bool {
	if g.names[n] {
		g.Fail(site, fmt.Errorf("the name %q is already taken", n.text))
	}
	put(&g.names, n, true)
	return g.Err() == nil
}

// Admit records a mistake if n cannot be an operand in g, and reports whether g is free of mistakes.
func (g *Graph) Admit(n *Node) bool {
	if !g.holds(n) {
		g.refuse(g.Here(), n)
	}
	return g.Err() == nil
}

// delivers reports whether n may leave a run.
func (g *Graph) delivers(site Site, n *Node) bool {
	if g.depth > 0 {
		g.Fail(site, errors.New("a loop's or a branch's body cannot name an output or update a state; return the tensor from the body"))
	}
	return g.owns(site, n)
}

// AddOutput makes runs return n under a name.
func (g *Graph) AddOutput(site Site, text string, n *Node) {
	if g.delivers(site, n) && g.claim(site, name{text, true}) {
		g.outputs = append(g.outputs, Output{text, n})
	}
}

// AddUpdate makes each run leave n in a state, in place of any earlier update of it.
func (g *Graph) AddUpdate(site Site, s *State, n *Node) {
	if !g.delivers(site, n) {
		return
	}
	update := Update{s, n}
	if _, err := update.Conditions(); err != nil {
		g.Fail(site, err)
		return
	}
	if i, ok := g.updated[s]; ok {
		g.updates[i] = update
		return
	}
	put(&g.updated, s, len(g.updates))
	g.updates = append(g.updates, update)
	g.checkUpdates()
}

// All returns every node, each after its operands. Callers must not change this or the next three slices.
func (g *Graph) All() []*Node { return g.nodes }

// Inputs returns the Input nodes, used or not, in the order of their making.
func (g *Graph) Inputs() []*Node {
	g.Disclose("Inputs")
	return g.inputs
}

// Outputs returns the outputs in the order of their naming.
func (g *Graph) Outputs() []Output {
	g.Disclose("Outputs")
	return g.outputs
}

// Updates returns the updates of state.
func (g *Graph) Updates() []Update {
	g.Disclose("Updates")
	return g.updates
}

// Roots returns the nodes whose values a run needs: outputs, updates and checks.
func (g *Graph) Roots() (roots []*Node) {
	for _, o := range g.outputs {
		roots = append(roots, o.Node)
	}
	for _, u := range g.updates {
		roots = append(roots, u.Node)
	}
	for _, c := range g.Checks {
		roots = append(roots, c.Index)
	}
	return roots
}

// Graph returns the graph that n belongs to.
func (n *Node) Graph() *Graph { return n.graph }

// ID returns n's place in All.
func (n *Node) ID() int64 { return int64(n.index) }

// Surrogate is the name of a Select whose condition is always true. It has the value of its
// second operand and the gradient of its third, which nothing else needs.
const Surrogate = "surrogate"

// HasSurrogate reports whether n is such a Select.
func (n *Node) HasSurrogate() bool { return n != nil && n.Op == Select && n.Attrs.Name == Surrogate }
