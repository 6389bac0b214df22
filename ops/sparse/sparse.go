// Package sparse has matrices that store only some of their entries, in compressed rows.
//
//	a := sparse.CSR(starts, columns, values, width)
//	y := a.MatMul(x)
//
// Gradients reach the values and the dense operand. Mistakes are kept in the graph, as in package ops.
package sparse

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
	"github.com/weft-tensor/weft/shape"
)

// A Matrix is three vectors of one graph, and a width.
type Matrix struct {
	starts, columns, values ops.Tensor
	width                   shape.Dim
	sliced                  func() *slicing // nil unless the matrix is constant
}

// CSR returns the matrix whose row i has the entries from starts[i] up to starts[i+1] of columns and values: SciPy's
// indptr, indices and data. A row's columns may come in any order, and the values of one that repeats add up.
// The starts are as for ops.Tensor.ReduceSegments, and the columns as for Take. The width is an integer or a shape.Dim.
func CSR(starts, columns, values ops.Tensor, width any) Matrix {
	m := Matrix{starts: integers(values, "starts", starts), columns: integers(values, "columns", columns), values: entries(values, columns)}
	m.width = compose.Sizes(values.Graph(), width).Size()
	if areKnown(starts) && areConstant(columns, values) {
		m.slice(func() []int { return integersOf(starts) })
	}
	return m
}

// COO returns the matrix that has each of the values at its row and its column. They may come in any order, and those at one place add up.
func COO(rows, columns, values ops.Tensor, height, width any) Matrix {
	rows, columns = integers(values, "rows", rows), integers(values, "columns", columns)
	values = entries(entries(values, rows), columns)
	counts := ops.Zeros(values.Graph(), graph.Int64, height)
	order := fromStart(rows, counts.Size()).ArgSort(0)
	m := CSR(counts.ScatterAdd(0, rows, 1).CumSum(0).Pad(0, 1, 0), columns.Take(0, order), values.Take(0, order).Contiguous(), width)
	if areKnown(rows) && areConstant(columns, values) {
		m.slice(func() []int { return startsOf(integersOf(rows), counts.Size()) })
	}
	return m
}

func integers(like ops.Tensor, name string, t ops.Tensor) ops.Tensor {
	if t = like.Scalar(t); t.Rank() != 1 || !t.DType().IsInteger() {
		return t.Errorf("the %s are %v, and must be a vector of integers", name, t)
	}
	return t
}

// entries requires a value for each place.
func entries(values, places ops.Tensor) ops.Tensor {
	const misfit = "the values are %v, and must be a vector as long as %v"
	if values.Rank() != 1 {
		return values.Errorf(misfit, values, places)
	}
	return values.Require(shape.Condition{A: values.Size(), B: places.Size()}, misfit, values, places)
}

// fromStart checks indices as Take does, and counts them all from the start of their axis.
func fromStart(indices ops.Tensor, size shape.Dim) ops.Tensor {
	return ops.Arange(indices.Graph(), dtypes.Counting(size.Plus(1)), size).Take(0, indices)
}

// Shape returns the height and the width.
func (m Matrix) Shape() shape.Shape { return shape.Shape{m.starts.Size().Plus(-1), m.width} }

// Parts returns the three vectors that CSR takes.
func (m Matrix) Parts() (starts, columns, values ops.Tensor) { return m.starts, m.columns, m.values }

// MatMul returns the product with a dense vector or matrix of the values' dtype. It sums over x's axis 0, and keeps any others.
func (m Matrix) MatMul(x ops.Tensor) ops.Tensor {
	const misfit = "cannot multiply a sparse %v%v by %v"
	if x = m.values.Scalar(x); x.Rank() == 0 || x.DType() != m.values.DType() {
		return x.Errorf(misfit, m.values.DType(), m.Shape(), x)
	}
	x = x.Require(shape.Condition{A: x.Dim(0), B: m.width}, misfit, m.values.DType(), m.Shape(), x)
	if x.Rank() == 1 && m.sliced != nil && m.sliced() != nil {
		return m.sliced().times(m, x)
	}
	return sums(m.starts, m.columns, m.values, x)
}

// sums adds up, for each segment of axis 0, the values times the rows of x at their columns. 16-bit floats are rounded once.
func sums(bounds, columns, values, x ops.Tensor) ops.Tensor {
	found := x.Take(0, columns)
	for range x.Rank() - 1 {
		values = values.Unsqueeze(-1)
	}
	return compose.Wide(values).Mul(compose.Wide(found)).ReduceSegments(ops.Add, 0, bounds).Cast(x.DType())
}

// Transpose returns the transposed matrix, by sorting the entries.
func (m Matrix) Transpose() Matrix {
	height, rows := m.Shape()[0], m.starts.SegmentIDs(0, m.values.Size())
	inRow := rows.Less(height) // the other entries go to an extra row, which is dropped
	t := COO(ops.Choose(inRow, fromStart(m.columns, m.width), m.width), ops.Choose(inRow, rows, 0), m.values, m.width.Plus(1), height)
	t.starts = t.starts.Narrow(0, 0, m.width.Plus(1))
	if m.sliced != nil && areKnown(m.starts, m.columns) && m.sliced() != nil {
		starts := integersOf(m.starts)
		t.slice(func() []int { return startsOf(integersOf(m.columns)[starts[0]:starts[len(starts)-1]], m.width) })
	}
	return t
}

// Dense returns the matrix with all its zeros.
func (m Matrix) Dense() ops.Tensor {
	height, rows := m.Shape()[0], m.starts.SegmentIDs(0, m.values.Size())
	places := rows.Mul(m.width).Add(fromStart(m.columns, m.width).Cast(graph.Int64))
	all := ops.Zeros(m.values.Graph(), m.values.DType(), height.Plus(1).Mul(m.width)).ScatterAdd(0, places, m.values)
	return all.Reshape(height.Plus(1), m.width).Narrow(0, 0, height)
}
