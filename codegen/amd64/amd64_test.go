package amd64

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/codegen/ir"
	"github.com/weft-tensor/weft/codegen/irtest"
	"github.com/weft-tensor/weft/internal/execmem"
)

var isas = []ISA{AVX2, AVX512}

func TestConformance(t *testing.T) {
	for _, isa := range isas {
		t.Run(isa.String(), func(t *testing.T) {
			if !isa.Supported() {
				t.Skip("this processor lacks the instructions")
			}
			irtest.Run(t, irtest.Target{Machine: isa.Machine(), Compile: func(tb testing.TB, f *ir.Func) irtest.Kernel {
				code := isa.Compile(f)
				block, err := execmem.Map(code.Bytes)
				require.NoError(tb, err)
				tb.Cleanup(func() { assert.NoError(tb, block.Close()) })
				return irtest.Kernel{Spill: code.Spill, Call: func(params *uint64, scratch unsafe.Pointer, begin, end int) {
					Call(block.Addr(), params, scratch, begin, end)
				}}
			}})
		})
	}
}
