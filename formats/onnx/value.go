package onnx

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/formats/onnx/internal/pb"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

// A value is a tensor, a sequence of tensors, or nothing at all.
type value struct {
	ops.Tensor
	items      []ops.Tensor
	rows       ops.Tensor  // holds further items of a sequence along axis 0, if their number is not constant
	ragged     *raggedness // of the rows
	isSequence bool
	half       graph.DType // the 16-bit type that the model gives it, if it is held in float32
	nibbles    pb.DataType // the 4-bit type that the model gives it, if it is a weight that has been spread to bytes
	coded      *coded      // what it was dequantised from, if that is bytes
}

func (v value) given() bool { return v.isSequence || v.isTensor() }

func (v value) isTensor() bool { return present(v.Tensor) }

// present reports whether t is not the zero Tensor, which stands for one that is left out.
func present(t tensor) bool { return t.Graph() != nil }

func tensorOf(v value) tensor {
	require(v.isTensor(), "a sequence or an empty value stands where a tensor must")
	return v.Tensor
}

// tensors returns all that v holds.
func (v value) tensors() []tensor {
	if v.isTensor() {
		return []tensor{v.Tensor}
	}
	if !present(v.rows) {
		return v.items
	}
	if v.ragged != nil {
		unsupported("this use of a sequence whose items' sizes a loop computes")
	}
	return slices.Concat(v.items, each(span(0, steps(v.rows.Dim(0))), func(i int) tensor { return v.rows.At(0, i) }))
}

// flattened returns the tensors of some values, as a loop or a branch passes them on.
func flattened(values []value) []tensor {
	return each(slices.Concat(each(values, value.tensors)...), wide)
}

// refilled undoes flattened: it returns values like the given ones, which hold the first of other tensors.
func refilled(values []value, tensors []tensor) []value {
	return each(values, func(v value) value {
		held := v.tensors()
		own := slices.Clip(tensors[:len(held)])
		if len(held) > 0 && isHalf(held[0].DType()) {
			v.half = held[0].DType()
		}
		if v.coded, tensors = nil, tensors[len(held):]; v.isSequence {
			v.items, v.rows = own, tensor{}
		} else if len(own) > 0 {
			v.Tensor = own[0]
		}
		return v
	})
}

// interchangeable reports whether two values differ at most in their sizes and elements.
func interchangeable(a, b value) bool {
	return a.isSequence == b.isSequence && slices.EqualFunc(a.tensors(), b.tensors(), func(x, y tensor) bool {
		return x.Rank() == y.Rank() && cmp.Or(a.half, x.DType()) == cmp.Or(b.half, y.DType())
	})
}
