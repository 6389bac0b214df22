package amd64

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/isel"
)

// shuffle picks lanes of x followed by y. Every shuffle is one of 32-bit lanes.
func (s *selector) shuffle(t ir.Type, x, y value, picks []uint64) value {
	if t.IsWide() {
		return s.permute(x, y, func(lane int) int { return 2*int(picks[lane/2]) + lane%2 })
	}
	return s.permute(x, y, func(lane int) int { return int(picks[lane]) })
}

// A pattern says where each 32-bit lane of a result comes from.
type pattern struct {
	from  [16]int
	lanes int
}

// matches reports whether the pattern is the one that pick describes.
func (p *pattern) matches(pick func(lane int) int) bool {
	for lane, from := range p.from[:p.lanes] {
		if from != pick(lane) {
			return false
		}
	}
	return true
}

// permute returns the vector whose 32-bit lane i is lane pick(i) of x followed by y.
func (s *selector) permute(x, y value, pick func(lane int) int) value {
	n := s.Lanes(ir.I32)
	p, fromY := pattern{lanes: n}, 0
	for lane := range n {
		p.from[lane] = pick(lane)
		fromY += p.from[lane] / n
	}
	if p.from[0] >= n { // exchange the sources, so that the first lane is always x's
		x, y, fromY = y, x, n-fromY
		for lane := range n {
			p.from[lane] ^= n
		}
	}
	if x == y || fromY == 0 {
		return s.permuteOne(x, p)
	}
	if f, imm := s.matchTwo(&p, n); f != nil {
		return s.opImm(f, x, y, imm)
	}
	if s.isa == avx512 {
		return s.permuteTwo(ir.I32, s.indices(&p), x, y)
	}
	ofX, ofY, blend := p, p, 0
	for lane := range n { // lanes that the blend discards stay put, which may save a permutation
		if p.from[lane] < n {
			ofY.from[lane] = lane
		} else {
			ofX.from[lane], blend = lane, blend|1<<lane
		}
	}
	inPlace := func(lane int) int { return lane }
	if gathered, rest, ok := p.inPairs(); ok && !ofX.alone().matches(inPlace) && !ofY.alone().matches(inPlace) {
		return s.permuteOne(s.opImm(vshufps, x, y, gathered), rest)
	}
	return s.opImm(vblendps, s.permuteOne(x, ofX), s.permuteOne(y, ofY), blend)
}

// inPairs splits a pattern that takes at most two places in the blocks of each
// source into the immediate of a vshufps, and a pattern on its result.
func (p *pattern) inPairs() (imm int, rest pattern, ok bool) {
	var places [2][]int
	rest.lanes = p.lanes
	for lane, from := range p.from[:p.lanes] {
		source := from / p.lanes
		if !slices.Contains(places[source], from%4) {
			places[source] = append(places[source], from%4)
		}
		if len(places[source]) > 2 {
			return 0, rest, false
		}
		slot := 2*source + slices.Index(places[source], from%4)
		imm, rest.from[lane] = imm|from%4<<(2*slot), from%p.lanes&^3+slot
	}
	return imm, rest, true
}

// alone forgets which source each lane comes from.
func (p pattern) alone() *pattern {
	for lane := range p.lanes {
		p.from[lane] %= p.lanes
	}
	return &p
}

func (s *selector) permuteOne(x value, of pattern) value {
	p := of.alone()
	switch {
	case p.matches(func(lane int) int { return lane }):
		return x
	case p.matches(func(lane int) int { return lane&^3 + p.from[lane%4]%4 }):
		return s.opImm(vpermilps, x, none, p.selectors(1))
	}
	if f, imm := s.matchTwo(p, 0); f != nil {
		s.Share(x)
		return s.opImm(f, x, x, imm)
	}
	return s.op2(vperm.of(ir.I32), s.indices(p), x)
}

// selectors packs the choice of each of the first four runs of lanes into two bits.
func (p *pattern) selectors(run int) (imm int) {
	for i := range 4 {
		imm |= p.from[i*run] / run % 4 << (2 * i)
	}
	return imm
}

// matchTwo finds an instruction that needs no vector of indices. The second
// source's lanes are numbered from second.
func (s *selector) matchTwo(p *pattern, second int) (*form, int) {
	switch {
	case p.matches(func(lane int) int { return lane&^3 + lane%4/2*second + p.from[lane%4]%4 }):
		return vshufps, p.selectors(1)
	case p.matches(func(lane int) int { return lane&^3 + lane%2*second + lane%4/2 }):
		return vunpcklps, 0
	case p.matches(func(lane int) int { return lane&^3 + lane%2*second + lane%4/2 + 2 }):
		return vunpckhps, 0
	case s.isa == avx2 && p.matches(func(lane int) int { return p.from[lane&^3]&^3 + lane%4 }):
		return vperm2f128, p.from[0]/4 | p.from[4]/4<<4
	case s.isa == avx512 && p.matches(func(lane int) int { return lane/8*second + p.from[lane&^3]&12 + lane%4 }):
		return vshuff32x4, p.selectors(4)
	}
	return nil, 0
}

func (s *selector) indices(p *pattern) value {
	return s.VectorOf(ir.I32, func(lane int) uint64 { return uint64(p.from[lane]) })
}

// permuteTwo picks lanes of x followed by y, on AVX-512.
func (s *selector) permuteTwo(t ir.Type, indices, x, y value) value {
	return s.compute(
		instr{Class: vectorClass, Args: args{indices, x, y}, Tied: 0b011, Memory: 0b100},
		detail{recipe: permuteTwo, form: vpermt2.of(t), wide: t.IsWide()})
}

// lookup reads a table by permuting it if it fits in two vectors, and else by a gather.
func (s *selector) lookup(t ir.Type, indices value, table []uint64) value {
	if n := s.Lanes(t); len(table) <= 2*n {
		return s.permuteBy(t, indices, s.TablePart(t, table, 0), s.TablePart(t, table, n))
	}
	number := s.Table(t, len(table), func(i int) uint64 { return table[i] })
	base := s.Pure(instr{Class: scalarClass}, detail{recipe: tableAddress, imm: number})
	indices = s.WithBits(ir.And, t.Bits(), indices, uint64(len(table)-1))
	return s.gather(&access{address{base: base}, s.WholeGather(t, indices)}, none)
}

// permuteBy picks lanes of x followed by y.
func (s *selector) permuteBy(t ir.Type, indices, x, y value) value {
	if x != y && s.isa == avx512 {
		return s.permuteTwo(t, indices, x, y)
	}
	f, picks := vperm.of(t), indices
	if !s.has(f) { // 64-bit lane i is the 32-bit lanes 2i and 2i+1
		doubled := s.WithBits(ir.Shl, ir.I64, indices, 1)
		f, picks = vperm.of(ir.I32), s.permute(doubled, doubled, func(lane int) int { return lane &^ 1 })
		picks = s.WithBits(ir.Or, ir.I64, picks, 1<<32)
	}
	low := s.op2(f, picks, x)
	if x == y {
		return low
	}
	inHigh := s.WithBits(ir.Shl, t.Bits(), indices, uint64(8*t.LaneSize()-1-isel.Log2(s.Lanes(t))))
	return s.blendBySign(t, inHigh, s.op2(f, picks, y), low)
}
