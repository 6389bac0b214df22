package nn_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

func TestPackingTakesOnlyIntegerLengths(t *testing.T) {
	for _, dtype := range []graph.DType{graph.Bool, graph.Float32} {
		p := nn.NewPacking(ops.Ones(graph.New(), dtype, 2), shape.Const(2), shape.Const(1))
		assert.ErrorContains(t, p.Mask().Err(), "must be integers")
	}
}

func TestPackingPadsAndUnpads(t *testing.T) {
	g := graph.New()
	p := nn.NewPacking(ops.Const(g, []int64{2, 3, 1}, 3), shape.Const(6), shape.Const(3))
	x := ops.Arange(g, graph.Int32, 1, 7)
	values, err := weft.Eval(t.Context(), p.Pad(x), ops.Where(p.Mask(), p.Pad(x), 0), p.Unpad(p.Pad(x)), p.First(x))
	require.NoError(t, err)
	for i, want := range [][]int32{{1, 2, 2, 3, 4, 5, 6, 6, 6}, {1, 2, 0, 3, 4, 5, 6, 0, 0}, {1, 2, 3, 4, 5, 6}, {1, 3, 6}} {
		got, err := graph.Data[int32](values[i])
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
