package onnx

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/nn"
)

// An Option changes how a model becomes a graph.
type Option func(*config)

type config struct {
	bound    map[string]graph.Array
	sizes    map[string]int
	examples map[string]graph.Array
	outputs  []string
	params   func(*graph.Graph) nn.Scope
}

// Bind makes an input a constant, which the program then does not take. It can also replace a weight.
func Bind(input string, value graph.Array) Option { return func(c *config) { c.bound[input] = value } }

// Size fixes a symbolic size of the inputs that [Model.Graph] declares.
func Size(symbol string, n int) Option { return func(c *config) { c.sizes[symbol] = n } }

// SpecializeTo lets [Model.Graph] take from these inputs whatever it turns out to need:
// it binds those that decide shapes, and fixes the sizes that cannot stay symbolic.
// The graph's own Inputs then say which of them a run still takes.
func SpecializeTo(inputs map[string]graph.Array) Option {
	return func(c *config) { c.examples = inputs }
}

// Outputs chooses what to compute, from the model's outputs and its intermediate values.
// Nodes that they do not depend on are never looked at, and so need not be supported.
func Outputs(names ...string) Option {
	return func(c *config) { c.outputs = append(c.outputs, names...) }
}

// Params draws the float weights from a store, such as nn.ParamsOf(m.Weights()). Give it the store's
// Variables method to train them, or its Constants method to serve their present values.
// Single numbers of rank 0, and weights that decide shapes, stay as they are in the file.
func Params(scope func(*graph.Graph) nn.Scope) Option { return func(c *config) { c.params = scope } }
