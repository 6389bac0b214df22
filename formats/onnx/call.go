package onnx

import (
	"maps"
	"slices"
	"strings"

	"github.com/weft-tensor/weft/formats/onnx/internal/pb"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

type tensor = ops.Tensor

// A call is one node being converted. Its methods refuse what does not fit.
type call struct {
	*builder
	*scope
	node       *pb.Node
	op         operator
	inputs     []value
	attributes map[string]*pb.Attribute
	narrow     bool        // 16-bit inputs are not widened
	half       graph.DType // the 16-bit type that float32 results stand for, if any
	outputs    []value     // after the one that the converter returns, if it returns one

	later  []*pb.Node // what remains to be built of the graph in hand
	wanted []string   // of that graph
	final  []value    // what proceed gave, if the converter has built the later nodes itself
}

func (c *call) convert() []value {
	var ok bool
	if c.op, ok = operatorOf(c.node.Op); !ok {
		unsupported("%s", lackOf(c.node.Op))
	}
	require(c.opset > 0 || c.node.Op.Domain != "", "the model names no opset for the standard operators")
	for _, name := range slices.Sorted(maps.Keys(c.attributes)) {
		if lack := c.op.lacks(c.node.Op, name, c.attributes[name]); lack != "" {
			unsupported("%s", lack)
		}
	}
	for i, input := range c.inputs {
		require(!input.given() || c.op.input(i) != "", "the operator does not take %d inputs", i+1)
		if input.nibbles != 0 && !takesNibbles(c.node.Op) {
			unsupported("the type %v", input.nibbles)
		}
	}
	c.chooseTypes()
	if first := c.op.convert(c); present(first) {
		return append([]value{c.result(first)}, c.outputs...)
	}
	return c.outputs
}

// also adds outputs.
func (c *call) also(tensors ...tensor) {
	c.alsoTyped(each(tensors, c.result)...)
}

// alsoTyped adds outputs whose types are not the first one's.
func (c *call) alsoTyped(values ...value) { c.outputs = append(c.outputs, values...) }

// yields makes some values the outputs.
func (c *call) yields(values ...value) tensor {
	c.outputs = values
	return tensor{}
}

// wants reports whether the node names an output.
func (c *call) wants(i int) bool { return i < len(c.node.Outputs) && c.node.Outputs[i] != "" }

func (c *call) given(i int) bool { return i < len(c.inputs) && c.inputs[i].given() }

func (c *call) inputName(i int) string { return strings.Trim(c.op.input(i), "#^~*") }

func (c *call) value(i int) value {
	if !c.given(i) {
		refuse("the input %s is missing", c.inputName(i))
	}
	return c.inputs[i]
}

// in returns an input that must be there.
func (c *call) in(i int) tensor {
	if c.value(i).isSequence {
		refuse("the input %s is a sequence, not a tensor", c.inputName(i))
	}
	return c.operand(i)
}

// ranked is in for an input whose rank must lie between two bounds.
func (c *call) ranked(i, least, most int) tensor {
	x := c.in(i)
	if x.Rank() < least || x.Rank() > most {
		refuse("the input %s is %v, and cannot have %d axes", c.inputName(i), x, x.Rank())
	}
	return x
}

// scalar returns an input that has one element, with no axes.
func (c *call) scalar(i int) tensor { return c.in(i).Reshape() }

// optional returns an input, or the zero Tensor.
func (c *call) optional(i int) tensor {
	if !c.given(i) {
		return tensor{}
	}
	return c.in(i)
}

// from returns the inputs from one on, of which there must be one or more.
func (c *call) from(first int) []tensor {
	return each(span(first, max(len(c.inputs), first+1)), c.in)
}

// dims returns the elements of an input that must be known before the run. They may be symbolic.
func (c *call) dims(i int) shape.Shape { return each(c.known.all(c.in(i)), number.dim) }

// dim is dims for an input with one element.
func (c *call) dim(i int) shape.Dim { return c.known.all(c.scalar(i))[0].dim() }

// list returns what older opsets give as an attribute and newer ones as an input, or nil.
func (c *call) list(name string, i int) shape.Shape {
	require(!c.given(i) || !c.has(name), "%s is given both as an input and as an attribute", name)
	switch {
	case c.given(i):
		return c.dims(i)
	case c.has(name):
		return shape.Of(c.ints(name)...)
	}
	return nil
}

// arange returns 0, 1, 2 and so on up to n.
func (c *call) arange(dtype graph.DType, n shape.Dim) tensor { return ops.Arange(c.g, dtype, n) }
