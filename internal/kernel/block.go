package kernel

import (
	"fmt"
	"iter"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// A Block is consecutive stages that are repeated, or that run only if a flag says so: a loop's body, or
// one side of a branch. Each stage names its innermost block, so a plan's list of kernels is the leaves of a tree.
type Block struct {
	Outer *Block // nil at the top
	Site  graph.Site

	Count    shape.Dim // of steps, at most; 1 for a side
	Step     shape.Dim // the place that a step works on, if there are several
	Backward bool      // the places go from Count-1 down to 0

	// Stride, unless it is 0, says that the block is one kernel, each of whose tasks takes so many steps from the place in Step,
	// or those that are left. What they carry is updated in place. The last stage stores any Flag, and a task may end when its part has.
	Stride int

	// Flag, if set, is a Temporary of bools. A step is taken only if one of them is true, or with Unless if none is.
	Flag   *Buffer
	Unless bool

	Carried      []Carried
	Checks       []Check             // are read after each step
	Requirements []graph.Requirement // bind only the runs that take a step
}

// Carried is two row-major Temporary buffers, which exchange their memory after each step. They are one if it is updated in place.
type Carried struct{ Now, Next *Buffer }

// NewStep returns the symbol for the places of a loop inside some blocks. Only indices and predicates may use it, and no size.
func NewStep(outer *Block, count shape.Dim) shape.Dim {
	_, most := count.Range()
	if most <= 1 {
		return shape.Const(0)
	}
	depth := 1 + len(slices.Collect(outer.Outward()))
	return shape.Atom{Kind: shape.Symbol, Name: fmt.Sprint("step", "#", depth), ID: depth, A: shape.Const(most).Plus(-1)}.Dim()
}

// IsStep reports whether NewStep made a symbol.
func IsStep(a shape.Atom) bool { return a.Kind == shape.Symbol && a.ID > 0 }

// HasStep reports whether an expression changes from step to step.
func HasStep(d shape.Dim) bool {
	for a := range d.Atoms() {
		if IsStep(a) {
			return true
		}
	}
	return false
}

// Outward yields b and the blocks around it. A nil Block is the top, and yields nothing.
func (b *Block) Outward() iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		for at := b; at != nil && yield(at); {
			at = at.Outer
		}
	}
}

// Within reports whether b is outer or lies inside it.
func (b *Block) Within(outer *Block) bool {
	for b != nil && b != outer {
		b = b.Outer
	}
	return b == outer
}

// IsSide reports whether b is a side of a branch.
func (b *Block) IsSide() bool { return b.Flag != nil && len(b.Carried) == 0 }

// Trips estimates how often a run takes a step of b.
func (b *Block) Trips() float64 {
	trips := 1.0
	for at := range b.Outward() {
		if at.Count == graph.Endless {
			trips *= typicalSize
		} else {
			trips *= float64(max(Estimate(at.Count), 1))
		}
	}
	return trips
}

// Buffers returns those that the runtime itself reads or exchanges.
func (b *Block) Buffers() (buffers []*Buffer) {
	if b.Flag != nil {
		buffers = append(buffers, b.Flag)
	}
	for _, c := range b.Carried {
		buffers = append(buffers, c.Now, c.Next)
	}
	for _, c := range b.Checks {
		buffers = append(buffers, c.Index)
	}
	return buffers
}

// Block returns the innermost that k is in, or nil.
func (k *Kernel) Block() *Block { return k.Stages[0].Block }

// Repeats reports whether each of k's tasks takes many steps of its block.
func (k *Kernel) Repeats() bool { return k.Block() != nil && k.Block().Stride > 0 }

// conditions returns what sizes and steps satisfy during a step of b, beyond what they do outside it.
func (b *Block) conditions() (conditions []shape.Condition) {
	for _, r := range b.Requirements {
		conditions = append(conditions, r.Condition)
	}
	if _, static := b.Count.Int(); !static {
		conditions = append(conditions, shape.Condition{A: b.Step.Plus(1), B: b.Count, AtMost: true})
	}
	return conditions
}

// seenFrom returns a stage with a loop for each block whose steps are all over by the time that another block runs.
func (s *Stage) seenFrom(reader *Block) *Stage {
	seen := *s
	for b := range s.Block.Outward() {
		if step, ok := b.Step.Atom(); ok && !reader.Within(b) && slices.ContainsFunc(s.Store.Index, HasStep) {
			id, _ := seen.FreeID()
			v := shape.Var(id, b.Count)
			seen.Serial = append(slices.Clip(seen.Serial), v)
			seen.Store.Index = seen.Store.Index.Map(func(d shape.Dim) shape.Dim {
				return d.Rewrite(func(a shape.Atom) (shape.Dim, bool) { return v, a == step })
			})
		}
	}
	return &seen
}

// Header prints what decides a block's steps.
func (b *Block) Header(name func(*Buffer) string) (text string) {
	switch {
	case b.IsSide() && b.Unless:
		return "unless " + name(b.Flag)
	case b.IsSide():
		return "if " + name(b.Flag)
	}
	if text = "loop"; b.Count != graph.Endless {
		text += fmt.Sprintf(" %v < %v", b.Step, b.Count)
	}
	if b.Stride > 0 {
		text += fmt.Sprintf(" by %d", b.Stride)
	}
	if b.Backward {
		text += " backward"
	}
	if b.Flag != nil {
		text += " while " + name(b.Flag)
	}
	for _, c := range b.Carried {
		if c.Now != c.Next {
			text += fmt.Sprintf(", %s <-> %s", name(c.Now), name(c.Next))
		}
	}
	return text
}
