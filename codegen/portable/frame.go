package portable

import "unsafe"

const (
	maxLanes    = 64 // so that a mask is one word
	blockLanes  = 8  // kernels work in whole blocks, so up to 7 undefined lanes come along
	vectorBytes = 4 * maxLanes
	cellBytes   = 16
)

// A frame is the working memory of one call.
type frame struct{ base unsafe.Pointer }

// A register is the offset of a cell in the frame. If it can hold a vector,
// room for the lanes follows the cell.
type register int32

const noRegister register = -1

// A cell holds an Int, the bits of a mask, the one lane of a uniform vector or
// the address of any other vector's lanes. A whole vector can be read at that
// address, however few of its lanes are defined.
type cell struct {
	word  uint64
	lanes int32 // of a mask or a vector that is not uniform: the rest are undefined
	table bool  // word is the address of a constant table
}

// A form tells which operands of a step are uniform: bit 0 for a, and so on.
type form uint8

// folded asks a kernel for its operation over a's first imm lanes. It may overwrite b.
const folded form = 1 << 7

func (f frame) cell(r register) *cell      { return (*cell)(unsafe.Add(f.base, r)) }
func (f frame) int(r register) int64       { return int64(f.cell(r).word) }
func (f frame) setInt(r register, n int64) { f.cell(r).word = uint64(n) }
func (f frame) lanes(r register) int       { return int(f.cell(r).lanes) }

// vector returns the address of r's lanes.
func (f frame) vector(r register) unsafe.Pointer { return pointer(f.int(r)) }

// define makes r a vector of n lanes, and returns where to write them. Since r
// may be an operand too, a kernel calls it after it has looked its operands up.
func (f frame) define(r register, n int) unsafe.Pointer {
	own := unsafe.Add(f.base, r+cellBytes)
	f.set(r, uint64(uintptr(own)), n)
	return own
}

func (f frame) set(r register, word uint64, lanes int) {
	c := f.cell(r)
	c.word, c.lanes = word, int32(lanes)
}

// scalar returns the lane of a uniform vector.
func scalar[T any](f frame, r register) *T { return (*T)(unsafe.Add(f.base, r)) }

func element[T any](p unsafe.Pointer, i int) *T {
	return (*T)(unsafe.Add(p, uintptr(i)*unsafe.Sizeof(*new(T))))
}

// block returns the lanes from i on.
func block[T any](p unsafe.Pointer, i int) *[blockLanes]T {
	return (*[blockLanes]T)(unsafe.Add(p, uintptr(i)*unsafe.Sizeof(*new(T))))
}

// pointer turns an address back into a pointer. That is sound because what it
// points to is kept alive elsewhere, and is not on a stack, which could move.
func pointer(address int64) unsafe.Pointer {
	word := uintptr(address)
	return *(*unsafe.Pointer)(unsafe.Pointer(&word))
}

// lowBits returns a mask of the first n lanes.
func lowBits(n int) uint64 { return 1<<uint(n) - 1 }
