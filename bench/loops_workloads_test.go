package bench

import "math"

// A loopFormula is a workload's formula in plain Go. It takes its sizes from the inputs and the weights.
type loopFormula = func(l *loops, x []dense) dense

var loopFormulas = map[string]loopFormula{
	"chain_small":        chainLoops,
	"bias_gelu_residual": biasGELUResidualLoops,
	"softmax":            func(l *loops, x []dense) dense { return l.softmax(x[0]) },
	"layer_norm":         func(l *loops, x []dense) dense { return l.layerNorm(x[0]) },
	"channel_norm":       channelNormLoops,
	"stencil":            stencilLoops,

	"sum_axis0":      sumAxis0Loops,
	"max_axes02":     maxAxes02Loops,
	"pairwise_l1":    pairwiseL1Loops,
	"min_plus":       minPlusLoops,
	"nearest_centre": nearestCentreLoops,
	"n_body":         nBodyLoops,

	"transpose":      permuteLoops(1, 0),
	"nchw_to_nhwc":   permuteLoops(0, 2, 3, 1),
	"permute5_odd":   permuteLoops(3, 0, 4, 2, 1),
	"add_transposed": addTransposedLoops,

	"matmul_64":        matMulLoops,
	"matmul_1024":      matMulLoops,
	"matmul_batched":   matMulLoops,
	"linear_gelu":      func(l *loops, x []dense) dense { return l.linear(x[0]).gelu() },
	"attention_causal": causalAttentionLoops,
	"conv3x3_relu":     func(l *loops, x []dense) dense { return l.conv(x[0], 1).relu() },

	"mlp_tiny":          mlpLoops,
	"mlp_batch":         mlpLoops,
	"encoder_16":        encoderLoops(6, 12),
	"encoder_128":       encoderLoops(6, 12),
	"inverted_residual": invertedResidualLoops,
	"resnet18":          resNet18Loops,
	"gated_decode":      gatedDecodeLoops(12),
}

func chainLoops(l *loops, x []dense) dense {
	y := l.buffer(x[0].shape...)
	for i, a := range x[0].data {
		b := x[1].data[i]
		t := (a*b + 0.5) * sigmoid(a-b)
		y.data[i] = max(t*t-abs32(b), 0) + 0.25*float32(math.Tanh(float64(t)))
	}
	return y
}

func biasGELUResidualLoops(l *loops, x []dense) dense {
	bias, y := l.weight().data, l.buffer(x[0].shape...)
	for i := range y.rows() {
		in, residual, out := x[0].row(i), x[1].row(i), y.row(i)
		for j := range out {
			out[j] = gelu(in[j]+bias[j]) + residual[j]
		}
	}
	return y
}

func channelNormLoops(l *loops, inputs []dense) dense {
	x := inputs[0]
	y, batch, channels := l.buffer(x.shape...), x.shape[0], x.shape[1]
	count := float32(len(x.data) / channels)
	for c := range channels {
		var mean, variance float32
		for n := range batch {
			mean += sum(x.at(n).at(c).data) / count
		}
		for n := range batch {
			variance += squaresAbout(mean, x.at(n).at(c).data) / count
		}
		scale := rsqrt32(variance + 1e-5)
		for n := range batch {
			out := y.at(n).at(c).data
			for i, v := range x.at(n).at(c).data {
				out[i] = (v - mean) * scale
			}
		}
	}
	return y
}

func stencilLoops(l *loops, x []dense) dense {
	u := x[0]
	y := l.buffer(u.rows()-2, u.width()-2)
	for i := range y.rows() {
		above, middle, below, out := u.row(i), u.row(i+1), u.row(i+2), y.row(i)
		for j := range out {
			out[j] = 0.2 * (middle[j+1] + above[j+1] + below[j+1] + middle[j] + middle[j+2])
		}
	}
	return y
}

func sumAxis0Loops(l *loops, x []dense) dense {
	y := l.buffer(x[0].width())
	clear(y.data)
	for i := range x[0].rows() {
		y.add(x[0].at(i))
	}
	return y
}

func maxAxes02Loops(l *loops, inputs []dense) dense {
	x := inputs[0]
	y := l.buffer(x.shape[1], x.shape[3])
	fill(y.data, -infinity)
	for i := range x.shape[0] {
		for j := range x.shape[1] {
			plane, out := x.at(i).at(j), y.row(j)
			for k := range x.shape[2] {
				for m, v := range plane.row(k) {
					if v > out[m] {
						out[m] = v
					}
				}
			}
		}
	}
	return y
}

func pairwiseL1Loops(l *loops, x []dense) dense {
	y := l.buffer(x[0].rows(), x[1].rows())
	for i := range y.rows() {
		a, out := x[0].row(i), y.row(i)
		for j := range out {
			var distance float32
			for k, v := range x[1].row(j) {
				distance += abs32(a[k] - v)
			}
			out[j] = distance
		}
	}
	return y
}

func minPlusLoops(l *loops, x []dense) dense {
	y := l.buffer(x[0].rows(), x[1].width())
	fill(y.data, infinity)
	for i := range y.rows() {
		out := y.row(i)
		for k, a := range x[0].row(i) {
			for j, b := range x[1].row(k) {
				if a+b < out[j] {
					out[j] = a + b
				}
			}
		}
	}
	return y
}

func nearestCentreLoops(l *loops, x []dense) dense {
	y, centres := l.buffer(x[0].rows()), x[1].rows()
	for i := range y.data {
		point, nearest := x[0].row(i), infinity
		for c := range centres {
			var distance float32
			for k, v := range x[1].row(c) {
				distance += (point[k] - v) * (point[k] - v)
			}
			nearest = min(nearest, distance)
		}
		y.data[i] = nearest
	}
	return y
}

func nBodyLoops(l *loops, x []dense) dense {
	p, y := x[0].data, l.buffer(x[0].shape...)
	for i := 0; i < len(p); i += 3 {
		var ax, ay, az float32
		for j := 0; j < len(p); j += 3 {
			dx, dy, dz := p[j]-p[i], p[j+1]-p[i+1], p[j+2]-p[i+2]
			r := rsqrt32(dx*dx + dy*dy + dz*dz + 0.01)
			pull := r * r * r
			ax, ay, az = ax+dx*pull, ay+dy*pull, az+dz*pull
		}
		y.data[i], y.data[i+1], y.data[i+2] = ax, ay, az
	}
	return y
}

func permuteLoops(axes ...int) loopFormula {
	return func(l *loops, x []dense) dense {
		shape, strides := make([]int, len(axes)), make([]int, len(axes))
		for i, axis := range axes {
			shape[i], strides[i] = x[0].shape[axis], 1
			for _, size := range x[0].shape[axis+1:] {
				strides[i] *= size
			}
		}
		y := l.buffer(shape...)
		copyStrided(y.data, x[0].data, shape, strides)
		return y
	}
}

// copyStrided fills the front of y, and returns the rest.
func copyStrided(y, x []float32, shape, strides []int) []float32 {
	n, stride := shape[0], strides[0]
	if len(shape) == 1 {
		for i := range y[:n] {
			y[i] = x[i*stride]
		}
		return y[n:]
	}
	for i := range n {
		y = copyStrided(y, x[i*stride:], shape[1:], strides[1:])
	}
	return y
}

func addTransposedLoops(l *loops, x []dense) dense {
	y, b, n := l.buffer(x[0].shape...), x[1].data, x[1].width()
	for i := range y.rows() {
		out := y.row(i)
		for j, a := range x[0].row(i) {
			out[j] = a + b[j*n+i]
		}
	}
	return y
}

func matMulLoops(l *loops, x []dense) dense { return l.matMul(x[0], x[1]) }

func causalAttentionLoops(l *loops, x []dense) dense {
	y, scratch := l.buffer(x[0].shape...), l.buffer(x[0].shape[2]).data
	for h := range y.shape[1] {
		attend(y.at(0).at(h), x[0].at(0).at(h), x[1].at(0).at(h), x[2].at(0).at(h), 0, y.width(), true, scratch)
	}
	return y
}

func mlpLoops(l *loops, x []dense) dense {
	return l.softmax(l.linear(l.linear(l.linear(x[0]).relu()).relu()))
}

func encoderLoops(layers, heads int) loopFormula {
	return func(l *loops, inputs []dense) dense {
		x := inputs[0]
		mixed, scratch, n := l.buffer(x.shape...), l.buffer(x.rows()).data, x.width()/heads
		for range layers {
			q, k, v := l.linear(x), l.linear(x), l.linear(x)
			for h := range heads {
				attend(mixed, q, k, v, h*n, (h+1)*n, false, scratch)
			}
			x = l.layerNorm(l.linear(mixed).add(x))
			x = l.layerNorm(l.linear(l.linear(x).gelu()).add(x))
		}
		return x
	}
}

func invertedResidualLoops(l *loops, x []dense) dense {
	return l.conv(l.conv(l.conv(x[0], 1).relu(), 1).relu(), 1).add(x[0])
}

func resNet18Loops(l *loops, inputs []dense) dense {
	x := l.maxPool(l.conv(inputs[0], 2).relu())
	for _, stride := range []int{1, 1, 2, 1, 2, 1, 2, 1} {
		y := l.conv(l.conv(x, stride).relu(), 1)
		if stride > 1 {
			x = l.conv(x, stride)
		}
		x = y.add(x).relu()
	}
	means := l.buffer(1, x.shape[1])
	for c := range means.data {
		plane := x.at(0).at(c).data
		means.data[c] = sum(plane) / float32(len(plane))
	}
	return l.linear(means)
}

func gatedDecodeLoops(layers int) loopFormula {
	return func(l *loops, inputs []dense) dense {
		x := inputs[0]
		for range layers {
			h := l.rmsNorm(x)
			gate, up := l.linear(h), l.linear(h)
			for i, g := range gate.data {
				up.data[i] *= g * sigmoid(g)
			}
			x = l.linear(up).add(x)
		}
		return x
	}
}
