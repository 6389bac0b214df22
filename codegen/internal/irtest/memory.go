package irtest

import (
	"fmt"
	"testing"

	"github.com/weft-tensor/weft/codegen/internal/ir"
)

// A layout is a type with a format in which it can lie in memory.
type layout struct {
	t      ir.Type
	format ir.Storage
}

var layouts = []layout{
	{ir.I32, ir.Bits32}, {ir.F32, ir.Bits32}, {ir.I64, ir.Bits64}, {ir.F64, ir.Bits64},
	{ir.I32, ir.Int8}, {ir.I32, ir.Uint8}, {ir.I32, ir.Int16}, {ir.I32, ir.Uint16}, {ir.F32, ir.Float16}, {ir.F32, ir.BFloat16},
}

func scrambled(i int) uint64 { return uint64(i+1) * 0x9e3779b97f4a7c15 >> 3 * 0xbf58476d1ce4e5b9 }

// access adds a memory instruction. One that writes has no type.
func (b *trial) access(op ir.Op, l layout, offset int64, args ...ir.Value) ir.Value {
	in := ir.Instr{Op: op, Storage: l.format, Imm: offset}
	if copy(in.Args[:], args); !op.HasEffect() {
		in.Type = l.t
	}
	return b.Emit(in)
}

// counts returns every way to say that n of t's lanes take part.
func (b *trial) counts(t ir.Type, n int) []ir.Value {
	counts := []ir.Value{b.Int(n), b.param(int64(n))}
	if n == b.lanes(t) {
		counts = append(counts, ir.None)
	}
	return counts
}

// backwards returns the indices -1, -2 and so on in the active lanes, and wild ones in the others.
func (b *trial) backwards(t ir.Type, active func(lane int) bool) ir.Value {
	return b.vector(t, func(i int) uint64 {
		if active(i) {
			return number(t, -1-i)
		}
		return uint64(1<<30 + i)
	})
}

// eachCount builds a function for every layout and number of lanes.
func eachCount(t *testing.T, target Target, build func(b *trial, l layout, n int)) {
	for _, l := range layouts {
		try(t, target, fmt.Sprint(l), func(b *trial) {
			for n := 1; n <= b.lanes(l.t); n++ {
				if n <= 17 || n >= b.lanes(l.t)-1 || n&(n-1) == 0 {
					build(b, l, n)
				}
			}
		})
	}
}

func testLoads(t *testing.T, target Target) {
	eachCount(t, target, func(b *trial, l layout, n int) {
		in := b.input(l.t, l.format, n, scrambled)
		end := int64(len(in.memory))
		read := func(count, mask ir.Value, active func(int) bool) {
			loaded := b.access(ir.Load, l, 0, in.pointer, count, mask)
			if b.output(loaded); mask != ir.None {
				b.output(b.Select(mask, loaded, b.Bits(l.t, 0)))
			}
			for _, indexType := range []ir.Type{ir.I32, ir.I64} {
				if n <= b.lanes(indexType) && (count != ir.None || b.lanes(l.t) <= b.lanes(indexType)) {
					b.output(b.access(ir.Gather, l, end, in.pointer, count, mask, b.backwards(indexType, active)))
				}
			}
		}
		below := func(i int) bool { return i < n }
		some := func(i int) bool { return i%3 != 1 }
		both := func(i int) bool { return below(i) && some(i) }
		for _, count := range b.counts(l.t, n) {
			read(count, ir.None, below)
			read(count, b.mask(l.t, some), both)
		}
		read(ir.None, b.mask(l.t, both), both)
		b.output(b.access(ir.Load, l, end, in.pointer, ir.None, b.mask(l.t, func(int) bool { return false })))

		last := end - int64(l.format.Size())
		b.output(b.access(ir.LoadSplat, l, last, in.pointer))
		if l.format == natural(l.t) {
			b.output(b.access(ir.LoadInt, layout{ir.Int, l.format}, last, in.pointer))
		}
	})
}

func testStores(t *testing.T, target Target) {
	eachCount(t, target, func(b *trial, l layout, n int) {
		values := edges(l.t)
		v := b.vector(l.t, func(i int) uint64 { return values[(n*(n-1)/2+i)%len(values)] })
		size := int64(l.format.Size())
		for _, count := range b.counts(l.t, n) {
			b.access(ir.Store, l, size, b.allocate(l.t, l.format, 1+n).pointer, count, v)
			b.access(ir.Stream, l, size, b.allocate(l.t, l.format, 1+n).pointer, count, v)
			b.access(ir.Stream, l, 0, b.allocate(l.t, l.format, 1+n).pointer, count, v) // one of the two is not aligned
			for _, indexType := range []ir.Type{ir.I32, ir.I64} {
				if n <= b.lanes(indexType) {
					indices := b.backwards(indexType, func(i int) bool { return i < n })
					b.access(ir.Scatter, l, int64(1+n)*size, b.allocate(l.t, l.format, 1+n).pointer, count, v, indices)
				}
			}
		}
	})
}

func testAddresses(t *testing.T, target Target) {
	l := layout{ir.I32, ir.Bits32}
	for _, offset := range []int64{0, 1, -4, 127, 128, 508, 512, 4064, 4096, 8128, 8192, -8192, -8256, 1<<31 - 4, 1 << 31, -1 << 31, -1<<31 - 1, 1 << 40} {
		try(t, target, fmt.Sprint(offset), func(b *trial) {
			n := b.lanes(l.t)
			before := func(buf *buffer, distance int64) ir.Value { return b.param(int64(addressOf(buf.memory)) - distance) }
			in := b.input(l.t, l.format, n, scrambled)
			bases := []ir.Value{before(in, offset), b.Op(ir.Add, before(in, 2*offset), b.Bits(ir.Int, uint64(offset)))}
			for scale := range int64(10) {
				start, scaled := before(in, offset+5*scale), b.Op(ir.Mul, b.param(5), b.Int(int(scale)))
				bases = append(bases, b.Op(ir.Add, start, scaled), b.Op(ir.Add, scaled, start))
			}
			for _, base := range bases {
				sum := b.Op(ir.Add, b.access(ir.Load, l, offset, base), b.Steps(l.t, 1))
				sum = b.Op(ir.Sub, sum, b.access(ir.LoadSplat, l, offset, base))
				b.access(ir.Store, l, offset, before(b.results(l.t, 1), offset), ir.None, sum)
			}
			b.output(b.access(ir.Load, layout{l.t, ir.Int8}, offset, before(in, offset), b.Int(n-1)))
			b.output(b.access(ir.Gather, l, offset, b.Op(ir.Add, before(in, offset+8), b.param(8)), ir.None, ir.None, b.Steps(ir.I32, 1)))
			for level := 1; level <= 2; level++ {
				b.access(ir.Prefetch, l, offset, b.param(0), b.Int(level))
			}
		})
	}
}

// testOrdering checks that no load slips past a store, in a buffer or in scratch memory.
func testOrdering(t *testing.T, target Target) {
	try(t, target, "Buffer", func(b *trial) {
		buf := b.input(ir.I32, ir.Bits32, b.lanes(ir.I32), scrambled)
		old := b.load(ir.I32, buf.pointer)
		b.store(buf.pointer, 0, b.Steps(ir.I32, 1))
		b.Fence()
		b.output(b.Op(ir.Sub, b.load(ir.I32, buf.pointer), old))
	})
	try(t, target, "Scratch", func(b *trial) {
		l, scratch, count := layout{ir.I32, ir.Bits32}, b.Typed(ir.Scratch, ir.Int), b.Int(4)
		b.access(ir.Store, l, 16, scratch, count, b.counting(l.t, 1))
		b.Loop(b.Int(0), b.param(5), 1, nil, func(i ir.Value, _ []ir.Value) []ir.Value {
			b.Fence()
			at := b.Op(ir.Add, scratch, b.Op(ir.Mul, i, b.Int(16)))
			b.access(ir.Store, l, 32, at, count, b.Op(ir.Mul, b.access(ir.Load, l, 16, at, count), b.Bits(l.t, 3)))
			return nil
		})
		b.Fence()
		b.output(b.access(ir.Load, l, 96, scratch, count))
	})
}

func testUnalignedGathers(t *testing.T, target Target) {
	if !target.ISA.GathersWords {
		t.Skip("the target gathers only aligned elements")
	}
	l := layout{ir.I64, ir.Unaligned64}
	try(t, target, fmt.Sprint(l), func(b *trial) {
		in := b.input(ir.I32, ir.Uint8, b.lanes(l.t)+l.format.Size()-1, scrambled)
		for _, n := range []int{0, 1, b.lanes(l.t)} {
			active := func(i int) bool { return i < n }
			b.output(b.access(ir.Gather, l, int64(b.lanes(l.t)), in.pointer, ir.None, b.mask(l.t, active), b.backwards(l.t, active)))
		}
	})
}
