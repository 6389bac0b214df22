package randgraph_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/randgraph"
	"github.com/weft-tensor/weft/internal/reference"
)

func TestCasesAreValidAndRepeatable(t *testing.T) {
	for seed := range uint64(300) {
		c := randgraph.New(seed)
		require.NoError(t, c.Graph.Verify(), "seed %d", seed)
		require.Equal(t, c.Graph.String(), randgraph.New(seed).Graph.String(), "seed %d", seed)
		for _, env := range c.Runs {
			_, err := reference.Eval(c.Graph, env)
			require.NoError(t, err, "seed %d", seed)
		}
	}
}

func TestShrinkIsolatesTheGuiltyNode(t *testing.T) {
	hasWindow := func(c randgraph.Case) bool {
		return slices.ContainsFunc(c.Graph.All(), func(n *graph.Node) bool { return n.Op == graph.Window })
	}
	shrunk := 0
	for seed := uint64(0); shrunk < 10; seed++ {
		c := randgraph.New(seed)
		part := func(trim randgraph.Trim) randgraph.Case {
			part, err := c.Trimmed(trim)
			require.NoError(t, err)
			return part
		}
		if hasWindow(part(c.Whole())) {
			small := part(c.Shrink(func(trim randgraph.Trim) bool { return hasWindow(part(trim)) }))
			assert.Len(t, slices.DeleteFunc(small.Graph.Live(), func(live bool) bool { return !live }), 2,
				"seed %d: an input and its window:\n%v", seed, small.Graph)
			assert.Len(t, small.Runs, 1)
			shrunk++
		}
	}
}
