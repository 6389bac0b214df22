package shape

import (
	"fmt"
	"math"
	"strconv"
)

// A Real is a float64 that is worked out from sizes, such as 0.7 times a height. Rounding obeys
// no algebra, so the steps are kept as they are given, and each run takes them. The zero value is 0.
type Real struct {
	d Dim // an integer, or else one Float atom
}

// A RealOp is a step of arithmetic on one Real or on two.
type RealOp int

// The steps. A comparison gives 0 or 1.
const (
	literal   RealOp = iota // a constant, which the atom's Name spells
	whole                   // the conversion back to an integer
	ToFloat32               // rounds to the nearest float32
	Abs
	Floor
	Ceil
	Trunc
	Round // takes halves to even
	Sqrt
	Exp
	Log
	Add
	Sub
	Mul
	Div
	Pow
	Min
	Max
	Less
	Equal
	When // the first operand if the second is not 0, and otherwise 0
)

var realOps = [...]struct {
	name   string
	unary  func(x float64) float64
	binary func(x, y float64) float64
}{
	whole:     {name: "int", unary: math.Trunc},
	ToFloat32: {name: "float32", unary: func(x float64) float64 { return float64(float32(x)) }},
	Abs:       {name: "abs", unary: math.Abs},
	Floor:     {name: "floor", unary: math.Floor},
	Ceil:      {name: "ceil", unary: math.Ceil},
	Trunc:     {name: "trunc", unary: math.Trunc},
	Round:     {name: "round", unary: math.RoundToEven},
	Sqrt:      {name: "sqrt", unary: math.Sqrt},
	Exp:       {name: "exp", unary: math.Exp},
	Log:       {name: "log", unary: math.Log},
	Add:       {name: "add", binary: func(x, y float64) float64 { return x + y }},
	Sub:       {name: "sub", binary: func(x, y float64) float64 { return x - y }},
	Mul:       {name: "mul", binary: func(x, y float64) float64 { return x * y }},
	Div:       {name: "div", binary: func(x, y float64) float64 { return x / y }},
	Pow:       {name: "pow", binary: math.Pow},
	Min:       {name: "min", binary: func(x, y float64) float64 { return min(x, y) }},
	Max:       {name: "max", binary: func(x, y float64) float64 { return max(x, y) }},
	Less:      {name: "less", binary: func(x, y float64) float64 { return when(1, x < y) }},
	Equal:     {name: "equal", binary: func(x, y float64) float64 { return when(1, x == y) }},
	When:      {name: "when", binary: func(x, y float64) float64 { return when(x, y != 0) }},
}

func when(x float64, condition bool) float64 {
	if condition {
		return x
	}
	return 0
}

// Eval returns the step's result for plain numbers. A step of one operand ignores y.
func (op RealOp) Eval(x, y float64) float64 {
	if f := realOps[op].unary; f != nil {
		return f(x)
	}
	return realOps[op].binary(x, y)
}

// RealOf returns a constant.
func RealOf(x float64) Real {
	return Real{Atom{Kind: Float, ID: int(literal), Name: strconv.FormatFloat(x, 'g', -1, 64)}.Dim()}
}

// Real returns d as a float.
func (d Dim) Real() Real { return Real{d} }

// Apply returns the result of a step. A step of one operand ignores other.
func (r Real) Apply(op RealOp, other Real) Real {
	if realOps[op].unary != nil {
		other = Real{}
	}
	return Real{Atom{Kind: Float, ID: int(op), A: r.d, B: other.d}.Dim()}
}

// Int returns r rounded toward zero. It saturates, and NaN gives 0.
func (r Real) Int() Dim {
	if a, ok := r.d.Atom(); !ok || a.Kind != Float || RealOp(a.ID) == whole {
		return r.d
	}
	return Atom{Kind: Float, ID: int(whole)}.with(r.d, Dim{})
}

func (a Atom) float(value func(Atom) int, done map[Dim]outcome) float64 {
	if RealOp(a.ID) == literal {
		x, _ := strconv.ParseFloat(a.Name, 64)
		return x
	}
	return RealOp(a.ID).Eval(a.A.float(value, done), a.B.float(value, done))
}

func (d Dim) float(value func(Atom) int, done map[Dim]outcome) float64 {
	step, ok := d.Atom()
	if !ok || step.Kind != Float || RealOp(step.ID) == whole {
		return float64(d.eval(value, done))
	}
	known, ok := done[d]
	if !ok {
		if known.float = step.float(value, done); done != nil {
			done[d] = known
		}
	}
	return known.float
}

func saturated(x float64) int {
	switch {
	case math.IsNaN(x):
		return 0
	case math.Abs(x) >= Unbounded:
		return int(math.Copysign(1, x)) * Unbounded
	}
	return int(x)
}

// floatInterval gives little more than the sign of a step's result. The step is natural if neither operand can be negative.
func (a Atom) floatInterval(natural bool) (low, high int) {
	switch op := RealOp(a.ID); {
	case op == Less || op == Equal:
		return 0, 1
	case op == whole:
		return a.A.Range()
	case op == literal && a.Name[0] == '-', op == Sub, op == Log, !natural:
		return -Unbounded, Unbounded
	}
	return 0, Unbounded
}

func (a Atom) floatString() string {
	switch op := realOps[a.ID]; {
	case op.unary != nil:
		return fmt.Sprintf("%s(%v)", op.name, a.A)
	case op.binary != nil:
		return fmt.Sprintf("%s(%v,%v)", op.name, a.A, a.B)
	}
	return a.Name
}
