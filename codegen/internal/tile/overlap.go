package tile

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A Shift says that an Expr has the value that Like has some Rows further on, as a stencil's
// terms do. A tile with rows along that loop computes each such value once.
type Shift struct {
	Like *kernel.Expr
	Rows int
}

// Shifts relates each Expr of an elementwise stage to the first that is like it along the loop v. It returns nil if no two are rows apart.
func Shifts(s *kernel.Stage, v shape.Dim) map[*kernel.Expr]Shift {
	if v.Vars() == 0 || len(s.Over)+len(s.Serial)+len(s.Picks) > 0 || !rereads(s) {
		return nil
	}
	shifts, firsts, apart := map[*kernel.Expr]Shift{}, map[formula]Shift{}, false
	for _, e := range s.Value.Walk() {
		shifts[e] = Shift{Like: e}
		f, row, ok := formulaOf(e, v, shifts)
		if !ok || e.Buffer == s.Store.Buffer {
			continue
		}
		if first, seen := firsts[f]; !seen {
			firsts[f] = Shift{e, row}
		} else if rows := row - first.Rows; max(rows, -rows) <= kernel.ShortLoop {
			shifts[e], apart = Shift{first.Like, rows}, apart || rows != 0
		}
	}
	if !apart {
		return nil
	}
	return shifts
}

// rereads reports whether a stage loads from one buffer at two places, as every stencil does.
func rereads(s *kernel.Stage) bool {
	loads := s.Loads()
	for i, load := range loads {
		if slices.ContainsFunc(loads[:i], func(e *kernel.Expr) bool { return e.Buffer == load.Buffer && !slices.Equal(e.Index, load.Index) }) {
			return true
		}
	}
	return false
}

// A formula is what an Expr computes, apart from its row.
type formula struct {
	op          graph.Op
	dtype       graph.DType
	scalar      graph.Scalar
	nonPositive bool
	args        [3]Shift
	buffer      *kernel.Buffer
	offset      shape.Dim
}

func formulaOf(e *kernel.Expr, v shape.Dim, shifts map[*kernel.Expr]Shift) (f formula, row int, ok bool) {
	f = formula{op: e.Op, dtype: e.DType, scalar: e.Scalar, nonPositive: e.NonPositive, buffer: e.Buffer}
	switch e.Kind {
	case kernel.Literal:
		return f, 0, true
	case kernel.Load:
		f.offset = e.Offset()
		if axis := slices.IndexFunc(e.Index, func(at shape.Dim) bool { step, _ := at.Stride(v); return step.Is(1) }); axis >= 0 {
			row = e.Index[axis].ConstantTerm()
		}
		_, ok = f.offset.Stride(v)
		f.offset = f.offset.Replace(v, v.Plus(-row))
		return f, row, ok && len(e.Guards) == 0
	case kernel.Apply:
		moves := func(arg *kernel.Expr) bool {
			return arg.Kind != kernel.Literal && (arg.Kind != kernel.Load || len(arg.Guards) > 0 || arg.Index.Vars()&v.Vars() != 0)
		}
		if first := slices.IndexFunc(e.Args, moves); first >= 0 {
			row = shifts[e.Args[first]].Rows
		}
		for i, arg := range e.Args {
			if f.args[i] = shifts[arg]; moves(arg) {
				f.args[i].Rows -= row
			}
		}
		return f, row, true
	}
	return f, 0, false
}

// Sliding returns the Exprs of a window's term that depend on a tile's row and step only through their sum, if
// the tile takes the whole window and has registers to keep them. It then computes each once for all its rows.
func Sliding(s *kernel.Stage, t *Tile, registers int) (sliding map[*kernel.Expr]bool) {
	rows, steps := t.Loop(Rows), t.Loop(Steps)
	if len(s.Over) != 1 || t.Count(Rows) == 1 || !t.Unrolls(steps) || len(s.Picks)+len(s.When) > 0 || 2*t.Count(Rows)*t.Count(Vectors)+t.Count(Steps) > registers {
		return nil
	}
	sliding = map[*kernel.Expr]bool{}
	for _, e := range s.Reduction().Args[0].Walk() {
		if e.Kind == kernel.Load && len(e.Guards) == 0 {
			down, linear := e.Offset().Stride(rows)
			if along, ok := e.Offset().Stride(steps); linear && ok && down == along && !down.Is(0) {
				sliding[e] = true
			}
		} else if e.Kind == kernel.Apply && !slices.ContainsFunc(e.Args, func(arg *kernel.Expr) bool { return !sliding[arg] && arg.Kind != kernel.Literal }) {
			sliding[e] = true
		}
	}
	return sliding
}
