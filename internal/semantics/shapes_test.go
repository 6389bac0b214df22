package semantics

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// broadcastAt reads a at an index of a shape that it broadcasts to.
func (a table) broadcastAt(index []int) float64 {
	own := slices.Clone(index[len(index)-len(a.sizes):])
	for axis, size := range a.sizes {
		own[axis] %= size
	}
	return a.at(own...)
}

func TestBroadcasting(t *testing.T) {
	for _, c := range [][3][]int{
		{{}, {3}, {3}}, {{4, 1}, {5}, {4, 5}}, {{2, 1, 37}, {19, 1}, {2, 19, 37}},
		{{0, 1}, {1, 4}, {0, 4}}, {{1, 1}, {1}, {1, 1}}, {{many() / 67, 1}, {67}, {many() / 67, 67}},
	} {
		check(t, fmt.Sprint(c[0], c[1]), func(tr *trial) {
			a, b := counting(101, c[0]...), counting(13, c[1]...)
			tr.expect(tr.given(a).Sub(tr.given(b)), tabulate(c[2], func(i []int) float64 { return a.broadcastAt(i) - b.broadcastAt(i) }))
		})
	}
}

// matrixProduct multiplies tables of rank 2 or more.
func matrixProduct(a, b table) table {
	rank := max(len(a.sizes), len(b.sizes))
	sizes := slices.Repeat([]int{1}, rank)
	for _, operand := range [][]int{a.sizes, b.sizes} {
		for axis, size := range operand {
			at := &sizes[rank-len(operand)+axis]
			*at = max(*at, size)
		}
	}
	sizes[rank-2], sizes[rank-1] = a.sizes[len(a.sizes)-2], b.sizes[len(b.sizes)-1]
	return tabulate(sizes, func(i []int) (sum float64) {
		left, right := slices.Clone(i), slices.Clone(i)
		for k := range a.sizes[len(a.sizes)-1] {
			left[rank-1], right[rank-2] = k, k
			sum += a.broadcastAt(left) * b.broadcastAt(right)
		}
		return sum
	})
}

func TestMatMulShapes(t *testing.T) {
	for _, s := range [][3]int{{2, 3, 4}, {9, 19, 35}, {13, 33, 70}} {
		m, k, n := s[0], s[1], s[2]
		for _, c := range [][3][]int{
			{{k}, {k}, {}}, {{m, k}, {k}, {m}}, {{k}, {5, k, n}, {5, n}}, {{7, 1, m, k}, {5, k, n}, {7, 5, m, n}},
		} {
			check(t, fmt.Sprint(c[0], c[1]), func(tr *trial) {
				a, b := counting(7, c[0]...), counting(11, c[1]...)
				y := tr.given(a).MatMul(tr.given(b))
				if len(a.sizes) == 1 {
					a = a.as(1, k)
				}
				if len(b.sizes) == 1 {
					b = b.as(k, 1)
				}
				tr.expect(y, matrixProduct(a, b).as(c[2]...))
			})
		}
	}
}

func (a table) permuted(axes ...int) table {
	sizes, source := make([]int, len(axes)), make([]int, len(axes))
	for i, axis := range axes {
		sizes[i] = a.sizes[axis]
	}
	return tabulate(sizes, func(index []int) float64 {
		for i, axis := range axes {
			source[axis] = index[i]
		}
		return a.at(source...)
	})
}

func TestPermute(t *testing.T) {
	sizes := []int{2, 3, 2, 2, 3, 2, 2, 2}
	for rank := 1; rank <= len(sizes); rank++ {
		all := combin.Permutations(rank, rank)
		g := graph.New()
		x := ops.Zeros(g, graph.Float32, sizes[:rank])
		for _, axes := range all {
			x.Permute(axes...)
		}
		require.NoError(t, g.Err())
		check(t, fmt.Sprint("rank ", rank), func(tr *trial) {
			a := counting(1000, sizes[:rank]...)
			x := tr.given(a)
			for i := 0; i < len(all); i += len(all)/25 + 1 {
				tr.expect(x.Permute(all[i]...), a.permuted(all[i]...))
			}
			tr.expect(x.Transpose(), a.permuted([]int{7, 6, 5, 4, 3, 2, 1, 0}[8-rank:]...))
		})
	}
}

func TestNegativeAndUnitAxes(t *testing.T) {
	check(t, "axes", func(tr *trial) {
		a := counting(6, 1, 2, 1, 3)
		x := tr.given(a)
		tr.expect(x.Sum(-1), vector(6, 15).as(1, 2, 1))
		tr.expect(x.Sum(-3, ops.KeepDims), vector(5, 7, 9).as(1, 1, 1, 3))
		tr.expect(x.Slice(-1, 1, 2), vector(2, 5).as(1, 2, 1, 1))
		tr.expect(x.Permute(-1, 0, -2, 1), a.permuted(3, 0, 2, 1))
	})
}

func TestShapeMistakes(t *testing.T) {
	for name, c := range map[string]struct {
		build    func(x ops.Tensor) ops.Tensor
		mentions []string
	}{
		"broadcast":         {func(x ops.Tensor) ops.Tensor { return x.Add(x.Reshape(6)) }, []string{"[2,3]", "[6]"}},
		"0 with 3":          {func(x ops.Tensor) ops.Tensor { return x.Add(x.Slice(1, 0, 0)) }, []string{"[2,3]", "[2,0]"}},
		"inner sizes":       {func(x ops.Tensor) ops.Tensor { return x.MatMul(x.Reshape(6)) }, []string{"[2,3]", "[6]"}},
		"matmul of rank 0":  {func(x ops.Tensor) ops.Tensor { return x.MatMul(x.Sum()) }, []string{"[2,3]", "[]"}},
		"repeated axis":     {func(x ops.Tensor) ops.Tensor { return x.Permute(0, 0) }, []string{"[2,3]"}},
		"missing axis":      {func(x ops.Tensor) ops.Tensor { return x.Permute(1) }, []string{"[2,3]"}},
		"axis out of range": {func(x ops.Tensor) ops.Tensor { return x.Permute(0, 2) }, []string{"[2,3]"}},
		"overflow":          {func(x ops.Tensor) ops.Tensor { return x.Expand(math.MaxInt32, math.MaxInt32, 4, 2, 3) }, []string{"elements"}},
	} {
		g := graph.New()
		c.build(ops.Input[float32](g, "x", 2, 3)).Output("y")
		_, err := weft.Compile(g)
		assert.ErrorAs(t, err, new(*graph.Error), name)
		for _, text := range append(c.mentions, "shapes_test.go:") {
			assert.ErrorContains(t, err, text, name)
		}
	}
}

func TestSymbolicSizes(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, target string) {
		g := graph.New()
		n := shape.Sym("n")
		x, z := ops.Input[float32](g, "x", n), ops.Input[float32](g, "z", shape.Sym("m"))
		joined := ops.Concat(0, x, x).Pad(0, 0, 1).Output("joined")
		assert.Equal(t, shape.Shape{n.Times(2).Plus(1)}, joined.Shape())
		z.Neg().Output("apart")
		apart := compile(t, g, target)
		x.Add(z).Output("met")
		met := compile(t, g, target)
		for _, size := range []int{5, 0, 1, 37, many()} {
			a := counting(99, size)
			inputs := weft.Arrays{"x": a.array(graph.Float32), "z": filled(2, size+1).array(graph.Float32)}
			out, err := apart.Run(t.Context(), inputs)
			require.NoError(t, err)
			vector(slices.Concat(a.values, a.values, []float64{0})...).matches(t, out["joined"], 0, "joined")
			filled(-2, size+1).matches(t, out["apart"], 0, "apart")

			_, err = met.Run(t.Context(), inputs)
			assert.ErrorAs(t, err, new(*graph.Error), "%d meets %d, and a symbol that is 1 does not broadcast", size, size+1)
			inputs["z"] = filled(0, size).array(graph.Float32)
			out, err = met.Run(t.Context(), inputs)
			require.NoError(t, err)
			a.matches(t, out["met"], 0, "met")
		}
	})
}
