package grad

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// The gradient of a window is a pad, a flip, a window and a sum. Applied to a finished
// cotangent of patches, that would store a tensor as many times too large as a window is long.
// So a cotangent goes back through windows while it is still a sum of products: each factor
// takes the views by itself, the window's elements join the axes that are summed, and
// a convolution's input gradient comes out as one contraction.

// maxViews bounds the chain of views that one cotangent goes through at a time.
const maxViews = 2 * shape.MaxRank

// seesWindows reports whether n is a view of windows.
func (s sweep) seesWindows(n *graph.Node) bool {
	return overWindows(n, func(below *graph.Node) bool { return s.of(below).wanted })
}

// overWindows is seesWindows, looking past no node at which stop is true.
func overWindows(n *graph.Node, stop func(*graph.Node) bool) bool {
	for range maxViews {
		if n.Op == graph.Window {
			return true
		}
		if n.Op != graph.Reshape && n.Op != graph.Permute && n.Op != graph.Slice || stop(n.Args[0]) {
			break
		}
		n = n.Args[0]
	}
	return false
}

// slides reports whether n is a window, or a slice of windows, as a stride makes.
func (s sweep) slides(n *graph.Node) bool {
	return n.Op == graph.Window || n.Op == graph.Slice && n.Attrs.Step > 1 && s.seesWindows(n)
}

// slideBack takes n's cotangent, the product of some factors that broadcast to
// the shape over, as far back through views as it can, and only then sums it.
func (s sweep) slideBack(n *graph.Node, over shape.Shape, factors ...ops.Tensor) {
	p := newProduct(factors, over, n.Shape)
	for range maxViews {
		if n.Op == graph.Pad && s.of(n.Args[1]).varies || !p.undo(n) {
			break
		}
		if n = n.Args[0]; s.of(n).wanted {
			break
		}
	}
	s.add(n, p.sum())
}

// A slide is a window that the factors have yet to take. All wait for the end, so
// that each factor is padded first, while it is small, and by no more than is needed.
type slide struct {
	place, k      int // loops
	step          int
	before, after shape.Dim // zeros to add along place, or elements to drop if negative
}

// window undoes a Window: place i gets element k of window i - k*step, for every k.
func (p *product) window(view *graph.Node) bool {
	last := len(p.axes) - 1
	along, elements := &p.axes[view.Attrs.Axis], &p.axes[last]
	if len(along.loops) > 1 || len(elements.loops) > 1 {
		return false
	}
	if p.slideOf(along) != nil || p.slideOf(elements) != nil {
		p.takeSlides()
	}
	p.settle(elements)
	place, k := p.loopOf(along), p.loopOf(elements)
	if !p.interleave(view, along, k) {
		p.settle(along)
	}
	p.axes = p.axes[:last]
	if count := p.loops[k]; !count.Is(1) {
		span := count.Plus(-1).Times(view.Attrs.Step)
		p.slides = append(p.slides, slide{place, k, view.Attrs.Step, span, span})
	}
	return true
}

// slideOf returns the slide that is waiting on an axis of one loop, if there is one.
func (p *product) slideOf(a *axis) *slide {
	if i := slices.IndexFunc(p.slides, func(s slide) bool { return slices.Equal(a.loops, []int{s.place}) }); i >= 0 {
		return &p.slides[i]
	}
	return nil
}

func (p *product) takeSlides() {
	for _, s := range p.slides {
		for i, f := range p.factors {
			p.factors[i] = f.Flip(s.k)
		}
		p.apply(s.place, func(f ops.Tensor, axis int) ops.Tensor { return compose.PadOrCrop(f, axis, s.before, s.after) })
	}
	for _, s := range p.slides {
		p.apply(s.place, func(f ops.Tensor, axis int) ops.Tensor {
			windows := primitive(graph.Window, graph.Attrs{Axis: axis, Count: p.loops[s.k], Step: s.step}, f)
			switch n, constant := f.Dim(s.k).Int(); {
			case constant && n == 1:
				return windows.SwapAxes(s.k, -1).Squeeze(-1)
			case constant && n <= shortWindow && len(p.factors) == 1:
				p.loops[s.k] = one
				return sumOfDiagonal(windows, s.k, n)
			}
			return windows.Diagonal(s.k, -1).MoveAxis(-1, s.k)
		})
	}
	p.slides = nil
}

// shortWindow is the longest window whose sum is written out, as a pool's is. Diagonal takes a copy.
const shortWindow = 16

// sumOfDiagonal adds the n elements whose index on an axis, which stays with size 1, is that on the last.
func sumOfDiagonal(t ops.Tensor, axis, n int) (sum ops.Tensor) {
	for i := range n {
		sum = plus(sum, t.Narrow(axis, i, 1).At(-1, i))
	}
	return sum
}

// interleave deals with a stride, if it can, without spreading zeros between the windows. Place
// q*stride + r is reached only by elements t*stride + r, so each r is a shorter window with
// stride 1. Afterwards the axis is the loops q and r, and loop k counts t. Windows that do
// not overlap leave nothing to sum.
func (p *product) interleave(view *graph.Node, along *axis, k int) bool {
	place, stride := along.loops[0], along.stride
	size, constant := p.loops[k].Int()
	if p.loops[place].Is(1) && (len(along.pending) == 0 || stride > 0) {
		stride = size // one window overlaps no other
	}
	if !constant || stride < 2 || view.Attrs.Step > 1 {
		return false
	}
	phases, turns := min(size, stride), (size+stride-1)/stride
	if spare := turns*phases - size; spare > 0 {
		p.apply(k, func(f ops.Tensor, _ int) ops.Tensor { return f.Pad(k, 0, spare) })
	}
	phase := p.split(k, shape.Const(turns), shape.Const(phases))
	rounds, whole := p.loops[place].Plus(turns-1), view.Args[0].Shape[view.Attrs.Axis]
	*along = axis{loops: []int{place, phase}}
	if phases < stride {
		along.pending = append(along.pending, func(t ops.Tensor, axis int) ops.Tensor {
			return t.Unflatten(axis, rounds, phases).Pad(axis+1, 0, stride-phases).Flatten(axis, axis+1)
		})
	}
	if have := rounds.Times(stride); have != whole {
		along.pending = append(along.pending, func(t ops.Tensor, axis int) ops.Tensor {
			return compose.PadOrCrop(t, axis, shape.Const(0), whole.Sub(have))
		})
	}
	return true
}
