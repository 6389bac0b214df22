package semantics

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/probe"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// An axis of size 0 has no element to clamp an index to.
func TestIndexIntoEmptyAxis(t *testing.T) {
	const width = 1 << 16
	for name, formula := range map[string]func(x, ids ops.Tensor) ops.Tensor{
		"gather": func(x, ids ops.Tensor) ops.Tensor { return x.Take(0, ids) },
		"scatter": func(x, ids ops.Tensor) ops.Tensor {
			return x.ScatterAdd(0, ids.Reshape(1, 1).Expand(1, width), 1).Sum(0)
		},
	} {
		for _, target := range weft.Targets() {
			for _, rows := range []shape.Dim{shape.Const(0), shape.Sym("n")} {
				t.Run(fmt.Sprint(name, "/", target, "/", rows), func(t *testing.T) {
					g := graph.New()
					formula(ops.Input[float32](g, "x", rows, width), ops.Input[int32](g, "ids", 1)).Output("y")
					err := g.Err()
					if err == nil {
						_, err = compile(t, g, target, probe.Guard(t)).Run(t.Context(), weft.Arrays{"x": graph.Zeros(graph.Float32, 0, width), "ids": graph.Zeros(graph.Int32, 1)})
					}
					var mistake *graph.Error
					assert.ErrorAs(t, err, &mistake)
				})
			}
		}
	}
}

// The lookup is in the kernel that overwrites the states, and its check must still come first.
func TestFailedRunLeavesUpdatesInPlaceUndone(t *testing.T) {
	const rows, width = 40, 70
	for _, target := range weft.Targets() {
		g := graph.New()
		moment, weight := graph.NewState("moment", graph.Zeros(graph.Float32, rows, width)), graph.NewState("weight", graph.Zeros(graph.Float32, rows, width))
		step := ops.Input[float32](g, "table", 3, width).Take(0, ops.Input[int64](g, "ids", rows)).Exp()
		ops.Read(g, weight).Sub(ops.Read(g, moment).Add(step).AssignTo(moment)).AssignTo(weight)
		program := compile(t, g, target, probe.Guard(t))
		run := func(ctx context.Context, last int64) error {
			ids := graph.ArrayOf(append(make([]int64, rows-1), last), rows)
			_, err := program.Run(ctx, weft.Arrays{"table": graph.Zeros(graph.Float32, 3, width), "ids": ids})
			return err
		}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		require.NoError(t, run(t.Context(), -3))
		for _, bad := range []int64{3, -4, 1 << 32, -1 << 63} {
			assert.ErrorContains(t, run(t.Context(), bad), fmt.Sprintf("index %d is out of range for size 3", bad))
		}
		assert.ErrorIs(t, run(cancelled, 0), context.Canceled)
		for state, want := range map[*graph.State]float32{moment: 1, weight: -1} {
			got, err := graph.Data[float32](state.Get())
			require.NoError(t, err)
			assert.Equal(t, slices.Repeat([]float32{want}, rows*width), got, "%s on %s", state.Name(), target)
		}
	}
}
