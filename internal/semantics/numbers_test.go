package semantics

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/probe"
	"github.com/weft-tensor/weft/ops"
)

// ulp is the most that a float32's last place is worth, relative to it.
const ulp = 0x1p-23

func TestNoRewriteHidesANaN(t *testing.T) {
	checkBatches(t, "times 0", func(b batch) {
		x := b.given(vector(inf, nan, -3))
		b.expect(x.Mul(0), vector(nan, nan, minusZero))
		b.expect(x.Sub(x), vector(nan, nan, 0))
	})
	checkBatches(t, "log of exp", func(b batch) {
		b.expect(b.given(vector(120, -120, 0)).Exp().Log(), vector(inf, -inf, 0))
	})
	checkBatches(t, "the two zeros", func(b batch) {
		x := b.given(vector(1))
		b.expect(x.Div(0.0), vector(inf))
		b.expect(x.Div(minusZero), vector(-inf))
		b.expect(x.Div(ops.Const(b.g, []float32{0})), vector(inf))
		b.expect(x.Div(ops.Const(b.g, []float32{float32(minusZero)})), vector(-inf))
	})
}

func TestExtremesKeepANaN(t *testing.T) {
	// Row i has its NaN at place i, and the last row has none.
	for _, n := range []int{1, 3, 16, 37, 131} {
		a := tabulate([]int{n + 1, n}, func(i []int) float64 {
			if i[0] == i[1] {
				return nan
			}
			return 2
		})
		want := vector(append(filled(nan, n).values, 2)...)
		check(t, fmt.Sprint(n), func(tr *trial) {
			x, columns := tr.given(a), tr.given(a.permuted(1, 0))
			for _, y := range []ops.Tensor{x.Max(1), x.Min(1), columns.Max(0), columns.Min(0)} {
				tr.expect(y, want)
			}
			for _, y := range []ops.Tensor{x.Maximum(0), x.Scalar(0).Maximum(x), x.Minimum(3), x.Scalar(3).Minimum(x)} {
				tr.expect(y, a)
			}
		})
		check(t, fmt.Sprint(n, " in a tiled reduction"), func(tr *trial) {
			sums := tr.given(a).Unsqueeze(2).Add(tr.given(filled(0, n, 35)))
			table := tabulate([]int{n + 1, 35}, func(i []int) float64 { return want.at(i[0]) })
			tr.expect(sums.Max(1), table)
			tr.expect(sums.Min(1), table)
		})
	}
	for _, at := range []int{0, many() / 2, many() - 1} {
		check(t, fmt.Sprint("at ", at, " of many"), func(tr *trial) {
			a := counting(99, many())
			a.values[at] = nan
			x := tr.given(a)
			tr.expect(x.Max(), scalar(nan))
			tr.expect(x.Min(), scalar(nan))
		})
	}
}

func TestFunctionsAtTheExtremes(t *testing.T) {
	checkBatches(t, "extremes", func(b batch) {
		b.expect(b.given(vector(-300, 60, 1e20)).Tanh(), vector(-1, 1, 1))
		b.expectNear(b.given(scalar(-19)).Sigmoid(), scalar(1/(1+math.Exp(19))), 4*ulp)
		x, powers := b.given(vector(-1.5, -3, 2)), vector(-7.59375, -243, 32)
		b.expect(x.Pow(5), powers)
		b.expectNear(x.Pow(b.given(vector(5))), powers, 4*ulp)
	})
	checkBatches(t, "softmax", func(b batch) {
		y := b.given(vector(-inf, -inf, 1000, -inf).as(2, 2)).Softmax(b.axis(1))
		b.expect(y, vector(nan, nan, 1, 0).as(2, 2))
	})
}

func TestMeanOf400MillionCopies(t *testing.T) {
	if math.MaxInt == math.MaxInt32 {
		t.Skip("an int has 32 bits")
	}
	const n = 400_000_000
	mean := func(name string, copies func(*trial) ops.Tensor) {
		t.Run(name, func(t *testing.T) {
			onEveryTarget(t, func(t *testing.T, target string) {
				if testing.Short() && target == "portable" {
					t.Skip("slow under the race detector")
				}
				tr := newTrial(t)
				tr.expectNear(copies(tr).Mean(), scalar(0.3), 1e-6)
				tr.run(target)
			})
		})
	}
	mean("expanded", func(tr *trial) ops.Tensor { return tr.given(scalar(0.3)).Expand(n) })
	if !testing.Short() {
		stored := graph.ArrayOf(slices.Repeat([]float32{0.3}, n))
		mean("stored", func(tr *trial) ops.Tensor { return tr.givenArray(stored) })
	}
}

func TestLongSumsAreAccurateAlongAnyAxis(t *testing.T) {
	n := 5 * many()
	for axis, sizes := range [][]int{{n, 3}, {3, n}} {
		check(t, fmt.Sprint(sizes), func(tr *trial) {
			tr.expectNear(tr.given(filled(0.3, sizes...)).Mean(axis), filled(0.3, 3), 1e-6)
		})
	}
}

func TestIntegers(t *testing.T) {
	checkBatches(t, "division", func(b batch) {
		x := b.givenAs(graph.Int32, vector(82, 94, 16777219, -7, 5, math.MinInt32))
		y := b.givenAs(graph.Int32, vector(41, 47, 1, 2, 0, -1))
		b.expect(x.Div(y), vector(2, 2, 16777219, -3, 0, math.MinInt32))
		b.expect(x.TruncDiv(y), vector(2, 2, 16777219, -3, 0, math.MinInt32))
		b.expect(x.FloorDiv(y), vector(2, 2, 16777219, -4, 0, math.MinInt32))
		b.expect(x.Div(0), filled(0, 6))
	})
	checkBatches(t, "wrapping and sums", func(b batch) {
		x := b.givenAs(graph.Int8, vector(127, 100, -128))
		b.expect(x.Add(1), vector(-128, 101, -127))
		b.expect(x.Mul(2).Div(2), vector(-1, -28, 0))
		b.expect(b.givenAs(graph.Int32, filled(math.MaxInt32, 3)).Sum(b.axis(0)), scalar(3*math.MaxInt32))
	})
	check(t, "a sum of bools", func(tr *trial) {
		sum := tr.givenAs(graph.Bool, filled(1, many())).Sum()
		assert.Equal(tr, graph.Int64, sum.DType())
		tr.expect(sum, scalar(float64(many())))
	})
}

func TestCastsAndRounding(t *testing.T) {
	checkBatches(t, "casts", func(b batch) {
		x := b.given(vector(-2.9, 2.9, 3e9, -inf, nan))
		b.expect(x.Cast(graph.Int32), vector(-2, 2, math.MaxInt32, math.MinInt32, 0))
		b.expect(x.Cast(graph.Uint8), vector(0, 2, 255, 0, 0))
		b.expect(x.Cast(graph.Int64), vector(-2, 2, 3e9, math.MinInt64, 0))
		b.expect(b.given(vector(0.5, 1.5, 2.5, -3.5, 1<<23+1)).Round(), vector(0, 2, 2, -4, 1<<23+1))
	})
}

func TestArgMaxFindsTheFirst(t *testing.T) {
	marked := func(n int, marks map[int]float64) table {
		return tabulate([]int{n}, func(i []int) float64 { return marks[i[0]] })
	}
	checkBatches(t, "37 elements", func(b batch) {
		b.expect(b.given(marked(37, map[int]float64{5: 9, 21: 9, 36: 9})).ArgMax(b.axis(0)), scalar(5))
		b.expect(b.given(marked(37, map[int]float64{5: 9, 18: nan, 33: nan})).ArgMax(b.axis(0)), scalar(18))
	})
	check(t, "many elements", func(tr *trial) {
		n := many()
		x := tr.given(marked(n, map[int]float64{n / 3: 9, n/3 + 15: 9, n - 1: 9}))
		tr.expect(x.ArgMax(), scalar(float64(n/3)))
		tr.expect(x.Neg().ArgMin(), scalar(float64(n/3)))
	})
	check(t, "in another loop order", func(tr *trial) {
		x := tr.given(marked(19*37, map[int]float64{5: 9, 10*37 + 2: 9}).as(19, 37))
		tr.expect(x.Transpose().ArgMax(), scalar(2*19+10))
	})
}

// Any and All stop at the first block that decides them, and must still see a lone element anywhere.
func TestOneElementDecidesAnyAndAll(t *testing.T) {
	for _, target := range weft.Targets() {
		for _, n := range []int{5003, 600011} {
			g := graph.New()
			x := ops.Input[bool](g, "x", n)
			x.Any().Output("any")
			x.Not().All().Output("none")
			program := compile(t, g, target)
			for _, at := range []int{-1, 0, 1023, 1024, n / 2, n - 1} {
				values := make([]bool, n)
				if at >= 0 {
					values[at] = true
				}
				out, err := program.Run(t.Context(), weft.Arrays{"x": graph.ArrayOf(values, n)})
				require.NoError(t, err)
				require.Equal(t, at >= 0, out["any"].Item(0).Bits == 1, "%s, %d of %d", target, at, n)
				require.Equal(t, at < 0, out["none"].Item(0).Bits == 1, "%s, %d of %d", target, at, n)
			}
		}
	}
}

func noise(seed uint64, sizes ...int) table {
	random := rand.New(rand.NewPCG(seed, 0))
	return tabulate(sizes, func([]int) float64 { return random.NormFloat64() })
}

func TestARecomputedNodeHasTheSameBits(t *testing.T) {
	for _, s := range [][3]int{{3, 5, 2}, {19, 37, 35}, {many() / 1000, 131, 70}} {
		check(t, fmt.Sprint(s), func(tr *trial) {
			m, k, n := s[0], s[1], s[2]
			a, b := tr.given(noise(1, m, k)), tr.given(noise(2, m, k))
			for _, x := range []ops.Tensor{
				a.Mul(b).Add(a), a.Mul(b).Sub(b.Mul(0.3)).Tanh().Div(7), a.Softmax(1),
				a.MatMul(tr.given(noise(3, k, n))), a.Unsqueeze(1).Sub(b).Square().Sum(2),
			} {
				tr.expect(x.Equal(x.Max(1, ops.KeepDims)).Any(1), filled(1, m))
				tr.expect(x.Equal(x.Min()).Any(), scalar(1))
			}
		})
	}
}

func TestReductionsIgnoreThreadsAndAlignment(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, target string) {
		g := graph.New()
		rows := many() / 67
		x := ops.Input[float32](g, "x", rows, 67)
		ops.Concat(0, x.Sum().Reshape(1), x.Sum(0), x.Sum(1), x.Transpose().MatMul(x).Flatten()).Output("y")
		values := noise(4, rows, 67).array(graph.Float32).Bytes()
		var first []byte
		for _, option := range []weft.Option{weft.Threads(1), weft.Threads(0), probe.Threaded()} {
			program := compile(t, g, target, option)
			for _, offset := range []int{0, 4, 36} {
				moved := append(make([]byte, offset, offset+len(values)), values...)[offset:]
				out, err := program.Run(t.Context(), weft.Arrays{"x": graph.FromBytes(graph.Float32, moved, rows, 67)})
				require.NoError(t, err)
				if first == nil {
					first = out["y"].Bytes()
				}
				require.True(t, slices.Equal(first, out["y"].Bytes()), "at offset %d", offset)
			}
		}
	})
}

func TestADrawDependsOnlyOnItsKeyAndIndex(t *testing.T) {
	key := ops.NewKey(graph.New(), 7)
	left, right := key.Split()
	values, err := weft.Eval(t.Context(), key.Tensor(), key.Bits(5), left.Bits(5), right.Bits(5))
	require.NoError(t, err)
	assert.NotEqual(t, values[1].Bytes(), values[2].Bytes())
	assert.NotEqual(t, values[2].Bytes(), values[3].Bytes())
	want := tabulate([]int{5}, func(i []int) float64 { return values[1].At(i...).Float64() })
	check(t, "the first five", func(tr *trial) {
		state := ops.Read(tr.g, graph.NewState("key", values[0]))
		for _, k := range []ops.Key{ops.NewKey(tr.g, 7), ops.KeyOf(tr.givenArray(values[0])), ops.KeyOf(state)} {
			tr.expect(k.Bits(5), want)
			tr.expect(k.Bits(19, 2).Contiguous().Flatten().Slice(0, 0, 5), want)
		}
	})
}
