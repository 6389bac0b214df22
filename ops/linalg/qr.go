package linalg

import (
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// QR factorises m×n matrices by Householder's reflections. With k the smaller of m and n, q is m×k
// and has orthonormal columns, and r is k×n and upper triangular, with no negative number on its diagonal.
func QR(a ops.Tensor) (q, r ops.Tensor) {
	build(a, func() {
		k := a.Dim(-2).Min(a.Dim(-1))
		q, r = reflectBlocks(a, blockSize(k))
		signs := ops.Choose(diagonal(r.Narrow(-1, 0, k)).Less(0), a.Scalar(-1), 1)
		q, r = q.Mul(signs.Unsqueeze(-2)), r.Mul(signs.Unsqueeze(-1)).Triu(0)
	})
	return built(a, q), built(a, r)
}

// LeastSquares returns the x for which a·x is nearest to b. a has at least as many
// rows as columns. The run fails with ErrSingular if its r has a zero on the diagonal.
func LeastSquares(a, b ops.Tensor) ops.Tensor {
	return solving(a, b, func(b ops.Tensor) ops.Tensor {
		n := a.Dim(-1)
		q, r := QR(a.Require(shape.Condition{A: n, B: a.Dim(-2), AtMost: true}, "%v has fewer rows than columns", a))
		return SolveUpper(r.Narrow(-2, 0, n), transposed(q.Narrow(-1, 0, n)).MatMul(b))
	})
}

// reflectBlocks takes a panel of columns, and then what its reflections leave of the others. It leaves rounding errors below r's diagonal.
func reflectBlocks(a ops.Tensor, size int) (q, r ops.Tensor) {
	m, k := a.Dim(-2), a.Dim(-2).Min(a.Dim(-1))
	if n, _ := k.Int(); size == 0 || n <= size {
		h, r := reflectColumns(a, k)
		return h.times(identity(a, m, k)), r
	}
	h, corner := reflectColumns(a.Narrow(-1, 0, size), shape.Const(size))
	others := h.transposed().times(after(a, -1, size))
	q, r = reflectBlocks(after(others, -2, size), size)
	q = ops.Concat(-1, identity(a, m, size), q.Pad(-2, size, 0))
	return h.times(q), ops.Concat(-2, ops.Concat(-1, corner, others.Narrow(-2, 0, size)), r.Pad(-1, size, 0))
}

// reflections are a product of them, as the matrix I - vᵀ·t·v.
type reflections struct{ v, t ops.Tensor }

func (h reflections) transposed() reflections { return reflections{h.v, transposed(h.t)} }

func (h reflections) times(x ops.Tensor) ops.Tensor {
	return x.Sub(transposed(h.v).MatMul(h.t.MatMul(h.v.MatMul(x))))
}

// reflectColumns clears k columns below the diagonal, one at a time, and returns the first k rows.
func reflectColumns(a ops.Tensor, k shape.Dim) (h reflections, r ops.Tensor) {
	a = transposed(a)
	i := places(a, -1)
	a, v := ops.Scan(0, a, places(a, -2).Flatten().Narrow(0, 0, k), func(rest, j ops.Tensor) (next, v ops.Tensor) {
		x := ops.Choose(i.GreaterEqual(j), rest.Narrow(-2, j, 1), 0)
		x = x.Div(compose.Divisor(x.Abs().Max(-1, ops.KeepDims).Detach())) // so that no square overflows or vanishes
		norm, first := compose.Divisor(x.Square().Sum(-1, ops.KeepDims)).Sqrt(), x.Narrow(-1, j, 1)
		norm = ops.Choose(first.Less(0), norm.Neg(), norm)
		lead := first.Add(norm)
		v = ops.Choose(i.Equal(j), lead, x)
		v = v.Div(v.Square().Sum(-1, ops.KeepDims).Mul(0.5).Sqrt())
		return rest.Sub(rest.Mul(v).Sum(-1, ops.KeepDims).Mul(v)), v.Squeeze(-2)
	})
	v = v.MoveAxis(0, -2)
	t := triangle{Tensor: unitLower(v.MatMul(transposed(v)))}.substitute(identity(v, k, k))
	return reflections{v, transposed(t)}, transposed(a).Narrow(-2, 0, k)
}
