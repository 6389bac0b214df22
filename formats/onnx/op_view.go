package onnx

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/resample"
	"github.com/weft-tensor/weft/shape"
)

func init() {
	register(map[string]operator{
		"Reshape":       {reshape, "data ^shape", "shape allowzero"},
		"Flatten":       {flatten, "input", "axis"},
		"Squeeze":       {squeeze, "data #axes", "axes"},
		"Unsqueeze":     {unsqueeze, "data #axes", "axes"},
		"Transpose":     {transpose, "data", "perm"},
		"Expand":        {expand, "input ^shape", ""},
		"Tile":          {tile, "input ^repeats", ""},
		"Concat":        {func(c *call) tensor { return concat(c.int("axis", 1), c.from(0)) }, "inputs*", "axis"},
		"Split":         {split, "input ^split", "axis split num_outputs"},
		"Slice":         {slice, "data ^starts ^ends #axes ^steps", "starts ends axes"},
		"Pad":           {pad, "data ^pads constant_value #axes", "pads value mode=constant|reflect|edge|wrap"},
		"CenterCropPad": {centerCropPad, "input_data ^shape", "axes"},
		"DepthToSpace":  {depthToSpace, "input", "blocksize mode=dcr|crd"},
		"SpaceToDepth":  {spaceToDepth, "input", "blocksize mode=dcr|crd"},
		"Trilu":         {trilu, "input k", "upper"},
	})
}

func reshape(c *call) tensor {
	x, wanted := c.in(0), c.amountList("shape", 1)
	require(wanted != nil, "the input shape is missing")
	to, copies := make(shape.Shape, len(wanted)), !c.flag("allowzero")
	var computed []int
	for axis, a := range wanted {
		switch {
		case !a.isKnown():
			if to[axis], computed = one, append(computed, axis); copies && axis < x.Rank() {
				wanted[axis].computed = ops.Where(a.computed.Equal(0), x.Dim(axis), a.computed)
			}
		case a.dim().Is(0) && copies:
			to[axis] = x.Dim(axis)
		default:
			to[axis] = a.dim()
		}
	}
	if len(computed) > 0 && !slices.Contains(to, shape.Const(-1)) { // one of those may be -1
		rest := ops.Full(c.g, graph.Int64, to.Size()).Neg()
		for _, axis := range computed {
			rest = rest.Mul(wanted[axis].computed)
		}
		for _, axis := range computed {
			size := wanted[axis].computed
			wanted[axis].computed = ops.Where(size.Equal(-1), rest.Scalar(x.Size()).TruncDiv(rest), size)
		}
	}
	for _, axis := range computed {
		to[axis] = wanted[axis].size()
	}
	return x.Reshape(to)
}

func flatten(c *call) tensor {
	x, axis := c.in(0), c.int("axis", 1)
	if axis != x.Rank() {
		axis = axisOf(x.Rank(), axis)
	}
	return x.Reshape(x.Shape()[:axis].Size(), x.Shape()[axis:].Size())
}

func squeeze(c *call) tensor {
	x, axes := c.in(0), c.list("axes", 1)
	if len(axes) == 0 { // the result's rank depends on whether a symbolic size is 1
		for _, size := range x.Shape() {
			if _, fixed := size.Int(); !fixed {
				x = x.Require(notSqueezed(size), "axis %v may or may not be squeezed", size)
			}
		}
	}
	return x.Squeeze(constants(axes)...)
}

func notSqueezed(size shape.Dim) shape.Condition {
	return shape.Condition{A: shape.Const(2), B: size, AtMost: true}
}

func unsqueeze(c *call) tensor {
	axes := c.list("axes", 1)
	require(axes != nil && len(axes) <= shape.MaxRank, "the axes are missing, or too many")
	return c.in(0).Unsqueeze(constants(axes)...)
}

// expand broadcasts both ways.
func expand(c *call) tensor {
	x, like := broadcast(c.in(0), ops.Zeros(c.g, graph.Bool, c.sizes(1)))
	to, err := new(shape.Conditions).Broadcast(like.Shape(), x.Shape())
	require(err == nil, "%v", err)
	return x.Expand(to)
}

func tile(c *call) tensor {
	x, repeats := c.in(0), each(c.amounts(c.in(1)), amount.size)
	require(len(repeats) == x.Rank(), "%v cannot be repeated %v times", x, repeats)
	return x.Tile(repeats)
}

// concat leaves out empty pieces, whose other sizes exporters do not always match.
func concat(axis int, pieces []tensor) tensor {
	filled := slices.DeleteFunc(slices.Clone(pieces), func(t tensor) bool { return t.Rank() == 1 && t.Size().Is(0) || t.Dim(axis).Is(0) })
	if len(filled) == 0 {
		filled = pieces
	}
	return ops.Concat(axis, filled...)
}

func split(c *call) tensor {
	x, sizes, n := c.in(0), c.amountList("split", 1), len(c.node.Outputs)
	axis := c.axis(x, 0)
	require(c.int("num_outputs", n) == n && (sizes == nil || len(sizes) == n), "the node has %d outputs, which is not the number of pieces", n)
	switch {
	case sizes != nil:
		c.also(x.Split(axis, each(sizes, amount.size))...)
	case c.opset < 18:
		c.also(x.Chunk(axis, n)...)
	default: // the last piece may be shorter
		c.also(x.Split(axis, slices.Repeat(shape.Shape{x.Dim(axis).CeilDiv(shape.Const(n))}, n-1), -1)...)
	}
	return tensor{}
}

func slice(c *call) tensor {
	x, starts, ends, axes, steps := c.in(0), c.amountList("starts", 1), c.amountList("ends", 2), c.list("axes", 3), c.amountList("steps", 4)
	if axes == nil {
		axes = shape.Of(span(0, len(starts))...)
	}
	if steps == nil {
		steps = slices.Repeat([]amount{{number: whole(graph.Int64, one)}}, len(starts))
	}
	require(starts != nil && len(ends) == len(starts) && len(axes) == len(starts) && len(steps) == len(starts),
		"there are %d starts, %d ends, %d axes and %d steps, which differ in length", len(starts), len(ends), len(axes), len(steps))
	for i, axis := range axesOf(x.Rank(), axes) {
		if !steps[i].isKnown() || steps[i].symbolic || !starts[i].isKnown() && constant(steps[i].dim()) < 0 {
			x = x.Take(axis, c.slicePlaces(x.Dim(axis), starts[i], ends[i], steps[i]))
			continue
		}
		start, step := c.bound(starts[i]), constant(steps[i].dim())
		if step < 0 { // unlike in Python, a start before the axis is its first element
			if low, _ := starts[i].dim().Range(); low < -1 && !c.known.isNatural(starts[i].dim()) {
				start = starts[i].dim().Max(x.Dim(axis).Times(-1))
			}
		}
		x = x.SliceStep(axis, start, c.bound(ends[i]), step)
	}
	return x
}

// slicePlaces returns the places of any slice of an axis.
func (c *call) slicePlaces(size shape.Dim, start, end, step amount) tensor {
	by := c.integer(step).Clamp(size.Plus(1).Times(-1), size.Plus(1))
	back := by.Less(0).Cast(graph.Int64)
	clamped := func(place, least tensor) tensor {
		return ops.Where(place.Less(0), place.Add(size), place).Maximum(least).Minimum(back.Scalar(size).Sub(back))
	}
	return ops.Arange(c.g, graph.Int64, clamped(c.integer(start), back.Scalar(0)), clamped(c.integer(end), back.Neg()), by)
}

// bound lets an end of a slice show that it is never negative, if that is known, which keeps the slice's size simple.
func (c *call) bound(a amount) any {
	if a.isKnown() && c.known.isNatural(a.dim()) {
		return a.dim().Max(zero)
	}
	return a.operand()
}

func pad(c *call) tensor {
	x, pads, axes := c.in(0), c.amountList("pads", 1), axesOf(c.in(0).Rank(), c.list("axes", 3))
	require(len(pads) == 2*len(axes), "%d pads are not two values for each of the axes %v", len(pads), axes)
	fill := x.Scalar(c.float("value", 0))
	if c.given(2) && !c.in(2).Size().Is(0) {
		fill = c.scalar(2)
	}
	for i, axis := range axes {
		if before, after, mode := pads[i], pads[len(axes)+i], c.string("mode", "constant"); before.isKnown() && after.isKnown() {
			x = c.padAxis(x, axis, before.dim(), after.dim(), mode, fill)
		} else {
			x = c.padComputed(x, axis, c.integer(before), c.integer(after), mode, fill)
		}
	}
	return x
}

// padComputed is padAxis for margins that the run computes.
func (c *call) padComputed(x tensor, axis int, before, after tensor, mode string, fill tensor) tensor {
	size := x.Dim(axis)
	first, kept := before.Minimum(0).Neg(), before.Minimum(0).Add(after.Minimum(0)).Add(size)
	places := c.arange(graph.Int64, before.Add(after).Add(size).AsSize()).Sub(before.Maximum(0))
	switch mode {
	case "constant":
		return x.PadWith(axis, 0, 1, fill).Take(axis, ops.Where(places.GreaterEqual(0).And(places.Less(kept)), places.Add(first), size))
	case "edge":
		places = places.Clamp(0, kept.Sub(1))
	case "reflect":
		period := kept.Sub(1).Mul(2)
		places = places.Mod(period.Maximum(1))
		places = places.Minimum(period.Sub(places))
	default:
		places = places.Mod(kept)
	}
	return x.Take(axis, ops.Where(kept.Greater(0), places.Add(first), size)) // which fails if there is nothing to repeat
}

// padAxis crops where a margin is negative.
func (c *call) padAxis(x tensor, axis int, before, after shape.Dim, mode string, fill tensor) tensor {
	ahead, behind := c.known.positive(before), c.known.positive(after)
	size := x.Dim(axis).Add(before).Add(after)
	if mode == "constant" {
		return x.PadWith(axis, ahead, behind, fill).Narrow(axis, ahead.Sub(before), size)
	}
	x = x.Narrow(axis, ahead.Sub(before), size.Sub(ahead).Sub(behind))
	n := x.Dim(axis)
	switch margin := ahead.Max(behind); {
	case mode == "edge":
		return x.PadEdge(axis, ahead, behind)
	case mode == "reflect" && margin.Sub(n).NonNegative() && size != n:
		return x.Take(axis, resample.Reflect.Inside(c.arange(graph.Int64, size).Sub(ahead), n))
	case mode == "reflect":
		return x.PadReflect(axis, ahead, behind)
	case n.Sub(margin).NonNegative():
		return x.PadWrap(axis, ahead, behind)
	}
	around := func(first, count shape.Dim) tensor {
		return x.Take(axis, c.arange(graph.Int64, count).Add(first).Mod(n))
	}
	return concat(axis, []tensor{around(ahead.Times(-1), ahead), x, around(zero, behind)})
}

func centerCropPad(c *call) tensor {
	x, sizes, two := c.in(0), c.sizes(1), shape.Const(2)
	axes := axesOf(x.Rank(), c.list("axes", 2))
	require(len(sizes) == len(axes), "sizes %v need one value for each of the axes %v", sizes, axes)
	for i, axis := range axes {
		growth := sizes[i].Sub(x.Dim(axis))
		before := c.known.truncated(growth, two)
		x = c.padAxis(x, axis, before, growth.Sub(before), "constant", x.Scalar(0))
	}
	return x
}

func depthToSpace(c *call) tensor {
	x, block := c.ranked(0, 4, 4), c.count("blocksize")
	if c.string("mode", "dcr") == "dcr" {
		x = x.Unflatten(1, block, block, -1).Permute(0, 3, 4, 1, 5, 2)
	} else {
		x = x.Unflatten(1, -1, block, block).Permute(0, 1, 4, 2, 5, 3)
	}
	return x.Flatten(4, 5).Flatten(2, 3)
}

func spaceToDepth(c *call) tensor {
	x, block := c.ranked(0, 4, 4), c.count("blocksize")
	if x = x.Unflatten(3, -1, block).Unflatten(2, -1, block); c.string("mode", "dcr") == "dcr" {
		return x.Permute(0, 3, 5, 1, 2, 4).Flatten(1, 3)
	}
	return x.Permute(0, 1, 3, 5, 2, 4).Flatten(1, 3)
}

func trilu(c *call) tensor {
	x, k, upper := c.ranked(0, 2, shape.MaxRank), ops.Zeros(c.g, graph.Int64), c.int("upper", 1) != 0
	if c.given(1) {
		k = c.scalar(1)
	}
	switch n, known := c.known.single(k); { // a known diagonal bounds loops
	case known && upper:
		return x.Triu(n.dim())
	case known:
		return x.Tril(n.dim())
	case upper:
		return ops.Where(c.diagonals(x).GreaterEqual(k), x, 0)
	}
	return ops.Where(c.diagonals(x).LessEqual(k), x, 0)
}

func transpose(c *call) tensor {
	if order := c.ints("perm"); len(order) > 0 {
		return c.in(0).Permute(order...)
	}
	return c.in(0).Transpose()
}
