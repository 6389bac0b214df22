package runtime

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weft-tensor/weft/shape"
)

// describeWhen prints the sizes at which a variant runs. The compiler's conditions are formulas
// such as 0 <= min(n-2048,64*n-16384), so each is first solved for the sizes that it is about.
func describeWhen(conditions []shape.Condition) (lines []string) {
	var spans []span
	for _, c := range conditions {
		if spans = append(spans, solve(c.B.Sub(c.A))...); !c.AtMost {
			spans = append(spans, solve(c.A.Sub(c.B))...)
		}
	}
	for _, s := range intersect(spans) {
		const readable = 48 // the kernel's reasons put a longer condition into words
		line := "only if " + s.String()
		switch {
		case s.least > s.most:
			return []string{"never runs, because no sizes meet its conditions"}
		case len(s.String()) > readable:
			line = "only at some sizes"
		}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// A span is the values that a size may have. An open end is the least or the greatest int.
type span struct {
	size        shape.Dim
	least, most int
}

func (s span) String() string {
	switch {
	case s.least == s.most:
		return fmt.Sprintf("%v == %d", s.size, s.least)
	case s.least == math.MinInt:
		return fmt.Sprintf("%v <= %d", s.size, s.most)
	case s.most == math.MaxInt:
		return fmt.Sprintf("%d <= %v", s.least, s.size)
	}
	return fmt.Sprintf("%d <= %v <= %d", s.least, s.size, s.most)
}

// solve returns spans that all hold just when slack is not negative.
func solve(slack shape.Dim) []span {
	constant, factor := slack.ConstantTerm(), 0 // the first term's coefficient if it divides the others, and otherwise its sign
	for coefficient := range slack.Plus(-constant).Terms() {
		if factor == 0 {
			factor = coefficient
		} else if coefficient%factor != 0 {
			factor = cmp.Compare(factor, 0)
		}
	}
	if factor == 0 && constant >= 0 {
		return nil
	} else if factor == 0 {
		return []span{{slack, 0, constant}} // which is empty
	}
	scale := shape.Const(max(factor, -factor))
	size := slack.Plus(-constant).Div(scale)
	limit, _ := shape.Const(constant).Div(scale).Int()
	if factor > 0 {
		return atLeast(size, -limit)
	}
	return atMost(size.Times(-1), limit)
}

func atLeast(size shape.Dim, limit int) []span {
	if a, ok := size.Atom(); ok {
		switch divisor, constant := a.B.Int(); {
		case a.Kind == shape.Quotient && constant && divisor > 0:
			return solve(a.A.Sub(a.B.Times(limit)))
		case a.Kind == shape.Least:
			return slices.Concat(solve(a.A.Plus(-limit)), solve(a.B.Plus(-limit)))
		}
	}
	return []span{{size, limit, math.MaxInt}}
}

// atMost negates atLeast where that gives one bound.
func atMost(size shape.Dim, limit int) []span {
	if over := intersect(atLeast(size, limit+1)); len(over) == 1 {
		switch s := over[0]; {
		case s.least > s.most:
			return nil
		case s.most == math.MaxInt:
			return []span{{s.size, math.MinInt, s.least - 1}}
		case s.least == math.MinInt:
			return []span{{s.size, s.most + 1, math.MaxInt}}
		}
	}
	return []span{{size, math.MinInt, limit}}
}

// intersect leaves one span for each size.
func intersect(spans []span) (merged []span) {
	for _, s := range spans {
		// The compiler's guess at a symbol is part of it, so only their names show that two are the same.
		if i := slices.IndexFunc(merged, func(m span) bool { return m.size.String() == s.size.String() }); i >= 0 {
			merged[i].least, merged[i].most = max(merged[i].least, s.least), min(merged[i].most, s.most)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}
