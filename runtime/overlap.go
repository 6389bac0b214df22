package runtime

import (
	"cmp"
	"slices"
	"sort"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/memory"
)

func (a *argument) start() uintptr { return memory.Address(a.Bytes()) }
func (a *argument) end() uintptr   { return a.start() + uintptr(len(a.Bytes())) }

// findOverlaps refuses outputs that share memory, and stages each input that a kernel could overwrite.
func (c *Call) findOverlaps() error {
	sorted := c.destinations[:0]
	for i := range c.outputs {
		if c.outputs[i].Len() > 0 {
			sorted = append(sorted, i)
		}
	}
	c.destinations = sorted
	slices.SortFunc(sorted, func(i, j int) int { return cmp.Or(cmp.Compare(c.outputs[i].start(), c.outputs[j].start()), i-j) })
	ports := c.program.outputs
	for n, i := range sorted {
		out := &c.outputs[i]
		if !isNested(out.Array) && collide(out) {
			return mistake("the strides of output %q put two elements in one place", ports[i].Name)
		}
		for _, j := range sorted[n+1:] {
			other := &c.outputs[j]
			if other.start() >= out.end() {
				break
			}
			if !alternate(out, other) && collide(out, other) {
				return mistake("outputs %q and %q overlap", ports[i].Name, ports[j].Name)
			}
		}
	}
	c.stageOverwritten(slices.DeleteFunc(sorted, func(i int) bool { return c.outputs[i].staged })) // those are written last
	return nil
}

// stageOverwritten stages the inputs that meet any of the given outputs, which are sorted and apart.
func (c *Call) stageOverwritten(outputs []int) {
	for j := range c.inputs {
		if in := &c.inputs[j]; in.Len() > 0 && c.program.inputs[j].first >= 0 {
			next := sort.Search(len(outputs), func(n int) bool { return c.outputs[outputs[n]].end() > in.start() })
			in.staged = in.staged || next < len(outputs) && c.outputs[outputs[next]].start() < in.end()
		}
	}
}

func distance(a graph.Array, axis int) int { return max(a.Stride(axis), -a.Stride(axis)) }

// isNested reports whether each axis steps over all those with shorter strides,
// as in any slice or transpose. Then no two elements are in one place.
func isNested(a graph.Array) bool {
	if a.IsContiguous() {
		return true
	}
	for axis, size := range a.Shape() {
		inner := 0
		for other, count := range a.Shape() {
			if other != axis && distance(a, other) <= distance(a, axis) {
				inner += distance(a, other) * (count - 1)
			}
		}
		if size > 1 && inner >= distance(a, axis) {
			return false
		}
	}
	return true
}

// alternate reports whether two arrays, sorted by address, keep to different parts of some
// period, as the channels of an image or blocks of a matrix's columns do. Then they share no byte.
func alternate(a, b *argument) bool {
	for axis := range a.Shape() {
		if period := distance(a.Array, axis) * a.DType().Size(); period > 0 {
			if gap := int(b.start()-a.start()) % period; a.spanWithin(period) <= gap && gap+b.spanWithin(period) <= period {
				return true
			}
		}
	}
	return false
}

// spanWithin returns the bytes that an array covers along the axes that do not step by whole periods.
func (a *argument) spanWithin(period int) int {
	span := a.DType().Size()
	for axis, size := range a.Shape() {
		if step := distance(a.Array, axis) * a.DType().Size(); step%period != 0 {
			span += step * (size - 1)
		}
	}
	return span
}

// collide reports whether any byte belongs to two elements of the arrays, which
// are sorted by address. It visits every element, so it is the last resort.
func collide(arrays ...*argument) bool {
	base, end := arrays[0].start(), max(arrays[0].end(), arrays[len(arrays)-1].end())
	taken := make([]uint8, (end-base)/8+1)
	var mark func(a graph.Array, axis, at int) bool
	mark = func(a graph.Array, axis, at int) bool {
		if axis < len(a.Shape()) {
			for i := range a.Shape()[axis] {
				if mark(a, axis+1, at+i*distance(a, axis)*a.DType().Size()) {
					return true
				}
			}
			return false
		}
		for b := at; b < at+a.DType().Size(); b++ {
			if taken[b/8]&(1<<(b%8)) != 0 {
				return true
			}
			taken[b/8] |= 1 << (b % 8)
		}
		return false
	}
	return slices.ContainsFunc(arrays, func(a *argument) bool { return mark(a.Array, 0, int(a.start()-base)) })
}
