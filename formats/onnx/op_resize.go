package onnx

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

func init() {
	register(map[string]operator{
		"Upsample": {resize, "X #scales", "scales mode=nearest|linear|bilinear"},
		"Resize": {resize, "X #roi #scales #sizes", "axes antialias cubic_coeff_a exclude_outside extrapolation_value mode=nearest|linear|cubic " +
			"keep_aspect_ratio_policy=stretch|not_larger|not_smaller nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil " +
			"coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize"},
	})
}

// A stretch resizes one axis.
type stretch struct {
	axis       int
	from, to   shape.Dim
	scale      float64 // 0 if it is exactly to/from
	start, end float64 // of the region to crop, as shares of the axis
}

func (s stretch) factor() float64 {
	if s.scale != 0 {
		return s.scale
	}
	return float64(constant(s.to)) / float64(constant(s.from))
}

// isOldResize reports whether the node comes from before there was a choice of coordinates.
func (c *call) isOldResize() bool { return c.opset < 11 || c.node.Op.Name == "Upsample" }

func (c *call) coordinateMode() string {
	if c.isOldResize() {
		return c.string("coordinate_transformation_mode", "asymmetric")
	}
	return c.string("coordinate_transformation_mode", "half_pixel")
}

// reals returns an input's constant elements. An empty input counts as left out.
func (c *call) reals(i int) []float64 {
	if !c.given(i) {
		return nil
	}
	return each(c.known.all(c.in(i)), number.float)
}

func (c *call) stretches(x tensor) []stretch {
	all := each(axesOf(x.Rank(), c.list("axes", 4)), func(axis int) stretch { return stretch{axis: axis, from: x.Dim(axis), end: 1} })
	scales, sizes := c.reals(2), c.list("sizes", 3)
	if c.isOldResize() {
		scales = append(c.floats("scales"), c.reals(1)...)
	}
	require(min(len(scales), len(sizes)) == 0 && len(scales)+len(sizes) == len(all), "%v needs %d scales or %[2]d sizes, not %v and %v", x, len(all), scales, sizes)
	if c.coordinateMode() == "tf_crop_and_resize" {
		roi := c.reals(1)
		require(len(roi) == 2*len(all), "roi %v needs two values for each of %d axes", roi, len(all))
		for i := range all {
			all[i].start, all[i].end = roi[i], roi[len(all)+i]
		}
	}
	for i, scale := range scales {
		s := &all[i]
		require(scale > 0 && scale < math.MaxInt32, "cannot resize by %v", scale)
		size := c.known.apply(graph.Mul, graph.Float32, whole(graph.Float32, s.from), number{scalar: graph.Float32.Float(scale)})
		if s.to, s.scale = c.known.apply(graph.Floor, graph.Float32, size).dim(), scale; scale == math.Trunc(scale) {
			s.scale = 0
		}
	}
	for i, size := range sizes {
		all[i].to = size
	}
	if policy := c.string("keep_aspect_ratio_policy", "stretch"); policy != "stretch" && len(sizes) > 0 {
		scale := slices.Min(each(all, stretch.factor))
		if policy == "not_smaller" {
			scale = slices.Max(each(all, stretch.factor))
		}
		for i, s := range all {
			all[i].to, all[i].scale = number{scalar: graph.Float64.Float(scale*float64(constant(s.from)) + 0.5)}.dim(), scale
		}
	}
	return slices.DeleteFunc(all, func(s stretch) bool {
		return s.to == s.from && (s.scale == 0 || s.scale == 1) && s.start == 0 && s.end == 1
	})
}

func resize(c *call) tensor {
	x, mode := c.in(0), c.string("mode", "nearest")
	all, y := c.stretches(x), x
	if mode != "nearest" {
		y = floats(x)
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
			places := along(snapped(c.sourcePlaces(s)), s.axis, x.Rank())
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

// sourcePlaces returns the float64 place in the input of each element of the result.
func (c *call) sourcePlaces(s stretch) tensor {
	i, last := c.arange(graph.Float64, s.to), s.from.Plus(-1)
	length := i.Scalar(s.to) // before it is rounded
	if s.scale != 0 {
		length = i.Scalar(s.from).Mul(s.scale)
	}
	step := i.Scalar(s.from).Div(length)
	centres := i.Add(0.5).Mul(step).Sub(0.5)
	switch c.coordinateMode() {
	case "asymmetric":
		return i.Mul(step)
	case "tf_half_pixel_for_nn":
		return i.Add(0.5).Mul(step)
	case "pytorch_half_pixel":
		return ops.Where(i.Scalar(s.to).Greater(1), centres, 0)
	case "half_pixel_symmetric":
		return centres.Add(length.Sub(s.to).Mul(step).Div(2))
	case "align_corners":
		return ops.Where(length.Greater(1), i.Mul(last).Div(length.Sub(1)), 0)
	case "tf_crop_and_resize":
		share := ops.Where(length.Greater(1), i.Div(length.Sub(1)), 0.5)
		return share.Mul(s.end - s.start).Add(s.start).Mul(last)
	}
	return centres
}

// snapped keeps a rounding error from moving a place that is whole, or a half, to the wrong side.
func snapped(places tensor) tensor { return places.Mul(1 << 20).Round().Div(1 << 20) }

// wholeFactor returns the integer by which s enlarges, or 0.
func (s stretch) wholeFactor() int {
	factor, _ := s.to.Div(s.from).Int()
	if s.scale != 0 || s.from.Times(factor) != s.to {
		return 0
	}
	return factor
}

// centresCells reports whether the coordinates make the outer edges of the input and the result coincide.
func (c *call) centresCells(s stretch) bool {
	mode := c.coordinateMode()
	return s.scale == 0 && (mode == "half_pixel" || mode == "half_pixel_symmetric" || mode == "pytorch_half_pixel" && s.wholeFactor() > 1)
}

func (c *call) nearest(x tensor, s stretch) tensor {
	rounding := c.string("nearest_mode", "round_prefer_floor")
	if c.isOldResize() {
		if rounding = "floor"; s.scale != 0 && s.scale < 1 {
			rounding = "ceil"
		}
	}
	halves := rounding != "floor" && rounding != "ceil"
	if s.wholeFactor() > 0 && (rounding == "floor" && c.coordinateMode() == "asymmetric" || halves && c.centresCells(s)) {
		return x.Repeat(s.axis, s.wholeFactor())
	}
	places := snapped(c.sourcePlaces(s))
	switch rounding {
	case "floor":
		places = places.Floor()
	case "ceil":
		places = places.Ceil()
	case "round_prefer_floor":
		places = places.Sub(0.5).Ceil()
	default:
		places = places.Add(0.5).Floor()
	}
	return x.Take(s.axis, places.Cast(graph.Int32).Clamp(0, s.from.Plus(-1)))
}

func (c *call) interpolated(x tensor, s stretch, cubic bool) tensor {
	if !cubic && s.axis >= 2 && s.wholeFactor() > 0 && c.centresCells(s) { // which nn does with views alone
		return nn.UpsampleLinear(x, x.Shape().With(s.axis, s.to)[2:])
	}
	f := linearFilter
	if cubic {
		f = cubicFilter(c.float("cubic_coeff_a", -0.75))
	}
	if c.flag("antialias") && s.factor() < 1 && !s.to.Is(0) {
		f = f.widened(s.factor())
	}
	t := f.taps(c.sourcePlaces(s))
	if c.flag("exclude_outside") {
		t = t.zeroOutside(s.from)
	}
	if c.flag("exclude_outside") || c.flag("antialias") {
		t.weights = t.weights.Div(t.weights.Sum(-1, ops.KeepDims))
	}
	weights := t.weights.Cast(x.DType()).Unsqueeze(span(2, x.Rank()+1-s.axis)...)
	return x.Take(s.axis, t.clamped(s.from).places).Mul(weights).Sum(s.axis + 1)
}
