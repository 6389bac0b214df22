package nn_test

import (
	"context"
	"fmt"
	"log"
	"maps"
	"slices"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/shape"
)

// A small classifier, for images of any size. Its layers make their parameters as they go.
func Example() {
	g, params := graph.New(), nn.NewParams(graph.Float32, 1)
	m := params.Constants(g)

	x := ops.Input[float32](g, "images", shape.Sym("batch"), 3, shape.Sym("h"), shape.Sym("w"))
	x = nn.ReLU(m.In("conv").Conv(x, 16, []int{3}, nn.ConvOptions{Padding: []int{1}}))
	fmt.Println(x)
	fmt.Println(m.In("head").Linear(x.Mean(2, 3), 10).Softmax(-1))

	arrays := params.Arrays()
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		fmt.Println(name, arrays[name].Shape())
	}
	// Output:
	// float32[batch,16,h,w]
	// float32[batch,10]
	// conv.bias [16]
	// conv.weight [16 3 3 3]
	// head.bias [10]
	// head.weight [10 16]
}

func ExampleConv() {
	g := graph.New()
	signal := ops.Const(g, []float32{1, 2, 4, 8}, 1, 1, 4)
	difference := ops.Const(g, []float32{-1, 1}, 1, 1, 2)
	y, err := weft.Eval(context.Background(), nn.Conv(signal, difference, nn.None, nn.ConvOptions{Padding: []int{1}}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(graph.Data[float32](y[0]))
	// Output: [1 1 2 4 -8] <nil>
}

func ExampleParamsOf() {
	params := nn.ParamsOf(map[string]graph.Array{
		"fc.weight": graph.ArrayOf([]float32{1, 0, 1, 1}, 2, 2),
		"fc.bias":   graph.ArrayOf([]float32{10, 20}),
	})
	g := graph.New()
	y, err := weft.Eval(context.Background(), params.Constants(g).In("fc").Linear(ops.Const(g, []float32{3, 4}), 2))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(graph.Data[float32](y[0]))
	// Output: [13 27] <nil>
}

// One program takes the prompt and then each new token, while the cache keeps what came before.
func ExampleCache() {
	const width, heads, keyHeads, capacity = 32, 4, 2, 128
	g, cache := graph.New(), nn.NewCache("past", graph.Float32, 1, keyHeads, capacity, width/heads)
	m := nn.NewParams(graph.Float32, 1).Constants(g).NoBias()

	x := m.In("embed_tokens").Embedding(ops.Input[int32](g, "ids", 1, shape.Sym("n")), 100, width)
	x = m.In("layers", 0).GatedLayer(x, nn.BlockOptions{
		Attention: nn.HeadOptions{Heads: heads, KeyHeads: keyHeads, Causal: true, Rotary: &nn.RotaryOptions{}, Cache: cache},
	})
	m.In("lm_head").Linear(x.At(1, -1), 100).ArgMax(-1).Cast(graph.Int32).Unsqueeze(1).Output("next")
	program, err := weft.Compile(g)
	if err != nil {
		log.Fatal(err)
	}

	ids := graph.ArrayOf([]int32{5, 17, 42}, 1, 3)
	for range 3 {
		out, err := program.Run(context.Background(), weft.Arrays{"ids": ids})
		if err != nil {
			log.Fatal(err)
		}
		ids = out["next"]
		fmt.Println(cache.Len(), "positions held")
	}
	// Output:
	// 3 positions held
	// 4 positions held
	// 5 positions held
}
