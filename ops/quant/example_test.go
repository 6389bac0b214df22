package quant_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/quant"
)

// A layer of two outputs, in float32 and at 8 and 4 bits a weight.
func ExampleQuantize() {
	g := graph.New()
	w := ops.Arange(g, graph.Float32, 128).Sin().Reshape(2, 64)
	x := ops.Arange(g, graph.Float32, 64).Sin()

	results, err := weft.Eval(context.Background(), w.MatMul(x), quant.Quantize(w, 8).Linear(x), quant.Quantize(w, 4).Linear(x))
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range results {
		y, _ := graph.Data[float32](result)
		fmt.Printf("%.1f\n", y)
	}
	// Output:
	// [31.5 12.4]
	// [31.4 12.4]
	// [30.4 12.2]
}
