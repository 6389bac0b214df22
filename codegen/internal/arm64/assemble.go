package arm64

import (
	"encoding/binary"

	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

type reg = regalloc.Reg

// The general registers. Generated code never touches the platform's R18, Go's
// R28, the frame pointer R29 or the link register R30, and never moves the stack pointer.
const (
	noReg = regalloc.InMemory

	paramsReg   reg = 0
	spillReg    reg = 1 // spillBias below the scratch pointer
	poolReg     reg = 2
	valueTemp   reg = 16 // the two temporaries hold nothing from one instruction of a program to the next
	addressTemp reg = 17
	platformReg reg = 18
	stackReg    reg = 31 // as a base
	zeroReg     reg = 31 // as a result

	freeRegs = (1<<28 - 1) &^ (1<<paramsReg | 1<<spillReg | 1<<poolReg | 1<<valueTemp | 1<<addressTemp | 1<<platformReg)
)

// An assembler appends instructions to its code.
type assembler struct {
	code []byte
	far  bool // a conditional branch may not reach its target
}

func (a *assembler) put(f *form, d, n, m reg, imm int64) {
	a.code = binary.LittleEndian.AppendUint32(a.code, f.encode(d, n, m, imm))
}

// patch gives its immediate to an instruction that was put with 0.
func (a *assembler) patch(at int, f *form, imm int64) {
	word := a.code[at:]
	binary.LittleEndian.PutUint32(word, binary.LittleEndian.Uint32(word)|f.encode(0, 0, 0, imm))
}

func (a *assembler) align(size int) {
	for len(a.code)%size != 0 {
		a.put(nop, 0, 0, 0, 0)
	}
}

// A branch is one whose target is yet to be set.
type branch struct {
	form *form
	at   int
}

func (a *assembler) branch(f *form, tested reg) branch {
	a.put(f, tested, 0, 0, 0)
	return branch{f, len(a.code) - 4}
}

// branchIf adds a conditional branch, given also the one for the opposite condition.
func (a *assembler) branchIf(f, opposite *form) branch {
	if !a.far {
		return a.branch(f, 0)
	}
	a.put(opposite, 0, 0, 0, 8)
	return a.branch(jump, 0)
}

// aim sets a branch's target. Code that has outgrown its short branches is left
// unfinished, since it will be written again with far ones.
func (a *assembler) aim(b branch, target int) {
	if a.far || len(a.code) < branchReach {
		a.patch(b.at, b.form, int64(target-b.at))
	}
}

func (a *assembler) loadImmediate(d reg, n int64) {
	sign := n >> 63
	if sign == 0 {
		a.put(movz, d, 0, 0, n&0xffff)
	} else {
		a.put(movn, d, 0, 0, n|^0xffff)
	}
	for quarter := 1; quarter < len(movk); quarter++ {
		if bits := n >> (16 * quarter) & 0xffff; bits != sign&0xffff {
			a.put(movk[quarter], d, 0, 0, bits)
		}
	}
}

// matchAddition returns the one instruction that adds n, or nil, and its immediate.
func matchAddition(n int64) (*form, int64) {
	low, high := addImm, addHigh
	if n < 0 {
		low, high, n = subImm, subHigh, -n
	}
	switch {
	case low.imm.holds(n):
		return low, n
	case n&0xfff == 0 && high.imm.holds(n>>12):
		return high, n >> 12
	}
	return nil, 0
}

// addImmediate adds any number to a register other than addressTemp.
func (a *assembler) addImmediate(d, n reg, imm int64) {
	if f, field := matchAddition(imm); f != nil {
		a.put(f, d, n, 0, field)
		return
	}
	a.loadImmediate(addressTemp, imm)
	a.put(add, d, n, addressTemp, 0)
}

// subtractAndTest subtracts any number, and sets the flags.
func (a *assembler) subtractAndTest(d, n reg, imm int64) {
	if subsImm.imm.holds(imm) {
		a.put(subsImm, d, n, 0, imm)
		return
	}
	a.loadImmediate(addressTemp, imm)
	a.put(subs, d, n, addressTemp, 0)
}

// memory is the address base + index + disp.
type memory struct {
	base, index reg
	disp        int64
}

func memoryAt(base reg, disp int64) memory { return memory{base, noReg, disp} }

// transfer loads or stores r in the addressing mode that reaches m most cheaply.
func (a *assembler) transfer(t *transfer, r reg, m memory) {
	switch {
	case m.index != noReg && m.disp == 0:
		a.put(t.indexed, r, m.base, m.index, 0)
	case m.index == noReg && t.scaled.imm.holds(m.disp):
		a.put(t.scaled, r, m.base, 0, m.disp)
	case m.index == noReg && t.unscaled.imm.holds(m.disp):
		a.put(t.unscaled, r, m.base, 0, m.disp)
	default:
		rest := m.disp & 0xfff &^ (t.scaled.imm.unit - 1)
		m.disp -= rest
		a.put(t.scaled, r, a.resolve(m), 0, rest)
	}
}

// resolve returns a register that holds the address m.
func (a *assembler) resolve(m memory) reg {
	if m.index != noReg {
		a.put(add, valueTemp, m.base, m.index, 0)
		m.base = valueTemp
	}
	if m.disp == 0 {
		return m.base
	}
	a.addImmediate(addressTemp, m.base, m.disp)
	return addressTemp
}
