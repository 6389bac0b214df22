// Kmeans clusters handwritten digits without their labels, and draws the centres that it finds.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/examples/internal/digits"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

const clusters = 10

func main() {
	log.SetFlags(0)
	set, _, err := digits.Load(1797)
	if err != nil {
		log.Fatal(err)
	}
	centres, steps, inertia, err := cluster(context.Background(), set.Images)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%safter %d steps, the squared distances sum to %.0f\n", draw(centres), steps, inertia)
}

// lloydStep moves each centre to the mean of the points that are nearest to it.
func lloydStep(state *graph.State) *graph.Graph {
	g := graph.New()
	points, centres := ops.Input[float32](g, "points", shape.Sym("n"), digits.Pixels), ops.Read(g, state)

	distances := points.Unsqueeze(1).Sub(centres).Square().Sum(2)
	members := distances.ArgMin(1).OneHot(graph.Float32, clusters).Transpose()
	counts := members.Sum(1, ops.KeepDims)
	means := ops.Where(counts.Greater(0), members.MatMul(points).Div(counts), centres)

	means.AssignTo(state)
	means.Sub(centres).Abs().Max().Output("moved")
	distances.Min(1).Sum().Output("inertia")
	return g
}

// cluster starts from the first few images, and steps until no centre moves.
func cluster(ctx context.Context, images []float32) (centres graph.Array, steps int, inertia float64, err error) {
	state := graph.NewState("centres", graph.ArrayOf(images[:clusters*digits.Pixels], clusters, digits.Pixels))
	program, err := weft.Compile(lloydStep(state))
	if err != nil {
		return centres, 0, 0, err
	}
	defer func() { err = errors.Join(err, program.Close()) }()

	inputs := weft.Arrays{"points": graph.ArrayOf(images, len(images)/digits.Pixels, digits.Pixels)}
	for moved := 1.0; moved > 0; steps++ {
		out, err := program.Run(ctx, inputs)
		if err != nil {
			return centres, 0, 0, err
		}
		moved, inertia = out["moved"].At().Float64(), out["inertia"].At().Float64()
	}
	return state.Get(), steps, inertia, nil
}

// draw sets the 8×8 centres side by side. A pixel is at most 16.
func draw(centres graph.Array) string {
	const side, shades = 8, " .+#@"
	var text strings.Builder
	for row := range side {
		for i := range clusters * side {
			text.WriteByte(shades[int(centres.At(i/side, row*side+i%side).Float64()/3.5)])
		}
		text.WriteByte('\n')
	}
	return text.String()
}
