package graph_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	gonum "gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// squarings returns a graph that squares an input n times.
func squarings(name string, n int) *graph.Graph {
	g, site := graph.New(), graph.Labelled("here")
	x := g.Add(site, graph.Input, graph.Attrs{Name: name, DType: graph.Float32, Shape: shape.Shape{shape.Sym("n")}})
	for range n {
		x = g.Add(site, graph.Mul, graph.Attrs{}, x, x)
	}
	g.AddOutput(site, "y", x)
	return g
}

func TestGraphText(t *testing.T) {
	g := squarings("x", 1)
	assert.Equal(t, "%0 = input \"x\" : float32[n]\n%1 = mul %0 %0 : float32[n]\noutput \"y\" = %1\n", g.String())
	dump := strings.Join(strings.Fields(g.Dump()), " ")
	assert.Contains(t, dump, `Attrs: {Name: "x", DType: float32, Shape: [n]}`)
	assert.Contains(t, dump, `ID: 1, Op: mul, Args: {0, 0}, Attrs: {}, DType: float32, Shape: [n], Site: "here"`)
}

func TestEquivalentRequirementsPrintOnce(t *testing.T) {
	g, h, w, n := graph.New(), shape.Sym("h"), shape.Sym("w"), shape.Const
	for _, c := range []shape.Condition{
		{A: n(1), B: h, AtMost: true}, {A: n(5), B: h.Plus(4), AtMost: true}, {A: n(0), B: h.Plus(-1), AtMost: true},
		{A: h, B: n(1), AtMost: true}, {A: h, B: n(1)}, {A: h, B: w}, {A: w.Plus(1), B: h.Plus(1)},
	} {
		g.Requirements = append(g.Requirements, graph.Requirement{Condition: c})
	}
	assert.Equal(t, "require 1 <= h\nrequire h <= 1\nrequire h == 1\nrequire h == w\n", g.String())
	assert.Equal(t, 4, strings.Count(g.Dump(), "Condition"))
}

func TestRewritingAllocatesInBlocks(t *testing.T) {
	const n = 10_000
	g := squarings("x", n)
	assert.Less(t, testing.AllocsPerRun(1, func() { g.Rewrite((*graph.Graph).Copy) }), float64(n/20))
}

func TestDirected(t *testing.T) {
	g := squarings("x", 2)
	d := g.Directed()
	assert.Equal(t, []gonum.Node{g.All()[0]}, gonum.NodesOf(d.To(1)))
	assert.Equal(t, []gonum.Node{g.All()[2]}, gonum.NodesOf(d.From(1)))
	assert.True(t, d.HasEdgeBetween(1, 0))
	assert.Nil(t, d.Edge(1, 0))
	assert.Nil(t, d.Node(3))
	assert.Zero(t, d.From(3).Len())
	order, err := topo.Sort(d)
	require.NoError(t, err)
	assert.Equal(t, gonum.NodesOf(d.Nodes()), order)
}

func TestNamesStayTextInDOT(t *testing.T) {
	text := squarings("<b>\"]; x -> y\\N&lt;\n", 1).DOT()
	assert.Contains(t, text, `label="input \"<b>\\\"]; x -> y\\\\N&amp;lt;\\n\"\nfloat32[n]"`)
	assert.Contains(t, text, `0 -> 1 [label="0,1"];`)
}

func TestDumpsOfALongChain(t *testing.T) {
	n := 100_000
	if testing.Short() {
		n = 5000
	}
	g := squarings("x", n)
	assert.Equal(t, n, strings.Count(g.String(), "mul"))
	assert.Equal(t, n, strings.Count(g.DOT(), "->"))
	assert.Equal(t, n, strings.Count(g.Dump(), "mul"))
}
