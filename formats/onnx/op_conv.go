package onnx

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

const (
	windowAttributes = "auto_pad=notset|same_upper|same_lower|valid| kernel_shape strides dilations pads"
	convAttributes   = windowAttributes + " group"
)

func init() {
	register(map[string]operator{
		"Conv":              {conv, "X W B", convAttributes},
		"ConvTranspose":     {convTranspose, "X W B", convAttributes + " output_padding output_shape"},
		"MaxPool":           {maxPool, "X", windowAttributes + " ceil_mode storage_order"},
		"AveragePool":       {averagePool, "X", windowAttributes + " ceil_mode count_include_pad"},
		"LpPool":            {lpPool, "X", windowAttributes + " ceil_mode p"},
		"GlobalMaxPool":     {func(c *call) tensor { return c.image(0).Max(spatial(c.in(0))...) }, "X", ""},
		"GlobalAveragePool": {func(c *call) tensor { return c.image(0).Mean(spatial(c.in(0))...) }, "X", ""},
		"GlobalLpPool":      {func(c *call) tensor { return c.lpNorm(c.image(0), spatial(c.in(0))) }, "X", "p"},
		"MaxUnpool":         {maxUnpool, "X I ^output_shape", "kernel_shape strides pads"},
		"Col2Im":            {col2Im, "input ^image_shape #block_shape", "strides dilations pads"},
	})
}

// image returns an input that is [batch, channels, spatial...].
func (c *call) image(i int) tensor { return c.ranked(i, 3, shape.MaxRank) }

func spatial(x tensor) []int { return append(span(2, x.Rank()), ops.KeepDims) }

// A window is how a kernel moves. Each list has a value for each spatial axis.
type window struct {
	size, stride, dilation []int
	before, after          shape.Shape
}

// perAxis returns an attribute that has n values, none below the default.
func (c *call) perAxis(name string, n, least int) []int {
	values := c.ints(name)
	if len(values) == 0 {
		return slices.Repeat([]int{least}, n)
	}
	require(len(values) == n && slices.Min(values) >= least, "%s %v needs %d values of at least %d", name, values, n, least)
	return values
}

// window reads the attributes, but leaves automatic padding at 0. Beside auto_pad, pads count for nothing.
func (c *call) window(size []int) window {
	n := len(size)
	pads := make(shape.Shape, 2*n)
	if mode := c.string("auto_pad", ""); mode == "" || mode == "notset" {
		pads = shape.Of(c.perAxis("pads", 2*n, 0)...)
	}
	return window{size, c.perAxis("strides", n, 1), c.perAxis("dilations", n, 1), pads[:n], pads[n:]}
}

func (c *call) keepsSize() bool {
	return slices.Contains([]string{"same_upper", "same_lower"}, c.string("auto_pad", ""))
}

// share divides an axis's padding between its ends.
func (c *call) share(w window, i int, total shape.Dim) {
	half := total.Div(shape.Const(2))
	if w.before[i], w.after[i] = total.Sub(half), half; c.string("auto_pad", "") == "same_upper" {
		w.before[i], w.after[i] = w.after[i], w.before[i]
	}
}

// reach returns how many places some windows cover together.
func (w window) reach(i int, windows shape.Dim) shape.Dim {
	return windows.Plus(-1).Times(w.stride[i]).Add(shape.Const(w.size[i] - 1).Times(w.dilation[i])).Plus(1)
}

// sliding is window with the automatic padding worked out for x.
func (c *call) sliding(x tensor, size []int) window {
	w := c.window(size)
	for i, n := range x.Shape()[2:] {
		if c.keepsSize() {
			c.share(w, i, w.reach(i, n.CeilDiv(shape.Const(w.stride[i]))).Sub(n).Max(zero))
		}
	}
	return w
}

// pad adds w's padding to x. Automatic padding of a symbolic size is also cut to what the
// windows reach, so that their number comes out as the plain size/stride, rounded up.
func (c *call) pad(x tensor, w window, fill any) tensor {
	for i, n := range x.Shape()[2:] {
		x = x.PadWith(2+i, w.before[i], w.after[i], fill)
		if _, fixed := w.before[i].Add(w.after[i]).Int(); !fixed {
			x = x.Narrow(2+i, 0, w.reach(i, n.CeilDiv(shape.Const(w.stride[i]))))
		}
	}
	return x
}

// patches returns [batch, channels, places..., window...], padded as far as the given numbers of places need.
func (w window) patches(x tensor, places shape.Shape, fill any) tensor {
	for i, count := range places {
		after := w.reach(i, count).Sub(w.before[i]).Sub(x.Dim(2 + i)).Max(zero)
		x = x.PadWith(2+i, w.before[i], after, fill).Windows(2+i, w.size[i], w.stride[i], w.dilation[i]).Narrow(2+i, 0, count)
	}
	return x
}

// kernel returns a weight's spatial sizes.
func (c *call) kernel(x, weight tensor) []int {
	require(weight.Rank() == x.Rank() && x.Rank() > 2, "the weight %v does not fit the input %v", weight, x)
	size := constants(weight.Shape()[2:])
	require(!c.has("kernel_shape") || slices.Equal(c.ints("kernel_shape"), size), "kernel_shape %v is not that of the weight %v", c.ints("kernel_shape"), weight)
	return size
}

// padded returns a convolution's input with its padding, which may be symbolic, and the options that are left.
func (c *call) padded(x, weight, fill tensor) (tensor, nn.ConvOptions) {
	w := c.sliding(x, c.kernel(x, weight))
	return c.pad(x, w, fill), nn.ConvOptions{Stride: w.stride, Dilation: w.dilation, Groups: c.countOrOne("group")}
}

func conv(c *call) tensor {
	weight := c.in(1)
	switch x, w := c.value(0).coded, c.value(1).coded; {
	case c.countOrOne("group") == 1 && multiplyAsBytes(x, w, 0, 1):
		sums := c.convOfBytes(*x, *w)
		return c.plusChannels(scaledBy(sums, x.scale, spread(w.scale.Flatten(), sums, 1)))
	case x != nil && w != nil: // mostly a first or a depthwise layer, whose few weights are better dequantised once
		weight = weight.Contiguous()
	}
	x, o := c.padded(c.in(0), weight, c.in(0).Scalar(0))
	return nn.Conv(x, weight, c.optional(2), o)
}

func (c *call) plusChannels(y tensor) tensor {
	if !c.given(2) {
		return y
	}
	require(slices.Equal(c.in(2).Shape(), y.Shape()[1:2]), "the bias is %v, but there are %v channels", c.in(2), y.Dim(1))
	return y.Add(along(c.in(2), 1, y.Rank()))
}

func convTranspose(c *call) tensor {
	x, weight := c.image(0), c.in(1)
	w := c.window(c.kernel(x, weight))
	extra, sizes := c.perAxis("output_padding", len(w.size), 0), c.ints("output_shape")
	require(len(sizes) == 0 || len(sizes) == len(w.size) || len(sizes) == x.Rank(), "output_shape %v does not fit %v", sizes, x)
	for i, n := range x.Shape()[2:] {
		if len(sizes) > 0 || c.keepsSize() {
			wanted := n.Times(w.stride[i])
			if len(sizes) > 0 {
				wanted = shape.Const(sizes[len(sizes)-len(w.size)+i])
			}
			excess := constant(w.reach(i, n).Plus(extra[i]).Sub(wanted))
			c.share(w, i, shape.Const(max(excess, 0)))
			extra[i] += max(-excess, 0)
		}
		cancelled := min(extra[i], constant(w.after[i]))
		extra[i], w.after[i] = extra[i]-cancelled, w.after[i].Plus(-cancelled)
	}
	return nn.ConvTranspose(x, weight, c.optional(2), nn.ConvOptions{
		Stride: w.stride, Dilation: w.dilation, Groups: c.countOrOne("group"),
		Padding: constants(w.before), PaddingAfter: constants(w.after), OutputPadding: extra,
	})
}

func (c *call) poolSize(x tensor) []int {
	c.needs("kernel_shape")
	return c.perAxis("kernel_shape", x.Rank()-2, 1)
}

// pool returns the input, its window, and nn's options. Those cannot hold symbolic
// padding, so the last result then has it already, filled with the given value.
func (c *call) pool(fill func(graph.DType) graph.Scalar) (x tensor, w window, o nn.PoolOptions, padded tensor) {
	x = c.image(0)
	w = c.sliding(x, c.poolSize(x))
	o = nn.PoolOptions{Size: w.size, Stride: w.stride, Dilation: w.dilation}
	if _, fixed := slices.Concat(w.before, w.after).Ints(); !fixed {
		return x, w, o, c.pad(x, w, c.literal(fill(x.DType())))
	}
	o.Padding, o.PaddingAfter, o.Ceil = constants(w.before), constants(w.after), c.flag("ceil_mode") && !c.keepsSize()
	return x, w, o, x
}

func averagePool(c *call) tensor {
	x, w, o, padded := c.pool(graph.Add.Identity)
	switch {
	case c.flag("count_include_pad"):
	case o.Padding == nil:
		counted := ops.Ones(c.g, x.DType(), 1, 1, x.Shape()[2:])
		return nn.AvgPool(padded, o).Div(nn.AvgPool(c.pad(counted, w, 0), o))
	default:
		o.ExcludePadding = slices.Max(slices.Concat(o.Padding, o.PaddingAfter)) > 0
	}
	return nn.AvgPool(padded, o)
}

func maxPool(c *call) tensor {
	x, w, o, padded := c.pool(graph.DType.Lowest)
	y := nn.MaxPool(padded, o)
	if c.check(); !c.wants(1) {
		return y
	}
	within, numbers := span(-len(w.size), 0), c.arange(graph.Int64, x.Size())
	values, places := w.patches(x, y.Shape()[2:], 0), w.patches(numbers.Reshape(x.Shape()), y.Shape()[2:], x.Size())
	first := ops.Where(values.Equal(y.Unsqueeze(within...)).Or(values.IsNaN()), places, x.Size()).Min(within...)
	if c.flag("storage_order") { // the spatial axes count in column-major order
		order := span(0, x.Rank())
		slices.Reverse(order[2:])
		first = numbers.Reshape(pick(x.Shape(), order)).Permute(order...).Flatten().Take(0, first)
	}
	c.also(first)
	return y
}

func lpPool(c *call) tensor {
	x, w, o, padded := c.pool(graph.Add.Identity)
	pooled := nn.MaxPool(padded, o) // for its shape
	c.check()
	return c.lpNorm(w.patches(x, pooled.Shape()[2:], 0), span(-len(w.size), 0))
}

func (c *call) lpNorm(x tensor, axes []int) tensor {
	switch p := c.float("p", 2); p {
	case 1:
		return x.Abs().Sum(axes...)
	case 2:
		return x.Norm(axes...)
	default:
		return wide(x).Abs().Pow(p).Sum(axes...).Pow(1 / p).Cast(x.DType())
	}
}

// maxUnpool's indices count in output_shape, or else in the smallest shape that pools to x.
func maxUnpool(c *call) tensor {
	x := c.image(0)
	w, sizes := c.window(c.poolSize(x)), x.Shape()
	for i := range w.size {
		sizes[2+i] = w.reach(i, sizes[2+i]).Sub(w.before[i]).Sub(w.after[i])
	}
	if c.given(2) {
		sizes = c.sizes(2)
		require(len(sizes) == x.Rank(), "output_shape %v does not fit %v", sizes, x)
	}
	return ops.Zeros(c.g, x.DType(), sizes.Size()).Scatter(0, c.in(1).Reshape(x.Size()), x.Flatten()).Reshape(sizes)
}

func col2Im(c *call) tensor {
	x, image, block := c.ranked(0, 3, 3), c.sizes(1), c.dims(2)
	n := len(block)
	require(n > 0 && len(image) == n, "the image %v and the block %v differ in rank", image, block)
	w := c.window(constants(block))
	places := c.arange(graph.Int64, image.Size()).Reshape(image)
	for i := range n { // the padding goes to one spare place
		places = places.PadWith(i, w.before[i], w.after[i], image.Size()).Windows(i, w.size[i], w.stride[i], w.dilation[i])
	}
	places = places.Permute(append(span(n, 2*n), span(0, n)...)...).Flatten()
	columns := x.Unflatten(1, -1, block.Size()).Flatten(2)
	sums := ops.Zeros(c.g, x.DType(), x.Dim(0), columns.Dim(1), image.Size().Plus(1)).ScatterAdd(2, places, columns)
	return sums.Narrow(2, 0, image.Size()).Unflatten(2, image)
}
