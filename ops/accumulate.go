package ops

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// An Accumulator is a step, dst = f(dst, src), and an initial value for dst. It serves two
// directions: in Reduce dst is the smaller tensor, and in Broadcast the larger. Steps
// are taken in row-major order, and no tensor is changed: the result is a new one.
type Accumulator uint8

// The accumulators.
const (
	Add  Accumulator = iota + 1 // dst + src, from 0
	Sub                         // dst - src, from 0
	Mul                         // dst * src, from 1
	Max                         // the larger, from -Inf or the lowest integer
	Min                         // the smaller, from +Inf or the highest integer
	Copy                        // src, from 0
	Eq                          // 1 if dst == src and otherwise 0, from 0
)

// primitive returns the op that takes one step, or 0 for Copy.
func (a Accumulator) primitive() graph.Op {
	return [...]graph.Op{Add: graph.Add, Sub: graph.Sub, Mul: graph.Mul, Max: graph.Max, Min: graph.Min, Eq: graph.Equal}[a]
}

func (a Accumulator) isArithmetic() bool { return a == Add || a == Sub || a == Mul }

// accepts reports whether t has a value and a is an accumulator.
func (t Tensor) accepts(a Accumulator) bool {
	if a < Add || a > Eq {
		t.Errorf("%d is not an accumulator", a)
	}
	return t.ok()
}

func (t Tensor) initial(a Accumulator) Tensor {
	return t.add(graph.Literal, graph.Attrs{Scalar: a.primitive().Identity(t.DType())})
}

// Reduce accumulates t over exactly the given axes, from the initial value, and drops them
// unless KeepDims is among them. As in Sum, arithmetic on integers and bools has 64 bits.
func (t Tensor) Reduce(a Accumulator, axes ...int) Tensor {
	if !t.accepts(a) {
		return t.none()
	}
	if a.isArithmetic() {
		t = t.Cast(dtypes.Summing(t.DType()))
	}
	r := t.exactly(axes)
	if a == Sub || a == Copy || a == Eq {
		return r.fold(a, t.initial(a), t).reshape(r.result)
	}
	return r.of(t, a.primitive()).reshape(r.result)
}

// ReduceInto is Reduce starting from dst, whose shape is t's without the axes, or with 1 on each.
// The result has dst's shape and dtype. That dtype is t's, or the 64-bit one that Reduce would give.
func (t Tensor) ReduceInto(dst Tensor, a Accumulator, axes ...int) Tensor {
	if dst = t.Scalar(dst); !t.accepts(a) {
		return t.none()
	}
	if a.isArithmetic() && dst.DType() == dtypes.Summing(t.DType()) {
		t = t.Cast(dst.DType())
	}
	r := t.exactly(axes)
	return r.fold(a, dst.alignedWith(t, r), t).reshape(dst.dims())
}

// Broadcast accumulates t into a tensor of a larger shape that holds the initial value.
// The axes are those of the larger shape that t lacks, or has with size 1.
func (t Tensor) Broadcast(a Accumulator, to shape.Shape, axes ...int) Tensor {
	if !t.accepts(a) {
		return t.none()
	}
	return t.BroadcastInto(t.initial(a).expand(slices.Clone(to)), a, axes...)
}

// BroadcastInto is Broadcast starting from dst.
func (t Tensor) BroadcastInto(dst Tensor, a Accumulator, axes ...int) Tensor {
	if dst = t.Scalar(dst); !t.accepts(a) {
		return t.none()
	}
	src := t.alignedWith(dst, dst.exactly(axes))
	if a == Copy {
		return src.expand(dst.dims())
	}
	return dst.binary(a.primitive(), src).Cast(dst.DType())
}

// alignedWith gives the smaller tensor of an accumulation the rank of the larger.
func (t Tensor) alignedWith(larger Tensor, r reduction) Tensor {
	want := r.kept
	if t.Rank() != len(want) {
		want = without(want, r.axes)
	}
	if t.DType() != larger.DType() || !mayEqual(t.dims(), want) {
		return t.Errorf("%v does not match %v without axes %v", t, larger, r.axes)
	}
	for axis, size := range t.dims() {
		t = t.Require(shape.Condition{A: size, B: want[axis]}, "%v does not match %v", t, larger)
	}
	return t.reshape(r.kept)
}

// fold accumulates src into dst, which broadcasts to the kept shape.
func (r reduction) fold(a Accumulator, dst, src Tensor) Tensor {
	var folded Tensor
	switch dtype := src.DType(); {
	case r.count().Is(0):
		return dst.expand(r.kept)
	case a == Copy:
		folded = r.last(src)
	case a == Eq:
		folded = r.equalInTurn(dst, src)
	default:
		combine := a.primitive()
		if a == Sub {
			combine = graph.Add
		}
		return dst.Cast(dtypes.Working(dtype)).binary(a.primitive(), r.of(src.Cast(dtypes.Working(dtype)), combine)).Cast(dtype)
	}
	if r.count().Plus(-1).NonNegative() {
		return folded
	}
	return Choose(src.operand(graph.Int64, r.count()).Equal(0), dst, folded)
}

// last returns the last element over the axes, or 0 where a symbolic size leaves none.
func (r reduction) last(src Tensor) Tensor {
	for _, axis := range r.axes {
		size := src.Dim(axis)
		some := size.Min(one)
		src = src.slice(axis, size.Plus(-1), some, 1).Pad(axis, 0, one.Sub(some))
	}
	return src
}

// equalInTurn folds with Eq, in parallel. After the first step dst is 0 or 1, and from then on
// a 1 keeps it, a 0 flips it, and anything else resets it to 0. The first step is a keep or a
// reset of a 1. So the result follows from the last reset and the number of flips after it.
func (r reduction) equalInTurn(dst, src Tensor) Tensor {
	place := r.places(src.g)
	flips := src.Equal(0)
	resets := Choose(place.Equal(0), dst.NotEqual(src), src.NotEqual(1).And(flips.Not()))
	lastReset := r.of(Choose(resets, place, -1), graph.Max)
	flipped := r.of(flips.And(place.Greater(lastReset.Maximum(0))).Cast(graph.Int32), graph.Add).And(1).Equal(1)
	return lastReset.Less(0).Xor(flipped).Cast(src.DType())
}
