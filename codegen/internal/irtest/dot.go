package irtest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/internal/machine"
)

// testDots chains DotBytes over the bytes whose products overflow 16 bits soonest.
// A target may add in 16 bits where it can see that the unsigned bytes are small.
func testDots(t *testing.T, target Target) {
	values := []uint64{0, 0xffffffff, 0x80808080, 0x7f7f7f7f, 0x01010101, 0x80ff7f00, 0x7f7f8080, 0x12c4569a, 0xfe03e781}
	narrowings := map[string]func(b *trial, x ir.Value, step int) ir.Value{
		"whole":    func(_ *trial, x ir.Value, _ int) ir.Value { return x },
		"constant": func(b *trial, _ ir.Value, step int) ir.Value { return b.Bits(ir.I32, values[step%len(values)]) },
		"mixed":    func(b *trial, x ir.Value, step int) ir.Value { return b.WithBits(ir.And, x, 0xff>>(step%5)*0x01010101) },
		"one byte": func(b *trial, x ir.Value, _ int) ir.Value { return b.WithBits(ir.And, x, 0x0f0fff0f) },
		"shifted": func(b *trial, x ir.Value, step int) ir.Value {
			return b.WithBits(ir.ShrU, b.WithBits(ir.And, x, 0x0f0f0f0f), uint64(step))
		},
		"two fields": func(b *trial, x ir.Value, _ int) ir.Value {
			return b.Op(ir.Or, b.WithBits(ir.And, x, 0x0f0f0f0f), b.WithBits(ir.Shl, b.WithBits(ir.And, x, 0x03030303), 4))
		},
	}
	for bits := 4; bits < 8; bits++ {
		narrowings[fmt.Sprint(bits, " bits")] = func(b *trial, x ir.Value, _ int) ir.Value { return b.WithBits(ir.And, x, (1<<bits-1)*0x01010101) }
	}
	plain := target
	plain.ISA.Dot = machine.NoDot
	t.Run("written out", func(t *testing.T) {
		b := newTrial(t, plain)
		out := b.over(ir.I32, values, func(x ir.Value) ir.Value { return b.Op(ir.DotBytes, x, b.Bits(ir.I32, 0x80ff7f02), x) })
		b.run(b.Finish())
		for i, x := range values {
			want, _ := evaluate(ir.DotBytes, ir.I32, x, 0x80ff7f02, x)
			require.Equal(b.t, want, out.elements()[i])
		}
	})
	try(t, target, "both signed", func(b *trial) {
		b.sweep(ir.I32, values, func(x, y, z ir.Value) ir.Value { return b.Op(ir.DotSigned, x, y, b.Op(ir.DotSigned, y, z, x)) })
	})
	for _, bound := range []uint64{1, 16, 64, 65} {
		try(t, target, fmt.Sprint("signed within ", bound), func(b *trial) {
			for _, extreme := range []uint64{bound, -bound & 0xff} {
				small := b.vector(ir.I32, func(int) uint64 { return extreme * 0x01010101 })
				b.over(ir.I32, values, func(x ir.Value) ir.Value {
					sum := x
					for range 9 {
						sum = b.Emit(ir.Instr{Op: ir.DotBytes, Type: ir.I32, Args: [4]ir.Value{x, small, sum}, Imm: int64(bound)})
					}
					return sum
				})
			}
		})
	}
	for name, narrow := range narrowings {
		try(t, target, name, func(b *trial) {
			for _, steps := range []int{1, 2, 8, 9, 20} {
				chain := func(x, y, sum ir.Value) ir.Value {
					for step := range steps {
						sum = b.Op(ir.DotBytes, narrow(b, x, step), y, sum)
					}
					return sum
				}
				b.sweep(ir.I32, values, chain)
				b.sweep(ir.I32, values, func(x, y, _ ir.Value) ir.Value { return chain(x, y, b.Bits(ir.I32, 0)) })
				b.sweep(ir.I32, values, func(x, y, z ir.Value) ir.Value {
					shared := chain(x, x, z)
					return b.Op(ir.Xor, shared, chain(y, shared, shared))
				})
			}
		})
	}
}
