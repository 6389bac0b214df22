package amd64

import (
	"testing"

	"github.com/weft-tensor/weft/codegen/internal/irtest"
	"github.com/weft-tensor/weft/internal/machine"
)

var isas = []encoding{avx2, avx512}

func (isa encoding) described() machine.ISA {
	return [...]machine.ISA{machine.AVX2, machine.AVX512}[isa]
}

func (isa encoding) String() string { return isa.described().Name }

func TestConformance(t *testing.T) {
	irtest.RunNative(t, Compile, map[string]machine.ISA{
		"avx2": machine.AVX2, "avx2+vnni": machine.AVX2.With(machine.MixedDot),
		"avx512": machine.AVX512, "avx512+vnni": machine.AVX512.With(machine.MixedDot),
	})
}
