package grad_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/randgraph"
	"github.com/weft-tensor/weft/internal/reference"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/grad"
	"github.com/weft-tensor/weft/shape"
)

// A trial is a float64 graph, and a point at which to differentiate it.
type trial struct {
	*testing.T
	random *rand.Rand
	g      *graph.Graph
	env    reference.Env
	wrt    []T

	undecided  bool // rounding could turn the last value
	fixedSizes bool // a random program takes none from data
}

func newTrial(t *testing.T, seed uint64) *trial {
	env := reference.Env{Sizes: map[string]int{}, Inputs: map[string]*reference.Tensor{}}
	return &trial{T: t, random: rand.New(rand.NewPCG(seed, 1)), g: graph.New(), env: env}
}

// input returns values of either sign that stay clear of 0.
func (tr *trial) input(sizes shape.Shape) T {
	name, values := fmt.Sprint("random", len(tr.env.Inputs)), reference.New(graph.Float64, tr.env.Shape(sizes))
	for i := range values.Len() {
		values.Set(i, graph.Float64.Float(math.Copysign(0.3+tr.random.Float64(), tr.random.NormFloat64())))
	}
	tr.env.Inputs[name] = values
	return ops.InputOf(tr.g, name, graph.Float64, sizes)
}

func (tr *trial) variable(sizes shape.Shape) T {
	tr.wrt = append(tr.wrt, tr.input(sizes))
	return tr.wrt[len(tr.wrt)-1]
}

// weighted sums tensors with random weights.
func (tr *trial) weighted(tensors ...T) T {
	sum := ops.Zeros(tr.g, graph.Float64)
	for _, y := range tensors {
		sum = sum.Add(y.Mul(tr.input(y.Shape())).Sum())
	}
	return sum
}

// value computes a scalar, with the variables moved by h along some directions.
func (tr *trial) value(y T, h float64, directions []T) float64 {
	env := tr.env
	env.Inputs = maps.Clone(env.Inputs)
	for i, direction := range directions {
		name := tr.wrt[i].Node().Attrs.Name
		x, v := env.Inputs[name], env.Inputs[direction.Node().Attrs.Name]
		env.Inputs[name] = reference.New(x.DType, x.Shape)
		for j := range x.Len() {
			env.Inputs[name].Set(j, x.DType.Float(x.At(j).Float64()+h*v.At(j).Float64()))
		}
	}
	g := tr.g.Select(graph.Site{}, y.Node())
	require.NoError(tr, g.Err())
	values, err := reference.Eval(g, env)
	if tr.undecided = errors.Is(err, reference.ErrUndecided); tr.undecided {
		return math.NaN()
	}
	require.NoError(tr, err)
	result := values.Of(g.Outputs()[0].Node)
	if tr.undecided = result.Unknown() > 0; tr.undecided { // it hangs on a decision that rounding could turn
		return math.NaN()
	}
	return result.At(0).Float64()
}

func (tr *trial) compiled(y T) float64 {
	g, inputs := graph.New(), weft.Arrays{}
	part := tr.g.Select(graph.Site{}, y.Node())
	var args []*graph.Node
	for _, n := range part.Inputs() {
		args, inputs[n.Attrs.Name] = append(args, g.Copy(n, nil)), tr.env.Inputs[n.Attrs.Name].Array()
	}
	g.AddOutput(graph.Site{}, "0", g.Inline(part, args)[0])
	var sizes []shape.Dim
	for part := range tr.g.Nested() {
		for _, n := range part.All() {
			sizes = append(append(sizes, n.Shape...), n.Attrs.Shape...)
		}
	}
	for _, symbol := range shape.Symbols(sizes...) { // an input decides each
		if name := "size of " + symbol.Name; !symbol.IsMeasured() {
			ops.InputOf(g, name, graph.Bool, symbol.Dim())
			inputs[name] = graph.Zeros(graph.Bool, tr.env.Sizes[symbol.Name])
		}
	}
	program, err := weft.Compile(g, weft.Verify())
	require.NoError(tr, err)
	defer func() { assert.NoError(tr, program.Close()) }()
	outputs, err := program.Run(tr.Context(), inputs)
	require.NoError(tr, err)
	return outputs["0"].Item(0).Float64()
}

// check compares both modes with a central difference of y along a random direction, and returns the
// derivative. It gives up where y is not finite, or differences of two widths show that it is not smooth.
func (tr *trial) check(y T, compile bool) (derivative T, checked bool) {
	var directions []T
	derivative = y.Scalar(0)
	for _, x := range tr.wrt { // so that no gradient is missing
		y, directions = y.Add(x.Sin().Sum()), append(directions, tr.input(x.Shape()))
	}
	for i, gradient := range grad.Of(y, tr.wrt...) {
		require.NoError(tr, gradient.Err())
		require.Equal(tr, tr.wrt[i].String(), gradient.String())
		derivative = derivative.Add(gradient.Mul(directions[i]).Sum())
	}
	difference := func(h float64) float64 { return (tr.value(y, h, directions) - tr.value(y, -h, directions)) / (2 * h) }
	want, got := difference(1e-6), tr.value(derivative, 0, nil)
	tolerance := 1e-6 * max(1, math.Abs(want))
	if !(math.Abs(difference(3e-6)-want) < tolerance/10) || math.Abs(tr.value(y, 0, nil)) > 100*max(1, math.Abs(want)) || math.IsNaN(got) {
		return derivative, false
	}
	require.InDelta(tr, want, got, tolerance, "reverse mode\n%v", tr.g)
	if got = tr.value(grad.JVP(y, tr.wrt, directions), 0, nil); math.IsNaN(got) {
		return derivative, false // an infinite slope met a tangent of 0, as at the root of a pad
	}
	require.InDelta(tr, want, got, tolerance, "forward mode")
	if compile {
		require.InDelta(tr, want, tr.compiled(derivative), tolerance, "compiled")
	}
	return derivative, true
}

// inFloat64 copies a random graph, with a variable for each source of floats, and returns its float results.
func (tr *trial) inFloat64(c randgraph.Case) (results []T) {
	run := c.Runs[0]
	tr.env.Sizes = run.Sizes
	live, image := c.Graph.Live(), map[*graph.Node]*graph.Node{}
	for _, n := range c.Graph.All() {
		switch op := n.Op; {
		case !live[n.ID()]:
		case n.DType.IsFloat() && (op == graph.Input || op == graph.Const || op == graph.Read):
			image[n] = tr.variable(n.Shape).Node()
		case op == graph.Read:
			name := fmt.Sprint("state", n.ID())
			image[n], tr.env.Inputs[name] = ops.InputOf(tr.g, name, n.DType, n.Shape).Node(), run.States[n.Attrs.State]
		case op == graph.Input:
			tr.env.Inputs[n.Attrs.Name] = run.Inputs[n.Attrs.Name]
			fallthrough
		default:
			widen(tr.g, n, image)
		}
	}
	for _, root := range c.Graph.Roots() {
		if root.DType.IsFloat() {
			results = append(results, ops.Wrap(image[root]))
		}
	}
	return results
}

// widen copies a node into g, in float64. Ops that hide a change from the gradient, or that would make floats of random bits, become ones that do not.
func widen(g *graph.Graph, n *graph.Node, image map[*graph.Node]*graph.Node) {
	op, attrs, args := n.Op, *n.Attrs, []*graph.Node{}
	for _, arg := range n.Args {
		args = append(args, image[arg])
	}
	switch {
	case op == graph.Select:
		attrs.Shields = true
	case op == graph.Detach:
		op = graph.Contiguous
	case op == graph.Bitcast:
		op = graph.Cast
	case op == graph.Literal && n.DType.IsFloat():
		attrs.Scalar = graph.Float64.Float(attrs.Scalar.Float64())
	case op.IsControl():
		control := *attrs.Control
		attrs.Control, control.Bodies = &control, nil
		for _, body := range n.Bodies() {
			wide := graph.New()
			for _, inner := range body.All() {
				widen(wide, inner, image)
			}
			for _, o := range body.Outputs() {
				wide.AddOutput(graph.Site{}, o.Name, image[o.Node])
			}
			control.Bodies = append(control.Bodies, wide)
		}
	}
	if attrs.DType.IsFloat() {
		attrs.DType = graph.Float64
	}
	image[n] = g.Add(graph.Site{}, op, attrs, args...)
}

// trials is how many random cases a test tries. WEFT_GRAPHS sets it for a long run.
func trials(usual int) int {
	if n, err := strconv.Atoi(os.Getenv("WEFT_GRAPHS")); err == nil {
		return n
	}
	if testing.Short() {
		return usual / 5
	}
	return usual
}

func TestRandomGraphsMatchFiniteDifferences(t *testing.T) {
	t.Run("straight", func(t *testing.T) { checkRandomGraphs(t, randgraph.New, trials(400), 90) })
	t.Run("control", func(t *testing.T) { checkRandomGraphs(t, randgraph.WithControl, trials(150), 75) })
}

// isSmall reports whether a graph is quick to evaluate, and has a result of floats.
func isSmall(c randgraph.Case) bool {
	elements := 0
	for part := range c.Graph.Nested() {
		for _, n := range part.All() {
			elements += c.Runs[0].Size(n.Shape.Size())
		}
	}
	return elements <= 600 && slices.ContainsFunc(c.Graph.Roots(), func(n *graph.Node) bool { return n.DType.IsFloat() })
}

func checkRandomGraphs(t *testing.T, generate func(seed uint64) randgraph.Case, count, percent int) {
	tried, checked := 0, 0
	for seed := uint64(0); tried < count; seed++ {
		c := generate(seed)
		if c.Exact && seed%4 > 0 || !isSmall(c) {
			continue
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			tr := newTrial(t, seed)
			results := tr.inFloat64(c)
			if len(tr.wrt) == 0 {
				return
			}
			tried++
			if derivative, ok := tr.check(tr.weighted(results...), seed%8 == 0); ok {
				checked++
				tr.check(derivative, false)
			}
		})
		if t.Failed() {
			return
		}
	}
	t.Logf("%d of %d graphs were finite and smooth enough to check", checked, tried)
	assert.Greater(t, checked, tried*percent/100)
}

// Each rule by itself, since a random graph may leave one out or give it no weight.
func TestEveryPrimitiveMatchesFiniteDifferences(t *testing.T) {
	indices := func(x T) T { return ops.Const(x.Graph(), []int32{2, 0, -1, 1, 1, 1}, 2, 3) }
	for op := graph.Reshape; op <= graph.Segments; op++ {
		if !op.Accepts(graph.Float64) || op.IsComparison() || op == graph.ArgSort || op == graph.Detach {
			continue
		}
		combines := []graph.Op{0}
		if op == graph.Reduce || op == graph.Scan || op == graph.Scatter || op == graph.Segments {
			combines = []graph.Op{graph.Add, graph.Mul, graph.Min, graph.Max}
		}
		if op == graph.Scatter {
			combines = append(combines, 0)
		}
		for _, combine := range combines {
			t.Run(fmt.Sprint(op, "/", combine), func(t *testing.T) {
				tr := newTrial(t, 1)
				x, row := tr.variable(shape.Of(2, 3)), tr.variable(shape.Of(1, 3))
				attrs := graph.Attrs{DType: graph.Float64, Combine: combine, Shape: shape.Of(3, 2), Axes: []int{1}, Axis: 1, Step: 2, Count: shape.Const(2)}
				args := []T{x}
				switch op {
				case graph.Permute:
					attrs.Axes = []int{1, 0}
				case graph.Expand:
					attrs.Shape, args = shape.Of(2, 4, 3), []T{row}
				case graph.Stretch:
					attrs.Axis, args = 0, []T{row}
				case graph.Pad:
					attrs.Before, attrs.After, args = shape.Const(1), shape.Const(2), []T{x, row.Sum()}
				case graph.Concat:
					attrs.Axis, args = 0, []T{x, row, x}
				case graph.Sqrt, graph.Rsqrt, graph.Log, graph.Log1p:
					args = []T{x.Abs()}
				case graph.Add, graph.Sub, graph.Mul, graph.Div, graph.Rem, graph.Min, graph.Max:
					args = []T{x, row}
				case graph.Pow:
					args = []T{x.Abs(), row}
				case graph.Select:
					args = []T{x.Less(0), x, row}
				case graph.MulAdd:
					args = []T{x, row, x.Cos()}
				case graph.Gather:
					args = []T{x, indices(x)}
				case graph.Scatter:
					args = []T{x, indices(x), tr.variable(x.Shape())}
				case graph.Segments:
					args = []T{x, ops.Const(x.Graph(), []int32{0, 1, 3, 0, 1, 2}, 2, 3)}
				}
				var nodes []*graph.Node
				for _, arg := range args {
					nodes = append(nodes, arg.Node())
				}
				y := ops.Wrap(tr.g.Add(graph.Here(), op, attrs, nodes...))
				require.NoError(t, tr.g.Err())
				tr.checkTwice(y.Sin(), true)
			})
		}
	}
}

// checkTwice requires the first and the second derivative to be checked.
func (tr *trial) checkTwice(y T, compile bool) {
	derivative, ok := tr.check(tr.weighted(y), compile)
	require.True(tr, ok, "the first derivative could not be checked")
	_, ok = tr.check(derivative, false)
	require.True(tr, ok, "the second derivative could not be checked")
}

// Chains of views over windows are rare in random graphs, and have the most intricate rule.
func TestRandomWindowsMatchFiniteDifferences(t *testing.T) {
	for seed := range uint64(trials(200)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			tr := newTrial(t, seed)
			r, sizes := tr.random, shape.Of(2, 1+tr.random.IntN(7), 1+tr.random.IntN(4))
			if seed%3 == 0 {
				tr.env.Sizes["n"], sizes[1] = tr.env.Size(sizes[1]), shape.Sym("n")
			}
			x := tr.views(tr.variable(sizes), r)
			filter, summed := x.Shape(), []int{}
			for axis := range filter {
				if r.IntN(2) == 0 {
					filter[axis] = shape.Const(1)
				}
				if r.IntN(2) == 0 {
					summed = append(summed, axis+1)
				}
			}
			tr.checkTwice(x.Mul(tr.variable(append(shape.Of(2), filter...))).Reduce(ops.Add, summed...), seed%5 == 0)
		})
	}
}

// views takes a random chain of them, often over windows.
func (tr *trial) views(x T, r *rand.Rand) T {
	for range 2 + r.IntN(5) {
		axis := r.IntN(x.Rank())
		size, elements := tr.env.Size(x.Dim(axis)), tr.env.Size(x.Size())
		switch roll := r.IntN(10); {
		case roll < 4 && elements < 100 && size > 0:
			dilation := 1 + r.IntN(4)/3
			x = x.Pad(axis, r.IntN(3), r.IntN(2)).Windows(axis, 1+r.IntN(min((size-1)/dilation+1, 4)), 1+r.IntN(3), dilation)
		case roll < 6:
			x = x.SliceStep(axis, []any{nil, nil, 1}[r.IntN(3)], nil, []int{1, 2, 3, -1, -2}[r.IntN(5)])
		case roll < 7:
			x = x.Permute(r.Perm(x.Rank())...)
		case roll < 8:
			x = x.Flatten(axis, min(axis+1, x.Rank()-1))
		case roll < 9 && x.Dim(axis).Is(size) && size%2 == 0 && size > 0:
			x = x.Unflatten(axis, 2, -1)
		default:
			x = x.Unsqueeze(axis)
		}
	}
	return x
}
