package ops_test

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// show computes tensors and prints them.
func show(tensors ...ops.Tensor) {
	values, err := weft.Eval(context.Background(), tensors...)
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, value := range values {
		fmt.Println(value)
	}
}

// run compiles a graph, runs it once for each set of inputs, and prints one output.
func run(g *graph.Graph, output string, inputs ...weft.Arrays) {
	program, err := weft.Compile(g)
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, in := range inputs {
		out, err := program.Run(context.Background(), in)
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(out[output])
	}
}

func Example() {
	g := graph.New()
	x := ops.Input[float32](g, "x", shape.Sym("batch"), 3)
	w := ops.Const(g, []float32{1, 0, 0, 1, 2, 2}, 3, 2)
	probs := x.MatMul(w).Mul(0.5).Softmax(-1).Output("probs")
	fmt.Println(probs)

	run(g, "probs", weft.Arrays{"x": graph.ArrayOf([]float32{4, 4, 1}, 1, 3)})
	// Output:
	// float32[batch,2]
	// [[0.5 0.5]]
}

func ExampleTensor_Err() {
	g := graph.New()
	x := ops.Input[float32](g, "x", 2, 3)
	err := x.MatMul(x).Softmax(-1).Err()
	fmt.Println(errors.Unwrap(err)) // err itself begins with this file's name and the line above
	// Output: shapes [2,3] and [2,3] cannot be multiplied: the inner sizes 3 and 2 differ
}

func ExampleTensor_Sum() {
	x := ops.Arange(graph.New(), graph.Int32, 6).Reshape(2, 3)
	show(x.Sum(), x.Sum(0), x.Sum(-1, ops.KeepDims))
	// Output:
	// 15
	// [3 5 7]
	// [[ 3]
	//  [12]]
}

// The nearest of three points to each of two, with no table of differences in memory.
func ExampleTensor_ArgMin() {
	g := graph.New()
	points := ops.Const(g, []float32{0, 0, 5, 5, 9, 0}, 3, 2)
	queries := ops.Const(g, []float32{8, 1, 4, 4}, 2, 2)
	show(queries.Unsqueeze(1).Sub(points).Square().Sum(-1).ArgMin(-1))
	// Output: [2 1]
}

func ExampleTensor_Slice() {
	x := ops.Arange(graph.New(), graph.Int32, 6)
	show(x.Slice(0, 1, -1), x.Slice(0, -2, nil), x.SliceStep(0, nil, nil, -2))
	// Output:
	// [1 2 3 4]
	// [4 5]
	// [5 3 1]
}

// A moving sum over a signal whose ends are mirrored.
func ExampleTensor_Windows() {
	x := ops.Const(graph.New(), []int32{1, 2, 4, 8})
	show(x.PadReflect(0, 1, 1).Windows(0, 3, 1, 1).Sum(-1))
	// Output: [ 5  7 14 16]
}

func ExampleTensor_Take() {
	g := graph.New()
	table := ops.Arange(g, graph.Int32, 6).Reshape(3, 2)
	show(table.Take(0, ops.Const(g, []int32{-1, 0})))
	// Output:
	// [[4 5]
	//  [0 1]]
}

// A histogram.
func ExampleTensor_ScatterAdd() {
	g := graph.New()
	show(ops.Zeros(g, graph.Int32, 4).ScatterAdd(0, ops.Const(g, []int32{3, 1, 3, 3, 0}), 1))
	// Output: [1 1 0 3]
}

func ExampleTensor_TopK() {
	show(ops.Const(graph.New(), []float32{3, 8, 1, 9}).TopK(0, 2))
	// Output:
	// [9. 8.]
	// [3 1]
}

func ExampleWhere() {
	g := graph.New()
	causal := ops.Tri(g, 2, 2, 0)
	show(ops.Where(causal, ops.Ones(g, graph.Float32, 2, 2), math.Inf(-1)).Softmax(-1))
	// Output:
	// [[1.  0. ]
	//  [0.5 0.5]]
}

func ExampleEinsum() {
	x := ops.Arange(graph.New(), graph.Int32, 4).Reshape(2, 2)
	show(ops.Einsum("ij,kj->ik", x, x), ops.Einsum("ii", x))
	// Output:
	// [[ 1  3]
	//  [ 3 13]]
	// 3
}

func ExampleAccumulator() {
	g := graph.New()
	spread := ops.Const(g, []int32{4, 7}).Broadcast(ops.Copy, shape.Of(2, 3), 1)
	show(spread, spread.ReduceInto(ops.Const(g, []int32{1, -1}), ops.Add, 1))
	// Output:
	// [[4 4 4]
	//  [7 7 7]]
	// [13 20]
}

// Every second element of a slice, from its end.
func ExampleConstOf() {
	data := []int32{1, 2, 3, 4, 5, 6}
	show(ops.ConstOf(graph.New(), graph.Strided(data, 5, []int{3}, []int{-2})))
	// Output: [6 4 2]
}

func ExamplePacked() {
	packed := ops.Const(graph.New(), []uint8{1, 2, 3, 0, 0, 1}, 2, 3).Pack(2, 0)
	show(packed.Words(), packed.Contiguous().Words(), packed.Unpack())
	// Output:
	// [[1 2 7]]
	// [[57]
	//  [16]]
	// [[1 2 3]
	//  [0 0 1]]
}

// A key kept in a state gives new numbers on each run.
func ExampleKey() {
	g := graph.New()
	seed := graph.NewState("seed", graph.ArrayOf([]uint32{0, 42}))
	now, next := ops.KeyOf(ops.Read(g, seed)).Split()
	now.Integers(6, 5).Add(1).Output("dice")
	next.Tensor().AssignTo(seed)

	run(g, "dice", nil, nil)
	// Output:
	// [4 6 3 6 2]
	// [3 1 3 1 1]
}

func ExampleTensor_AppendTo() {
	g := graph.New()
	history := graph.NewGrowingState("history", graph.Int32, shape.Shape{shape.Bounded("past", 100)})
	ops.Input[int32](g, "x", shape.Sym("n")).AppendTo(history).Output("all")

	run(g, "all", weft.Arrays{"x": graph.ArrayOf([]int32{1, 2})}, weft.Arrays{"x": graph.ArrayOf([]int32{3}, 1)})
	// Output:
	// [1 2]
	// [1 2 3]
}
