package optim_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/ops/optim"
)

// Fit a line to three points.
func Example() {
	g, params := graph.New(), nn.NewParams(graph.Float32, 1)
	x, y := ops.Const(g, []float32{0, 1, 2}, 3, 1), ops.Const(g, []float32{1, 3, 5}, 3, 1)
	loss := nn.SquaredError(params.Variables(g).Linear(x, 1), y).Mean()
	optim.SGD(0.1, optim.Momentum(0.8)).Minimize(loss, params.Trainable()...)

	step, err := weft.Compile(g)
	for i := 0; i < 200 && err == nil; i++ {
		_, err = step.Run(context.Background(), nil)
	}
	if err != nil {
		log.Fatal(err)
	}
	fitted := params.Arrays()
	fmt.Printf("y = %.3fx + %.3f\n", fitted["weight"].Item(0).Float64(), fitted["bias"].Item(0).Float64())
	// Output: y = 2.000x + 1.000
}
