// Package portable is the target that runs the vector IR in plain Go.
//
// A Func becomes a flat list of steps. Each step runs one unrolled loop over a
// vector's lanes, so the cost of interpreting is shared among them. Three things
// keep short work cheap: a value that is the same in every lane is held and
// computed once, a vector knows how many of its lanes are defined, and most
// loads copy nothing, because steps read their operands where they lie.
//
// The loops are in kernels.go, which gen.go writes. A new operation is a row there
// and one in table.go. A formula that should be one step is only a row in gen.go.
package portable

import "unsafe"

// Code is a compiled Func. It is immutable, so any number of goroutines may
// call it at once, each with scratch memory of its own.
type Code struct {
	// Spill is the number of bytes, a multiple of 64, that a call overwrites
	// just below its scratch pointer.
	Spill int

	steps     []step
	entry     *step                       // the first, if there is one
	names     []string                    // of the steps
	constants []cell                      // the start of the frame
	tables    map[register]unsafe.Pointer // keeps alive what constants point to
}

// A step is one instruction of the interpreter.
type step struct {
	run           kernel // nil if control says what to do
	next          *step  // nil after the last
	target        *step  // where a jump goes
	imm           int64
	dst           operand
	a, b, c, d, e operand
	lanes         int32 // of a whole result
	uniform       form
	control       control
}

func (s *step) args() []*operand { return []*operand{&s.a, &s.b, &s.c, &s.d, &s.e} }

// A kernel carries out a step.
type kernel func(*step, frame)

// A control is a step that is too small, or too tied to Call, to be a kernel.
type control uint8

const (
	addInts   control = iota + 1
	loadLane          // LoadSplat of 32 bits
	readParam         // word imm
	skip              // jump unless a < b
	repeat            // add imm to a, and jump if a < b
)

// The first registers of every frame hold the arguments of the call.
const (
	scratchRegister = register(iota * cellBytes)
	beginRegister
	endRegister
	argumentCells = iota
)

// Call runs the tasks from begin up to end. The caller keeps alive, and off
// the stack, all memory that the parameters point to.
func (c *Code) Call(params *uint64, scratch unsafe.Pointer, begin, end int) {
	f := frame{unsafe.Add(scratch, -c.Spill)}
	copy(unsafe.Slice((*cell)(f.base), len(c.constants)), c.constants)
	f.setInt(held(scratchRegister), int64(uintptr(scratch)))
	f.setInt(held(beginRegister), int64(begin))
	f.setInt(held(endRegister), int64(end))

	for s := c.entry; s != nil; {
		if s.run != nil {
			s.run(s, f)
			s = s.next
			continue
		}
		next := s.next
		switch s.control {
		case addInts:
			f.setInt(s.dst, f.int(s.a)+f.int(s.b))
		case loadLane:
			*scalar[uint32](f, s.dst) = *at[uint32](f.int(s.a)+s.imm, 0)
		case repeat:
			index := f.int(s.a) + s.imm
			f.setInt(s.a, index)
			if index < f.int(s.b) {
				next = s.target
			}
		case skip:
			if f.int(s.a) >= f.int(s.b) {
				next = s.target
			}
		case readParam:
			f.setInt(s.dst, *element[int64](unsafe.Pointer(params), int(s.imm)))
		}
		s = next
	}
}
