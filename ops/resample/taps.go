package resample

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// A Filter weighs an element by its distance from the place that is sampled. One with no Weight is Nearest.
type Filter struct {
	Radius shape.Dim                            // the distance at which the weight has fallen to 0
	Weight func(distance ops.Tensor) ops.Tensor // is given distances from 0 to the radius
}

var one = shape.Const(1)

// Nearest takes the nearest element as it is.
func Nearest() Filter { return Filter{} }

// Linear interpolates between the two elements on either side.
func Linear() Filter {
	return Filter{one, func(d ops.Tensor) ops.Tensor { return d.Scalar(1).Sub(d) }}
}

// Cubic is Keys's cubic convolution, whose slope at a distance of 1 is a. Pillow takes -0.5, as does
// PyTorch when it antialiases. Otherwise PyTorch, OpenCV and ONNX take -0.75.
func Cubic(a float64) Filter {
	return Filter{shape.Const(2), func(d ops.Tensor) ops.Tensor {
		near, far := d.Mul(a+2).Sub(a+3).Mul(d).Mul(d).Add(1), d.Sub(5).Mul(d).Add(8).Mul(d).Sub(4).Mul(a)
		return ops.Where(d.LessEqual(1), near, far)
	}}
}

func (f Filter) isNearest() bool { return f.Weight == nil }

// Widened returns the filter that does not alias when an axis shrinks by a scale below 1. It needs the new radius, rounded up.
// Nearest stays as it is.
func (f Filter) Widened(scale ops.Tensor, radius shape.Dim) Filter {
	if f.isNearest() {
		return f
	}
	return Filter{radius, func(d ops.Tensor) ops.Tensor {
		return f.Weight(d.Mul(scale.Cast(d.DType())).Minimum(f.Radius))
	}}
}

// Taps are elements of one axis, and their weights in some samples.
type Taps struct{ Places, Weights ops.Tensor }

// Taps returns the taps of samples at some coordinates, along a new first axis. The coordinates
// are floats, and element i lies at i. The places may be outside the axis, until Within settles that.
func (f Filter) Taps(at ops.Tensor) Taps {
	if !at.DType().IsFloat() {
		at = at.Errorf("the coordinates %v are not floats", at)
	}
	if f.isNearest() {
		return Taps{at.Round().Cast(graph.Int32).Unsqueeze(0), at.FullLike(1).Unsqueeze(0)}
	}
	return f.around(at.Floor(), at)
}

// around is Taps, given the whole numbers at or below the coordinates.
func (f Filter) around(below, at ops.Tensor) Taps {
	offsets := ops.Arange(at.Graph(), at.DType(), one.Sub(f.Radius), one.Add(f.Radius)).Reshape(-1, compose.Ones(at.Rank()))
	return Taps{below.Add(offsets).Cast(graph.Int32), f.weigh(offsets, at.Sub(below))}
}

// weigh returns the weight of the element at some offset from the one below a coordinate. Its distance
// has no absolute value in it, so that a whole coordinate has the gradient of the cell after it.
func (f Filter) weigh(offset, fraction ops.Tensor) ops.Tensor {
	return f.Weight(ops.Where(offset.Greater(0), offset.Sub(fraction), fraction.Sub(offset)))
}

// A Border says what lies beyond the ends of an axis.
type Border uint8

// The borders, with what they put before the elements a b c.
const (
	Zeros     Border = iota // 0 0
	Edge                    // a a
	Reflect                 // c b
	Symmetric               // b a
)

// Inside returns the places within an axis that stand for some integers. Zeros gives those of Edge.
func (b Border) Inside(places ops.Tensor, size shape.Dim) ops.Tensor {
	period, mirror := size.Times(2), size.Times(2).Plus(-1)
	switch b {
	case Zeros, Edge:
		return clamped(places, size)
	case Reflect:
		period, mirror = period.Plus(-2).Max(one), period.Plus(-2)
	case Symmetric:
	default:
		return places.Errorf("there is no border %d", b)
	}
	places = places.Mod(period)
	return places.Minimum(places.Scalar(mirror).Sub(places))
}

// Within returns taps that all lie in an axis of some size.
func (t Taps) Within(size shape.Dim, b Border) Taps {
	inside := b.Inside(t.Places, size)
	if b == Zeros {
		t.Weights = ops.Where(inside.Equal(t.Places), t.Weights, 0)
	}
	return Taps{inside, t.Weights}
}

// Normalized returns taps whose weights add up to 1 in each sample.
func (t Taps) Normalized() Taps { return Taps{t.Places, t.Weights.Div(t.Weights.Sum(0, ops.KeepDims))} }

// Along returns the samples along one axis of x, which is of floats. The taps are [taps, samples].
func (t Taps) Along(x ops.Tensor, axis int) ops.Tensor {
	if axis < 0 {
		axis += x.Rank()
	}
	weights := t.Weights.Cast(x.DType()).Reshape(t.Weights.Shape(), compose.Ones(x.Rank()-1-axis))
	return x.Take(axis, t.Places).Mul(weights).Sum(axis)
}

// clamped is written so that the compiler sees that no index can be out of range, and checks none.
func clamped(places ops.Tensor, size shape.Dim) ops.Tensor {
	return places.Minimum(size.Plus(-1)).Maximum(0)
}
