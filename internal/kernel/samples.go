package kernel

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/weft-tensor/weft/shape"
)

// allowedSizes are the values that a run may give the symbols.
type allowedSizes struct {
	conditions []shape.Condition
	facts      []shape.Dim // the same, as predicates
	drawn      []*sample
}

// PredicatesOf restates conditions on sizes as predicates.
func PredicatesOf(conditions []shape.Condition) (predicates []shape.Dim) {
	for _, c := range conditions {
		if predicates = append(predicates, c.B.Sub(c.A)); !c.AtMost {
			predicates = append(predicates, c.A.Sub(c.B))
		}
	}
	return predicates
}

// largestSample is the most that a symbol is raised to, to meet a condition.
const largestSample = 1 << 24

// samples returns sizes that meet the conditions: empty, tiny, odd, typical and huge ones.
func (a *allowedSizes) samples() []*sample {
	if a.drawn != nil {
		return a.drawn
	}
	a.drawn = []*sample{}
	for i, choices := range [][]int{{0}, {1}, {0, 1, 2}, {2, 3, 5, 7}, {1, 12, 17, 31}, {63, 64, 65}, {1, 3, 1024, 4099}, {2, 1<<20 + 3}, {1<<17 + 1}} {
		s := &sample{values: map[string]int{}, choices: choices, random: rand.New(rand.NewPCG(uint64(i), 0))}
		if s.meet(a.conditions) {
			a.drawn = append(a.drawn, s)
		}
	}
	return a.drawn
}

// A sample gives each symbol a value, which it draws when it first meets the name.
type sample struct {
	values  map[string]int
	choices []int
	random  *rand.Rand
}

func (s *sample) value(symbol shape.Atom) int {
	n, drawn := s.values[symbol.Name]
	if !drawn {
		_, bound := symbol.A.Range()
		n = min(s.choices[s.random.IntN(len(s.choices))], bound)
		s.values[symbol.Name] = n
	}
	return n
}

func (s *sample) eval(d shape.Dim) int { return d.Eval(s.value) }

// fix replaces the symbols in d, and in its variables' extents, by their values.
func (s *sample) fix(d shape.Dim) shape.Dim {
	return d.Substitute(func(a shape.Atom) shape.Dim {
		if a.Kind == shape.Variable {
			return shape.Var(a.ID, shape.Const(s.eval(a.A)))
		}
		return shape.Const(s.value(a))
	})
}

func (s *sample) describe(dims ...shape.Dim) (values []string) {
	for _, a := range (claim{facts: dims}).atoms() {
		if a.Kind == shape.Symbol {
			values = append(values, fmt.Sprintf("%s = %d", a.Name, s.value(a)))
		}
	}
	return values
}

func (s *sample) meets(conditions []shape.Condition) bool {
	return !slices.ContainsFunc(conditions, func(c shape.Condition) bool { return !c.Holds(s.value) })
}

// meet adjusts the sample until the conditions hold, and reports whether it succeeded.
func (s *sample) meet(conditions []shape.Condition) bool {
	const rounds = 8
	for range rounds {
		if s.meets(conditions) {
			return true
		}
		for _, c := range conditions {
			if !c.Holds(s.value) {
				s.repair(c)
			}
		}
	}
	return false
}

// repair raises one symbol just far enough to make a condition hold, if one can.
func (s *sample) repair(c shape.Condition) {
	gap := c.B.Sub(c.A)
	if s.eval(gap) > 0 {
		gap = gap.Times(-1)
	}
	for _, symbol := range slices.Backward(shape.Symbols(gap)) {
		old := s.value(symbol)
		_, bound := symbol.A.Range()
		s.values[symbol.Name] = old + sort.Search(max(min(bound, largestSample)-old, 0), func(n int) bool {
			s.values[symbol.Name] = old + n
			return s.eval(gap) >= 0
		})
		if c.Holds(s.value) {
			return
		}
		s.values[symbol.Name] = old
	}
}
