package onnx

import (
	"errors"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// A loop's primitive carries fixed shapes. So a tensor that a step resizes is carried in a larger buffer, beside its size.
// No formula says how large that must be. The steps are tried with ever larger buffers until all fit, and are then taken once more.

// A tensorAxis is an axis of one tensor in a list.
type tensorAxis struct{ tensor, axis int }

// A resizing lists the axes whose size a step may change.
type resizing []tensorAxis

func (resizing) Error() string { return "a step changes the size of what it carries" }

// isRenaming reports whether a size is most likely the one that a step was given, which the model calls by two names.
func isRenaming(given, got shape.Dim) bool {
	_, fixed := given.Int()
	atom, ok := got.Atom()
	return !fixed && ok && (atom.Kind == shape.Symbol || atom.Kind == shape.Stretched) && len(shape.MeasuredIn(got)) == 0
}

// repeatResizing makes a loop whose steps may change any size. It finds out which they do.
func (r repetition) repeatResizing() (outputs []value) {
	r.trustsRenaming = true
	var axes resizing
	for {
		failure := r.try(func() {
			if axes == nil {
				outputs = r.repeat()
			} else {
				outputs = r.buffered(axes)
			}
		})
		if failure == nil {
			return outputs
		}
		more, found := errors.AsType[resizing](failure)
		if !found || len(r.over) > 0 || slices.Contains(axes, more[0]) {
			r.raise(failure)
		}
		axes = append(axes, more...)
	}
}

func (r repetition) buffered(axes resizing) []value {
	draws, yes := r.draws, ops.Full(r.g, graph.Bool, true)
	search := ops.Loop{Carried: append([]tensor{yes, ops.Zeros(r.g, graph.Int64)}, r.sizesOn(axes, flattened(r.carried))...), While: true}
	found, _ := search.Run(func(carried, _ []tensor) (next, _ []tensor) {
		r.guarded(func() {
			last, steps := r.inBuffers(axes, carried[2:]).while()
			next = []tensor{yes.Not(), steps}
			for j, size := range flattened(last[len(r.carried):]) {
				overflows := size.Greater(carried[2+j])
				next[0] = next[0].Or(overflows)
				next = append(next, ops.Where(overflows, size.Mul(2), carried[2+j]))
			}
		})
		return next, nil
	})
	r.check()
	r.draws = draws
	outputs, n := r.inBuffers(axes, found[2:]).counted(found[1].AsSize(), false), len(r.carried)
	return append(r.outOfBuffers(axes, outputs[:n+len(axes)]), outputs[n+len(axes):]...)
}

func (c *call) sizesOn(axes resizing, tensors []tensor) []tensor {
	return each(axes, func(a tensorAxis) tensor { return ops.Full(c.g, graph.Int64, tensors[a.tensor].Dim(a.axis)) })
}

// inBuffers returns r with some axes padded to their capacities, and their sizes carried last. It ends at a step that overflows one.
func (r repetition) inBuffers(axes resizing, capacities []tensor) repetition {
	room := each(capacities, tensor.AsSize)
	pack := func(values []value) (packed []value, fits tensor) {
		tensors, fits := flattened(values), ops.Full(r.g, graph.Bool, true)
		sizes := r.sizesOn(axes, tensors)
		for j, a := range axes {
			tensors[a.tensor] = paddedOrCut(tensors[a.tensor], a.axis, room[j])
			fits = fits.And(sizes[j].LessEqual(capacities[j]))
		}
		return append(refilled(values, tensors), each(sizes, func(size tensor) value { return value{Tensor: size} })...), fits
	}
	inner := r
	if inner.carried, _ = pack(r.carried); !present(r.condition) {
		inner.condition = ops.Full(r.g, graph.Bool, true)
	}
	inner.step = func(i tensor, carried, _ []value) (tensor, []value, []value) {
		condition, next, rows := r.step(i, r.outOfBuffers(axes, carried), nil)
		requireKinds(next, r.carried)
		packed, fits := pack(next)
		if present(r.condition) {
			fits = fits.And(condition)
		}
		return fits, packed, rows
	}
	return inner
}

func (r repetition) outOfBuffers(axes resizing, packed []value) []value {
	values, sizes := packed[:len(r.carried)], packed[len(r.carried):]
	tensors := flattened(values)
	for j, a := range axes {
		tensors[a.tensor] = tensors[a.tensor].Narrow(a.axis, 0, sizes[j].AsSize())
	}
	return refilled(values, tensors)
}
