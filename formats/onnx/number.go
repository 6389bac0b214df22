package onnx

import (
	"cmp"
	"math"

	"github.com/weft-tensor/weft/formats/onnx/internal/pb"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// A number is an element that is known before the run: a constant, or else size/over.
// Only floats have an over above 1, as in floor(0.5*height). A bool is a size of 0 or 1.
type number struct {
	scalar graph.Scalar
	size   shape.Dim
	over   int
}

var zero, one = shape.Const(0), shape.Const(1)

const (
	maxOver  = 1 << 10
	maxAtoms = 256 // in one expression, which repeated squaring would otherwise blow up
)

func whole(dtype graph.DType, d shape.Dim) number { return fraction(dtype, d, 1) }

func fraction(dtype graph.DType, d shape.Dim, over int) number {
	if n, ok := d.Int(); ok && over == 1 {
		return number{scalar: dtype.Int(int64(n))}
	} else if ok {
		return number{scalar: dtype.Float(float64(n) / float64(over))}
	}
	atoms := 0
	for range d.Atoms() {
		if atoms++; atoms > maxAtoms || over > maxOver {
			needSizes(d)
		}
	}
	return number{scalar: graph.Scalar{DType: dtype}, size: d, over: over}
}

func (n number) isConstant() bool { return n.over == 0 }

// dim returns n as a size, truncating a float.
func (n number) dim() shape.Dim {
	switch {
	case n.isConstant():
		return shape.Const(pb.Int(int64(cast(n.scalar, graph.Int64).Bits)))
	case n.over > 1:
		needSizes(n.size)
	}
	return n.size
}

func (n number) float() float64 {
	if !n.isConstant() {
		needSizes(n.size)
	}
	return n.scalar.Float64()
}

// ratio returns n as size/over, if that is exact.
func (n number) ratio() (size shape.Dim, over int, exact bool) {
	if !n.isConstant() {
		return n.size, n.over, true
	}
	if !n.scalar.DType.IsFloat() {
		return n.dim(), 1, true
	}
	for over = 1; over <= maxOver; over *= 2 {
		if scaled := n.float() * float64(over); scaled == math.Trunc(scaled) && math.Abs(scaled) < 1<<24 {
			return shape.Const(int(scaled)), over, true
		}
	}
	return size, 0, false
}

// apply is one elementwise primitive. The result has the given dtype.
func (e *evaluator) apply(op graph.Op, dtype graph.DType, operands ...number) number {
	x, y := operands[0], operands[len(operands)-1]
	switch {
	case op == graph.Select && x.isConstant():
		return operands[2-x.scalar.Bits]
	case op == graph.Select:
		return choose(dtype, x.size, operands[1], operands[2])
	case !x.isConstant() || !y.isConstant():
		return e.symbolic(op, dtype, x, y)
	case op == graph.Cast:
		return number{scalar: cast(x.scalar, dtype)}
	case op.IsComparison() && x.scalar.DType.IsFloat():
		return compare(op, x.float(), y.float())
	case op.IsComparison() && x.scalar.DType.IsSigned():
		return compare(op, int64(x.scalar.Bits), int64(y.scalar.Bits))
	case op.IsComparison():
		return compare(op, x.scalar.Bits, y.scalar.Bits)
	case x.scalar.DType.IsFloat():
		return number{scalar: dtype.Float(floatOp(op, x.float(), y.float()))}
	case op == graph.Not && dtype == graph.Bool:
		return compare(graph.Equal, x.scalar.Bits, 0)
	case dtype.IsSigned():
		return number{scalar: dtype.Int(integerOp(op, int64(x.scalar.Bits), int64(y.scalar.Bits)))}
	}
	return number{scalar: dtype.Int(int64(integerOp(op, x.scalar.Bits, y.scalar.Bits)))}
}

// choose selects by a condition that is a size of 0 or 1.
func choose(dtype graph.DType, condition shape.Dim, yes, no number) number {
	a, aOver, aExact := yes.ratio()
	b, bOver, bExact := no.ratio()
	if !aExact || !bExact || dtype.IsInteger() && (!dtype.IsSigned() || dtype.Size() < 4) { // which could go on to wrap
		needSizes(condition)
	}
	return fraction(dtype, condition.Mul(a.Times(bOver)).Add(one.Sub(condition).Mul(b.Times(aOver))), aOver*bOver)
}

func (e *evaluator) symbolic(op graph.Op, dtype graph.DType, x, y number) number {
	a, aOver, aExact := x.ratio()
	b, bOver, bExact := y.ratio()
	over, gap := aOver*bOver, b.Times(aOver).Sub(a.Times(bOver))
	divisor, constantDivisor := b.Int()
	switch {
	case !aExact || !bExact:
	case op == graph.Neg:
		return fraction(dtype, a.Times(-1), aOver)
	case op == graph.Abs:
		return fraction(dtype, e.positive(a).Add(e.positive(a.Times(-1))), aOver)
	case op == graph.Add:
		return fraction(dtype, a.Times(bOver).Add(b.Times(aOver)), over)
	case op == graph.Sub:
		return fraction(dtype, gap.Times(-1), over)
	case op == graph.Mul:
		return fraction(dtype, a.Mul(b), over)
	case op == graph.Max || op == graph.Or && dtype == graph.Bool:
		return fraction(dtype, a.Times(bOver).Max(b.Times(aOver)), over)
	case op == graph.Min || op == graph.And && dtype == graph.Bool:
		return fraction(dtype, a.Times(bOver).Min(b.Times(aOver)), over)
	case op == graph.Div && dtype.IsFloat() && constantDivisor && divisor > 0 && divisor <= maxOver:
		return fraction(dtype, a.Times(bOver), aOver*divisor)
	case op == graph.Div && dtype.IsInteger() && e.isNatural(b) && !b.Is(0):
		return whole(dtype, e.truncated(a, b))
	case op == graph.Floor:
		return whole(dtype, a.Div(shape.Const(aOver)))
	case op == graph.Ceil:
		return whole(dtype, a.CeilDiv(shape.Const(aOver)))
	case op == graph.Cast && dtype == graph.Bool:
		return whole(dtype, e.differs(a))
	case op == graph.Cast && (dtype == graph.Float32 || dtype == graph.Float64):
		return fraction(dtype, a, aOver)
	case op == graph.Trunc || op == graph.Cast && (dtype == graph.Int32 || dtype == graph.Int64):
		return whole(dtype, e.truncated(a, shape.Const(aOver)))
	case op == graph.Not && dtype == graph.Bool:
		return whole(dtype, one.Sub(a))
	case op == graph.Less:
		return whole(dtype, e.exceedsZero(gap))
	case op == graph.LessEqual:
		return whole(dtype, e.exceedsZero(gap.Plus(1)))
	case op == graph.NotEqual || op == graph.Xor && dtype == graph.Bool:
		return whole(dtype, e.differs(gap))
	case op == graph.Equal:
		return whole(dtype, one.Sub(e.differs(gap)))
	}
	needSizes(x.size, y.size)
	return number{}
}

func (e *evaluator) isNatural(d shape.Dim) bool { return e.natural[d] || d.NonNegative() }

// positive returns the larger of d and 0.
func (e *evaluator) positive(d shape.Dim) shape.Dim {
	switch {
	case e.isNatural(d):
		return d
	case e.isNatural(d.Times(-1)):
		return zero
	}
	return d.Max(zero)
}

// exceedsZero returns 1 if d is above 0, and otherwise 0.
func (e *evaluator) exceedsZero(d shape.Dim) shape.Dim {
	if e.isNatural(d.Plus(-1)) {
		return one
	}
	return e.positive(d).Min(one)
}

// differs returns 1 if d is not 0, and otherwise 0.
func (e *evaluator) differs(d shape.Dim) shape.Dim {
	return e.exceedsZero(d).Max(e.exceedsZero(d.Times(-1)))
}

// truncated divides toward zero.
func (e *evaluator) truncated(a, b shape.Dim) shape.Dim {
	if b.Is(1) {
		return a
	}
	quotient := e.positive(a).Div(b).Sub(e.positive(a.Times(-1)).Div(b))
	if e.isNatural(a) {
		e.natural[quotient], e.natural[a.Sub(quotient.Mul(b))] = true, true
	}
	return quotient
}

func compare[T cmp.Ordered](op graph.Op, x, y T) number {
	if op == graph.Equal && x == y || op == graph.NotEqual && x != y || op == graph.Less && x < y || op == graph.LessEqual && x <= y {
		return number{scalar: graph.Bool.Int(1)}
	}
	return number{scalar: graph.Bool.Int(0)}
}

func cast(x graph.Scalar, to graph.DType) graph.Scalar {
	switch f := x.Float64(); {
	case !x.DType.IsFloat() && (x.DType != graph.Uint64 || !to.IsFloat()):
		return to.Int(int64(x.Bits))
	case to.IsFloat():
		return to.Float(f)
	case to == graph.Bool:
		return compare(graph.NotEqual, f, 0).scalar
	case math.IsNaN(f):
		return to.Int(0)
	case f <= to.Lowest().Float64():
		return to.Lowest()
	case f >= to.Highest().Float64():
		return to.Highest()
	case f < 0:
		return to.Int(int64(f))
	default:
		return to.Int(int64(uint64(f)))
	}
}

var floatFunctions = map[graph.Op]func(float64) float64{
	graph.Abs: math.Abs, graph.Floor: math.Floor, graph.Ceil: math.Ceil, graph.Trunc: math.Trunc,
	graph.Round: math.RoundToEven, graph.Sqrt: math.Sqrt, graph.Exp: math.Exp, graph.Log: math.Log,
}

func floatOp(op graph.Op, x, y float64) float64 {
	switch f := floatFunctions[op]; {
	case f != nil:
		return f(x)
	case op == graph.Div:
		return x / y
	case op == graph.Pow:
		return math.Pow(x, y)
	}
	return arithmetic(op, x, y)
}

func integerOp[T int64 | uint64](op graph.Op, x, y T) T {
	switch op {
	case graph.Abs:
		if x < 0 {
			return -x
		}
		return x
	case graph.Not:
		return ^x
	case graph.And:
		return x & y
	case graph.Or:
		return x | y
	case graph.Xor:
		return x ^ y
	case graph.ShiftLeft:
		return x << uint64(y)
	case graph.ShiftRight:
		return x >> uint64(y)
	case graph.Div:
		if y == 0 {
			return 0
		}
		return x / y
	}
	return arithmetic(op, x, y)
}

func arithmetic[T int64 | uint64 | float64](op graph.Op, x, y T) T {
	switch op {
	case graph.Neg:
		return -x
	case graph.Add:
		return x + y
	case graph.Sub:
		return x - y
	case graph.Mul:
		return x * y
	case graph.Min:
		return min(x, y)
	case graph.Max:
		return max(x, y)
	}
	unsupported("a shape, an axis or a branch that is worked out with %v", op)
	return 0
}
