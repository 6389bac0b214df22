package amd64

import (
	"testing"

	"github.com/weft-tensor/weft/codegen/ir"
	"github.com/weft-tensor/weft/codegen/irtest"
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
				return irtest.Map(tb, code.Bytes, code.Spill, Call)
			}})
		})
	}
}
