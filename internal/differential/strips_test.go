package differential

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// A pipeline draws the steps of a chain of stencils. Its numbers are small integers, so a misplaced one shows.
type pipeline struct {
	sketch
	axes []int // along which windows slide
}

// newPipeline leaves out the run with no rows.
func newPipeline(seed int, stream uint64) pipeline {
	s := seededSketch(seed, stream)
	s.Runs = s.Runs[:2]
	return pipeline{sketch: s}
}

func (p pipeline) padded(x ops.Tensor, axis, before, after int) ops.Tensor {
	switch p.IntN(7) {
	case 0:
		return x.Pad(axis, before, after)
	case 1:
		return x.PadWith(axis, before, after, 3)
	case 2:
		return x.PadReflect(axis, before, after)
	case 3:
		return x.PadWrap(axis, before, after)
	}
	return x.PadEdge(axis, before, after)
}

func (p pipeline) step(x ops.Tensor, halves bool) ops.Tensor {
	axis, taps := p.axes[p.IntN(len(p.axes))], 2+p.IntN(6)
	window := func(x ops.Tensor, axis, taps int) ops.Tensor {
		before := p.IntN(taps)
		return p.padded(x, axis, before, taps-1-before).Windows(axis, taps, 1, 1)
	}
	if halves {
		return p.padded(x, axis, 2, 2).Windows(axis, 3, 2, 2).Sum(-1)
	}
	switch p.IntN(5) {
	case 0:
		return window(x, axis, taps).Max(-1).Sub(x)
	case 1:
		return window(window(x, p.axes[0], 3), p.axes[len(p.axes)-1], taps).Mul(p.constant(3, taps)).Sum(-1, -2).Clamp(-9, 9)
	case 2:
		n, wide := x.Dim(axis), p.padded(x, axis, 1, 1)
		return wide.Narrow(axis, 2, n).Sub(wide.Narrow(axis, 0, n)).Abs()
	}
	return window(x, axis, taps).Mul(p.constant(taps)).Sum(-1)
}

// Each chain runs on an image of less than a strip, and on one of several, the last of which is short.
func TestChainsOfStencils(t *testing.T) {
	chains, reached := setting(t, "WEFT_GRAPHS", 12), 0
	for seed := range chains {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p := newPipeline(seed, 0)
			height, width := rows.Times(4).Plus(5+p.IntN(16)), rows.Times(10).Plus(3+p.IntN(64))
			if seed%3 == 2 {
				height, width = shape.Const(49+p.IntN(16)), shape.Const(129+p.IntN(8))
			}
			layouts := []struct {
				sizes shape.Shape
				axes  []int
			}{
				{shape.Shape{height, width}, []int{0, 1}},
				{shape.Shape{height, width, shape.Const(3)}, []int{0, 1}},
				{shape.Shape{rows.Min(shape.Const(2)), height, width}, []int{1, 2}},
				{shape.Shape{height.Mul(width)}, []int{0}},
			}
			layout := layouts[seed%len(layouts)]
			x, steps := p.input([]graph.DType{f32, graph.Uint8}[p.IntN(2)], layout.sizes).Cast(f32), 2+p.IntN(2)
			p.axes = layout.axes
			p.output(p.input(f32, rows)) // which tells a run the size
			for i := range steps {
				x = p.step(x, i == steps-1 && p.IntN(3) == 0)
			}
			if p.IntN(4) == 0 {
				x = p.padded(x, p.axes[0], 1, 2)
			}
			p.output(x)
			reached += p.compare(t, seed)
		})
	}
	assert.Greater(t, reached, chains/2)
}

// compare returns 1 if the graph was computed in strips, and otherwise 0.
func (p pipeline) compare(t *testing.T, seed int) int {
	t.Helper()
	c := p.evaluated(t)
	target := targets()[seed/4%len(targets())] + cramped
	require.NoError(t, c.onTarget(target), target)
	if slices.Contains(c.Reached, target+" strips") {
		return 1
	}
	return 0
}

// picked returns sums of a few scattered places along an axis, or single ones.
func (p pipeline) picked(x ops.Tensor, axis int, count shape.Dim) ops.Tensor {
	taps := []int{1, 1, 2, 3, 5}[p.IntN(5)]
	places := ops.Arange(p.Graph, graph.Int32, count.Times(taps)).Mul(7).Mod(x.Dim(axis))
	if taps == 1 {
		return x.Take(axis, places)
	}
	weights := places.Mod(3).Cast(f32).Reshape(taps, count, slices.Repeat(shape.Of(1), x.Rank()-1-axis))
	return x.Cast(f32).Take(axis, places.Reshape(taps, count)).Mul(weights).Sum(axis)
}

// Neighbouring pixels of narrow integers are gathered as words, up to the last byte of their buffer.
func TestGathersOfPixels(t *testing.T) {
	for seed := range setting(t, "WEFT_GRAPHS", 8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p := newPipeline(seed, 2)
			pixels, taps := []shape.Dim{rows.Plus(9), shape.Const(9 + p.IntN(30))}[p.IntN(2)], 1+p.IntN(3)
			x := p.input([]graph.DType{graph.Uint8, graph.Int8, graph.Int16, graph.Uint16}[seed%4], shape.Shape{pixels, shape.Const(1 + p.IntN(4))})
			p.output(p.input(f32, rows))
			count := pixels.Plus(1 - taps)
			places := ops.Arange(p.Graph, graph.Int32, rows.Plus(60+p.IntN(20))).Mul(5).Mod(count)
			y := x.Narrow(0, 0, count).Take(0, places)
			for tap := 1; tap < taps; tap++ {
				y = y.Cast(f32).Mul(3).Add(x.Narrow(0, tap, count).Take(0, places).Cast(f32))
			}
			p.output(y)
			p.compare(t, seed)
		})
	}
}

func TestGathersOfColumns(t *testing.T) {
	graphs, reached := setting(t, "WEFT_GRAPHS", 12), 0
	for seed := range graphs {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p := newPipeline(seed, 1)
			size := func() shape.Dim {
				return []shape.Dim{rows.Plus(8 + p.IntN(9)), shape.Const(16 + p.IntN(30))}[p.IntN(2)]
			}
			sizes := []shape.Shape{{size(), size()}, {size(), size(), shape.Const(2 + p.IntN(3))}, {shape.Const(2), size(), size()}}[seed%3]
			first := seed % 3 / 2
			p.axes = []int{first, first + 1}
			x := p.input([]graph.DType{f32, graph.Uint8}[p.IntN(2)], sizes)
			p.output(p.input(f32, rows))
			switch p.IntN(6) {
			case 0:
				x = p.step(x.Cast(f32), false)
			case 1:
				x = x.Pad(p.axes[p.IntN(2)], 1, 2)
			case 2, 3:
				x = p.picked(x, first, size())
			}
			if p.IntN(6) == 0 {
				p.output(x)
			}
			switch x = p.picked(x, first+1, size()); p.IntN(6) {
			case 0:
				x = p.picked(x, first, size())
			case 1:
				x = x.Transpose()
			case 2:
				x = x.Cast(f32).Mul(p.input(f32, x.Shape()[x.Rank()-1:]))
			case 3:
				x = p.step(x.Cast(f32), false)
			}
			p.output(x)
			reached += p.compare(t, seed)
		})
	}
	assert.Greater(t, reached, graphs/2)
}

// A reshape that merges an input's axes reads it with one index that runs across them, so those axes must stay together.
func TestColumnsOfMergedAxes(t *testing.T) {
	for _, sizes := range []shape.Shape{shape.Of(6, 8, 5, 20, 4), shape.Of(2, 3, 40, 20, 4), shape.Of(6, 40, 4, 5, 4), shape.Of(6, 40, 20, 2, 2)} {
		s := newSketch()
		s.output(s.input(f32, sizes).Reshape(6, 40, 20, 4).Take(2, ops.Arange(s.Graph, graph.Int32, 100).Mul(7).Mod(20)))
		c := s.evaluated(t)
		for _, target := range targets() {
			assert.NoError(t, c.onTarget(target), "%v on %s", sizes, target)
		}
	}
}
