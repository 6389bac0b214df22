package differential

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
)

// Random graphs seldom fill a tile with products of bytes, so these layers are drawn to suit.
var byteLayers = []struct {
	name  string
	build func(s sketch) ops.Tensor
}{
	{"a matrix", func(s sketch) ops.Tensor {
		terms := s.between(33, 100)
		return s.centredBytes(false, s.between(5, 13), terms).MatMul(s.centredBytes(s.IntN(3) > 0, terms, s.between(17, 50)))
	}},
	{"a convolution", func(s sketch) ops.Tensor {
		channels := s.between(8, 40)
		x, weights := s.centredBytes(false, 1, channels, 3, s.between(6, 9)), s.centredBytes(true, s.between(9, 20), channels, 2, 3)
		return nn.Conv(x, weights, nn.None, nn.ConvOptions{Padding: []int{s.IntN(2)}})
	}},
	{"requantised convolutions", func(s sketch) ops.Tensor {
		channels := s.between(8, 20)
		sums := nn.Conv(s.centredBytes(false, 1, 8, 9, s.between(17, 19)), s.centredBytes(true, channels, 8, 2, 2), nn.None, nn.ConvOptions{})
		codes := sums.ShiftRight(7).Cast([]graph.DType{graph.Int8, graph.Uint8}[s.IntN(2)])
		level := codes.Cast(graph.Int32) // three divisions make it worth a table
		codes = level.Mul(level).TruncDiv(level.Abs().Add(9)).Add(level.TruncDiv(3)).Rem(201).Cast(graph.Uint8).PadWith(-1, 1, 1, 7)
		return nn.Conv(codes.Cast(graph.Int32).Sub(7), s.centredBytes(true, 9, channels, 1, 2), nn.None, nn.ConvOptions{})
	}},
	{"packed words", func(s sketch) ops.Tensor {
		terms := 4 * s.between(8, 20)
		words := s.integers(true, graph.Uint32, s.between(17, 40), terms/4)
		codes := ops.PackedOf(words, 8, -1, terms).Unpack().Cast(graph.Int32).Sub(128)
		return s.centredBytes(false, s.between(5, 13), terms).MatMul(codes.Transpose())
	}},
}

// integers may have any bits.
func (s sketch) integers(constant bool, dtype graph.DType, sizes ...int) ops.Tensor {
	next := func() graph.Scalar { return dtype.Int(s.Int64()) }
	if constant {
		return s.drawnConstant(dtype, next, sizes...)
	}
	return s.drawn(dtype, next, sizes)
}

// centredBytes are of either signedness, widened, and perhaps less a zero point.
func (s sketch) centredBytes(constant bool, sizes ...int) ops.Tensor {
	dtype := []graph.DType{graph.Int8, graph.Uint8}[s.IntN(2)]
	return s.integers(constant, dtype, sizes...).Cast(graph.Int32).Sub([]int{0, 0, 7, 128}[s.IntN(4)])
}

func TestByteProducts(t *testing.T) {
	for _, layer := range byteLayers {
		t.Run(layer.name, func(t *testing.T) {
			for seed := range seeds(t, 16, 10) {
				s := seededSketch(seed, 2)
				s.output(layer.build(s))
				c := s.evaluated(t)
				for _, target := range append(targets(), simulated, simulatedNEON) {
					require.NoError(t, c.onTarget(target), "seed %d on %s", seed, target)
				}
			}
		})
	}
}
