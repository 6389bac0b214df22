package semantics

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/probe"
	"github.com/weft-tensor/weft/ops"
)

func TestContiguousCopyOfAStridedView(t *testing.T) {
	sizes, strides, want := []int{1, 2, 4, 1}, []int{8, 1, 2, 2}, vector(1, 3, 5, 7, 2, 4, 6, 8).as(1, 2, 4)
	for dtype := graph.Int8; dtype.IsValid(); dtype++ {
		check(t, dtype.String(), func(tr *trial) {
			tr.expect(tr.givenAs(dtype, counting(8, 8)).AsStrided(0, sizes, strides).Contiguous().Reshape(1, 2, 4), want)
			tr.expect(tr.givenAs(dtype, counting(12, 2, 2, 3)).Transpose().Contiguous().Flatten(), vector(1, 7, 4, 10, 2, 8, 5, 11, 3, 9, 6, 12))
			a := counting(101, 67, 35)
			tr.expect(tr.givenAs(dtype, a).AsStrided(0, []int{35, 67}, []int{1, 35}).Contiguous().Flatten(), a.permuted(1, 0).as(35*67))
		})
	}
	check(t, "the caller's strides", func(tr *trial) {
		view := graph.Strided([]float32{1, 2, 3, 4, 5, 6, 7, 8}, 0, sizes, strides)
		tr.expect(tr.givenArray(view).Contiguous().Reshape(1, 2, 4), want)
	})
}

func TestContiguousCopyOfEveryPermutation(t *testing.T) {
	for _, sizes := range [][]int{
		{2, 3}, {3, 2}, {4, 6}, {6, 4}, {16, 5}, {5, 16}, {8, 8}, {16, 16}, {2, 2, 3}, {3, 2, 2},
		{2, 3, 4}, {4, 3, 2}, {8, 3, 4}, {3, 8, 5}, {32, 2, 3}, {2, 3, 4, 5}, {67, 3, 35}, {many() / 259, 259},
	} {
		for dtype, period := range map[graph.DType]int{graph.Uint8: 251, graph.Uint32: 1 << 30} {
			check(t, fmt.Sprint(dtype, sizes), func(tr *trial) {
				a := counting(period, sizes...)
				x := tr.givenAs(dtype, a)
				for _, axes := range combin.Permutations(len(sizes), len(sizes)) {
					tr.expect(x.Permute(axes...).Contiguous(), a.permuted(axes...))
				}
			})
		}
	}
}

// packed returns the words that hold a's values along an axis.
func (a table) packed(bits, axis int) table {
	perWord, sizes, source := 32/bits, slices.Clone(a.sizes), slices.Clone(a.sizes)
	sizes[axis] = (sizes[axis] + perWord - 1) / perWord
	return tabulate(sizes, func(index []int) float64 {
		var word uint32
		copy(source, index)
		for field := range perWord {
			if source[axis] = index[axis]*perWord + field; source[axis] < a.sizes[axis] {
				word |= uint32(a.at(source...)) << (field * bits)
			}
		}
		return float64(word)
	})
}

func TestRepacking(t *testing.T) {
	repack := func(bits, axis int, sizes ...int) table {
		a := counting(1<<bits-1, sizes...)
		words, want := a.packed(bits, axis), a.packed(bits, len(sizes)-1)
		check(t, fmt.Sprint(bits, " bits ", sizes, " on ", axis), func(tr *trial) {
			tr.expect(ops.PackedOf(tr.givenAs(graph.Uint32, words), bits, axis, sizes[axis]).Contiguous().Words(), want)
		})
		return want
	}
	firsts := []table{repack(4, 1, 1, 8, 16), repack(4, 1, 1, 8, 8)}
	if !testing.Short() {
		firsts = append(firsts, repack(4, 0, 4096, 256), repack(4, 0, 8192, 32))
	}
	for _, words := range firsts {
		require.Equal(t, float64(0x87654321), words.values[0])
	}
	for _, bits := range []int{2, 4, 8} { // lengths that do not fill a word
		repack(bits, 0, 3, 5)
		repack(bits, 1, 2, 19, 37)
		repack(bits, 1, 3, 21)
	}
}

func TestViews(t *testing.T) {
	checkBatches(t, "pad then reshape twice", func(b batch) {
		y := b.given(counting(6, 2, 3)).Pad(b.axis(0), 2, 0).Reshape(b.sizes(2, 2, 3)).Reshape(b.sizes(4, 3))
		b.expect(y, vector(0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6).as(4, 3))
	})
	checkBatches(t, "product of columns", func(b batch) {
		m := b.given(counting(9, 3, 3))
		b.expect(m.At(b.axis(1), 0).Mul(m.At(b.axis(1), 2)).Reshape(b.sizes(3, 1)), vector(3, 24, 63).as(3, 1))
	})
	for _, s := range [][2]int{{3, 2}, {3, 19}, {many() / 8000, 67}} {
		count, n := s[0], s[1]
		check(t, fmt.Sprint("expanded matrix ", s), func(tr *trial) {
			m, sizes := counting(1000, n, n), []int{count, n, n}
			identities := tabulate(sizes, func(i []int) float64 {
				if i[1] != i[2] {
					return 0
				}
				return float64(i[0] + 1)
			})
			tr.expect(tr.given(m).Expand(sizes).MatMul(tr.given(identities)),
				tabulate(sizes, func(i []int) float64 { return float64(i[0]+1) * m.at(i[1:]...) }))
		})
	}
}

func TestPads(t *testing.T) {
	checkBatches(t, "after a division", func(b batch) {
		quotients := b.given(vector(6, 8, 3, 9).as(2, 2)).Div(b.given(vector(2, 3).as(2, 1)))
		b.expectNear(quotients.Pad(b.axis(1), 0, 1).Reshape(b.sizes(6)), vector(3, 4, 0, 1, 3, 0), 2*ulp)
	})
	checkBatches(t, "under a max", func(b batch) {
		x := b.given(vector(-3, -1, -2, -5)).Pad(b.axis(0), 1, 1)
		b.expect(x.Max(b.axis(0)), scalar(0))
		b.expect(x.Windows(b.axis(0), 3, 1, 1).Max(-1), vector(0, -1, -1, 0))
	})
	for _, n := range []int{37, many()} {
		check(t, fmt.Sprint("under a max of ", n), func(tr *trial) {
			x := tr.given(counting(9, n)).Neg()
			tr.expect(x.Pad(0, 0, 1).Max(), scalar(0))
			tr.expect(x.Max(), scalar(-1))
		})
	}
}

func TestTails(t *testing.T) {
	for _, s := range [][]int{{19, 7, 3}, {1, 7, 1}, {15, 2, 17}, {65, 17, 33}, {many() / 21, 7, 3}} {
		for _, dtype := range []graph.DType{graph.Float32, graph.Float64, graph.Float16, graph.Uint8} {
			check(t, fmt.Sprint(dtype, s), func(tr *trial) {
				tr.expect(tr.givenAs(dtype, filled(1, s...)).Transpose().Sum(1), filled(float64(s[1]), s[2], s[0]))
			})
		}
	}
}

func TestEmptyTensors(t *testing.T) {
	for _, n := range []int{4, 37, many()} {
		check(t, fmt.Sprint(n), func(tr *trial) {
			product := tr.given(filled(0, 0, n)).Mul(tr.given(filled(1, 1, n)))
			tr.expect(product.Sum(), scalar(0))
			tr.expect(product.Sum(0), filled(0, n))
			tr.expect(product.Sum(1), filled(0, 0))
		})
	}
}

func TestGather(t *testing.T) {
	for _, s := range [][2]int{{1, 3}, {37, 1}, {37, 19}, {many() / 35, 35}} {
		count, width := s[0], s[1]
		rows := counting(1000, 4, width)
		indices := tabulate([]int{count}, func(i []int) float64 { return float64((i[0]+3)%8 - 4) }) // from -1
		check(t, fmt.Sprint(s), func(tr *trial) {
			tr.expect(tr.given(rows).Take(0, tr.givenAs(graph.Int32, indices)),
				tabulate(s[:], func(i []int) float64 { return rows.at(int(indices.at(i[0])+4)%4, i[1]) }))
		})
		onEveryTarget(t, func(t *testing.T, target string) {
			for _, bad := range []float64{4, -5, 1 << 40} {
				for _, constants := range []bool{false, true} {
					tr, wrong := newTrial(t), vector(slices.Clone(indices.values)...)
					tr.constants, wrong.values[count*2/3] = constants, bad
					tr.given(rows).Take(0, tr.givenAs(graph.Int64, wrong)).Output("y")
					program, err := weft.Compile(tr.g, weft.Target(target), probe.Guard(t))
					if err == nil {
						_, err = program.Run(t.Context(), tr.inputs)
					}
					require.ErrorAs(t, err, new(*graph.Error))
					require.Regexp(t, fmt.Sprintf(`index %.0f .*size 4`, bad), err.Error())
				}
			}
		})
	}
}
