package graph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func TestEquivalentRequirementsAreKeptOnce(t *testing.T) {
	h, w, n := shape.Sym("h"), shape.Sym("w"), shape.Const
	var all []graph.Requirement
	for _, c := range []shape.Condition{
		{A: n(1), B: h, AtMost: true}, {A: n(5), B: h.Plus(4), AtMost: true}, {A: n(0), B: h.Plus(-1), AtMost: true},
		{A: h, B: n(1), AtMost: true}, {A: h, B: n(1)}, {A: h, B: w}, {A: w.Plus(1), B: h.Plus(1)},
	} {
		all = append(all, graph.Requirement{Condition: c})
	}
	assert.Equal(t, []graph.Requirement{all[0], all[3], all[4], all[5]}, graph.Distinct(all))
}

func TestEveryKindOfGraphCanBeExtended(t *testing.T) {
	g := graph.New()
	ops.Input[float32](g, "x", 2).Neg().Output("y")
	for _, derived := range []*graph.Graph{g.Rewrite((*graph.Graph).Copy), g.Select(graph.Here(), g.All()[1]), g.Draft()} {
		state := graph.NewState("s", graph.Zeros(graph.Float32, 2))
		ops.Input[float32](derived, "more", 2).AssignTo(state).Output("z")
		assert.NoError(t, derived.Verify())
		assert.Len(t, derived.Updates(), 1)
	}
}

func TestARewriteKeepsTheSeed(t *testing.T) {
	g := graph.New()
	g.ReadSeed(graph.Here())
	out := g.Rewrite((*graph.Graph).Copy)
	seed, earlier := out.ReadSeed(graph.Here())
	assert.NoError(t, out.Err())
	assert.Equal(t, []*graph.Node{seed}, out.Inputs())
	assert.Equal(t, 1, earlier)
}

func TestTryForgetsADraftsMistake(t *testing.T) {
	g := graph.New()
	draft := g.Draft()
	assert.ErrorContains(t, draft.Try(func() { ops.Input[float32](draft, "x", 2).Reshape(3) }), "cannot reshape")
	assert.NoError(t, g.Err())
}
