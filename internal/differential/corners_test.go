package differential

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/fft"
	"github.com/weft-tensor/weft/ops/grad"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

// corners are schedules that random graphs seldom reach.
var corners = []struct {
	name    string
	reaches []string // on every target with vector registers
	build   func(s sketch)
}{
	{"columns in row blocks, and one row over", []string{"split"}, func(s sketch) {
		s.output(s.input(graph.Float64, 257, 515).Sum(0))
	}},
	{"a step carries a copy of what it then changes in place", nil, func(s sketch) {
		x, at := s.input(f32, 1, 9), s.drawn(graph.Int32, func() graph.Scalar { return graph.Int32.Int(0) }, 1, 1)
		s.output(ops.For(3, []ops.Tensor{x, x.Neg()}, func(_ ops.Tensor, c []ops.Tensor) []ops.Tensor {
			kept := c[0].ScatterAdd(0, at, c[1])
			changed := kept.Scatter(0, at, x)
			return []ops.Tensor{ops.Where(ops.Arange(s.Graph, graph.Int64, 1).Greater(0), changed, kept), c[1].Add(kept)}
		})...)
	}},
	{"an inner loop's result is read after it, although a buffer is lent to it", nil, func(s sketch) {
		x, steps := s.input(f32, 3, 6), s.input(f32, 2, 3, 6)
		s.output(ops.For(2, []ops.Tensor{x.Neg(), x.Abs(), x}, func(_ ops.Tensor, outer []ops.Tensor) []ops.Tensor {
			inner, _ := ops.Scan(0, []ops.Tensor{outer[1], x}, steps, func(c []ops.Tensor, row ops.Tensor) (next, _ []ops.Tensor) {
				return []ops.Tensor{c[0].Add(row.Mul(outer[0])), c[1].Flip(1).Add(row)}, nil
			})
			return []ops.Tensor{inner[0], inner[1], outer[1].Sin()}
		})...)
	}},
	{"butterflies, along rows and across them", []string{"cases"}, func(s sketch) {
		s.output(fft.FFT(s.input(f32, rows, 48, 2)), fft.RFFT(s.input(graph.Float64, 10, 9), 0))
	}},
	{"edits of states, one of them split, that read each other's", []string{"split"}, func(s sketch) {
		counts, table := s.state(5), s.state(9, 37)
		places := s.drawn(graph.Int32, func() graph.Scalar { return graph.Int32.Int(s.Int64N(5)) }, 1<<17+3)
		s.read(counts).ScatterAdd(0, places, s.read(counts).Take(0, places).Sign()).AssignTo(counts)
		s.read(table).Put(s.read(table).Narrow(0, 1, 5).Add(s.read(counts).Unsqueeze(1)), 2).PutAt(0, places.At(0, 0), s.read(table).Max(0)).AssignTo(table)
	}},
	{"an edit that copies a part of a stored tensor to the same place", nil, func(s sketch) {
		state := s.state(5)
		least := s.read(state).Minimum(s.input(f32, 5)).Contiguous()
		scattered := s.read(state).Scatter(0, ops.Const(s.Graph, []int32{0, 0, 3, 2}), least.Narrow(0, 0, 4))
		ops.Concat(0, scattered.Narrow(0, 0, 1), least.Narrow(0, 1, 4)).AssignTo(state)
	}},
	{"operands that outgrow the cache", []string{"split", "tiled"}, func(s sketch) {
		s.output(s.input(graph.Float64, 5, 6600).MatMul(s.input(graph.Float64, 6600, 5)))
	}},
	{"sums with a remainder", []string{"split"}, func(s sketch) {
		s.output(s.input(f32, 1<<17+1).Sum(), s.input(f32, 1301, 3, 35).Sum(0, 1))
	}},
	{"a sum over a stretch of at most one element", nil, func(s sketch) {
		short := rows.Min(shape.Const(1))
		x := s.input(f32, short).Node()
		s.output(s.input(f32, rows), ops.Wrap(s.Graph.Add(x.Site, graph.Stretch, graph.Attrs{Count: short}, x)).Sum())
	}},
	{"a sum of unknown length", []string{"split"}, func(s sketch) { s.output(s.input(f32, rows.Times(2500)).Sum()) }},
	{"a strided operand of broadcasts", []string{"gathered"}, func(s sketch) {
		s.output(s.input(f32, 129, 70).Slice(1, 0, 13).Transpose().MatMul(s.input(f32, 129, 131)))
	}},
	{"tables in registers, and longer ones", nil, func(s sketch) {
		for _, dtype := range []graph.DType{f32, graph.Int64, graph.Int8, graph.Uint16, graph.Bool} {
			for _, entries := range []int{4, 20, 100, 256, 1100} {
				s.output(s.input(dtype, entries).Take(0, s.input(f32, 37).Bitcast(graph.Uint32).Mod(entries)))
			}
		}
	}},
	{"a walk through many tables, for one query or several", []string{"variant"}, func(s sketch) {
		tables := s.constant(19, 43).Bitcast(graph.Uint32)
		last := ops.For(3, s.input(f32, 19, rows).Bitcast(graph.Uint32), func(_, at ops.Tensor) ops.Tensor { return tables.Gather(1, at.Mod(43)) })
		s.output(s.constant(19, 8).Gather(1, last.And(7)).Sum(0))
	}},
	{"products with gathered matrices", nil, func(s sketch) {
		table := s.input(f32, rows, 2).Bitcast(graph.Uint32).Mod(5)
		scores := s.input(f32, rows, 1, 3, 33).MatMul(s.input(f32, 5, 33, 35).Take(0, table))
		s.output(scores.Unsqueeze(-1).Mul(s.input(f32, 5, 35, 32).Take(0, table).Unsqueeze(2)).Sum(1, 3))
		s.output(s.input(f32, rows, 2, 1, 40).MatMul(s.constant(5, 27, 40).Take(0, table).SwapAxes(-1, -2)))
	}},
	{"gathered matrices that many rows read", []string{"packed"}, func(s sketch) {
		table := s.input(f32, 3).Bitcast(graph.Uint32).Mod(5)
		s.output(s.input(f32, 3, 25, 33).MatMul(s.constant(5, 64, 33).Take(0, table).SwapAxes(-1, -2)))
		s.output(s.input(f32, 1, rows, 33).MatMul(s.input(f32, 5, 64, 33).Take(0, table).SwapAxes(-1, -2)))
		s.output(s.input(f32, rows, 25, 33).MatMul(s.input(f32, rows, 32, 33).Take(0, s.input(f32, rows).Bitcast(graph.Uint32).Mod(rows)).SwapAxes(-1, -2)))
	}},
	{"panels by the cacheful", []string{"blocked"}, func(s sketch) {
		s.output(s.input(f32, 133, 31).MatMul(s.input(f32, 31, 135)))
	}},
	{"one row or many", []string{"variant"}, func(s sketch) {
		keys := s.input(f32, 37, 19)
		s.output(s.input(f32, rows, 19).MatMul(keys.Transpose()))
		scores := s.input(f32, 2, rows, 19).MatMul(s.input(f32, 2, 37, 19).SwapAxes(1, 2))
		s.output(scores.Softmax(2).MatMul(s.input(f32, 2, 37, 21)))
	}},
	{"a small model, for one row or many", []string{"variant"}, func(s sketch) {
		s.output(s.input(f32, rows, 7).MatMul(s.constant(7, 35)).Abs().MatMul(s.constant(35, 5)))
	}},
	{"weights that are used once", []string{"striped"}, func(s sketch) {
		for _, terms := range []int{64, 67} {
			s.output(s.input(f32, 1, terms).MatMul(s.constant(terms, 133)), s.input(f32, rows, terms).MatMul(s.constant(terms, 133)))
		}
	}},
	{"as many of the weights as a run asks for", []string{"packed"}, func(s sketch) {
		s.output(s.input(f32, rows, 4).Transpose().MatMul(s.constant(399, 67).Slice(1, 0, rows).Transpose()))
		s.output(s.input(f32, rows, 67).MatMul(s.constant(133, 67).Slice(0, 0, rows.Times(19)).Transpose()))
	}},
	{"tied embeddings", []string{"striped"}, func(s sketch) {
		for dtype, width := range map[graph.DType]int{f32: 67, graph.BFloat16: 64, graph.Int8: 67} {
			table := s.drawnConstant(dtype, s.small(dtype), 133, width).Cast(f32)
			tokens := s.drawn(graph.Int32, func() graph.Scalar { return graph.Int32.Int(s.Int64N(2*133) - 133) }, rows)
			s.output(table.Take(0, tokens).MatMul(table.Transpose()))
		}
	}},
	{"windows over axes that a reshape merged", nil, func(s sketch) {
		enlarged := nn.ConvTranspose(s.input(f32, 1, 5, rows.Plus(2), 4), s.constant(5, 33, 4, 3), nn.None, nn.ConvOptions{Stride: []int{2}})
		for _, x := range []ops.Tensor{enlarged, s.input(f32, 1, 33, rows.Plus(1), 3).Repeat(2, 2).Repeat(3, 3)} {
			s.output(nn.Conv(x, s.constant(32, 33, 2, 1), nn.None, nn.ConvOptions{Padding: []int{1, 0}}))
		}
	}},
	{"outputs that no cache holds", []string{"streamed"}, func(s sketch) {
		s.output(s.input(f32, 1031).Neg(), s.input(graph.Float64, 9, 64).Sub(s.input(graph.Float64, 64)), s.input(graph.Uint8, 4099).Add(1))
	}},
	{"one slice of many results", nil, func(s sketch) {
		layer := func(x ops.Tensor) ops.Tensor { return x.Add(x.MatMul(x.SwapAxes(1, 2)).Abs().MatMul(x)) }
		s.output(layer(s.input(f32, 2, rows.Plus(1), 9)).At(1, -1), layer(s.input(f32, 3, 7, 9)).Transpose().SliceStep(0, 1, 9, 3))
		s.output(layer(s.input(f32, 3, 7, 9)).Flatten(1).Slice(0, 1, 3), layer(s.input(f32, 3, 7, 9)).Flatten(1).Slice(1, 0, 7))
		s.output(layer(s.input(f32, 3, 7, 9)).SliceStep(1, 5, 0, -2), layer(s.input(f32, 3, 7, 9)).Slice(1, 0, rows))
		x, causal := s.input(f32, rows.Plus(2), 9), ops.Tri(s.Graph, rows.Plus(2), rows.Plus(2), 0)
		s.output(ops.Where(causal, x.MatMul(x.Transpose()), math.Inf(-1)).Softmax(1).MatMul(x).At(0, -2))
	}},
	{"layers that are alike, or nearly", nil, func(s sketch) {
		tied := s.constant(37, 37)
		for i, w := range []ops.Tensor{tied, s.constant(37, 37), tied, tied.Transpose(), s.constant(37, 37), s.input(f32, 37, 37)} {
			x := s.input(f32, rows, 37)
			s.output(x.MatMul(w).Add(i/4), x.MatMul(w).Sub([]ops.Tensor{x, s.input(f32, rows, 37)}[i%2]).Sort(1))
		}
	}},
	{"a length that is divided", nil, func(s sketch) {
		sound := s.input(f32, rows.Times(500).Plus(40))
		frames := sound.Windows(0, 40, 32, 1).MatMul(s.constant(40, 19)).SliceStep(0, 0, nil, 3)
		s.output(frames, frames.Pad(0, 1, 2).Sum(1))
	}},
	{"flattened images in a row", nil, func(s sketch) {
		flat := func(height, width int) ops.Tensor {
			return s.input(f32, rows, height, width, 9).Permute(0, 3, 1, 2).Exp().Flatten(2)
		}
		s.output(ops.Concat(2, flat(8, 8), flat(4, 4)).Softmax(1), ops.Concat(2, flat(6, 4), flat(6, 6), flat(2, 2)).Neg())
	}},
	{"heads side by side", nil, func(s sketch) {
		heads := s.input(f32, 2, 3, rows, 11).MatMul(s.input(f32, 2, 3, 11, 8))
		s.output(heads.SwapAxes(1, 2).Reshape(2, rows, 24).MatMul(s.constant(24, 19)), heads.Sum(1))
	}},
	{"moments that share a gradient", []string{"joined"}, func(s sketch) {
		weight, first, second := s.state(21, 35), s.state(21, 35), s.state(21, 35)
		x := s.input(f32, 9, 35)
		gradient := x.MatMul(s.read(weight).Transpose()).Transpose().MatMul(x)
		m := s.read(first).Mul(0.5).Add(gradient).AssignTo(first)
		v := s.read(second).Add(gradient.Square()).AssignTo(second)
		s.read(weight).Sub(m.Mul(v)).AssignTo(weight)
		s.output(s.read(first).Sum(0))
	}},
	{"updates that read each other", nil, func(s sketch) {
		a, b, c, d := s.state(19, 19), s.state(19, 19), s.state(19, 19), s.state(19, 19)
		next := s.read(a).Add(s.read(b).MatMul(s.read(c))).AssignTo(a)
		next.AssignTo(d)
		s.read(b).Add(next.Transpose().MatMul(s.read(d))).AssignTo(b)
		s.read(c).MatMul(next).AssignTo(c)
	}},
	{"weights of 7 bits, or just over", nil, func(s sketch) {
		for _, most := range []int64{64, 65, -64, -65} {
			bright := s.drawn(graph.Uint8, func() graph.Scalar { return graph.Uint8.Int(255 - s.Int64N(2)) }, rows, 70).Cast(graph.Int32)
			weights := s.drawnConstant(graph.Int8, func() graph.Scalar { return graph.Int8.Int(most) }, 70, 19)
			s.output(bright.MatMul(weights.Cast(graph.Int32)), bright.Sub(3).MatMul(weights.And(-16).Cast(graph.Int32).Sub(1)))
			s.output(s.drawn(graph.Int8, func() graph.Scalar { return graph.Int8.Int(127 - 255*s.Int64N(2)) }, rows, 70).Cast(graph.Int32).MatMul(weights.Cast(graph.Int32)))
			s.output(bright.MatMul(weights.Bitcast(graph.Uint8).ShiftRight(1).Bitcast(graph.Int8).Cast(graph.Int32)))
		}
	}},
	{"pixels of two to four bytes, taken apart and put together", []string{"words", "interleaved"}, func(s sketch) {
		for _, channels := range []int{2, 3, 4} {
			for _, dtype := range []graph.DType{graph.Uint8, graph.Int8, graph.Int16} {
				pixels := s.integers(false, dtype, 71, channels).Slice(0, 1, nil).Cast(f32)
				s.output(pixels.At(1, 1).Sub(pixels.At(1, 0)).Unsqueeze(1).Mul(s.constant(channels)).Div(4).Round().Cast(dtype))
			}
		}
	}},
	{"pixels of up to eight bytes, forward and backward", []string{"words"}, func(s sketch) {
		for channels := 2; channels <= 8; channels++ {
			pixels := s.integers(false, []graph.DType{graph.Uint8, graph.Int8}[channels%2], 53, channels)
			s.output(pixels.At(1, 1).Cast(f32).Sub(pixels.At(1, -1).Flip().Cast(f32)), pixels.Flip(0))
		}
	}},
	{"channels of pixels", []string{"words"}, func(s sketch) {
		for _, dtype := range []graph.DType{graph.Uint8, graph.Int8, graph.Int16} {
			channels := 4 / dtype.Size()
			pixels, flat := s.input(dtype, rows, 37, channels), s.input(dtype, 41*channels+1)
			s.output(pixels.At(2, channels-1).Cast(f32), pixels.Permute(2, 0, 1).Cast(f32), flat.SliceStep(0, 0, 41*channels+1, channels))
			s.output(s.input(dtype, 43*channels).SliceStep(0, channels+1, 43*channels, channels).Cast(f32))
		}
	}},
	{"short last axes", []string{"interleaved"}, func(s sketch) {
		for _, n := range []int{2, 3, 5, 7} {
			s.output(s.input(f32, n, 67).Transpose(), s.input(graph.Uint8, n, 77).Transpose(), s.input(graph.Float64, n, 35).Transpose())
			s.output(s.input(f32, n, rows.Times(5)).Transpose(), s.input(f32, 67, n).Transpose(), s.input(graph.BFloat16, n, 49).Transpose())
		}
	}},
	{"the phases of a strided convolution's gradient", nil, func(s sketch) {
		x := s.input(f32, 2, 33, 13, 12)
		y := nn.Conv(x, s.input(f32, 11, 33, 3, 3), nn.None, nn.ConvOptions{Stride: []int{2}, Padding: []int{1}})
		s.output(grad.Of(y.Mul(s.input(f32, 2, 11, 7, 6)).Sum(), x)[0])
	}},
	{"padded windows", []string{"peeled", "bounded"}, func(s sketch) {
		for pad := range 5 {
			for stride := 1; stride <= 3; stride++ {
				o := nn.ConvOptions{Padding: []int{pad}, PaddingAfter: []int{(pad + stride) % 4}, Stride: []int{stride}, Dilation: []int{1 + pad%2}}
				if (pad+stride)%2 == 0 { // the vectors run along the channels, or else along a row
					s.output(nn.Conv(s.input(f32, 1, 2, 5, 9), s.input(f32, 17, 2, 3, 3), nn.None, o))
				} else {
					s.output(nn.Conv(s.input(f32, 1, 2, 5, 37), s.input(f32, 2, 2, 3, 3), nn.None, o))
				}
				s.output(s.input(f32, 11, 19).PadWith(0, pad, 1, math.Inf(-1)).Windows(0, 3, stride, 1).Max(-1))
			}
		}
	}},
	{"padded windows of any size", []string{"peeled", "bounded"}, func(s sketch) {
		for pad := range 4 {
			stride, long := 1+pad%2, rows.Times(5).Plus(4)
			o := nn.ConvOptions{Padding: []int{pad}, PaddingAfter: []int{(pad + 2) % 4}, Stride: []int{stride}, Dilation: []int{1 + pad/3}}
			s.output(nn.Conv(s.input(f32, 1, 2, rows.Plus(3), long), s.constant(17, 2, 3, 3), nn.None, o))
			s.output(nn.Conv(s.input(f32, rows, 2, long), s.input(f32, 2, 2, 3), nn.None, o))
			s.output(s.input(f32, long, 19).PadWith(0, pad, 1, math.Inf(-1)).Windows(0, 3, stride, 1).Max(-1))
			s.output(s.input(graph.Float64, rows.Times(9)).Pad(0, 3, 3).Windows(0, 5, pad+1, 1).Sum(-1))
		}
	}},
	{"masks larger than their scores", nil, func(s sketch) {
		mask, hidden := ops.Tri(s.Graph, 5, 19, 0), math.Inf(-1)
		s.output(ops.Where(mask, s.input(f32, 19), ops.Full(s.Graph, f32, hidden, 3, 5, 19)).Softmax(-1))
		s.output(ops.Where(ops.Tri(s.Graph, 5, 1, 0), s.input(f32, 5, 1), ops.Full(s.Graph, f32, hidden, 5, 19)).Softmax(-1))
		s.output(s.input(f32, 19).Add(ops.Where(mask, 0, ops.Full(s.Graph, f32, hidden, 3, 5, 19))).Softmax(-1))
	}},
	{"numbers larger than the softmax that uses them", nil, func(s sketch) {
		weights := s.input(f32, 5, 19).Exp()
		scale := ops.Ones(s.Graph, f32, 5, 19).Div(weights.Sum(1, ops.KeepDims))
		s.output(weights.Mul(scale).MatMul(s.input(f32, 19, 7)))
	}},
	{"remainders of long divisions", nil, func(s sketch) {
		for dtype, exponent := range map[graph.DType]float64{f32: 140, graph.Float64: 1050} {
			wild := func() ops.Tensor {
				return s.drawn(dtype, func() graph.Scalar { return dtype.Float(s.NormFloat64() * math.Exp2(exponent*(2*s.Float64()-1))) }, 301)
			}
			s.output(wild().Rem(wild()))
		}
	}},
}

func TestCorners(t *testing.T) {
	for _, corner := range corners {
		t.Run(corner.name, func(t *testing.T) {
			s := newSketch()
			corner.build(s)
			c := s.evaluated(t)
			for _, target := range append(targets(), simulated) {
				require.NoError(t, c.onTarget(target+cramped), target)
				for _, feature := range corner.reaches {
					if target != "portable" {
						assert.Contains(t, c.Reached, target+cramped+" "+feature)
					}
				}
			}
		})
	}
}
