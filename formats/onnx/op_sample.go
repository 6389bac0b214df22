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
		"AffineGrid": {affineGrid, "theta ^size", "align_corners"},
		"GridSample": {gridSample, "X grid", "align_corners mode=nearest|linear|bilinear|cubic|bicubic padding_mode=zeros|border|reflection"},
		"DeformConv": {deformConv, "X W offset B mask", "kernel_shape strides dilations pads group offset_group"},
		"RoiAlign": {roiAlign, "X rois batch_indices",
			"output_height output_width sampling_ratio spatial_scale mode=avg|max coordinate_transformation_mode=half_pixel|output_half_pixel"},
	})
}

func gridSample(c *call) tensor {
	x, aligned := asFloats(c.image(0)), c.flag("align_corners")
	grid, n := c.ranked(1, x.Rank(), x.Rank()), x.Rank()-2
	require(grid.Dim(-1).Is(n), "the grid %v does not fit %v", grid, x)
	coordinates := each(span(0, n), func(i int) tensor {
		size, at := x.Dim(2+i), grid.At(-1, n-1-i).Flatten(1).Add(1)
		if aligned {
			return at.Mul(0.5).Mul(size.Plus(-1))
		}
		return at.Mul(size).Sub(1).Mul(0.5)
	})
	f, o := resample.Cubic(-0.75), resample.SampleOptions{Batch: 1}
	switch c.string("mode", "linear") {
	case "nearest":
		f = resample.Nearest()
	case "linear", "bilinear":
		f = resample.Linear()
	}
	switch padding := c.string("padding_mode", "zeros"); {
	case padding == "border":
		o.Border = resample.Edge
	case padding == "reflection" && aligned:
		o.Border = resample.Reflect
	case padding == "reflection":
		o.Border = resample.Symmetric
	}
	return resample.Sample(x, 2, f, o, coordinates...).Unflatten(2, grid.Shape()[1:1+n]).Cast(c.in(0).DType())
}

func affineGrid(c *call) tensor {
	theta, size := c.ranked(0, 3, 3), c.sizes(1)
	n := len(size) - 2
	require(n > 0 && theta.Dim(1).Is(n) && theta.Dim(2).Is(n+1), "theta %v does not fit the size %v", theta, size)
	columns := theta.Unsqueeze(span(1, 1+n)...)
	grid := columns.At(-1, n)
	for i, length := range size[2:] {
		at := c.arange(theta.DType(), length).Mul(2)
		if c.flag("align_corners") {
			at = at.Div(length.Plus(-1).Max(one))
		} else {
			at = at.Add(1).Div(length)
		}
		grid = grid.Add(along(at.Sub(1), 1+i, n+2).Mul(columns.At(-1, n-1-i)))
	}
	return grid
}

func deformConv(c *call) tensor {
	x, weight := c.image(0), c.in(1)
	w, groups, batch := c.window(c.kernel(x, weight)), c.countOrOne("offset_group"), x.Dim(0)
	offsets, n, kernel := c.ranked(2, x.Rank(), x.Rank()), len(w.size), shape.Of(w.size...)
	places, samples := offsets.Shape()[2:], batch.Times(groups) // each group of offsets is sampled as an image of its own
	offsets = offsets.Reshape(samples, kernel, n, places)
	coordinates := each(span(0, n), func(i int) tensor {
		inKernel := along(c.arange(x.DType(), kernel[i]).Mul(w.dilation[i]), i, 2*n)
		start := along(c.arange(x.DType(), places[i]).Mul(w.stride[i]).Sub(w.before[i]), n+i, 2*n)
		return offsets.At(1+n, i).Add(inKernel.Add(start)).Flatten(1)
	})
	columns := resample.Sample(x.Unflatten(1, groups, -1).Flatten(0, 1), 2, resample.Linear(), resample.SampleOptions{Batch: 1}, coordinates...)
	if c.given(4) {
		columns = columns.Mul(c.in(4).Reshape(samples, 1, columns.Dim(2)))
	}
	columns = columns.Reshape(batch, x.Dim(1).Mul(kernel.Size()), places.Size())
	y := nn.Conv(columns, weight.Flatten(1).Unsqueeze(-1), c.optional(3), nn.ConvOptions{Groups: c.countOrOne("group")})
	return y.Unflatten(2, places)
}

func roiAlign(c *call) tensor {
	x, boxes, ratio := c.ranked(0, 4, 4), c.ranked(1, 2, 2).Mul(c.float("spatial_scale", 1)), c.int("sampling_ratio", 0)
	centred := c.opset >= 16 && c.string("coordinate_transformation_mode", "half_pixel") == "half_pixel"
	bins := shape.Of(c.countOrOne("output_height"), c.countOrOne("output_width"))
	var starts, lengths, samples [2]tensor // in each bin; without a ratio, each box has one for each pixel
	most, taken := shape.Of(ratio, ratio), ops.Full(c.g, graph.Bool, true)
	for i := range 2 {
		starts[i] = boxes.Narrow(1, 1-i, 1)
		if lengths[i] = boxes.Narrow(1, 3-i, 1).Sub(starts[i]); centred {
			starts[i] = starts[i].Sub(0.5)
		} else {
			lengths[i] = lengths[i].Maximum(1)
		}
		if samples[i] = x.Scalar(ratio); ratio <= 0 {
			samples[i] = lengths[i].Div(bins[i]).Ceil().Maximum(0)
			most[i] = samples[i].Max().Maximum(1).Cast(graph.Int64).AsSize()
			taken = taken.And(along(c.arange(x.DType(), most[i]), 3+2*i, 6).Less(along(samples[i], 0, 6)))
		}
	}
	counts := shape.Shape{bins[0].Mul(most[0]), bins[1].Mul(most[1])}
	axes := each(span(0, 2), func(i int) resample.Taps {
		size, some := x.Dim(2+i), samples[i].Maximum(1)
		bin, sample := c.arange(x.DType(), bins[i]).Repeat(0, most[i]), c.arange(x.DType(), most[i]).Tile(bins[i])
		at := bin.Mul(some).Add(sample).Add(0.5).Div(some.Mul(bins[i])).Mul(lengths[i]).Add(starts[i])
		at = at.Unsqueeze(2 - i).Expand(slices.Concat(boxes.Shape()[:1], counts)).Flatten(1)
		t := resample.Linear().Taps(at.Clamp(0, size.Plus(-1))).Within(size, resample.Edge)
		t.Weights = ops.Where(at.Less(-1).Or(at.Greater(size)), 0, t.Weights).Cast(x.DType())
		return t
	})
	combine, none := tensor.Add, 0.0
	largest := c.string("mode", "avg") == "max"
	if largest {
		combine, none = tensor.Maximum, math.Inf(-1)
	}
	images, shares := x.Take(0, c.ranked(2, 1, 1)).Flatten(2), x.Scalar(none)
	for corner := range 4 { // the largest is that of the corners' shares, and not of the samples
		row, column := corner/2, corner%2
		places := axes[0].Places.At(0, row).Cast(graph.Int64).Mul(x.Dim(3)).Add(axes[1].Places.At(0, column).Cast(graph.Int64))
		weights := axes[0].Weights.At(0, row).Mul(axes[1].Weights.At(0, column))
		shares = combine(shares, images.Gather(2, places.Unsqueeze(1)).Mul(weights.Unsqueeze(1)))
	}
	shares = ops.Where(taken, shares.Unflatten(2, bins[0], most[0], bins[1], most[1]), none)
	count := along(samples[0].Mul(samples[1]), 0, 4)
	if largest {
		return ops.Where(count.Greater(0), shares.Max(3, 5), 0)
	}
	return shares.Sum(3, 5).Div(count.Maximum(1))
}
