package reference_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/reference"
	"github.com/weft-tensor/weft/shape"
)

// An expression adds a node, and those that it needs, to a graph.
type expression func(*graph.Graph) *graph.Node

func with(op graph.Op, attrs graph.Attrs, operands ...expression) expression {
	return func(g *graph.Graph) *graph.Node {
		var args []*graph.Node
		for _, operand := range operands {
			args = append(args, operand(g))
		}
		return g.Add(graph.Site{}, op, attrs, args...)
	}
}

func apply(op graph.Op, operands ...expression) expression {
	return with(op, graph.Attrs{}, operands...)
}

func shaped[T graph.Element](data []T, sizes ...int) expression {
	array := graph.ArrayOf(data, sizes...)
	return with(graph.Const, graph.Attrs{Array: &array})
}

func of[T graph.Element](data ...T) expression { return shaped(data) }

func sum(x expression) expression {
	return with(graph.Reduce, graph.Attrs{Combine: graph.Add, Axes: []int{0}}, x)
}

func (e expression) eval() (*reference.Tensor, error) {
	g := graph.New()
	n := e(g)
	g.AddOutput(graph.Site{}, "y", n)
	values, err := reference.Eval(g, reference.Env{Sizes: map[string]int{"n": 3}})
	if err != nil {
		return nil, err
	}
	return values.Of(n), nil
}

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

func TestExactValues(t *testing.T) {
	type attrs = graph.Attrs
	m, one, two := shaped([]int32{1, 2, 3, 4, 5, 6}, 2, 3), shape.Const(1), shape.Const(2)
	for want, e := range map[string]expression{
		"int32[3 2]{1 4 2 5 3 6}":                  with(graph.Permute, attrs{Axes: []int{1, 0}}, m),
		"int32[2 2]{3 1 6 4}":                      with(graph.Slice, attrs{Axis: 1, Start: two, Count: two, Step: -2}, m),
		"int32[4]{9 1 9 2}":                        with(graph.Pad, attrs{Before: one, Step: 2}, of[int32](1, 2), of[int32](9)),
		"int32[2 1 2]{1 3 4 6}":                    with(graph.Window, attrs{Axis: 1, Count: two, Step: 2}, m),
		"int32[2 4]{1 2 3 7 4 5 6 8}":              with(graph.Concat, attrs{Axis: 1}, m, shaped([]int32{7, 8}, 2, 1)),
		"int32[2 1]{6 120}":                        with(graph.Reduce, attrs{Combine: graph.Mul, Axes: []int{1}}, m),
		"int32[2 3]{1 2 3 5 7 9}":                  with(graph.Scan, attrs{Combine: graph.Add}, m),
		"int32[2 2]{3 2 6 5}":                      with(graph.Gather, attrs{Axis: 1}, m, shaped([]int8{-1, 1}, 1, 2)),
		"int32[2]{1 13}":                           with(graph.Scatter, attrs{Combine: graph.Add}, of[int32](1, 2), of[int8](1, -1), of[int32](5, 6)),
		"int64[4]{1 0 3 2}":                        with(graph.ArgSort, attrs{Descending: true}, of(2, nan, 1, 2)),
		"float32[3]{1 +Inf NaN}":                   with(graph.Sort, attrs{}, of(nan, inf, 1)),
		"uint8[3]{0 1 2}":                          with(graph.Iota, attrs{DType: graph.Uint8, Shape: shape.Shape{shape.Sym("n")}}),
		"int8[3]{-128 0 -3}":                       apply(graph.Div, of[int8](-128, 5, -7), of[int8](-1, 0, 2)),
		"int8[3]{-2 -1 0}":                         apply(graph.ShiftRight, of[int8](-4, -4, 4), of[int8](1, -1, 8)),
		"int8[4]{127 -128 0 -2}":                   with(graph.Cast, attrs{DType: graph.Int8}, of(300, -inf, nan, -2.9)),
		"uint32[]{1065353216}":                     with(graph.Bitcast, attrs{DType: graph.Uint32}, of[float32](1)),
		"bfloat16[2]{256 260}":                     with(graph.Cast, attrs{DType: graph.BFloat16}, of[int32](257, 259)),
		"float32[3]{NaN NaN -0}":                   apply(graph.Mul, of(inf, nan, -3), of[float32](0)),
		"float32[2]{NaN 2}":                        apply(graph.Max, of(nan, 1), of[float32](2)),
		"bool[3]{false true false}":                apply(graph.LessEqual, of(nan, 1, 2), of[float32](1)),
		"float32[1]{6.5}":                          sum(of[float32](1, 2.5, 3)),
		"float64[4]{0 2 -2 4.503599627370497e+15}": apply(graph.Round, of(0.5, 1.5, -2.5, 1<<52+1)),
	} {
		got, err := e.eval()
		require.NoError(t, err, want)
		assert.Equal(t, want, got.String())
		for i := range got.Len() {
			assert.Zero(t, got.Bound(i), want)
		}
	}
}

func TestBoundsAllowWhatTheCompilerMayDoAndNoMore(t *testing.T) {
	const x = 1 + 0x1p-12
	padded := with(graph.Pad, graph.Attrs{After: shape.Const(1), Step: 1}, of[float32](1, 2), of[float32](0))
	for name, c := range map[string]struct {
		expression
		right, wrong []float32
	}{
		"fused multiply-add": {apply(graph.Sub, apply(graph.Mul, of[float32](x), of[float32](x)), of[float32](1)),
			[]float32{0x1p-11, 0x1p-11 + 0x1p-24}, []float32{0x1p-11 + 0x1p-22, nan}},
		"reordered sum": {sum(of[float32](1<<24, 1, 1)), []float32{1 << 24, 1<<24 + 2}, []float32{1<<24 + 32, inf}},
		"exact sum":     {sum(of[float32](1<<20, 1, 1)), []float32{1<<20 + 2}, []float32{1<<20 + 2.125}},
		"exp":           {apply(graph.Exp, of[float32](0)), []float32{1 + 0x4p-23}, []float32{1 + 0x6p-23}},
		"overflow":      {apply(graph.Exp, of[float32](120)), []float32{inf}, []float32{math.MaxFloat32}},
		"padded term":   {sum(apply(graph.Mul, padded, of(1, 1, inf))), []float32{3, nan}, nil},
		"unpadded term": {sum(apply(graph.Mul, of[float32](1, 0), of(1, nan))), []float32{nan}, []float32{1}},
		"signed zero":   {apply(graph.Neg, of[float32](0)), nil, []float32{0}},
	} {
		want, err := c.eval()
		require.NoError(t, err, name)
		check := func(x float32) error {
			return want.Check(reference.FromArray(graph.ArrayOf([]float32{x}, want.Shape...)))
		}
		for _, x := range c.right {
			assert.NoError(t, check(x), name)
		}
		for _, x := range c.wrong {
			assert.Error(t, check(x), "%s: %v", name, x)
		}
	}
}

func TestOnlyCloseDecisionsAreSkipped(t *testing.T) {
	got, err := apply(graph.Less, apply(graph.Exp, of[float32](0, 0.01)), of[float32](1)).eval()
	require.NoError(t, err)
	assert.Equal(t, []float64{math.Inf(1), 0}, []float64{got.Bound(0), got.Bound(1)})
	assert.Equal(t, 1, got.Unknown())
}

func TestIndexOutOfRangeFails(t *testing.T) {
	_, err := apply(graph.Gather, of[int32](1, 2), of[int32](0, 2)).eval()
	assert.ErrorContains(t, err, "index 2 is out of range for size 2")
}
