package vmath

import (
	"runtime"
	"testing"
	"unsafe"

	"github.com/weft-tensor/weft/codegen/internal/amd64"
	"github.com/weft-tensor/weft/codegen/internal/arm64"
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/irtest"
	"github.com/weft-tensor/weft/codegen/internal/portable"
	"github.com/weft-tensor/weft/internal/machine"
)

type target struct {
	machine.ISA
	compile func(t testing.TB, fn *ir.Func) irtest.Kernel
}

// targets lists those that the CPU has, fastest first.
func targets() (all []target) {
	for _, m := range machine.Hosts() {
		all = append(all, target{m.ISA, func(t testing.TB, fn *ir.Func) irtest.Kernel {
			switch m.Name {
			case machine.Portable.Name:
				code := portable.Compile(fn)
				return irtest.Kernel{Spill: code.Spill, Call: code.Call}
			case machine.NEON.Name:
				return irtest.Map(t, arm64.Compile(m.ISA, fn))
			}
			return irtest.Map(t, amd64.Compile(m.ISA, fn))
		}})
	}
	return all
}

type float interface{ float32 | float64 }

// A column is a slice of floats, as a kernel sees it.
type column struct {
	data   unsafe.Pointer
	length int
}

func columnOf[T float](values []T) column { return column{unsafe.Pointer(&values[0]), len(values)} }

func typeOf[T float]() ir.Type {
	if unsafe.Sizeof(T(0)) == 4 {
		return ir.F32
	}
	return ir.F64
}

// mapper compiles a loop that stores f of the other columns to the first one.
// The columns have the given types.
func (on target) mapper(t testing.TB, f func(*ir.Builder, []ir.Value) ir.Value, types ...ir.Type) func(...column) {
	b := ir.NewBuilder(on.ISA)
	lanes := on.Lanes
	for _, each := range types {
		lanes = min(lanes, each.Lanes(on.ISA))
	}
	pass := func(i, count ir.Value) {
		access := func(op ir.Op, column int, result ir.Type, data ir.Value) ir.Value {
			storage := types[column].Storage()
			base := b.Emit(ir.Instr{Op: ir.Param, Type: ir.Int, Imm: int64(column)})
			args := [4]ir.Value{b.Stride(base, i, b.Int(storage.Size())), count, data}
			return b.Emit(ir.Instr{Op: op, Type: result, Storage: storage, Args: args})
		}
		var args []ir.Value
		for column := 1; column < len(types); column++ {
			args = append(args, access(ir.Load, column, types[column], ir.None))
		}
		access(ir.Store, 0, ir.Void, f(b, args))
	}
	end := b.Typed(ir.End, ir.Int)
	whole := b.Op(ir.Mul, b.Op(ir.FloorDiv, end, b.Int(lanes)), b.Int(lanes))
	b.Loop(b.Int(0), whole, lanes, nil, func(i ir.Value, _ []ir.Value) []ir.Value {
		pass(i, b.Int(lanes))
		return nil
	})
	b.When(b.Op(ir.Sub, end, whole), func() { pass(whole, b.Op(ir.Sub, end, whole)) })
	kernel := on.compile(t, b.Finish())
	memory := make([]byte, kernel.Spill+128)
	scratch := unsafe.Pointer(&memory[kernel.Spill+int(-uintptr(unsafe.Pointer(&memory[0]))&63)])
	return func(columns ...column) {
		var pins runtime.Pinner // also keeps the columns off the stack
		defer pins.Unpin()
		params := make([]uint64, len(columns))
		for i, c := range columns {
			pins.Pin(c.data)
			params[i] = uint64(uintptr(c.data))
		}
		kernel.Call(&params[0], scratch, 0, columns[0].length)
	}
}

type unary func(*ir.Builder, ir.Value) ir.Value

func (f unary) variadic(b *ir.Builder, args []ir.Value) ir.Value { return f(b, args[0]) }

func apply[T float](t testing.TB, on target, f unary, xs []T) []T {
	results := make([]T, len(xs))
	on.mapper(t, f.variadic, typeOf[T](), typeOf[T]())(columnOf(results), columnOf(xs))
	return results
}

func applyPow[T float](t testing.TB, on target, xs, ys []T) []T {
	results := make([]T, len(xs))
	pow := func(b *ir.Builder, args []ir.Value) ir.Value { return Pow(b, args[0], args[1]) }
	on.mapper(t, pow, typeOf[T](), typeOf[T](), typeOf[T]())(columnOf(results), columnOf(xs), columnOf(ys))
	return results
}
