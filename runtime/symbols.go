package runtime

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/runtime/internal/arena"
	"github.com/weft-tensor/weft/shape"
)

// A symbol is a size that a run must learn.
type symbol struct {
	name     string
	bound    int
	needed   bool // by a kernel or an output, and not only by an input that may be absent
	measured bool // the run computes it
}

type symbolTable struct {
	symbols []symbol
	numbers map[string]int
}

// add returns the numbers of the symbols in dims.
func (t *symbolTable) add(needed bool, dims ...shape.Dim) (numbers []int) {
	for _, atom := range shape.Symbols(dims...) {
		n, ok := t.numbers[atom.Name]
		if !ok {
			n = len(t.symbols)
			t.numbers[atom.Name], t.symbols = n, append(t.symbols, symbol{name: atom.Name, bound: shape.Unbounded})
		}
		_, bound := atom.A.Range()
		t.symbols[n] = symbol{atom.Name, min(t.symbols[n].bound, bound), t.symbols[n].needed || needed, atom.IsMeasured()}
		if !slices.Contains(numbers, n) {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// An equation says that an input's size along an axis is dim.
type equation struct {
	input, axis int
	dim         shape.Dim
	symbols     []int
	solvable    []bool // for each of symbols: dim is linear in it
}

func (t *symbolTable) equation(input, axis int, dim shape.Dim) equation {
	e := equation{input: input, axis: axis, dim: dim, symbols: t.add(false, dim)}
	for _, n := range e.symbols {
		e.solvable = append(e.solvable, isLinear(dim, t.symbols[n].name))
	}
	return e
}

func isLinear(d shape.Dim, name string) bool {
	for _, factors := range d.Terms() {
		degree := 0
		for _, factor := range factors {
			if slices.ContainsFunc(shape.Symbols(factor.Dim()), func(a shape.Atom) bool { return a.Name == name }) {
				if degree++; degree > 1 || factor.Kind != shape.Symbol {
					return false
				}
			}
		}
	}
	return true
}

// A requirement is a graph.Requirement with the numbers of its symbols.
type requirement struct {
	graph.Requirement
	symbols []int
}

// An origin is where a symbol got its value.
type origin struct {
	kind, name string
	site       graph.Site // if it is measured
}

func (o origin) String() string {
	if o.kind == fromData {
		return "the data at " + o.site.Position()
	}
	return fmt.Sprintf("%s %q", o.kind, o.name)
}

const fromData = "data"

// A solution holds the values of the symbols for one run.
type solution struct {
	*symbolTable
	values  []int
	origins []origin // zero while the value is unknown
	results []int    // of a section's tape
}

func (s *solution) reset() {
	s.values, s.origins = arena.Resize(s.values, len(s.symbols)), arena.Resize(s.origins, len(s.symbols))
	clear(s.origins)
}

func (s *solution) value(a shape.Atom) int { return s.values[s.numbers[a.Name]] }

func (s *solution) isUnknown(n int) bool { return s.origins[n] == origin{} }

func (s *solution) knows(symbols []int) bool { return !slices.ContainsFunc(symbols, s.isUnknown) }

func (s *solution) set(n, value int, from origin) error {
	switch symbol := s.symbols[n]; {
	case !s.isUnknown(n) && s.values[n] != value:
		return mistake("%v makes %s %d, but %v makes it %d", from, symbol.name, value, s.origins[n], s.values[n])
	case value < 0:
		return mistake("%v makes %s %d, which is negative", from, symbol.name, value)
	case value > symbol.bound:
		return mistake("%v makes %s %d, which is over its bound of %d", from, symbol.name, value, symbol.bound)
	}
	s.values[n], s.origins[n] = value, from
	return nil
}

// solve learns a symbol from e.dim == size, if it is the only one unknown and
// some value fits, and reports whether it did.
func (s *solution) solve(e *equation, size int, from origin) (bool, error) {
	i := slices.IndexFunc(e.symbols, s.isUnknown)
	if i < 0 || !e.solvable[i] || !s.knows(e.symbols[i+1:]) {
		return false, nil
	}
	n := e.symbols[i]
	s.values[n] = 0
	base := e.dim.Eval(s.value)
	s.values[n] = 1
	slope := e.dim.Eval(s.value) - base
	if slope == 0 {
		return false, nil
	}
	if (size-base)%slope != 0 || (size-base)/slope < 0 {
		return false, mistake("%v has size %d along axis %d, and no value of %s makes %v that", from, size, e.axis, s.symbols[n].name, e.dim)
	}
	return true, s.set(n, (size-base)/slope, from)
}

// explain says what the symbols in dims are, and why.
func (s *solution) explain(dims ...shape.Dim) string {
	var facts []string
	for _, a := range shape.Symbols(dims...) {
		if n := s.numbers[a.Name]; !s.isUnknown(n) {
			facts = append(facts, fmt.Sprintf("%s is %d from %v", a.Name, s.values[n], s.origins[n]))
		}
	}
	if len(facts) == 0 {
		return ""
	}
	return " (" + strings.Join(facts, ", ") + ")"
}

// solveSizes finds every symbol from the bindings, the states and the inputs'
// shapes, checks all that they must satisfy, and evaluates the sequence's sizes.
func (c *Call) solveSizes() error {
	p, s := c.program, &c.solution
	s.reset()
	for _, b := range c.sizes {
		if err := s.set(p.numbers[b.symbol], b.value, origin{kind: "the given size", name: b.symbol}); err != nil {
			return err
		}
	}
	for i, state := range p.states {
		if state.symbol >= 0 {
			c.lengths[i] = c.states[i].Len()
			if err := s.set(state.symbol, c.lengths[i], origin{kind: "state", name: state.State.Name()}); err != nil {
				return err
			}
		}
	}
	if err := c.solveInputs(); err != nil {
		return err
	}
	for n, symbol := range p.symbols {
		if symbol.needed && !symbol.measured && s.isUnknown(n) {
			return mistake("size %s is unknown: no input's shape decides it, and no value was given", symbol.name)
		}
	}
	if err := c.checkRequirements(); err != nil {
		return err
	}
	return c.evaluateSizes(p.sections[0])
}

func (c *Call) checkRequirements() error { return c.checkAll(c.program.sections[0].requirements) }

func (c *Call) checkAll(requirements []requirement) error {
	s := &c.solution
	for _, r := range requirements {
		if s.knows(r.symbols) && !r.Holds(s.value) {
			return mistakeAt(r.Site, "sizes must satisfy %v%s", r.Condition, s.explain(r.A, r.B))
		}
	}
	return nil
}

func (c *Call) evaluateSizes(of *section) error {
	p, s := c.program, &c.solution
	s.results = of.tape.Eval(s.results, s.value)
	for _, f := range of.formulas {
		c.cells[f.cell] = s.results[f.place]
	}
	for _, f := range of.formulas {
		if c.cells[f.cell] == shape.Unbounded && c.needsExactly(f.cell) {
			return p.checkLimit(fmt.Sprintf("the size %v%s", f.dim, s.explain(f.dim)), arena.MaxBytes)
		}
	}
	return nil
}

// needsExactly reports whether a size is more to this run than an estimate.
func (c *Call) needsExactly(size cell) bool {
	return slices.Contains(c.exact, size) || slices.ContainsFunc(c.steps, func(s step) bool { return c.meets(s.when, c.known[size]) && slices.Contains(s.exact, size) })
}

func (c *Call) solveInputs() error {
	p, s := c.program, &c.solution
	for progress := true; progress; {
		progress = false
		for i := range p.equations {
			e := &p.equations[i]
			in, sizes := &p.inputs[e.input], c.inputs[e.input].Shape()
			if !c.inputs[e.input].given {
				continue
			}
			solved, err := s.solve(e, sizes[e.axis], origin{kind: "input", name: in.Name})
			if err != nil {
				return err
			}
			if progress = progress || solved; !solved && s.knows(e.symbols) && e.dim.Eval(s.value) != sizes[e.axis] {
				return in.mismatch(c.inputs[e.input].Array, s.explain(e.dim))
			}
		}
	}
	return nil
}
