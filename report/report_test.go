package report

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func write(t *testing.T, g *graph.Graph, options Options) string {
	var text strings.Builder
	require.NoError(t, Write(t.Context(), &text, g, options))
	assert.NotContains(t, text.String(), "ZgotmplZ", "the template refused a value")
	return text.String()
}

// gram needs two kernels, and a buffer between them.
func gram(input string) *graph.Graph {
	g := graph.New()
	x := ops.Input[float32](g, input, shape.Sym("n"), 32).Mul(1)
	product := x.MatMul(x.Permute(1, 0))
	product.MatMul(product).Output("y")
	return g
}

func TestPageShowsWhatIsKnown(t *testing.T) {
	const times, boxes = "GFLOP/s", `class="boxes"`
	for name, c := range map[string]struct {
		options    Options
		has, lacks []string
	}{
		"nothing": {Options{}, []string{"depends on symbolic sizes"}, []string{times, boxes}},
		"sizes":   {Options{Sizes: map[string]int{"n": 32}}, []string{boxes}, []string{times}},
		"inputs":  {Options{Inputs: weft.Arrays{"x": graph.Zeros(graph.Float32, 32, 32)}}, []string{times, boxes}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			text := write(t, gram("x"), c.options)
			for _, want := range append(c.has, `id="kernel-1"`, "reduce.add", "<h3>simplify", "fold: no change") {
				assert.Contains(t, text, want)
			}
			for _, unwanted := range c.lacks {
				assert.NotContains(t, text, unwanted)
			}
			assert.NotRegexp(t, `src=|href="[^#]|url\(|@import`, text, "the page needs another file")
		})
	}
}

func TestNamesStayText(t *testing.T) {
	const name = `"></script></pre><marquee>`
	g := graph.New()
	g.At(graph.Labelled(name), func() { ops.Input[float32](g, name, shape.Sym(name)).Exp().Output(name) })
	text := write(t, g, Options{Title: name, Inputs: weft.Arrays{name: graph.Zeros(graph.Float32, 4)}})
	assert.NotContains(t, text, "<marquee>")
	assert.Contains(t, text, "&lt;marquee&gt;")
	assert.Equal(t, 1, strings.Count(text, "</script>"))
}

func TestStateIsLeftAlone(t *testing.T) {
	g, counter := graph.New(), graph.NewState("counter", graph.ArrayOf([]int32{7}))
	ops.Read(g, counter).Add(1).AssignTo(counter)
	assert.Contains(t, write(t, g, Options{}), "GFLOP/s")
	assert.Equal(t, "7", counter.Get().Item(0).String())
}

func TestEmptyGraph(t *testing.T) {
	assert.ErrorContains(t, Write(t.Context(), io.Discard, graph.New(), Options{}), "the graph computes nothing")
}

func TestMistakes(t *testing.T) {
	assert.ErrorContains(t, Write(t.Context(), io.Discard, nil, Options{}), "the graph is nil")
	wrong := weft.Arrays{"x": graph.Zeros(graph.Float32, 3)}
	assert.ErrorContains(t, Write(t.Context(), io.Discard, gram("x"), Options{Inputs: wrong}), `input "x" must be float32[n,32]`)
}

func TestPassesMarkWhatChanged(t *testing.T) {
	g := graph.New()
	ops.Input[float32](g, "x", 4).Neg().Exp().Output("y")
	changed := g.Rewrite(func(out *graph.Graph, old *graph.Node, args []*graph.Node) *graph.Node {
		if old.Op == graph.Neg {
			return out.Add(old.Site, graph.Abs, *old.Attrs, out.Add(old.Site, graph.Sin, *old.Attrs, args...))
		}
		return out.Copy(old, args)
	})
	list := func(g *graph.Graph) []line { return listNodes(g, newSourceTable()) }
	passes := comparePasses([]step{{"first", list(g)}, {"idle", list(g)}, {"busy", list(changed)}}, "nodes")
	var marked []string
	for _, p := range passes {
		for _, l := range p.Lines {
			if l.Added || l.Removed {
				marked = append(marked, p.Name+" "+l.identity.op.String())
			}
		}
	}
	assert.Equal(t, []string{"first neg", "busy sin", "busy abs"}, marked)
	assert.Empty(t, passes[1].Lines)
}

func TestStagePassesAreShown(t *testing.T) {
	g := graph.New()
	ops.Input[float32](g, "x", 1<<20).Sum().Output("y")
	text := write(t, g, Options{})
	for _, want := range []string{"<h3>fuse", "unflatten: no change", "peel: no change", "mask: no change", "<h3>split"} {
		assert.Contains(t, text, want)
	}
	assert.Regexp(t, `class="added">[^<]*b0\[\w+\] = reduce.add\(x\[`, text)
}

func TestLanesAreReused(t *testing.T) {
	d := draw([]row{{}, {operands: []int{0}}, {operands: []int{1}}, {operands: []int{0, 2}}})
	var lanes []int
	for _, r := range d.Rows {
		lanes = append(lanes, r.X/laneWidth)
	}
	assert.Equal(t, []int{1, 2, 2, 1}, lanes, "a skipped connection keeps its lane")
	assert.Equal(t, 4, strings.Count(d.Edges, "M"))
}
