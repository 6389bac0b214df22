package grad

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// The branch that a Where does not take has a cotangent of 0, and 0 times a slope that is not finite is NaN.
// So the sweep also works out where each node is used by more than such branches, and
// the rules that multiply give 0 elsewhere. A graph with no Where pays nothing for this.

// A region is some of a node's elements. The nil region is all of them.
type region struct {
	inside ops.Tensor // bools that broadcast to the node, with no first axis of size 1

	// It is a part of whole. If test is set, it is the part in which test is outcome.
	// So the two branches of a Where are seen to make up the whole again.
	whole   *region
	test    *graph.Node
	outcome bool

	parts [2]*region // of which it is the union

	// forms holds the regions that are the same bools in other shapes, and is shared with them. So two
	// paths that both keep to a choice of rows come to the same region, and their union computes nothing.
	forms map[string]*region
}

// nowhere is the empty region. A node that is used nowhere has no cotangent, so no rule sees it.
var nowhere = new(region)

func newRegion(inside ops.Tensor) *region {
	r := &region{inside: reshaped(inside, trimmed(inside.Shape()))}
	r.forms = map[string]*region{r.inside.Shape().String(): r}
	return r
}

func trimmed(sizes shape.Shape) shape.Shape {
	for len(sizes) > 0 && sizes[0].Is(1) {
		sizes = sizes[1:]
	}
	return sizes
}

func (r *region) reshaped(sizes shape.Shape) *region {
	sizes = trimmed(sizes)
	if r.forms[sizes.String()] == nil {
		r.forms[sizes.String()] = &region{inside: r.inside.Reshape(sizes), forms: r.forms}
	}
	return r.forms[sizes.String()]
}

// where returns the part of r in which a test has an outcome.
func (r *region) where(test *graph.Node, outcome bool) *region {
	inside := ops.Wrap(test)
	if !outcome {
		inside = inside.Not()
	}
	if r != nil {
		inside = r.inside.And(inside)
	}
	part := newRegion(inside)
	part.whole, part.test, part.outcome = r, test, outcome
	return part
}

// covers reports whether r is known to hold all of another region.
func (r *region) covers(other *region) bool {
	return r == other || r == other.whole || other == nowhere || slices.Contains(r.parts[:], other)
}

func union(a, b *region) *region {
	switch {
	case a == nil || b == nil:
		return nil
	case a.covers(b):
		return a
	case b.covers(a):
		return b
	case a.test != nil && a.test == b.test && a.whole == b.whole && a.outcome != b.outcome:
		return a.whole
	}
	either := newRegion(a.inside.Or(b.inside))
	if either.parts = [2]*region{a, b}; a.whole == b.whole {
		either.whole = a.whole
	}
	return either
}

// within returns the region of an operand that broadcasts to r's node. It is r if that fits.
func (r *region) within(operand shape.Shape) *region {
	if r == nil {
		return nil
	}
	lead := r.inside.Rank() - len(operand)
	axes := slices.DeleteFunc(longAxes(r.inside.Shape()), func(axis int) bool { return axis >= lead && !operand[axis-lead].Is(1) })
	if len(axes) == 0 {
		return r
	}
	return newRegion(r.inside.Any(append(axes, ops.KeepDims)...))
}

// crosses reports whether a region of n is the same all along n's Axis.
func (r *region) crosses(n *graph.Node) bool {
	axis := n.Attrs.Axis - len(n.Shape) + r.inside.Rank()
	return axis < 0 || r.inside.Dim(axis).Is(1)
}

// back returns the elements of operand i that a region of n uses. Concat is left to spread.
func (r *region) back(n *graph.Node, i int, shields bool) *region {
	if shields && n.Attrs.Shields {
		r = r.where(n.Args[0], i == 1)
	}
	switch {
	case r == nil || n.Graph().Err() != nil:
		return nil
	case n.Op.IsElementwise() || n.Op == graph.Expand:
		return r.within(n.Args[i].Shape)
	case n.Op == graph.Reduce || isUnchanged(n):
		return r
	case i == 0 && n.Op.IsView():
		sizes := append(compose.Ones(len(n.Shape)-r.inside.Rank()), r.inside.Shape()...)
		if sizes, ok := untouched(n, sizes); ok && leavesNoGap(n, sizes) {
			return r.reshaped(sizes)
		}
	}
	// The other ops move elements, so their rules can carry a count of uses as they would a cotangent.
	attrs, like := *n.Attrs, *n
	if like.Attrs = &attrs; attrs.Combine != 0 {
		attrs.Combine = graph.Add
	}
	uses := r.count(n)
	if n.Op == graph.Window {
		p := newProduct([]ops.Tensor{uses}, n.Shape, n.Shape)
		p.undo(n)
		return counted(p.sum())
	}
	used := counted(rules[n.Op](step{Node: &like, y: ops.Wrap(n), g: uses}, i))
	if (n.Op == graph.Gather || n.Op == graph.Slice) && r.crosses(n) {
		used.whole = r.within(n.Args[0].Shape)
	}
	return used
}

// untouched returns the sizes that a region of a view has in the operand, if its bools stay as they are and in
// their order. So a choice of rows stays one bool a row, through a whole convolutional network.
func untouched(view *graph.Node, sizes shape.Shape) (shape.Shape, bool) {
	from, a := view.Args[0].Shape, view.Attrs
	moved := compose.Ones(len(from))
	switch view.Op {
	case graph.Reshape:
		for _, axis := range longAxes(sizes) { // each must come whole from an axis that has as much before it
			source := slices.IndexFunc(longAxes(from), func(b int) bool { return from[:b].Size() == view.Shape[:axis].Size() })
			if source < 0 || from[longAxes(from)[source]] != sizes[axis] || from.Size().Is(0) {
				return nil, false
			}
			moved[longAxes(from)[source]] = sizes[axis]
		}
		return moved, true
	case graph.Permute:
		sources := each(longAxes(sizes), func(axis int) int { return a.Axes[axis] })
		for _, source := range sources {
			moved[source] = from[source]
		}
		return moved, slices.IsSorted(sources)
	case graph.Window:
		return sizes[:len(from)], sizes[a.Axis].Is(1) && sizes[len(from)].Is(1)
	}
	return sizes, sizes[a.Axis].Is(1)
}

// leavesNoGap reports whether a view's operand is used wherever the view is, given the sizes of that region in the operand. A stride or
// a dilation counts as such if its windows lie within what the region chooses, as those of one image do. Any other view must
// mark what it leaves out, which only a branch not taken may use.
func leavesNoGap(view *graph.Node, sizes shape.Shape) bool {
	n, a := view.Args[0], view.Attrs
	if view.Op != graph.Slice && (view.Op != graph.Window || a.Step == 1) {
		return true
	}
	ok := view.Op == graph.Window || n.Op == graph.Window && n.Attrs.Axis == a.Axis && a.Start.Is(0)
	for ; ok && n.Op.IsView() && n.Op != graph.Concat && n.Op != graph.Expand; n = n.Args[0] {
		sizes, ok = untouched(n, sizes)
	}
	return ok
}

func never(*graph.Node) bool { return false }

// count is 1 inside a region of n, and 0 outside. It has n's rank and dtype, as a cotangent does.
func (r *region) count(n *graph.Node) ops.Tensor {
	return withRank(r.inside, len(n.Shape)).Cast(n.DType)
}

func counted(uses ops.Tensor) *region { return newRegion(uses.Greater(0)) }

// regionOf returns the elements of a whole shape that some pieces count. If they have one region, and leave no gap, it is that one.
func regionOf(whole shape.Shape, pieces []piece) *region {
	slices.SortStableFunc(pieces, func(a, b piece) int { return a.start - b.start })
	first, end := pieces[0], 0
	for _, p := range pieces {
		if p.used == nil || p.used != first.used || p.axis != first.axis || p.start > end {
			end = -1
			break
		}
		end = max(end, p.end)
	}
	if !whole[first.axis].Is(end) {
		return counted(assemble(whole, pieces))
	}
	return first.used
}
