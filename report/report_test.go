package report

import (
	"compress/gzip"
	"encoding/base64"
	"html"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/randgraph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func write(t *testing.T, g *graph.Graph, options Options) string {
	var text strings.Builder
	require.NoError(t, Write(t.Context(), &text, g, options))
	assert.NotContains(t, text.String(), "ZgotmplZ", "the template refused a value")
	return text.String()
}

// bulkOf returns the JSON that a page's script reads.
func bulkOf(t *testing.T, page string) string {
	packed := html.UnescapeString(regexp.MustCompile(`data-bulk="(.*?)"`).FindStringSubmatch(page)[1])
	stream, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	require.NoError(t, err)
	text, err := io.ReadAll(stream)
	require.NoError(t, err)
	return string(text)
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
		"inputs":  {Options{Inputs: weft.Arrays{"x": graph.Zeros(graph.Float32, 32, 32)}}, []string{times, boxes, "Where the time goes"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			text := write(t, gram("x"), c.options)
			for _, want := range append(c.has, `id="kernel-1"`, "<h3>simplify", "fold: no change") {
				assert.Contains(t, text, want)
			}
			for _, unwanted := range c.lacks {
				assert.NotContains(t, text, unwanted)
			}
			assert.Contains(t, bulkOf(t, text), "reduce.add")
			assert.NotRegexp(t, `src=|href="[^#]|url\(|@import`, text, "the page needs another file")
		})
	}
}

func TestAnyGraphHasAPageAndDumps(t *testing.T) {
	seeds := uint64(25)
	if more, err := strconv.ParseUint(os.Getenv("WEFT_GRAPHS"), 10, 64); err == nil {
		seeds = more
	}
	for seed := range seeds {
		for _, c := range []randgraph.Case{randgraph.New(seed), randgraph.WithControl(seed), randgraph.WithMeasures(seed)} {
			require.Contains(t, write(t, c.Graph, Options{}), "</html>", "seed %d", seed)
			program, err := weft.Compile(c.Graph)
			require.NoError(t, err)
			for _, dump := range []string{program.String(), program.Outline(), program.DOT(), program.Disassembly(), c.Graph.DOT(), c.Graph.Dump()} {
				require.NotContains(t, dump, "%!", "seed %d", seed) // fmt's mark for a panic or a wrong verb
			}
			require.NoError(t, program.Close())
		}
	}
}

func TestPassesShowBuffersAsEachLeftThem(t *testing.T) {
	image := ops.Input[float32](graph.New(), "image", 1080, 1920)
	for axis := range 2 { // a later pass cuts the buffer between the two into strips
		image = image.PadEdge(axis, 3, 3).Windows(axis, 7, 1, 1).Mul(ops.Const(image.Graph(), []float32{1, 2, 3, 4, 3, 2, 1})).Sum(-1)
	}
	assert.Contains(t, write(t, image.Output("y").Graph(), Options{}), "<h3>strips")
}

func TestTheArenaLeavesOutSizesFromData(t *testing.T) {
	g := graph.New()
	x := ops.Input[float32](g, "x", 8)
	steps := ops.Arange(g, graph.Float32, x.Sum().Cast(graph.Int64).AsSize())
	ops.For(3, steps, func(_, y ops.Tensor) ops.Tensor { return y.Flip().Add(1) }).Sum().Output("y")
	text := write(t, g, Options{Inputs: weft.Arrays{"x": graph.ArrayOf([]float32{1, 2, 3, 4, 5, 6, 7, 8}, 8)}})
	assert.NotContains(t, text, "-1 B")
	assert.Contains(t, text, "sizes depend on data are left out")
}

const markup = `"></script></pre></body><marquee>`

// pageOfMarkup has that for every name.
func pageOfMarkup(t *testing.T) string {
	g := graph.New()
	g.At(graph.Labelled(markup), func() { ops.Input[float32](g, markup, shape.Sym(markup)).Exp().Output(markup) })
	return write(t, g, Options{Title: markup, Inputs: weft.Arrays{markup: graph.Zeros(graph.Float32, 4)}})
}

func TestNamesStayText(t *testing.T) {
	text := pageOfMarkup(t)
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

func TestTimingDoesNotFillAGrowingState(t *testing.T) {
	g, cache := graph.New(), graph.NewGrowingState("cache", graph.Float32, shape.Shape{shape.Bounded("length", 3), shape.Const(2)})
	ops.Ones(g, graph.Float32, 2, 2).AppendTo(cache)
	assert.Contains(t, write(t, g, Options{}), "GFLOP/s")
	assert.Zero(t, cache.Len())
}

func TestMistakes(t *testing.T) {
	assert.Regexp(t, `^report_test.go:\d+: Write: the graph computes nothing`, Write(t.Context(), io.Discard, graph.New(), Options{}))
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
	h := history{}
	for i, g := range []*graph.Graph{g, g, changed} {
		h.record([]string{"first", "idle", "busy"}[i], listNodes(g, newSourceTable()))
	}
	var marked []string
	for _, p := range h.passes {
		for _, l := range p.lines {
			if l.added || l.removed {
				marked = append(marked, p.Name+" "+l.identity.op.String())
			}
		}
	}
	assert.Equal(t, []string{"first neg", "busy sin", "busy abs"}, marked)
	assert.Empty(t, h.passes[1].lines)
}

func TestStagePassesAreShown(t *testing.T) {
	g := graph.New()
	ops.Input[float32](g, "x", 1<<20).Sum().Output("y")
	text := write(t, g, Options{})
	for _, want := range []string{"<h3>fuse", "unflatten: no change", "peel: no change", "mask: no change", "<h3>split"} {
		assert.Contains(t, text, want)
	}
	assert.Regexp(t, `b0\[\w+\] = reduce.add\(x\[[^"]*","c":"added"`, bulkOf(t, text))
}

func TestLanesAreReused(t *testing.T) {
	d := draw([]row{{}, {Operands: []int{0}}, {Operands: []int{1}}, {Operands: []int{0, 2}}})
	var lanes []int
	for _, r := range d.Rows {
		lanes = append(lanes, r.X/laneWidth)
	}
	assert.Equal(t, []int{1, 2, 2, 1}, lanes, "a skipped connection keeps its lane")
	assert.Equal(t, []int{3, 1}, d.Rows[3].Operands)
}
