package bench

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/ops/optim"
)

// A lesson is a model, its batch and its optimiser. train_peers.py has the same ones.
type lesson struct {
	name      string
	x, y      []int
	tokens    int // that x's integers count up to; 0 if it holds floats
	classes   int
	loss      func(m nn.Scope, x, y ops.Tensor) ops.Tensor
	optimizer func() *optim.Optimizer
}

const vocabulary = 256

var lessons = []lesson{
	{"mlp", []int{64, 784}, []int{64}, 0, 10, mlpLoss, adam},
	{"cnn", []int{64, 1, 28, 28}, []int{64}, 0, 10, cnnLoss, adam},
	{"transformer", []int{16, 64}, []int{16, 64}, vocabulary, vocabulary, transformerLoss, adam},
	{"logistic", []int{10000, 20}, []int{10000}, 0, 2, logisticLoss, func() *optim.Optimizer { return optim.SGD(0.1) }},
}

func adam() *optim.Optimizer { return optim.Adam(1e-3) }

func mlpLoss(m nn.Scope, x, y ops.Tensor) ops.Tensor {
	x = nn.ReLU(m.In("fc1").Linear(x, 256))
	x = nn.ReLU(m.In("fc2").Linear(x, 128))
	return nn.CrossEntropy(m.In("head").Linear(x, 10), y).Mean()
}

func cnnLoss(m nn.Scope, x, y ops.Tensor) ops.Tensor {
	for i, channels := range []int{16, 32} {
		x = m.In("convs", i).Conv(x, channels, []int{3}, nn.ConvOptions{Padding: []int{1}})
		x = nn.MaxPool(nn.ReLU(x), nn.PoolOptions{Size: []int{2}})
	}
	return nn.CrossEntropy(m.In("head").Linear(x.Flatten(1), 10), y).Mean()
}

func transformerLoss(m nn.Scope, x, y ops.Tensor) ops.Tensor {
	const width = 128
	h := m.In("tokens").Embedding(x, vocabulary, width).Add(m.Param("positions", nn.Normal(0.02), size(x, 1), width))
	for i := range 2 {
		h = m.In("layers", i).EncoderLayer(h, nn.BlockOptions{Attention: nn.HeadOptions{Heads: 4, Causal: true}, Activation: nn.GELU, NormFirst: true})
	}
	return nn.CrossEntropy(m.In("head").Linear(m.In("norm").LayerNorm(h, nn.Epsilon), vocabulary), y).Mean()
}

func logisticLoss(m nn.Scope, x, y ops.Tensor) ops.Tensor {
	return nn.BinaryCrossEntropy(m.In("head").Linear(x, 1).Squeeze(1), y.Cast(graph.Float32)).Mean()
}

// start compiles a whole training step, and takes the first.
func (l lesson) start(tb testing.TB) job {
	m := &model{tb: tb, random: rand.New(rand.NewPCG(1, 2)), g: graph.New()}
	inputs := weft.Arrays{"y": m.labels(l.classes, l.y)}
	if l.tokens > 0 {
		inputs["x"] = m.labels(l.tokens, l.x)
	} else {
		inputs["x"] = m.values("x", 1, l.x)
	}
	params := nn.NewParams(graph.Float32, 1)
	loss := l.loss(params.Variables(m.g), ops.InputOf(m.g, "x", inputs["x"].DType(), l.x), ops.Input[int32](m.g, "y", l.y))
	l.optimizer().Minimize(loss.Output("loss"), params.Trainable()...)
	return start(tb, m.g, inputs)
}

func (m *model) labels(classes int, sizes []int) graph.Array {
	array := graph.Zeros(graph.Int32, sizes...)
	elements, err := graph.Data[int32](array)
	require.NoError(m.tb, err)
	for i := range elements {
		elements[i] = m.random.Int32N(int32(classes))
	}
	return array
}

// BenchmarkTrain times the forward pass, the backward pass and the update together.
func BenchmarkTrain(b *testing.B) {
	for _, l := range lessons {
		b.Run(l.name, func(b *testing.B) { l.start(b).measure(b) })
	}
}

func TestLessonsLowerTheirLoss(t *testing.T) {
	for _, l := range lessons {
		t.Run(l.name, func(t *testing.T) {
			j := l.start(t)
			loss := func() float64 { return j.call.Outputs()["loss"].Item(0).Float64() }
			first := loss()
			require.NoError(t, j.call.Run(t.Context()))
			require.Less(t, loss(), first)
		})
	}
}
