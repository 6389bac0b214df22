package emit

import (
	"github.com/weft-tensor/weft/codegen/internal/ir"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
)

// mayAssemble reports whether a gather fills a whole vector, and each lane's index lies in memory at a fixed distance from the first.
func (e *emitter) mayAssemble(r *tile.Ref, at position) bool {
	f := e.formOf(r.Offset)
	if !e.nest.Assembles || e.lanesAt(at) != ir.None || len(r.Guards()) > 0 || len(f.lanewise) != 1 || !tile.IsStatic(f.steps[tile.Vectors]) {
		return false
	}
	index := e.pickLoad(f.lanewise[0].factors[0])
	if _, kept := e.registers[register{index.Buffer, at[tile.Vectors]}]; kept || index.Kind != kernel.Load || len(index.Guards) > 0 {
		return false
	}
	p, _ := e.tile.Pattern(&e.ISA, e.refs[index])
	return p == tile.Consecutive && r.Size() >= 4 && index.DType.Size() >= 4
}

// assemble is a gather as a scalar load of each index, a broadcast of each element, and a tree of blends.
func (e *emitter) assemble(r *tile.Ref, at position) ir.Value {
	f := e.formOf(r.Offset)
	step, _ := f.steps[tile.Vectors].Int()
	pick := f.lanewise[0]
	indices := e.pickLoad(pick.factors[0])
	index, element := e.address(ir.LoadInt, e.refs[indices], e.instanceOf(indices, at).at), e.address(ir.LoadSplat, r, at)
	var lanes func(first, count int) ir.Value
	lanes = func(first, count int) ir.Value {
		if half := count / 2; half > 0 {
			return e.Shuffle(lanes(first, half), lanes(first+half, half), func(lane int) int { return lane + lane/half%2*element.Type.Lanes(e.ISA) })
		}
		index, element := index, element
		index.Imm += int64(first * indices.DType.Size())
		element.Imm += int64(first * step * r.Size())
		element.Args[0] = e.Op(ir.Add, element.Args[0], e.Op(ir.Mul, e.Emit(index), e.size(pick.scale.Times(r.Size()))))
		return e.Emit(element)
	}
	return lanes(0, e.tile.Lanes)
}
