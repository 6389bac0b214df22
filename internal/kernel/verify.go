package kernel

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// A Verifier checks the stages and the plan of one graph. It is not safe for concurrent use.
//
// It first tries to prove a bound for all sizes, in the algebra of package shape. Where that is too weak, it
// gives the symbols several sets of values, from empty to huge, and searches the variables' ranges at each.
// So whatever it reports is a true fault, and at symbolic sizes it could miss one.
type Verifier struct {
	sampled *int // counts the bounds that were left to the search, here and in every block

	sizes  allowedSizes
	blocks map[*Block]*Verifier
	sound  map[*Stage]bool // the stages that the last call of Stages checked

	theorems map[shape.Dim][][]shape.Dim // for each goal, the sets of facts from which it has been proved
}

// NewVerifier returns a Verifier for the runs that meet a plan's requirements.
func NewVerifier(requirements []graph.Requirement) *Verifier {
	return newVerifier(new(int), (&Block{Requirements: requirements}).conditions())
}

func newVerifier(sampled *int, conditions []shape.Condition) *Verifier {
	sizes := allowedSizes{conditions: conditions, facts: PredicatesOf(conditions)}
	return &Verifier{sampled: sampled, sizes: sizes, blocks: map[*Block]*Verifier{}, theorems: map[shape.Dim][][]shape.Dim{}}
}

// Sampled returns how many bounds the algebra could not prove, and left to the search.
func (v *Verifier) Sampled() int { return *v.sampled }

// UnderTest reports whether the compiler should verify its work unasked: in tests, but not while benchmarks time it.
func UnderTest() bool {
	bench := flag.Lookup("test.bench")
	return testing.Testing() && (bench == nil || bench.Value.String() == "")
}

// Stage checks that a stage is well formed, and that each of its accesses is in range, if each pick is.
func (v *Verifier) Stage(s *Stage) error {
	err := s.checkForm()
	if err == nil {
		err = v.in(s.Block).checkAccesses(s)
	}
	return s.blame(err)
}

// blame adds the stage's text to an error.
func (s *Stage) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w, in the stage: %s %s", err, s.Header(), strings.Join(s.Statements(), "; "))
}

func (s *Stage) checkForm() error {
	declared, ids := s.Vars(), shape.VarSet(0)
	for _, p := range s.Picks {
		declared = append(declared, p.Var)
	}
	for i, v := range declared {
		a, ok := v.Atom()
		if isPick := i >= len(declared)-len(s.Picks); !ok || a.Kind != shape.Variable || a.A.Vars() != 0 || HasStep(a.A) || ids&v.Vars() != 0 || isPick != (v.Vars()&PickVars != 0) {
			return fmt.Errorf("%v cannot be one of the variables %v", v, declared)
		}
		ids |= v.Vars()
	}
	indices := append(s.Predicates(), s.withinLimits()...)
	indices = append(indices, s.Segment.Length)
	for _, a := range s.Accesses() {
		if a.Buffer == nil || len(a.Index) != len(a.Buffer.Shape) {
			return fmt.Errorf("the index %v does not fit its buffer", a.Index)
		}
		if order := slices.Sorted(slices.Values(a.Buffer.Axes())); !slices.Equal(order, (&Buffer{Shape: a.Buffer.Shape}).Axes()) {
			return fmt.Errorf("%v is no order of the axes of %v", a.Buffer.Order, a.Buffer.Shape)
		}
		indices = append(indices, a.Index...)
	}
	for _, index := range indices {
		for a := range index.Atoms() {
			if a.Kind == shape.Variable && !slices.Contains(declared, a.Dim()) {
				return fmt.Errorf("no loop runs over %v < %v", a.Dim(), a.A)
			}
		}
	}
	terms := shape.Index(s.Over).Vars()
	switch place := s.Store.Buffer.Place; {
	case place == Input || place == Constant:
		return errors.New("it writes memory that is only to be read")
	case len(s.Serial) > 1:
		return errors.New("it has several serial loops")
	case s.Value.DType != s.Store.Buffer.DType && s.Sort == nil:
		return fmt.Errorf("it stores %v in a buffer of %v", s.Value.DType, s.Store.Buffer.DType)
	case slices.ContainsFunc(Among(s.Loops, ^s.storedAlong()), mayRepeat):
		return errors.New("parallel iterations store to one place")
	case (s.Reach(s.Store.Index.Vars()|shape.Index(s.Needed).Vars())|s.Reaches()[s.Value])&terms != 0:
		return errors.New("a variable of the reduction is used outside it")
	}
	return s.checkExprs()
}

// storedAlong returns the variables of the store's index, and the loops that those among them which are formulas take apart.
func (s *Stage) storedAlong() shape.VarSet {
	if s.Collects() { // each row has its lists, and each block its part of the buffer
		return shape.Index(s.Loops).Vars()
	}
	vars := s.Store.Index.Vars() | s.Counters()
	for _, p := range s.Picks {
		if vars&p.Var.Vars() != 0 {
			vars |= p.Load.Dim.Vars()
		}
	}
	return vars
}

func mayRepeat(v shape.Dim) bool { return !shape.Const(1).Sub(v.Extent()).NonNegative() }

func (s *Stage) checkExprs() error {
	reductions := 0
	for _, e := range s.Exprs() {
		switch {
		case e.Kind == Apply && (!e.Op.IsElementwise() || len(e.Args) == 0):
			return errors.New("a value is missing")
		case e.Kind == Load && e.DType != e.Buffer.DType:
			return fmt.Errorf("it loads %v from a buffer of %v", e.DType, e.Buffer.DType)
		case (e.Kind == Scan || e.Kind == Rank || e.Kind == Keep) && e != s.Value:
			return errors.New("a scan or a collection is not what it stores")
		case e.Kind == Reduce:
			reductions++
		}
	}
	if reductions > 1 || reductions == 0 && len(s.Over) > 0 {
		return fmt.Errorf("it has %d reductions for the loops %v", reductions, s.Over)
	}
	return nil
}

func (v *Verifier) checkAccesses(s *Stage) error {
	// A predicate in Needed that has variables is no guard: a tile that it cuts through is computed whole.
	facts := slices.DeleteFunc(slices.Clone(s.Needed), func(p shape.Dim) bool { return p.Vars() != 0 })
	nonEmpty := func(loops []shape.Dim) {
		for _, loop := range loops {
			if fact := loop.Extent().Plus(-1); !fact.NonNegative() {
				facts = append(facts, fact)
			}
		}
	}
	facts = append(facts, s.withinLimits()...)
	nonEmpty(s.Loops)
	nonEmpty(s.Serial)
	var stepwise []shape.Dim // what holds of each step of a Choice that is taken
	if s.Choice() != nil {
		stepwise = s.Needed
	}
	if err := v.inRange(s.Store, slices.Concat(stepwise, facts)); err != nil {
		return fmt.Errorf("the store to %v of %v is out of range: %w", s.Store.Index, s.Store.Buffer.Shape, err)
	}
	outside := len(facts)
	if nonEmpty(s.Over); s.IsSegmented() {
		facts = append(facts, s.Segment.Length.Sub(s.Over[0]).Plus(-1))
	}
	for _, load := range s.Loads() {
		known := facts[:outside]
		if s.Reach(load.Index.Vars())&shape.Index(s.Over).Vars() != 0 {
			known = facts
		}
		if load.Index.Vars()&shape.Index(s.Serial).Vars() != 0 {
			known = slices.Concat(stepwise, known)
		}
		if err := v.inRange(load.Access, slices.Concat(load.Guards, known)); err != nil {
			return fmt.Errorf("the load from %v of %v is out of range: %w", load.Index, load.Buffer.Shape, err)
		}
	}
	return nil
}

// inRange checks each index against its axis. If the layout is settled, it is enough that the offset is in range.
func (v *Verifier) inRange(a Access, facts []shape.Dim) error {
	within := func(index, size shape.Dim) error {
		if index.Extent() == size && isVariable(index) {
			return nil
		}
		fits := shape.Const(shape.MaxElements).Sub(a.Buffer.Shape.Size())
		if err := v.check(claim{index, facts}, fits); err != nil {
			return err
		}
		return v.check(claim{size.Plus(-1).Sub(index), facts}, fits)
	}
	for axis, index := range a.Index {
		if err := within(index, a.Buffer.Shape[axis]); err != nil {
			if a.Buffer.Order == nil {
				return err
			}
			return within(a.Offset(), a.Buffer.Shape.Size())
		}
	}
	return nil
}

func isVariable(d shape.Dim) bool {
	a, ok := d.Atom()
	return ok && a.Kind == shape.Variable
}

// in returns the verifier for the stages of a block.
func (v *Verifier) in(b *Block) *Verifier {
	if b == nil {
		return v
	}
	if v.blocks[b] == nil {
		v.blocks[b] = newVerifier(v.sampled, slices.Concat(v.in(b.Outer).sizes.conditions, b.conditions()))
	}
	return v.blocks[b]
}
