package onnx

import (
	"errors"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// fewNumbers is the most elements of an input or a weight that is taken to be a setting, such as pads or scales, and not data.
const fewNumbers = 2 * shape.MaxRank

// An amount is an element that decides a size. It is known while the graph is built, or else the run computes it.
type amount struct {
	number
	computed tensor // with no axes
}

func (a amount) isKnown() bool { return !present(a.computed) }

// operand returns an integer as ops takes it: a size, or a tensor.
func (a amount) operand() any {
	if a.isKnown() {
		return a.dim()
	}
	return a.computed
}

// size returns an amount that must not be negative, truncating a float.
func (a amount) size() shape.Dim {
	if a.isKnown() {
		return a.dim()
	}
	return a.computed.Cast(graph.Int64).AsSize()
}

// integer returns an amount as an int64 with no axes.
func (b *builder) integer(a amount) tensor {
	return ops.Zeros(b.g, graph.Int64).Scalar(a.operand()).Cast(graph.Int64)
}

// amounts returns t's elements in row-major order.
func (b *builder) amounts(t tensor) []amount {
	b.check()
	count := constant(t.Size())
	require(count <= maxAmounts, "%v is too large to decide a shape", t)
	return each(span(0, count), func(place int) (a amount) {
		if !b.knows(func() { a.number = b.known.at(t.Node(), place) }) {
			a.computed = b.known.source(t.Node(), place)
		}
		return a
	})
}

// knows reports whether f can work out what it needs before the run. It refuses where SpecializeTo would bind a setting.
func (b *builder) knows(f func()) bool {
	b.known.allow(maxAmounts)
	err := attempt(f)
	if unbound, ok := errors.AsType[*UnboundError](err); ok && len(unbound.Inputs) > 0 {
		if example, given := b.examples[unbound.Inputs[0]]; given && example.Len() <= fewNumbers {
			panic(refusal{err})
		}
	}
	return err == nil
}

// amount returns an input that has one element.
func (c *call) amount(i int) amount { return c.amounts(c.scalar(i))[0] }

// size returns an input that is one size.
func (c *call) size(i int) shape.Dim { return c.amount(i).size() }

// sizes returns an input that is a shape.
func (c *call) sizes(i int) shape.Shape {
	sizes := shape.Shape(each(c.amounts(c.in(i)), amount.size))
	if err := sizes.Check(); err != nil {
		refuse("the input %s: %w", c.inputName(i), err)
	}
	return sizes
}

// amountList is list for what the run may compute.
func (c *call) amountList(name string, i int) []amount {
	if c.given(i) && !c.has(name) {
		return c.amounts(c.in(i))
	}
	if list := c.list(name, i); list != nil {
		return each(list, func(d shape.Dim) amount { return amount{number: whole(graph.Int64, d)} })
	}
	return nil
}

// holds returns a condition's value, or refuses with what would make it known.
func (c *call) holds(condition tensor) bool { return c.known.all(condition.Reshape())[0].float() != 0 }

// decided returns a condition's value if it is the same in every run.
func (c *call) decided(condition tensor) (holds, known bool) {
	known = present(condition) && attempt(func() { holds = c.holds(condition) }) == nil
	return holds, known
}

// sizeOf returns an integer as a size: a formula if it has one, and otherwise one from data.
func (c *call) sizeOf(t tensor) shape.Dim {
	if size, ok := c.known.dim(t); ok {
		return size
	}
	return t.AsSize()
}

// sizeFrom returns one float as a size, truncated.
func (c *call) sizeFrom(t tensor) shape.Dim { return c.amounts(t)[0].size() }

func (c *call) sizeTensor(size shape.Dim) tensor {
	c.known.natural[size] = true
	return ops.Full(c.g, graph.Int64, size)
}
