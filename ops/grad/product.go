package grad

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// A product is a cotangent that has not been multiplied out. Its factors share a list of
// loops, which are their axes. Each axis of the cotangent is some of those, and the rest are summed.
type product struct {
	factors []ops.Tensor
	loops   shape.Shape
	axes    []axis
	slides  []slide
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
		return isUnchanged(view) || p.reshape(view.Args[0].Shape)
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
		if s := p.slideOf(along); s != nil && len(along.pending) == 0 && a.Step == 1 {
			s.before, s.after = s.before.Sub(a.Before), s.after.Sub(a.After)
			break
		}
		along.stride = 0
		along.pending = append(along.pending, func(t ops.Tensor, axis int) ops.Tensor { return unpad(view, t, axis) })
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
	p.takeSlides()
	trial := product{factors: slices.Clone(p.factors), loops: slices.Clone(p.loops), axes: make([]axis, len(to))}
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

// sum multiplies out.
func (p *product) sum() ops.Tensor {
	p.takeSlides()
	var kept []int
	sizes := compose.Ones(len(p.axes))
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
