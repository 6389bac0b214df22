package portable

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/ir"
)

// Each step stores its result and the next loads it again, which costs as much
// as the arithmetic. So a few common pairs of float operations, and polynomials,
// are one step each. They round exactly as the separate steps would.

// A combination is one step that stands for several instructions.
type combination struct {
	name         string
	kernels      byType
	args         []ir.Value
	coefficients []uint64 // a table that follows args
}

// chains apply one operation to the result of another. Both commute.
var chains = map[[2]ir.Op]byType{
	{ir.Add, ir.Add}: floats(addAdd[float32], addAdd[float64]),
	{ir.Add, ir.Mul}: floats(addMul[float32], addMul[float64]),
	{ir.Mul, ir.Mul}: floats(mulMul[float32], mulMul[float64]),
}

// countUses returns how often each value is an operand.
func countUses(fn *ir.Func) []int {
	uses := make([]int, len(fn.Instrs))
	for _, in := range fn.Instrs {
		for _, arg := range in.Args {
			uses[arg]++
		}
	}
	for _, region := range fn.Regions {
		for _, c := range region.Carried {
			uses[c.Init]++
			uses[c.Next]++
		}
	}
	return uses
}

// combine returns the combinations in a body, and its instructions without
// those that were absorbed.
func (c *compiler) combine(body []ir.Value) (map[ir.Value]combination, []ir.Value) {
	remaining := make(map[ir.Value]bool, len(body))
	for _, v := range body {
		remaining[v] = true
	}
	absorb := func(v ir.Value, uses int) bool {
		if !remaining[v] || c.uses[v] != uses {
			return false
		}
		delete(remaining, v)
		return true
	}
	found := map[ir.Value]combination{}
	for _, v := range slices.Backward(body) {
		in := c.fn.Instrs[v]
		if !in.Type.IsFloat() || !remaining[v] {
			continue
		}
		for i, arg := range in.Args[:2] {
			inner := c.fn.Instrs[arg]
			if kernels, ok := chains[[2]ir.Op{inner.Op, in.Op}]; ok && c.varying[arg] && absorb(arg, 1) {
				found[v] = combination{inner.Op.String() + in.Op.String(), kernels, []ir.Value{inner.Args[0], inner.Args[1], in.Args[1-i]}, nil}
				break
			}
		}
		if in.Op != ir.MulAdd {
			continue
		}
		factor, x, addend := in.Args[0], in.Args[1], in.Args[2]
		switch inner := c.fn.Instrs[factor]; {
		case factor == x && inner.Op == ir.Sub && absorb(factor, 2):
			args := []ir.Value{inner.Args[0], inner.Args[1], addend}
			found[v] = combination{"AddSquaredDifference", squaredDifferences, args, nil}
		case c.varying[x] && c.isHornerStep(v, x):
			var terms []uint64
			for at := v; c.isHornerStep(at, x) && (at == v || absorb(at, 1)); at = factor {
				factor = c.fn.Instrs[at].Args[0]
				terms = append(terms, uint64(c.fn.Instrs[c.fn.Instrs[at].Args[2]].Imm))
			}
			if len(terms) > 1 {
				found[v] = combination{"Horner", horners, []ir.Value{factor, x}, terms}
			}
		}
	}
	return found, slices.DeleteFunc(slices.Clone(body), func(v ir.Value) bool { return !remaining[v] })
}

// isHornerStep reports whether v is something times x, plus a constant.
func (c *compiler) isHornerStep(v, x ir.Value) bool {
	in := c.fn.Instrs[v]
	return in.Op == ir.MulAdd && in.Args[1] == x && c.fn.Instrs[in.Args[2]].Op == ir.Const
}

func (c *compiler) emitCombination(v ir.Value, combined combination) *variable {
	t := c.fn.Instrs[v].Type
	d := draft{name: combined.name, result: newVariable(t, c.varying[v]), lanewise: true}
	d.run, d.imm = combined.kernels[t], int64(len(combined.coefficients))
	for _, arg := range combined.args {
		d.operands = append(d.operands, c.vars[arg])
	}
	if combined.coefficients != nil {
		d.operands = append(d.operands, c.table(t, combined.coefficients))
	}
	return c.emit(d)
}

// horner starts from a. For each of the imm entries of the table c, last to
// first, it multiplies by b and adds the entry.
func horner[T float](s *step, f frame) {
	start, xs, terms := f.lanesOf(s.a, s.uniform&1 != 0), f.vector(s.b), f.vector(s.c)
	n := min(start.lanes, f.lanes(s.b))
	dst := f.define(s.dst, n)
	for i := 0; i < n; i += blockLanes {
		p0 := *element[T](start.from, i&start.index)
		p1, p2, p3, p4, p5, p6, p7 := p0, p0, p0, p0, p0, p0, p0
		if start.index != 0 {
			a := block[T](start.from, i)
			p1, p2, p3, p4, p5, p6, p7 = a[1], a[2], a[3], a[4], a[5], a[6], a[7]
		}
		x := block[T](xs, i)
		for k := int(s.imm) - 1; k >= 0; k-- {
			term := *element[T](terms, k)
			p0, p1, p2, p3 = T(p0*x[0])+term, T(p1*x[1])+term, T(p2*x[2])+term, T(p3*x[3])+term
			p4, p5, p6, p7 = T(p4*x[4])+term, T(p5*x[5])+term, T(p6*x[6])+term, T(p7*x[7])+term
		}
		out := block[T](dst, i)
		out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7] = p0, p1, p2, p3, p4, p5, p6, p7
	}
}
