package arm64

import (
	"testing"

	"github.com/weft-tensor/weft/codegen/ir"
	"github.com/weft-tensor/weft/codegen/irtest"
)

func TestConformance(t *testing.T) {
	for name, isa := range map[string]ISA{"Base": Base, "DotProd": DotProd, "I8MM": I8MM} {
		t.Run(name, func(t *testing.T) {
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
