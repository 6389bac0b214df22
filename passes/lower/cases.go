package lower

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// The layers of a stack may have work in common, as the results of a butterfly or of a small solve do. A stage for
// each would repeat that work or store it. Instead one stage has a Case, and each of its tiles computes every layer.

// sharing says what the layers of a stack have in common.
type sharing uint8

const (
	sharesNothing sharing = iota // or it is no stack, or some layer ends a reduction
	sharesOperands
	sharesWork
)

func isStack(n *graph.Node) bool {
	return n.Op == graph.Concat && !slices.ContainsFunc(n.Args, func(x *graph.Node) bool { return !x.Shape[n.Attrs.Axis].Is(1) })
}

func sharingOf(n *graph.Node) sharing {
	if !isStack(n) || len(n.Args) < 2 || len(n.Args) > mostCases {
		return sharesNothing
	}
	layerOf, size := map[*graph.Node]int{}, n.Args[0].Shape.Size()
	common, computed, reduces := 0, 0, false
	var visit func(x *graph.Node, layer int)
	visit = func(x *graph.Node, layer int) {
		first, seen := layerOf[x]
		formula := x.Op.IsElementwise() && !needsStages(x)
		switch {
		case len(x.Shape) == 0 || x.Shape.Size() != size || len(layerOf) > maxCasesSize:
		case !seen:
			if layerOf[x], reduces = layer, reduces || x.Op == graph.Reduce; formula || x.Op == graph.Reshape {
				for _, arg := range x.Args {
					visit(arg, layer)
				}
			}
		case first != layer:
			if common++; formula {
				computed++
			}
		}
	}
	for layer, x := range n.Args {
		visit(x, layer)
	}
	switch {
	case reduces || common < len(n.Args):
		return sharesNothing
	case computed < len(n.Args):
		return sharesOperands
	}
	return sharesWork
}

// takesCases reports whether c's only reader wants each element once, and counts its layers with loops that a tile can unroll.
func (c *candidate) takesCases() bool {
	d := c.demands[0]
	if len(c.demands) > 1 || c.hoists || d.stage.reduces || len(d.guards) > 0 || d.times != node.Elements(c.Node) || !c.staysInBlock() {
		return false
	}
	loops := 0
	for _, factors := range d.index[c.Attrs.Axis].Terms() {
		if len(factors) != 1 || !slices.Contains(d.stage.Loops, factors[0].Dim()) && !splits(&d.stage.Stage, factors[0]) {
			return false
		}
		loops++
	}
	return loops <= kernel.MaxCaseLoops
}

// isCrowded reports whether another copy of a formula would make too much code. A stage with a Case has room for all its layers.
func isCrowded(demands []demand) bool {
	return slices.ContainsFunc(demands, func(d demand) bool {
		if d.stage.cases {
			return len(demands) > mostCases || d.stage.size > maxCasesSize
		}
		return len(demands) > maxDemands || d.stage.size > maxStageSize
	})
}

// cases fills d's hole with every layer of the stack n.
func (f *fuser) cases(n *graph.Node, d demand) {
	axis, each := n.Attrs.Axis, d
	d.stage.reduces, d.stage.cases = true, true // like a serial stage, it takes no Reduce
	each.times /= float64(len(n.Args))
	e := kernel.Expr{Kind: kernel.Case, DType: n.DType, Dim: d.index[axis]}
	for _, x := range n.Args {
		e.Args = append(e.Args, f.ask(x, each, indexWith(d.index, axis, shape.Const(0))))
	}
	*d.hole = e
}
