package differential

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/randgraph"
	"github.com/weft-tensor/weft/internal/reference"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

const f32 = graph.Float32

// rows is 1 in a sketch's first run, and in later ones several and none.
var rows, rowCounts = shape.Sym("rows"), []int{1, 7, 0}

// A sketch makes the operands of a graph that a test writes out, with values for each run.
type sketch struct {
	*randgraph.Case
	*rand.Rand
}

func newSketch() sketch { return seededSketch(1, 0) }

// seededSketch returns one of a test's many sketches. The stream sets that test's numbers apart from other tests'.
func seededSketch(seed int, stream uint64) sketch {
	s := sketch{&randgraph.Case{Graph: graph.New()}, rand.New(rand.NewPCG(uint64(seed), stream))}
	for _, n := range rowCounts {
		s.Runs = append(s.Runs, reference.Env{
			Sizes: map[string]int{"rows": n}, Inputs: map[string]*reference.Tensor{}, States: map[*graph.State]*reference.Tensor{},
		})
	}
	return s
}

// runs returns the case, with only one run if no size is symbolic.
func (s sketch) runs() randgraph.Case {
	c := *s.Case
	if !slices.ContainsFunc(s.Graph.Inputs(), func(n *graph.Node) bool { return len(shape.Symbols(n.Shape...)) > 0 }) {
		c.Runs = c.Runs[:1]
	}
	return c
}

// evaluated returns the finished sketch with the reference's results, ready to compare on a target.
func (s sketch) evaluated(t *testing.T) *comparison {
	t.Helper()
	require.NoError(t, s.Graph.Err())
	c := &comparison{t: t, Case: s.runs()}
	require.NoError(t, c.evaluate())
	return c
}

// seeds returns how many sketches a test should try: least, or in a long run one for every so many random graphs.
func seeds(t *testing.T, least, graphsEach int) int {
	return max(least, setting(t, "WEFT_GRAPHS", 0)/graphsEach)
}

// graphsPerLayer is how many random graphs take about as long as one layer of each kind.
const graphsPerLayer = 1000

func (s sketch) between(least, most int) int { return least + s.IntN(most-least+1) }

func filled(dtype graph.DType, sizes []int, next func() graph.Scalar) *reference.Tensor {
	t := reference.New(dtype, sizes)
	for i := range t.Len() {
		t.Set(i, next())
	}
	return t
}

// small draws integers, whose sums are exact, so that no missing term hides in an error bound.
func (s sketch) small(dtype graph.DType) func() graph.Scalar {
	return func() graph.Scalar { return dtype.Int(s.Int64N(9) - 4) }
}

func (s sketch) input(dtype graph.DType, sizes ...any) ops.Tensor {
	return s.drawn(dtype, s.small(dtype), sizes...)
}

func (s sketch) drawn(dtype graph.DType, next func() graph.Scalar, sizes ...any) ops.Tensor {
	name := fmt.Sprint("x", len(s.Graph.Inputs()))
	x := ops.InputOf(s.Graph, name, dtype, sizes...)
	for _, env := range s.Runs {
		env.Inputs[name] = filled(dtype, env.Shape(x.Shape()), next)
	}
	return x
}

func (s sketch) constant(sizes ...int) ops.Tensor {
	return s.drawnConstant(f32, s.small(f32), sizes...)
}

func (s sketch) drawnConstant(dtype graph.DType, next func() graph.Scalar, sizes ...int) ops.Tensor {
	return ops.ConstOf(s.Graph, filled(dtype, sizes, next).Array())
}

func (s sketch) state(sizes ...int) *graph.State {
	state := graph.NewState(fmt.Sprint("s", len(s.Runs[0].States)), graph.Zeros(f32, sizes...))
	for _, env := range s.Runs {
		env.States[state] = filled(f32, sizes, s.small(f32))
	}
	return state
}

func (s sketch) read(state *graph.State) ops.Tensor { return ops.Read(s.Graph, state) }

func (s sketch) output(results ...ops.Tensor) {
	for _, y := range results {
		y.Output(fmt.Sprint("y", len(s.Graph.Outputs())))
	}
}
