package graph

import "unsafe"

// An Array is a tensor's elements in the host's memory. It refers to its slice and does not copy it.
type Array struct {
	dtype DType
	shape []int
	bytes []byte
	err   error
}

// ArrayOf views data as a row-major array. With no sizes it is a scalar if data
// has one element. A mistake surfaces where the array is used, and in Err.
func ArrayOf[T Element](data []T, sizes ...int) Array {
	dtype := DTypeOf[T]()
	return Array{dtype: dtype, shape: sizes, bytes: unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*dtype.Size())}
}

// DType returns the type of the elements.
func (a Array) DType() DType { return a.dtype }

// Shape returns the sizes, which the caller must not change.
func (a Array) Shape() []int { return a.shape }

// Bytes returns the memory of a contiguous array.
func (a Array) Bytes() []byte { return a.bytes }

// Err reports whether the sizes fit the slice.
func (a Array) Err() error { return a.err }
