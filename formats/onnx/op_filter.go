package onnx

import (
	"math"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func init() {
	register(map[string]operator{
		"Compress":          {compress, "input condition", "axis"},
		"NonZero":           {func(c *call) tensor { return c.nonZero(c.in(0)).Transpose() }, "X", ""},
		"Unique":            {unique, "X", "axis sorted"},
		"NonMaxSuppression": {suppress, "boxes scores max_output_boxes_per_class iou_threshold score_threshold", "center_point_box"},
	})
}

// nonZero gives a constant for a constant, as exporters once made ranges.
func (c *call) nonZero(x tensor) tensor {
	var places []int64
	known := c.knows(func() {
		flags := x.Cast(graph.Bool).Node()
		for place := range constant(x.Size()) {
			if c.known.spend(); c.known.at(flags, place).float() != 0 {
				places = append(places, each(unravel(place, constants(x.Shape())), func(i int) int64 { return int64(i) })...)
			}
		}
	})
	if !known || x.Rank() == 0 {
		return x.NonZero()
	}
	return ops.Const(c.g, places, len(places)/x.Rank(), x.Rank())
}

// compress takes a condition of any length, so long as nothing past the axis is true.
func compress(c *call) tensor {
	x := c.in(0)
	if !c.has("axis") {
		x = x.Flatten()
	}
	return x.Take(c.axis(x, 0), c.nonZero(c.ranked(1, 1, 1)).Flatten())
}

func unique(c *call) tensor {
	x, axis := c.in(0), 0
	groups := x.Unique()
	if c.has("axis") {
		axis = c.axis(x, 0)
		groups = x.UniqueAlong(axis)
	}
	if c.int("sorted", 1) == 0 { // in the order in which they first occur
		order := groups.First.ArgSort(0)
		ranks := order.Scatter(0, order, c.arange(graph.Int64, order.Size()))
		groups = ops.Groups{
			Values: groups.Values.Take(axis, order), First: groups.First.Take(0, order),
			Counts: groups.Counts.Take(0, order), Inverse: ranks.Take(0, groups.Inverse),
		}
	}
	c.also(groups.First, groups.Inverse, groups.Counts)
	return groups.Values
}

// boxes holds the lower and the upper edge of some boxes along each of two axes.
type boxes struct{ low, high [2]tensor }

func (b boxes) each(f func(tensor) tensor) boxes {
	return boxes{[2]tensor{f(b.low[0]), f(b.low[1])}, [2]tensor{f(b.high[0]), f(b.high[1])}}
}

func (b boxes) area() tensor { return b.high[0].Sub(b.low[0]).Mul(b.high[1].Sub(b.low[1])) }

// overlaps reports where the intersection is more than some share of the union.
func (b boxes) overlaps(other boxes, share tensor) tensor {
	side := func(i int) tensor {
		return b.high[i].Minimum(other.high[i]).Sub(b.low[i].Maximum(other.low[i])).Maximum(0)
	}
	common := side(0).Mul(side(1))
	return common.Div(b.area().Add(other.area()).Sub(common)).Greater(share)
}

// boxes reads an input whose last axis holds two opposite corners, or a centre and two lengths.
func (c *call) boxes(x tensor) (b boxes) {
	for i := range 2 {
		first, second := x.At(-1, i), x.At(-1, i+2)
		if b.low[i], b.high[i] = first.Minimum(second), first.Maximum(second); c.flag("center_point_box") {
			b.low[i], b.high[i] = first.Sub(second.Div(2)), first.Add(second.Div(2))
		}
	}
	return b
}

// suppress sorts the boxes that score enough. Each step then keeps the best that is left of every
// class, and drops those that it overlaps. So no table of all pairs is made.
func suppress(c *call) tensor {
	corners, scores := c.ranked(0, 3, 3), c.ranked(1, 3, 3)
	setting := func(i int, dtype graph.DType) tensor {
		if !c.given(i) || c.in(i).Size().Is(0) {
			return ops.Zeros(c.g, dtype)
		}
		return c.scalar(i).Cast(dtype)
	}
	for _, sizes := range []shape.Condition{{A: corners.Dim(0), B: scores.Dim(0)}, {A: corners.Dim(1), B: scores.Dim(2)}, {A: corners.Dim(2), B: shape.Const(4)}} {
		corners = corners.Require(sizes, "the boxes %v do not fit the scores %v", corners, scores)
	}
	eligible, n := ops.Full(c.g, graph.Bool, true, scores.Shape()), scores.Dim(2)
	if c.given(4) && !c.in(4).Size().Is(0) {
		eligible = scores.Greater(setting(4, scores.DType()))
		scores, n = ops.Where(eligible, scores, math.Inf(-1)), eligible.Sum(2).Max().Maximum(0).AsSize()
	}
	order := scores.ArgSortDescending(2).Narrow(2, 0, n)
	sorted := c.boxes(corners).each(func(edge tensor) tensor { return edge.Unsqueeze(1).Gather(2, order).Contiguous() })
	places, most, share := c.arange(graph.Int32, n), setting(2, graph.Int64), setting(3, corners.DType())
	firstOf := func(left tensor) tensor { return ops.Where(left, places, n).Min(2, ops.KeepDims).Minimum(n) }

	alive := eligible.Gather(2, order)
	last := ops.While([]tensor{alive, firstOf(alive), ops.Zeros(c.g, graph.Int64)},
		func(s []tensor) tensor { return s[1].Less(n).Any().And(s[2].Less(most)) },
		func(s []tensor) []tensor {
			best := sorted.each(func(edge tensor) tensor { return edge.Gather(2, s[1].Minimum(n.Plus(-1))) })
			later := places.Greater(s[1])
			alive := s[0].And(later.And(sorted.overlaps(best, share)).Not())
			return []tensor{alive, firstOf(alive.And(later)), s[2].Add(1)}
		})
	kept := last[0].And(places.Less(last[1]))
	return ops.Concat(1, kept.NonZero().Narrow(1, 0, 2), order.Filter(kept).Unsqueeze(1))
}
