package onnx

import (
	"math"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/fft"
	"github.com/weft-tensor/weft/shape"
)

func init() {
	const attributes = "periodic output_datatype=type"
	register(map[string]operator{
		"HannWindow":      {cosineWindow(0.5, 0.5, 0), "^size", attributes},
		"HammingWindow":   {hamming, "^size", attributes + " alpha beta"},
		"BlackmanWindow":  {cosineWindow(0.42, 0.5, 0.08), "^size", attributes},
		"DFT":             {dft, "input ^dft_length #axis", "axis inverse onesided"},
		"STFT":            {stft, "signal #frame_step window ^frame_length", "onesided"},
		"MelWeightMatrix": {melWeights, "^num_mel_bins ^dft_length sample_rate lower_edge_hertz upper_edge_hertz", "output_datatype=type"},
	})
}

// cosineWindow returns the window a0 - a1*cos(t) + a2*cos(2t), over one turn.
func cosineWindow(a0, a1, a2 float64) func(*call) tensor {
	return func(c *call) tensor {
		period := c.size(0)
		if c.int("periodic", 1) == 0 {
			period = period.Plus(-1)
		}
		t := c.arange(graph.Float64, c.size(0)).Mul(2 * math.Pi).Div(period)
		return t.Mul(2).Cos().Mul(a2).Sub(t.Cos().Mul(a1)).Add(a0).Cast(c.dtype("output_datatype", graph.Float32))
	}
}

func hamming(c *call) tensor {
	if c.opset < 29 {
		return cosineWindow(c.float("alpha", 25.0/46), c.float("beta", 21.0/46), 0)(c)
	}
	return cosineWindow(c.float("alpha", 0.54), c.float("beta", 0.46), 0)(c)
}

// Up to this length a matrix product is as quick as an FFT. It also leaves rounding errors in empty bins, as ONNX Runtime does,
// where butterflies cancel exactly. Vocoders count on that: they take the phase of a steady signal as atan(im/re).
const shortTransform = 32

// fourier transforms x, which is [..., length, 1 or 2 parts], after cutting or padding it to length n. It returns the first results, unscaled unless it is an inverse.
func (c *call) fourier(x tensor, n, results shape.Dim, inverse bool) tensor {
	require(x.Dim(-1).Is(1) || x.Dim(-1).Is(2), "the last axis of %v is neither real nor complex", x)
	if length, fixed := n.Int(); !fixed || length <= shortTransform {
		return c.fourierProduct(x.Slice(-2, 0, n), n, results, inverse)
	}
	if x = paddedOrCut(x, -2, n); x.Dim(-1).Is(1) {
		if x = x.At(-1, 0); results != n && !inverse {
			return fft.RFFT(x)
		}
		x = fft.Complex(x, 0)
	}
	if inverse {
		return fft.IFFT(x)
	}
	return fft.FFT(x).Narrow(-2, 0, results)
}

// fourierProduct is fourier for a length that is short or that only the run knows, as a product with the transform's matrix.
func (c *call) fourierProduct(x tensor, n, results shape.Dim, inverse bool) tensor {
	sign := -1.0
	if inverse {
		x, sign = x.Div(n), 1
	}
	turns := c.arange(graph.Int64, x.Dim(-2)).Outer(c.arange(graph.Int64, results)).Rem(n)
	angles := turns.Cast(graph.Float64).Mul(sign * 2 * math.Pi).Div(n)
	cos, sin := angles.Cos().Cast(x.DType()), angles.Sin().Cast(x.DType())
	re, im := x.At(-1, 0).MatMul(cos), x.At(-1, 0).MatMul(sin)
	if x.Dim(-1).Is(2) {
		re, im = re.Sub(x.At(-1, 1).MatMul(sin)), im.Add(x.At(-1, 1).MatMul(cos))
	}
	return ops.Stack(-1, re, im)
}

func halfSpectrum(n shape.Dim) shape.Dim { return n.Div(shape.Const(2)).Plus(1) }

func dft(c *call) tensor {
	x, axis := c.ranked(0, 2, shape.MaxRank), -2
	if given := c.list("axis", 2); len(given) == 1 {
		axis = constant(given[0])
	} else if c.opset < 20 {
		axis = 1
	}
	require(axisOf(x.Rank(), axis) < x.Rank()-1, "the last axis holds the parts of each number, and cannot be transformed")
	x = x.MoveAxis(axis, -2)
	inverse, oneSided, n := c.flag("inverse"), c.flag("onesided"), x.Dim(-2)
	if c.given(1) {
		n = c.size(1)
	} else if inverse && oneSided {
		n = n.Plus(-1).Times(2)
	}
	switch length, fixed := n.Int(); {
	case inverse && oneSided && fixed && length > 0 && x.Dim(-1).Is(2):
		x = fft.IRFFT(paddedOrCut(x, -2, halfSpectrum(n)), length).Unsqueeze(-1)
	case inverse && oneSided: // each term stands for its conjugate too, unless it is its own
		x = x.Slice(-2, 0, halfSpectrum(n))
		k := c.arange(graph.Int64, x.Dim(-2)).Unsqueeze(1)
		x = c.fourier(ops.Where(k.Equal(0).Or(k.Mul(2).Equal(n)), x, x.Mul(2)), n, n, true).Narrow(-1, 0, 1)
	case oneSided:
		x = c.fourier(x, n, halfSpectrum(n), false)
	default:
		x = c.fourier(x, n, n, inverse)
	}
	return x.MoveAxis(-2, axis)
}

func stft(c *call) tensor {
	x := c.ranked(0, 2, 3)
	if x.Rank() == 2 { // as PyTorch exports a real signal
		x = x.Unsqueeze(-1)
	}
	n := x.Dim(1)
	if c.given(3) {
		n = c.size(3)
	} else if c.given(2) {
		n = c.in(2).Size()
	}
	frames := x.Windows(1, n, constant(c.dim(1)), 1)
	if c.given(2) {
		frames = frames.Mul(c.in(2).Reshape(n))
	}
	results := n
	if c.int("onesided", 1) != 0 {
		results = halfSpectrum(n)
	}
	return c.fourier(frames.SwapAxes(-1, -2), n, results, false)
}

func melWeights(c *call) tensor {
	bands, n := c.size(0), c.size(1)
	setting := func(i int) tensor { return c.scalar(i).Cast(graph.Float64) }
	// Mels are a multiple of log(1 + hertz/700), and the multiple cancels.
	low, high := setting(3).Div(700).Log1p(), setting(4).Div(700).Log1p()
	hertz := c.arange(graph.Float64, bands.Plus(2)).Mul(high.Sub(low).Div(bands.Plus(2))).Add(low).Expm1().Mul(700)
	edges, bins := hertz.Mul(n.Plus(1)).Div(setting(2)).Floor(), c.arange(graph.Float64, halfSpectrum(n)).Unsqueeze(1)
	left, centre, right := edges.Narrow(0, 0, bands), edges.Narrow(0, 1, bands), edges.Narrow(0, 2, bands)
	slope := ops.Where(bins.Less(centre), bins.Sub(left).Div(centre.Sub(left)), right.Sub(bins).Div(right.Sub(centre)))
	return c.yields(typed(ops.Where(bins.Equal(centre), 1, slope.Maximum(0)), c.dtype("output_datatype", graph.Float32)))
}
