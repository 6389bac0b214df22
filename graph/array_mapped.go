package graph

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/weft-tensor/weft/internal/memory"
)

// A Mapping is a file's read-only memory, which stays mapped while the Mapping is reachable.
type Mapping interface {
	// Evict lets the system take back the pages under part, which stay readable.
	Evict(part []byte)
}

// FromMapping is FromBytes for bytes of m, which need not be aligned. The array keeps m
// alive. It moves to Go's heap, once, if Data, Bytes or CopyFrom needs its memory,
// so no slice outlives the mapping and nothing writes to it. Compiling does not move it.
func FromMapping(m Mapping, dtype DType, bytes []byte, sizes ...int) Array {
	a := FromBytes(dtype, bytes, sizes...)
	a.bytes = nil
	if a.Len() > 0 {
		a.mapped = &mappedElements{mapping: m, bytes: bytes}
		if !loadsUnaligned && memory.Address(bytes)%uintptr(dtype.Size()) != 0 {
			a.mapped.move()
		}
	}
	runtime.KeepAlive(m)
	return a
}

const loadsUnaligned = runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64" || runtime.GOARCH == "386"

// mappedElements is shared by all copies of an Array, so that they move together.
type mappedElements struct {
	mapping Mapping
	bytes   []byte
	once    sync.Once
	moved   atomic.Pointer[[]byte]
}

// move returns the elements' place on the heap.
func (m *mappedElements) move() []byte {
	m.once.Do(func() {
		own := alignedBytes(len(m.bytes))
		m.copyTo(own)
		m.moved.Store(&own)
	})
	return *m.moved.Load()
}

// copyTo evicts as it goes, so that a large array is never in memory twice.
func (m *mappedElements) copyTo(dst []byte) {
	const piece = 4 << 20
	for start := 0; start < len(m.bytes); start += piece {
		part := m.bytes[start:min(start+piece, len(m.bytes))]
		copy(dst[start:], part)
		m.mapping.Evict(part)
	}
}

// inFile reports whether a's elements are still those of a mapping.
func (a Array) inFile() bool { return a.mapped != nil && a.mapped.moved.Load() == nil }

// readOnly is Bytes without the move. The caller keeps a.mapped alive while it reads.
func (a Array) readOnly() []byte {
	if a.inFile() {
		return a.mapped.bytes
	}
	return a.Bytes()
}

// Borrow returns what Bytes would, for reading only and until done is called. An array
// over a file is read where it lies, perhaps unaligned, and done evicts its pages.
func (a Array) Borrow() (bytes []byte, done func()) {
	if m := a.mapped; a.inFile() {
		return m.bytes, func() { m.mapping.Evict(m.bytes) }
	}
	bytes = a.Bytes()
	return bytes, func() { runtime.KeepAlive(bytes) }
}
