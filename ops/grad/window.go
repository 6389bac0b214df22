package grad

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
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
	for range maxViews {
		if n.Op == graph.Window {
			return true
		}
		if n.Op != graph.Reshape && n.Op != graph.Permute && n.Op != graph.Slice || s.of(n.Args[0]).wanted {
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

// A product is a cotangent that has not been multiplied out. Its factors share a list of
// loops, which are their axes. Each axis of the cotangent is some of those, and the rest are summed.
type product struct {
	factors []ops.Tensor
	loops   shape.Shape
	axes    []axis
}

type axis struct {
	loops   []int  // outermost first; none if the size is 1
	pending []edit // to apply after the sum
	stride  int    // if all that is pending undoes a slice from 0, its step
}

// An edit changes one axis of a tensor.
type edit func(t ops.Tensor, axis int) ops.Tensor

func newProduct(factors []ops.Tensor, over, to shape.Shape) *product {
	p := &product{loops: slices.Clone(over), axes: make([]axis, len(to))}
	for _, f := range factors {
		p.factors = append(p.factors, withRank(f, len(over)))
	}
	for _, a := range longAxes(to) {
		p.axes[a].loops = []int{len(over) - len(to) + a}
	}
	return p
}

// undo turns the cotangent of a view into that of its operand, if it can.
func (p *product) undo(view *graph.Node) bool {
	if view.Graph().Err() != nil {
		return false
	}
	switch a := view.Attrs; view.Op {
	case graph.Reshape:
		return p.reshape(view.Args[0].Shape)
	case graph.Permute:
		permuted := slices.Clone(p.axes)
		for i, from := range a.Axes {
			p.axes[from] = permuted[i]
		}
	case graph.Slice:
		along := &p.axes[a.Axis]
		if along.stride = 0; len(along.pending) == 0 && a.Start.Is(0) {
			along.stride = a.Step
		}
		along.pending = append(along.pending, func(t ops.Tensor, axis int) ops.Tensor { return unslice(view, t, axis) })
	case graph.Pad:
		along := &p.axes[a.Axis]
		along.stride = 0
		along.pending = append(along.pending, func(t ops.Tensor, axis int) ops.Tensor { return unpad(view, t, axis) })
		if len(along.pending) == 1 && len(along.loops) == 1 { // cropping first leaves less to sum
			p.settle(along)
		}
	case graph.Window:
		return p.window(view)
	default:
		return false
	}
	return true
}

// reshape regroups the loops, and splits those that straddle two axes.
func (p *product) reshape(to shape.Shape) bool {
	var queue []int
	for _, a := range p.axes {
		if queue = append(queue, a.loops...); len(a.pending) > 0 {
			return false
		}
	}
	trial := product{slices.Clone(p.factors), slices.Clone(p.loops), make([]axis, len(to))}
	for i, left := range to {
		for !left.Is(1) {
			if len(queue) == 0 || len(trial.loops) > shape.MaxRank/2 {
				return false
			}
			loop, size := queue[0], trial.loops[queue[0]]
			if rest, whole := quotient(left, size); whole {
				left, queue = rest, queue[1:]
			} else if rest, whole := quotient(size, left); whole {
				left, queue[0] = one, trial.split(loop, left, rest)
			} else {
				return false
			}
			trial.axes[i].loops = append(trial.axes[i].loops, loop)
		}
	}
	if slices.ContainsFunc(queue, func(loop int) bool { return !trial.loops[loop].Is(1) }) {
		return false
	}
	*p = trial
	return true
}

func quotient(a, b shape.Dim) (q shape.Dim, whole bool) {
	if a == b || b.Is(0) {
		return one, a == b
	}
	q = a.Div(b)
	return q, q.Mul(b) == a
}

// split makes two loops of one. The outer keeps its number, and the inner one's is returned.
func (p *product) split(loop int, outer, inner shape.Dim) int {
	for i, f := range p.factors {
		if f.Dim(loop).Is(1) {
			p.factors[i] = f.Unsqueeze(-1)
		} else {
			p.factors[i] = f.Unflatten(loop, outer, inner).MoveAxis(loop+1, -1)
		}
	}
	p.loops[loop] = outer
	p.loops = append(p.loops, inner)
	return len(p.loops) - 1
}

// loopOf returns the one loop of an axis that has no more.
func (p *product) loopOf(a *axis) int {
	if len(a.loops) == 0 {
		for i, f := range p.factors {
			p.factors[i] = f.Unsqueeze(-1)
		}
		a.loops, p.loops = []int{len(p.loops)}, append(p.loops, one)
	}
	return a.loops[0]
}

// carriers returns the factors that vary along a loop. If none does, the first is made to.
func (p *product) carriers(loop int) (which []int) {
	for i, f := range p.factors {
		if !f.Dim(loop).Is(1) {
			which = append(which, i)
		}
	}
	if len(which) == 0 {
		p.factors[0], which = stretch(p.factors[0], loop, p.loops[loop]), []int{0}
	}
	return which
}

// apply edits the product along a loop. An edit only moves elements and adds zeros, so it commutes with multiplying.
func (p *product) apply(loop int, change edit) {
	for _, i := range p.carriers(loop) {
		p.factors[i] = change(p.factors[i], loop)
		p.loops[loop] = p.factors[i].Dim(loop)
	}
}

// settle applies to the factors what is pending on an axis of one loop.
func (p *product) settle(a *axis) {
	for _, change := range a.pending {
		p.apply(p.loopOf(a), change)
	}
	a.pending, a.stride = nil, 0
}

// window undoes a Window: place i gets element k of window i - k*step, for every k.
func (p *product) window(view *graph.Node) bool {
	last := len(p.axes) - 1
	along, elements := &p.axes[view.Attrs.Axis], &p.axes[last]
	if len(along.loops) > 1 || len(elements.loops) > 1 {
		return false
	}
	p.settle(elements)
	place, k := p.loopOf(along), p.loopOf(elements)
	if !p.interleave(view, along, k) {
		p.settle(along)
	}
	p.axes = p.axes[:last]

	count := p.loops[k]
	if count.Is(1) {
		return true
	}
	span := count.Plus(-1).Times(view.Attrs.Step)
	for i, f := range p.factors {
		p.factors[i] = f.Flip(k)
	}
	p.apply(place, func(f ops.Tensor, _ int) ops.Tensor {
		windows := primitive(graph.Window, graph.Attrs{Axis: place, Count: count, Step: view.Attrs.Step}, f.Pad(place, span, span))
		if f.Dim(k).Is(1) {
			return windows.SwapAxes(k, -1).Squeeze(-1)
		}
		return windows.Diagonal(k, -1).MoveAxis(-1, k)
	})
	return true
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
			return t.Pad(axis, 0, whole.Sub(have).Max(shape.Const(0))).Narrow(axis, 0, whole)
		})
	}
	return true
}

// sum multiplies out.
func (p *product) sum() ops.Tensor {
	var kept []int
	sizes := ones(len(p.axes))
	for i, a := range p.axes {
		for _, loop := range a.loops {
			kept, sizes[i] = append(kept, loop), sizes[i].Mul(p.loops[loop])
		}
	}
	t, summed := p.factors[0], otherAxes(len(p.loops), kept)
	for _, f := range p.factors[1:] {
		t = t.Mul(f)
	}
	t = t.Expand(p.loops).Reduce(ops.Add, append(slices.Clip(summed), ops.KeepDims)...).Permute(append(summed, kept...)...).Reshape(sizes)
	for i, a := range p.axes {
		for _, change := range a.pending {
			t = change(t, i)
		}
	}
	return t
}
