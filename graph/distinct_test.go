package graph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

func TestEquivalentRequirementsAreKeptOnce(t *testing.T) {
	h, w, n := shape.Sym("h"), shape.Sym("w"), shape.Const
	var all []graph.Requirement
	for _, c := range []shape.Condition{
		{A: n(1), B: h, AtMost: true}, {A: n(5), B: h.Plus(4), AtMost: true}, {A: n(0), B: h.Plus(-1), AtMost: true},
		{A: h, B: n(1), AtMost: true}, {A: h, B: n(1)}, {A: h, B: w}, {A: w.Plus(1), B: h.Plus(1)},
	} {
		all = append(all, graph.Requirement{Condition: c})
	}
	assert.Equal(t, []graph.Requirement{all[0], all[3], all[4], all[5]}, graph.Distinct(all))
}
