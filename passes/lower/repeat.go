package lower

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// repeatInKernels moves each loop inside its body's kernel, if it has only one and no task needs what another carries.
// A task then takes many steps while its part is in registers or in cache, waits for no other, and ends when its own part has.
func (d *draft) repeatInKernels(context.Context, Options) {
	kernels, writtenOutside := map[*kernel.Block][]*kernel.Kernel{}, map[*kernel.Buffer]int{}
	for _, k := range d.Kernels {
		for b := range k.Block().Outward() {
			kernels[b] = append(kernels[b], k)
		}
		for _, s := range k.Stages {
			if k.Block() == nil || !slices.Contains(k.Block().Buffers(), s.Store.Buffer) {
				writtenOutside[s.Store.Buffer]++
			}
		}
	}
	d.Blocks = slices.DeleteFunc(d.Blocks, func(b *kernel.Block) bool { return len(kernels[b]) == 0 }) // all that it did was copy
	for _, b := range d.Blocks {
		if body := kernels[b]; len(body) == 1 && body[0].Block() == b && !b.Step.Is(0) && len(b.Checks) == 0 && !standsAlone(body[0].Stages[0]) {
			repeatIn(body[0], b, writtenOutside)
		}
	}
}

// repeatIn is given how many stages outside a loop write each buffer.
func repeatIn(k *kernel.Kernel, b *kernel.Block, writtenOutside map[*kernel.Buffer]int) {
	shared := slices.DeleteFunc(slices.Clone(k.Shared), func(v shape.Dim) bool {
		return slices.ContainsFunc(b.Carried, func(c kernel.Carried) bool { return axisOf(k, c, v) < 0 })
	})
	g := groupOver(shared, k.Stages...)
	work, points := g.traffic().work, kernel.Trips(shared...)
	if len(shared) < len(k.Shared) && points < manyPoints && (work >= briefStep || !g.isStatic()) {
		return
	}
	b.Stride = min(max(int(strideWork*points/min(points, tilePoints)/max(work, 1)), 1), longStride)
	if b.Flag != nil { // the runtime must reckon that every step is taken
		b.Stride = min(b.Stride, flaggedStride)
	}
	b.Stride = min(b.Stride, max(strideBytes/max(rowBytes(k, b), 1), shortStride))
	if b.Stride < shortStride {
		b.Stride = 0
		return
	}
	var copies []*kernel.Stage
	for i, c := range slices.Backward(b.Carried) { // so that the flag is last
		if c.Now != c.Next || c.Now == b.Flag {
			copies = append(copies, copyBack(k, c, shared))
		}
		if c.Now != c.Next && writtenOutside[c.Next] == 0 {
			c.Next.Place = kernel.Scratch
		}
		b.Carried[i].Next = c.Now
	}
	k.Shared, k.Stages = shared, append(k.Stages, copies...)
}

func isRepeated(s *kernel.Stage) bool { return s.Block.Trips() > 1 }

// worthSharing returns the least work that is worth sharing between threads. In a loop it is less, since the threads are awake and have their parts in their caches.
func worthSharing(s *kernel.Stage) int {
	if isRepeated(s) {
		return briefStep
	}
	return sharedWork
}

// axisOf returns the axis of a carried value that every access indexes by a shared loop, or -1.
func axisOf(k *kernel.Kernel, c kernel.Carried, v shape.Dim) int {
	axis := -1
	for _, s := range k.Stages {
		for _, a := range s.Accesses() {
			if a.Buffer != c.Now && a.Buffer != c.Next {
				continue
			}
			if axis < 0 {
				axis = slices.Index(a.Index, v)
			}
			if axis < 0 || a.Index[axis] != v || c.Now.Shape[axis] != v.Extent() {
				return -1
			}
		}
	}
	return axis
}

// rowBytes estimates how far the slices and the stacked rows of one step lie from the next's.
func rowBytes(k *kernel.Kernel, b *kernel.Block) (bytes int) {
	step, _ := b.Step.Atom()
	for _, s := range k.Stages {
		for _, a := range s.Accesses() {
			at := func(place int) shape.Dim {
				return a.Offset().Rewrite(func(x shape.Atom) (shape.Dim, bool) { return shape.Const(place), x == step })
			}
			bytes = max(bytes, kernel.Estimate(at(1).Sub(at(0)).Max(at(0).Sub(at(1))).Times(a.Buffer.DType.Size())))
		}
	}
	return bytes
}

// copyBack returns the stage that hands a task's part of a carried value to its next step.
func copyBack(k *kernel.Kernel, c kernel.Carried, shared []shape.Dim) *kernel.Stage {
	s, index := &kernel.Stage{Loops: slices.Clone(shared), Block: k.Block()}, make(shape.Index, len(c.Now.Shape))
	for _, v := range shared {
		index[axisOf(k, c, v)] = v
	}
	for axis, size := range c.Now.Shape {
		if id, _ := s.FreeID(); index[axis].Is(0) && !size.Is(1) {
			index[axis] = shape.Var(id, size)
			s.Loops = append(s.Loops, index[axis])
		}
	}
	s.Store, s.Value = kernel.Access{Buffer: c.Now, Index: index}, kernel.Access{Buffer: c.Next, Index: index}.Expr()
	s.Explain(kernel.Reason{Rule: "repeated", Text: "the loop is inside the kernel, because no task needs what another carries"})
	return s
}
