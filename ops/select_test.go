package ops_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

// A long axis is narrowed down before it is sorted, which must change neither ties nor NaNs.
func TestFirstKIsTheStartOfASort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pools := [][]float32{
		{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23},
		{0, float32(math.Copysign(0, -1)), 1},
		{float32(math.NaN()), float32(math.NaN()), float32(math.NaN()), float32(math.Inf(1))},
	}
	for range 60 {
		k, pool := 1+random.IntN(5), pools[random.IntN(len(pools))]
		length := 32*k + random.IntN(200)
		values := make([]float32, 2*length)
		for i := range values {
			if values[i] = pool[random.IntN(len(pool))]; random.IntN(100) == 0 {
				values[i] = float32(random.NormFloat64() * 30)
			}
		}
		x := ops.Const(graph.New(), values, length, 2)
		_, top := x.TopK(0, k)
		_, bottom := x.BottomK(0, k)
		assert.Equal(t, text(eval(t, x.ArgSortDescending(0).Narrow(0, 0, k))), text(eval(t, top)))
		assert.Equal(t, text(eval(t, x.ArgSort(0).Narrow(0, 0, k))), text(eval(t, bottom)))
	}
}
