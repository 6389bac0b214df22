package onnx

import (
	"strings"

	"github.com/weft-tensor/weft/formats/onnx/internal/pb"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

func (c *call) has(name string) bool { return c.attributes[name] != nil }

// needs refuses a node that lacks an attribute.
func (c *call) needs(name string) *pb.Attribute {
	require(c.has(name), "the attribute %s is missing", name)
	return c.attributes[name]
}

func (c *call) ints(name string) []int {
	a := c.attributes[name]
	if a == nil {
		return nil
	}
	require(a.Floats == nil && a.Strings == nil, "the attribute %s is not of integers", name)
	return each(a.Ints, pb.Int)
}

func (c *call) int64s(name string) []int64 {
	if !c.has(name) {
		return nil
	}
	return c.attributes[name].Ints
}

func (c *call) floats(name string) []float64 {
	a := c.attributes[name]
	if a == nil {
		return nil
	}
	require(a.Strings == nil, "the attribute %s is not of numbers", name)
	return append(each(a.Floats, func(f float32) float64 { return float64(f) }), each(a.Ints, func(n int64) float64 { return float64(n) })...)
}

// strings returns an attribute in lower case, because exporters disagree about that.
func (c *call) strings(name string) []string {
	if !c.has(name) {
		return nil
	}
	return each(c.attributes[name].Strings, strings.ToLower)
}

func single[T any](c *call, name string, values []T, fallback T) T {
	if !c.has(name) {
		return fallback
	}
	require(len(values) == 1, "the attribute %s is not a single %T", name, fallback)
	return values[0]
}

func (c *call) int(name string, fallback int) int { return single(c, name, c.ints(name), fallback) }

func (c *call) flag(name string) bool { return c.int(name, 0) != 0 }

// count returns an attribute that must be there, and be positive.
func (c *call) count(name string) int {
	c.needs(name)
	n := c.int(name, 0)
	require(n > 0, "the attribute %s is %d, and must be positive", name, n)
	return n
}

func (c *call) countOrOne(name string) int {
	if !c.has(name) {
		return 1
	}
	return c.count(name)
}

func (c *call) float(name string, fallback float32) float64 {
	return single(c, name, c.floats(name), float64(fallback))
}

func (c *call) string(name, fallback string) string {
	return single(c, name, c.strings(name), fallback)
}

func (c *call) dtype(name string, fallback graph.DType) graph.DType {
	if t := c.int(name, 0); t != 0 || fallback == 0 {
		return dtypeOf(pb.DataType(t))
	}
	return fallback
}

// axis returns the attribute of that name as an axis of x.
func (c *call) axis(x tensor, fallback int) int { return axisOf(x.Rank(), c.int("axis", fallback)) }

func (c *call) array(name string) graph.Array {
	t := c.needs(name).Tensor
	require(t != nil, "the attribute %s is not a tensor", name)
	return t.Array
}

// vector returns an attribute as a vector.
func (c *call) vector(name string) tensor {
	switch a := c.needs(name); {
	case a.Tensor != nil:
		return ops.ConstOf(c.g, a.Tensor.Array).Reshape(-1)
	case a.Floats != nil:
		return ops.Const(c.g, a.Floats, len(a.Floats))
	default:
		return ops.Const(c.g, a.Ints, len(a.Ints))
	}
}

// firstOf returns the first of some attributes that the node has.
func (c *call) firstOf(names ...string) string {
	for _, name := range names {
		if c.has(name) {
			return name
		}
	}
	return names[0]
}

// column refuses an attribute that has not one entry for each of some things.
func column[T any](name string, read func(string) []T, length int) []T {
	values := read(name)
	require(len(values) == length, "the attribute %s has %d entries, and needs %d", name, len(values), length)
	return values
}

func (c *call) subgraph(name string) *pb.Graph {
	g := c.needs(name).Graph
	require(g != nil, "the attribute %s is not a graph", name)
	return g
}
