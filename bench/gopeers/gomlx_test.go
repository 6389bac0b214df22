package gopeers

import (
	"testing"

	"github.com/gomlx/gomlx/backends"
	_ "github.com/gomlx/gomlx/backends/simplego" // the only backend, and so the default
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/tensors"
	"github.com/gomlx/gomlx/pkg/ml/layers/activations"
	"github.com/gomlx/gomlx/pkg/ml/nn"
	"github.com/stretchr/testify/require"
)

var gomlxFormulas = map[formula]func(x []*graph.Node, layers []layer) *graph.Node{
	matMul:     func(x []*graph.Node, _ []layer) *graph.Node { return graph.MatMul(x[0], x[1]) },
	linearGELU: func(x []*graph.Node, l []layer) *graph.Node { return l[0].gomlx(x[0], activations.TypeGelu) },
	softmax:    func(x []*graph.Node, _ []layer) *graph.Node { return graph.Softmax(x[0]) },
	mlp: func(x []*graph.Node, l []layer) *graph.Node {
		hidden := l[1].gomlx(l[0].gomlx(x[0], activations.TypeRelu), activations.TypeRelu)
		return graph.Softmax(l[2].gomlx(hidden, activations.TypeNone))
	},
	pairwiseL1: func(x []*graph.Node, _ []layer) *graph.Node {
		return graph.ReduceSum(graph.Abs(graph.Sub(graph.InsertAxes(x[0], 1), graph.InsertAxes(x[1], 0))), 2)
	},
}

func (l layer) gomlx(x *graph.Node, activation activations.Type) *graph.Node {
	return nn.Dense(x, graph.ConstTensor(x.Graph(), l.weight.tensor()), graph.Const(x.Graph(), l.bias), activation)
}

func (m matrix) tensor() *tensors.Tensor {
	return tensors.FromFlatDataAndDimensions(m.data, m.rows, m.columns)
}

func prepareGoMLX(tb testing.TB, p problem) job {
	backend, err := backends.New()
	require.NoError(tb, err)
	tb.Cleanup(backend.Finalize)
	exec, err := graph.NewExec(backend, func(x []*graph.Node) *graph.Node { return gomlxFormulas[p.formula](x, p.layers) })
	require.NoError(tb, err)
	tb.Cleanup(exec.Finalize)
	var inputs []any
	for _, m := range p.inputs {
		inputs = append(inputs, m.tensor())
	}
	y, err := exec.Exec1(inputs...)
	require.NoError(tb, err)
	return job{
		run: func() (err error) {
			// This returns the buffer to the backend's pool, without waiting for a collection.
			if err = y.FinalizeAll(); err == nil {
				y, err = exec.Exec1(inputs...)
			}
			return err
		},
		result: func() []float32 { return tensors.MustCopyFlatData[float32](y) },
	}
}
