package portable

import "github.com/weft-tensor/weft/codegen/ir"

// A variable is a value that needs a register.
type variable struct {
	typ      ir.Type
	hasLanes bool // it is a vector, and not a uniform one
	isPhi    bool
	home     *variable // the Phi whose register it shares
	register register

	first, last int   // the steps that mention it; first is negative for a constant
	around      *loop // the latest loop that uses it but does not define it
}

const unmentioned = -2

func newVariable(t ir.Type, varying bool) *variable {
	return &variable{typ: t, hasLanes: varying && t != ir.Int && !t.IsMask(), register: noRegister, first: unmentioned}
}

// fixed returns a variable that is in r before the first step.
func fixed(t ir.Type, r register) *variable { return &variable{typ: t, register: r, first: -1} }

// end returns the last step that needs v.
func (v *variable) end() int {
	if v.around != nil {
		return max(v.last, v.around.tail)
	}
	return v.last
}

// emit appends a step and returns its result.
func (c *compiler) emit(d draft) *variable {
	for i, v := range d.operands {
		c.touch(v, len(c.drafts))
		if !v.hasLanes {
			d.uniform |= 1 << i
		}
	}
	if d.result != nil {
		c.touch(d.result, len(c.drafts))
		d.lanes = int32(Machine().LanesOf(d.result.typ))
	}
	c.drafts = append(c.drafts, d)
	return d.result
}

func (c *compiler) touch(v *variable, position int) {
	if v.first == unmentioned {
		v.first = position
	}
	v.last = position
	for _, open := range c.loops {
		if open.head > v.first {
			v.around = open
			return
		}
	}
}

// borrowLoads lets a load point at its source if nothing is stored while its
// result is alive.
func (c *compiler) borrowLoads() {
	nextWrite := len(c.drafts)
	for i := len(c.drafts) - 1; i >= 0; i-- {
		switch d := &c.drafts[i]; {
		case d.writes:
			nextWrite = i
		case d.borrow != nil && d.result.home == nil && d.result.end() < nextWrite:
			d.run, d.name = d.borrow, d.name+" in place"
		}
	}
}

// assignRegisters turns the drafts into steps. It reuses the register that was
// freed last, which keeps the frame small and in the cache.
func (c *compiler) assignRegisters() {
	size := len(c.code.constants) * cellBytes
	var free [2][]register // without and with room for lanes
	dying := make([][]*variable, len(c.drafts))
	place := func(v *variable) register {
		if v == nil {
			return noRegister
		}
		if v.home != nil {
			v = v.home
		}
		if v.register != noRegister {
			return v.register
		}
		kind := bit(v.hasLanes)
		if n := len(free[kind]); n > 0 {
			v.register, free[kind] = free[kind][n-1], free[kind][:n-1]
		} else {
			v.register = register(size)
			size += cellBytes + int(kind)*vectorBytes
		}
		dying[v.end()] = append(dying[v.end()], v)
		return v.register
	}
	for i, d := range c.drafts {
		var args [4]*variable
		copy(args[:], d.operands)
		d.dst, d.a, d.b, d.c, d.d = place(d.result), place(args[0]), place(args[1]), place(args[2]), place(args[3])
		c.code.steps, c.code.names = append(c.code.steps, d.step), append(c.code.names, d.name)
		for _, v := range dying[i] {
			free[bit(v.hasLanes)] = append(free[bit(v.hasLanes)], v.register)
		}
	}
	c.code.Spill = (size + 63) &^ 63
}
