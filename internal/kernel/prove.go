package kernel

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/weft-tensor/weft/shape"
)

// A claim says that its goal is at least 0 wherever its variables are in range and its facts are at least 0.
type claim struct {
	goal  shape.Dim
	facts []shape.Dim
}

// searchSteps bounds the search for a counterexample at one sample.
const searchSteps = 1 << 10

// check returns a counterexample to a claim, as an error. Only sizes at which all of limits hold are tried.
func (v *Verifier) check(c claim, limits ...shape.Dim) error {
	if v.proves(c) {
		return nil
	}
	*v.sampled++
	for _, sample := range v.sizes.samples() {
		if slices.ContainsFunc(limits, func(limit shape.Dim) bool { return sample.eval(limit) < 0 }) {
			continue
		}
		steps := searchSteps
		if point, found := c.mapped(sample.fix).refute(&steps); found {
			return fmt.Errorf("%v is negative%s", c.goal, describePoint(sample.describe(c.goal), point))
		}
		if c.isStatic() {
			break
		}
	}
	return nil
}

// proves remembers its longer proofs, since each pass leaves most accesses as they were.
func (v *Verifier) proves(c claim) bool {
	if c.follows() {
		return true
	}
	for _, known := range v.theorems[c.goal] {
		if slices.Equal(known, c.facts) {
			return true
		}
	}
	if !(claim{c.goal, slices.Concat(c.facts, v.sizes.facts)}).followsFromTwo() && !c.mapped(Unexpecting).followsFromTwo() {
		return false
	}
	v.theorems[c.goal] = append(v.theorems[c.goal], slices.Clone(c.facts))
	return true
}

func describePoint(sizes []string, point map[int]int) string {
	for _, id := range slices.Sorted(maps.Keys(point)) {
		sizes = append(sizes, fmt.Sprintf("%v = %d", shape.Var(id, shape.Const(1)), point[id]))
	}
	if len(sizes) == 0 {
		return ""
	}
	return " at " + strings.Join(sizes, ", ")
}

func (c claim) mapped(f func(shape.Dim) shape.Dim) claim {
	return claim{f(c.goal), shape.Index(c.facts).Map(f)}
}

// atoms returns those of the goal and the facts, and of their variables' extents.
func (c claim) atoms() (atoms []shape.Atom) {
	var add func(d shape.Dim)
	add = func(d shape.Dim) {
		for a := range d.Atoms() {
			if !slices.Contains(atoms, a) {
				if atoms = append(atoms, a); a.Kind == shape.Variable {
					add(a.A)
				}
			}
		}
	}
	for _, d := range append([]shape.Dim{c.goal}, c.facts...) {
		add(d)
	}
	return atoms
}

func (c claim) isStatic() bool {
	return !slices.ContainsFunc(c.atoms(), func(a shape.Atom) bool { return a.Kind == shape.Symbol })
}

// follows reports whether the algebra proves the claim from at most one fact.
func (c claim) follows() bool {
	return c.goal.NonNegative() ||
		slices.ContainsFunc(c.facts, func(fact shape.Dim) bool { return c.goal.Sub(fact).NonNegative() || Negate(fact).NonNegative() })
}

// followsFromTwo also knows that a quotient is rounded down, and that a loop which runs is not empty.
func (c claim) followsFromTwo() bool {
	const mostFacts = 24
	own := claim{goal: c.goal}.atoms()
	var facts []shape.Dim
	for _, a := range own {
		if divisor, _ := a.B.Int(); a.Kind == shape.Quotient && divisor > 0 {
			rest := a.A.Sub(a.Dim().Times(divisor))
			facts = append(facts, rest, shape.Const(divisor-1).Sub(rest))
		} else if a.Kind == shape.Remainder && a.A.Vars() == 0 && a.B.Plus(-1).NonNegative() {
			facts = append(facts, a.A.Sub(a.A.Div(a.B).Mul(a.B)).Sub(a.Dim()))
		}
	}
	for _, fact := range c.facts {
		if slices.ContainsFunc(claim{goal: fact}.atoms(), func(a shape.Atom) bool { return slices.Contains(own, a) }) {
			facts = append(facts, fact)
		}
	}
	facts = facts[:min(len(facts), mostFacts)]
	goal, values := probe(c.goal), make([]probed, len(facts))
	for i, fact := range facts {
		if values[i] = probe(fact); goal.covers(values[i], probed{}) && c.goal.Sub(fact).NonNegative() || Negate(fact).NonNegative() {
			return true
		}
		for j, other := range facts[:i] {
			if goal.covers(values[i], values[j]) && c.goal.Sub(fact).Sub(other).NonNegative() {
				return true
			}
		}
	}
	return false
}

// probed holds an expression's values at a few points, or NaN where one of its variables has no value.
// They rule out most pairs of facts far sooner than the algebra can.
type probed [8]float64

func probe(d shape.Dim) (values probed) {
	for point := range values {
		var value func(a shape.Atom) int
		value = func(a shape.Atom) int {
			if a.Kind == shape.Symbol {
				least, most := a.Dim().Range()
				return min(least+1+point*point*(7+len(a.Name)), most)
			}
			last := a.A.Eval(value) - 1
			if last < 0 {
				values[point] = math.NaN()
			}
			return last * ((point + point/2*a.ID) % 3) / 2
		}
		found := d.Eval(value)
		values[point] += float64(found)
	}
	return values
}

// covers reports whether p could be at least a+b.
func (p probed) covers(a, b probed) bool {
	for i := range p {
		if p[i] < a[i]+b[i] {
			return false
		}
	}
	return true
}

// refute looks for values of the variables, whose extents are constants, at which the claim is false.
// It halves the longest range until the algebra settles each part, so it is exact unless it runs out of steps.
func (c claim) refute(steps *int) (point map[int]int, found bool) {
	if *steps--; *steps < 0 || c.follows() {
		return nil, false
	}
	variables := slices.DeleteFunc(c.atoms(), func(a shape.Atom) bool { return a.Kind != shape.Variable })
	if len(variables) == 0 {
		return map[int]int{}, true
	}
	longest := slices.MaxFunc(variables, func(a, b shape.Atom) int { return cmp.Compare(Estimate(a.A), Estimate(b.A)) })
	extent := Estimate(longest.A)
	for _, part := range [][2]int{{extent / 2, extent - extent/2}, {0, extent / 2}} {
		start, value := part[0], shape.Const(part[0])
		if part[1] == 0 {
			continue
		} else if part[1] > 1 {
			value = value.Add(shape.Var(longest.ID, shape.Const(part[1])))
		}
		if point, found = c.mapped(func(d shape.Dim) shape.Dim { return d.Replace(longest.Dim(), value) }).refute(steps); found {
			point[longest.ID] += start
			return point, true
		}
	}
	return nil, false
}
