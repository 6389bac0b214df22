package grad

import (
	"iter"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/internal/compose"
	"github.com/weft-tensor/weft/shape"
)

// The slope of a product in one factor is the product of the others. Dividing the whole by that
// factor is quick, and gives the right value if zeros are set apart, but it hides the zeros from
// the next derivative. So such a rule takes its own gradient from a formula that only multiplies.
// That needs a pass for each doubling of the axis, and runs only if the rule is differentiated.

// productOfOthers multiplies what comes before each element by what comes after it.
func productOfOthers(x ops.Tensor, axes []int) ops.Tensor {
	order := append(otherAxes(x.Rank(), axes), axes...)
	moved := x.Permute(order...)
	rows := moved.Flatten(-len(axes))
	return productBefore(rows, -1).Mul(productBefore(rows.Flip(-1), -1).Flip(-1)).Reshape(moved.Shape()).Permute(inverse(order)...)
}

func productBefore(x ops.Tensor, axis int) ops.Tensor {
	return x.PadWith(axis, 1, 0, 1).Narrow(axis, 0, x.Dim(axis)).CumProd(axis)
}

// runningProduct is the rule of a Scan with Mul.
func runningProduct(s step) ops.Tensor {
	x, axis := s.x(0), s.Attrs.Axis
	g, isZero := stretch(s.g, axis, s.Shape[axis]), x.Equal(0)
	firstZero := isZero.And(isZero.CumSum(axis).Equal(1))
	skipping := sumFromEnd(g.Mul(ops.Choose(firstZero, 1, x).CumProd(axis)), axis)
	quick := ops.Choose(firstZero, skipping, sumFromEnd(g.Mul(s.y), axis).Div(compose.Divisor(x)))

	// An element's cotangent is the product before it times r, where r[i] = g[i] + x[i+1]*r[i+1].
	x = compose.Wide(x)
	r, link := g.Cast(x.DType()), ahead(x, axis, one, 0)
	for distance := range doublings(s.Shape[axis]) {
		r, link = link.Mul(ahead(r, axis, distance, 0)).Add(r), link.Mul(ahead(link, axis, distance, 0))
	}
	return quick.WithGradientOf(productBefore(x, axis).Mul(r).Cast(s.DType))
}

// otherUpdates returns, for each update of a Scatter with Mul, the product of the rest that go to its place.
func otherUpdates(s step) ops.Tensor {
	updates, axis := s.x(2), s.Attrs.Axis
	n := updates.Dim(axis)
	targets := stretch(places(updates, axis, s.Shape[axis]).Gather(axis, s.x(1)), axis, n) // none is negative
	order := targets.ArgSort(axis)
	targets, sorted := targets.Sort(axis), compose.Wide(updates).Gather(axis, order)
	after := productAfter(sorted, targets, axis)
	before := productAfter(sorted.Flip(axis), targets.Flip(axis), axis).Flip(axis)
	return scatterAdd(sorted.FullLike(0), axis, order, before.Mul(after)).Cast(s.DType)
}

// productAfter multiplies the elements that follow each one and have its key. Equal keys are neighbours, and none is negative.
func productAfter(x, keys ops.Tensor, axis int) ops.Tensor {
	inRun := func(t ops.Tensor, distance shape.Dim) ops.Tensor {
		return ops.Where(ahead(keys, axis, distance, -1).Equal(keys), ahead(t, axis, distance, 1), 1)
	}
	product := inRun(x, one)
	for distance := range doublings(x.Dim(axis)) {
		product = product.Mul(inRun(product, distance))
	}
	return product
}

// doublings yields 1, 2, 4 and so on, for as long as two elements of an axis may be that far apart.
func doublings(size shape.Dim) iter.Seq[shape.Dim] {
	_, most := size.Range()
	return func(yield func(shape.Dim) bool) {
		for d := 1; d < min(most, shape.MaxElements) && yield(shape.Const(d)); {
			d *= 2
		}
	}
}

// ahead gives each place the element that lies a distance further along an axis, or fill past the end.
func ahead(t ops.Tensor, axis int, distance shape.Dim, fill int) ops.Tensor {
	n := t.Dim(axis)
	distance = distance.Min(n)
	return primitive(graph.Slice, graph.Attrs{Axis: axis, Start: distance, Count: n, Step: 1}, t.PadWith(axis, 0, distance, fill))
}
