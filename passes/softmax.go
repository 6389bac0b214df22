package passes

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// These rules bring the many spellings of a normalised, masked and weighted sum to one.

// byReciprocal divides once for a whole row when the divisor is a sum of
// exp(x - max(x)). That is at least 1 and at most the row's length, or NaN, so
// its reciprocal cannot overflow. Other divisions stay exact.
//
// Where a condition on indices makes x -Inf, it also says that exp gives 0, so that sums can skip those terms.
func byReciprocal(b builder, args []*graph.Node) *graph.Node {
	weights, total := args[0], args[1]
	x, ok := exponentiated(total)
	if !ok {
		return nil
	}
	if mask, shown := b.unmask(x); mask != nil && weights == total.Args[0] {
		x = b.op(graph.Select, mask, shown, b.literal(x.DType.Lowest()))
		peak := b.reduce(graph.Max, x, total.Attrs.Axes...)
		weights = b.op(graph.Select, mask, b.op(graph.Exp, b.op(graph.Sub, x, peak)), b.literal(x.DType.Int(0)))
		total = b.node(graph.Reduce, *total.Attrs, weights)
	}
	return b.op(graph.Mul, weights, b.op(graph.Div, b.literal(total.DType.Int(1)), total))
}

// exponentiated returns x if total is the sum of exp(x - max(x)).
func exponentiated(total *graph.Node) (*graph.Node, bool) {
	if total.DType.Size() < 4 || !node.IsReduce(total, graph.Add) || total.Args[0].Op != graph.Exp {
		return nil, false
	}
	shifted := total.Args[0].Args[0]
	if !node.BelowPeak(shifted) || !node.IsReduce(shifted.Args[1], graph.Max) {
		return nil, false
	}
	return shifted.Args[0], slices.Equal(shifted.Args[1].Attrs.Axes, total.Attrs.Axes)
}

// unmask takes apart a tensor that is -Inf, selected or added, outside a condition on indices.
func (b builder) unmask(x *graph.Node) (mask, shown *graph.Node) {
	hidden, zero := x.DType.Lowest(), x.DType.Int(0)
	if x.Op == graph.Select && node.IsNumber(x.Args[2], hidden) && onIndices(x.Args[0]) {
		return x.Args[0], b.spreadTo(x.Args[1], x.Shape)
	}
	for i, bias := range x.Args {
		switch {
		case x.Op != graph.Add || bias.Op != graph.Select || !onIndices(bias.Args[0]):
		case node.IsNumber(bias.Args[1], zero) && node.IsNumber(bias.Args[2], hidden):
			return bias.Args[0], b.spreadTo(x.Args[1-i], x.Shape)
		case node.IsNumber(bias.Args[1], hidden) && node.IsNumber(bias.Args[2], zero):
			return b.not(bias.Args[0]), b.spreadTo(x.Args[1-i], x.Shape)
		}
	}
	return nil, nil
}

// onIndices reports whether n is a short formula that reads no memory.
func onIndices(n *graph.Node) bool {
	budget := node.ShortFormula
	var visit func(*graph.Node) bool
	visit = func(n *graph.Node) bool {
		budget--
		return budget > 0 && (node.IsFormula(n) || n.Op.IsSource() && !node.InMemory(n)) && !slices.ContainsFunc(n.Args, func(arg *graph.Node) bool { return !visit(arg) })
	}
	return visit(n)
}

// numberLast turns a select on indices so that its number is the second choice, where fusion looks for it.
func numberLast(b builder, args []*graph.Node) *graph.Node {
	_, first := node.Uniform(args[1])
	if _, second := node.Uniform(args[2]); !first || second || !onIndices(args[0]) {
		return nil
	}
	return b.op(graph.Select, b.not(args[0]), args[2], args[1])
}

// ofTwoNumbers turns a test on a choice between two numbers back into the condition of that choice.
func ofTwoNumbers(b builder, args []*graph.Node) *graph.Node {
	choice := args[0]
	sought, ok := node.Uniform(args[1])
	if !ok || choice.Op != graph.Select {
		return nil
	}
	yes, okYes := node.Uniform(choice.Args[1])
	no, okNo := node.Uniform(choice.Args[2])
	switch {
	case !okYes || !okNo || yes.Float64() == no.Float64() || math.IsNaN(sought.Float64()):
		return nil
	case sought == yes:
		return b.spread(choice.Args[0])
	case sought == no:
		return b.spread(b.not(choice.Args[0]))
	}
	return nil
}

// invariantFactors moves out of a sum of products the factors of its operands that
// are the same for every term, so that no scaled copy is stored. It takes only
// moderate numbers and a softmax's reciprocal, which leave the sum's range much as it was.
func invariantFactors(b builder, args []*graph.Node) *graph.Node {
	term := args[0]
	if !node.IsReduce(b.old, graph.Add) || term.Op != graph.Mul || !term.DType.IsFloat() || term.Args[0] == term.Args[1] {
		return nil
	}
	x, first := b.factor(term.Args[0], len(term.Shape))
	y, second := b.factor(term.Args[1], len(term.Shape))
	if first == nil && second == nil {
		return nil
	}
	sum := b.node(graph.Reduce, *b.old.Attrs, b.op(graph.Mul, x, y))
	for _, scale := range []*graph.Node{first, second} {
		if scale != nil {
			sum = b.op(graph.Mul, sum, scale)
		}
	}
	return sum
}

// factor splits n, an operand of a term of the given rank, into a rest and an invariant scale, or nil.
func (b builder) factor(n *graph.Node, rank int) (rest, scale *graph.Node) {
	var views []*graph.Node
	product := n
	for ; (product.Op == graph.Reshape || product.Op == graph.Permute) && len(views) < shape.MaxRank; product = product.Args[0] {
		views = append(views, product)
	}
	if product.Op != graph.Mul || !node.SameShape(product.Args[0], product) || product.Args[0].Op == graph.Const {
		return n, nil
	}
	rest, scale = product.Args[0], product.Args[1]
	if value, ok := node.Uniform(scale); ok && math.Abs(math.Log2(math.Abs(value.Float64()))) <= 8 {
		scale = b.literal(value)
	} else if scale = b.rowScale(product, n, rank); scale == nil || len(views) != 1 {
		return n, nil
	}
	for _, view := range slices.Backward(views) {
		rest = b.Copy(view, []*graph.Node{rest})
	}
	return rest, scale
}

// rowScale returns the reciprocal in a softmax, if its rows are what the old node sums over, in a view that adds a last axis.
func (b builder) rowScale(product, view *graph.Node, rank int) *graph.Node {
	weights, scale, last := product.Args[0], product.Args[1], len(product.Shape)-1
	if view.Op != graph.Reshape || !slices.Equal(view.Shape, append(slices.Clip(product.Shape), shape.Const(1))) || !slices.Equal(b.old.Attrs.Axes, []int{rank - 2}) ||
		scale.Op != graph.Div || !node.IsNumber(scale.Args[0], scale.DType.Int(1)) || !node.IsReduce(scale.Args[1], graph.Add) {
		return nil
	}
	total := scale.Args[1]
	if total.Args[0] != weights || !node.SameShape(scale, total) || !slices.Equal(total.Attrs.Axes, []int{last}) || !isExponential(weights) {
		return nil
	}
	if length := product.Shape[last]; !length.Plus(-1).NonNegative() { // an empty sum is 0, and not 0/0
		size := b.size(scale.DType, length)
		scale = b.op(graph.Select, b.op(graph.Equal, size, b.literal(size.DType.Int(0))), size, scale)
	}
	return b.node(graph.Reshape, graph.Attrs{Shape: append(slices.Clip(scale.Shape), shape.Const(1))}, scale)
}

func isExponential(n *graph.Node) bool {
	return n.Op == graph.Exp || n.Op == graph.Select && n.Args[1].Op == graph.Exp
}
