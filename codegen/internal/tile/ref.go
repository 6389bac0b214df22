package tile

import (
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/shape"
)

// A Ref is a load or the store of a stage, with what tiles need to know of it.
type Ref struct {
	Buffer  *kernel.Buffer
	Index   shape.Index
	Load    *kernel.Expr // nil for the store
	Offset  shape.Dim
	Bytes   shape.Dim    // of the buffer
	Reach   shape.VarSet // the variables that move it
	Indexed shape.VarSet // those that do so through an index that is read from memory
	Entries int          // of the table that such an index looks in, if it is one

	strides *[]knownStride // of Offset, since a search asks for each many times
}

type knownStride struct {
	loop, stride shape.Dim
	block        int
	linear       bool
}

// Refer describes an access of a stage.
func Refer(s *kernel.Stage, a kernel.Access, load *kernel.Expr) Ref {
	offset := a.Offset()
	return Ref{a.Buffer, a.Index, load, offset, a.Buffer.Bytes(), s.Reach(offset.Vars()), s.Reach(offset.Vars() & kernel.PickVars), tableEntries(s, load, offset), new([]knownStride)}
}

// Refs returns a stage's store, then every load.
func Refs(s *kernel.Stage) []Ref {
	refs := []Ref{Refer(s, s.Store, nil)}
	for _, load := range s.Loads() {
		refs = append(refs, Refer(s, load.Access, load))
	}
	return refs
}

// Access returns the element that r names.
func (r *Ref) Access() kernel.Access { return kernel.Access{Buffer: r.Buffer, Index: r.Index} }

// StrideWithin returns the package's StrideWithin of r's offset, and remembers it.
func (r *Ref) StrideWithin(v shape.Dim, block int) (shape.Dim, bool) {
	for _, known := range *r.strides {
		if known.loop == v && (known.block == block || known.block == 1 && known.linear) {
			return known.stride, known.linear
		}
	}
	stride, linear := r.Offset.Stride(v)
	if linear {
		block = 1
	} else {
		stride, linear = StrideWithin(r.Offset, v, block)
	}
	*r.strides = append(*r.strides, knownStride{v, stride, block, linear})
	return stride, linear
}

// Stride returns how far r moves with each iteration in a direction, inside one tile.
func (r *Ref) Stride(t *Tile, d Direction) shape.Dim {
	if !t.Along(d, r.Reach) {
		return shape.Dim{}
	}
	stride, _ := r.StrideWithin(t.Loop(d), t.Unit(t.Loop(d)))
	return stride
}

// Guards returns the predicates under which r is read.
func (r *Ref) Guards() []shape.Dim {
	if r.Load == nil {
		return nil
	}
	return r.Load.Guards
}

// Moves reports whether r changes along any of the loops.
func (r *Ref) Moves(loops ...shape.Dim) bool { return r.Reach&Vars(loops...) != 0 }

// Size returns the bytes of one element.
func (r *Ref) Size() int { return r.Buffer.DType.Size() }

// A Pattern is the way that the lanes of a vector lie in memory.
type Pattern uint8

// The patterns.
const (
	Uniform     Pattern = iota // all on one element
	Consecutive                // side by side
	Stretched                  // one or the other, as the sizes decide
	Shuffled                   // so close that whole loads and shuffles pick them out
	Transposed                 // apart, but another direction of the tile is consecutive
	Interleaved                // stored so that the tile's few rows fill the gaps between the lanes
	Tabled                     // anywhere in one table, which is read by words, and in registers if it is short
	Scattered
)

const (
	longestShuffle = 8 // the stride up to which lanes are picked out of whole loads
	cheapShuffle   = 5 // and up to which that takes fewer instructions than a transposition, as it always does for bytes
)

// Pattern classifies a reference. For a Transposed or Interleaved one it also gives the consecutive direction.
func (t *Tile) Pattern(isa *machine.ISA, r *Ref) (Pattern, Direction) {
	stride := r.Stride(t, Vectors)
	switch {
	case !t.Along(Vectors, r.Reach):
		return Uniform, Untiled
	case t.Along(Vectors, r.Indexed) && t.isTabled(isa, r):
		return Tabled, Untiled
	case t.Along(Vectors, r.Indexed):
		return Scattered, Untiled
	case stride.Is(1):
		return Consecutive, Untiled
	case r.Load != nil && len(r.Guards()) == 0 && isZeroOrOne(stride):
		return Stretched, Untiled
	case !isa.Shuffles:
		return Scattered, Untiled
	}
	short, constant := stride.Int()
	full := isa.LanesOf(r.Size()) == t.Lanes
	near := constant && full && r.Load != nil && (short == -1 || short < 0 && -short*r.Size() <= 4 || short > 1 && short <= longestShuffle)
	if r.Load == nil && constant && (full || t.Narrow == 0 && t.Lanes >= 4) && t.interleaves(r, short) {
		return Interleaved, Rows
	}
	if len(r.Guards()) == 0 && (!near || short > cheapShuffle && r.Size() > 1) {
		for _, d := range Directions[Rows:] {
			if t.Count(d) > 1 && !t.Along(d, r.Indexed) && r.Stride(t, d).Is(1) {
				return Transposed, d
			}
		}
	}
	if near {
		return Shuffled, Untiled
	}
	return Scattered, Untiled
}

func isZeroOrOne(stride shape.Dim) bool {
	low, high := stride.Range()
	return low == 0 && high == 1
}

// interleaves reports whether the tile's rows are a whole loop that exactly fills the gaps between a store's lanes.
func (t *Tile) interleaves(store *Ref, gap int) bool {
	return gap == t.Count(Rows) && (gap == 2 || gap*store.Size() == 4 || gap%2 == 1 && gap < t.Lanes) && t.Loop(Rows).Extent().Is(gap) &&
		store.Stride(t, Rows).Is(1) && store.Indexed == 0
}

// SharesLines reports whether the lanes of a reference lie apart, and the tile's rows fall in the same cache lines.
func (t *Tile) SharesLines(isa *machine.ISA, r *Ref) bool {
	p, _ := t.Pattern(isa, r)
	return p == Scattered && t.Count(Rows) > 1 && r.Stride(t, Rows).Is(1)
}
