package onnx

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/ops/resample"
	"github.com/weft-tensor/weft/shape"
)

func init() {
	register(map[string]operator{
		"Upsample": {resize, "X ^scales", "scales mode=nearest|linear|bilinear"},
		"Resize": {resize, "X #roi ^scales ^sizes", "axes antialias cubic_coeff_a exclude_outside extrapolation_value mode=nearest|linear|cubic " +
			"keep_aspect_ratio_policy=stretch|not_larger|not_smaller nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil " +
			"coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize"},
	})
}

// A stretch resizes one axis.
type stretch struct {
	axis       int
	from, to   shape.Dim
	scale      tensor  // one float32, which may depend on sizes
	exact      bool    // the scale is to/from, with nothing cut off
	start, end float64 // of the region to crop, as shares of the axis
}

// isOldResize reports whether the node comes from before there was a choice of coordinates.
func (c *call) isOldResize() bool { return c.opset < 11 || c.node.Op.Name == "Upsample" }

func (c *call) coordinateMode() string {
	if c.isOldResize() {
		return c.string("coordinate_transformation_mode", "asymmetric")
	}
	return c.string("coordinate_transformation_mode", "half_pixel")
}

// scales returns an attribute's or an input's scales as a vector, which is empty if there are none.
func (c *call) scales() tensor {
	input := 2
	if c.isOldResize() {
		input = 1
	}
	if c.given(input) {
		return c.in(input).Cast(graph.Float32).Flatten()
	}
	return ops.Const(c.g, c.floats("scales"), len(c.floats("scales"))).Cast(graph.Float32)
}

func (c *call) stretches(x tensor) []stretch {
	all := each(axesOf(x.Rank(), c.list("axes", 4)), func(axis int) stretch { return stretch{axis: axis, from: x.Dim(axis), end: 1} })
	scales, sizes := c.scales(), each(c.amountList("sizes", 3), amount.size)
	factors := c.amounts(scales)
	require(min(len(factors), len(sizes)) == 0 && len(factors)+len(sizes) == len(all),
		"%v needs %d scales or %[2]d sizes, not %d scales and the sizes %v", x, len(all), len(factors), sizes)
	if c.coordinateMode() == "tf_crop_and_resize" {
		roi := each(c.known.all(c.in(1)), number.float)
		require(len(roi) == 2*len(all), "roi %v needs two values for each of %d axes", roi, len(all))
		for i := range all {
			all[i].start, all[i].end = roi[i], roi[len(all)+i]
		}
	}
	for i, factor := range factors {
		s := &all[i]
		require(!factor.isKnown() || factor.symbolic || factor.float() > 0 && factor.float() < math.MaxInt32, "cannot resize by %v", factor.scalar)
		if s.scale, s.exact = c.folded(scales.At(0, i)), factor.isKnown() && factor.isWhole(); s.exact {
			s.to = s.from.Mul(factor.dim())
		} else {
			s.to = c.sizeFrom(s.scale.Mul(s.from))
		}
	}
	for i, size := range sizes {
		s := &all[i]
		s.to, s.scale, s.exact = size, ops.Full(c.g, graph.Float32, size).Div(s.from), true
	}
	if policy := c.string("keep_aspect_ratio_policy", "stretch"); policy != "stretch" && len(sizes) > 0 {
		ratios := ops.Stack(0, each(all, func(s stretch) tensor { return s.scale })...)
		scale := ratios.Min()
		if policy == "not_smaller" {
			scale = ratios.Max()
		}
		for i, s := range all {
			all[i].to, all[i].scale, all[i].exact = c.sizeFrom(scale.Mul(s.from).Cast(graph.Float64).Add(0.5)), scale, false
		}
	}
	return slices.DeleteFunc(all, func(s stretch) bool { return s.to == s.from && s.exact && s.start == 0 && s.end == 1 })
}

func resize(c *call) tensor {
	x, mode := c.in(0), c.string("mode", "nearest")
	all, y := c.stretches(x), x
	if mode != "nearest" {
		y = asFloats(x)
	}
	for _, s := range all {
		if mode == "nearest" {
			y = c.nearest(y, s)
		} else {
			y = c.interpolated(y, s, mode == "cubic")
		}
	}
	for _, s := range all {
		if c.coordinateMode() == "tf_crop_and_resize" {
			places := along(c.sourcePlaces(s, graph.Float32), s.axis, x.Rank())
			y = ops.Where(places.Less(0).Or(places.Greater(s.from.Plus(-1))), c.float("extrapolation_value", 0), y)
		}
	}
	return roundedTo(y, x.DType())
}

func roundedTo(x tensor, dtype graph.DType) tensor {
	if dtype.IsInteger() {
		x = x.Round()
	}
	return x.Cast(dtype)
}

// sourcePlaces returns the place in the input of each element of the result. A model's maker saw them
// rounded to float32 at these same steps, without which a scale of 1/3 would miss each whole place.
func (c *call) sourcePlaces(s stretch, dtype graph.DType) tensor {
	i, scale, last, gaps := c.arange(dtype, s.to), s.scale.Cast(dtype), s.from.Plus(-1), s.to.Plus(-1).Max(one)
	if s.exact && dtype == graph.Float64 {
		scale = i.Scalar(s.to).Div(s.from)
	}
	several, centres := i.Scalar(s.to).Greater(1), i.Add(0.5).Div(scale)
	switch c.coordinateMode() {
	case "asymmetric":
		return i.Div(scale)
	case "tf_half_pixel_for_nn":
		return ops.Where(scale.Equal(1), i, centres)
	case "pytorch_half_pixel":
		return ops.Where(several, centres.Sub(0.5), 0)
	case "half_pixel_symmetric":
		cut := i.Scalar(1).Sub(i.Scalar(s.to).Div(scale.Mul(s.from)))
		if !s.exact {
			centres = centres.Add(cut.Mul(s.from).Div(2))
		}
	case "align_corners":
		return i.Mul(last).Div(gaps)
	case "tf_crop_and_resize":
		spread := i.Mul(s.end - s.start).Mul(last).Div(gaps).Add(i.Scalar(s.start).Mul(last))
		return ops.Where(several, spread, i.Scalar((s.start+s.end)/2).Mul(last))
	}
	return centres.Sub(0.5)
}

// wholeFactor returns the integer by which s enlarges, or 0.
func (s stretch) wholeFactor() int {
	factor, _ := s.to.Div(s.from).Int()
	if !s.exact || s.from.Times(factor) != s.to {
		return 0
	}
	return factor
}

// centresCells reports whether the coordinates make the outer edges of the input and the result coincide.
func (c *call) centresCells(s stretch) bool {
	mode := c.coordinateMode()
	return s.exact && (mode == "half_pixel" || mode == "half_pixel_symmetric" || mode == "pytorch_half_pixel" && s.wholeFactor() > 1)
}

func (c *call) nearest(x tensor, s stretch) tensor {
	const tie = 1e-6 // a place this near a half counts as that half, since float32 can miss it
	rounding := c.string("nearest_mode", "round_prefer_floor")
	if c.isOldResize() {
		rounding = "floor"
	}
	halves := rounding != "floor" && rounding != "ceil"
	if s.wholeFactor() > 0 && (rounding == "floor" && c.coordinateMode() == "asymmetric" || halves && c.centresCells(s)) {
		return x.Repeat(s.axis, s.wholeFactor())
	}
	places := c.sourcePlaces(s, graph.Float32)
	below := places.Floor()
	switch fraction := places.Sub(below); {
	case c.isOldResize():
		places = ops.Where(s.scale.Less(1), places.Ceil(), below)
	case rounding == "floor":
		places = below
	case rounding == "ceil":
		places = places.Ceil()
	case rounding == "round_prefer_floor":
		places = below.Add(fraction.Greater(0.5 + tie).Cast(graph.Float32))
	default:
		places = below.Add(fraction.GreaterEqual(0.5 - tie).Cast(graph.Float32))
	}
	return x.Take(s.axis, places.Cast(graph.Int32).Clamp(0, s.from.Plus(-1)))
}

func (c *call) interpolated(x tensor, s stretch, cubic bool) tensor {
	if !cubic && s.axis >= 2 && s.wholeFactor() > 0 && c.centresCells(s) { // which nn does with views alone
		return nn.UpsampleLinear(x, x.Shape().With(s.axis, s.to)[2:])
	}
	f := resample.Linear()
	if cubic {
		f = resample.Cubic(c.float("cubic_coeff_a", -0.75))
	}
	if c.flag("antialias") && !s.to.Is(0) {
		f = c.widened(f, s)
	}
	border := resample.Edge
	if c.flag("exclude_outside") {
		border = resample.Zeros
	}
	t := f.Taps(c.sourcePlaces(s, x.DType())).Within(s.from, border)
	if c.flag("exclude_outside") || c.flag("antialias") {
		t = t.Normalized()
	}
	return t.Along(x, s.axis)
}

// widened returns the filter that does not alias when an axis shrinks.
func (c *call) widened(f resample.Filter, s stretch) resample.Filter {
	scale := ops.Where(s.scale.Greater(0), s.scale.Minimum(1), 1) // an empty axis has no scale
	return f.Widened(scale, c.sizeFrom(scale.Scalar(f.Radius).Div(scale).Ceil()).Max(one))
}
