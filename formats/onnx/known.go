package onnx

import (
	"maps"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

// An evaluator works out elements of tensors while the graph is being built, because ONNX passes shapes
// and axes around as tensors. It reads primitives, so any chain of operators resolves, and only
// the elements that are asked for, so the rest of a shape may be symbolic or a table large.
type evaluator struct {
	elements map[element]number
	natural  map[shape.Dim]bool // expressions that are never negative, though their ranges do not show it
	budget   int
	depth    int
}

type element struct {
	node  *graph.Node
	place int // in row-major order
}

const (
	maxKnown     = 1 << 20 // elements worked out for one model
	maxAmounts   = 1 << 14 // for one element that the run could compute instead
	maxKnownPath = 1 << 14 // primitives in one chain
	maxUnasked   = 64      // elements worked out for a value that nothing has asked for yet
)

func newEvaluator() *evaluator {
	return &evaluator{elements: map[element]number{}, natural: map[shape.Dim]bool{}}
}

func (e *evaluator) clone() *evaluator {
	return &evaluator{elements: maps.Clone(e.elements), natural: maps.Clone(e.natural)}
}

// all returns t's elements in row-major order, or refuses.
func (e *evaluator) all(t ops.Tensor) []number {
	if err := t.Err(); err != nil {
		panic(refusal{err})
	}
	count := constant(t.Size())
	e.allow(maxKnown)
	require(count <= maxKnown, "%v is too large to decide a shape", t)
	numbers := make([]number, count)
	for i := range numbers {
		numbers[i] = e.at(t.Node(), i)
	}
	return numbers
}

// single returns t's only element, if it has one that is quickly known.
func (e *evaluator) single(t ops.Tensor) (n number, ok bool) {
	if t.Node() == nil || !t.Size().Is(1) {
		return n, false
	}
	e.allow(maxUnasked)
	ok = attempt(func() { n = e.at(t.Node(), 0) }) == nil
	return n, ok
}

// dim returns t's first element as a formula of sizes, if it has one.
func (e *evaluator) dim(t ops.Tensor) (size shape.Dim, ok bool) {
	ok = attempt(func() { size = e.all(t)[0].dim() }) == nil
	return size, ok
}

func (e *evaluator) at(n *graph.Node, place int) number {
	switch n.Op {
	case graph.Literal:
		return number{scalar: n.Attrs.Scalar}
	case graph.Const:
		return number{scalar: n.Attrs.Array.Item(place)}
	case graph.Iota:
		return number{scalar: n.DType.Int(int64(place))}
	case graph.Size:
		return whole(n.DType, n.Attrs.Shape[0])
	case graph.Input:
		panic(refusal{&UnboundError{Inputs: []string{n.Attrs.Name}}})
	case graph.Result:
		unsupported("an axis or a constant that a loop or a branch computes")
	case graph.Read:
		refuse("a shape, an axis or a branch depends on the state %q", n.Attrs.State.Name())
	}
	if known, ok := e.elements[element{n, place}]; ok {
		return known
	}
	e.depth++
	e.spend()
	result := e.compute(n, place)
	e.depth--
	e.elements[element{n, place}] = result
	return result
}

// allow begins a request that may work out so many elements.
func (e *evaluator) allow(steps int) { e.budget, e.depth = min(steps, maxKnown-len(e.elements)), 0 }

func (e *evaluator) spend() {
	if e.budget--; e.budget < 0 || e.depth > maxKnownPath {
		refuse("a shape, an axis or a branch takes more than %d steps to work out, or %d in a row", maxKnown, maxKnownPath)
	}
}

// read returns the element of n that lands on index when n is broadcast.
func (e *evaluator) read(n *graph.Node, index []int) number { return e.at(n, ravel(n, index)) }

func ravel(n *graph.Node, index []int) (place int) {
	for axis, size := range constants(n.Shape) {
		if size != 1 {
			i := index[len(index)-len(n.Shape)+axis]
			require(i >= 0 && i < size, "index %d is out of range for size %d", i, size)
			place = place*size + i
		}
	}
	return place
}

func unravel(place int, sizes []int) []int {
	index := make([]int, len(sizes))
	for axis, size := range slices.Backward(sizes) {
		index[axis], place = place%size, place/size
	}
	return index
}

// source returns an element as a tensor, taken from before the views that only moved it. So its uses find one size.
func (e *evaluator) source(n *graph.Node, place int) ops.Tensor {
	e.allow(maxAmounts)
	_ = attempt(func() { // which goes as far as it can
		for isMoved(n) {
			n, place = e.origin(n, place)
		}
	})
	if t := ops.Wrap(n); !t.Size().Is(1) {
		return t.Flatten().At(0, place)
	}
	return ops.Wrap(n).Reshape()
}

// isMoved reports whether each of n's elements is one of an operand's.
func isMoved(n *graph.Node) bool {
	return n.Op.IsView() && n.Op != graph.Window || n.Op == graph.Detach || n.Op == graph.Contiguous || n.Op == graph.Gather
}

// origin returns the element that such a node takes.
func (e *evaluator) origin(n *graph.Node, place int) (*graph.Node, int) {
	x, a, index := n.Args[0], n.Attrs, unravel(place, constants(n.Shape))
	switch n.Op {
	case graph.Reshape:
		return x, place
	case graph.Permute:
		for axis, i := range slices.Clone(index) {
			index[a.Axes[axis]] = i
		}
	case graph.Slice:
		index[a.Axis] = constant(a.Start) + index[a.Axis]*a.Step
	case graph.Pad:
		i := index[a.Axis] - constant(a.Before)
		if index[a.Axis] = i / a.Step; i < 0 || i%a.Step != 0 || i/a.Step >= constant(x.Shape[a.Axis]) {
			x = n.Args[1]
		}
	case graph.Concat:
		for _, x = range n.Args {
			size := constant(x.Shape[a.Axis])
			if e.spend(); index[a.Axis] < size {
				break
			}
			index[a.Axis] -= size
		}
	case graph.Gather:
		index[a.Axis] = e.position(n, index)
	}
	return x, ravel(x, index)
}

func (e *evaluator) compute(n *graph.Node, place int) number {
	if isMoved(n) {
		return e.at(e.origin(n, place))
	}
	a, index := n.Attrs, unravel(place, constants(n.Shape))
	switch n.Op {
	case graph.Scatter:
		return e.scatter(n, index)
	case graph.Reduce:
		return e.reduce(n, index, a.Axes, pick(constants(n.Args[0].Shape), a.Axes))
	case graph.Scan:
		return e.reduce(n, index, []int{a.Axis}, []int{index[a.Axis] + 1})
	}
	return e.apply(n.Op, n.DType, each(n.Args, func(arg *graph.Node) number {
		if n.Op.IsElementwise() {
			return e.read(arg, index)
		}
		return e.at(arg, 0) // which names the input, if that is the trouble
	})...)
}

// position returns the place that a gather's or a scatter's indices name.
func (e *evaluator) position(n *graph.Node, index []int) int {
	i, size := constant(e.read(n.Args[1], index).dim()), constant(n.Args[0].Shape[n.Attrs.Axis])
	require(i >= -size && i < size, "index %d is out of range for size %d", i, size)
	return (i + size) % size
}

func (e *evaluator) scatter(n *graph.Node, index []int) number {
	axis, updates := n.Attrs.Axis, n.Args[2]
	result, target := e.read(n.Args[0], index), index[axis]
	for index[axis] = range constant(updates.Shape[axis]) {
		switch e.spend(); {
		case e.position(n, index) != target:
		case n.Attrs.Combine == 0:
			result = e.read(updates, index)
		default:
			result = e.apply(n.Attrs.Combine, n.DType, result, e.read(updates, index))
		}
	}
	return result
}

// reduce combines the leading elements along some axes.
func (e *evaluator) reduce(n *graph.Node, index, axes, counts []int) number {
	result := number{scalar: n.Attrs.Combine.Identity(n.DType)}
	for term := range constant(shape.Of(counts...).Size()) {
		for i, place := range unravel(term, counts) {
			index[axes[i]] = place
		}
		e.spend()
		if x := e.read(n.Args[0], index); term == 0 {
			result = x
		} else {
			result = e.apply(n.Attrs.Combine, n.DType, result, x)
		}
	}
	return result
}

// constant returns a size's value, or refuses with the symbols that would have to be fixed.
func constant(d shape.Dim) int {
	n, ok := d.Int()
	if !ok {
		needSizes(d)
	}
	return n
}

func constants(dims []shape.Dim) []int {
	ints, ok := shape.Shape(dims).Ints()
	if !ok {
		needSizes(dims...)
	}
	return ints
}

func needSizes(dims ...shape.Dim) {
	if len(shape.MeasuredIn(dims...)) > 0 {
		unsupported("a size that depends on data where a constant is needed")
	}
	panic(refusal{&UnboundError{Sizes: symbolNames(dims...)}})
}

func symbolNames(dims ...shape.Dim) []string {
	return each(shape.Symbols(dims...), func(symbol shape.Atom) string { return symbol.Name })
}
