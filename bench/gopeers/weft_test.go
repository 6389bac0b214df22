package gopeers

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
)

var weftFormulas = map[formula]func(x []ops.Tensor, layers []layer) ops.Tensor{
	matMul:     func(x []ops.Tensor, _ []layer) ops.Tensor { return x[0].MatMul(x[1]) },
	linearGELU: func(x []ops.Tensor, l []layer) ops.Tensor { return nn.GELU(l[0].weft(x[0])) },
	softmax:    func(x []ops.Tensor, _ []layer) ops.Tensor { return x[0].Softmax(-1) },
	mlp: func(x []ops.Tensor, l []layer) ops.Tensor {
		return l[2].weft(nn.ReLU(l[1].weft(nn.ReLU(l[0].weft(x[0]))))).Softmax(-1)
	},
	pairwiseL1: func(x []ops.Tensor, _ []layer) ops.Tensor { return x[0].Unsqueeze(1).Sub(x[1]).Abs().Sum(2) },
}

func (l layer) weft(x ops.Tensor) ops.Tensor {
	g, w := x.Node().Graph(), l.weight
	return x.MatMul(ops.Const(g, w.data, w.rows, w.columns)).Add(ops.Const(g, l.bias, w.columns))
}

func prepareWeft(tb testing.TB, p problem) job {
	g, inputs, x := graph.New(), weft.Arrays{}, make([]ops.Tensor, len(p.inputs))
	for i, m := range p.inputs {
		name := fmt.Sprint("x", i)
		x[i], inputs[name] = ops.Input[float32](g, name, m.rows, m.columns), graph.ArrayOf(m.data, m.rows, m.columns)
	}
	weftFormulas[p.formula](x, p.layers).Output("y")
	program, err := weft.Compile(g)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, program.Close()) })
	call, err := program.Bind(inputs, nil)
	require.NoError(tb, err)
	tb.Cleanup(call.Close)
	ctx := tb.Context()
	return job{
		run: func() error { return call.Run(ctx) },
		result: func() []float32 {
			y, err := graph.Data[float32](call.Outputs()["y"])
			require.NoError(tb, err)
			return y
		},
	}
}
