package emit

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
)

// The IR cannot leave a loop early, so a loop with a flag is loops within loops, each of which is empty once the flag is false.
const (
	longStretch = 32 // steps that are skipped at once
	laneStretch = 4  // that lanes take between looks at their flags
)

// A register holds one vector of a buffer's elements in place of memory.
type register struct {
	buffer *kernel.Buffer
	vector int
}

// repeat writes a task's steps. A step takes the loop's variables and returns their next values, and
// raised returns from those whether the loop's flag is still true.
func (e *emitter) repeat(vars []ir.Value, step loopBody, raised func(vars []ir.Value) ir.Value) []ir.Value {
	r := e.schedule.Repeat
	first, steps, direction := e.sizeParam(r.Step), e.Int(r.Stride), ir.Add
	if r.Backward {
		steps, direction = e.Op(ir.Min, steps, e.Op(ir.Add, first, e.Int(1))), ir.Sub
	} else if r.Count != graph.Endless {
		steps = e.Op(ir.Min, steps, e.Op(ir.Sub, e.size(r.Count), first))
	}
	take := func(from, to ir.Value, vars []ir.Value) []ir.Value {
		return e.Loop(from, to, 1, vars, func(taken ir.Value, vars []ir.Value) []ir.Value {
			e.step = e.Op(direction, first, taken)
			return step(vars)
		})
	}
	if !r.Flagged {
		return take(e.Int(0), steps, vars)
	}
	stretches := func(from, to ir.Value, length int, vars []ir.Value, each func(from, to ir.Value, vars []ir.Value) []ir.Value) []ir.Value {
		return e.Loop(from, to, length, vars, func(start ir.Value, vars []ir.Value) []ir.Value {
			return e.If(vars[0], vars, func() []ir.Value { return each(start, e.Op(ir.Min, e.Op(ir.Add, start, e.Int(length)), to), vars) })
		})
	}
	length := 1
	if r.Lanes {
		length = laneStretch
	}
	return stretches(e.Int(0), steps, longStretch, append([]ir.Value{e.Int(1)}, vars...), func(from, to ir.Value, vars []ir.Value) []ir.Value {
		return stretches(from, to, length, vars, func(from, to ir.Value, vars []ir.Value) []ir.Value {
			vars = take(from, to, vars[1:])
			return append([]ir.Value{raised(vars)}, vars...)
		})
	})[1:]
}

// repeatNests runs all the nests for each step.
func (e *emitter) repeatNests() {
	e.repeat(nil, func([]ir.Value) []ir.Value {
		if e.schedule.Repeat.Flagged {
			e.setFlagWord(0)
		}
		for _, p := range e.schedule.Repeat.Prefetches {
			for _, line := range p.Lines {
				e.Emit(ir.Instr{Op: ir.Prefetch, Args: [4]ir.Value{e.Op(ir.Add, e.base(p.Buffer), e.size(p.Bytes)), e.Int(1)}, Imm: int64(line)})
			}
		}
		e.nests()
		return nil
	}, func([]ir.Value) ir.Value {
		e.Fence()
		return e.Emit(ir.Instr{Op: ir.LoadInt, Type: ir.Int, Storage: ir.Bits32, Args: [4]ir.Value{e.flagWord()}})
	})
}

func (e *emitter) flagWord() ir.Value {
	return e.scratchAt(e.schedule.Repeat.FlagAt)
}

func (e *emitter) setFlagWord(value uint64) {
	e.Emit(ir.Instr{Op: ir.Store, Storage: ir.Bits32, Args: [4]ir.Value{e.flagWord(), e.Int(1), e.Bits(ir.I32, value)}})
}

// noteFlag sets the flag's word if the tile has just stored a true element of the flag.
func (e *emitter) noteFlag() {
	if r, nests := e.schedule.Repeat, e.schedule.Nests; r != nil && r.Flagged && e.nest == nests[len(nests)-1] {
		e.When(e.anyTrue(e.stage.Value), func() { e.setFlagWord(1) })
	}
}

// repeatTile takes all the steps of one tile, with what the nests pass on in registers.
func (e *emitter) repeatTile() {
	defer e.setNest(e.nest)
	var names []register
	var initial []ir.Value
	for _, n := range e.schedule.Repeat.Carried {
		e.setNest(n)
		for _, at := range e.positions() {
			names, initial = append(names, register{n.Stage.Store.Buffer, at[tile.Vectors]}), append(initial, e.value(n.Stage.Value, at))
		}
	}
	hold := func(vars []ir.Value) {
		e.registers = map[register]ir.Value{}
		for i, name := range names {
			e.registers[name] = vars[i]
		}
	}
	hold(e.repeat(initial, func(vars []ir.Value) (next []ir.Value) {
		hold(vars)
		for _, n := range e.schedule.Nests {
			e.setNest(n)
			e.storeOrHoldTile()
		}
		for i, name := range names {
			next = append(next, e.Typed(ir.Convert, e.Type(vars[i]), e.registers[name])) // masks come in two widths
		}
		return next
	}, func(vars []ir.Value) ir.Value {
		hold(vars)
		flag := e.schedule.Nests[len(e.schedule.Nests)-1].Stage.Store.Buffer
		e.setNest(e.schedule.Repeat.Carried[slices.Index(names, register{flag, 0})/e.copies[tile.Vectors]])
		return e.anyTrue(e.stage.Value)
	}))
	for _, n := range e.schedule.Repeat.Carried {
		e.setNest(n)
		e.storeTile()
	}
	e.registers = nil
}

// storeOrHoldTile is storeTile, but into registers if they stand for the buffer.
func (e *emitter) storeOrHoldTile() {
	b := e.stage.Store.Buffer
	if _, carried := e.registers[register{b, 0}]; !carried && b.Place != kernel.Scratch {
		e.storeTile()
		return
	}
	e.overlap(e.stage.Value)
	for _, at := range e.positions() {
		e.registers[register{b, at[tile.Vectors]}] = e.value(e.stage.Value, at)
	}
}
