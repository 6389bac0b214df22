package grad

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
)

func scatterAdd(x ops.Tensor, axis int, indices, updates ops.Tensor) ops.Tensor {
	return primitive(graph.Scatter, graph.Attrs{Axis: axis, Combine: graph.Add}, x, indices, updates)
}

// plusInPlace adds two cotangents. If one is a few picks among zeros, it scatters them into the other, which a loop then updates in place.
func plusInPlace(a, b ops.Tensor) ops.Tensor {
	for _, pair := range [][2]ops.Tensor{{a, b}, {b, a}} {
		if sum, ok := scatteredInto(pair[0], pair[1].Node()); ok {
			return sum
		}
	}
	return a.Add(b)
}

func scatteredInto(total ops.Tensor, picks *graph.Node) (sum ops.Tensor, ok bool) {
	switch {
	case picks == nil:
	case isUnchanged(picks):
		return scatteredInto(total, picks.Args[0])
	case picks.Op == graph.Expand && isZeroLiteral(picks.Args[0]):
		for axis, size := range picks.Shape {
			if !size.Is(1) {
				total = stretch(total, axis, size)
			}
		}
		return total, true
	case picks.Op == graph.Scatter && picks.Attrs.Combine == graph.Add:
		if sum, ok = scatteredInto(total, picks.Args[0]); ok && slices.Equal(sum.Shape(), picks.Shape) {
			return scatterAdd(sum, picks.Attrs.Axis, ops.Wrap(picks.Args[1]), ops.Wrap(picks.Args[2])), true
		}
	}
	return zero, false
}

func sort(s step, _ int) ops.Tensor {
	return scatterAdd(s.y.FullLike(0), s.Attrs.Axis, primitive(graph.ArgSort, *s.Attrs, s.x(0)), s.g.Expand(s.Shape))
}

// gather adds each cotangent to the place that it was picked from.
func gather(s step, _ int) ops.Tensor {
	whole, indices, axis := s.Args[0].Shape, s.x(1), s.Attrs.Axis
	var picks []int // the axes along which one row of x is picked from many times
	for a, size := range s.Shape {
		if a == axis || whole[a].Is(1) && !size.Is(1) {
			picks, indices = append(picks, a), stretch(indices, a, size)
		}
	}
	if len(picks) == 1 && s.Shape[axis].Is(1) && indices.Size() == s.y.Size() && !s.inBody {
		// One pick from each row, as of a label's logit, is a select, which fuses with whatever follows.
		// Picking from the places checks the indices, even if nothing else needs the forward gather.
		at := places(s.y, axis, whole[axis])
		return ops.Choose(at.Gather(axis, indices).Equal(at), s.g, 0)
	}
	others := otherAxes(len(whole), picks)
	at, _ := slices.BinarySearch(others, axis)
	inLine := func(t ops.Tensor) ops.Tensor {
		return t.Permute(slices.Concat(others[:at], picks, others[at:])...).Flatten(at, at+len(picks)-1)
	}
	updates := inLine(s.g.Expand(s.Shape))
	if updates.Err() != nil {
		return updates
	}
	zeros := ops.Zeros(s.Graph(), s.DType, updates.Shape().With(at, whole[axis]))
	return scatterAdd(zeros, at, inLine(indices), updates).Reshape(whole)
}

// scatter has operands 0, which is x, and 2, which is the updates.
func scatter(s step, i int) ops.Tensor {
	x, indices, updates, axis := s.x(0), s.x(1), s.x(2), s.Attrs.Axis
	// like combines two other tensors as the node does, and own takes a result to operand i's places.
	like := func(combine graph.Op, x, updates ops.Tensor) ops.Tensor {
		return primitive(graph.Scatter, graph.Attrs{Axis: axis, Combine: combine}, x, indices, updates)
	}
	picked := func(t ops.Tensor) ops.Tensor {
		return stretch(t, axis, s.Shape[axis]).Gather(axis, indices)
	}
	own := picked
	if i == 0 {
		own = func(t ops.Tensor) ops.Tensor { return t }
	}
	switch s.Attrs.Combine {
	case graph.Add:
		return own(s.g)
	case graph.Mul:
		if i == 0 {
			return s.g.Mul(like(graph.Mul, x.FullLike(1), updates))
		}
		zeros := func(t ops.Tensor) ops.Tensor { return t.Equal(0).Cast(graph.Int32) }
		noOtherZero := picked(like(graph.Add, zeros(x), zeros(updates))).Equal(zeros(updates))
		quick := ops.Choose(noOtherZero, picked(like(graph.Mul, compose.Divisor(x), compose.Divisor(updates))).Div(compose.Divisor(updates)), 0)
		return picked(s.g).Mul(quick.WithGradientOf(picked(x).Mul(otherUpdates(s))))
	case graph.Min, graph.Max:
		wide := dtypes.Working(s.DType)
		winners := like(graph.Add, attains(x, s.y).Cast(wide), attains(updates, picked(s.y)).Cast(wide))
		return ops.Choose(attains(s.x(i), own(s.y)), own(s.g.Cast(wide).Div(winners).Cast(s.DType)), 0)
	}
	if i == 0 {
		return like(0, s.g.Expand(s.Shape), updates.FullLike(0))
	}
	if updates.Dim(axis).Is(1) { // no later update can take its place
		return picked(s.g)
	}
	turn := places(updates, axis, updates.Dim(axis))
	last := like(0, ops.Zeros(s.Graph(), turn.DType(), s.Shape), turn.Expand(updates.Shape()))
	return ops.Choose(picked(last).Equal(turn), picked(s.g), 0)
}
