package kernel

import (
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// A Kind says what an Expr computes.
type Kind uint8

// The kinds, with the fields that each reads.
const (
	Apply   Kind = iota // the elementwise Op on Args, with the node's Scalar
	Literal             // Scalar
	Load                // Access, which is undefined and reads nothing unless every one of Guards is at least 0
	Index               // Dim, as a DType
	Holds               // whether Dim is at least 0
	Reduce              // Args[0] combined by Op over the stage's Over; Args[1], if any, loads a bit for each term that counts
	Scan                // Args[0] combined by Op along the stage's Serial, so far
	Choice              // the one of Args that the stage's Serial counts; none of them depends on it
	Rank                // Args[0], which is put in a list if it is among the greatest so far, or the least if Op is Min
	Keep                // Args[0], which is stored only where Args[1] is true
	Case                // the one of Args that Dim counts; a tile computes them all together
)

// An Expr computes one element. The Exprs of a stage form a DAG.
type Expr struct {
	Kind   Kind
	Op     graph.Op
	DType  graph.DType
	Args   []*Expr
	Scalar graph.Scalar
	Dim    shape.Dim
	Access
	Guards []shape.Dim

	NonPositive bool // of an Apply: its operand is at most 0, or NaN
}

// An Access names one element of a buffer. Only its offset must be in range: an
// index may overrun its axis into the axes that lie outside it in memory.
type Access struct {
	Buffer *Buffer
	Index  shape.Index
}

// Offset returns the element's place in its buffer.
func (a Access) Offset() shape.Dim { return a.Index.Offset(a.Buffer.Strides()) }

// IsConsecutive reports whether each iteration of the loop v takes the next element in memory.
func (a Access) IsConsecutive(v shape.Dim) bool {
	stride, _ := a.Offset().Stride(v)
	return stride.Is(1)
}

// Value returns a Literal.
func Value(s graph.Scalar) *Expr { return &Expr{Kind: Literal, DType: s.DType, Scalar: s} }

// Expr returns a Load of the element.
func (a Access) Expr() *Expr { return &Expr{Kind: Load, DType: a.Buffer.DType, Access: a} }

// Call returns op applied to operands, with the dtype of the last.
func Call(op graph.Op, args ...*Expr) *Expr {
	return &Expr{Op: op, DType: args[len(args)-1].DType, Args: args}
}

// Sum returns a Reduce that adds.
func Sum(term *Expr) *Expr {
	return &Expr{Kind: Reduce, Op: graph.Add, DType: term.DType, Args: []*Expr{term}}
}

// Condition returns a Holds.
func Condition(predicate shape.Dim) *Expr {
	return &Expr{Kind: Holds, DType: graph.Bool, Dim: predicate}
}

// Negate returns the predicate that is at least 0 exactly where the given one is not.
func Negate(predicate shape.Dim) shape.Dim { return predicate.Times(-1).Plus(-1) }

// Is reports whether e applies op.
func (e *Expr) Is(op graph.Op) bool { return e.Kind == Apply && e.Op == op }

// SumsProducts reports whether e is a Reduce that adds products of floats, which it need not round first.
func (e *Expr) SumsProducts() bool {
	return e.Kind == Reduce && e.Op == graph.Add && e.Args[0].Is(graph.Mul) && e.DType.IsFloat()
}

// IsDot reports whether e adds products of bytes to its last operand.
func (e *Expr) IsDot() bool { return e.Is(graph.DotBytes) || e.Is(graph.DotSigned) }

// DotChain returns a Reduce's dots, first to last, if it adds terms that are each a chain of
// them from 0. Such a chain can start from the running total instead. Otherwise it returns nil.
func (e *Expr) DotChain() (chain []*Expr) {
	link := e.Args[0]
	for ; link.IsDot(); link = link.Args[2] {
		chain = append(chain, link)
	}
	if e.Op != graph.Add || link.Kind != Literal || link.Scalar.Bits != 0 {
		return nil
	}
	slices.Reverse(chain)
	return chain
}

// Walk returns e and everything under it, each once and after its operands.
func (e *Expr) Walk() []*Expr {
	w := walker{order: make([]*Expr, 0, 8)}
	w.visit(e)
	return w.order
}

// A walker searches its list while that is too short to repay a map, as most stages' are.
type walker struct {
	order []*Expr
	later map[*Expr]bool // those past the first searchedExprs
}

const searchedExprs = 48

func (w *walker) visit(e *Expr) {
	if w.later[e] || slices.Contains(w.order[:min(len(w.order), searchedExprs)], e) {
		return
	}
	for _, arg := range e.Args {
		w.visit(arg)
	}
	if len(w.order) == searchedExprs {
		w.later = map[*Expr]bool{}
	}
	if w.order = append(w.order, e); w.later != nil {
		w.later[e] = true
	}
}

// Rebuild returns a simplified copy of e. It hands edit a copy of each Expr,
// whose operands are already rebuilt, and uses what edit returns in its place.
func (e *Expr) Rebuild(edit func(copied *Expr) *Expr) *Expr {
	done := map[*Expr]*Expr{}
	var visit func(*Expr) *Expr
	visit = func(old *Expr) *Expr {
		if done[old] == nil {
			copied := *old
			copied.Args = slices.Clone(old.Args)
			for i, arg := range old.Args {
				copied.Args[i] = visit(arg)
			}
			done[old] = edit(&copied).simplified()
		}
		return done[old]
	}
	return visit(e)
}

// simplified moves what depends on indices alone into the index algebra, where
// ranges can settle it and loops can be bounded by it.
func (e *Expr) simplified() *Expr {
	switch {
	case e.Kind == Holds && e.Dim.NonNegative():
		return Value(graph.Bool.Int(1))
	case e.Kind == Holds && Negate(e.Dim).NonNegative():
		return Value(graph.Bool.Int(0))
	case e.Kind == Case && e.Dim.Is(e.Dim.ConstantTerm()):
		return e.Args[e.Dim.ConstantTerm()]
	case e.Kind == Load:
		e.Guards = unsettled(e.Guards)
	case e.Is(graph.Detach), e.Is(graph.Contiguous):
		return e.Args[0]
	case e.Is(graph.Select) && e.Args[0].Kind == Literal:
		return e.Args[2-e.Args[0].Scalar.Bits]
	case e.Is(graph.Cast) && e.Args[0].Is(graph.Cast) && e.Args[0].DType == graph.Int64 && e.DType.IsInteger() && e.Args[0].Args[0].DType == e.DType:
		return e.Args[0].Args[0] // as a sum of int32s has, whose lanes then stay narrow
	case e.Is(graph.Not) && e.Args[0].Kind == Holds:
		return Condition(Negate(e.Args[0].Dim))
	case e.Kind == Apply:
		return e.asIndex()
	}
	return e
}

func unsettled(predicates []shape.Dim) []shape.Dim {
	return slices.DeleteFunc(slices.Clone(predicates), shape.Dim.NonNegative)
}

func (e *Expr) asIndex() *Expr {
	x, okX := e.Args[0].exactIndex()
	y, okY := e.Args[len(e.Args)-1].exactIndex()
	if !okX || !okY || !e.DType.IsInteger() && !e.Op.IsComparison() {
		return e
	}
	switch e.Op {
	case graph.Less:
		return Condition(y.Sub(x).Plus(-1)).simplified()
	case graph.LessEqual:
		return Condition(y.Sub(x)).simplified()
	case graph.Add:
		x = x.Add(y)
	case graph.Sub:
		x = x.Sub(y)
	case graph.Cast:
	default:
		return e
	}
	return &Expr{Kind: Index, DType: e.DType, Dim: x}
}

// exactIndex returns e as an index, if it is an integer that provably has not wrapped.
func (e *Expr) exactIndex() (shape.Dim, bool) {
	if !e.DType.IsInteger() {
		return shape.Dim{}, false
	}
	if value := e.Scalar.Float64(); e.Kind == Literal {
		return shape.Const(int(value)), math.Abs(value) < 1<<30
	}
	low, high := e.Dim.Range()
	fits := float64(low) >= e.DType.Lowest().Float64() && float64(high) <= e.DType.Highest().Float64()
	return e.Dim, e.Kind == Index && fits
}

// Work estimates the vector instructions that an elementwise op takes.
func Work(op graph.Op, d graph.DType) int {
	switch op {
	case graph.Detach, graph.Contiguous, graph.Bitcast:
		return 0
	case graph.Min, graph.Max:
		return 2
	case graph.DotBytes, graph.DotSigned:
		return 3
	case graph.Rsqrt, graph.Exp, graph.NormalCDF:
		return 12
	case graph.Div, graph.Rem, graph.Sqrt, graph.Expm1, graph.Log, graph.Log1p, graph.Sin, graph.Cos, graph.Tanh, graph.Erf, graph.Sigmoid:
		return 6 * max(d.Size(), 4)
	case graph.Pow:
		return 64
	}
	return 1
}

// Work estimates the vector instructions that e and everything under it take.
func (e *Expr) Work() (work int) {
	for _, x := range e.Walk() {
		work += Work(x.Op, x.DType)
	}
	return work
}

// IsKnownAtSetup reports whether e depends on no symbol, and on no memory that a run gives.
func (e *Expr) IsKnownAtSetup() bool {
	return len(shape.Symbols(e.indices()...)) == 0 && !slices.ContainsFunc(e.Walk(), func(x *Expr) bool { return x.Kind == Load && !x.Buffer.IsFixed() })
}

// HasGuards reports whether any Load in e has some.
func (e *Expr) HasGuards() bool {
	return slices.ContainsFunc(e.Walk(), func(x *Expr) bool { return len(x.Guards) > 0 })
}

// Strictest returns predicates that all hold just where the given ones do. It drops each that another exceeds by a constant.
func Strictest(predicates []shape.Dim) (kept []shape.Dim) {
	varying := func(p shape.Dim) shape.Dim { return p.Plus(-p.ConstantTerm()) }
	for _, p := range unsettled(predicates) {
		if at := slices.IndexFunc(kept, func(q shape.Dim) bool { return varying(p) == varying(q) }); at < 0 {
			kept = append(kept, p)
		} else if p.ConstantTerm() < kept[at].ConstantTerm() {
			kept[at] = p
		}
	}
	return kept
}
