package gopeers

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
)

// Each of these allocates its buffers, and returns the result's with the function that fills it.
var gonumFormulas = map[formula]func(x []matrix, layers []layer) (y matrix, run func()){
	matMul: func(x []matrix, _ []layer) (matrix, func()) {
		y := productOf(x[0], x[1])
		return y, func() { gemm(x[0], x[1], 0, y) }
	},
	linearGELU: func(x []matrix, l []layer) (matrix, func()) {
		y := productOf(x[0], l[0].weight)
		return y, func() { geluInPlace(l[0].gonum(y, x[0])) }
	},
	mlp: func(x []matrix, l []layer) (matrix, func()) {
		first, second, y := productOf(x[0], l[0].weight), productOf(x[0], l[1].weight), productOf(x[0], l[2].weight)
		return y, func() {
			reluInPlace(l[0].gonum(first, x[0]))
			reluInPlace(l[1].gonum(second, first))
			softmaxInPlace(l[2].gonum(y, second))
		}
	},
}

func prepareGonum(_ testing.TB, p problem) job {
	y, run := gonumFormulas[p.formula](p.inputs, p.layers)
	return job{
		run: func() error {
			run()
			return nil
		},
		result: func() []float32 { return y.data },
	}
}

// productOf returns zeros in the shape of a·b.
func productOf(a, b matrix) matrix {
	return matrix{a.rows, b.columns, make([]float32, a.rows*b.columns)}
}

// gemm sets y to a·b + beta·y.
func gemm(a, b matrix, beta float32, y matrix) {
	blas32.Gemm(blas.NoTrans, blas.NoTrans, 1, a.general(), b.general(), beta, y.general())
}

func (m matrix) general() blas32.General {
	return blas32.General{Rows: m.rows, Cols: m.columns, Stride: m.columns, Data: m.data}
}

// gonum writes the layer's result for x into y, and returns y.
func (l layer) gonum(y, x matrix) matrix {
	for row := range slices.Chunk(y.data, y.columns) {
		copy(row, l.bias)
	}
	gemm(x, l.weight, 1, y)
	return y
}

func reluInPlace(m matrix) {
	for i, v := range m.data {
		m.data[i] = max(v, 0)
	}
}

func geluInPlace(m matrix) {
	for i, v := range m.data {
		m.data[i] = 0.5 * v * (1 + float32(math.Erf(float64(v)*(1/math.Sqrt2))))
	}
}

func softmaxInPlace(m matrix) {
	for row := range slices.Chunk(m.data, m.columns) {
		top, total := slices.Max(row), float32(0)
		for i, v := range row {
			row[i] = float32(math.Exp(float64(v - top)))
			total += row[i]
		}
		blas32.Scal(1/total, blas32.Vector{N: len(row), Inc: 1, Data: row})
	}
}
