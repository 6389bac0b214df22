package main

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
)

func TestSamplingGivesEachTokenItsShareOfTheDraws(t *testing.T) {
	const draws = 200
	for s, want := range map[sampling][]float64{
		{}:                                      {0, 0, 1, 0},
		{temperature: 1e-30, topP: 1}:           {0, 0, 1, 0},
		{temperature: 1e-42, topP: 1}:           {0, 0, 1, 0},
		{temperature: 1, topP: 1}:               {0.2, 0.1, 0.4, 0.3},
		{temperature: 1, topK: 99, topP: 1}:     {0.2, 0.1, 0.4, 0.3},
		{temperature: 0.5, topP: 1}:             {4. / 30, 1. / 30, 16. / 30, 9. / 30},
		{temperature: 1, topK: 2, topP: 1}:      {0, 0, 4. / 7, 3. / 7},
		{temperature: 1, topP: 0.75}:            {2. / 9, 0, 4. / 9, 3. / 9},
		{temperature: 1, topK: 3, topP: 0.75}:   {0, 0, 4. / 7, 3. / 7},
		{temperature: 1, topK: 3, topP: 0.0001}: {0, 0, 1, 0},
	} {
		g := graph.New()
		logits := ops.Const(g, []float32{0.2, 0.1, 0.4, 0.3}).Log().Add(90)
		s.choose(logits, ops.Input[float32](g, "draw")).Output("id")
		program, err := weft.Compile(g)
		require.NoError(t, err)
		got := make([]float64, len(want))
		for i := range draws {
			draw := min(float32(i)/(draws-1), math.Nextafter32(1, 0))
			out, err := program.Run(t.Context(), weft.Arrays{"draw": graph.ArrayOf([]float32{draw})})
			require.NoError(t, err)
			id, err := graph.Data[int64](out["id"])
			require.NoError(t, err)
			require.Positive(t, want[id[0]], "%+v chose %d", s, id[0])
			got[id[0]] += 1. / draws
		}
		assert.InDeltaSlice(t, want, got, 1.5/draws, "%+v", s)
	}
}
