package schedule

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
)

// proposeLayouts gives each result that has no layout a first one, which its tile may change unless a reader has asked for it.
func (d *draft) proposeLayouts() {
	stages := d.kernel.Stages
	for _, s := range stages {
		if b := s.Store.Buffer; b.Order == nil {
			d.open[b] = true
			followOperand(s)
		}
	}
	for i, s := range slices.Backward(stages) {
		if b := s.Store.Buffer; d.open[b] && followReader(b, stages[i+1:], d.open) {
			delete(d.open, b)
		}
	}
}

// followOperand gives a stage's result a first layout: innermost is the loop
// that is innermost in its main operand. So channels-last stays channels-last.
func followOperand(s *kernel.Stage) {
	b := s.Store.Buffer
	b.Order = b.Axes()
	main := mainOperand(s.Loads())
	if main == nil || main.Buffer.IsFixed() {
		return
	}
	offset := main.Offset()
	for _, v := range s.Loops {
		if stride, ok := offset.Stride(v); ok && stride.Is(1) {
			if order, ok := tile.OrderWithLast(s.Store, v); ok {
				b.Order = order
			}
		}
	}
}

// followReader gives a result the layout in which a later stage walks it, and reports whether it did.
// That stage must go element by element into long rows, whose own layout is not open.
func followReader(b *kernel.Buffer, later []*kernel.Stage, open map[*kernel.Buffer]bool) bool {
	for _, reader := range later {
		if len(reader.Over) > 0 || open[reader.Store.Buffer] {
			continue
		}
		for _, v := range reader.Loops {
			if kernel.Estimate(v.Extent()) < cost.LongRun || !reader.Store.IsConsecutive(v) {
				continue
			}
			for _, load := range reader.Loads() {
				if load.Buffer != b {
					continue
				}
				if order, ok := tile.OrderWithLast(load.Access, v); ok {
					b.Order = order
					return true
				}
			}
		}
	}
	return false
}

// mainOperand returns the load that moves the most memory in a layout that is not ours to choose.
func mainOperand(loads []*kernel.Expr) (main *kernel.Expr) {
	rank := func(e *kernel.Expr) int {
		if e.Buffer.IsFixed() {
			return 0
		}
		return kernel.Estimate(e.Buffer.Bytes())
	}
	for _, load := range loads {
		if main == nil || rank(load) > rank(main) {
			main = load
		}
	}
	return main
}
