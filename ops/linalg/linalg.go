// Package linalg factorises matrices and solves linear systems. It is composed of the primitives of
// package ops, so it has gradients of any order.
//
// A matrix is the last two axes of a float32 or float64 tensor. The axes before them are a batch, and those of
// two operands broadcast. A right-hand side is such a matrix, or one vector of rank 1.
//
// Any size may be symbolic. Only a matrix of constant size is taken in blocks, which a large one needs to be fast.
package linalg

import (
	"errors"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// The causes with which a run fails. errors.Is finds them.
var (
	ErrSingular            = errors.New("the matrix is singular")
	ErrNotPositiveDefinite = errors.New("the matrix is not positive definite")
)

// build calls f if a is a batch of matrices and no mistake has been made. All that f makes is blamed on the user's line.
func build(a ops.Tensor, f func()) {
	switch {
	case a.Err() != nil:
	case a.Rank() < 2 || a.DType() != graph.Float32 && a.DType() != graph.Float64:
		a.Errorf("%v is not a matrix of float32 or float64", a)
	default:
		a.Graph().At(a.Graph().Here(), f)
	}
}

// built returns a result of build, or a tensor of a's graph with no value if a mistake kept it from being made.
func built(a, result ops.Tensor) ops.Tensor {
	if a.Err() != nil {
		return a.Errorf("%w", a.Err())
	}
	return result
}

// square makes it a mistake for a not to be square, and gives both its axes the same size.
func square(a ops.Tensor) ops.Tensor {
	if a.Err() != nil || a.Rank() < 2 {
		return a
	}
	a = a.Require(shape.Condition{A: a.Dim(-2), B: a.Dim(-1)}, "%v is not square", a)
	return a.Narrow(-1, 0, a.Dim(-2))
}

// solving checks a right-hand side, and gives it to solve as a matrix.
func solving(a, b ops.Tensor, solve func(b ops.Tensor) ops.Tensor) (x ops.Tensor) {
	b = a.Scalar(b)
	build(a, func() {
		if b.DType() != a.DType() || b.Rank() == 0 {
			a.Errorf("%v is no right-hand side for %v", b, a)
			return
		}
		columns := b
		if b.Rank() == 1 {
			columns = b.Unsqueeze(1)
		}
		columns = columns.Require(shape.Condition{A: a.Dim(-2), B: columns.Dim(-2)}, "%v and %v differ in their rows", a, b)
		batch, err := new(shape.Conditions).Broadcast(batchOf(a), batchOf(columns))
		if err != nil {
			a.Errorf("the batches of %v and %v do not broadcast", a, b)
		}
		if a.Err() != nil {
			return
		}
		if x = solve(columns.Narrow(-2, 0, a.Dim(-2)).Expand(batch, a.Dim(-2), columns.Dim(-1))); b.Rank() == 1 {
			x = x.Squeeze(-1)
		}
	})
	return built(a, x)
}

func batchOf(a ops.Tensor) shape.Shape { return a.Shape()[:a.Rank()-2] }

func transposed(a ops.Tensor) ops.Tensor { return a.SwapAxes(-1, -2) }

// identity returns ones on the diagonal of a matrix with like's batch.
func identity(like ops.Tensor, rows, columns any) ops.Tensor {
	return ops.Eye(like.Graph(), like.DType(), rows, columns).Expand(batchOf(like), rows, columns)
}

// places counts along an axis of a, and has a's rank.
func places(a ops.Tensor, axis int) ops.Tensor {
	sizes := compose.Ones(a.Rank()).With(a.Rank()+axis, a.Dim(axis))
	return ops.Arange(a.Graph(), graph.Int64, a.Dim(axis)).Reshape(sizes)
}

// diagonal takes it from a square matrix by a gather, which reads nothing else however a lies in memory.
func diagonal(a ops.Tensor) ops.Tensor { return a.Gather(-1, places(a, -2)).Squeeze(-1) }

// after drops the first places of an axis.
func after(a ops.Tensor, axis, count int) ops.Tensor {
	return a.Narrow(axis, count, a.Dim(axis).Plus(-count))
}

// maskedProduct is a·b, as if b were zero where a mask of places is false. Its loops skip those terms.
func maskedProduct(a, b, mask ops.Tensor) ops.Tensor {
	return ops.Where(mask, a.Unsqueeze(-1).Mul(b.Unsqueeze(-3)), 0).Sum(-2)
}

// Within a block of leafSize, a loop takes one row or column at each step. Products join the blocks.
// They are written out in the graph, so the number of blocks is bounded.
const (
	leafSize   = 32
	mostBlocks = 16
)

// blockSize returns how many of n columns to take next, or 0 if a loop should take them all.
func blockSize(n shape.Dim) int {
	size, constant := n.Int()
	if !constant || size <= leafSize {
		return 0
	}
	return leafSize * (1 + (size-1)/(leafSize*mostBlocks))
}
