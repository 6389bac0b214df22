package shape_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/shape"
)

// A point gives a value to each symbol and variable.
type point struct {
	n, m int
	vars [3]int
}

func (p point) value(a shape.Atom) int {
	switch {
	case a.Kind == shape.Variable:
		return p.vars[a.ID]
	case a.Name == "n":
		return p.n
	}
	return p.m
}

// A formula is a Dim, beside the same expression as it was written and in plain ints.
type formula struct {
	shape.Dim
	text string
	at   func(point) int
}

func constant(c int) formula {
	return formula{shape.Const(c), strconv.Itoa(c), func(point) int { return c }}
}

var (
	symbolN = formula{shape.Sym("n"), "n", func(p point) int { return p.n }}
	symbolM = formula{shape.Bounded("m", 6), "m", func(p point) int { return p.m }}
)

type operator struct {
	name string
	dims func(a, b shape.Dim) shape.Dim
	ints func(a, b int) int
}

func modulo(a, b int) int { return (a%b + b) % b }

var (
	add     = operator{"+", shape.Dim.Add, func(a, b int) int { return a + b }}
	sub     = operator{"-", shape.Dim.Sub, func(a, b int) int { return a - b }}
	mul     = operator{"*", shape.Dim.Mul, func(a, b int) int { return a * b }}
	least   = operator{"min", shape.Dim.Min, func(a, b int) int { return min(a, b) }}
	most    = operator{"max", shape.Dim.Max, func(a, b int) int { return max(a, b) }}
	mod     = operator{"%", shape.Dim.Mod, modulo}
	div     = operator{"/", shape.Dim.Div, func(a, b int) int { return (a - modulo(a, b)) / b }}
	ceilDiv = operator{"ceildiv", shape.Dim.CeilDiv, func(a, b int) int { return (a + modulo(-a, b)) / b }}
)

func (o operator) of(a, b formula) formula {
	return formula{o.dims(a.Dim, b.Dim), "(" + a.text + " " + o.name + " " + b.text + ")",
		func(p point) int { return o.ints(a.at(p), b.at(p)) }}
}

// A world is three variables with random extents, and some points at which all are in range.
type world struct {
	*rand.Rand
	extents, vars [3]formula
	points        []point
	divisors      []formula // a point counts only if these are positive
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0))}
	for id := range w.vars {
		w.extents[id] = w.size()
		w.vars[id] = formula{shape.Var(id, w.extents[id].Dim), fmt.Sprintf("i%d<%s", id, w.extents[id].text),
			func(p point) int { return p.vars[id] }}
	}
	for range 40 {
		p, inRange := point{n: pick(w, 0, 1, 2, w.IntN(9), w.IntN(40)), m: w.IntN(7)}, true
		for id, extent := range w.extents {
			size := extent.at(p)
			inRange = inRange && size > 0
			p.vars[id] = pick(w, 0, size-1, w.IntN(max(size, 1)))
		}
		if inRange {
			w.points = append(w.points, p)
		}
	}
	return w
}

// size returns an expression of symbols that is never negative.
func (w *world) size() formula {
	symbol, c := pick(w, symbolN, symbolM), constant(1+w.IntN(4))
	switch w.IntN(14) {
	case 0, 1:
		return symbol
	case 2:
		return pick(w, add, mul, ceilDiv, div, least, most).of(symbol, c)
	case 3:
		return pick(w, add, mul, least).of(w.size(), w.size())
	case 4:
		return most.of(sub.of(symbol, c), constant(0))
	}
	return constant(pick(w, 1, 2, 2, 3, 4, 4, 5, 6, 8, 12, 16))
}

func (w *world) divisor() formula {
	d := pick(w, w.size(), w.size(), w.extents[w.IntN(3)])
	if w.IntN(12) == 0 {
		d = pick(w, sub.of(symbolN, constant(2)), sub.of(constant(7), symbolM), sub.of(symbolN, symbolM))
	}
	w.divisors = append(w.divisors, d)
	return d
}

func (w *world) formula(depth int) formula {
	if depth == 0 {
		return pick(w, w.vars[0], w.vars[1], w.vars[2], w.vars[w.IntN(3)], constant(w.IntN(17)-8), pick(w, symbolN, symbolM))
	}
	a := w.formula(depth - 1)
	switch w.IntN(8) {
	case 0, 1:
		return pick(w, div, div, mod, mod, ceilDiv).of(a, w.divisor())
	case 2:
		return mul.of(a, pick(w, w.size(), constant(w.IntN(9)-4), w.formula(0)))
	case 3:
		id := w.IntN(3)
		return add.of(mul.of(a, w.extents[id]), w.vars[id])
	case 4: // taken apart and put together, as by a reshape
		d := w.divisor()
		return add.of(mul.of(div.of(a, d), pick(w, d, d, w.size())), mod.of(a, d))
	}
	return pick(w, add, add, sub, least, most).of(a, w.formula(w.IntN(depth)))
}

func (w *world) defined(p point) bool {
	for _, d := range w.divisors {
		if d.at(p) <= 0 {
			return false
		}
	}
	return true
}

// forSeeds runs a property in many worlds. WEFT_FORMULAS sets how many.
func forSeeds(t *testing.T, property func(w *world) error) {
	count, err := strconv.Atoi(os.Getenv("WEFT_FORMULAS"))
	if err != nil {
		if count = 3000; testing.Short() {
			count = 500
		}
	}
	for seed := range count {
		require.NoError(t, property(newWorld(uint64(seed))), "seed %d", seed)
	}
}

// forFormulas checks a claim about a random formula wherever the formula is defined.
func forFormulas(t *testing.T, claim func(w *world, f formula) (about any, holds func(point) bool)) {
	forSeeds(t, func(w *world) error {
		f := w.formula(1 + w.IntN(4))
		about, holds := claim(w, f)
		for _, p := range w.points {
			if w.defined(p) && !holds(p) {
				return fmt.Errorf("%s, simplified to %v, is %d at %+v, against %v", f.text, f.Dim, f.at(p), p, about)
			}
		}
		return nil
	})
}

func TestSimplifyingKeepsTheValue(t *testing.T) {
	forFormulas(t, func(_ *world, f formula) (any, func(point) bool) {
		return f.Dim, func(p point) bool { return f.Eval(p.value) == f.at(p) }
	})
}

func TestRecombineKeepsTheValue(t *testing.T) {
	forFormulas(t, func(_ *world, f formula) (any, func(point) bool) {
		whole := shape.Recombine(f.Dim)
		return whole, func(p point) bool { return whole.Eval(p.value) == f.at(p) }
	})
}

func TestRangeHoldsTheValue(t *testing.T) {
	forFormulas(t, func(_ *world, f formula) (any, func(point) bool) {
		low, high := f.Range()
		return []int{low, high}, func(p point) bool { return low <= f.at(p) && f.at(p) <= high }
	})
}

func TestNonNegativeIsSound(t *testing.T) {
	forFormulas(t, func(w *world, f formula) (any, func(point) bool) {
		floor := pick(w, constant(0), constant(w.IntN(9)-4), w.formula(1))
		above, below := f.Sub(floor.Dim).NonNegative(), floor.Sub(f.Dim).NonNegative()
		return floor.text, func(p point) bool {
			return (!above || f.at(p) >= floor.at(p)) && (!below || f.at(p) <= floor.at(p))
		}
	})
}

func TestExtremumBoundsTheValue(t *testing.T) {
	forFormulas(t, func(w *world, f formula) (any, func(point) bool) {
		over := shape.VarSet(1 + w.IntN(7))
		low, hasLow := shape.Extremum(f.Dim, over, false)
		high, hasHigh := shape.Extremum(f.Dim, over, true)
		return []any{over, low, high}, func(p point) bool {
			return (!hasLow || low.Vars()&over == 0 && low.Eval(p.value) <= f.at(p)) &&
				(!hasHigh || high.Vars()&over == 0 && high.Eval(p.value) >= f.at(p))
		}
	})
}

func TestStrideIsTheDifference(t *testing.T) {
	forFormulas(t, func(w *world, f formula) (any, func(point) bool) {
		stride, ok := f.Stride(w.vars[0].Dim)
		return stride, func(p point) bool {
			origin := p
			origin.vars[0] = 0
			return !ok || stride.Vars() == 0 && f.at(p)-f.at(origin) == p.vars[0]*stride.Eval(p.value)
		}
	})
}

func TestReplaceSubstitutes(t *testing.T) {
	forFormulas(t, func(w *world, f formula) (any, func(point) bool) {
		w.divisors = append(w.divisors, w.extents[0])
		value := mod.of(w.formula(2), w.extents[0])
		replaced := f.Replace(w.vars[0].Dim, value.Dim)
		return []any{value.text, replaced}, func(p point) bool {
			moved := p
			moved.vars[0] = value.at(p)
			return replaced.Eval(p.value) == f.at(moved)
		}
	})
}

func TestEqualPolynomialsAreIdentical(t *testing.T) {
	forSeeds(t, func(w *world) error {
		a, b, c := w.formula(2), w.formula(2), w.formula(1)
		if x, y := a.Add(b.Dim).Mul(c.Dim), c.Mul(b.Dim).Add(c.Mul(a.Dim)); x != y || !x.Sub(y).Is(0) {
			return fmt.Errorf("%v and %v differ", x, y)
		}
		return nil
	})
}

// regroup returns a random shape whose size is the product of factors.
func (w *world) regroup(factors []shape.Dim) shape.Shape {
	if w.IntN(3) == 0 {
		w.Shuffle(len(factors), func(i, j int) { factors[i], factors[j] = factors[j], factors[i] })
	}
	s := shape.Of(1)
	for _, f := range factors {
		for w.IntN(2) == 0 && len(s) < 6 {
			s = append(s, shape.Const(1))
		}
		s[len(s)-1] = s[len(s)-1].Mul(f)
	}
	return s
}

func TestReshapeKeepsTheRowMajorPlace(t *testing.T) {
	forSeeds(t, func(w *world) error {
		var factors []shape.Dim
		for range w.IntN(5) {
			factors = append(factors, w.size().Dim)
		}
		first := w.regroup(factors)
		from, index := first, first.Index()
		for range 3 {
			to := w.regroup(factors)
			from, index = to, index.Reshape(from, to)
			for _, p := range w.points {
				if err := w.checkPlace(p, first, to, index); err != nil {
					return fmt.Errorf("%v as %v is %v, at n=%d, m=%d: %w", first, to, index, p.n, p.m, err)
				}
			}
		}
		return nil
	})
}

// checkPlace checks, for a random element of from, that index names the same element of to.
func (w *world) checkPlace(p point, from, to shape.Shape, index shape.Index) error {
	if from.Size().Eval(p.value) == 0 {
		return nil
	}
	want, vars := 0, make([]int, len(from))
	for axis, size := range from {
		vars[axis] = w.IntN(size.Eval(p.value))
		want = want*size.Eval(p.value) + vars[axis]
	}
	value := func(a shape.Atom) int {
		if a.Kind == shape.Variable {
			return vars[a.ID]
		}
		return p.value(a)
	}
	got, strides := 0, make([]shape.Dim, len(to))
	for axis, size := range to {
		i := index[axis].Eval(value)
		if i < 0 || i >= size.Eval(value) {
			return fmt.Errorf("element %v has index %d on axis %d", vars, i, axis)
		}
		got, strides[axis] = got*size.Eval(value)+i, to[axis+1:].Size()
	}
	if offset := index.Offset(strides); got != want || offset.Eval(value) != want {
		return fmt.Errorf("element %v is at %d, and at offset %v, not at %d", vars, got, offset, want)
	}
	return nil
}
