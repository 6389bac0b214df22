package lower

import (
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// segments gives d's stage a reduction that runs between two picks. Each term is wanted at most once, so its formula fuses as under a Reduce.
func (f *fuser) segments(n *graph.Node, d demand) {
	x, bounds, s, axis := n.Args[0], n.Args[1], d.stage, n.Attrs.Axis
	size, one := x.Shape[axis], shape.Const(1)
	bound := func(offset int) shape.Dim {
		at := kernel.Access{Buffer: f.store(bounds, asIndices), Index: d.index.Broadcast(bounds.Shape)}
		at.Index[axis] = d.index[axis].Plus(offset)
		s.Picks = append(s.Picks, kernel.Pick{Var: shape.Var(kernel.FirstPick+len(s.Picks), size.Plus(1)), Load: at.Expr()})
		return s.Picks[len(s.Picks)-1].Var
	}
	from, to := bound(0), bound(1)
	s.Segment = kernel.Segment{Length: to.Sub(from), Mean: size.CeilDiv(n.Shape[axis].Max(one)).Max(one)}
	id, _ := s.FreeID()
	s.Over = []shape.Dim{kernel.OverSegment(id, size, s.Segment.Mean)}
	s.reduces, d.reduced, d.times = true, true, node.Elements(x)
	term := f.ask(x, d, indexWith(d.index, axis, from.Add(s.Over[0])))
	*d.hole = kernel.Expr{Kind: kernel.Reduce, Op: n.Attrs.Combine, DType: n.DType, Args: []*kernel.Expr{term}}
}
