package reference

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/weft-tensor/weft/graph"
)

// longestChain is the most additions that a term of a Reduce may pass through, since long sums are pairwise.
const longestChain = 2048

// An accumulator combines elements, and bounds the result over every order of combining them.
type accumulator struct {
	op    graph.Op
	dtype graph.DType
	total cell // of floats, not yet rounded
	count int

	// Of the finite terms of a float sum or product.
	magnitude float64 // the sum of their absolute values, or the product of those above 1
	shrinkage float64 // the product of the absolute values between 0 and 1
	grain     float64 // the largest power of two that divides them all
	open      bool    // whether the bound of some factor reaches 0
}

func (s *step) accumulator() accumulator {
	op := s.Attrs.Combine
	a := accumulator{op: op, dtype: s.DType, total: cell{bits: op.Identity(s.DType).Bits}, shrinkage: 1, grain: math.Inf(1)}
	if op == graph.Mul {
		a.magnitude = 1
	}
	return a
}

func (a *accumulator) take(c cell) {
	a.count++
	total, term := a.total.float(), c.float()
	switch {
	case a.total.unknown() || c.unknown():
		a.total = a.total.lost()
		return
	case !a.dtype.IsFloat():
		a.total.bits = integerOp(a.op, a.dtype, a.total.bits, c.bits)
		return
	case a.op == graph.Min || a.op == graph.Max:
		a.total = extreme(a.op, total, term).cell()
		return
	case a.op == graph.Add:
		total = number{total.x + term.x, total.bound + term.bound}
	default:
		total = number{total.x * term.x, math.Abs(total.x)*term.bound + (math.Abs(term.x)+term.bound)*total.bound}
		a.open = a.open || term.overlaps(number{})
	}
	if !finite(total.x) {
		total.bound = 0
	}
	a.total = total.cell()
	if size := math.Abs(term.x) + term.bound; finite(size) && size != 0 {
		a.grain = min(a.grain, grainOf(term.x))
		if a.op == graph.Add {
			a.magnitude += size
		} else {
			a.magnitude, a.shrinkage = a.magnitude*max(size, 1), a.shrinkage*min(size, 1)
		}
	}
}

// grainOf returns the value of the lowest bit that is set in x.
func grainOf(x float64) float64 {
	raw := math.Float64bits(math.Abs(x))
	if bits.TrailingZeros64(raw) >= 52 {
		return math.Abs(x)
	}
	return math.Abs(x) - math.Float64frombits(raw&(raw-1))
}

// result bounds the total, if no term passes through more than chain roundings.
func (a *accumulator) result(chain int, liberties liberty) cell {
	if !a.dtype.IsFloat() || a.op == graph.Min || a.op == graph.Max {
		return a.total
	}
	f, total := formatOf(a.dtype), a.total.float()
	size, exact := a.magnitude, a.magnitude*f.epsilon < 2*a.grain
	if a.op == graph.Mul {
		size, exact = math.Abs(total.x)+total.bound, a.magnitude*f.epsilon < 2 && a.grain >= 1
	}
	switch {
	case a.magnitude > f.largest/2 || a.shrinkage < 2*f.normal, // some order leaves the range
		math.IsNaN(total.x) && liberties&infiniteFactor != 0,
		!finite(total.x) && a.open:
		total = total.lost()
	case finite(total.x) && (!exact || total.bound > 0):
		total.bound += float64(min(a.count, chain)+1) * f.ulp(size)
	}
	rounded := f.round(total)
	if a.dtype.Size() == 2 && finite(total.x) && (total.bound > 0 || rounded.x != total.x) {
		// With a factor moved out, the sum and then the product are rounded to 16 bits.
		rounded = f.round(number{total.x, total.bound + (math.Abs(total.x)+total.bound)*halfEpsilon[a.dtype]/2})
	}
	return rounded.cell()
}

var halfEpsilon = map[graph.DType]float64{graph.Float16: 0x1p-10, graph.BFloat16: 0x1p-7}

func (s *step) reduce() {
	x, next := s.args[0], 0
	totals := slices.Repeat([]accumulator{s.accumulator()}, s.out.Len())
	walk(x.Shape, s.out.strides(), 0, func(place int) {
		totals[place].take(x.cells[next])
		next++
	})
	for i := range totals {
		s.out.cells[i] = totals[i].result(longestChain, s.out.liberties)
	}
}

// lineStarts returns the first place of each line of t along an axis.
func (t *Tensor) lineStarts(axis int) (starts []int) {
	others := slices.Clone(t.Shape)
	others[axis] = 1
	walk(others, t.strides(), 0, func(start int) { starts = append(starts, start) })
	return starts
}

// rows visits the places of each line of the result along the node's axis.
func (s *step) rows(visit func(places []int)) {
	axis := s.Attrs.Axis
	places, stride := make([]int, s.out.Shape[axis]), s.out.strides()[axis]
	for _, start := range s.out.lineStarts(axis) {
		for i := range places {
			places[i] = start + i*stride
		}
		visit(places)
	}
}

func (s *step) scan() {
	s.rows(func(places []int) {
		total := s.accumulator()
		for _, place := range places {
			total.take(s.args[0].cells[place])
			s.out.cells[place] = total.result(len(places), s.out.liberties)
		}
	})
}

func (s *step) segments() error {
	x, axis := s.args[0], s.Attrs.Axis
	sizes := slices.Clone(x.Shape)
	sizes[axis] = s.out.Shape[axis] + 1
	bounds := &Tensor{Shape: sizes, cells: s.args[1].broadcast(sizes)}
	terms, results, stride := x.lineStarts(axis), s.out.lineStarts(axis), bounds.strides()[axis]
	for line, first := range bounds.lineStarts(axis) {
		for i := range s.out.Shape[axis] {
			from, to, total := bounds.cells[first+i*stride], bounds.cells[first+(i+1)*stride], s.accumulator()
			if from.bits > to.bits || to.bits > uint64(x.Shape[axis]) {
				return fmt.Errorf("segment %d has bad bounds", i)
			}
			for at := int(from.bits); at < int(to.bits); at++ {
				total.take(x.cells[terms[line]+at*stride])
			}
			result := total.result(longestChain, s.out.liberties)
			if from.unknown() || to.unknown() {
				result = result.lost()
			}
			s.out.cells[results[line]+i*stride] = result
		}
	}
	return nil
}
