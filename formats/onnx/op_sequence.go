package onnx

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// Sequences and optionals exist only while the graph is being built.
func init() {
	register(map[string]operator{
		"Identity":           {func(c *call) tensor { return c.yields(c.value(0)) }, "input", ""},
		"OptionalGetElement": {func(c *call) tensor { return c.yields(c.value(0)) }, "input", ""},
		"OptionalHasElement": {func(c *call) tensor { return ops.Full(c.g, graph.Bool, c.given(0)) }, "~input", ""},
		"Optional":           {func(c *call) tensor { return c.yields(append(c.inputs, value{})[0]) }, "input", "type"},

		"SequenceEmpty":      {func(c *call) tensor { return c.sequence(nil) }, "", "dtype=type"},
		"SequenceConstruct":  {func(c *call) tensor { return c.sequence(c.from(0)) }, "inputs*", ""},
		"SequenceLength":     {func(c *call) tensor { return c.sizeTensor(c.length()) }, "~input_sequence", ""},
		"SequenceAt":         {sequenceAt, "input_sequence #position", ""},
		"SequenceInsert":     {sequenceInsert, "input_sequence tensor #position", ""},
		"SequenceErase":      {sequenceErase, "input_sequence #position", ""},
		"SplitToSequence":    {splitToSequence, "input #split", "axis keepdims"},
		"ConcatFromSequence": {concatFromSequence, "input_sequence", "axis new_axis"},
	})
}

func (c *call) sequence(items []tensor) tensor {
	return c.yields(value{items: items, isSequence: true, half: c.half})
}

func (c *call) sequenceInput() value {
	require(c.value(0).isSequence, "the input %s is not a sequence", c.inputName(0))
	return c.value(0)
}

func (c *call) items() []tensor { return c.sequenceInput().tensors() }

func (c *call) length() shape.Dim {
	if v := c.sequenceInput(); present(v.rows) {
		return v.rows.Dim(0).Plus(len(v.items))
	}
	return shape.Const(len(c.items()))
}

// stackedItems returns the sequence's items along a new axis 0.
func (c *call) stackedItems() tensor {
	v := c.sequenceInput()
	pieces := each(v.items, func(x tensor) tensor { return x.Unsqueeze(0) })
	if present(v.rows) {
		pieces = append(pieces, v.evenRows())
	}
	require(len(pieces) > 0, "the sequence is empty")
	return ops.Concat(0, pieces...)
}

// sequenceAt needs no constant position if the items have one shape.
func sequenceAt(c *call) tensor {
	v := c.sequenceInput()
	all := v.items
	if present(v.rows) {
		all = append(slices.Clip(all), ops.Zeros(c.g, v.rows.DType(), v.rows.Shape()[1:]))
	}
	n, known := c.known.single(c.in(1))
	differs := func(x tensor) bool { return !slices.Equal(x.Shape(), all[0].Shape()) }
	if known && n.isConstant() && !present(v.rows) || v.ragged != nil || slices.ContainsFunc(all, differs) {
		return c.items()[c.position(1, len(c.items())-1)]
	}
	return c.stackedItems().At(0, c.scalar(1))
}

// position returns a place in the sequence, which by default is the last allowed.
func (c *call) position(i, last int) int {
	place, n := last, len(c.items())
	if c.given(i) {
		place = constant(c.dim(i))
	}
	require(place >= -n && place <= last && last >= 0, "position %d is out of range for a sequence of %d", place, n)
	if place < 0 {
		return place + n
	}
	return place
}

func sequenceInsert(c *call) tensor {
	steps(shape.Const(len(c.items()) + 1))
	return c.sequence(slices.Insert(slices.Clip(c.items()), c.position(2, len(c.items())), c.in(1)))
}

func sequenceErase(c *call) tensor {
	place := c.position(1, len(c.items())-1)
	return c.sequence(slices.Concat(c.items()[:place], c.items()[place+1:]))
}

func splitToSequence(c *call) tensor {
	x, size := c.in(0), one
	axis := c.axis(x, 0)
	switch {
	case c.given(1) && c.in(1).Rank() > 0:
		return c.sequence(x.Split(axis, c.dims(1)))
	case c.given(1):
		size = c.dim(1)
	}
	require(constant(size) > 0, "the pieces cannot have size %v", size)
	drops := size.Is(1) && c.int("keepdims", 1) == 0 // the standard ignores keepdims beside a split, but PyTorch's unbind counts on it
	if _, fixed := x.Dim(axis).Int(); !fixed && size.Is(1) {
		rows := x.MoveAxis(axis, 0)
		if !drops {
			rows = rows.Unsqueeze(axis + 1)
		}
		return c.yields(value{rows: rows, isSequence: true, half: c.half})
	}
	return c.sequence(each(span(0, steps(x.Dim(axis).CeilDiv(size))), func(i int) tensor {
		if drops {
			return x.At(axis, i)
		}
		return x.Slice(axis, size.Times(i), size.Times(i+1))
	}))
}

func concatFromSequence(c *call) tensor {
	c.needs("axis")
	v, axis := c.sequenceInput(), c.int("axis", 0)
	switch {
	case c.flag("new_axis") && !present(v.rows) && len(v.items) > 0:
		return ops.Stack(axis, v.items...)
	case c.flag("new_axis"):
		return c.stackedItems().MoveAxis(0, axis)
	case present(v.rows):
		axis = axisOf(v.rows.Rank()-1, axis)
		return concat(axis, append(slices.Clip(v.items), c.joinedRows(v, axis)))
	}
	require(len(v.items) > 0, "the sequence is empty")
	return concat(axis, v.items)
}
