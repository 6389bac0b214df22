package amd64

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/isel"
	"github.com/weft-tensor/weft/internal/exe"
)

// A kernel is a Builder with shorthands.
type kernel struct{ *ir.Builder }

func newKernel(isa encoding) kernel { return kernel{ir.NewBuilder(isa.described())} }

func (k kernel) param(n int) ir.Value {
	return k.Emit(ir.Instr{Op: ir.Param, Type: ir.Int, Imm: int64(n)})
}

func (k kernel) vectors(n int) int { return 4 * k.ISA.Lanes * n }

func (k kernel) read(op ir.Op, offset int, args ...ir.Value) ir.Value {
	in := ir.Instr{Op: op, Type: ir.F32, Imm: int64(offset)}
	copy(in.Args[:], args)
	return k.Emit(in)
}

func (k kernel) store(address ir.Value, offset int, v ir.Value) {
	k.Emit(ir.Instr{Op: ir.Store, Args: [4]ir.Value{address, ir.None, v}, Imm: int64(offset)})
}

// An accumulate is one step of a contraction.
type accumulate func(k kernel, x, y, sum ir.Value) ir.Value

func product(k kernel, x, y, sum ir.Value) ir.Value { return k.Op(ir.MulAdd, x, y, sum) }

func distance(k kernel, x, y, sum ir.Value) ir.Value {
	difference := k.Op(ir.Sub, x, y)
	return k.Op(ir.MulAdd, difference, difference, sum)
}

func minPlus(k kernel, x, y, least ir.Value) ir.Value { return k.Op(ir.Min, least, k.Op(ir.Add, x, y)) }

// tile multiplies matrices in blocks of k: an outer loop carries the totals of the inner loop's sums.
func (k kernel) tile(rows, columns, unroll int, step accumulate) *ir.Func {
	zeros := slices.Repeat([]ir.Value{k.Float(ir.F32, 0)}, rows*columns)
	k.Loop(k.Typed(ir.Begin, ir.Int), k.Typed(ir.End, ir.Int), 1, nil, func(task ir.Value, _ []ir.Value) []ir.Value {
		totals := k.Loop(k.Int(0), k.param(3), 1, zeros, func(block ir.Value, totals []ir.Value) []ir.Value {
			left, right := k.Stride(k.Stride(k.param(0), task, k.param(4)), block, k.param(5)), k.Stride(k.param(1), block, k.param(6))
			sums := k.Loop(k.Int(0), k.param(7), unroll, zeros, func(i ir.Value, sums []ir.Value) []ir.Value {
				a, b := k.Stride(left, i, k.Int(4*rows)), k.Stride(right, i, k.Int(k.vectors(columns)))
				for u := range unroll {
					for j := range sums {
						y := k.read(ir.Load, k.vectors(u*columns+j%columns), b)
						sums[j] = step(k, k.read(ir.LoadSplat, 4*(u*rows+j/columns), a), y, sums[j])
					}
				}
				return sums
			})
			for j := range sums {
				sums[j] = k.Op(ir.Add, totals[j], sums[j])
			}
			return sums
		})
		for j, total := range totals {
			k.store(k.Stride(k.param(2), task, k.param(8)), k.vectors(j), k.Op(ir.Max, total, zeros[0]))
		}
		return nil
	})
	return k.Finish()
}

// innerLoop returns the instructions of the first loop to end.
func innerLoop(t *testing.T, code exe.Code) (lines []string) {
	var offsets []int64
	for line := range strings.Lines(code.Disassemble()) {
		at, text, _ := strings.Cut(strings.TrimSpace(line), "  ")
		offset, err := strconv.ParseInt(at, 16, 64)
		require.NoError(t, err)
		lines, offsets = append(lines, text), append(offsets, offset)
		if _, operand, _ := strings.Cut(text, " "); text[0] == 'j' {
			target, _ := strconv.ParseInt(operand, 0, 64)
			if head := slices.Index(offsets, target); head >= 0 {
				assert.Zero(t, target%32, "the loop's alignment")
				return lines[head:]
			}
		}
	}
	require.Fail(t, "no loop", code.Disassemble())
	return nil
}

type census map[string]int

func count(lines []string) census {
	c := census{}
	for _, line := range lines {
		c[strings.Fields(line)[0]]++
	}
	return c
}

func TestTilesNeitherSpillNorMove(t *testing.T) {
	for _, test := range []struct {
		isa           encoding
		rows, columns int
	}{{avx512, 6, 4}, {avx512, 14, 2}, {avx512, 8, 3}, {avx2, 6, 2}, {avx2, 4, 3}} {
		for _, unroll := range []int{1, 4} {
			loop := innerLoop(t, Compile(test.isa.described(), newKernel(test.isa).tile(test.rows, test.columns, unroll, product)))
			assert.Equal(t, census{
				"vmovups": unroll * test.columns, "vbroadcastss": unroll * test.rows, "vfmadd231ps": unroll * test.rows * test.columns,
				"lea": 2, "sub": 1, "jnle": 1,
			}, count(loop), "%v\n%s", test, strings.Join(loop, "\n"))
		}
	}
}

func TestOtherContractionsNeitherSpillNorMove(t *testing.T) {
	for isa, columns := range map[encoding]int{avx2: 2, avx512: 5} {
		for _, step := range []accumulate{distance, minPlus} {
			loop := strings.Join(innerLoop(t, Compile(isa.described(), newKernel(isa).tile(5, columns, 4, step))), "\n")
			assert.NotContains(t, loop, "vmovaps")
			assert.NotContains(t, loop, "rsi")
		}
	}
}

func TestDisassemble(t *testing.T) {
	k := newKernel(avx512)
	k.store(k.param(0), 0, k.Op(ir.Mul, k.read(ir.Load, 64, k.param(0)), k.Float(ir.F32, 2)))
	assert.Equal(t, `    0  mov rax, qword ptr [rdi]
    3  vbroadcastsd zmm0, qword ptr [rip+0x33]
    d  vmulps zmm0, zmm0, zmmword ptr [rax+0x40]
   14  vmovups zmmword ptr [rax], zmm0
   1a  vzeroupper
   1d  ret
`, Compile(avx512.described(), k.Finish()).Disassemble())
}

func TestLoopBodies(t *testing.T) {
	negate := func(k kernel, x ir.Value) ir.Value { return k.Op(ir.Xor, x, k.Bits(ir.F32, 1<<31)) }
	for _, test := range []struct {
		name         string
		body         func(k kernel, x, at ir.Value) ir.Value
		avx2, avx512 string
	}{
		{"load", func(k kernel, x, at ir.Value) ir.Value { return k.Op(ir.Add, k.read(ir.Load, 0, at), x) }, "vaddps", "vaddps"},
		{"splat", func(k kernel, x, at ir.Value) ir.Value { return k.Op(ir.Mul, x, k.read(ir.LoadSplat, 0, at)) }, "vbroadcastss vmulps", "vmulps"},
		{"relu", func(k kernel, x, _ ir.Value) ir.Value { return k.Op(ir.Max, x, k.Float(ir.F32, 0)) }, "vmaxps", "vmaxps"},
		{"max", func(k kernel, x, at ir.Value) ir.Value { return k.Op(ir.Max, x, k.read(ir.Load, 0, at)) }, "vmaxps vcmpunordps vorps", "vcmpordps vmaxps"},
		{"negated", func(k kernel, x, at ir.Value) ir.Value {
			return k.Op(ir.FMA, negate(k, k.read(ir.Load, 0, at)), k.Float(ir.F32, 3), x)
		}, "vfnmadd231ps", "vfnmadd231ps"},
		{"horner", func(k kernel, x, _ ir.Value) ir.Value { return k.Op(ir.FMA, x, k.Float(ir.F32, 2), k.Float(ir.F32, 3)) }, "vfmadd132ps", "vfmadd132ps"},
		{"select", func(k kernel, x, at ir.Value) ir.Value {
			return k.Select(k.Typed(ir.First, ir.Mask32, k.param(2)), k.Op(ir.Add, x, k.read(ir.Load, 0, at)), x)
		}, "vaddps vblendvps", "vaddps"},
		{"tail", func(k kernel, x, at ir.Value) ir.Value { return k.Op(ir.Add, x, k.read(ir.Load, 0, at, k.param(2))) }, "vmaskmovps vaddps", "vmovdqu32 vaddps"},
		{"quarter", func(k kernel, x, at ir.Value) ir.Value { return k.Op(ir.Add, x, k.read(ir.Load, 0, at, k.Int(4))) }, "vmovups vaddps", "vmovups vaddps"},
		{"fold", func(k kernel, x, _ ir.Value) ir.Value { return k.Fold(ir.Add, x, k.ISA.Lanes) },
			"vperm2f128 vpermilps vpermilps vaddps vaddps vaddps", "vshuff32x4 vshuff32x4 vpermilps vpermilps vaddps vaddps vaddps vaddps"},
	} {
		for isa, want := range map[encoding]string{avx2: test.avx2, avx512: test.avx512} {
			k := newKernel(isa)
			last := k.Loop(k.Int(0), k.Int(100), 1, []ir.Value{k.Float(ir.F32, 1)}, func(i ir.Value, vars []ir.Value) []ir.Value {
				return []ir.Value{test.body(k, vars[0], k.Stride(k.param(0), i, k.Int(64)))}
			})
			k.store(k.param(1), 0, last[0])
			code := Compile(isa.described(), k.Finish())
			got := count(innerLoop(t, code))
			maps.DeleteFunc(got, func(name string, _ int) bool { return name == "lea" })
			assert.Equal(t, count(strings.Fields(want+" sub jnle")), got, "%s on %s\n%s", test.name, isa, code.Disassemble())
			assert.NotContains(t, code.Disassemble(), "jle", "constant bounds need no test on entry")
		}
	}
}

func TestTransposeNeedsNoIndices(t *testing.T) {
	for _, isa := range isas {
		k := newKernel(isa)
		rows := make([]ir.Value, k.ISA.Lanes)
		for i := range rows {
			rows[i] = k.read(ir.Load, k.vectors(i), k.param(0))
		}
		for i, row := range k.Transpose(rows) {
			k.store(k.param(1), k.vectors(i), row)
		}
		code := Compile(isa.described(), k.Finish())
		assert.NotContains(t, code.Disassemble(), "rip")
		assert.Zero(t, code.Spill)
		assert.Equal(t, len(rows)*(2+isel.Log2(len(rows)))+4, strings.Count(code.Disassemble(), "\n"), code.Disassemble())
	}
}

func BenchmarkCompile(b *testing.B) {
	for _, unroll := range []int{1, 56} {
		f := newKernel(avx512).tile(6, 4, unroll, product)
		b.Run(fmt.Sprint(len(f.Instrs), "instructions"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Compile(avx512.described(), f)
			}
		})
	}
}
