package passes

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// A bound is an expression of sizes, or is not known.
type bound struct {
	shape.Dim
	known bool
}

// An interval holds every element of a node, other than NaN.
type interval struct{ low, high bound }

// Bounds are given up past these, so that adding them neither overflows nor takes long.
const (
	largestBound = 1 << 29
	mostAtoms    = 8
)

func boundAt(d shape.Dim) bound {
	atoms := 0
	for range d.Atoms() {
		if atoms++; atoms > mostAtoms {
			return bound{}
		}
	}
	for coefficient := range d.Terms() {
		if coefficient > largestBound || coefficient < -largestBound {
			return bound{}
		}
	}
	return bound{d, true}
}

func between(low, high shape.Dim) interval { return interval{boundAt(low), boundAt(high)} }

// numbers returns the whole numbers around two others.
func numbers(low, high float64) interval {
	at := func(x float64) bound {
		if math.Abs(x) <= largestBound {
			return bound{shape.Const(int(x)), true}
		}
		return bound{}
	}
	return interval{at(math.Floor(low)), at(math.Ceil(high))}
}

func valuesOf(d graph.DType) interval { return numbers(d.Lowest().Float64(), d.Highest().Float64()) }

// both combines two bounds if both are known.
func both(op func(x, y shape.Dim) shape.Dim, x, y bound) bound {
	if !x.known || !y.known {
		return bound{}
	}
	return boundAt(op(x.Dim, y.Dim))
}

// either is both for an op that each operand bounds by itself.
func either(op func(x, y shape.Dim) shape.Dim, x, y bound) bound {
	for _, b := range []bound{both(op, x, y), y} {
		if b.known {
			return b
		}
	}
	return x
}

func (x interval) join(y interval) interval {
	return interval{both(shape.Dim.Min, x.low, y.low), both(shape.Dim.Max, x.high, y.high)}
}

func (x interval) atLeast(d shape.Dim) bool { return x.low.known && x.low.Sub(d).NonNegative() }
func (x interval) atMost(d shape.Dim) bool  { return x.high.known && d.Sub(x.high.Dim).NonNegative() }
func (x interval) isNatural() bool          { return x.atLeast(shape.Const(0)) }

// extremes returns the bounds as numbers, which may be infinite.
func (x interval) extremes() (low, high float64) {
	low, high = math.Inf(-1), math.Inf(1)
	if least, _ := x.low.Range(); x.low.known && least > -shape.Unbounded {
		low = float64(least)
	}
	if _, most := x.high.Range(); x.high.known && most < shape.Unbounded {
		high = float64(most)
	}
	return low, high
}

// in returns the interval once its integers have been wrapped to a dtype. No size wraps in 64 bits.
func (x interval) in(d graph.DType) interval {
	if low, _ := x.extremes(); d.Size() == 8 && x.low.known && x.high.known && (d.IsSigned() || low >= 0) || x.fits(d) {
		return x
	}
	return valuesOf(d)
}

func (x interval) fits(d graph.DType) bool {
	low, high := x.extremes()
	return low >= d.Lowest().Float64() && high <= d.Highest().Float64()
}

func (x interval) times(y interval) interval {
	xLow, xHigh := x.extremes()
	yLow, yHigh := y.extremes()
	ends := []float64{xLow * yLow, xLow * yHigh, xHigh * yLow, xHigh * yHigh}
	return numbers(slices.Min(ends), slices.Max(ends))
}

// reduced bounds a reduction and its partial results, were they not to wrap.
func reduced(n *graph.Node, terms interval) interval {
	count := termCount(n)
	switch combine := n.Attrs.Combine; {
	case combine == graph.Add:
		return terms.times(between(shape.Const(0), count))
	case combine != graph.Mul && count.Plus(-1).NonNegative(): // or else the result depends on the dtype
		return terms
	}
	return interval{}
}

// A bounder finds the intervals of one graph's nodes, as they are asked for.
type bounder struct {
	graph  *graph.Graph
	input  func(place int) interval // of a body
	found  map[*graph.Node]interval
	bodies map[*graph.Graph]*bounder // that assume nothing of what a loop carries
}

func newBounder(g *graph.Graph, input func(place int) interval) *bounder {
	return &bounder{graph: g, input: input, found: map[*graph.Node]interval{}, bodies: map[*graph.Graph]*bounder{}}
}

func (b *bounder) of(n *graph.Node) interval {
	x, found := b.found[n]
	if !found {
		x = b.find(n)
		b.found[n] = x
	}
	return x
}

func (b *bounder) find(n *graph.Node) interval {
	switch a := n.Attrs; n.Op {
	case graph.Input:
		if b.input != nil {
			return b.input(slices.Index(b.graph.Inputs(), n))
		}
	case graph.Literal:
		return numbers(a.Scalar.Float64(), a.Scalar.Float64())
	case graph.Reshape, graph.Permute, graph.Expand, graph.Slice, graph.Window, graph.Stretch, graph.Detach, graph.Contiguous,
		graph.Sort, graph.Gather, graph.Floor, graph.Ceil, graph.Trunc, graph.Round:
		return b.of(n.Args[0])
	case graph.Pad, graph.Concat:
		return b.ofAny(n.Args)
	case graph.Select:
		if b.of(n.Args[0]).atMost(shape.Const(0)) {
			return b.of(n.Args[2])
		}
		return b.ofAny(n.Args[1:])
	case graph.Min:
		x, y := b.of(n.Args[0]), b.of(n.Args[1])
		return interval{both(shape.Dim.Min, x.low, y.low), either(shape.Dim.Min, x.high, y.high)}
	case graph.Max:
		x, y := b.of(n.Args[0]), b.of(n.Args[1])
		return interval{either(shape.Dim.Max, x.low, y.low), both(shape.Dim.Max, x.high, y.high)}
	case graph.Reduce:
		if a.Combine != graph.Add || !n.DType.IsFloat() {
			return reduced(n, b.of(n.Args[0])).in(n.DType)
		}
	case graph.Result:
		return b.ofResult(n.Args[0], a.Index)
	default:
		if !n.DType.IsFloat() {
			return b.ofInteger(n)
		}
	}
	return valuesOf(n.DType)
}

func (b *bounder) ofAny(nodes []*graph.Node) interval {
	x := b.of(nodes[0])
	for _, n := range nodes[1:] {
		x = x.join(b.of(n))
	}
	return x
}

func (b *bounder) ofInteger(n *graph.Node) interval {
	zero := shape.Const(0)
	switch a := n.Attrs; n.Op {
	case graph.Const:
		return ofArray(*a.Array)
	case graph.Size:
		return between(a.Shape[0], a.Shape[0]).in(n.DType)
	case graph.Iota:
		return between(zero, a.Shape[0].Plus(-1)).in(n.DType)
	case graph.ArgSort:
		return between(zero, n.Shape[a.Axis].Plus(-1))
	case graph.Cast:
		switch x, from := b.of(n.Args[0]), n.Args[0].DType; {
		case from.IsFloat():
			return x.join(numbers(0, 0)).in(n.DType) // for NaN
		case from.Size() < n.DType.Size() && !from.IsSigned():
			return x
		default:
			return x.in(n.DType)
		}
	case graph.Less:
		if y := b.of(n.Args[1]); y.high.known && b.of(n.Args[0]).atLeast(y.high.Dim) {
			return numbers(0, 0)
		}
	case graph.Neg:
		return b.of(n.Args[0]).times(numbers(-1, -1)).in(n.DType)
	case graph.Abs:
		low, high := b.of(n.Args[0]).extremes()
		if x := numbers(0, max(high, -low)); x.fits(n.DType) { // the least integer is its own magnitude
			return x
		}
	case graph.Or, graph.Xor:
		if x := b.ofAny(n.Args); x.isNatural() {
			_, high := x.extremes()
			return numbers(0, math.Exp2(math.Ceil(math.Log2(high+1)))-1)
		}
	case graph.Add, graph.Sub, graph.Mul, graph.Div, graph.And, graph.ShiftLeft, graph.ShiftRight:
		return b.ofArithmetic(n)
	}
	return valuesOf(n.DType)
}

func (b *bounder) ofArithmetic(n *graph.Node) interval {
	x, y, zero := b.of(n.Args[0]), b.of(n.Args[1]), boundAt(shape.Const(0))
	_, xHigh := x.extremes()
	yLow, yHigh := y.extremes()
	switch divisor := divisorOf(n); {
	case divisor != nil && b.of(divisor).atLeast(shape.Const(1)):
		most := both(shape.Dim.Sub, b.of(divisor).high, boundAt(shape.Const(1)))
		if x.isNatural() {
			return interval{zero, most}
		}
		return interval{both(shape.Dim.Sub, zero, most), most}
	case n.Op == graph.Add:
		return interval{both(shape.Dim.Add, x.low, y.low), both(shape.Dim.Add, x.high, y.high)}.in(n.DType)
	case n.Op == graph.Sub:
		return interval{both(shape.Dim.Sub, x.low, y.high), both(shape.Dim.Sub, x.high, y.low)}.in(n.DType)
	case n.Op == graph.And && x.isNatural() && y.isNatural():
		return interval{zero, either(shape.Dim.Min, x.high, y.high)}
	case n.Op == graph.And && y.isNatural():
		return interval{zero, y.high}
	case n.Op == graph.And && x.isNatural():
		return interval{zero, x.high}
	case n.Op == graph.Mul:
		return x.times(y).in(n.DType)
	case !y.isNatural():
	case n.Op == graph.ShiftLeft:
		return x.times(numbers(0, math.Exp2(yHigh))).in(n.DType)
	case !x.isNatural():
		if n.Op != graph.And { // a quotient or a shift lies between its operand and 0
			return x.join(numbers(0, 0))
		}
	case n.Op == graph.Div && n.DType.Size() < 8: // floats hold the others inexactly
		return numbers(0, math.Floor(min(xHigh, n.DType.Highest().Float64())/max(yLow, 1)))
	case n.Op == graph.Div:
		return interval{zero, x.high}
	case n.Op == graph.ShiftRight:
		limit := min(xHigh+1, n.DType.Highest().Float64()+1)
		return numbers(0, math.Ceil(limit/math.Exp2(min(yLow, 64)))-1)
	}
	return valuesOf(n.DType)
}

// divisorOf returns y if n is the remainder x - x/y*y.
func divisorOf(n *graph.Node) *graph.Node {
	if product := n.Args[1]; n.Op == graph.Sub && product.Op == graph.Mul {
		if q, y := product.Args[0], product.Args[1]; q.Op == graph.Div && q.Args[0] == n.Args[0] && q.Args[1] == y {
			return y
		}
	}
	return nil
}

// ofResult covers every value that a loop carries in a place, and not only its last.
func (b *bounder) ofResult(control *graph.Node, place int) interval {
	output := func(body *graph.Graph) interval {
		if b.bodies[body] == nil {
			b.bodies[body] = b.inside(control, body, func(i int) interval { return valuesOf(control.Args[i].DType) })
		}
		return b.bodies[body].of(body.Outputs()[place].Node)
	}
	switch c := control.Attrs.Control; {
	case control.Op == graph.Branch:
		return output(c.Bodies[0]).join(output(c.Bodies[1]))
	case place < c.Carried:
		return output(c.Bodies[0]).join(b.of(control.Args[place]))
	default:
		return output(c.Bodies[0]).join(numbers(0, 0)) // for steps that are not taken
	}
}

// inside returns the bounder of a body, given the intervals of what it carries.
func (b *bounder) inside(control *graph.Node, body *graph.Graph, carried func(place int) interval) *bounder {
	return newBounder(body, func(place int) interval {
		if place < control.Attrs.Control.Carried {
			return carried(place)
		}
		return b.of(control.Operands()[place])
	})
}

func ofArray(a graph.Array) interval {
	switch a.DType() {
	case graph.Int8:
		return ofElements[int8](a)
	case graph.Uint8:
		return ofElements[uint8](a)
	case graph.Int16:
		return ofElements[int16](a)
	case graph.Uint16:
		return ofElements[uint16](a)
	case graph.Int32:
		return ofElements[int32](a)
	case graph.Uint32:
		return ofElements[uint32](a)
	case graph.Int64:
		return ofElements[int64](a)
	case graph.Uint64:
		return ofElements[uint64](a)
	}
	return valuesOf(a.DType())
}

func ofElements[T int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64](a graph.Array) interval {
	bytes, done := a.Borrow()
	defer done()
	elements, err := graph.Data[T](graph.FromBytes(a.DType(), bytes, a.Len()))
	if err != nil || len(elements) == 0 {
		return valuesOf(a.DType())
	}
	return numbers(float64(slices.Min(elements)), float64(slices.Max(elements)))
}
