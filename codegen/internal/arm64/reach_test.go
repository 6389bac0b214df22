package arm64

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/irtest"
	"github.com/weft-tensor/weft/internal/guard"
	"github.com/weft-tensor/weft/internal/machine"
)

// A loop's ends, its constants and its spill slots may all be further off than one instruction reaches.
func TestFunctionsLargerThanAnyOffset(t *testing.T) {
	const factors, rounds, trips = 5000, 6, 3
	b := ir.NewBuilder(machine.NEON)
	one := b.Bits(ir.I64, 1)
	product := b.Loop(b.Typed(ir.Begin, ir.Int), b.Typed(ir.End, ir.Int), 1, []ir.Value{one}, func(_ ir.Value, vars []ir.Value) []ir.Value {
		live := make([]ir.Value, factors)
		for i := range live {
			live[i] = b.Op(ir.Add, vars[0], b.Bits(ir.I64, uint64(2*i)))
		}
		x := vars[0]
		for i := range rounds * factors {
			x = b.Op(ir.Mul, x, live[i%factors])
		}
		return []ir.Value{x}
	})
	b.Emit(ir.Instr{Op: ir.Store, Storage: ir.Bits64, Args: [4]ir.Value{b.Typed(ir.Scratch, ir.Int), ir.None, product[0]}})
	code := Compile(machine.NEON, b.Finish())
	require.Greater(t, len(code.Bytes), branchReach)
	require.Greater(t, code.Spill, 2*spillBias)
	if !machine.Runs(machine.NEON) {
		return
	}

	memory := guard.Bytes(t, code.Spill+64)
	scratch, call := unsafe.Pointer(&memory[code.Spill]), irtest.Map(t, code).Call
	for end, want := 0, uint64(1); end < trips; end++ {
		call(nil, scratch, 0, end)
		assert.Equal(t, [2]uint64{want, want}, *(*[2]uint64)(scratch), "after %d trips", end)
		start := want
		for i := range rounds * factors {
			want *= start + uint64(2*(i%factors))
		}
	}
}
