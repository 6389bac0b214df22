package runtime

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/shape"
)

func TestConditionsAreSolvedForTheirSizes(t *testing.T) {
	n, m := shape.Sym("n"), shape.Sym("m")
	atMost := func(a, b shape.Dim) shape.Condition { return shape.Condition{A: a, B: b, AtMost: true} }
	long := n.Plus(-2048).Min(n.Times(64).Plus(-16384))
	isLong, isShort := atMost(shape.Const(0), long), atMost(long, shape.Const(-1))
	for want, conditions := range map[string][]shape.Condition{
		"only if 2048 <= n":                                {isLong},
		"only if 8 <= n":                                   {atMost(shape.Const(0), n.Plus(-8).Min(shape.Const(31)))},
		"only if n <= 2047":                                {isShort},
		"only if n == 1":                                   {{A: n, B: shape.Const(1)}},
		"only if 2 <= n <= 192":                            {atMost(shape.Const(2), n), atMost(n.Times(256), shape.Const(49152))},
		"only if n <= 262143":                              {atMost(n.Div(shape.Const(8192)), shape.Const(31))},
		"only if 3 <= " + n.Mul(m).String():                {atMost(shape.Const(9), n.Mul(m).Times(4))},
		"never runs, because no sizes meet its conditions": {isLong, isShort},
	} {
		assert.Equal(t, []string{want}, describeWhen(conditions))
	}
}

func TestSpansHoldJustWhenTheirConditionDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var formula func(depth int) shape.Dim
	formula = func(depth int) shape.Dim {
		d := shape.Sym([]string{"n", "n", "m"}[r.IntN(3)])
		if depth > 0 {
			a, b := formula(depth-1), formula(r.IntN(depth))
			d = []shape.Dim{a.Min(b), a.Min(b), a.Max(b), a.Add(b), a.Div(shape.Const(1 + r.IntN(5)))}[r.IntN(5)]
		}
		return d.Times(r.IntN(9) - 4).Plus(r.IntN(61) - 30)
	}
	for range 2000 {
		slack := formula(r.IntN(3))
		spans := intersect(solve(slack))
		for range 30 {
			sizes := map[string]int{"n": r.IntN(40), "m": r.IntN(40)}
			value := func(a shape.Atom) int { return sizes[a.Name] }
			outside := slices.ContainsFunc(spans, func(s span) bool { return s.size.Eval(value) < s.least || s.size.Eval(value) > s.most })
			require.Equal(t, slack.Eval(value) < 0, outside, "%v as %v at %v", slack, spans, sizes)
		}
	}
}
