package ir

import "slices"

// Shuffle returns the vector whose lane i is lane pick(i) of x followed by y.
func (b *Builder) Shuffle(x, y Value, pick func(lane int) int) Value {
	return b.Table(Shuffle, b.Type(x), b.tabulate(b.Type(x), pick), x, y)
}

// Steps returns the integer vector 0, step, 2*step and so on.
func (b *Builder) Steps(t Type, step int) Value {
	return b.Table(Vector, t, b.tabulate(t, func(lane int) int { return lane * step }))
}

func (b *Builder) tabulate(t Type, at func(lane int) int) []uint64 {
	table := make([]uint64, b.Machine.LanesOf(t))
	for lane := range table {
		table[lane] = uint64(at(lane))
		if !t.IsWide() {
			table[lane] = uint64(uint32(table[lane]))
		}
	}
	return table
}

// Fold combines the first lanes of v, a power of two, with op, and leaves the
// result in each of them.
func (b *Builder) Fold(op Op, v Value, lanes int) Value {
	if !b.Machine.Shuffles {
		return b.Emit(Instr{Op: Fold, Type: b.Type(v), Args: [4]Value{v, b.Int(lanes)}, Imm: int64(op)})
	}
	for distance := lanes / 2; distance > 0; distance /= 2 {
		v = b.Op(op, v, b.Shuffle(v, v, func(lane int) int { return lane ^ distance }))
	}
	return v
}

// Transpose exchanges rows and lanes of a square of vectors. It first works
// within 128-bit blocks and then moves whole blocks, because those are the
// shuffles that instruction sets make cheap.
func (b *Builder) Transpose(rows []Value) []Value {
	n := len(rows)
	block := 4
	if b.Type(rows[0]).IsWide() {
		block = 2
	}
	rows = slices.Clone(rows)
	round := func(distance int, pick func(lane, half int) int) {
		for i := range rows {
			if i&distance == 0 {
				x, y := rows[i], rows[i+distance]
				rows[i] = b.Shuffle(x, y, func(lane int) int { return pick(lane, 0) })
				rows[i+distance] = b.Shuffle(x, y, func(lane int) int { return pick(lane, 1) })
			}
		}
	}
	for run := 1; run < block; run *= 2 {
		round(run, func(lane, half int) int { // interleave runs from one half of each block
			at := lane % block
			return at/run%2*n + lane - at + half*block/2 + at/(2*run)*run + at%run
		})
	}
	for distance := block; distance < n; distance *= 2 {
		round(distance, func(lane, half int) int { // the even or the odd blocks
			return (lane/block*2+half)*block + lane%block
		})
	}
	if block == 4 { // the two interleavings leave the middle rows of each block exchanged
		for i := 0; i < n; i += block {
			rows[i+1], rows[i+2] = rows[i+2], rows[i+1]
		}
	}
	return rows
}
