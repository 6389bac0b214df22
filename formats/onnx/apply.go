package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weft-tensor/weft/formats/onnx/internal/pb"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// Graph returns a new graph with the model's inputs and outputs, ready to compile.
// Its errors are *graph.Error, and may wrap an [*UnsupportedError] or an [*UnboundError].
func (m *Model) Graph(options ...Option) (*graph.Graph, error) {
	c := m.configure(options)
	for {
		g := graph.New()
		g.At(graph.Labelled(m.name), func() {
			outputs, err := m.apply(g, c, func(b *builder) map[string]ops.Tensor { return b.declare(c) })
			if err != nil {
				return
			}
			for _, name := range c.outputs {
				outputs[name].Output(name)
			}
		})
		if m.specialize(c, g) {
			continue
		}
		if g.Err() != nil {
			return nil, g.Err()
		}
		return g, nil
	}
}

// Apply adds the model to g, with the given tensors as its inputs, and returns its outputs.
// Those that you do not use cost nothing. An error is also g's own.
func (m *Model) Apply(g *graph.Graph, inputs map[string]ops.Tensor, options ...Option) (map[string]ops.Tensor, error) {
	if g == nil {
		return nil, &graph.Error{Err: errors.New("the graph is nil")}
	}
	c := m.configure(options)
	return m.apply(g, c, func(*builder) map[string]ops.Tensor {
		require(len(c.sizes) == 0 && c.examples == nil, "Size and SpecializeTo are for Graph: Apply takes its sizes from the tensors")
		return inputs
	})
}

func (m *Model) configure(options []Option) *config {
	c := &config{bound: map[string]graph.Array{}, sizes: map[string]int{}}
	for _, option := range options {
		option(c)
	}
	if c.outputs == nil {
		c.outputs = pb.Names(m.proto.Graph.Outputs)
	}
	seen := map[string]bool{}
	c.outputs = slices.DeleteFunc(c.outputs, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
	return c
}

func (m *Model) apply(g *graph.Graph, c *config, inputs func(*builder) map[string]ops.Tensor) (map[string]ops.Tensor, error) {
	if g.Err() != nil {
		return nil, g.Err()
	}
	b, outputs := newBuilder(m, g), map[string]ops.Tensor{}
	if b.examples = c.examples; c.params != nil {
		b.params = new(c.params(g))
	}
	var given map[string]ops.Tensor
	build := func() {
		for i, v := range b.run(b.root(given, c.bound), c.outputs) {
			if !v.isTensor() {
				unsupported("%s", lackOfPort("output", c.outputs[i]))
			}
			if v.nibbles != 0 {
				unsupported("the type %v", v.nibbles)
			}
			outputs[c.outputs[i]] = v.rounded()
		}
	}
	if b.guarded(func() { given = inputs(b) }); g.Err() != nil {
		return nil, g.Err()
	}
	failure := b.try(build)
	if failure != nil && b.hasControl && isLack(failure) { // it may need a constant that only written-out steps or a chosen side give
		b.writesOut, b.nodes, b.first = true, 0, len(g.All())
		if again := b.try(build); again == nil || c.examples != nil && !errors.As(failure, new(*UnboundError)) {
			failure = again
		}
	}
	if failure != nil {
		b.fail(c, failure)
		return nil, g.Err()
	}
	return outputs, nil
}

// fail records an error in the graph. Building stops at the first trouble, so this adds the rest of its kind.
func (b *builder) fail(c *config, failure *graph.Error) {
	site, err, missing := failure.Site, failure.Err, b.model.missing(c.outputs)
	unbound, isUnbound := errors.AsType[*UnboundError](err)
	switch {
	case isUnbound && c.examples != nil: // Graph tries again, and may take a branch that lacks nothing
	case len(missing) > 0:
		if first, ok := errors.AsType[*UnsupportedError](err); ok && !slices.Contains(missing, first.Missing[0]) {
			missing = append(missing, first.Missing[0])
		}
		site, err = graph.Labelled(b.model.name), &UnsupportedError{missing}
	case isUnbound && len(unbound.Inputs) > 0:
		for _, input := range b.g.Inputs() {
			if name := input.Attrs.Name; b.model.static[name] && name != unbound.Inputs[0] {
				unbound.Inputs = append(unbound.Inputs, name)
			}
		}
	}
	b.g.At(site, func() { b.g.Fail(site, err) })
}

// declare adds an input to the graph for each of the model's that is not bound.
func (b *builder) declare(c *config) map[string]ops.Tensor {
	inputs, unknown := map[string]ops.Tensor{}, maps.Clone(c.sizes)
	oneSided, named := sideInputs(b.model.proto.Graph, c.bound), map[shape.Dim]bool{}
	for _, p := range b.model.Inputs() {
		for axis, size := range p.Shape {
			if symbol, ok := size.Atom(); ok {
				if n, fixed := c.sizes[symbol.Name]; fixed {
					p.Shape[axis] = shape.Const(n)
					delete(unknown, symbol.Name)
				}
			}
		}
		if _, bound := c.bound[p.Name]; bound || p.DType == 0 {
			continue
		}
		if p.AnyShape {
			example, ok := c.examples[p.Name]
			require(ok, "the input %q has no declared shape: use onnx.SpecializeTo, or Apply", p.Name)
			p.Shape = shape.Of(example.Shape()...)
		}
		sizes := slices.Clone(p.Shape)
		for axis, size := range p.Shape {
			if _, symbolic := size.Atom(); symbolic && named[size] && oneSided[p.Name] {
				sizes[axis], b.deferred[p.Name] = shape.Sym(fmt.Sprintf("%s.%d", p.Name, axis)), p.Shape
			}
			named[size] = true
		}
		inputs[p.Name] = ops.InputOf(b.g, p.Name, p.DType, sizes)
	}
	require(len(unknown) == 0, "the inputs have no symbolic size %q", slices.Sorted(maps.Keys(unknown)))
	return inputs
}

// root returns the outermost scope, with the inputs checked against their declarations.
func (b *builder) root(inputs map[string]ops.Tensor, bound map[string]graph.Array) *scope {
	main := b.model.proto.Graph
	s := &scope{graph: main, values: map[string]value{}, opset: b.model.proto.Opset}
	declared := map[string]pb.Value{}
	for _, v := range main.Inputs {
		declared[v.Name] = v
	}
	set := func(name string, t ops.Tensor) {
		b.check()
		v, ok := declared[name]
		require(ok || main.Initializers[name] != nil, "the model has no input %q", name)
		require(t.Graph() == b.g, "the input %q is not a tensor of this graph", name)
		require(!s.values[name].isTensor(), "the input %q is both given and bound", name)
		if p := port(v); ok {
			fits := p.AnyShape || slices.EqualFunc(p.Shape, t.Shape(), func(want, got shape.Dim) bool {
				if _, constant := want.Int(); constant && want != got {
					return new(shape.Conditions).Equal(want, got)
				}
				return true
			})
			require(fits && cmp.Or(p.DType, t.DType()) == t.DType(), "the input %q is %v, but the model takes %v%v", name, t, v.Type, p.Shape)
		}
		s.values[name] = value{Tensor: t}
	}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		set(name, inputs[name])
	}
	for _, name := range slices.Sorted(maps.Keys(bound)) {
		require(bound[name].Err() == nil, "the value bound to %q: %v", name, bound[name].Err())
		set(name, b.constant(bound[name]))
	}
	return s
}
