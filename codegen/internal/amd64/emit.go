package amd64

import (
	"encoding/binary"
	"fmt"

	"github.com/weft-tensor/weft/codegen/internal/isel"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

type (
	location = regalloc.Location
	operands = regalloc.Operands
)

// An emitter encodes a program as the allocator hands it over.
type emitter struct {
	assembler
	program *program
	pool    isel.Pool
	open    []labels
}

// labels are the offsets of an open region's start and of the jump that skips it, or 0.
type labels struct{ head, skip int }

func newEmitter(p *program) *emitter {
	return &emitter{assembler: assembler{isa: p.isa, code: make([]byte, 0, 8*len(p.Instrs)+256)}, program: p}
}

// finish ends the code, appends the constants, and returns the length without them.
func (e *emitter) finish() int {
	if e.program.streams {
		e.bytes(0x0f, 0xae, 0xf8) // sfence
	}
	e.bytes(0xc5, 0xf8, 0x77, 0xc3) // vzeroupper, ret
	text := len(e.code)
	e.align(64)
	for _, at := range e.poolRefs {
		disp := e.code[at:]
		binary.LittleEndian.PutUint32(disp, binary.LittleEndian.Uint32(disp)+uint32(len(e.code)))
	}
	e.bytes(e.pool.Data...)
	return text
}

// Enter skips a region that would run no trips, and marks its head.
func (e *emitter) Enter(v value, counter location) {
	c := e.program.ControlOf(v)
	var l labels
	if !c.Entered {
		e.scalarImm(cmpImm, 0, e.operand(counter, nil), c.Limit)
		l.skip = e.jumpAhead(conditionOf(c) ^ 1)
	}
	if c.Innermost {
		e.align(32)
	}
	l.head = len(e.code)
	e.open = append(e.open, l)
}

// Leave counts a trip of a loop, and ends the region.
func (e *emitter) Leave(v value, counter location) {
	c, l := e.program.ControlOf(v), e.open[len(e.open)-1]
	e.open = e.open[:len(e.open)-1]
	if c.Step != 0 {
		if o := e.operand(counter, nil); c.CountsUp {
			e.scalarImm(addImm, 0, o, c.Step)
			e.scalarImm(cmpImm, 0, o, c.Limit)
		} else {
			e.scalarImm(subImm, 0, o, c.Step)
		}
		e.jumpBack(conditionOf(c), l.head)
	}
	if l.skip != 0 {
		e.land(l.skip)
	}
}

func conditionOf(c *isel.Control) condition {
	if c.CountsUp {
		return ifLess
	}
	return ifGreater
}

// Move copies, stores, reloads or recreates a value.
func (e *emitter) Move(class regalloc.Class, to, from location) {
	load, store := vmovaps, vstoreps
	if class == regalloc.Mask {
		load, store = kmovLoad, kmovStore
	}
	c, size := isel.Constant{}, e.isa.vectorSize()
	if from.Reg == noReg && from.Slot == 0 {
		c = e.program.Facts[from.Value].Constant
	}
	switch {
	case to.Reg == noReg && class == regalloc.Scalar:
		e.scalar(movStore, from.Reg, e.operand(to, nil))
	case to.Reg == noReg:
		e.vector(store, fields{size: size, reg: from.Reg, rm: e.operand(to, nil)})
	case c.Kind == isel.Integer:
		e.loadImmediate(to.Reg, c.Bits)
	case class == regalloc.Scalar:
		e.scalar(mov, to.Reg, e.operand(from, nil))
	case c.Kind == isel.Splat && c.Bits == 0:
		e.zero(to.Reg)
	case c.Kind == isel.Splat:
		e.vector(vbroadcast[3], fields{size: size, reg: to.Reg, rm: e.repeated(c.Bits, 8)})
	default:
		e.vector(load, fields{size: size, reg: to.Reg, rm: e.operand(from, load)})
	}
}

func (e *emitter) zero(r reg) {
	e.vector(vpxor[0], fields{size: 16, reg: r, vvvv: r, rm: direct(r)})
}

// operand names a location. A constant is laid out as the form f can read it.
func (e *emitter) operand(at location, f *form) operand {
	if at.Reg != noReg {
		return direct(at.Reg)
	}
	if at.Slot != 0 {
		return memoryAt(scratchReg, -e.program.workSize-int(at.Slot))
	}
	switch c := e.program.Facts[at.Value].Constant; c.Kind {
	case isel.Parameter:
		return memoryAt(paramsReg, int(c.Bits))
	case isel.Argument:
		return memoryAt(rsp, int(c.Bits))
	case isel.Table:
		return e.table(c.Bits)
	case isel.Integer, isel.Mask:
		return e.repeated(c.Bits, 8)
	case isel.Splat:
		if e.isa == avx2 || !f.has(splat8) && (!f.has(splat4) || int32(c.Bits) != int32(c.Bits>>32)) {
			return e.repeated(c.Bits, e.isa.vectorSize())
		}
		o := e.repeated(c.Bits, 8)
		o.splat = true
		return o
	}
	panic(fmt.Sprintf("amd64: value %d is neither in a register nor in memory", at.Value))
}

// table and repeated name constants in the pool that follows the code.

func (e *emitter) table(n int64) operand { return memoryAt(rip, e.pool.Table(e.program.Tables[n])) }

func (e *emitter) repeated(bits int64, size int) operand {
	return memoryAt(rip, e.pool.Repeat(bits, size))
}

// address returns the memory that an instruction names itself.
func (d *detail) address(at *operands) operand {
	o := operand{memory: true, base: scratchReg, index: at.Args[indexArg].Reg, scale: d.scale, disp: d.disp, splat: d.splat}
	if at.Args[baseArg].Value != none {
		o.base = at.Args[baseArg].Reg
	}
	return o
}

// source returns source i of an instruction, which may be a load folded into it.
func (e *emitter) source(d *detail, at *operands, i int) operand {
	if d.folded.Has(i) {
		return d.address(at)
	}
	return e.operand(at.Args[i], d.form)
}

// Instr encodes the instruction v.
func (e *emitter) Instr(v value, at *operands) {
	d := &e.program.Details[v]
	if d.recipe >= twoAddress {
		e.scalarInstr(d, at)
		return
	}
	f := d.form
	in := fields{size: int(d.size), reg: at.Result, mask: max(at.Args[maskArg].Reg, 0), zeroing: d.zeroing, imm: byte(d.imm)}
	sources := func(register, last int) { in.vvvv, in.rm = at.Args[register].Reg, e.source(d, at, last) }
	switch d.recipe {
	case plainVector:
		switch {
		case f.has(shifts):
			in.reg, in.vvvv, in.rm = reg(f.traits>>digitShift), at.Result, e.source(d, at, 0)
		case f.has(reversed):
			in.reg, in.rm = at.Args[0].Reg, direct(at.Result)
		case f.has(unary):
			in.rm = e.source(d, at, 0)
		case at.Args[0].Reg == noReg: // it commutes
			sources(1, 0)
		default:
			sources(0, 1)
		}
	case storeVector:
		in.reg, in.vvvv, in.rm = at.Args[0].Reg, max(at.Args[1].Reg, 0), d.address(at)
	case streamVector:
		in.reg, in.rm = at.Args[0].Reg, d.address(at)
		e.scalar(lea, at.Temp, in.rm)
		e.scalarImm(testImm, 0, direct(at.Temp), int32(d.size-1))
		unaligned := e.jumpAhead(ifZero ^ 1)
		e.vector(vstreamps, in)
		e.land(unaligned)
		defer e.land(e.jumpAhead(ifZero))
	case blendVector:
		sources(0, 1)
		in.imm = byte(at.Args[2].Reg) << 4
	case fusedVector:
		order, register, last := fusedOrder(at)
		f = vfma[d.imm][order][flag(d.wide)]
		sources(register, last)
	case permuteTwo:
		tied := at.Overwritten()
		f = [...]family{vpermi2, vpermt2}[tied][flag(d.wide)]
		sources(1-tied, 2)
	case gatherVector, scatterVector:
		e.copyMask(at.Temp, at.Args[maskArg].Reg)
		in.rm, in.mask = d.address(at), at.Temp
		if e.isa == avx2 {
			in.vvvv = at.Temp
		}
		if d.recipe == scatterVector {
			in.reg = at.Args[0].Reg
		} else {
			e.zero(at.Result) // or it would wait for the register's old value
		}
	}
	e.vector(f, in)
}

// fusedOrder picks 132, 213 or 231 for sources 0*1+2, to suit the one that is overwritten.
// It also returns which of the others goes in a register, and which may be memory.
func fusedOrder(at *operands) (order, register, last int) {
	tied := at.Overwritten()
	switch {
	case tied == 2 && at.Args[0].Reg == noReg:
		return 2, 1, 0
	case tied == 2:
		return 2, 0, 1
	case at.Args[2].Reg == noReg:
		return 1, 1 - tied, 2
	}
	return 0, 2, 1 - tied
}

// copyMask copies a mask, or makes a full one if from is absent.
func (e *emitter) copyMask(to, from reg) {
	move, fill := vmovaps, vpcmpeq[0]
	if e.isa == avx512 {
		move, fill = kmovLoad, kxnor
	}
	if from == noReg {
		e.vector(fill, fields{size: 32, reg: to, rm: direct(0)}) // register 0 equals itself
	} else {
		e.vector(move, fields{size: 32, reg: to, rm: direct(from)})
	}
}

func (e *emitter) scalarInstr(d *detail, at *operands) {
	switch d.recipe {
	case twoAddress:
		e.scalar(d.opcode, at.Result, e.source(d, at, 1-at.Overwritten()))
	case unaryScalar:
		e.scalar(d.opcode, at.Result, e.source(d, at, 0))
	case chooseScalar:
		other := e.source(d, at, 1-at.Overwritten())
		e.scalar(compare, at.Result, other)
		e.scalar(d.opcode, at.Result, other)
	case withImmediate:
		r := at.Result
		if d.opcode >= digit {
			r = 0
		}
		e.scalarImm(d.opcode, r, e.source(d, at, 0), int32(d.imm))
	case addressed:
		e.scalar(d.opcode, max(at.Result, at.Args[0].Reg, 0), d.address(at))
	case tableAddress:
		e.scalar(lea, at.Result, e.table(d.imm))
	case wideScalar:
		e.wideScalar(d.opcode, at.Result, e.source(d, at, 0), e.source(d, at, 1))
	case copyLane:
		e.copyLane(d, at)
	}
}

// wideScalar computes the high half of an unsigned product, or an unsigned
// quotient. It borrows rax and rdx, so that the allocator needs no fixed registers.
func (e *emitter) wideScalar(op opcode, result reg, x, y operand) {
	borrowed := [...]reg{rax, rdx}
	saved := func(r reg) operand { return memoryAt(scratchReg, workSaved+4*int(r)) }
	for _, r := range borrowed {
		e.scalar(movStore, r, saved(r))
		if y == direct(r) {
			y = saved(r)
		}
	}
	e.scalar(mov, rax, x)
	answer := rdx
	if op == divWide {
		answer = rax
		e.scalar(xor, rdx, direct(rdx))
	}
	e.scalar(op, 0, y)
	e.scalar(mov, result, direct(answer))
	for _, r := range borrowed {
		if r != result {
			e.scalar(mov, r, saved(r))
		}
	}
}

func (e *emitter) copyLane(d *detail, at *operands) {
	if at.Args[0].Value != none {
		e.scalarImm(testImm, 0, e.source(d, at, 0), 1<<d.imm)
		defer e.land(e.jumpAhead(ifZero))
	}
	size := int(d.size)
	from, to := d.address(at), memoryAt(scratchReg, workData+int(d.imm)*size)
	if d.outward {
		from, to = to, from
	}
	e.scalar(scalarLoads[isel.Log2(size)], at.Temp, from)
	e.scalar(scalarStores[isel.Log2(size)], at.Temp, to)
}
