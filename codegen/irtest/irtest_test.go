package irtest_test

import (
	"testing"

	"github.com/weft-tensor/weft/codegen/ir"
	"github.com/weft-tensor/weft/codegen/irtest"
	"github.com/weft-tensor/weft/codegen/portable"
)

func TestPortable(t *testing.T) {
	irtest.Run(t, irtest.Target{Machine: portable.Machine(), Compile: func(_ testing.TB, f *ir.Func) irtest.Kernel {
		code := portable.Compile(f)
		return irtest.Kernel{Spill: code.Spill, Call: code.Call}
	}})
}
