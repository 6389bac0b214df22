package irtest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/internal/machine"
)

var (
	numberTypes = []ir.Type{ir.I32, ir.I64, ir.F32, ir.F64}

	scalarOps  = []ir.Op{ir.Add, ir.Sub, ir.Mul, ir.Min, ir.Max, ir.FloorDiv}
	numberOps  = []ir.Op{ir.Add, ir.Sub, ir.Mul, ir.Min, ir.Max, ir.Div, ir.Abs, ir.And, ir.Or, ir.Xor}
	integerOps = []ir.Op{ir.DivU, ir.MinU, ir.MaxU, ir.Shl, ir.Shr, ir.ShrU}
	floatOps   = []ir.Op{ir.MulAdd, ir.FMA, ir.MinOr, ir.MaxOr, ir.Sqrt, ir.Floor, ir.Ceil, ir.Trunc, ir.Round}
	orderings  = []ir.Op{ir.Equal, ir.NotEqual, ir.Less, ir.LessEqual, ir.LessU, ir.LessEqualU}
)

// arithmeticOn lists the operations from and to type t.
func arithmeticOn(m machine.ISA, t ir.Type) []ir.Op {
	switch {
	case !t.IsFloat():
		return slices.Concat(numberOps, integerOps)
	case m.Scales:
		return slices.Concat(numberOps, floatOps, []ir.Op{ir.Scale})
	}
	return slices.Concat(numberOps, floatOps)
}

func comparisonsOn(t ir.Type) []ir.Op {
	if t.IsFloat() {
		return orderings[:4]
	}
	return orderings
}

// apply gives op as many of the operands as it takes.
func (b *trial) apply(op ir.Op, x, y, z ir.Value) ir.Value {
	switch {
	case unaryFloatOps[op] != nil:
		return b.Op(op, x)
	case op == ir.MulAdd || op == ir.FMA || op == ir.DotBytes:
		return b.Op(op, x, y, z)
	}
	return b.Op(op, x, y)
}

// edges returns the bits of the values of type t that targets get wrong.
func edges(t ir.Type) []uint64 {
	var all []uint64
	if t.IsFloat() {
		for _, x := range []float64{
			0, 0.3, 0.5, 1, 1.5, 2.5, 7, 1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1p-11, 1 + 0x1p-23, 1 + 0x1p-52, 0x1p-25, 0x3p-25, 65519, 65520,
			0x1p-149, 5e-324, 0x1p23 + 1, 0x1p31 - 128, 0x1p31, 0x1p32 - 256, 0x1p32 - 0.5, 0x1p52 + 1, 0x1.23456789abcdep62, 0x1p63, 0x1.fffffep63,
			math.MaxFloat32, math.MaxFloat64, math.Inf(1),
		} {
			all = append(all, fromFloat(t, x), fromFloat(t, -x))
		}
		return append(all, fromFloat(t, math.Inf(1))+1, fromFloat(t, math.NaN()), wrap(t, math.MaxUint64))
	}
	for _, n := range []uint64{
		1, 2, 3, 7, 31, 32, 33, 63, 64, 128, 256, 641, 1<<24 + 1, 1<<31 - 1, 1 << 31, 1<<32 - 1, 1 << 32, 1<<52 - 1, 1 << 52, 1<<53 + 1,
		1<<53 + 1<<29 + 1, 1<<62 + 1<<38 + 1, 1<<63 + 1<<39 + 1, 0x123456789abcdef1, 1<<63 - 1, 1 << 63, 0,
	} {
		all = append(all, wrap(t, n), wrap(t, -n))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// sweep stores what f makes of every pair of values, and of a third, in a loop.
func (b *trial) sweep(t ir.Type, values []uint64, f func(x, y, z ir.Value) ir.Value) {
	n := len(values)
	vectors := n*n/b.lanes(t) + 1
	var inputs [3]*buffer
	for k, pick := range []func(int) int{func(i int) int { return i }, func(i int) int { return i / n }, func(i int) int { return i + i/n*7 }} {
		inputs[k] = b.input(t, natural(t), vectors*b.lanes(t), func(i int) uint64 { return values[pick(i)%n] })
	}
	b.each(vectors, func(at func(*buffer) ir.Value) ir.Value {
		return f(b.load(t, at(inputs[0])), b.load(t, at(inputs[1])), b.load(t, at(inputs[2])))
	})
}

// each stores what f makes of each vector of some buffers.
func (b *trial) each(vectors int, f func(at func(*buffer) ir.Value) ir.Value) (out *buffer) {
	b.Loop(b.Int(0), b.Int(vectors), 1, nil, func(i ir.Value, _ []ir.Value) []ir.Value {
		at := func(buf *buffer) ir.Value { return b.Stride(buf.pointer, i, b.Int(b.lanes(buf.t)*buf.format.Size())) }
		result := f(at)
		out = b.results(b.Type(result), vectors)
		b.store(at(out), 0, result)
		return nil
	})
	return out
}

// over stores what f makes of each of the values, which it takes a vector at a time.
func (b *trial) over(t ir.Type, values []uint64, f func(x ir.Value) ir.Value) *buffer {
	vectors := len(values)/b.lanes(t) + 1
	in := b.input(t, natural(t), vectors*b.lanes(t), func(i int) uint64 { return values[i%len(values)] })
	return b.each(vectors, func(at func(*buffer) ir.Value) ir.Value { return f(b.load(t, at(in))) })
}

func testBits(t *testing.T, target Target) {
	if !target.ISA.CountsBits {
		t.Skip("the machine does not count bits")
	}
	for _, x := range edges(ir.I64) {
		b := newTrial(t, target)
		for _, word := range []ir.Value{b.param(int64(x)), b.Bits(ir.Int, x)} {
			b.output(b.Op(ir.CountBits, word), b.Op(ir.And, word, b.Op(ir.Sub, word, b.Int(1))), b.Op(ir.And, word, b.Int(-256)))
			if x != 0 {
				b.output(b.Op(ir.LowestBit, word))
			}
		}
		b.check()
	}
}

func testScalars(t *testing.T, target Target) {
	values := edges(ir.I64)
	for _, op := range scalarOps {
		try(t, target, op.String(), func(b *trial) {
			out := b.results(ir.Int, 4*len(values)*len(values))
			var unknown []ir.Value
			for _, x := range values {
				unknown = append(unknown, b.param(int64(x)))
			}
			for i, x := range values {
				for j, y := range values {
					if op != ir.FloorDiv || int64(y) >= 0 {
						knownX, knownY := b.Bits(ir.Int, x), b.Bits(ir.Int, y)
						b.emit(out, b.Op(op, unknown[i], unknown[j]), b.Op(op, unknown[i], knownY), b.Op(op, knownX, unknown[j]))
						folded, _ := b.Constant(b.Op(op, knownX, knownY))
						require.Equal(b.t, evaluateInteger(op, ir.Int, x, y), uint64(folded), "folding %#x and %#x", x, y)
					}
				}
			}
		})
	}
	try(t, target, "Splat", func(b *trial) {
		n := b.param(0x1234567887654321)
		b.output(b.Typed(ir.Splat, ir.I32, n), b.Typed(ir.Splat, ir.I32, b.Op(ir.Add, n, n)))
		b.output(b.Typed(ir.Begin, ir.Int), b.Typed(ir.End, ir.Int))
		b.output(b.Steps(ir.I32, -3))
		b.output(b.Steps(ir.I64, -3))
	})
}

func testLanes(t *testing.T, target Target) {
	for _, typ := range numberTypes {
		values := edges(typ)
		for _, op := range slices.Concat(arithmeticOn(target.ISA, typ), comparisonsOn(typ)) {
			try(t, target, fmt.Sprint(op, typ), func(b *trial) {
				b.sweep(typ, values, func(x, y, z ir.Value) ir.Value { return b.apply(op, x, y, z) })
				b.over(typ, values, func(x ir.Value) ir.Value { return b.apply(op, x, x, x) })
				for _, bits := range values {
					c := b.Bits(typ, bits)
					b.over(typ, values, func(x ir.Value) ir.Value { return b.apply(op, x, c, c) })
					b.over(typ, values, func(x ir.Value) ir.Value { return b.apply(op, c, x, x) })
				}
			})
		}
	}
}

func testConversions(t *testing.T, target Target) {
	try(t, target, "Nearest", func(b *trial) {
		b.over(ir.F32, edges(ir.F32), func(x ir.Value) ir.Value { return b.Typed(ir.Convert, ir.I32, b.Op(ir.Round, x)) })
	})
	random := rand.New(rand.NewPCG(1, 2))
	for _, from := range numberTypes {
		values := edges(from)
		for range 500 {
			n := int64(random.Uint64()) >> random.IntN(64)
			if values = append(values, wrap(from, uint64(n))); from.IsFloat() {
				values = append(values, fromFloat(from, float64(n)/8))
			}
		}
		for _, to := range numberTypes {
			for _, op := range []ir.Op{ir.Convert, ir.ConvertU, ir.Bitcast} {
				if op == ir.Bitcast && from.IsWide() != to.IsWide() {
					continue
				}
				try(t, target, fmt.Sprint(op, from, to), func(b *trial) {
					cast := func(x ir.Value) ir.Value { return b.Typed(op, to, x) }
					b.over(from, values, cast)
					b.over(from, values[b.lanes(ir.I64):], cast) // widening reads only half of the lanes
					b.output(cast(b.Bits(from, values[6])))
				})
			}
		}
		for _, format := range []ir.Storage{ir.Float16, ir.BFloat16} {
			if from == ir.F32 {
				try(t, target, fmt.Sprint(ir.Quantum, format), func(b *trial) {
					b.over(from, values, func(x ir.Value) ir.Value {
						return b.Emit(ir.Instr{Op: ir.Quantum, Type: from, Storage: format, Args: [4]ir.Value{x}})
					})
				})
			}
		}
	}
}

func testEstimates(t *testing.T, target Target) {
	if target.ISA.EstimateBits == 0 {
		t.Skip("the target has no estimates")
	}
	var values []uint64
	for x := 1e-30; x < 1e30; x *= 1.07 {
		values = append(values, fromFloat(ir.F32, x))
	}
	b := newTrial(t, target)
	out := b.over(ir.F32, values, func(x ir.Value) ir.Value { return b.Op(ir.RsqrtEstimate, x) })
	b.run(b.Finish())
	for i, got := range out.elements()[:len(values)] {
		require.InEpsilon(t, 1/math.Sqrt(toFloat(ir.F32, values[i])), toFloat(ir.F32, got), math.Ldexp(1, -target.ISA.EstimateBits))
	}
}

func testNegations(t *testing.T, target Target) {
	for _, typ := range []ir.Type{ir.F32, ir.F64} {
		for negated := range 8 {
			try(t, target, fmt.Sprint(typ, negated), func(b *trial) {
				b.sweep(typ, edges(typ), func(x, y, z ir.Value) ir.Value {
					operands := []ir.Value{x, y, z}
					for i, v := range operands {
						if negated>>i&1 != 0 {
							operands[i] = b.Op(ir.Xor, v, b.Bits(typ, 1<<(width(typ)-1)))
						}
					}
					return b.Op(ir.FMA, operands...)
				})
			})
		}
	}
}
