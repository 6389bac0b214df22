package differential

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/sparse"
)

// Random graphs have only short segments.
func TestLongAndShortSegments(t *testing.T) {
	const terms = 9000
	s := newSketch()
	below := func(n int64) func() graph.Scalar { return func() graph.Scalar { return graph.Int32.Int(s.Int64N(n)) } }
	bounds := ops.Concat(0, s.drawn(graph.Int32, below(terms+1), rows.Plus(2)), s.drawn(graph.Int32, below(300), 30)).Sort(0)
	x := s.input(f32, terms)
	a := sparse.CSR(bounds, s.drawn(graph.Int32, below(50), terms), x, 50)
	s.output(x.ReduceSegments(ops.Add, 0, bounds), x.Cast(graph.Int8).ReduceSegments(ops.Min, 0, bounds), x.Less(4).ReduceSegments(ops.Min, 0, bounds))
	s.output(a.MatMul(s.input(f32, 50)), a.MatMul(s.input(f32, 50, 3)))
	c := s.evaluated(t)
	for _, target := range targets() {
		require.NoError(t, c.onTarget(target+cramped), target)
	}
}
