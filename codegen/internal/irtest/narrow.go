package irtest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weft-tensor/weft/codegen/internal/ir"
)

func testNarrow(t *testing.T, target Target) {
	for typ, formats := range map[ir.Type][]ir.Storage{ir.I8: {ir.Int8}, ir.I16: {ir.Int8, ir.Uint8, ir.Int16}} {
		try(t, target, typ.String()+"/Arithmetic", func(b *trial) { b.narrowArithmetic(typ) })
		try(t, target, typ.String()+"/Masks", func(b *trial) { b.narrowMasks(typ) })
		for _, format := range formats {
			try(t, target, fmt.Sprint(typ, "/", format), func(b *trial) { b.narrowMemory(typ, format) })
		}
	}
}

func (b *trial) narrowArithmetic(t ir.Type) {
	sign := uint64(1) << (width(t) - 1)
	values := []uint64{0, 1, 2, 7, 25, 100, sign - 1, sign, sign + 1, 2*sign - 2, 2*sign - 1}
	ops := slices.Concat([]ir.Op{ir.Add, ir.Sub, ir.Abs, ir.Min, ir.Max, ir.MinU, ir.MaxU, ir.And, ir.Or, ir.Xor}, orderings)
	var byConstants []ir.Op
	if t == ir.I16 {
		ops, byConstants = append(ops, ir.Mul), []ir.Op{ir.Shl, ir.Shr, ir.ShrU, ir.DivU}
	}
	for _, op := range ops {
		b.sweep(t, values, func(x, y, z ir.Value) ir.Value { return b.apply(op, x, y, z) })
	}
	b.sweep(t, values, func(x, y, z ir.Value) ir.Value { return b.Select(b.Op(ir.LessU, x, y), b.Op(ir.Add, x, z), y) })
	x := b.vector(t, func(i int) uint64 { return values[(i+3)%len(values)] })
	for _, op := range slices.Concat(ops, byConstants) {
		var results []ir.Value
		for _, n := range append(values, 15, 16) {
			results = append(results, b.apply(op, x, b.Bits(t, n), ir.None))
		}
		b.output(results...)
	}
	b.output(b.Typed(ir.Splat, t, b.param(-0x1234567)))
	scattered := b.vector(t, func(i int) uint64 { return wrap(t, uint64(i+5)*40503) })
	for _, op := range []ir.Op{ir.Add, ir.Min, ir.MaxU} {
		b.output(b.Fold(op, scattered, b.lanes(t)))
	}
}

// narrowMasks keeps more masks alive than any target has registers for.
func (b *trial) narrowMasks(t ir.Type) {
	lanes := b.lanes(t)
	masks := []ir.Value{b.Bits(t.Mask(), 0), b.Bits(t.Mask(), 1)}
	for _, n := range []int{0, 1, 3, lanes/2 + 1, lanes - 1, lanes} {
		one := b.mask(t, func(i int) bool { return i+1 == n })
		masks = append(masks, one, b.Not(one), b.Typed(ir.First, t.Mask(), b.Int(n)), b.Not(b.Typed(ir.First, t.Mask(), b.param(int64(n)))))
	}
	for i, x := range masks {
		y := masks[(7*i+3)%len(masks)]
		b.output(x, b.Op(ir.And, x, y), b.Op(ir.Or, x, y), b.Op(ir.Xor, x, y), b.Select(x, y, b.Not(y)))
		b.output(b.Typed(ir.Any, ir.Int, x))
	}
}

// narrowMemory moves runs of many lengths, each of which ends at a guard page.
func (b *trial) narrowMemory(t ir.Type, format ir.Storage) {
	lanes := b.lanes(t)
	for _, n := range []int{1, 2, 3, 4, 7, lanes / 2, lanes - 1, lanes} {
		in := b.input(t, format, n, func(i int) uint64 { return uint64(0x8185 + 0x1d1d*i) })
		load := func(op ir.Op, count, mask ir.Value) ir.Value {
			return b.Emit(ir.Instr{Op: op, Type: t, Storage: format, Args: [4]ir.Value{in.pointer, count, mask}})
		}
		b.output(load(ir.LoadSplat, ir.None, ir.None), load(ir.Load, ir.None, b.mask(t, func(i int) bool { return i < n && i%3 != 1 })))
		for _, count := range []ir.Value{b.Int(n), b.param(int64(n))} {
			b.output(load(ir.Load, count, ir.None), load(ir.Load, count, b.mask(t, func(i int) bool { return i%2 == 1 })))
			b.Emit(ir.Instr{Op: ir.Store, Storage: format, Args: [4]ir.Value{b.allocate(t, format, n).pointer, count, b.counting(t, 250)}})
		}
	}
}
