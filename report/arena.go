package report

import "github.com/weft-tensor/weft"

// An arena is a chart with a column for each kernel, and a box for each buffer's addresses and lifetime.
type arena struct {
	weft.BufferPlan
	Boxes   []box
	Partial bool    // some buffers have no place, because their sizes depend on data
	Column  float64 // the width of one
}

// A box is measured in percent of the chart.
type box struct {
	weft.Placement
	Left, Width, Bottom, Height float64
	Writer                      *costedKernel
}

func drawArena(plan weft.BufferPlan, kernels []costedKernel) *arena {
	a := &arena{BufferPlan: plan, Column: percent(1, len(kernels))}
	for _, b := range plan.Buffers {
		if b.Size <= 0 {
			a.Partial = a.Partial || b.Size < 0
			continue
		}
		begin, end := float64(b.First), float64(b.Last+1)
		if b.InPlace { // the first half of the column is the overwritten buffer's
			begin += 0.5
		}
		a.Boxes = append(a.Boxes, box{b, begin * a.Column, (end - begin) * a.Column,
			percent(b.Offset, plan.Arena), percent(b.Size, plan.Arena), &kernels[b.First]})
	}
	return a
}
