package codegen

import (
	"math"

	"github.com/weft-tensor/weft/passes/kernel"
	"github.com/weft-tensor/weft/shape"
)

// The runtime shares out and profiles a kernel by these totals. They play no part in choosing a tile.

// totalCycles scales the estimate to the sizes of a run, and adds the time to stream
// the buffers. Weights are cold if they do not stay in cache from run to run.
func (n *nest) totalCycles(cold bool) shape.Dim {
	const precision, bytesPerCycle = 256, 24
	cycles, weights := n.cycles, 0.0
	counted := map[*kernel.Buffer]bool{}
	for _, a := range n.Accesses() {
		stream := min(float64(kernel.Estimate(a.Buffer.Bytes())), 8*kernel.Trips(n.Vars()...)) / bytesPerCycle
		switch b := a.Buffer; {
		case b.Place == kernel.Scratch || counted[b]:
		case b.IsFixed() && len(n.Picks) == 0: // however few the rows
			weights += stream
		default:
			cycles += stream
		}
		counted[a.Buffer] = true
	}
	if cold {
		weights *= 4
	}
	each := cycles / max(kernel.Trips(n.Vars()...), 1)
	points := extents(n.Vars()).Size().Add(extents(n.Loops).Size().Div(shape.Const(precision)))
	return points.Times(int(math.Ceil(each * precision))).Div(shape.Const(precision)).Plus(int(weights))
}

// flops counts the arithmetic ops that the stage's formula asks for.
func (n *nest) flops() (total shape.Dim) {
	outside, inside, reach := 0, 0, n.Reaches()
	for _, e := range n.Value.Walk() {
		switch {
		case e.Kind == kernel.Reduce, e.Kind == kernel.Apply && reach[e]&varsOf(n.Over...) != 0:
			inside++
		case e.Kind == kernel.Apply, e.Kind == kernel.Scan:
			outside++
		}
	}
	return extents(n.Over).Size().Times(inside).Plus(outside).Mul(extents(n.Loops).Size()).Mul(extents(n.Serial).Size())
}
