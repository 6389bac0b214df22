package onnx_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/formats/onnx"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func Example() {
	m, err := onnx.Load("testdata/affine.onnx") // y = x @ w + b
	if err != nil {
		log.Fatal(err)
	}
	g, err := m.Graph()
	if err != nil {
		log.Fatal(err)
	}
	prog, err := weft.Compile(g)
	if err != nil {
		log.Fatal(err)
	}
	out, err := prog.Run(context.Background(), weft.Arrays{"x": graph.ArrayOf([]float32{1, 1}, 1, 2)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Inputs()[0].Shape, out["y"])
	// Output: [batch,2] [[5. 7. 9.]]
}

func ExampleModel_Apply() {
	m, err := onnx.Load("testdata/affine.onnx")
	if err != nil {
		log.Fatal(err)
	}
	g := graph.New()
	pixels := ops.Input[uint8](g, "pixels", shape.Sym("n"), 2)
	out, err := m.Apply(g, map[string]ops.Tensor{"x": pixels.Cast(graph.Float32).Div(255)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out["y"].ArgMax(-1).Output("class"))
	// Output: int64[n]
}
