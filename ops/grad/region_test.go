package grad_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/grad"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

// Each function is given an x with one bad element, and Where drops the results that it spoils.
// Every derivative must be what it is with a harmless element in that place.
func TestWhereShieldsEveryDerivative(t *testing.T) {
	ids := func(x T, ids ...int32) T { return ops.Const(x.Graph(), ids) }
	for name, f := range map[string]func(x, w T) T{
		"elementwise": func(x, w T) T { return x.Sqrt().Log1p().Mul(w).Pow(w).Div(x).Tanh() },
		"square":      func(x, w T) T { return x.Mul(w).Square() },
		"broadcast":   func(x, w T) T { return x.Sqrt().Mul(w.At(0, 0)).Div(w.Sum()) },
		"views": func(x, w T) T {
			return x.Mul(w).Sqrt().Transpose().Flip(0).Reshape(2, 6).Pad(0, 1, 0).Unsqueeze(0).Expand(2, 3, 6)
		},
		"pieces":     func(x, w T) T { return ops.Stack(1, x.Mul(w).Sqrt().Unstack(0)...).SliceStep(1, nil, nil, -1) },
		"gather":     func(x, w T) T { return x.Mul(w).Sqrt().Take(1, ids(x, 1, 1, 0, 3)) },
		"scatter":    func(x, w T) T { return w.Slice(0, 0, 2).ScatterWith(ops.Mul, 0, ids(x, 0, 1, 0), x.Sqrt()) },
		"sort":       func(x, w T) T { return x.Mul(w).Sqrt().Sort(1).Mul(w).Sum(1) },
		"reductions": func(x, w T) T { return x.Sqrt().Prod(1).Add(x.Mul(w).Sqrt().Softmax(1).Max(1)) },
		"scans":      func(x, w T) T { return x.Sqrt().Mul(w).CumProd(1).CumSum(0) },
		"matmul":     func(x, w T) T { return x.Sqrt().MatMul(w.Transpose()).Sin() },
		"convolution": func(x, w T) T {
			return nn.Conv(x.Sqrt().Unsqueeze(0, 1), w.Slice(1, 0, 2).Slice(0, 0, 2).Unsqueeze(0, 1), nn.None, nn.ConvOptions{Padding: []int{1}})
		},
		"whole rows": func(x, w T) T {
			y := nn.Conv(x.Sqrt().Unsqueeze(1), w.Slice(1, 0, 2).Unsqueeze(1), nn.None, nn.ConvOptions{Padding: []int{1}})
			return nn.MaxPool(y.Tanh(), nn.PoolOptions{Size: []int{2}}).Flatten(1).Sum(1)
		},
		"pool":       func(x, w T) T { return nn.AvgPool(x.Mul(w).Sqrt().Unsqueeze(0), nn.PoolOptions{Size: []int{2}}) },
		"masked exp": func(x, w T) T { return ops.Where(w.Greater(0), x.Sqrt().Mul(w).Exp(), 0) },
		"scan": func(x, w T) T {
			_, y := ops.Scan(1, w.At(1, 0), x.Sqrt(), func(c, x T) (T, T) { return c.Mul(x).Sin(), c.Mul(x).Mul(w.At(1, 1)) })
			return y
		},
		"carried rows": func(x, w T) T {
			return ops.For(3, x.Sqrt(), func(_, c T) T { return c.MatMul(w.Transpose().MatMul(w)).Mul(0.1).Tanh() })
		},
		"carried values whose regions part": func(x, w T) T {
			_, y := ops.Scan(1, []T{w.At(1, 0), x.Sqrt().At(1, 2)}, x.Sqrt().Mul(w), func(c []T, x T) ([]T, T) {
				return []T{c[1].Mul(x).Sin(), c[0].Flip(0).Mul(w.At(1, 1))}, c[0].Mul(x)
			})
			return y
		},
		"lstm": func(x, w T) T {
			weights := nn.RecurrentWeights{Input: w.At(0, 0).Unsqueeze(1), Hidden: w.At(0, 1).Unsqueeze(1)}
			y, _, _ := nn.LSTM(x.Sqrt().Unsqueeze(2), []nn.RecurrentWeights{weights}, nn.RecurrentOptions{})
			return y
		},
		"chunks": func(x, w T) T { return nn.GLU(x.Sqrt().Mul(w), 1).Sum(1).Add(x.Mul(w).Sqrt().Slice(1, 0, 2).Sum(1)) },
		"seen whole": func(x, w T) T {
			root := x.Sqrt()
			return ops.For(2, w, func(_, c T) T { return c.Mul(root).Sin() })
		},
		"side of a branch": func(x, w T) T {
			root, unused := x.Mul(w).Sqrt(), x.Sqrt().Mul(w).Exp()
			return ops.If(w.Sum().Greater(0), func() T { return root.Square().Mul(w) }, func() T { return unused.Add(unused.Sum()) })
		},
		"both branches": func(x, w T) T {
			root := x.Sqrt()
			return ops.Where(w.Greater(0.7), root.Mul(w), ops.Where(w.Less(0.5), root.Square(), root))
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := graph.New()
			w := ops.Linspace(g, graph.Float32, 0.3, 1.2, 12).Reshape(3, 4)
			with := func(odd float32) T { return ops.Const(g, []float32{1, 2, 3, 2, 1, 3, odd, 1, 2, 1, 2, 3}, 3, 4) }
			bad := with(float32(math.NaN()))
			keep := f(bad, w).IsFinite()
			derivatives := func(x T, where func(T, any, any) T) T {
				y, wrt, tangents := where(keep, f(x, w), 0).Sum(), []T{x, w}, []T{w, w}
				first := grad.Of(y, wrt...)
				slope := first[0].Add(first[1]).Mul(w).Sum()
				forward := grad.JVP(y, wrt, tangents)
				all := append(append(first, grad.Of(slope, wrt...)...), grad.Of(forward, wrt...)...)
				return ops.Concat(0, ops.Stack(0, all...).Flatten(), ops.Stack(0, forward, grad.JVP(slope, wrt, tangents)))
			}
			want, got := eval(t, derivatives(with(1), ops.Choose)), eval(t, derivatives(bad, ops.Where))
			for i := range want {
				require.InDelta(t, want[i], got[i], 1e-4*max(1, math.Abs(float64(want[i]))), "element %d of %v", i, got)
			}
		})
	}
}

// A mask that varies along only some axes takes the short cuts of regions. Every element that it leaves unused has a NaN for its slope.
func TestWhereShieldsThroughRandomViews(t *testing.T) {
	for seed := range uint64(trials(400)) {
		tr := newTrial(t, seed)
		views := func(x T) T {
			r := newTrial(t, seed).random
			y := tr.views(x, r)
			if axis := r.IntN(y.Rank()); r.IntN(2) == 0 {
				y = ops.Concat(axis, y.Slice(axis, r.IntN(3), nil), y.Slice(axis, 0, r.IntN(3)))
			}
			return y
		}
		x := tr.input(shape.Of(2, 4, 3)).Abs()
		y := views(x)
		sizes := y.Shape()
		for axis := range sizes {
			if tr.random.IntN(3) > 0 {
				sizes[axis] = shape.Const(1)
			}
		}
		mask, weights := tr.input(sizes).Greater(0), tr.input(x.Shape())
		dropped := grad.Of(y.Sum(), x)[0].Greater(0).And(grad.Of(ops.Choose(mask, y, 0).Sum(), x)[0].Equal(0))
		slope := func(x T, where func(T, any, any) T) float64 {
			return tr.value(grad.Of(where(mask, views(x.Sqrt()), 0).Sum(), x)[0].Mul(weights).Sum(), 0, nil)
		}
		require.InDelta(t, slope(x, ops.Choose), slope(ops.Choose(dropped, -1, x), ops.Where), 1e-9, "seed %d", seed)
	}
}

func TestWhereHidesNoNaNOfTheBranchTaken(t *testing.T) {
	x := ops.Const(graph.New(), []float32{-1, -1, 4})
	got := eval(t, grad.Of(ops.Where(ops.Const(x.Graph(), []bool{true, false, true}), x.Sqrt(), 0).Sum(), x)[0])
	assert.True(t, math.IsNaN(float64(got[0])))
	assert.Equal(t, []float32{0, 0.25}, got[1:])
}

// A choice of rows must stay one bool a row. Were it to spread over the classes or the gates, the weights would need masked copies too.
func TestMaskingALossCopiesNoWeight(t *testing.T) {
	g, params := graph.New(), nn.NewParams(graph.Float32, 1)
	m, x, y := params.Variables(g), ops.Input[float32](g, "x", 7, 5, 3), ops.Input[int32](g, "y", 7, 5)
	h, _, _ := m.In("lstm").LSTM(m.In("fc").Linear(x, 3), 4, nn.RecurrentOptions{})
	h = nn.MergeHeads(nn.SplitHeads(h, 2).Softmax(-1))
	loss := ops.Where(y.Greater(0), nn.CrossEntropy(m.In("head").Linear(h, 9), y), 0).Sum()
	gradient := grad.Of(loss, x)[0].Node().Args[1] // without its surrogate
	for part := range g.Select(graph.Site{}, gradient).Nested() {
		for _, n := range part.All() {
			assert.False(t, n.Op == graph.Contiguous && n.Args[0].Op == graph.Select, "%v is masked", n.Shape)
		}
	}
}

func TestWhatBothBranchesUseNeedsNoShield(t *testing.T) {
	kernels := func(where func(T, any, any) T) int {
		g := graph.New()
		x, w := ops.Input[float32](g, "x", 64, 96), ops.Input[float32](g, "w", 96, 80)
		h := x.MatMul(w)
		grad.Of(where(h.Greater(0), h, h.Mul(0.1)).Square().Sum(), w)[0].Output("dw")
		program, err := weft.Compile(g)
		require.NoError(t, err)
		defer func() { assert.NoError(t, program.Close()) }()
		return program.Kernels()
	}
	assert.Equal(t, kernels(ops.Choose), kernels(ops.Where))
}
