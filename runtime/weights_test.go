package runtime_test

import (
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

func TestOnlyLargeWeightsForceACollection(t *testing.T) {
	for n, forces := range map[int]bool{1 << 10: false, 10 << 20: true} {
		g := graph.New()
		ops.Const(g, slices.Repeat([]float32{3}, n), n).Take(0, ops.Input[int32](g, "i", 1)).Output("y")
		runtime.GC()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		program := compile(t, g)
		runtime.ReadMemStats(&after)
		assert.Equal(t, forces, after.NumForcedGC > before.NumForcedGC)
		assert.Equal(t, []float32{3}, runY(t, program, weft.Arrays{"i": graph.ArrayOf([]int32{7}, 1)}))
		assert.Contains(t, program.Listing()[0].Loops, "once")
		assert.NotEmpty(t, program.Disassembly())
	}
}
