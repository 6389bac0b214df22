package runtime

import (
	"maps"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/shape"
)

// A Binding gives a run something other than an array.
type Binding struct {
	symbol           string
	value            int
	declared, actual *graph.State
	isState          bool
}

// Size gives a symbol its value.
func Size(symbol string, value int) Binding { return Binding{symbol: symbol, value: value} }

// Use puts actual in the place of a state that the graph declared.
func Use(declared, actual *graph.State) Binding {
	return Binding{declared: declared, actual: actual, isState: true}
}

// An argument is what a call has for one input or output.
type argument struct {
	graph.Array
	given    bool
	staged   bool      // kernels use a copy in its place
	transfer *transfer // of one that is staged, unless it is empty
	owned    []byte    // the memory of an output that was not given

	reach     uintptr // the furthest end of this output and those before it by address
	displaced bool    // the caller has given owned to another output
}

// attach takes a run's arrays and bindings, and checks all that no symbol bears on.
func (c *Call) attach(inputs, outputs Arrays, bindings []Binding) error {
	p := c.program
	c.sized, c.prepared, c.finished = false, false, false
	if err := attachArrays(exe.Input, p.inputs, c.inputs, inputs); err != nil {
		return err
	}
	for i, in := range p.inputs {
		if !c.inputs[i].given && in.isSeed() {
			c.inputs[i] = c.seed.argument()
		}
		if in.first >= 0 && !c.inputs[i].given && !c.sizesOnly {
			return mistakeAt(in.Site, "input %q, which is %v%v, is missing", in.Name, in.DType, in.Shape)
		}
	}
	if err := attachArrays(exe.Output, p.outputs, c.outputs, outputs); err != nil {
		return err
	}
	if err := c.findOverlaps(); err != nil {
		return err
	}
	return c.attachBindings(bindings)
}

func attachArrays(place exe.Place, ports []port, args []argument, arrays Arrays) error {
	found := 0
	for i := range ports {
		p, arg := &ports[i], &args[i]
		if arg.Array, arg.given = arrays[p.Name]; arg.given {
			found++
			if p.first >= 0 {
				arg.Bytes() // which reads an array that is still in its file, and may fail
			}
			if err := p.accept(arg.Array); err != nil {
				return err
			}
		}
		if p.late && arg.given && !arg.IsContiguous() {
			return mistake("output %q must be contiguous, because its shape %v depends on data", p.Name, p.Shape)
		}
		arg.staged = arg.given && p.first >= 0 && !arg.IsContiguous()
	}
	if found == len(arrays) {
		return nil
	}
	names, extra := make([]string, len(ports)), maps.Clone(arrays)
	for i, p := range ports {
		names[i] = p.Name
		delete(extra, p.Name)
	}
	return mistake("there is no %s %q; the %ss are %q", place, slices.Sorted(maps.Keys(extra))[0], place, names)
}

// accept checks an array's dtype, rank and constant sizes.
func (p *port) accept(a graph.Array) error {
	if err := a.Err(); err != nil {
		return mistakeAt(p.Site, "%s %q: %w", p.Place, p.Name, err)
	}
	mayBe := func(dim shape.Dim, size int) bool {
		n, constant := dim.Int()
		return !constant || n == size
	}
	if a.DType() != p.DType || !slices.EqualFunc(p.Shape, a.Shape(), mayBe) {
		return p.mismatch(a, "")
	}
	return nil
}

func (p *port) mismatch(a graph.Array, why string) error {
	return mistakeAt(p.Site, "%s %q must be %v%v, not %v%v%s", p.Place, p.Name, p.DType, p.Shape, a.DType(), shape.Of(a.Shape()...), why)
}

func (c *Call) attachBindings(bindings []Binding) error {
	p := c.program
	for i, state := range p.states {
		c.states[i] = graph.Access{State: state.State, Writes: state.writes}
	}
	c.sizes = c.sizes[:0]
	for _, b := range bindings {
		if b.isState {
			if err := c.substitute(b.declared, b.actual); err != nil {
				return err
			}
		} else if n, ok := p.numbers[b.symbol]; ok && p.symbols[n].measured {
			return mistake("size %s cannot be given, because a run computes it", b.symbol)
		} else if ok {
			c.sizes = append(c.sizes, b)
		} else {
			return mistake("there is no size %q; the sizes are %q", b.symbol, slices.Sorted(maps.Keys(p.numbers)))
		}
	}
	if err := c.lease.Cover(c.states); err != nil {
		return &graph.Error{Err: err}
	}
	return nil
}

func (c *Call) substitute(declared, actual *graph.State) error {
	for _, s := range [...]*graph.State{declared, actual} {
		if err := s.Err(); err != nil {
			return &graph.Error{Err: err}
		}
	}
	i, ok := c.program.stateNumbers[declared]
	if !ok {
		return mistake("the program does not use state %q", declared.Name())
	}
	want, _ := declared.GrowingAxis()
	if axis, _ := actual.GrowingAxis(); axis != want || actual.DType() != declared.DType() || !slices.Equal(actual.Capacity(), declared.Capacity()) {
		return mistake("state %q is %v%v with capacity %v, so %v%v with capacity %v cannot stand for it",
			declared.Name(), declared.DType(), declared.Shape(), declared.Capacity(), actual.DType(), actual.Shape(), actual.Capacity())
	}
	c.states[i].State = actual
	return nil
}

// detach lets go of everything that belongs to the caller.
func (c *Call) detach() {
	clear(c.inputs)
	clear(c.outputs)
	clear(c.states)
	_ = c.lease.Cover(nil) // which cannot fail
	c.sized, c.prepared = false, false
}

// placeArguments decides the memory that kernels use for each input and output.
func (c *Call) placeArguments(staging []byte) {
	place := func(b *buffer, arg *argument) {
		switch {
		case arg.transfer != nil:
			staging = c.stage(b, arg, staging)
		case arg.given:
			c.bind(b, arg.Bytes())
		default:
			c.bind(b, arg.owned)
		}
	}
	for i, in := range c.program.inputs {
		if in.first >= 0 {
			place(in.buffer, &c.inputs[i])
		}
	}
	for i, out := range c.program.outputs {
		place(out.buffer, &c.outputs[i])
	}
}
