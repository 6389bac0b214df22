// Package reference evaluates an unoptimised graph one node and one element at
// a time, as the oracle for tests. It shares no indexing code with the compiler.
//
// Every element carries a bound on how far a correct compiler's result may lie
// from it. A decision that falls inside a bound makes its result unknown.
package reference

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// An Env is what one run is given.
type Env struct {
	Sizes  map[string]int // of every symbol but those from data, by name
	Inputs map[string]*Tensor
	States map[*graph.State]*Tensor // as the run begins
}

// Values holds each node's result under the node's ID. A state's next value is that of its Update's node.
type Values []*Tensor

// Of returns n's result, or nil if no root needs n.
func (v Values) Of(n *graph.Node) *Tensor { return v[n.ID()] }

// Eval computes every node that an output or an update needs. It fails where a
// run must: on sizes that do not fit and on indices that are out of range.
func Eval(g *graph.Graph, env Env) (Values, error) {
	if err := g.Err(); err != nil {
		return nil, err
	}
	values, live := make(Values, len(g.All())), g.Live()
	for id, n := range g.All() {
		if !live[id] {
			continue
		}
		s := step{Node: n, env: env}
		for _, arg := range n.Args {
			s.args = append(s.args, values.Of(arg))
		}
		var err error
		if n.Op == graph.Measure {
			s.out = s.args[0]
			env, err = env.measure(g, n, s.out)
		} else {
			err = s.run()
		}
		if err != nil {
			return nil, fmt.Errorf("node %d (%v): %w", id, n.Op, err)
		}
		values[id] = s.out
	}
	for _, u := range g.Updates() {
		if needs, _ := u.Conditions(); !env.Satisfies(needs) {
			return nil, fmt.Errorf("state %q cannot hold shape %v", u.State.Name(), values.Of(u.Node).Shape)
		}
	}
	return values, nil
}

// Size returns d's value in this run.
func (env Env) Size(d shape.Dim) int { return d.Eval(env.symbol) }

// Shape returns the sizes of s in this run.
func (env Env) Shape(s shape.Shape) []int {
	sizes := make([]int, len(s))
	for axis, d := range s {
		sizes[axis] = env.Size(d)
	}
	return sizes
}

func (env Env) symbol(a shape.Atom) int { return env.Sizes[a.Name] }

// Satisfies reports whether every condition holds in this run.
func (env Env) Satisfies(needs shape.Conditions) bool {
	return !slices.ContainsFunc(needs, func(c shape.Condition) bool { return !c.Holds(env.symbol) })
}

// A step is the evaluation of one node.
type step struct {
	*graph.Node
	env  Env
	args []*Tensor
	out  *Tensor
}

func (s *step) run() error {
	if _, _, needs, _ := s.Infer(); !s.env.Satisfies(needs) {
		return fmt.Errorf("sizes %v do not satisfy %v", s.env.Sizes, needs)
	}
	switch s.out = new(Tensor); s.Op {
	case graph.Loop:
		return s.loop()
	case graph.Branch:
		return s.branch()
	case graph.Result:
		s.out = s.args[0].results[s.Attrs.Index]
		return nil
	}
	s.out = New(s.DType, s.env.Shape(s.Shape))
	s.out.liberties = libertiesOf(s.Op)
	for _, arg := range s.args {
		s.out.liberties |= arg.liberties
	}
	switch {
	case s.Op.IsSource():
		return s.source()
	case s.Op == graph.Gather:
		return s.gather()
	case s.Op == graph.Scatter:
		return s.scatter()
	case s.Op == graph.Compress:
		s.compress()
	case s.Op == graph.Segments:
		return s.segments()
	case s.Op.IsView():
		s.view()
	case s.Op.IsElementwise():
		s.elementwise()
	case s.Op == graph.Reduce:
		s.reduce()
	case s.Op == graph.Scan:
		s.scan()
	case s.Op == graph.Sort || s.Op == graph.ArgSort:
		s.sort()
	default:
		return errors.ErrUnsupported // a Rank, which only a pass makes
	}
	return nil
}

func (s *step) source() error {
	switch a := s.Attrs; s.Op {
	case graph.Input:
		return s.given(a.Name, s.env.Inputs[a.Name])
	case graph.Read:
		return s.given(a.State.Name(), s.env.States[a.State])
	case graph.Const:
		s.out = FromArray(*a.Array)
	case graph.Literal:
		s.out.Set(0, a.Scalar)
	case graph.Size:
		s.out.Set(0, s.DType.Int(int64(s.env.Size(a.Shape[0]))))
	case graph.Iota:
		for i := range s.out.Len() {
			s.out.Set(i, s.DType.Int(int64(i)))
		}
	}
	return nil
}

func (s *step) given(name string, t *Tensor) error {
	if t == nil || t.DType != s.DType || !slices.Equal(t.Shape, s.out.Shape) {
		return fmt.Errorf("%q must be given as %v%v", name, s.DType, s.out.Shape)
	}
	s.out = t
	return nil
}

// A liberty is a freedom of the compiler's that no bound expresses. A tensor
// inherits those of its operands.
type liberty uint8

const (
	// A zero may have either sign.
	eitherZero liberty = 1 << iota
	// A zero or a -Inf may be a mask, under which a NaN may be skipped.
	masked
	// An infinite factor may be moved out of a sum, whose terms then do not cancel to NaN.
	infiniteFactor
)

func libertiesOf(op graph.Op) liberty {
	switch op {
	case graph.Add, graph.Sub, graph.MulAdd, graph.Min, graph.Max, graph.Reduce, graph.Scan, graph.Scatter, graph.Segments:
		return eitherZero
	case graph.Pad, graph.Iota:
		return masked
	}
	return 0
}
