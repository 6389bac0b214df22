package semantics

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

// Any and All stop at the first block that decides them, and must still see a lone element anywhere.
func TestOneElementDecidesAnyAndAll(t *testing.T) {
	for _, target := range weft.Targets() {
		for _, n := range []int{5003, 600011} {
			g := graph.New()
			x := ops.Input[bool](g, "x", n)
			x.Any().Output("any")
			x.Not().All().Output("none")
			program, err := weft.Compile(g, weft.Target(target))
			require.NoError(t, err)
			for _, at := range []int{-1, 0, 1023, 1024, n / 2, n - 1} {
				values := slices.Repeat([]bool{false}, n)
				if at >= 0 {
					values[at] = true
				}
				out, err := program.Run(t.Context(), weft.Arrays{"x": graph.ArrayOf(values, n)})
				require.NoError(t, err)
				require.Equal(t, at >= 0, out["any"].Item(0).Bits == 1, "%s, %d of %d", target, at, n)
				require.Equal(t, at < 0, out["none"].Item(0).Bits == 1, "%s, %d of %d", target, at, n)
			}
			require.NoError(t, program.Close())
		}
	}
}
