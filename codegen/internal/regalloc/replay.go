package regalloc

import (
	"cmp"
	"slices"
)

type stepKind uint8

const (
	instrStep stepKind = iota
	markStep           // no code: value is in result from here on
	moveStep
	enterStep
	leaveStep
)

// A step is a decision, kept until it is known which values need storing.
type step struct {
	value  Value
	from   place // a move's source, or a region's control value
	args   [MaxArgs]Reg
	result Reg
	temp   Reg
	class  Class // of a move
	kind   stepKind
	store  bool // the result goes to its slot as well
}

// assignSlots lets values whose lifetimes do not overlap share a slot, and returns
// the size of them all. The small ones come first, within reach of short offsets.
func (a *allocator) assignSlots() int {
	var spilled [classes][]*value
	for v := range a.values {
		if state := &a.values[v]; state.spilled {
			spilled[state.class] = append(spilled[state.class], state)
		}
	}
	var size int32
	for _, class := range [...]Class{Scalar, Mask, Vector} {
		starting, ending := spilled[class], slices.Clone(spilled[class])
		slices.SortFunc(starting, func(x, y *value) int { return cmp.Compare(x.defined, y.defined) })
		slices.SortFunc(ending, func(x, y *value) int { return cmp.Compare(x.last, y.last) })
		width := int32(a.banks[class].Size)
		var free []int32
		for _, state := range starting {
			for ; ending[0].last < state.defined; ending = ending[1:] {
				free = append(free, ending[0].slot)
			}
			if len(free) == 0 {
				size = (size + 2*width - 1) &^ (width - 1)
				free = append(free, size)
			}
			state.slot, free = free[len(free)-1], free[:len(free)-1]
		}
	}
	return int(size)
}

func (a *allocator) replay(out Emitter) {
	locate := func(v Value, r Reg) Location { return Location{Value: v, Slot: a.values[v].slot, Reg: r} }
	var at Operands
	for i := range a.steps {
		s := &a.steps[i]
		switch s.kind {
		case instrStep:
			at.Result, at.Temp, at.tied = s.result, s.temp, a.Instrs[s.value].Tied
			for i, arg := range &a.Instrs[s.value].Args {
				at.Args[i] = locate(arg, s.args[i])
			}
			out.Instr(s.value, &at)
		case moveStep:
			out.Move(s.class, locate(s.value, s.result), locate(s.from.value, s.from.reg))
		case enterStep:
			out.Enter(s.value, locate(s.from.value, s.from.reg))
		case leaveStep:
			out.Leave(s.value, locate(s.from.value, s.from.reg))
		}
		if s.store {
			out.Move(a.values[s.value].class, locate(s.value, InMemory), locate(s.value, s.result))
		}
	}
}
