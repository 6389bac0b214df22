package amd64

import (
	"encoding/binary"

	"github.com/weft-tensor/weft/codegen/internal/isel"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

type reg = regalloc.Reg

const (
	noReg     = regalloc.InMemory
	rax   reg = 0
	rdx   reg = 2
	rsp   reg = 4
	rbp   reg = 5
	rsi   reg = 6
	rdi   reg = 7
	rip   reg = 16 // as a base, it makes the displacement an offset in the constant pool

	paramsReg, scratchReg = rdi, rsi
)

// An operand is what ModRM.rm names: a register, or memory.
type operand struct {
	disp        int32
	base, index reg
	scale       uint8
	memory      bool // otherwise the operand is the register base
	splat       bool // one element of memory, in every lane
}

func direct(r reg) operand { return operand{base: r, index: noReg} }

func memoryAt(base reg, disp int) operand {
	return operand{memory: true, base: base, index: noReg, disp: int32(disp)}
}

// extensions returns the X and B bits, which extend the operand's registers.
func (o operand) extensions() (x, b byte) {
	switch {
	case !o.memory:
		return bit(o.base, 4), bit(o.base, 3)
	case o.index == noReg:
		return 0, bit(o.base, 3)
	}
	return bit(o.index, 3), bit(o.base, 3)
}

func bit(r reg, n int) byte { return byte(r) >> n & 1 }

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func fitsInt8(n int64) bool  { return n == int64(int8(n)) }
func fitsInt32(n int64) bool { return n == int64(int32(n)) }

// An assembler appends instructions to its code.
type assembler struct {
	isa      encoding
	code     []byte
	poolRefs []int // where displacements lack the pool's own offset
}

// fields are the parts of a vector instruction besides its form.
type fields struct {
	rm        operand
	size      int // of a vector, in bytes
	reg, vvvv reg
	mask      reg // k0 for none
	zeroing   bool
	imm       byte
}

// vector encodes an instruction, with EVEX wherever the ISA allows it.
func (a *assembler) vector(f *form, in fields) {
	var prefix, escape byte = 0, 1
	switch byte(f.code >> 16) {
	case 0x66:
		prefix = 1
	case 0xf3:
		prefix = 2
	case 0xf2:
		prefix = 3
	}
	switch byte(f.code >> 8) {
	case 0x38:
		escape = 2
	case 0x3a:
		escape = 3
	}
	length := byte(in.size / 32)
	if f.has(xmmOnly | ymmOnly) {
		length = flag(f.has(ymmOnly))
	}
	x, b := in.rm.extensions()
	rxb := (bit(in.reg, 3)<<2 | x<<1 | b) ^ 7
	vvvv := ^byte(in.vvvv) & 15
	unit := 1
	switch {
	case a.isa == avx512 && !f.has(vexOnly):
		high := bit(in.vvvv, 4)
		if in.rm.index != noReg {
			high |= bit(in.rm.index, 4) // a vector of indices
		}
		a.bytes(0x62, rxb<<5|(bit(in.reg, 4)^1)<<4|escape, flag(f.has(w1|evexW1))<<7|vvvv<<3|4|prefix,
			flag(in.zeroing)<<7|length<<5|flag(in.rm.splat)<<4|(high^1)<<3|byte(in.mask))
		if unit = f.memorySize(in.size); in.rm.splat {
			unit = f.splatSize()
		}
	case x|b == 0 && escape == 1 && !f.has(w1):
		a.bytes(0xc5, rxb>>2<<7|vvvv<<3|length<<2|prefix)
	default:
		a.bytes(0xc4, rxb<<5|escape, flag(f.has(w1))<<7|vvvv<<3|length<<2|prefix)
	}
	a.bytes(byte(f.code))
	a.modRM(in.reg, in.rm, unit, int(flag(f.has(imm8))))
	if f.has(imm8) {
		a.bytes(in.imm)
	}
}

// modRM encodes the operands. A short displacement counts in units, and
// trailing bytes of immediate will follow.
func (a *assembler) modRM(r reg, o operand, unit, trailing int) {
	const hasSIB, noBase = 4, 5
	field, base := byte(r)&7<<3, byte(o.base)&7
	if !o.memory {
		a.bytes(0xc0 | field | base)
		return
	}
	if o.base == rip {
		a.bytes(field | noBase)
		a.poolRefs = append(a.poolRefs, len(a.code))
		a.int32(o.disp - int32(len(a.code)+4+trailing))
		return
	}
	short := o.disp >> isel.Log2(unit)
	var mod byte = 0x80
	switch {
	case o.disp == 0 && base != noBase:
		mod = 0
	case short*int32(unit) == o.disp && fitsInt8(int64(short)):
		mod = 0x40
	}
	switch {
	case o.index != noReg:
		a.bytes(mod|field|hasSIB, byte(isel.Log2(int(o.scale)))<<6|byte(o.index)&7<<3|base)
	case base == hasSIB:
		a.bytes(mod|field|hasSIB, hasSIB<<3|base)
	default:
		a.bytes(mod | field | base)
	}
	switch mod {
	case 0x40:
		a.bytes(byte(short))
	case 0x80:
		a.int32(o.disp)
	}
}

// An opcode is a scalar instruction: one or two bytes, and the bits below.
type opcode uint32

const (
	quad  opcode = 1 << (16 + iota) // 64-bit operands
	word                            // 16-bit operands
	rep                             // the prefix F3, which is part of some opcodes
	digit                           // this times n puts n in ModRM.reg
)

// The scalar instructions. Those that end in Imm take 32 bits.
const (
	add      = quad | 0x03
	sub      = quad | 0x2b
	and      = quad | 0x23
	xor      = quad | 0x33
	compare  = quad | 0x3b
	imul     = quad | 0x0faf
	cmovl    = quad | 0x0f4c
	cmovg    = quad | 0x0f4f
	popcnt   = quad | rep | 0x0fb8
	tzcnt    = quad | rep | 0x0fbc // without BMI1 it is bsf, which differs only for 0
	lea      = quad | 0x8d
	mov      = quad | 0x8b
	movsxd   = quad | 0x63
	movStore = quad | 0x89
	addImm   = quad | 0x81
	subImm   = quad | 0x81 | 5*digit
	cmpImm   = quad | 0x81 | 7*digit
	imulImm  = quad | 0x69
	movImm   = quad | 0xc7
	testImm  = quad | 0xf7
	shl      = quad | 0xc1 | 4*digit
	shr      = quad | 0xc1 | 5*digit
	sar      = quad | 0xc1 | 7*digit
	mulWide  = quad | 0xf7 | 4*digit
	divWide  = quad | 0xf7 | 6*digit

	prefetcht0 = 0x0f18 | 1*digit
	prefetcht1 = 0x0f18 | 2*digit
)

// Moves of 1, 2, 4 and 8 bytes.
var (
	scalarLoads  = [4]opcode{0x0fb6, 0x0fb7, 0x8b, mov}
	scalarStores = [4]opcode{0x88, word | 0x89, 0x89, movStore}
)

// scalar encodes an instruction. Pass 0 for r if op has a digit.
func (a *assembler) scalar(op opcode, r reg, o operand) { a.scalarThen(op, r, o, 0) }

// scalarImm encodes an instruction that ends in an immediate.
func (a *assembler) scalarImm(op opcode, r reg, o operand, imm int32) {
	const shortForm = 2
	switch code := byte(op); {
	case code == 0xc1:
	case (code == 0x81 || code == 0x69) && fitsInt8(int64(imm)):
		op |= shortForm
	default:
		a.scalarThen(op, r, o, 4)
		a.int32(imm)
		return
	}
	a.scalarThen(op, r, o, 1)
	a.bytes(byte(imm))
}

func (a *assembler) scalarThen(op opcode, r reg, o operand, trailing int) {
	if op&word != 0 {
		a.bytes(0x66)
	}
	if op&rep != 0 {
		a.bytes(0xf3)
	}
	x, b := o.extensions()
	a.bytes(0x40 | flag(op&quad != 0)<<3 | bit(r, 3)<<2 | x<<1 | b)
	if escape := byte(op >> 8); escape != 0 {
		a.bytes(escape)
	}
	a.bytes(byte(op))
	a.modRM(r|reg(op/digit), o, 1, trailing)
}

func (a *assembler) loadImmediate(r reg, n int64) {
	if fitsInt32(n) {
		a.scalarImm(movImm, 0, direct(r), int32(n))
		return
	}
	a.bytes(0x48|bit(r, 3), 0xb8|byte(r)&7)
	a.code = binary.LittleEndian.AppendUint64(a.code, uint64(n))
}

// A condition is the low half of a conditional jump's opcode. Flipping its last bit negates it.
type condition byte

const (
	ifZero    condition = 0x4
	ifLess    condition = 0xc
	ifGreater condition = 0xf
)

// jumpBack jumps to an earlier offset.
func (a *assembler) jumpBack(c condition, target int) {
	if distance := target - len(a.code) - 2; fitsInt8(int64(distance)) {
		a.bytes(0x70|byte(c), byte(distance))
		return
	}
	a.bytes(0x0f, 0x80|byte(c))
	a.int32(int32(target - len(a.code) - 4))
}

// jumpAhead starts a jump, and returns what to give land at its target.
func (a *assembler) jumpAhead(c condition) int {
	a.bytes(0x0f, 0x80|byte(c), 0, 0, 0, 0)
	return len(a.code)
}

func (a *assembler) land(jump int) {
	binary.LittleEndian.PutUint32(a.code[jump-4:], uint32(len(a.code)-jump))
}

// nops holds an instruction that does nothing of each length.
var nops = [...]string{
	1: "\x90", "\x66\x90", "\x0f\x1f\x00", "\x0f\x1f\x40\x00", "\x0f\x1f\x44\x00\x00", "\x66\x0f\x1f\x44\x00\x00",
	"\x0f\x1f\x80\x00\x00\x00\x00", "\x0f\x1f\x84\x00\x00\x00\x00\x00", "\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
}

func (a *assembler) align(boundary int) {
	for len(a.code)%boundary != 0 {
		a.code = append(a.code, nops[min(boundary-len(a.code)%boundary, len(nops)-1)]...)
	}
}

func (a *assembler) bytes(b ...byte) { a.code = append(a.code, b...) }

func (a *assembler) int32(n int32) { a.code = binary.LittleEndian.AppendUint32(a.code, uint32(n)) }
