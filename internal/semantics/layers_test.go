package semantics

import (
	"fmt"
	"math"
	"testing"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
)

func TestReLUKeepsANaN(t *testing.T) {
	checkBatches(t, "relu", func(b batch) {
		b.expect(nn.ReLU(b.given(vector(nan, -1, nan, 2, nan))), vector(nan, 0, nan, 2, nan))
	})
}

func TestAWhollyMaskedRowAttendsToNothing(t *testing.T) {
	for _, s := range [][4]int{{1, 3, 2, 2}, {2, 19, 37, 16}, {many()/50_000 + 1, 70, 131, 35}} {
		heads, queries, keys, size := s[0], s[1], s[2], s[3]
		// Query 1 sees no key, and the others see some, all of which hold the same values.
		seen := func(yes, no float64) table {
			return tabulate([]int{queries, keys}, func(i []int) float64 {
				if i[0] == 1 || (i[0]+i[1])%3 == 0 {
					return no
				}
				return yes
			})
		}
		values := tabulate([]int{heads, keys, size}, func(i []int) float64 { return float64(1 + i[0] + i[2]) })
		want := tabulate([]int{heads, queries, size}, func(i []int) float64 {
			if i[1] == 1 {
				return 0
			}
			return values.at(i[0], 0, i[2])
		})
		check(t, fmt.Sprint(s), func(tr *trial) {
			q, k := tr.given(noise(1, heads, queries, size)), tr.given(noise(2, heads, keys, size))
			for _, mask := range []ops.Tensor{tr.givenAs(graph.Bool, seen(1, 0)), tr.given(seen(0, -inf))} {
				tr.expectNear(nn.Attention(q, k, tr.given(values), nn.AttentionOptions{Mask: mask}), want, 1e-5)
			}
		})
	}
}

func TestLayerNormFarFromZero(t *testing.T) {
	peak := 2 / math.Sqrt(8.0/3+nn.Epsilon) // 1.2247
	for _, sizes := range [][]int{{3}, {37, 3}, {5, 39}, {many() / 300, 300}} {
		cycle := func(values ...float64) table {
			return tabulate(sizes, func(i []int) float64 { return values[i[len(i)-1]%3] })
		}
		check(t, fmt.Sprint(sizes), func(tr *trial) {
			y := nn.LayerNorm(tr.given(cycle(30000, 30002, 30004)), nn.None, nn.None, nn.Epsilon)
			tr.expectNear(y, cycle(-peak, 0, peak), 1e-5)
		})
	}
}

func TestTwoDropoutLayersHaveDifferentMasks(t *testing.T) {
	for _, n := range []int{64, many() / 16} {
		check(t, fmt.Sprint(n), func(tr *trial) {
			x, layers := tr.given(filled(1, n)), nn.NewParams(graph.Float32, 1).Variables(tr.g).Training(ops.NewKey(tr.g, 1))
			first, second := layers.Dropout(x, 0.5), layers.Dropout(x, 0.5)
			tr.expectNear(first.NotEqual(second).Mean(), scalar(0.5), 4/math.Sqrt(float64(n)))
		})
	}
}
