package linalg

import "github.com/weft-tensor/weft/ops"

// Cholesky returns the lower triangular l for which l·lᵀ is a. It reads only the lower triangle of a, and
// its gradient is symmetric, as PyTorch's is. The run fails with ErrNotPositiveDefinite if there is no such l.
func Cholesky(a ops.Tensor) (l ops.Tensor) {
	a = square(a)
	build(a, func() {
		l = eliminate(a.WithGradientOf(a.Add(transposed(a)).Mul(0.5)))
		l = l.Assert(diagonal(l).Greater(0), ErrNotPositiveDefinite)
	})
	return built(a, l)
}

// CholeskySolve returns the x for which l·lᵀ·x is b, given the l that Cholesky returns.
func CholeskySolve(l, b ops.Tensor) ops.Tensor {
	l = square(l)
	return solving(l, b, func(b ops.Tensor) ops.Tensor {
		t := regular(l, false)
		return t.transposed().solve(t.solve(b))
	})
}

// eliminate takes a square, of which it reads the lower triangle, with any rows e below it.
// It returns its Cholesky factor l, and below that e·l⁻ᵀ.
func eliminate(a ops.Tensor) ops.Tensor {
	n, _ := a.Dim(-1).Int()
	size := blockSize(a.Dim(-1))
	if size == 0 {
		return eliminateColumns(a)
	}
	if n > wideBlock*4 {
		size = max(size, wideBlock)
	}
	var panels []ops.Tensor
	for done := 0; done < n && a.Err() == nil; done += size {
		width := min(size, n-done)
		block := a.Narrow(-2, 0, width).Narrow(-1, 0, width)
		both := eliminate(ops.Concat(-2, block, identity(a, width, width)))
		below := maskedProduct(after(a, -2, width).Narrow(-1, 0, width), after(both, -2, width), transposed(ops.Tri(a.Graph(), width, width, 0)))
		panels = append(panels, ops.Concat(-2, both.Narrow(-2, 0, width), below).Pad(-2, done, 0))
		a = after(after(a, -2, width), -1, width).Sub(below.MatMul(transposed(below.Narrow(-2, 0, n-done-width)))).Tril(0)
	}
	return ops.Concat(-1, panels...)
}

// wideBlock is enough terms for a product to hide the trip of the rest of the matrix through memory.
const wideBlock = 128

// eliminateColumns is eliminate, a column at a time.
func eliminateColumns(a ops.Tensor) ops.Tensor {
	a = transposed(a.Tril(0))
	_, rows := ops.Scan(0, a, places(a, -2).Flatten(), func(rest, j ops.Tensor) (next, row ops.Tensor) {
		row = rest.At(-2, j)
		row = ops.Choose(places(row, -1).GreaterEqual(j), row, 0).Div(row.Narrow(-1, j, 1).Sqrt())
		return rest.Sub(row.Narrow(-1, 0, a.Dim(-2)).Unsqueeze(-1).Mul(row.Unsqueeze(-2))), row
	})
	return rows.MoveAxis(0, -1)
}
