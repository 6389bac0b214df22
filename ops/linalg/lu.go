package linalg

import (
	"slices"

	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
)

// LU factorises square matrices with partial pivoting. l is lower triangular with ones on its diagonal, u is upper
// triangular, and row i of l·u is row rows[i] of a. A singular matrix leaves a zero on the diagonal of u, and is no error.
func LU(a ops.Tensor) (l, u, rows ops.Tensor) {
	a = square(a)
	build(a, func() {
		f := factorise(a)
		l, u, rows = f.l, f.u, f.rows.Squeeze(-1)
	})
	return built(a, l), built(a, u), built(a, rows)
}

// Solve returns the x for which a·x is b. The run fails with ErrSingular if elimination meets a pivot that is exactly zero.
func Solve(a, b ops.Tensor) ops.Tensor {
	a = square(a)
	return solving(a, b, func(b ops.Tensor) ops.Tensor {
		f := factorise(a)
		b = b.Gather(-2, f.rows.Expand(batchOf(b), a.Dim(-1), 1))
		return regular(f.u, true).solve(triangleOf(f.l, false).solve(b))
	})
}

// Inverse solves for the identity.
func Inverse(a ops.Tensor) (inverse ops.Tensor) {
	a = square(a)
	build(a, func() { inverse = Solve(a, identity(a, a.Dim(-1), a.Dim(-1))) })
	return built(a, inverse)
}

// Det returns the determinants.
func Det(a ops.Tensor) ops.Tensor {
	sign, pivots := signedPivots(a)
	return pivots.Prod(-1).Mul(sign)
}

// LogDet returns the determinants as signs and logarithms of magnitudes, which do not overflow. A singular matrix gives 0 and -Inf.
func LogDet(a ops.Tensor) (sign, log ops.Tensor) {
	sign, pivots := signedPivots(a)
	return pivots.Sign().Prod(-1).Mul(sign), pivots.Abs().Log().Sum(-1)
}

func signedPivots(a ops.Tensor) (sign, pivots ops.Tensor) {
	a = square(a)
	build(a, func() {
		f := factorise(a)
		sign, pivots = f.sign.Squeeze(-2, -1), diagonal(f.u)
	})
	return built(a, sign), built(a, pivots)
}

func unitLower(both ops.Tensor) ops.Tensor {
	return ops.Choose(places(both, -1).Less(places(both, -2)), both, identity(both, both.Dim(-2), both.Dim(-1)))
}

// factors are those of a matrix that has at least as many rows as columns.
type factors struct {
	l, u ops.Tensor
	rows ops.Tensor // [..., rows, 1]: where each came from
	sign ops.Tensor // [..., 1, 1]: of that permutation
}

// factorise takes a panel of columns at a time, and subtracts its part from the others.
func factorise(a ops.Tensor) factors {
	size := blockSize(a.Dim(-1))
	if size == 0 {
		return factoriseColumns(a)
	}
	n, _ := a.Dim(-1).Int()
	var panels []factors
	for ; a.Err() == nil && len(panels)*size+size < n; a = a.Contiguous() {
		p, others := factorise(a.Narrow(-1, 0, size)), after(a, -1, size)
		inverse := triangle{Tensor: p.l.Narrow(-2, 0, size)}.substitute(identity(a, size, size))
		top := inverse.MatMul(others.Gather(-2, p.rows.Narrow(-2, 0, size)))
		p.u = ops.Concat(-1, p.u, top)
		panels, a = append(panels, p), others.Gather(-2, after(p.rows, -2, size)).Sub(after(p.l, -2, size).MatMul(top))
	}
	return joinPanels(append(panels, factorise(a)), size)
}

// joinPanels gives the rows of each panel the order in which the later ones left them.
func joinPanels(panels []factors, size int) factors {
	whole := panels[len(panels)-1]
	ls, us := make([]ops.Tensor, len(panels)), make([]ops.Tensor, len(panels))
	for k, p := range slices.Backward(panels) {
		if k < len(panels)-1 {
			reordered := func(x ops.Tensor) ops.Tensor {
				return ops.Concat(-2, x.Narrow(-2, 0, size), after(x, -2, size).Gather(-2, whole.rows))
			}
			p.l, whole.rows, whole.sign = reordered(p.l), reordered(p.rows), whole.sign.Mul(p.sign)
		}
		ls[k], us[k] = p.l.Pad(-2, k*size, 0), p.u.Pad(-1, k*size, 0)
	}
	whole.l, whole.u = ops.Concat(-1, ls...), ops.Concat(-2, us...)
	return whole
}

// factoriseColumns takes a column at a time. It works on the transpose, so that vectors run down the long columns.
func factoriseColumns(a ops.Tensor) factors {
	a = transposed(a)
	k, i := places(a, -2), places(a, -1)
	unpack := func(carried []ops.Tensor) factors {
		both := transposed(carried[0])
		return factors{unitLower(both), both.Narrow(-2, 0, both.Dim(-1)).Triu(0), transposed(carried[1]), carried[2]}
	}
	initial := []ops.Tensor{a, i.Expand(batchOf(a), 1, a.Dim(-1)), ops.Ones(a.Graph(), a.DType(), batchOf(a), 1, 1)}
	if a.Dim(-2).Is(0) {
		return unpack(initial)
	}
	return unpack(ops.For(a.Dim(-2), initial, func(j ops.Tensor, carried []ops.Tensor) []ops.Tensor {
		rest, rows, sign := carried[0], carried[1], carried[2]
		column := rest.Narrow(-2, j, 1)
		best := ops.Choose(i.GreaterEqual(j), column.Abs(), -1).ArgMax(-1, ops.KeepDims)
		swapped := func(x ops.Tensor) ops.Tensor {
			return ops.Choose(i.Equal(j), x.Gather(-1, best), ops.Choose(i.Equal(best), x.Narrow(-1, j, 1), x))
		}
		below, moved := i.Greater(j), swapped(rest)
		multiples := swapped(column).Div(compose.Divisor(column.Gather(-1, best)))
		reduced := ops.Choose(k.Equal(j), multiples, moved.Sub(rest.Gather(-1, best).Mul(multiples)))
		return []ops.Tensor{ops.Choose(below.And(k.GreaterEqual(j)), reduced, moved), swapped(rows), ops.Choose(best.Equal(j), sign, sign.Neg())}
	}))
}
