package differential

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/ops/quant"
)

// Random graphs seldom multiply many rows by compressed weights, so these layers are drawn to suit.
var compressedLayers = []struct {
	name  string
	build func(s sketch) ops.Tensor
}{
	{"16 bits, for any number of rows", func(s sketch) ops.Tensor {
		terms := s.between(5, 70)
		return s.input(f32, rows.Times(2), terms).MatMul(s.halved(terms, s.between(9, 110)))
	}},
	{"on the left of many columns", func(s sketch) ops.Tensor {
		terms := s.between(5, 40)
		return s.halved(s.between(3, 30), terms).MatMul(s.input(f32, terms, s.between(20, 600)))
	}},
	{"bit fields", func(s sketch) ops.Tensor {
		columns, blocks := s.between(9, 60), s.between(1, 3)
		m := quant.New(quant.Blocks{
			Codes: s.integers(true, graph.Uint8, columns, blocks, 32), Bits: []int{4, 8}[s.IntN(2)], Zero: 8, Scale: quant.Factor{Unit: s.constant(columns, blocks)},
		})
		return s.input(f32, rows, s.between(1, 3), 32*blocks).MatMul(m.Dequantize().Transpose())
	}},
	{"a matrix for each head", func(s sketch) ops.Tensor {
		return s.input(f32, 3, rows.Plus(8), 12).MatMul(s.halved(3, 12, s.between(8, 40)))
	}},
	{"stages in one kernel", func(s sketch) ops.Tensor {
		y := s.input(f32, rows.Times(5), 24).MatMul(s.halved(24, s.between(17, 50)))
		return y.Sub(y.Max(-1).Unsqueeze(-1))
	}},
	{"a convolution", func(s sketch) ops.Tensor {
		channels := s.between(3, 9)
		return nn.Conv(s.input(f32, rows, channels, 4, s.between(5, 9)), s.halved(s.between(9, 30), channels, 3, 2), nn.None, nn.ConvOptions{Padding: []int{s.IntN(2)}})
	}},
}

// halved returns weights that are kept in 16 bits.
func (s sketch) halved(sizes ...int) ops.Tensor {
	dtype := []graph.DType{graph.Float16, graph.BFloat16}[s.IntN(2)]
	return s.drawnConstant(dtype, s.small(dtype), sizes...).Cast(f32)
}

func TestCompressedWeights(t *testing.T) {
	for _, layer := range compressedLayers {
		t.Run(layer.name, func(t *testing.T) {
			var reached []string
			for seed := range seeds(t, 2, graphsPerLayer) {
				s := seededSketch(seed, 4)
				s.output(layer.build(s))
				c := s.evaluated(t)
				for _, target := range append(targets(), []string{targets()[0] + cramped, simulated, simulatedNEON}[seed%3]) {
					require.NoError(t, c.onTarget(target), "seed %d on %s", seed, target)
				}
				reached = append(reached, c.Reached...)
			}
			require.Contains(t, reached, targets()[0]+" unpacked")
		})
	}
}
