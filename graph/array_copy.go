package graph

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/shape"
)

// Contiguous returns a if it is contiguous, and otherwise a row-major copy.
func (a Array) Contiguous() Array {
	if a.IsContiguous() {
		return a
	}
	return a.Clone()
}

// Clone returns a row-major copy of a.
func (a Array) Clone() Array {
	if a.Err() != nil {
		return a
	}
	clone := Zeros(a.dtype, a.shape...)
	if clone.err == nil {
		clone.copyFrom(a)
	}
	return clone
}

// CopyFrom overwrites a's elements with those of src, which has the same dtype
// and shape and does not share memory with it.
func (a Array) CopyFrom(src Array) error {
	switch {
	case a.Err() != nil:
		return &Error{Err: a.Err()}
	case src.Err() != nil:
		return &Error{Err: src.Err()}
	case a.dtype != src.dtype || !slices.Equal(a.shape, src.shape):
		return &Error{Err: fmt.Errorf("cannot copy %v%v into %v%v", src.dtype, shape.Of(src.shape...), a.dtype, shape.Of(a.shape...))}
	}
	a.copyFrom(src)
	return nil
}

// Transpose returns a view of a with its axes reversed.
func (a Array) Transpose() Array {
	if a.Err() != nil || len(a.shape) < 2 {
		return a
	}
	strides := make([]int, len(a.shape))
	for axis := range strides {
		strides[axis] = a.Stride(axis)
	}
	view := Array{dtype: a.dtype, shape: slices.Clone(a.shape), strides: strides, origin: a.origin, bytes: a.Bytes()}
	slices.Reverse(view.shape)
	slices.Reverse(view.strides)
	if a.Len() == 0 {
		view.strides = nil
	}
	return view
}

// Over returns a contiguous array of a's dtype and shape at the start of bytes,
// which must be long enough. It does not allocate.
func (a Array) Over(bytes []byte) Array {
	if n := a.Len() * a.dtype.Size(); n <= len(bytes) {
		return Array{dtype: a.dtype, shape: a.shape, bytes: bytes[:n], err: a.err}
	}
	return a.fail("%v%v does not fit in %d bytes", a.dtype, shape.Of(a.shape...), len(bytes))
}

// A copyLoop is one loop of a strided copy.
type copyLoop struct{ count, dstStep, srcStep int }

func (a Array) copyFrom(src Array) {
	if a.Len() == 0 {
		return
	}
	if src.inFile() && a.IsContiguous() {
		src.mapped.copyTo(a.Bytes())
		return
	}
	a.bytes, src.bytes = a.Bytes(), src.readOnly()
	defer runtime.KeepAlive(src.mapped)
	var room [shape.MaxRank + 2]copyLoop
	loops := room[:0] // innermost first, merged where both sides allow
	for axis, size := range slices.Backward(a.shape) {
		loop := copyLoop{size, a.Stride(axis), src.Stride(axis)}
		if n := len(loops) - 1; n >= 0 && loop.dstStep == loops[n].count*loops[n].dstStep && loop.srcStep == loops[n].count*loops[n].srcStep {
			loops[n].count *= size
		} else if size > 1 {
			loops = append(loops, loop)
		}
	}
	for len(loops) < 2 {
		loops = append(loops, copyLoop{count: 1})
	}
	switch a.dtype.Size() {
	case 1:
		copyNest(a.bytes, src.bytes, a.origin, src.origin, loops)
	case 2:
		copyNest(memory.View[uint16](a.bytes), memory.View[uint16](src.bytes), a.origin, src.origin, loops)
	case 4:
		copyNest(memory.View[uint32](a.bytes), memory.View[uint32](src.bytes), a.origin, src.origin, loops)
	default:
		copyNest(memory.View[uint64](a.bytes), memory.View[uint64](src.bytes), a.origin, src.origin, loops)
	}
}

func copyNest[T Element](dst, src []T, to, from int, loops []copyLoop) {
	inner, outer := loops[0], loops[len(loops)-1]
	switch {
	case len(loops) > 2:
		for i := range outer.count {
			copyNest(dst, src, to+i*outer.dstStep, from+i*outer.srcStep, loops[:len(loops)-1])
		}
	case inner.dstStep == 1 && inner.srcStep == 1:
		for i := range outer.count {
			copy(dst[to+i*outer.dstStep:][:inner.count], src[from+i*outer.srcStep:])
		}
	default:
		const strip = 64 // columns, so that a transpose finds the previous row's lines in cache
		for first := 0; first < inner.count; first += strip {
			for i := range outer.count {
				d, s := to+i*outer.dstStep+first*inner.dstStep, from+i*outer.srcStep+first*inner.srcStep
				for range min(strip, inner.count-first) {
					dst[d] = src[s]
					d, s = d+inner.dstStep, s+inner.srcStep
				}
			}
		}
	}
}
