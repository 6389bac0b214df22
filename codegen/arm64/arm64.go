// Package arm64 compiles the vector IR to NEON machine code.
//
// The selector turns each IR instruction into A64 instructions on virtual
// registers, package regalloc gives them real ones, and the emitter encodes them
// from the table of forms.
package arm64

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/sys/cpu"

	"github.com/weft-tensor/weft/codegen/ir"
	"github.com/weft-tensor/weft/codegen/regalloc"
)

// An ISA is NEON with some of its extensions. Each includes those before it, and
// they differ only in how they multiply bytes.
type ISA uint8

// The instruction sets.
const (
	Base    ISA = iota // Armv8.0
	DotProd            // with SDOT
	I8MM               // with USDOT and SUDOT
)

// Host returns the largest ISA that this processor has, or Base if it is no arm64.
func Host() ISA {
	switch {
	case !cpu.ARM64.HasASIMDDP:
		return Base
	case !cpu.ARM64.HasI8MM:
		return DotProd
	}
	return I8MM
}

// String returns "neon".
func (ISA) String() string { return "neon" }

// Supported reports whether this process can run the ISA's code.
func (isa ISA) Supported() bool { return canCall && isa <= Host() }

// Machine describes the ISA. A program may not ask the processor for its cache
// sizes, so they are those of a Neoverse core. NEON's estimates, of 8 bits, are left out.
func (isa ISA) Machine() ir.Machine {
	return ir.Machine{
		Lanes: 4, Registers: 32, L1: 64 << 10, L2: 1 << 20,
		Shuffles: true, Prefetches: true, Fuses: true, Dots: isa >= DotProd, LookupLanes: lookupSize / 4,
	}
}

const vectorSize = 16

var banks = regalloc.Banks{
	regalloc.Scalar: {Registers: freeRegs, Size: 8},
	regalloc.Vector: {Registers: 0xffffffff, Size: vectorSize},
}

// Code is a compiled function.
type Code struct {
	Bytes []byte // instructions and then constants, to be placed at a multiple of 64
	Spill int    // bytes that it uses just below its scratch pointer, a multiple of 64

	text int // bytes of instructions
}

// Compile translates f, which was built for the ISA's Machine. It panics if f
// breaks the rules of the IR.
func (isa ISA) Compile(f *ir.Func) *Code {
	p := selectInstructions(isa, f)
	code := emit(p, false)
	if code.text >= branchReach {
		code = emit(p, true)
	}
	return code
}

// Disassemble lists the instructions in GNU syntax, each after its offset.
func (c *Code) Disassemble() string {
	var listing strings.Builder
	for at := 0; at < c.text; at += 4 {
		fmt.Fprintf(&listing, "%5x  %s\n", at, disassemble(c.Bytes[at:]))
	}
	return listing.String()
}

func disassemble(code []byte) string {
	if inst, err := arm64asm.Decode(code); err == nil {
		return strings.TrimSpace(arm64asm.GNUSyntax(inst))
	}
	word := binary.LittleEndian.Uint32(code)
	d, n, m := reg(word&31), reg(word>>5&31), reg(word>>16&31)
	for _, f := range dotForms { // which the decoder does not know
		for lane := range f.imm.most + 1 {
			if f.encode(d, n, m, lane) == word {
				return f.text(d, n, m, lane)
			}
		}
	}
	return fmt.Sprintf(".inst %#08x", word)
}
