package reference_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/randgraph"
	"github.com/weft-tensor/weft/internal/reference"
)

// evalAlone applies one node to exact operands.
func evalAlone(t *testing.T, n *graph.Node, env reference.Env, operands reference.Values) *reference.Tensor {
	g, inputs := graph.New(), map[*graph.Node]*graph.Node{}
	env.Inputs = map[string]*reference.Tensor{}
	var args []*graph.Node
	for _, arg := range n.Args {
		if name := fmt.Sprint(arg.ID()); inputs[arg] == nil {
			inputs[arg] = g.Add(n.Site, graph.Input, graph.Attrs{Name: name, DType: arg.DType, Shape: arg.Shape})
			env.Inputs[name] = operands.Of(arg)
		}
		args = append(args, inputs[arg])
	}
	result := g.Add(n.Site, n.Op, *n.Attrs, args...)
	g.AddOutput(n.Site, "y", result)
	values, err := reference.Eval(g, env)
	require.NoError(t, err)
	return values.Of(result)
}

// stray returns a copy of exact in which each element has moved most of the way to an end of its bound.
func stray(exact *reference.Tensor, random *rand.Rand) *reference.Tensor {
	moved := reference.FromArray(exact.Array())
	for i := range exact.Len() {
		if x, bound := exact.At(i).Float64(), exact.Bound(i); bound > 0 && !math.IsInf(bound, 1) {
			if y := exact.DType.Float(x + bound*float64(2*random.IntN(2)-1)*0.8); math.Abs(y.Float64()-x) <= 0.9*bound {
				moved.Set(i, y)
			}
		}
	}
	return moved
}

// A bound that is too tight would blame the compiler for the oracle's mistake.
func TestBoundsHoldWhenEveryNodeStrays(t *testing.T) {
	for seed := range uint64(400) {
		c, random := randgraph.New(seed), rand.New(rand.NewPCG(seed, 1))
		want, err := reference.Eval(c.Graph, c.Runs[0])
		require.NoError(t, err)
		got := make(reference.Values, len(want))
		for id, n := range c.Graph.All() {
			if got[id] = want[id]; want[id] != nil && !n.Op.IsSource() {
				got[id] = stray(evalAlone(t, n, c.Runs[0], got), random)
				require.NoError(t, want[id].Check(got[id]), "seed %d: %v", seed, n)
			}
		}
	}
}
