package semantics

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

type accumulator struct {
	ops.Accumulator
	name    string
	initial float64
	step    func(dst, src float64) float64
}

var accumulators = []accumulator{
	{ops.Add, "Add", 0, func(dst, src float64) float64 { return dst + src }},
	{ops.Sub, "Sub", 0, func(dst, src float64) float64 { return dst - src }},
	{ops.Mul, "Mul", 1, func(dst, src float64) float64 { return dst * src }},
	{ops.Max, "Max", -inf, func(dst, src float64) float64 { return max(dst, src) }},
	{ops.Min, "Min", inf, func(dst, src float64) float64 { return min(dst, src) }},
	{ops.Copy, "Copy", 0, func(_, src float64) float64 { return src }},
	{ops.Eq, "Eq", 0, func(dst, src float64) float64 {
		if dst == src {
			return 1
		}
		return 0
	}},
}

// sample returns values on which the accumulator is exact in any order, and seldom trivial.
func (a accumulator) sample(random *rand.Rand, sizes []int) table {
	n := len(filled(0, sizes...).values)
	return tabulate(sizes, func([]int) float64 {
		switch rare := random.IntN(n) < 20; {
		case a.Accumulator == ops.Mul && rare:
			return 2
		case a.Accumulator == ops.Mul:
			return float64(2*random.IntN(2) - 1)
		case a.Accumulator == ops.Eq && !rare:
			return float64(random.IntN(2))
		case a.Accumulator == ops.Eq:
			return float64(random.IntN(5) / 2)
		case rare:
			return float64(random.IntN(201) - 100)
		}
		return float64(random.IntN(9) - 4)
	})
}

// expectBothDirections reduces and broadcasts over the axes in a bit set, from the initial value and from a tensor.
func (a accumulator) expectBothDirections(tr *trial, sizes []int, set int) {
	kept := func(list []int) (rest []int) {
		for axis, n := range list {
			if set>>axis&1 == 0 {
				rest = append(rest, n)
			}
		}
		return rest
	}
	var axes []int
	for axis := range sizes {
		if set>>axis&1 != 0 && axis == len(sizes)-1 {
			axes = append(axes, -1)
		} else if set>>axis&1 != 0 {
			axes = append(axes, axis)
		}
	}
	random := rand.New(rand.NewPCG(uint64(set), 0))
	large, small := a.sample(random, sizes), a.sample(random, kept(sizes))
	reduced := func(start table) table {
		dst := tabulate(start.sizes, func(i []int) float64 { return start.at(i...) })
		tabulate(sizes, func(i []int) float64 {
			at := &dst.values[place(dst.sizes, kept(i))]
			*at = a.step(*at, large.at(i...))
			return 0
		})
		return dst
	}
	broadcast := func(start table) table {
		return tabulate(sizes, func(i []int) float64 { return a.step(start.at(i...), small.at(kept(i)...)) })
	}
	x, y := tr.given(large), tr.given(small)
	tr.expect(x.Reduce(a.Accumulator, axes...), reduced(filled(a.initial, small.sizes...)))
	tr.expect(x.ReduceInto(y, a.Accumulator, axes...), reduced(small))
	tr.expect(y.Broadcast(a.Accumulator, shape.Of(sizes...), axes...), broadcast(filled(a.initial, sizes...)))
	tr.expect(y.BroadcastInto(x, a.Accumulator, axes...), broadcast(large))
}

func TestAccumulatorsOverEverySubsetOfAxes(t *testing.T) {
	shapes := [][]int{{}, {3}, {2, 3}, {2, 0}, {37, 19}, {2, 3, 4}}
	if !testing.Short() {
		shapes = append(shapes, []int{0}, []int{70}, []int{5, 33, 3}, []int{3, 2, 2, 17}, []int{257, 131})
	}
	for _, a := range accumulators {
		for _, sizes := range shapes {
			check(t, fmt.Sprint(a.name, sizes), func(tr *trial) {
				for set := range 1 << len(sizes) {
					a.expectBothDirections(tr, sizes, set)
				}
			})
		}
	}
}

func TestBroadcastThenReduce(t *testing.T) {
	checkBatches(t, "copy and add", func(b batch) {
		spread := b.given(vector(4, 7)).Broadcast(ops.Copy, shape.Of(b.sizes(2, 3)...), b.axis(1))
		b.expect(spread, vector(4, 4, 4, 7, 7, 7).as(2, 3))
		b.expect(spread.ReduceInto(b.given(vector(1, -1)), ops.Add, b.axis(1)), vector(13, 20))
	})
	checkBatches(t, "the mask of a maximum", func(b batch) {
		x := b.given(vector(3, 8, 8, 1))
		b.expect(x.Reduce(ops.Max, b.axis(0)).BroadcastInto(x, ops.Eq, b.axis(0)), vector(0, 1, 1, 0))
	})
}
