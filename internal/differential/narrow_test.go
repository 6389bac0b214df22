package differential

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// Random graphs seldom have rows that fill narrow lanes, or windows that are worth separating, so these filters are drawn to suit.
type filter struct {
	sketch
	sizes shape.Shape
}

func oneOf[T any](f filter, options ...T) T { return options[f.IntN(len(options))] }

func (f filter) smallDType() graph.DType {
	return oneOf(f, graph.Uint8, graph.Uint8, graph.Int8, graph.Uint16, graph.Int16)
}

// image is often at the ends of its dtype, where a sum that does not fit would wrap.
func (f filter) image(dtype graph.DType) ops.Tensor {
	usual := oneOf(f, dtype.Lowest(), dtype.Highest(), dtype.Highest())
	if dtype.IsFloat() {
		return f.drawn(dtype, func() graph.Scalar {
			if f.IntN(30) == 0 {
				return dtype.Float(oneOf(f, math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1)))
			}
			return f.small(dtype)()
		}, f.sizes)
	}
	share := oneOf(f, 0, 9)
	return f.drawn(dtype, func() graph.Scalar {
		if f.IntN(10) < share {
			return usual
		}
		return dtype.Int(f.Int64())
	}, f.sizes)
}

// windows keeps the sizes of x, unless it takes strides.
func (f filter) windows(x ops.Tensor, stride int, sides ...int) ops.Tensor {
	first := f.IntN(2)
	for i, side := range sides {
		axis, dilation := (first+i)%2, oneOf(f, 1, 1, 2)
		margin := (side - 1) * dilation
		if f.IntN(3) == 0 && x.Dim(axis).Plus(-1).NonNegative() {
			x = x.PadEdge(axis, margin/2, margin-margin/2)
		} else if f.IntN(2) == 0 && x.Dim(axis).Plus(-1-margin).NonNegative() {
			x = oneOf(f, x.PadReflect, x.PadWrap)(axis, margin/2, margin-margin/2)
		} else {
			x = x.PadWith(axis, margin/2, margin-margin/2, oneOf(f, 0, 1, min(x.DType().Highest().Float64(), math.MaxUint16/2)))
		}
		x = x.Windows(axis, side, stride, dilation)
	}
	return x
}

func (f filter) formula(dtype graph.DType, depth int) ops.Tensor {
	if depth == 0 {
		return f.image(f.smallDType()).Cast(dtype)
	}
	x, other := f.formula(dtype, depth-1), func() ops.Tensor { return f.formula(dtype, f.IntN(depth)) }
	return oneOf(f,
		func() ops.Tensor { return x.Add(other()) },
		func() ops.Tensor { return x.Sub(other()).Abs() },
		func() ops.Tensor { return x.Neg().Maximum(other()) },
		func() ops.Tensor { return x.Minimum(other()).Mul(f.IntN(100)) },
		func() ops.Tensor { return x.Div(1 + f.IntN(30)) },
		func() ops.Tensor { return x.ShiftRight(f.IntN(10)).And(other()) },
		func() ops.Tensor { return x.ShiftLeft(f.IntN(10)) },
		func() ops.Tensor { return ops.Where(x.Less(other()), x, f.IntN(100)) },
		func() ops.Tensor { return x.Cast(f.smallDType()).Cast(dtype) },
		func() ops.Tensor { return f.windows(x, 1, 3).Min(-1) },
		func() ops.Tensor { return f.windows(x, 1, 2, 3).Sum(2, 3).Cast(dtype) },
	)()
}

// inSomeUse puts a step that keeps its operand's shape in a loop, a reduction or a pad, or leaves it alone.
func (f filter) inSomeUse(x ops.Tensor, step func(_, x ops.Tensor) ops.Tensor) ops.Tensor {
	return oneOf(f,
		func() ops.Tensor { return step(x, x) },
		func() ops.Tensor { return ops.For(2, x, step) },
		func() ops.Tensor { return step(x, x).Max(f.IntN(2)) },
		func() ops.Tensor { return step(x, x).Pad(1, 2, 1) },
	)()
}

var filters = []struct {
	name, reaches string
	build         func(f filter) ops.Tensor
}{
	{"a formula", "narrow", func(f filter) ops.Tensor {
		return f.formula(oneOf(f, f.smallDType(), graph.Int32, graph.Int64), 3).Cast(oneOf(f, f.smallDType(), graph.Bool))
	}},
	{"a reduction along rows", "narrow", func(f filter) ops.Tensor {
		x := f.image(f.smallDType())
		return oneOf(f, x.Max, x.Min, x.Sum, x.Mean, x.Greater(125).Any, x.Greater(0).Sum)(oneOf(f, nil, []int{0}, []int{1})...)
	}},
	{"a window along two axes", "narrow", func(f filter) ops.Tensor {
		x := f.windows(f.image(oneOf(f, f.smallDType(), f.smallDType(), f32)), oneOf(f, 1, 1, 2), f.between(3, 7), f.between(3, 12))
		return oneOf(f, x.Max, x.Min, x.Sum, x.Mean)(2, 3)
	}},
	{"a long window", "narrow", func(f filter) ops.Tensor {
		x := f.windows(f.image(oneOf(f, f.smallDType(), f.smallDType(), f32)), 1, f.between(9, 50))
		return oneOf(f, x.Max, x.Min, x.Sum)(2)
	}},
	{"a median", "narrow", func(f filter) ops.Tensor {
		dtype := oneOf(f, graph.Uint8, f.smallDType(), oneOf(f, f32, graph.Float16, graph.Float64, graph.Uint32, graph.Bool))
		step := func(_, x ops.Tensor) ops.Tensor {
			return f.windows(x, 1, f.between(1, 4), f.between(2, 5)).Median(2, 3).Cast(dtype)
		}
		return f.inSomeUse(f.image(dtype), step)
	}},
	{"a sort", "", func(f filter) ops.Tensor {
		return f.inSomeUse(f.image(oneOf(f, f.smallDType(), f32, graph.BFloat16, graph.Int64)), func(_, x ops.Tensor) ops.Tensor {
			x = f.windows(x, 1, f.between(1, 12))
			sorted := oneOf(f, x.Sort, x.SortDescending)(-1)
			return ops.Where(sorted.Less(x), sorted, 0).Max(-1)
		})
	}},
}

func TestFiltersOfSmallIntegers(t *testing.T) {
	for _, kind := range filters {
		t.Run(kind.name, func(t *testing.T) {
			reached := kind.reaches == ""
			for seed := range seeds(t, 6, 10) {
				f := filter{sketch: seededSketch(seed, 3)}
				f.sizes = shape.Of(f.between(2, 5), f.between(64, 140))
				if seed%3 == 2 {
					f.sizes = shape.Shape{rows.Min(shape.Const(2)).Plus(1), rows.Times(19).Plus(f.between(1, 3))}
					f.output(f.input(f32, rows)) // which tells a run the size
				}
				f.output(kind.build(f))
				c := f.evaluated(t)
				for _, target := range targets() {
					require.NoError(t, c.onTarget(target), "seed %d on %s", seed, target)
					reached = reached || slices.Contains(c.Reached, target+" "+kind.reaches)
				}
			}
			assert.True(t, reached)
		})
	}
}

// The sum takes the memory of the sorted elements, so a last vector that overlaps the one before would add twice.
func TestNarrowLanesInPlace(t *testing.T) {
	for _, dtype := range []graph.DType{graph.Uint8, graph.Int16} {
		s := newSketch()
		s.output(s.input(dtype, rows.Times(19).Plus(51)).Sort(0).Add(1).Sort(0), s.input(f32, rows))
		c := s.evaluated(t)
		for _, target := range targets() {
			require.NoError(t, c.onTarget(target), "%s on %s", dtype, target)
		}
	}
}
