package bench

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/ops/nn"
)

// The layers that the plain loops share. Inner loops walk along memory, and none is unrolled or tiled.

func abs32(x float32) float32   { return float32(math.Abs(float64(x))) }
func exp32(x float32) float32   { return float32(math.Exp(float64(x))) }
func rsqrt32(x float32) float32 { return 1 / float32(math.Sqrt(float64(x))) }
func sigmoid(x float32) float32 { return 1 / (1 + exp32(-x)) }
func gelu(x float32) float32    { return 0.5 * x * (1 + float32(math.Erf(float64(x)*(1/math.Sqrt2)))) }

var infinity = float32(math.Inf(1))

func fill(x []float32, value float32) {
	for i := range x {
		x[i] = value
	}
}

func sum(x []float32) (total float32) {
	for _, v := range x {
		total += v
	}
	return total
}

// largest ignores NaN, and so is quicker than slices.Max.
func largest(top float32, x []float32) float32 {
	for _, v := range x {
		if v > top {
			top = v
		}
	}
	return top
}

func squaresAbout(mean float32, x []float32) (total float32) {
	for _, v := range x {
		total += (v - mean) * (v - mean)
	}
	return total
}

func dot(a, b []float32) (total float32) {
	b = b[:len(a)]
	for i, v := range a {
		total += v * b[i]
	}
	return total
}

func addScaled(y []float32, scale float32, x []float32) {
	y = y[:len(x)]
	for i, v := range x {
		y[i] += scale * v
	}
}

func softmaxInto(y, x []float32) {
	top, total := largest(-infinity, x), float32(0)
	for i, v := range x {
		y[i] = exp32(v - top)
		total += y[i]
	}
	scale := 1 / total
	for i := range x {
		y[i] *= scale
	}
}

// add, relu and gelu work in place.

func (x dense) add(other dense) dense {
	for i, v := range other.data {
		x.data[i] += v
	}
	return x
}

func (x dense) relu() dense {
	for i, v := range x.data {
		x.data[i] = max(v, 0)
	}
	return x
}

func (x dense) gelu() dense {
	for i, v := range x.data {
		x.data[i] = gelu(v)
	}
	return x
}

func (l *loops) bufferOfWidth(x dense, width int) dense {
	return l.buffer(append(slices.Clip(x.shape[:len(x.shape)-1]), width)...)
}

func (l *loops) softmax(x dense) dense {
	y := l.buffer(x.shape...)
	for i := range x.rows() {
		softmaxInto(y.row(i), x.row(i))
	}
	return y
}

func (l *loops) layerNorm(x dense) dense {
	gain, bias, y, n := l.weight().data, l.weight().data, l.buffer(x.shape...), float32(x.width())
	for i := range x.rows() {
		in, out := x.row(i), y.row(i)
		mean := sum(in) / n
		scale := rsqrt32(squaresAbout(mean, in)/n + nn.Epsilon)
		for j, v := range in {
			out[j] = (v-mean)*scale*gain[j] + bias[j]
		}
	}
	return y
}

func (l *loops) rmsNorm(x dense) dense {
	gain, y := l.weight().data, l.buffer(x.shape...)
	for i := range x.rows() {
		in, out := x.row(i), y.row(i)
		scale := rsqrt32(dot(in, in)/float32(len(in)) + nn.Epsilon)
		for j, v := range in {
			out[j] = v * scale * gain[j]
		}
	}
	return y
}

// matMul takes matrices, or two stacks of as many.
func (l *loops) matMul(a, b dense) dense {
	y, height, depth := l.bufferOfWidth(a, b.width()), a.shape[len(a.shape)-2], a.width()
	clear(y.data)
	for i := range a.rows() {
		out, first := y.row(i), i/height*depth
		for k, v := range a.row(i) {
			addScaled(out, v, b.row(first+k))
		}
	}
	return y
}

func (l *loops) linear(x dense) dense {
	w, bias := l.weight(), l.weight().data
	y := l.bufferOfWidth(x, len(bias))
	for i := range x.rows() {
		in, out := x.row(i), y.row(i)
		for j := range out {
			out[j] = bias[j] + dot(in, w.row(j))
		}
	}
	return y
}

// attend writes one head of attention to y. Its operands are the columns from first up to end.
func attend(y, q, k, v dense, first, end int, causal bool, scratch []float32) {
	scale := rsqrt32(float32(end - first))
	for i := range q.rows() {
		query, out, scores := q.row(i)[first:end], y.row(i)[first:end], scratch
		if causal {
			scores = scratch[:i+1]
		}
		for j := range scores {
			scores[j] = scale * dot(query, k.row(j)[first:end])
		}
		softmaxInto(scores, scores)
		clear(out)
		for j, p := range scores {
			addScaled(out, p, v.row(j)[first:end])
		}
	}
}

// conv takes one square image, and pads it by half the kernel.
func (l *loops) conv(x dense, stride int) dense {
	w, bias := l.weight(), l.weight().data
	channels, depth, side := w.shape[0], w.shape[1], (x.width()-1)/stride+1
	y, perGroup := l.buffer(1, channels, side, side), channels*depth/x.shape[1]
	for c := range channels {
		out := y.at(0).at(c)
		fill(out.data, bias[c])
		for d := range depth {
			correlate(out, x.at(0).at(c/perGroup*depth+d), w.at(c).at(d), stride)
		}
	}
	return y
}

// correlate adds to one plane the correlation of another with a kernel.
func correlate(y, x, kernel dense, stride int) {
	pad := kernel.width() / 2
	// inside gives the outputs for which a tap misses the padding.
	inside := func(tap int) (first, end int) {
		return (max(pad-tap, 0) + stride - 1) / stride, min((x.width()-1+pad-tap)/stride+1, y.width())
	}
	for ky := range kernel.width() {
		top, bottom := inside(ky)
		for kx, w := range kernel.row(ky) {
			left, right := inside(kx)
			for i := top; i < bottom; i++ {
				in, out := x.row(i*stride + ky - pad)[left*stride+kx-pad:], y.row(i)[left:right]
				for j := range out {
					out[j] += w * in[j*stride]
				}
			}
		}
	}
}

// maxPool halves one square image, with windows of 3 by 3.
func (l *loops) maxPool(x dense) dense {
	n := x.width()
	y := l.buffer(1, x.shape[1], n/2, n/2)
	for c := range x.shape[1] {
		in, out := x.at(0).at(c), y.at(0).at(c)
		fill(out.data, -infinity)
		for i := range n / 2 {
			for r := max(2*i-1, 0); r < 2*i+2; r++ {
				from, to := in.row(r), out.row(i)
				for j := range to {
					to[j] = largest(to[j], from[max(2*j-1, 0):2*j+2])
				}
			}
		}
	}
	return y
}
