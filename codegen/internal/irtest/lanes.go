package irtest

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/codegen/internal/ir"
)

// mask returns a mask for type t that is unknown until run time.
func (b *trial) mask(t ir.Type, holds func(lane int) bool) ir.Value {
	return b.Op(ir.NotEqual, b.vector(t.Bits(), func(i int) uint64 { return truth(holds(i)) }), b.Bits(t.Bits(), 0))
}

// number returns the bits of a small integer in type t.
func number(t ir.Type, n int) uint64 {
	if t.IsFloat() {
		return fromFloat(t, float64(n))
	}
	return wrap(t, uint64(n))
}

// counting returns a vector of consecutive numbers that is unknown until run time.
func (b *trial) counting(t ir.Type, start int) ir.Value {
	return b.vector(t, func(i int) uint64 { return number(t, start+i) })
}

func testMasks(t *testing.T, target Target) {
	for typ, other := range map[ir.Type]ir.Type{ir.Mask32: ir.Mask64, ir.Mask64: ir.Mask32} {
		try(t, target, typ.String(), func(b *trial) {
			masks := []ir.Value{b.Bits(typ, 0), b.Bits(typ, 1)}
			for _, period := range []int{1, 2, 3, b.lanes(typ), 99} {
				m := b.mask(typ, func(i int) bool { return (i+1)%period == 0 })
				masks = append(masks, m, b.Not(m))
			}
			for _, x := range masks {
				b.output(b.Typed(ir.Any, ir.Int, x))
				b.output(b.Typed(ir.Convert, other, x))
				for _, y := range masks {
					b.output(b.Op(ir.And, x, y), b.Op(ir.Or, x, y), b.Op(ir.Xor, x, y), b.Select(masks[4], x, y))
				}
			}
			for n := range b.lanes(typ) + 1 {
				b.output(b.Typed(ir.First, typ, b.Int(n)), b.Typed(ir.First, typ, b.param(int64(n))))
			}
		})
	}
}

// testMaskedOps selects the result of each operation, which a target may do in one instruction.
func testMaskedOps(t *testing.T, target Target) {
	for _, typ := range numberTypes {
		ops := arithmeticOn(target.ISA, typ)
		if typ == ir.I32 {
			ops = append(ops, ir.DotBytes)
		}
		for _, op := range ops {
			try(t, target, fmt.Sprint(op, typ), func(b *trial) {
				mask := b.mask(typ, func(i int) bool { return i%3 == 0 })
				for other := range 5 {
					for _, m := range []ir.Value{mask, b.Not(mask)} {
						x, y, z := b.counting(typ, 20), b.counting(typ, 2), b.counting(typ, -9)
						otherwise := []ir.Value{x, y, z, b.Bits(typ, 0), b.Bits(typ, number(typ, 5))}[other]
						b.output(b.Select(m, b.apply(op, x, y, z), otherwise))
						b.output(b.Select(m, otherwise, b.apply(op, y, x, z)))
					}
				}
			})
		}
	}
}

func testShuffles(t *testing.T, target Target) {
	if !target.ISA.Shuffles {
		t.Skip("the target has no shuffles")
	}
	try(t, target, "PickBytes", func(b *trial) {
		x := b.vector(ir.I32, func(i int) uint64 { return 0x03020100 + 0x04040404*uint64(i) })
		b.output(b.PickBytes(x, func(lane, at int) int { return []int{(5*lane + 3*at) % 16, ir.NoByte}[(lane+at)%3/2] }))
	})
	random := rand.New(rand.NewPCG(3, 4))
	for _, typ := range numberTypes {
		try(t, target, typ.String(), func(b *trial) {
			n, block := b.lanes(typ), 16/natural(typ).Size()
			x, y := b.counting(typ, 0), b.counting(typ, n)
			for range 40 {
				r, swap := random.Perm(2*n), random.IntN(2)*n
				for _, pick := range []func(lane int) int{
					func(i int) int { return i },
					func(i int) int { return r[i] },
					func(i int) int { return r[i] % n },
					func(i int) int { return i + r[i]%2*n },
					func(i int) int { return i - i%block + r[i%block]%block },
					func(i int) int { return i - i%block + r[i%block]%block + i%block/(block/2)*n },
					func(i int) int { return i - i%block + i%2*n + i%block/2 + r[0]%2*block/2 },
					func(i int) int { return r[i/block]/block*block + i%block },
					func(i int) int { return r[i/block]%n/block*block + i%block + i/(n/2)*n },
				} {
					swapped := func(i int) int { return pick(i) ^ swap }
					b.output(b.Shuffle(x, y, swapped), b.Shuffle(x, x, swapped))
				}
			}
		})
	}
}

func testCompress(t *testing.T, target Target) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, typ := range numberTypes {
		try(t, target, typ.String(), func(b *trial) {
			masks := []ir.Value{b.Bits(typ.Mask(), 0), b.Bits(typ.Mask(), 1)}
			for range 24 {
				pattern := random.Uint64()
				mask := b.mask(typ, func(i int) bool { return pattern>>i&1 == 1 })
				masks = append(masks, mask, b.Not(mask))
			}
			for _, mask := range masks {
				b.output(b.Typed(ir.CountLanes, ir.Int, mask))
				b.output(b.Typed(ir.Compress, typ, mask, b.counting(typ, 3)), b.Typed(ir.Compress, typ, mask, b.Bits(typ, number(typ, 7))))
			}
		})
	}
}

func testLookups(t *testing.T, target Target) {
	for _, typ := range numberTypes {
		for length := 1; length <= 256; length *= 2 {
			try(t, target, fmt.Sprint(typ, length), func(b *trial) {
				table, indices := make([]uint64, length), edges(typ.Bits())
				for i := range table {
					table[i], indices = number(typ, 100-3*i), append(indices, uint64(i))
				}
				b.over(typ.Bits(), indices, func(x ir.Value) ir.Value { return b.Table(ir.Lookup, typ, table, x) })
				if target.ISA.TableVectors > 0 && length == 2*typ.Lanes(target.ISA) {
					low := b.counting(typ, 3)
					for _, high := range []ir.Value{low, b.counting(typ, 100)} {
						b.over(typ.Bits(), indices, func(x ir.Value) ir.Value { return b.Typed(ir.Permute, typ, x, low, high) })
					}
				}
			})
		}
	}
}

func testTranspose(t *testing.T, target Target) {
	if !target.ISA.Shuffles {
		t.Skip("the target has no shuffles")
	}
	for _, typ := range numberTypes {
		b := newTrial(t, target)
		n := b.lanes(typ)
		var rows []ir.Value
		for row := range n {
			rows = append(rows, b.counting(typ, row*n))
		}
		out := b.output(b.Transpose(rows)...)
		b.check()
		for i, got := range out.elements() {
			require.Equal(t, number(typ, i%n*n+i/n), got, "%s, row %d, lane %d", typ, i/n, i%n)
		}
	}
}

func testFold(t *testing.T, target Target) {
	for _, typ := range numberTypes {
		for n := 1; n <= typ.Lanes(target.ISA); n *= 2 {
			for op, want := range map[ir.Op]int{ir.Add: n*(n-1)/2 - 3*n, ir.Min: -3, ir.Max: n - 4} {
				b := newTrial(t, target)
				out := b.output(b.Fold(op, b.counting(typ, -3), n))
				b.run(b.Finish())
				for _, got := range out.elements()[:n] {
					require.Equal(t, number(typ, want), got, "%s of %d lanes of %s", op, n, typ)
				}
			}
		}
	}
}
