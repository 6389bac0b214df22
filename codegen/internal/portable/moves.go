package portable

import (
	"math/bits"
	"unsafe"

	"github.com/weft-tensor/weft/codegen/internal/ir"
)

// This file has the kernels that move lanes without computing on them, and
// those on Ints and masks.

func moveCell(s *step, f frame) { f.set(s.dst, f.cell(s.a).word, f.lanes(s.a)) }

func moveVector[T unsigned](s *step, f frame) {
	from := f.vector(s.a)
	copyLanes[T](f.define(s.dst, f.lanes(s.a)), from)
}

// copyLanes copies a whole vector, which is shorter if its lanes are narrow.
func copyLanes[T unsigned](to, from unsafe.Pointer) {
	if unsafe.Sizeof(T(0)) < 4 {
		*(*[maxLanes]T)(to) = *(*[maxLanes]T)(from)
	} else {
		*(*[vectorBytes]byte)(to) = *(*[vectorBytes]byte)(from)
	}
}

// spread writes out every lane of a uniform vector.
func spread[T unsigned](s *step, f frame) {
	fill(f.define(s.dst, int(s.lanes)), int(s.lanes), *scalar[T](f, s.a))
}

func fill[T unsigned](p unsafe.Pointer, n int, x T) {
	for i := 0; i < n; i += blockLanes {
		dst := block[T](p, i)
		dst[0], dst[1], dst[2], dst[3], dst[4], dst[5], dst[6], dst[7] = x, x, x, x, x, x, x, x
	}
}

func splat[T unsigned](s *step, f frame) { *scalar[T](f, s.dst) = T(f.int(s.a)) }

// lookup reads the table b, whose last index is imm.
func lookup[T unsigned](s *step, f frame) {
	table, last := f.vector(s.b), T(s.imm)
	if s.uniform&1 != 0 {
		*scalar[T](f, s.dst) = *element[T](table, int(*scalar[T](f, s.a)&last))
		return
	}
	indices, n := f.vector(s.a), f.lanes(s.a)
	dst := f.define(s.dst, n)
	for i := 0; i < n; i += blockLanes {
		dst, index := block[T](dst, i), block[T](indices, i)
		for k := 0; k < blockLanes; k += 4 {
			dst[k] = *element[T](table, int(index[k]&last))
			dst[k+1] = *element[T](table, int(index[k+1]&last))
			dst[k+2] = *element[T](table, int(index[k+2]&last))
			dst[k+3] = *element[T](table, int(index[k+3]&last))
		}
	}
}

// A source is an operand that may be uniform.
type source struct {
	from  unsafe.Pointer
	index int // and-ed with a lane's number: 0 for a uniform vector, else -1
	lanes int
}

func (f frame) lanesOf(o operand, uniform bool) source {
	if uniform {
		return source{unsafe.Pointer(f.cell(o)), 0, maxLanes}
	}
	return source{f.vector(o), -1, f.lanes(o)}
}

// selectLanes copies the side that most lanes take, and then patches the others.
func selectLanes[T unsigned](s *step, f frame) {
	rare, usual := f.lanesOf(s.b, s.uniform&2 != 0), f.lanesOf(s.c, s.uniform&4 != 0)
	n := min(f.lanes(s.a), max(rare.lanes, usual.lanes), int(s.lanes))
	patches := f.cell(s.a).word & lowBits(n)
	dst := f.define(s.dst, n)
	if rare.from == dst || usual.from != dst && 2*bits.OnesCount64(patches) > n {
		rare, usual, patches = usual, rare, patches^lowBits(n)
	}
	if usual.index == 0 {
		fill(dst, n, *(*T)(usual.from))
	} else if usual.from != dst {
		copyLanes[T](dst, usual.from)
	}
	for ; patches != 0; patches &= patches - 1 {
		i := bits.TrailingZeros64(patches)
		*element[T](dst, i) = *element[T](rare.from, i&rare.index)
	}
}

func selectUniform[T unsigned](s *step, f frame) {
	from := s.c
	if f.int(s.a)&1 != 0 {
		from = s.b
	}
	*scalar[T](f, s.dst) = *scalar[T](f, from)
}

// compress only moves lanes down, so its result may take its operand's place.
func compress[T unsigned](s *step, f frame) {
	from, mask := f.vector(s.b), f.cell(s.a).word&lowBits(min(f.lanes(s.a), int(s.lanes)))
	dst := f.define(s.dst, int(s.lanes))
	for i := 0; mask != 0; i, mask = i+1, mask&(mask-1) {
		*element[T](dst, i) = *element[T](from, bits.TrailingZeros64(mask))
	}
}

func intKernel(op ir.Op) kernel {
	return func(s *step, f frame) { f.setInt(s.dst, ir.EvalInt(op, f.int(s.a), f.int(s.b))) }
}

// One operand can decide a lane of And or Or, so their results are defined as
// far as either operand is.

func andMasks(s *step, f frame) {
	f.set(s.dst, f.cell(s.a).word&f.cell(s.b).word, max(f.lanes(s.a), f.lanes(s.b)))
}

func orMasks(s *step, f frame) {
	f.set(s.dst, f.cell(s.a).word|f.cell(s.b).word, max(f.lanes(s.a), f.lanes(s.b)))
}

func xorMasks(s *step, f frame) {
	f.set(s.dst, f.cell(s.a).word^f.cell(s.b).word, min(f.lanes(s.a), f.lanes(s.b)))
}

func convertMask(s *step, f frame) { f.set(s.dst, f.cell(s.a).word, min(f.lanes(s.a), maxLanes/2)) }

func firstLanes(s *step, f frame) { f.set(s.dst, lowBits(int(f.int(s.a))), int(s.lanes)) }

func anyLane(s *step, f frame) {
	f.cell(s.dst).word = bit(f.cell(s.a).word&lowBits(f.lanes(s.a)) != 0)
}

// countLanes counts among the first imm lanes.
func countLanes(s *step, f frame) {
	f.setInt(s.dst, int64(bits.OnesCount64(f.cell(s.a).word&lowBits(min(f.lanes(s.a), int(s.imm))))))
}
