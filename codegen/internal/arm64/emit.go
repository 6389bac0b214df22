package arm64

import (
	"github.com/weft-tensor/weft/codegen/internal/isel"
	"github.com/weft-tensor/weft/codegen/internal/regalloc"
)

// spillBias lets the slots below the scratch pointer be reached by positive
// offsets, which go much further than negative ones.
const spillBias = 32 << 10

// An emitter encodes a program as the allocator hands it over.
type emitter struct {
	assembler
	program *program
	pool    isel.Pool
	open    []labels
}

// labels are an open region's start, and the branch that skips it if there is one.
type labels struct {
	head int
	skip branch
}

func emit(p *program, far bool) (code []byte, text, spill int) {
	e := &emitter{assembler: assembler{code: make([]byte, 0, 6*len(p.Instrs)+256), far: far}, program: p}
	e.put(here, poolReg, 0, 0, 0)
	high, low := e.addToPoolReg(addHigh), e.addToPoolReg(addImm)
	e.addImmediate(spillReg, spillReg, -spillBias)
	slots := regalloc.Allocate(&p.Func, banks, e)
	e.put(ret, 0, 0, 0, 0)

	text = len(e.code)
	e.align(64)
	e.patch(high, addHigh, int64(len(e.code)>>12))
	e.patch(low, addImm, int64(len(e.code)&0xfff))
	return append(e.code, e.pool.Data...), text, (slots + 63) &^ 63
}

// addToPoolReg returns the offset of an addition whose immediate is yet to be patched in.
func (e *emitter) addToPoolReg(f *form) int {
	e.put(f, poolReg, poolReg, 0, 0)
	return len(e.code) - 4
}

// Enter skips a region that would run no trips, and marks its head.
func (e *emitter) Enter(v value, counter regalloc.Location) {
	c := e.program.ControlOf(v)
	var l labels
	if !c.Entered {
		e.subtractAndTest(zeroReg, e.fetch(counter), int64(c.Limit))
		l.skip = e.branchIf(conditionOf(c).fails, conditionOf(c).holds)
	}
	if c.Innermost {
		e.align(16)
	}
	l.head = len(e.code)
	e.open = append(e.open, l)
}

// Leave counts a trip of a loop, and ends the region.
func (e *emitter) Leave(v value, counter regalloc.Location) {
	c, l := e.program.ControlOf(v), e.open[len(e.open)-1]
	e.open = e.open[:len(e.open)-1]
	if c.Step != 0 {
		r := e.fetch(counter)
		if c.CountsUp {
			e.addImmediate(r, r, int64(c.Step))
			e.subtractAndTest(zeroReg, r, int64(c.Limit))
		} else {
			e.subtractAndTest(r, r, int64(c.Step))
		}
		if counter.Reg == noReg {
			e.transfer(storeInt, r, e.home(counter))
		}
		e.aim(e.branchIf(conditionOf(c).holds, conditionOf(c).fails), l.head)
	}
	if l.skip.form != nil {
		e.aim(l.skip, len(e.code))
	}
}

func conditionOf(c *isel.Control) condition {
	if c.CountsUp {
		return ifLess
	}
	return ifGreater
}

// fetch returns a register that holds an Int, which is valueTemp if it has none of its own.
func (e *emitter) fetch(at regalloc.Location) reg {
	if at.Reg != noReg {
		return at.Reg
	}
	e.Move(regalloc.Scalar, regalloc.Location{Reg: valueTemp}, at)
	return valueTemp
}

// Move copies, stores, reloads or recreates a value.
func (e *emitter) Move(class regalloc.Class, to, from regalloc.Location) {
	load, store := loadVector[vectorSize], storeVector[vectorSize]
	if class == regalloc.Scalar {
		load, store = loadInt[8], storeInt
	}
	var c isel.Constant
	if from.Slot == 0 {
		c = e.program.Facts[from.Value].Constant
	}
	switch {
	case to.Reg == noReg:
		e.transfer(store, from.Reg, e.home(to))
	case c.Kind == isel.Splat && c.Bits == 0: // which some processors do without a pipe, unlike a copy
		e.put(allZeros, to.Reg, 0, 0, 0)
	case from.Reg != noReg && class == regalloc.Scalar:
		e.put(mov, to.Reg, 0, from.Reg, 0)
	case from.Reg != noReg:
		e.put(orr, to.Reg, from.Reg, from.Reg, 0)
	case c.Kind == isel.Integer:
		e.loadImmediate(to.Reg, c.Bits)
	case c.Kind == isel.Splat && c.Bits == -1:
		e.put(allOnes, to.Reg, 0, 0, 0)
	default:
		e.transfer(load, to.Reg, e.home(from))
	}
}

// home returns the memory of a value that is in no register.
func (e *emitter) home(at regalloc.Location) memory {
	if at.Slot != 0 {
		return memoryAt(spillReg, spillBias-int64(at.Slot))
	}
	switch c := e.program.Facts[at.Value].Constant; c.Kind {
	case isel.Parameter:
		return memoryAt(paramsReg, c.Bits)
	case isel.Argument:
		return memoryAt(stackReg, c.Bits)
	case isel.Splat:
		return memoryAt(poolReg, int64(e.pool.Repeat(c.Bits, vectorSize)))
	default:
		return memoryAt(poolReg, int64(e.pool.Table(e.program.Tables[c.Bits])))
	}
}

// Instr encodes the instruction v.
func (e *emitter) Instr(v value, at *regalloc.Operands) {
	in := &e.program.Details[v]
	d, n, m := at.Result, max(at.Args[0].Reg, 0), max(at.Args[1].Reg, 0)
	if d == noReg {
		d = max(at.Args[dataArg].Reg, 0)
	}
	address := memory{n, at.Args[1].Reg, in.disp}
	switch in.recipe {
	case plain:
		e.put(in.form, d, n, m, in.imm)
	case compared:
		e.put(subs, zeroReg, n, m, 0)
		e.put(in.form, d, n, m, 0)
	case blended:
		switch mask := at.Args[2].Reg; at.Overwritten() {
		case 0:
			e.put(bif, d, m, mask, 0)
		case 1:
			e.put(bit, d, n, mask, 0)
		default:
			e.put(bsl, d, n, m, 0)
		}
	case transferred:
		e.transfer(in.transfer, d, address)
	case resolved:
		if guard := at.Args[guardArg].Reg; guard != noReg {
			skip := e.branch(skipIfClear[in.guard], guard)
			defer func() { e.aim(skip, len(e.code)) }()
		}
		e.put(in.form, d, e.resolve(address), 0, in.imm)
	case tableAddress:
		e.addImmediate(d, poolReg, int64(e.pool.Table(e.program.Tables[in.imm])))
	}
}
