package onnx

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/weft-tensor/weft/formats/onnx/internal/pb"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

// The limits on a model once its functions are inlined.
const (
	maxOpset = 29
	maxNodes = 1 << 20 // of the model's, and of primitives
	maxSteps = 1 << 14 // of a loop that is written out
	maxDepth = 256     // of functions and graphs within each other
)

// A builder adds one model to one graph.
type builder struct {
	model   *Model
	g       *graph.Graph
	params  *nn.Scope
	buffers map[string]bool // weights that are not trained
	known   *evaluator
	site    graph.Site // of the node in hand
	first   int        // how many primitives the graph had before
	nodes   int
	depth   int

	counters   []tensor // the numbers of the steps of the loops in hand
	rootKey    *ops.Key // once the model has drawn random numbers
	draws      int
	examples   map[string]graph.Array // of SpecializeTo
	assumed    map[shape.Dim]bool     // the conditions on sizes that the sides in hand stand under
	deferred   map[string]shape.Shape // the declared shapes of inputs that must have them only in the runs that read them
	forks      int                    // in hand
	hasControl bool                   // an If or a loop has been left to the run
	writesOut  bool                   // they are decided while the graph is built, as far as they can be
}

func newBuilder(m *Model, g *graph.Graph) *builder {
	b := &builder{model: m, g: g, buffers: map[string]bool{}, assumed: map[shape.Dim]bool{}, deferred: map[string]shape.Shape{},
		known: newEvaluator(), site: graph.Labelled(m.name), first: len(g.All())}
	for _, n := range m.proto.Graph.Nodes {
		if n.Op.Name == "BatchNormalization" && len(n.Inputs) == 5 {
			b.buffers[n.Inputs[3]], b.buffers[n.Inputs[4]] = true, true
		}
	}
	return b
}

// A scope holds the values of one use of a graph or a function.
type scope struct {
	graph      *pb.Graph
	values     map[string]value
	outer      *scope
	opset      int
	attributes map[string]*pb.Attribute // of the function that it is in
	caller     *call                    // whose outputs are the graph's, in every run
	finished   bool                     // what the graph gave are the outputs of the outermost caller's graph
}

// check gives up if the graph has failed, or has grown past its limit.
func (b *builder) check() {
	if err := b.g.Err(); err != nil {
		panic(refusal{err})
	}
	if b.nodes > maxNodes || len(b.g.All())-b.first > maxNodes {
		beyondLimit("the model has more than %d nodes once its functions and loops are written out", maxNodes)
	}
}

// run builds the nodes that some names depend on, and returns their values.
func (b *builder) run(s *scope, names []string) []value {
	if s.opset > maxOpset {
		unsupported("%s", lackOfOpset(s.opset))
	}
	b.depth++
	require(b.depth <= maxDepth, "functions and graphs are nested more than %d deep", maxDepth)
	b.nodes += 1 + len(s.graph.Nodes)
	b.check()
	values := b.runNodes(s, s.graph.Needed(names), names)
	b.depth--
	return values
}

// runNodes builds some nodes, and returns the values that some names then have.
func (b *builder) runNodes(s *scope, nodes []*pb.Node, names []string) []value {
	outer := b.site
	for i, n := range nodes {
		b.site = graph.Labelled(fmt.Sprintf("%s: %s %q", b.model.name, plain(n.Op.String()), cmp.Or(n.Name, n.Outputs[0])))
		c := &call{builder: b, scope: s, node: n, later: nodes[i+1:], wanted: names}
		if b.g.At(b.site, c.build); c.final != nil {
			b.site, s.finished = outer, true
			return c.final
		}
	}
	b.site = outer
	return b.lookUpAll(s, names)
}

// enter runs a branch, a loop's body or a function. Inputs past those given are left out.
func (b *builder) enter(s *scope, inputs []value) []value {
	require(len(inputs) <= len(s.graph.Inputs), "%d inputs are given where %d are taken", len(inputs), len(s.graph.Inputs))
	s.values = map[string]value{}
	for i, input := range s.graph.Inputs {
		if i < len(inputs) {
			s.values[input.Name] = inputs[i]
		} else if s.graph.Initializers[input.Name] == nil {
			s.values[input.Name] = value{}
		}
	}
	return b.run(s, pb.Names(s.graph.Outputs))
}

func (c *call) build() {
	c.inputs, c.attributes = c.lookUpAll(c.scope, c.node.Inputs), map[string]*pb.Attribute{}
	for _, a := range c.node.Attributes {
		name := a.Name
		if a.Ref != "" {
			a = c.scope.attributes[a.Ref]
		}
		if a != nil {
			c.attributes[name] = a
		}
	}
	c.check()
	var outputs []value
	if f := c.model.proto.Functions[c.node.Op]; f != nil {
		outputs = c.inline(f)
	} else {
		outputs = c.convert()
	}
	if c.check(); c.final == nil {
		c.define(c.scope, c.node, outputs)
	}
}

// define gives a node's outputs their values.
func (b *builder) define(s *scope, n *pb.Node, outputs []value) {
	for i, name := range n.Outputs {
		if name == "" {
			continue
		}
		if i >= len(outputs) {
			unsupported("output %d of %s", i, plain(n.Op.String()))
		}
		outputs[i].Tensor = b.folded(outputs[i].Tensor)
		s.values[name] = outputs[i]
	}
}

func (c *call) inline(f *pb.Function) []value {
	attributes := maps.Clone(f.Attributes)
	for _, name := range slices.Sorted(maps.Keys(c.attributes)) {
		_, declared := attributes[name]
		require(declared, "the function has no attribute %q", name)
		attributes[name] = c.attributes[name]
	}
	return c.become(&scope{graph: &f.Graph, opset: cmp.Or(f.Opset, c.opset), attributes: attributes}, c.inputs)
}

// become builds a graph in the node's place.
func (c *call) become(s *scope, inputs []value) []value {
	s.caller = c
	values := c.enter(s, inputs)
	if s.finished {
		c.final = values
	}
	return values
}

// proceed gives the node its outputs, and builds all that follows it in its graph and in those of its callers.
func (c *call) proceed(outputs []value) []value {
	c.define(c.scope, c.node, outputs)
	c.nodes, c.finished = c.nodes+len(c.later), false
	values := c.runNodes(c.scope, c.later, c.wanted)
	if c.finished || c.caller == nil {
		return values
	}
	return c.caller.proceed(values)
}

func (b *builder) lookUpAll(s *scope, names []string) []value {
	values := make([]value, len(names))
	for i, name := range names {
		if name != "" {
			values[i] = b.lookUp(s, name)
		}
	}
	return values
}

func (b *builder) lookUp(s *scope, name string) value {
	for ; s != nil; s = s.outer {
		if v, ok := s.values[name]; ok {
			if sizes := b.deferred[name]; sizes != nil && s.graph == b.model.proto.Graph {
				v.Tensor = sizedAs(v.Tensor, sizes, fmt.Sprintf("the input %q is %v, and is declared as %v", name, v.Tensor, sizes))
			}
			return v
		}
		if t := s.graph.Initializers[name]; t != nil {
			s.values[name] = b.initializer(t, s.graph == b.model.proto.Graph)
			return s.values[name]
		}
	}
	if slices.Contains(pb.Names(b.model.proto.Graph.Inputs), name) {
		refuse("the input %q is not given", name)
	}
	refuse("the model has no value %q", name)
	return value{}
}

func (b *builder) initializer(t *pb.Tensor, outermost bool) value {
	dtype := t.Type.Nibbles()
	if dtype == 0 {
		return value{Tensor: b.weight(t, outermost)}
	}
	codes := unpack(ops.ConstOf(b.g, t.Array), 4).Narrow(0, 0, shape.Of(t.Sizes...).Size()).Cast(dtype)
	if dtype.IsSigned() {
		codes = codes.Xor(8).Sub(8)
	}
	return value{Tensor: codes.Reshape(t.Sizes), nibbles: t.Type}
}

func (b *builder) weight(t *pb.Tensor, outermost bool) ops.Tensor {
	switch dtype := dtypeOf(t.Type); {
	case b.params == nil || !outermost || !dtype.IsFloat() || len(t.Array.Shape()) == 0 || b.model.static[t.Name],
		b.model.sizing[t.Name] && t.Array.Len() <= fewNumbers:
		return b.constant(t.Array)
	case b.buffers[t.Name]:
		return b.params.Buffer(t.Name, nil, t.Array.Shape()...)
	}
	return b.params.Param(t.Name, nil, t.Array.Shape()...)
}

func dtypeOf(t pb.DataType) graph.DType {
	if t.DType() == 0 {
		unsupported("the type %v", t)
	}
	return t.DType()
}

// constant makes a single number a literal, which ops and passes can look into.
func (b *builder) constant(a graph.Array) ops.Tensor {
	if a.Len() == 1 {
		return b.literal(a.Item(0)).Reshape(a.Shape())
	}
	return ops.ConstOf(b.g, a)
}

func (b *builder) literal(s graph.Scalar) ops.Tensor {
	t := ops.Wrap(b.g.Add(b.site, graph.Literal, graph.Attrs{Scalar: s}))
	b.check()
	return t
}

// folded replaces a single number that is worked out from sizes and constants, such as
// an attention's scale, by its value. Left alone it would cost a kernel at each run.
func (b *builder) folded(t ops.Tensor) ops.Tensor {
	switch n, ok := b.known.single(t); {
	case !ok:
		return t
	case n.isConstant():
		return b.literal(n.scalar).Reshape(t.Shape())
	case t.DType() == graph.Int64:
		return t.Scalar(n.size).Reshape(t.Shape())
	}
	return t
}

// runGraph builds the graph that an attribute holds.
func (c *call) runGraph(name string, inputs ...value) []value { return c.enter(c.inner(name), inputs) }

func (c *call) inner(name string) *scope {
	return &scope{graph: c.subgraph(name), outer: c.scope, opset: c.opset, attributes: c.scope.attributes}
}
