package irtest

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/internal/execmem"
	"github.com/weft-tensor/weft/internal/machine"
)

// RunNative tests a compiler to machine code, on each of the named instruction sets that this processor has.
func RunNative(t *testing.T, compile func(machine.ISA, *ir.Func) exe.Code, isas map[string]machine.ISA) {
	for name, isa := range isas {
		t.Run(name, func(t *testing.T) {
			if !machine.Runs(isa) {
				t.Skip("this processor lacks the instructions")
			}
			Run(t, Target{ISA: isa, Compile: func(tb testing.TB, f *ir.Func) Kernel { return Map(tb, compile(isa, f)) }})
		})
	}
}

// Map makes machine code callable until the test ends.
func Map(tb testing.TB, code exe.Code) Kernel {
	block, err := execmem.Map(code.Bytes)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, block.Close()) })
	return Kernel{Spill: code.Spill, Call: func(params *uint64, scratch unsafe.Pointer, begin, end int) {
		code.Call(block.Addr(), params, scratch, begin, end)
	}}
}
