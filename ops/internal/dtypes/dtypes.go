// Package dtypes says which dtypes package ops, and the packages on top of it, compute in.
package dtypes

import (
	"math"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// Working returns the dtype of a composition's steps: float32 for a 16-bit float, so that the result is rounded once.
func Working(d graph.DType) graph.DType {
	if d == graph.Float16 || d == graph.BFloat16 {
		return graph.Float32
	}
	return d
}

// Summing returns the dtype of a sum or a product: integers and bools get 64 bits.
func Summing(d graph.DType) graph.DType {
	switch {
	case d == graph.Bool || d.IsSigned():
		return graph.Int64
	case d.IsInteger():
		return graph.Uint64
	}
	return d
}

// Averaging returns the dtype of a mean or another statistic: integers and bools get float64.
func Averaging(d graph.DType) graph.DType {
	if d.IsFloat() {
		return d
	}
	return graph.Float64
}

// Counting returns the narrower of int32 and int64 that holds all the sizes. Narrow lanes are faster.
func Counting(sizes ...shape.Dim) graph.DType {
	for _, size := range sizes {
		if low, high := size.Range(); low < -math.MaxInt32 || high > math.MaxInt32 {
			return graph.Int64
		}
	}
	return graph.Int32
}
