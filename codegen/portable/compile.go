package portable

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/weft-tensor/weft/codegen/ir"
)

// A compiler turns a Func into drafts, which are steps that lack registers.
type compiler struct {
	fn      *ir.Func
	code    Code
	varying []bool      // by ir.Value: its lanes may differ
	uses    []int       // by ir.Value
	vars    []*variable // by ir.Value
	known   map[cell]register
	drafts  []draft
	loops   []*loop // the open ones, outermost first
}

type draft struct {
	step
	name       string
	result     *variable
	operands   []*variable
	jump       int    // the draft that it may go to
	borrow     kernel // of a load: what to run if its memory outlasts its result
	writes     bool   // to memory
	mayOverlap bool   // what it writes may overlap what it reads
	lanewise   bool   // it reads no block of an operand that has no defined lane
}

// Compile translates a well-formed Func that was built for Machine.
func Compile(fn *ir.Func) *Code {
	c := &compiler{fn: fn, varying: findVarying(fn), uses: countUses(fn), vars: make([]*variable, len(fn.Instrs)), known: map[cell]register{}}
	c.code.constants, c.code.tables = make([]cell, argumentCells), map[register]unsafe.Pointer{}
	c.body(fn.Body)
	c.borrowLoads()
	c.assignRegisters()
	c.link()
	code := c.code
	return &code
}

// link turns the drafts that still have work to do into the code's steps.
func (c *compiler) link() {
	for _, d := range c.drafts {
		if !d.isElided() {
			c.code.steps, c.code.names = append(c.code.steps, d.step), append(c.code.names, d.name)
		}
	}
	starts := make([]*step, len(c.drafts)+1) // the first step from each draft on
	n := len(c.code.steps)
	for i, d := range slices.Backward(c.drafts) {
		if starts[i] = starts[i+1]; !d.isElided() {
			n--
			starts[i] = &c.code.steps[n]
		}
	}
	for i, d := range c.drafts {
		if !d.isElided() {
			starts[i].next, starts[i].target = starts[i+1], starts[d.jump]
		}
	}
	c.code.entry = starts[0]
}

// findVarying marks the values that are not certain to be uniform.
func findVarying(fn *ir.Func) []bool {
	users := make([][]ir.Value, len(fn.Instrs))
	var pending []ir.Value
	for v, in := range fn.Instrs {
		switch {
		case in.Op == ir.Vector, in.Op == ir.Load, in.Op == ir.Gather, in.Op == ir.First:
			pending = append(pending, ir.Value(v))
		case in.Op != ir.Fold && in.Type != ir.Int:
			for _, arg := range in.Args {
				if arg != ir.None {
					users[arg] = append(users[arg], ir.Value(v))
				}
			}
		}
	}
	for _, region := range fn.Regions {
		for _, c := range region.Carried {
			users[c.Init], users[c.Next] = append(users[c.Init], c.Phi), append(users[c.Next], c.Phi)
		}
	}
	varying := make([]bool, len(fn.Instrs))
	for len(pending) > 0 {
		v := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if !varying[v] {
			varying[v] = true
			pending = append(pending, users[v]...)
		}
	}
	return varying
}

func (c *compiler) body(body []ir.Value) {
	matches, body := c.combine(body)
	for _, v := range body {
		found, matched := matches[v]
		switch in := c.fn.Instrs[v]; {
		case matched:
			c.vars[v] = c.emitMatch(found)
		case in.Op.HasRegion():
			c.region(in)
		case in.Op.HasEffect():
			c.store(in)
		case in.Op.ReadsMemory():
			c.vars[v] = c.load(in)
		default:
			c.vars[v] = c.compute(in, c.varying[v])
		}
	}
}

// variables returns those of the values that are not None.
func (c *compiler) variables(values []ir.Value) (vars []*variable) {
	for _, v := range values {
		if v != ir.None {
			vars = append(vars, c.vars[v])
		}
	}
	return vars
}

func (c *compiler) compute(in ir.Instr, varying bool) *variable {
	args := c.variables(in.Args[:])
	d := draft{name: in.Op.String(), result: newVariable(in.Type, varying), operands: args}
	switch in.Op {
	case ir.Const:
		return c.constant(in.Type, uint64(in.Imm))
	case ir.Vector:
		return c.table(in.Type, c.fn.Tables[in.Imm])
	case ir.Scratch:
		return fixed(ir.Int, scratchRegister)
	case ir.Begin:
		return fixed(ir.Int, beginRegister)
	case ir.End:
		return fixed(ir.Int, endRegister)
	case ir.Bitcast:
		return args[0]
	case ir.Quantum:
		return c.widen(in.Storage, c.narrow(in.Storage, args[0]))
	case ir.Param:
		d.control, d.imm = readParam, in.Imm
	case ir.Splat:
		d.run = splats[in.Type]
	case ir.Convert, ir.ConvertU:
		d.run = conversions[in.Op][c.fn.Instrs[in.Args[0]].Type][in.Type]
	case ir.Lookup:
		entries := c.fn.Tables[in.Imm]
		d.run, d.imm, d.operands = lookups[in.Type], int64(len(entries)-1), append(args, c.table(in.Type, entries))
	case ir.Select:
		d.run = uniformSelects[in.Type]
		if varying {
			d.run = selects[in.Type]
		}
	case ir.Fold:
		d.name += " " + ir.Op(in.Imm).String()
		d.run, d.uniform, d.imm = lanewise[ir.Op(in.Imm)][in.Type], folded, c.fn.Instrs[in.Args[1]].Imm
		d.operands = []*variable{c.spread(args[0]), newVariable(in.Type, true)}
	default:
		c.chooseArithmetic(&d, in.Op, c.fn.Instrs[in.Args[0]].Type)
	}
	if d.run == nil && d.control == 0 {
		panic(fmt.Sprintf("portable: no %s that gives %s", d.name, in.Type))
	}
	return c.emit(d)
}

func (c *compiler) chooseArithmetic(d *draft, op ir.Op, t ir.Type) {
	switch {
	case t == ir.Int && op == ir.Add:
		d.control = addInts
	case t == ir.Int && op <= ir.FloorDiv:
		d.run = intKernel(op)
	case t == ir.F32 && op == ir.Abs:
		d.run, d.operands = and[uint32], append(d.operands, c.constant(t, math.MaxInt32))
	case t == ir.F64 && op == ir.Abs:
		d.run, d.operands = and[uint64], append(d.operands, c.constant(t, math.MaxInt64))
	default:
		d.run, d.lanewise = lanewise[op][t], true
		if args := d.operands; commutes(op) && !args[0].hasLanes && args[1].hasLanes {
			args[0], args[1] = args[1], args[0]
		}
	}
}

func (c *compiler) load(in ir.Instr) *variable {
	kernels := accessBySize[in.Storage.Size()]
	d := c.memoryDraft(in)
	d.result = newVariable(in.Type, in.Op != ir.LoadSplat)
	switch in.Op {
	case ir.LoadInt:
		d.run = loadInt[int64]
		if in.Storage == ir.Bits32 {
			d.run = loadInt[int32]
		}
	case ir.LoadSplat:
		if d.run = kernels.loadOne; in.Storage == ir.Bits32 {
			d.run, d.control = nil, loadLane
		}
	default:
		mask := c.vars[in.Args[2]]
		if mask == nil {
			mask = c.constant(in.Type.Mask(), 1)
		}
		d.operands = append(d.operands, c.count(in, in.Type), mask)
		if in.Op == ir.Gather {
			c.addIndices(&d, in, kernels.gather)
		} else {
			d.run, d.borrow = kernels.load, kernels.borrow
		}
	}
	return c.widen(in.Storage, c.emit(d))
}

func (c *compiler) store(in ir.Instr) {
	if in.Op == ir.Prefetch {
		return
	}
	kernels := accessBySize[in.Storage.Size()]
	data := c.vars[in.Args[2]]
	d := c.memoryDraft(in)
	d.run, d.writes, d.mayOverlap = kernels.store, true, in.Op == ir.Store
	d.operands = append(d.operands, c.count(in, data.typ), c.narrow(in.Storage, c.spread(data)))
	if in.Op == ir.Scatter {
		c.addIndices(&d, in, kernels.scatter)
	}
	c.emit(d)
}

func (c *compiler) memoryDraft(in ir.Instr) draft {
	return draft{step: step{imm: in.Imm}, name: in.Op.String() + " " + in.Storage.String(), operands: []*variable{c.vars[in.Args[0]]}}
}

// count returns how many lanes of type t an access covers.
func (c *compiler) count(in ir.Instr, t ir.Type) *variable {
	if in.Args[1] != ir.None {
		return c.vars[in.Args[1]]
	}
	if in.Args[3] != ir.None && c.vars[in.Args[3]].typ.IsWide() {
		t = ir.I64
	}
	return c.constant(ir.Int, uint64(Machine().LanesOf(t)))
}

func (c *compiler) addIndices(d *draft, in ir.Instr, kernels [2]kernel) {
	indices := c.spread(c.vars[in.Args[3]])
	d.run, d.operands = kernels[bit(indices.typ.IsWide())], append(d.operands, indices)
}

func (c *compiler) widen(format ir.Storage, v *variable) *variable {
	return c.recode("Widen "+format.String(), narrowFormats[format].widen, v)
}

func (c *compiler) narrow(format ir.Storage, v *variable) *variable {
	return c.recode("Narrow "+format.String(), narrowFormats[format].narrow, v)
}

func (c *compiler) recode(name string, run kernel, v *variable) *variable {
	if run == nil {
		return v
	}
	return c.emit(draft{step: step{run: run}, name: name, result: newVariable(v.typ, v.hasLanes), operands: []*variable{v}, lanewise: true})
}

// spread returns v with its lanes written out, for the kernels that need that.
func (c *compiler) spread(v *variable) *variable {
	if v.hasLanes {
		return v
	}
	return c.move(newVariable(v.typ, true), v)
}

func (c *compiler) move(dst, src *variable) *variable {
	d := draft{step: step{run: moveCell}, name: "Move", result: dst, operands: []*variable{src}}
	if src.hasLanes {
		d.run = moveVector
	} else if dst.hasLanes {
		d.run, d.name = spreads[dst.typ], "Spread"
	}
	return c.emit(d)
}

func (c *compiler) constant(t ir.Type, bits uint64) *variable {
	var value cell
	switch {
	case t.IsMask():
		value = cell{word: -bit(bits != 0), lanes: int64(Machine().LanesOf(t))}
	case t == ir.Int || t.IsWide():
		value.word = bits
	default:
		*(*uint32)(unsafe.Pointer(&value.word)) = uint32(bits)
	}
	return c.intern(t, value)
}

// table returns a constant vector of any length.
func (c *compiler) table(t ir.Type, entries []uint64) *variable {
	lanes := unsafe.Pointer(&make([]uint64, max(len(entries), vectorBytes/8))[0])
	for i, bits := range entries {
		if t.IsWide() {
			*element[uint64](lanes, i) = bits
		} else {
			*element[uint32](lanes, i) = uint32(bits)
		}
	}
	v := c.intern(t, cell{word: uint64(uintptr(lanes)), lanes: int64(len(entries))})
	v.hasLanes, c.code.tables[v.register] = true, lanes
	return v
}

func (c *compiler) intern(t ir.Type, value cell) *variable {
	r, ok := c.known[value]
	if !ok {
		r = register(len(c.code.constants) * cellBytes)
		c.known[value] = r
		c.code.constants = append(c.code.constants, value)
	}
	return fixed(t, r)
}
