// Package regalloc assigns registers to a target's instructions, which are in
// SSA form inside structured loops.
//
// One backward walk finds every operand's next use and every loop's demand for
// registers. One forward walk then hands registers out, and takes back the one
// whose value is needed last. A value that loses its register is stored once,
// where it was defined, so a store is never deeper in the loops than the work
// that made the value. Each loop starts by clearing the registers that its body
// needs and filling the rest with the invariants that it reads most, and each
// region ends by putting everything back where it was at the start.
package regalloc

import "math/bits"

// A Class is a kind of register.
type Class uint8

// The classes.
const (
	Void Class = iota // no register: an instruction that runs for its effect
	Scalar
	Vector
	Mask
	classes
)

// A Bank describes the registers of one class.
type Bank struct {
	Registers uint32 // bit r is set if register r may be handed out
	Size      int    // bytes in a spill slot, a power of two
}

// Banks describes a target's registers, by Class.
type Banks [classes]Bank

// A Value names an instruction and its result by its place in Func.Instrs.
type Value int32

// None stands for an absent operand.
const None Value = 0

// MaxArgs is the most operands that an instruction can have.
const MaxArgs = 6

// An ArgSet has bit i set if it holds operand i.
type ArgSet uint8

// Has reports whether operand i is in the set.
func (s ArgSet) Has(i int) bool { return s>>i&1 != 0 }

// A Kind says how the allocator treats an instruction.
type Kind uint8

// The kinds.
const (
	Pure     Kind = iota // dropped if nothing uses its result
	Effect               // always kept
	Constant             // in no body: the target can load it at any time, so it is never stored
	Phi                  // a variable of the next Nest in its body, which starts as operand 0
	Nest                 // runs a Region, controlled by operand 0
)

// An Instr holds what the allocator must know about an instruction.
type Instr struct {
	Args   [MaxArgs]Value
	Region int32 // a Nest's place in Func.Regions
	Kind   Kind
	Class  Class  // of the result
	Temp   Class  // of a register that the instruction may destroy, distinct from all its others
	Tied   ArgSet // unless empty, the result overwrites one of these operands
	Memory ArgSet // one of these operands may be left in memory
	Fresh  bool   // the result shares no operand's register; not with Tied
}

// A Region is a loop, or code that may be skipped. A loop's control value is one
// of its own phis, which the target may change in place at the end of a trip.
type Region struct {
	Loops   bool
	Carried []Carried
	Body    []Value
}

// A Carried says that Phi takes the value Next at the end of its Region.
type Carried struct{ Phi, Next Value }

// A Func is a function to allocate.
type Func struct {
	Instrs  []Instr // Instrs[0] is unused
	Regions []Region
	Body    []Value
}

// A Reg is a register's number within its class.
type Reg int8

// InMemory is the Reg of a Location that is not a register.
const InMemory Reg = -1

// A Location is where a value is: in a register, in the spill slot that starts
// Slot bytes below the top of the spill area, or, if Slot is 0, wherever the
// target keeps the Constant.
type Location struct {
	Value Value
	Slot  int32
	Reg   Reg
}

// Operands are the places that one instruction works on.
type Operands struct {
	Args         [MaxArgs]Location
	Result, Temp Reg
	tied         ArgSet
}

// Overwritten returns which of an instruction's tied operands its result replaces.
func (o *Operands) Overwritten() int {
	for tied := o.tied; ; tied &= tied - 1 {
		if i := bits.TrailingZeros8(uint8(tied)); o.Args[i].Reg == o.Result {
			return i
		}
	}
}

// An Emitter receives the allocated function, in order.
type Emitter interface {
	// Instr emits the instruction v.
	Instr(v Value, at *Operands)
	// Move copies a value. At least one of the locations is a register.
	Move(class Class, to, from Location)
	// Enter starts the region of the Nest v, and may skip it.
	Enter(v Value, control Location)
	// Leave ends that region. For a loop, it may go back to just after Enter.
	Leave(v Value, control Location)
}

// Allocate passes f to out with registers assigned, and returns the bytes that
// the spill slots take. The top of their area must be aligned to the largest slot.
func Allocate(f *Func, banks Banks, out Emitter) int {
	a := newAllocator(f, banks)
	a.analyse()
	a.assign()
	size := a.assignSlots()
	a.replay(out)
	return size
}
