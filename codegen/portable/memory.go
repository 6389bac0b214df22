package portable

import (
	"math/bits"
	"unsafe"
)

// These kernels move elements as they are, and a step of its own widens or
// narrows them. Their operands are those of the IR, with none left out.

type raw interface {
	uint8 | uint16 | uint32 | uint64
}

// An access is the kernels for one size of element. Those that take indices
// come in a pair, for I32 and for I64.
type access struct {
	load, borrow, loadOne, store kernel
	gather, scatter              [2]kernel
}

var accessBySize = map[int]access{1: accessTo[uint8](), 2: accessTo[uint16](), 4: accessTo[uint32](), 8: accessTo[uint64]()}

func accessTo[T raw]() access {
	return access{
		load[T], borrow[T], loadOne[T], store[T],
		[2]kernel{gather[T, int32], gather[T, int64]},
		[2]kernel{scatter[T, int32], scatter[T, int64]},
	}
}

// at finds an element by integer arithmetic, because under a mask the address
// itself may lie outside the buffer, where no Go pointer may point.
func at[T raw](address, index int64) *T {
	return (*T)(pointer(address + index*int64(unsafe.Sizeof(T(0)))))
}

// borrow is load for a vector that is dead before memory next changes.
func borrow[T raw](s *step, f frame) {
	if n := int(s.lanes); f.int(s.b) == int64(n) && f.cell(s.c).word&lowBits(n) == lowBits(n) {
		f.set(s.dst, uint64(f.int(s.a)+s.imm), n)
		return
	}
	load[T](s, f)
}

// load zeroes the undefined lanes that kernels will compute on, since leftover
// bits may be subnormal numbers, which are slow.
func load[T raw](s *step, f frame) {
	address, n := f.int(s.a)+s.imm, int(f.int(s.b))
	mask := f.cell(s.c).word & lowBits(n)
	dst := f.define(s.dst, n)
	if mask == lowBits(n) && n > 0 {
		*block[T](dst, (n-1)&-blockLanes) = [blockLanes]T{}
		copy(unsafe.Slice((*T)(dst), n), unsafe.Slice(at[T](address, 0), n))
		return
	}
	*(*[vectorBytes]byte)(dst) = [vectorBytes]byte{}
	for mask != 0 {
		start := bits.TrailingZeros64(mask)
		run := bits.TrailingZeros64(^(mask >> start))
		copy(unsafe.Slice(element[T](dst, start), run), unsafe.Slice(at[T](address, int64(start)), run))
		mask &^= lowBits(start + run)
	}
}

func loadOne[T raw](s *step, f frame) { *scalar[T](f, s.dst) = *at[T](f.int(s.a)+s.imm, 0) }

func loadInt[T signed](s *step, f frame) { f.setInt(s.dst, int64(*(*T)(pointer(f.int(s.a) + s.imm)))) }

func gather[T raw, I signed](s *step, f frame) {
	address, n := f.int(s.a)+s.imm, int(f.int(s.b))
	mask, indices := f.cell(s.c).word, f.vector(s.d)
	dst := f.define(s.dst, n)
	for i := range n {
		var x T
		if mask&1 != 0 {
			x = *at[T](address, int64(*element[I](indices, i)))
		}
		*element[T](dst, i) = x
		mask >>= 1
	}
	for i := n; i%blockLanes != 0; i++ {
		*element[T](dst, i) = 0
	}
}

func store[T raw](s *step, f frame) {
	n := int(f.int(s.b))
	copy(unsafe.Slice(at[T](f.int(s.a)+s.imm, 0), n), unsafe.Slice((*T)(f.vector(s.c)), n))
}

func scatter[T raw, I signed](s *step, f frame) {
	address, values, indices := f.int(s.a)+s.imm, f.vector(s.c), f.vector(s.d)
	for i := range int(f.int(s.b)) {
		*at[T](address, int64(*element[I](indices, i))) = *element[T](values, i)
	}
}
