package onnx

import (
	"slices"

	"github.com/weft-tensor/weft/formats/onnx/internal/pb"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// stackingItems calls repeat with the growing sequences empty in each step, and what a step adds to them among its rows.
func (r repetition) stackingItems(repeat func(repetition) []value) []value {
	plain := r
	plain.carried = slices.Clone(r.carried)
	for _, j := range r.growing {
		plain.carried[j], plain.declared = value{isSequence: true}, append(slices.Clip(plain.declared), pb.Value{})
	}
	plain.step = func(i tensor, carried, elements []value) (tensor, []value, []value) {
		condition, next, rows := r.step(i, carried, elements)
		for _, j := range r.growing {
			rows, next[j] = append(slices.Clip(rows), value{Tensor: next[j].items[0], half: next[j].half}), carried[j]
		}
		return condition, next, rows
	}
	outputs, n := repeat(plain), len(r.carried)+len(r.declared)
	for k, j := range r.growing {
		outputs[j] = value{isSequence: true, items: r.carried[j].tensors(), rows: outputs[n+k].Tensor, ragged: outputs[n+k].ragged, half: outputs[n+k].half}
	}
	return outputs[:n]
}

// onlyAppends reports whether all that a body does with an input is to give it as an output, with one more item at its end.
func onlyAppends(body *pb.Graph, input, output string) bool {
	var users []*pb.Node
	for _, n := range body.Nodes {
		if reads := n.Reads(); slices.Contains(reads, input) || slices.Contains(reads, output) {
			users = append(users, n)
		}
	}
	given := slices.DeleteFunc(pb.Names(body.Outputs), func(name string) bool { return name != input && name != output })
	return len(users) == 1 && len(given) == 1 && users[0].Op.String() == "SequenceInsert" && len(users[0].Inputs) == 2 &&
		users[0].Inputs[0] == input && slices.Equal(users[0].Outputs, []string{output})
}

// A raggedness says that the items in a sequence's rows have been padded on one axis.
type raggedness struct {
	axis    int    // of an item
	lengths tensor // of each item
}

// repeatMeasuring is repeatResizing for steps that compute the sizes of their rows. A first pass stacks only those sizes.
// The first so many rows are the loop's own, and must have one size. The rest are items, which may differ on one axis.
func (r repetition) repeatMeasuring(own int) []value {
	var axes []tensorAxis
	probe, draws := r, r.draws
	probe.step = func(i tensor, carried, elements []value) (condition tensor, next, sizes []value) {
		condition, next, rows := r.step(i, carried, elements)
		axes = nil
		for j, row := range rows {
			for axis, size := range tensorOf(row).Shape() {
				if len(shape.MeasuredIn(size)) > 0 {
					axes, sizes = append(axes, tensorAxis{j, axis}), append(sizes, value{Tensor: ops.Full(r.g, graph.Int64, size)})
				}
			}
		}
		return condition, next, sizes
	}
	lengths, ragged := probe.repeatResizing()[len(r.carried):], map[int]*raggedness{}
	longest := each(lengths, func(v value) shape.Dim { return v.Pad(0, 0, 1).Max().AsSize() })
	for k, a := range axes {
		if a.tensor >= own && ragged[a.tensor] == nil {
			ragged[a.tensor] = &raggedness{a.axis, lengths[k].Tensor}
		}
	}
	even := r
	even.step = func(i tensor, carried, elements []value) (tensor, []value, []value) {
		condition, next, rows := r.step(i, carried, elements)
		for k, a := range axes {
			row := rows[a.tensor].Tensor
			if rag := ragged[a.tensor]; rag != nil && rag.axis == a.axis {
				row = paddedOrCut(row, a.axis, longest[k])
			}
			rows[a.tensor].Tensor = sizedAs(row, row.Shape().With(a.axis, longest[k]), "the steps' rows differ in size")
		}
		return condition, next, rows
	}
	r.draws = draws
	outputs := even.repeatResizing()
	for j, rag := range ragged {
		outputs[len(r.carried)+j].ragged = rag
	}
	return outputs
}

// evenRows returns a sequence's rows, which must not have been padded.
func (v value) evenRows() tensor {
	if v.ragged == nil {
		return v.rows
	}
	size := v.rows.Dim(1 + v.ragged.axis)
	shortest := v.ragged.lengths.Min().Minimum(size).AsSize()
	return v.rows.Require(shape.Condition{A: shortest, B: size}, "the sequence's items differ in size")
}

// joinedRows returns the items in a sequence's rows, joined along an axis of theirs.
func (c *call) joinedRows(v value, axis int) tensor {
	if v.ragged == nil || v.ragged.axis != axis {
		return v.evenRows().MoveAxis(0, axis).Flatten(axis, axis+1)
	}
	within := c.arange(graph.Int64, v.rows.Dim(1+axis)).Less(v.ragged.lengths.Unsqueeze(1))
	return v.rows.MoveAxis(0, axis).Flatten(axis, axis+1).Compress(axis, within.Flatten())
}
