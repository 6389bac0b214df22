package kernel

import "github.com/weft-tensor/weft/shape"

// MaxCaseLoops is how many loops may count the operands of a Case: a tile unrolls one as its rows, and one as its steps.
const MaxCaseLoops = 2

// Case returns the stage's Case, or nil.
func (s *Stage) Case() *Expr { return s.find(Case) }

// CaseLoops returns the loops that count the operands of the stage's Case. The operands share their work only within a tile, so no task may cut these.
func (s *Stage) CaseLoops() []shape.Dim {
	if c := s.Case(); c != nil {
		return Among(s.Loops, c.Dim.Vars())
	}
	return nil
}

// SharableLoops returns the parallel loops that are not among CaseLoops.
func (s *Stage) SharableLoops() []shape.Dim {
	return Among(s.Loops, ^shape.Index(s.CaseLoops()).Vars())
}

// Evaluations returns how often the stage's formula is computed, at the estimated sizes.
func (s *Stage) Evaluations() float64 { return Trips(s.Vars()...) / Trips(s.CaseLoops()...) }
