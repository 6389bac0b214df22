package weftbeam

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func TestRecordsShareARunOnlyIfRowsAreIndependent(t *testing.T) {
	n := shape.Sym("n")
	tests := []struct {
		name        string
		model       func(x ops.Tensor) ops.Tensor // x is [n,4]
		independent bool
	}{
		{"softmax of each row", func(x ops.Tensor) ops.Tensor { return x.Softmax(1) }, true},
		{"rows merged with an inner axis", func(x ops.Tensor) ops.Tensor { return x.Reshape(n.Times(2), 2).CumSum(1).Reshape(n, 4) }, true},
		{"transposed and back", func(x ops.Tensor) ops.Tensor { return x.Permute(1, 0).CumSum(0).Permute(1, 0) }, true},
		{"a loop over each row", func(x ops.Tensor) ops.Tensor { return repeated(x, 1) }, true},
		{"softmax across rows", func(x ops.Tensor) ops.Tensor { return x.Softmax(0) }, false},
		{"a running sum of rows", func(x ops.Tensor) ops.Tensor { return x.CumSum(0) }, false},
		{"rows reversed", func(x ops.Tensor) ops.Tensor { return x.Flip(0) }, false},
		{"rows that attend to each other", func(x ops.Tensor) ops.Tensor { return x.MatMul(x.Permute(1, 0)).MatMul(x) }, false},
		{"a reshape that deals rows out", func(x ops.Tensor) ops.Tensor { return x.Reshape(4, n).Permute(1, 0) }, false},
		{"the row's number", func(x ops.Tensor) ops.Tensor { return x.Add(ops.Arange(x.Graph(), graph.Float32, n).Unsqueeze(1)) }, false},
		{"the number of rows", func(x ops.Tensor) ops.Tensor { return x.Div(n) }, false},
		{"a lookup of rows", func(x ops.Tensor) ops.Tensor { return x.Take(0, x.ArgMin(1)) }, false},
		{"a loop across rows", func(x ops.Tensor) ops.Tensor { return repeated(x, 0) }, false},
	}
	records := []Record{
		RecordOf(weft.Arrays{"x": graph.ArrayOf([]float32{0, 1, 2, 3}, 1, 4)}),
		RecordOf(weft.Arrays{"x": graph.ArrayOf([]float32{5, 1, 3, 2, 0, 4, 4, 1}, 2, 4)}),
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			g := graph.New()
			test.model(ops.Input[float32](g, "x", n, 4)).Output("y")
			model, err := compile(t.Context(), g)
			require.NoError(t, err)
			assert.Equal(t, test.independent, model.stacks)
			together, err := model.runAll(t.Context(), records)
			require.NoError(t, err)
			for i := range records {
				alone, err := model.runAll(t.Context(), records[i:i+1])
				require.NoError(t, err)
				assert.Equal(t, alone[0], together[i])
			}
		})
	}
}

func repeated(x ops.Tensor, axis int) ops.Tensor {
	return ops.For(3, x, func(_, x ops.Tensor) ops.Tensor { return x.CumSum(axis) })
}
