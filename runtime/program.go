// Package runtime runs compiled kernels: it plans their memory, binds a run's
// sizes, arrays and state, and shares the work among threads. Users reach it
// through package weft, which has a name for each type that they need.
package runtime

import (
	"cmp"
	"context"
	"math"
	goruntime "runtime"
	"slices"
	"sync"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/internal/execmem"
	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/runtime/internal/arena"
	"github.com/weft-tensor/weft/shape"
)

// Arrays are the inputs or the outputs of a run, by name.
type Arrays map[string]graph.Array

// A Program is a compiled graph. It is immutable and safe for concurrent use.
type Program struct {
	*sequence
	symbolTable
	options exe.Options
	target  string
	core    exe.Core
	text    *execmem.Block
	setup   []*exe.Kernel
	weights weights
	static  layout // the arena, if no symbol changes it

	inputs, outputs []port
	states          []stateSlot
	stateNumbers    map[*graph.State]int
	equations       []equation
	checks          []check
	commit          int  // the first step that may overwrite state
	updates         bool // a run changes some state

	life    sync.RWMutex // runs hold it for reading, so that Close waits for them
	closed  bool
	idle    idleCalls
	account *arena.Account
}

// A Port describes an input or an output.
type Port struct {
	Name     string
	DType    graph.DType
	Shape    shape.Shape
	Optional bool // an input whose elements no kernel reads, or graph.Seed
}

type port struct {
	*buffer
	sizes []cell // of an output
	late  bool   // it is an output whose shape depends on data
}

type stateSlot struct {
	*buffer
	symbol int // that its length binds; -1 if its shape is fixed
	writes bool
	length cell // after a run that writes it
}

// sharedBudget serves all the programs that have no limit of their own.
var sharedBudget = sync.OnceValue(func() *arena.Budget { return arena.NewBudget(memory.Ceiling()) })

// Load makes a program of an executable, which it takes over, and runs its setup
// unless ctx ends first. It keeps none of the executable's constants.
func Load(ctx context.Context, e *exe.Executable, config exe.Options) (*Program, error) {
	config.Threads = cmp.Or(config.Threads, math.MaxInt)
	budget := sharedBudget()
	if config.MemoryLimit > 0 {
		budget = arena.NewBudget(config.MemoryLimit)
	}
	var indices []*exe.Buffer
	for _, c := range e.Checks {
		indices = append(indices, c.Index)
	}
	p := &Program{options: config, target: e.Target, core: e.Core, text: e.Text, setup: e.Setup, commit: len(e.Kernels)}
	p.account = arena.Open(budget, p)
	goruntime.AddCleanup(p, func(text *execmem.Block) { _ = text.Close() }, p.text) // no one is left to tell
	p.sequence = newSequence(slices.Concat(e.Kernels, e.Commit), isTemporary, indices, p.commit-1)
	p.numbers = map[string]int{}
	p.describePorts(e)
	p.describeStates(e)
	for _, c := range e.Checks {
		p.checks = append(p.checks, check{c, p.buffer(c.Index), p.size(c.Size), p.size(c.Count)})
	}
	p.describeSizes(e)
	p.sizes = nil

	err := p.err
	if err == nil {
		err = p.loadWeights(ctx)
	}
	if err == nil && p.isStatic() {
		f := newFrame(p, p.sequence, layout{})
		f.plan(f.early(), false)
		p.static = f.early().layout
		err = p.checkLimit("the program", arena.Add(p.static.extent, p.weights.size))
	}
	if err != nil {
		_ = p.Close() // the first error is the one to report
		return nil, err
	}
	return p, nil
}

// describeSizes numbers the symbols, and gives each requirement to the block or the section that checks it.
func (p *Program) describeSizes(e *exe.Executable) {
	for _, s := range p.sections {
		if s.value != nil {
			s.symbol = p.add(false, s.value.Symbol.Dim())[0]
		}
		for _, f := range s.formulas {
			p.add(true, f.dim)
		}
	}
	for _, r := range graph.Distinct(e.Requirements) {
		s := p.sections[max(p.sectionOf(r.A), p.sectionOf(r.B))]
		s.requirements = append(s.requirements, requirement{r, p.add(false, r.A, r.B)})
	}
	for _, b := range p.blocks {
		for _, r := range b.Requirements {
			list := &b.requirements
			if s := p.sections[max(p.sectionOf(r.A), p.sectionOf(r.B))]; s.first > b.begin {
				list = &s.requirements
			}
			*list = append(*list, requirement{r, p.add(true, r.A, r.B)})
		}
	}
}

func (p *Program) describePorts(e *exe.Executable) {
	for i, b := range e.Inputs {
		in := port{buffer: p.buffers[b]}
		if in.buffer == nil { // nothing reads it, so its sizes need not be known
			in.buffer = &buffer{Buffer: b, first: -1}
		}
		p.inputs = append(p.inputs, in)
		for axis, dim := range b.Shape {
			if _, constant := dim.Int(); !constant {
				p.equations = append(p.equations, p.equation(i, axis, dim))
			}
		}
	}
	for _, b := range e.Outputs {
		out := port{buffer: p.needed(b)}
		for _, dim := range b.Shape {
			out.sizes = append(out.sizes, p.size(dim))
		}
		s := p.sections[p.latest(out.sizes...)]
		out.late = s.number > 0
		s.outputs, p.outputs = append(s.outputs, len(p.outputs)), append(p.outputs, out)
	}
}

func (p *Program) describeStates(e *exe.Executable) {
	p.stateNumbers = map[*graph.State]int{}
	for i, b := range e.States {
		state := stateSlot{buffer: p.needed(b), symbol: -1}
		if axis, grows := b.State.GrowingAxis(); grows {
			state.symbol = p.add(false, b.State.Shape()[axis])[0]
		}
		p.stateNumbers[b.State], p.states = i, append(p.states, state)
	}
	for _, u := range e.Updates {
		state := &p.states[p.stateNumbers[u.State]]
		state.writes, p.updates = true, true
		if axis, grows := state.State.GrowingAxis(); grows {
			state.length = p.size(u.Shape[axis])
		}
	}
}

// Run computes the outputs, which the caller owns. It neither changes nor keeps
// the inputs. If it fails or is cancelled, no state has changed.
func (p *Program) Run(ctx context.Context, inputs Arrays, bindings ...Binding) (Arrays, error) {
	return p.RunInto(ctx, inputs, nil, bindings...)
}

// RunInto is Run, but it writes the given outputs where they lie, under the rules
// of Bind, and allocates only the rest. If it fails, what they hold is undefined.
func (p *Program) RunInto(ctx context.Context, inputs, outputs Arrays, bindings ...Binding) (Arrays, error) {
	c := p.borrow()
	defer p.giveBack(c)
	if err := c.attach(inputs, outputs, bindings); err != nil {
		return nil, err
	}
	if err := c.Run(ctx); err != nil {
		return nil, err
	}
	return c.Outputs(), nil
}

// OutputShapes returns the shapes that Run would give its outputs now. It reads no elements,
// so it gives -1 for a size that depends on them.
func (p *Program) OutputShapes(inputs Arrays, bindings ...Binding) (shapes map[string][]int, err error) {
	err = p.withSizes(inputs, bindings, func(c *Call) {
		shapes = map[string][]int{}
		for i, out := range p.outputs {
			shapes[out.Name] = c.outputShape(i, nil)
			for axis, size := range out.sizes {
				if p.known[size] > 0 {
					shapes[out.Name][axis] = -1
				}
			}
		}
	})
	return shapes, err
}

// withSizes shows f a call whose sizes are known, but which has no memory.
func (p *Program) withSizes(inputs Arrays, bindings []Binding, f func(*Call)) error {
	c := newCall(p)
	c.sizesOnly = true
	if err := c.attach(inputs, nil, bindings); err != nil {
		return err
	}
	if err := c.lease.Acquire(context.Background()); err != nil {
		return err
	}
	defer c.lease.Release()
	err := c.solveSizes()
	if err == nil {
		f(c)
	}
	return err
}

// Inputs describes the inputs, in the order of their making.
func (p *Program) Inputs() []Port { return exportPorts(p.inputs) }

// Outputs describes the outputs, in the order of their naming.
func (p *Program) Outputs() []Port { return exportPorts(p.outputs) }

func exportPorts(ports []port) []Port {
	list := make([]Port, len(ports))
	for i, p := range ports {
		list[i] = Port{p.Name, p.DType, slices.Clone(p.Shape), p.Place == exe.Input && p.first < 0 || p.isSeed()}
	}
	return list
}

// States returns the states that a run reads or updates, unless it is given others.
func (p *Program) States() []*graph.State {
	states := make([]*graph.State, len(p.states))
	for i, s := range p.states {
		states[i] = s.State
	}
	return states
}

// Target returns the name of the target that the kernels were compiled for.
func (p *Program) Target() string { return p.target }

// Kernels returns the number of kernels that runs choose among. Where sizes are symbolic, that counts every variant.
func (p *Program) Kernels() int { return len(p.steps) }

// Close waits for runs in progress, and frees the code, the weights and the
// arenas. Later runs fail. A program that is never closed is freed when it is collected.
func (p *Program) Close() error {
	p.life.Lock()
	defer p.life.Unlock()
	p.closed = true
	p.idle.close()
	p.account.Close()
	return p.text.Close()
}
