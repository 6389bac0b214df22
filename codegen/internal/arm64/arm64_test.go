package arm64

import (
	"testing"

	"github.com/weft-tensor/weft/codegen/internal/irtest"
	"github.com/weft-tensor/weft/internal/machine"
)

func TestConformance(t *testing.T) {
	irtest.RunNative(t, Compile, map[string]machine.ISA{"Base": machine.NEON, "DotProd": machine.NeoverseN1.ISA, "I8MM": machine.NeoverseV2.ISA})
}
