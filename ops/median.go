package ops

import (
	"math"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// Median returns the middle element over some axes, or the mean of the two middle ones, as NumPy does.
// It is NaN if any element is. An empty axis is a mistake. Integers are ranked in their own dtype, so
// nothing is computed in float64 if the median of an odd number is cast back.
func (t Tensor) Median(axes ...int) Tensor {
	return t.statistic(axes, func(r reduction, floats Tensor) Tensor { return r.median(t, floats.DType()) })
}

func (r reduction) median(x Tensor, result graph.DType) Tensor {
	const few = 128 // the most elements that a sort ranks without storing them
	if x = r.nonEmpty(x); !x.ok() || len(r.axes) == 0 {
		return x.Cast(result)
	}
	nth := r.bySorting
	if n, constant := r.count().Int(); x.DType().IsInteger() && x.DType().Size() <= 2 && (!constant || n > few) {
		nth = r.byBisecting
	}
	at, two := nth(x), shape.Const(2)
	low := at(r.count().Plus(-1).Div(two)).Cast(result)
	if r.count().Mod(two).Is(1) {
		return low
	}
	high := at(r.count().Div(two)).Cast(result)
	mean := low.Add(high).Mul(0.5)
	if !x.DType().IsFloat() {
		return mean
	}
	return Choose(low.Equal(high), low, mean).WithGradientOf(mean) // the sum of a huge number and itself overflows
}

// A ranking gives the element that would have some place in ascending order, or NaN if any is. It keeps the axes.
type ranking func(place shape.Dim) Tensor

func (r reduction) bySorting(x Tensor) ranking {
	sorted := r.sorted(x.Detach())
	return func(place shape.Dim) Tensor {
		value := sorted.At(-1, place).reshape(r.kept)
		if !x.DType().IsFloat() {
			return value
		}
		last := sorted.At(-1, -1).reshape(r.kept)
		value = Choose(last.IsNaN(), last, value)
		return value.WithGradientOf(r.of(Choose(x.Less(value), math.Inf(1), x), graph.Min)) // which needs no indices
	}
}

// byBisecting settles one bit at a time, by counting the elements below a trial value. It stores none of them.
func (r reduction) byBisecting(x Tensor) ranking {
	d := x.DType()
	return func(place shape.Dim) Tensor {
		value := x.operand(d, int64(d.Lowest().Float64()))
		for bit := 8*d.Size() - 1; bit >= 0; bit-- {
			trial := value.Xor(x.operand(d, 1).ShiftLeft(bit))
			below := r.countBelow(x, trial)
			value = Choose(below.LessEqual(place), trial, value)
		}
		return value
	}
}

// countBelow counts the elements below a limit. A few hundred are counted in parts that each fit a byte, of which a vector holds the most.
func (r reduction) countBelow(x, limit Tensor) Tensor {
	const mostParts = 8
	count := func(x Tensor) Tensor { return r.of(x.Less(limit).Cast(dtypes.Counting(r.count())), graph.Add) }
	axis := r.axes[0]
	sizes, constant := r.block.Ints()
	if all, _ := r.count().Int(); constant && all > math.MaxUint8 && x.DType().Size() == 1 {
		if length := math.MaxUint8 / (all / sizes[axis]); length*mostParts >= sizes[axis] {
			total := count(x.Narrow(axis, 0, length))
			for start := length; start < sizes[axis]; start += length {
				total = total.Add(count(x.Narrow(axis, start, min(length, sizes[axis]-start))))
			}
			return total
		}
	}
	return count(x)
}
