package resample

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// SampleOptions adjust Sample.
type SampleOptions struct {
	Border Border

	// Batch counts the first axes of x that are also the first of the coordinates, so that each image has its own.
	Batch int
}

// Sample reads x between its elements. It takes float coordinates for each of some consecutive axes, from axis on. They
// broadcast, and their shape replaces those axes. Element i lies at i, and Nearest rounds a half to the even place.
func Sample(x ops.Tensor, axis int, f Filter, o SampleOptions, coordinates ...ops.Tensor) ops.Tensor {
	axis, ok := firstOf(x, axis, len(coordinates), f)
	if f.isNearest() {
		f = Nearest() // which has one tap, whatever radius was given
	}
	radius, static := f.Radius.Int()
	switch {
	case !ok || o.Batch < 0 || o.Batch > axis:
		return x.Errorf("a batch of %d axes does not lie before axis %d", o.Batch, axis)
	case !static:
		return x.Errorf("the filter's radius, %v, is not a constant", f.Radius)
	}

	// With the border as a pad, a sample's taps lie at fixed distances from its first, and one index finds them all.
	s := sampling{filter: f, taps: max(2*radius, 1), source: x, axis: axis, batch: o.Batch}
	for i, at := range coordinates {
		if at = x.Scalar(at); !at.DType().IsFloat() {
			return x.Errorf("the coordinates %v are not floats", at)
		}
		s.add(axis+i, floats(at), o.Border)
	}
	if x.Err() != nil {
		return x.Errorf("%w", x.Err())
	}
	return rounded(s.gather(), x.DType())
}

// A sampling has a padded source, and where the samples lie along some of its axes.
type sampling struct {
	filter      Filter
	taps        int // along each axis
	source      ops.Tensor
	axis, batch int

	firsts, fractions []ops.Tensor // the place of each sample's first tap, and how far the sample is past the element below it
}

func (s *sampling) add(axis int, at ops.Tensor, b Border) {
	n, margin := s.source.Dim(axis), s.taps // so that all of a sample's taps can be outside
	if s.filter.isNearest() {
		at = at.Round()
	}
	switch b {
	case Zeros:
		s.source = s.source.Pad(axis, margin, margin)
	case Edge:
		s.source = s.source.PadEdge(axis, margin, margin)
	default:
		s.source = s.source.Take(axis, b.Inside(ops.Arange(at.Graph(), graph.Int32, -margin, n.Plus(margin)), n))
		at = b.folded(at, n)
	}
	before := (s.taps - 1) / 2 // taps before the element below
	at = at.Clamp(before-margin, n.Plus(before))
	below := at.Floor()
	s.firsts, s.fractions = append(s.firsts, below.Cast(graph.Int32).Add(margin-before)), append(s.fractions, at.Sub(below))
}

// folded returns the coordinates between a reflecting border's mirrors that stand for some others.
func (b Border) folded(at ops.Tensor, size shape.Dim) ops.Tensor {
	first, span := 0.0, size.Plus(-1)
	if b == Symmetric {
		first, span = -0.5, size
	}
	period := at.Scalar(span.Times(2).Max(one))
	at = at.Sub(first)
	return at.Sub(at.Div(period).Round().Mul(period)).Abs().Add(first)
}

// gather interpolates along the last axis first, and so takes the taps in the order in which they lie.
func (s *sampling) gather() ops.Tensor {
	end := s.axis + len(s.firsts)
	before, sizes, after := s.source.Shape()[:s.axis], s.source.Shape()[s.axis:end], s.source.Shape()[end:]
	dtype := dtypes.Counting(sizes.Size())
	first, last := s.firsts[0].Cast(dtype), shape.Const(s.taps-1) // the first tap's place, and the last one's distance from it
	for i, size := range sizes[1:] {
		first, last = first.Mul(size).Add(s.firsts[1+i].Cast(dtype)), last.Mul(size).Plus(s.taps-1)
	}
	samples, count := first.Shape(), sizes.Size().Sub(last)
	if len(samples) < s.batch {
		return first.Errorf("the coordinates %v have fewer than the %d axes of the batch", samples, s.batch)
	}
	own := samples[s.batch:]
	if len(own) == 0 {
		own = compose.Ones(1)
	}
	spread := func(t ops.Tensor) ops.Tensor {
		return t.Expand(samples).Reshape(samples[:s.batch], compose.Ones(s.axis-s.batch), own, compose.Ones(len(after)))
	}
	flat, places := s.source.Reshape(before, sizes.Size(), compose.Ones(len(own)-1), after), spread(clamped(first, count))

	var along func(i int, distance shape.Dim) ops.Tensor
	along = func(i int, distance shape.Dim) (sum ops.Tensor) {
		if i == len(sizes) {
			return flat.Narrow(s.axis, distance, count).Gather(s.axis, places)
		}
		for k := range s.taps {
			term := along(i+1, distance.Mul(sizes[i]).Plus(k))
			if s.filter.isNearest() {
				return term
			}
			term = floats(term)
			offset := s.fractions[i].Scalar(k + 1 - s.taps/2)
			if term = term.Mul(spread(s.filter.weigh(offset, s.fractions[i]).Cast(term.DType()))); k > 0 {
				term = sum.Add(term)
			}
			sum = term
		}
		return sum
	}
	y := along(0, shape.Const(0))
	return y.Reshape(slices.Concat(y.Shape()[:s.axis], samples[s.batch:], after))
}
