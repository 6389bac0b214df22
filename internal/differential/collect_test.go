package differential

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// awkward draws mostly the numbers that tie, or that an empty list holds.
func (s sketch) awkward(dtype graph.DType) func() graph.Scalar {
	pool := []graph.Scalar{dtype.Lowest(), dtype.Highest(), dtype.Int(0)}
	if dtype.IsFloat() {
		pool = append(pool, dtype.Float(math.NaN()), dtype.Float(math.Copysign(0, -1)))
	}
	common := pool[s.IntN(len(pool))]
	return func() graph.Scalar {
		switch roll := s.IntN(100); {
		case roll < 2:
			return pool[s.IntN(len(pool))]
		case roll < 5:
			return dtype.Int(s.Int64N(200) - 100)
		}
		return common
	}
}

// Their sums are of small integers, and so exact: the reference leaves no place open.
var collections = []struct {
	name, reaches string
	build         func(s sketch)
}{
	{"the first few of each dtype", "ranked", func(s sketch) {
		for i, dtype := range []graph.DType{f32, graph.Float64, graph.Int64, graph.Uint32, graph.Uint64, graph.Float16, graph.Int8, graph.Bool} {
			x := s.drawn(dtype, s.awkward(dtype), 2, 700)
			s.output(x.TopK(1, 1+3*i))
			s.output(x.BottomK(1, 21-2*i))
		}
	}},
	{"the first few down columns", "ranked", func(s sketch) { s.output(s.input(f32, 259, 19).TopK(0, 3)) }},
	{"the first few of a short axis of any length", "ranked", func(s sketch) {
		x := s.drawn(f32, s.awkward(f32), 3, rows)
		s.output(x.BottomK(1, rows.Min(shape.Const(4))))
		s.output(x.Sort(1).Narrow(1, 0, rows.Min(shape.Const(2))))
	}},
	{"the first few of a product, in several lists", "ranked", func(s sketch) {
		base := s.input(f32, rows.Times(25).Plus(2), 256)
		s.output(s.input(f32, 9, 256).MatMul(base.Transpose()).TopK(1, 1))
		s.output(base.MatMul(s.input(f32, 256)).BottomK(0, 1))
	}},
	{"the first few of a product with constants", "ranked", func(s sketch) {
		s.output(s.input(f32, rows, 20).MatMul(s.constant(20, 130)).TopK(1, 2))
	}},
	{"nearest neighbours", "ranked", func(s sketch) {
		points := s.input(f32, rows.Times(10).Plus(5), 3)
		s.output(points.Unsqueeze(1).Sub(points).Square().Sum(2).BottomK(1, 5))
	}},
	{"the first few of padded and flattened elements, in a loop", "ranked", func(s sketch) {
		last, places := ops.Scan(0, s.input(f32, 2), s.input(f32, 3, 25, 11), func(best, x ops.Tensor) (ops.Tensor, ops.Tensor) {
			return ops.Concat(0, best, x.Transpose().Neg().Flatten()).Pad(0, 1, 2).TopK(0, 2)
		})
		s.output(last, places)
	}},
	{"scatters into tables of their own", "split", func(s sketch) {
		places := s.input(graph.Int32, rows.Times(4700))
		s.output(s.input(f32, 5).ScatterAdd(0, places, s.input(f32, places.Size())), places.Bincount(3))
		state := s.state(5, 70)
		s.read(state).ScatterWith(ops.Max, 0, s.input(graph.Int64, 501), s.input(f32, 501, 70)).AssignTo(state)
		s.output(ops.For(2, s.input(graph.Int64, 40, 6), func(_, x ops.Tensor) ops.Tensor {
			return x.ScatterWith(ops.Min, 1, s.input(graph.Int8, 40, 823), s.input(graph.Int64, 823).Add(x.Sum()))
		}))
	}},
	{"filters over several blocks", "compressed", func(s sketch) {
		for _, dtype := range []graph.DType{f32, graph.Int64} {
			x := s.input(dtype, rows.Times(600))
			s.output(x.Filter(x.Greater(2)), x.Flip(0).Cast(graph.Bool).Filter(x.Equal(0)))
		}
		s.output(s.input(f32, 2, 2048).NonZero())
	}},
}

func TestCollections(t *testing.T) {
	for _, corner := range collections {
		t.Run(corner.name, func(t *testing.T) {
			s := newSketch()
			corner.build(s)
			c := s.evaluated(t)
			for _, target := range targets() {
				require.NoError(t, c.onTarget(target), target)
				assert.Contains(t, c.Reached, target+" "+corner.reaches)
			}
		})
	}
}
