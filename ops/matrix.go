package ops

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// MatMul returns the matrix product. A vector is a row on the left and a column on the right,
// and its added axis is dropped again. Leading axes broadcast. The result has the operands'
// dtype, so integers wrap; 16-bit floats are summed in float32.
func (t Tensor) MatMul(other Tensor) Tensor {
	other = t.alike(other)
	var needs shape.Conditions
	result, err := needs.MatMul(t.dims(), other.dims())
	if err != nil {
		return t.Errorf("%w", err)
	}
	a, b, inner := t.Cast(dtypes.Working(t.DType())), other.Cast(dtypes.Working(t.DType())), -1
	if other.Rank() > 1 {
		if a, inner = a.Unsqueeze(-1), -2; t.Rank() > 1 {
			b = b.Unsqueeze(-3)
		}
	}
	if k, l := a.Dim(inner), b.Dim(inner); k.Is(1) || l.Is(1) { // the product alone would broadcast them
		a = a.Require(shape.Condition{A: k, B: l}, "the inner sizes %v and %v differ", k, l)
	}
	return a.times(b).total(inner).Cast(t.DType()).reshape(result)
}

// times multiplies numbers, and is And on bools.
func (t Tensor) times(other Tensor) Tensor {
	if t.DType() == graph.Bool {
		return t.And(other)
	}
	return t.Mul(other)
}

// total sums numbers in their own dtype, and is Any on bools. It keeps the axes.
func (t Tensor) total(axes ...int) Tensor {
	if t.DType() == graph.Bool {
		return t.exactly(axes).of(t, graph.Max)
	}
	return t.exactly(axes).of(t, graph.Add)
}

// Outer returns every product of an element of t and one of other. Its axes are t's, then other's.
func (t Tensor) Outer(other Tensor) Tensor {
	other = t.alike(other)
	return t.Reshape(t.dims(), ones(other.Rank())).times(other)
}

// Diagonal returns the elements whose indices on two axes are equal. A new last axis replaces those two.
func (t Tensor) Diagonal(axis1, axis2 int) Tensor {
	set, ok := t.axisSet(t.Rank(), []int{axis1, axis2})
	if !ok {
		return t.none()
	}
	// Row i of n by n+1 elements starts on the diagonal of n by n.
	n := t.Dim(axis1).Min(t.Dim(axis2))
	square := t.MoveAxis(set[1], -1).MoveAxis(set[0], -1).Narrow(-2, 0, n).Narrow(-1, 0, n).Flatten(-2)
	if size, constant := n.Int(); constant {
		return square.slice(t.Rank()-2, zero, n, size+1)
	}
	return square.Pad(-1, 0, n).Unflatten(-1, n, n.Plus(1)).At(-1, 0)
}

// Trace returns the sum of the diagonal of the last two axes.
func (t Tensor) Trace() Tensor { return t.Diagonal(-2, -1).Sum(-1) }

// Tril zeroes the elements above a diagonal of the last two axes. Diagonal 0 is the main one, and 1 is just above it.
func (t Tensor) Tril(diagonal any) Tensor {
	return Where(Tri(t.g, t.Dim(-2), t.Dim(-1), diagonal), t, 0)
}

// Triu zeroes the elements below a diagonal of the last two axes.
func (t Tensor) Triu(diagonal any) Tensor {
	row, column := t.grid(t.Dim(-2), t.Dim(-1), t.size(diagonal))
	return Where(column.GreaterEqual(row), t, 0)
}

// Tri returns a bool matrix that is true on and below a diagonal. Tri(g, n, past+n, past) is a causal mask.
func Tri(g *graph.Graph, rows, columns, diagonal any) Tensor {
	t := in(g)
	row, column := t.grid(t.size(rows), t.size(columns), t.size(diagonal))
	return column.LessEqual(row)
}

// Eye returns a matrix with ones on its main diagonal and zeros elsewhere.
func Eye(g *graph.Graph, dtype graph.DType, rows, columns any) Tensor {
	t := in(g)
	row, column := t.grid(t.size(rows), t.size(columns), zero)
	return column.Equal(row).Cast(dtype)
}

// grid returns a matrix's row numbers, plus an offset, and its column numbers.
// The compiler turns a comparison of such plain counters into loop bounds.
func (t Tensor) grid(rows, columns, offset shape.Dim) (row, column Tensor) {
	dtype := dtypes.Counting(rows, columns, offset, rows.Add(offset))
	if row = t.iota(dtype, rows).Unsqueeze(1); !offset.Is(0) {
		row = row.Add(offset)
	}
	return row, t.iota(dtype, columns)
}
