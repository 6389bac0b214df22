// Package isel is the part of instruction selection that no instruction set
// changes: the walk over the IR, regions and their counters, hoisting, constants,
// and the operations that can be written in others.
//
// A target embeds a Selector, and adds its own instructions as the walk asks for
// them. It never deletes one that it has folded into another, because the
// allocator drops whatever is unused.
package isel

import (
	"math/bits"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

type (
	value = regalloc.Value
	instr = regalloc.Instr
	args  = [regalloc.MaxArgs]value
)

// A Program is a function in a target's instructions, on virtual registers. D is
// what the target's emitter must know about one of them.
type Program[D any] struct {
	regalloc.Func
	Details []D    // parallel to Instrs
	Facts   []Fact // likewise
	Tables  [][]byte

	controls []Control // parallel to Regions
}

// A Fact is what the Selector knows about an instruction.
type Fact struct {
	Constant
	Shared bool  // more than one IR instruction uses it
	depth  int16 // how many regions enclose it
	epoch  int32 // the state of memory that it reads
}

// A Selector translates an IR function to a Program.
type Selector[D any] struct {
	Program[D]
	Source *ir.Func
	Values []value // what each IR value has become
	Uses   []int32 // of each IR value

	target       Target
	scopes       []scope
	epoch        int32 // advances at each store and at each edge of a region
	constants    map[Constant]value
	tableNumbers map[string]int64
}

// Select fills s, which is empty, with the translation of f.
func (s *Selector[D]) Select(f *ir.Func, target Target) {
	n := len(f.Instrs)
	room := n + n/4 + 16
	s.Source, s.Values, s.Uses = f, make([]value, n), make([]int32, n)
	s.Instrs, s.Details, s.Facts = make([]instr, 1, room), make([]D, 1, room), make([]Fact, 1, room)
	s.target, s.scopes = target, make([]scope, 1, 8)
	s.constants, s.tableNumbers = map[Constant]value{}, map[string]int64{}
	s.countUses(f.Body)
	s.selectBody(f.Body)
	s.Body = s.scopes[0].body
}

func (s *Selector[D]) countUses(body []ir.Value) {
	for _, v := range body {
		in := &s.Source.Instrs[v]
		for _, arg := range in.Args {
			s.Uses[arg]++
		}
		if in.Op.HasRegion() {
			region := &s.Source.Regions[in.Imm]
			for _, c := range region.Carried {
				s.Uses[c.Init]++
				s.Uses[c.Next]++
			}
			s.countUses(region.Body)
		}
	}
}

func (s *Selector[D]) selectBody(body []ir.Value) {
	for _, v := range body {
		switch in := &s.Source.Instrs[v]; {
		case in.Op == ir.Loop:
			s.selectLoop(in)
		case in.Op == ir.If:
			s.selectIf(in)
		case in.Op.HasEffect():
			s.target.Write(in)
		default:
			s.Values[v] = s.selectValue(in)
			if s.Uses[v] > 1 {
				s.Share(s.Values[v])
			}
		}
	}
}

func (s *Selector[D]) typeOf(v ir.Value) ir.Type { return s.Source.Instrs[v].Type }

// Lanes returns the number of lanes in a vector of type t.
func (s *Selector[D]) Lanes(t ir.Type) int { return s.target.VectorSize / t.LaneSize() }

// Rank returns the place of t's lanes in the order 32, 64, 8 and 16 bits, in which targets list an instruction's forms.
func Rank(t ir.Type) int { return [...]int{4: 0, 8: 1, 1: 2, 2: 3}[t.LaneSize()] }

// SignBit returns the top bit of a lane of type t.
func SignBit(t ir.Type) uint64 { return 1 << (8*t.LaneSize() - 1) }

// IsPowerOfTwo reports whether n is one.
func IsPowerOfTwo(n int64) bool { return n > 0 && n&(n-1) == 0 }

// Log2 returns the binary logarithm of a positive n, rounded down.
func Log2[T int | int64](n T) T { return T(bits.Len64(uint64(n)) - 1) }
