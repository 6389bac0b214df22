package weft_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/passes"
	"github.com/weft-tensor/weft/shape"
)

func Example() {
	g := graph.New()
	x := ops.Input[float32](g, "x", shape.Sym("batch"), 2)
	w := ops.Const(g, []float32{1, 0, -1, 2, 1, 0}, 2, 3)
	x.MatMul(w).Mul(0.5).Output("y")

	program, err := weft.Compile(g)
	if err != nil {
		log.Fatal(err)
	}
	outputs, err := program.Run(context.Background(), weft.Arrays{"x": graph.ArrayOf([]float32{1, 2, 3, 4}, 2, 2)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outputs["y"])
	// Output:
	// [[ 2.5  1.  -0.5]
	//  [ 5.5  2.  -1.5]]
}

func ExampleEval() {
	x := ops.Arange(graph.New(), graph.Int32, 6).Reshape(2, 3)
	values, err := weft.Eval(context.Background(), x.Transpose(), x.Sum(1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(values[0])
	fmt.Println(values[1])
	// Output:
	// [[0 3]
	//  [1 4]
	//  [2 5]]
	// [ 3 12]
}

func ExampleCompile_mistake() {
	g := graph.New()
	ops.Input[float32](g, "a", 2, 3).Add(ops.Input[float32](g, "b", 4)).Output("sum")

	_, err := weft.Compile(g)
	if mistake, ok := errors.AsType[*graph.Error](err); ok {
		fmt.Println(mistake.Err) // mistake.Site has the file and the line
	}
	// Output: shapes [2,3] and [4] do not broadcast
}

func ExampleCall() {
	g := graph.New()
	ops.Input[float32](g, "x", 3).Square().Output("y")
	program, err := weft.Compile(g)
	if err != nil {
		log.Fatal(err)
	}

	x, y := make([]float32, 3), make([]float32, 3)
	call, err := program.Bind(weft.Arrays{"x": graph.ArrayOf(x)}, weft.Arrays{"y": graph.ArrayOf(y)})
	if err != nil {
		log.Fatal(err)
	}
	for i := range x {
		x[i] = float32(i + 1)
		if err := call.Run(context.Background()); err != nil { // allocates nothing
			log.Fatal(err)
		}
		fmt.Println(y)
	}
	// Output:
	// [1 0 0]
	// [1 4 0]
	// [1 4 9]
}

// One program serves two conversations, each with a history of its own.
func ExampleUse() {
	history := graph.NewGrowingState("history", graph.Int32, shape.Shape{shape.Bounded("length", 100)})
	g := graph.New()
	ops.Input[int32](g, "tokens", shape.Sym("n")).AppendTo(history)
	program, err := weft.Compile(g)
	if err != nil {
		log.Fatal(err)
	}

	say := func(conversation *graph.State, tokens ...int32) {
		inputs := weft.Arrays{"tokens": graph.ArrayOf(tokens, len(tokens))}
		if _, err := program.Run(context.Background(), inputs, weft.Use(history, conversation)); err != nil {
			log.Fatal(err)
		}
	}
	say(history, 1, 2)
	fork := history.Clone()
	say(history, 3)
	say(fork, 7, 8)
	fmt.Println(history.Get(), fork.Get())
	// Output: [1 2 3] [1 2 7 8]
}

// Weft does not turn log(exp(x)) into x, because that would hide an overflow. A user's own pass may.
func ExamplePasses() {
	cancel := passes.Pass{Name: "cancel log and exp", Run: func(g *graph.Graph) *graph.Graph {
		return g.Rewrite(func(out *graph.Graph, old *graph.Node, args []*graph.Node) *graph.Node {
			if old.Op == graph.Log && args[0].Op == graph.Exp {
				return args[0].Args[0]
			}
			return out.Copy(old, args)
		})
	}}

	g := graph.New()
	ops.Input[float32](g, "x", 2).Exp().Log().Output("y")
	for _, extra := range [][]passes.Pass{nil, {cancel}} {
		program, err := weft.Compile(g, weft.Passes(extra...))
		if err != nil {
			log.Fatal(err)
		}
		outputs, err := program.Run(context.Background(), weft.Arrays{"x": graph.ArrayOf([]float32{0, 120})})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(outputs["y"])
	}
	// Output:
	// [ 0. inf]
	// [  0. 120.]
}
