package grad

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/dtypes"
)

// segments is the rule of a scatter of each term to its segment. One more place, with a cotangent of 0, takes the terms that are in none.
func segments(s step, _ int) ops.Tensor {
	x, axis, count := s.x(0), s.Attrs.Axis, s.Shape[s.Attrs.Axis]
	ids, y := s.x(1).SegmentIDs(axis, x.Dim(axis)).Cast(dtypes.Counting(count.Plus(1))), s.y.Pad(axis, 0, 1)
	like := primitive(graph.Scatter, *s.Attrs, y.FullLike(s.Attrs.Combine.Identity(s.DType).Float64()), ids, x)
	if like.Err() != nil {
		return like
	}
	g := scatter(step{Node: like.Node(), y: y, g: stretch(s.g, axis, count).Pad(axis, 0, 1)}, 2)
	if s.Attrs.Combine == graph.Mul { // the product of the others may be infinite
		return ops.Choose(ids.Less(count), g, 0)
	}
	return g
}
