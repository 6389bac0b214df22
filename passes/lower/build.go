package lower

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// Parts of stages that several passes build.

// temporary returns an access to a new buffer, which has an element for each iteration of some loops.
func temporary(dtype graph.DType, loops []shape.Dim, why kernel.Reason) kernel.Access {
	b := kernel.BufferOver(dtype, loops)
	b.Why = why
	return kernel.Access{Buffer: b, Index: loops}
}

// makeInnermost lays out a buffer with one axis innermost, and the others in their order.
func makeInnermost(b *kernel.Buffer, axis int) {
	b.Order = append(slices.Delete(b.Axes(), axis, axis+1), axis)
}

// copying returns a stage that copies a whole buffer for a reader.
func copying(from, to *kernel.Buffer, reader *kernel.Stage) *kernel.Stage {
	index := from.Shape.Index()
	return &kernel.Stage{
		Loops: kernel.Among(index, index.Vars()), Sites: reader.Sites, Block: reader.Block,
		Store: kernel.Access{Buffer: to, Index: index}, Value: kernel.Access{Buffer: from, Index: index}.Expr(),
	}
}

// axisAlong returns the only axis of an access that v moves, if it does so a step at a time and within the axis, or else -1.
// In a settled layout, the index of a reshape may run on across several axes.
func axisAlong(a kernel.Access, v shape.Dim) int {
	moves := func(i shape.Dim) bool { return i.Vars()&v.Vars() != 0 }
	axis := slices.IndexFunc(a.Index, moves)
	if axis < 0 || slices.ContainsFunc(a.Index[axis+1:], moves) {
		return -1
	}
	if step, _ := a.Index[axis].Stride(v); !step.Is(1) || a.Buffer.Order != nil && !a.Buffer.Shape[axis].Sub(a.Index[axis]).Plus(-1).NonNegative() {
		return -1
	}
	return axis
}

// retyped returns a Cast or a Bitcast.
func retyped(op graph.Op, e *kernel.Expr, to graph.DType) *kernel.Expr {
	return &kernel.Expr{Op: op, DType: to, Args: []*kernel.Expr{e}}
}

// unchanged is the edit that only copies and simplifies an expression.
func unchanged(e *kernel.Expr) *kernel.Expr { return e }

// indexWith returns a copy of an index with another place on one axis.
func indexWith(index shape.Index, axis int, at shape.Dim) shape.Index {
	return shape.Index(shape.Shape(index).With(axis, at))
}

// substitution returns the function that replaces each variable in from by the same axis of to.
func substitution(from, to shape.Index) func(shape.Dim) shape.Dim {
	return func(d shape.Dim) shape.Dim {
		return d.Substitute(func(a shape.Atom) shape.Dim {
			if axis := slices.Index(from, a.Dim()); axis >= 0 {
				return to[axis]
			}
			return a.Dim()
		})
	}
}
