package runtime

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/memory"
	"github.com/weft-tensor/weft/runtime/internal/arena"
	"github.com/weft-tensor/weft/runtime/internal/tuned"
	"github.com/weft-tensor/weft/shape"
)

// sizeOutputs checks the shapes of the given outputs of a section, and returns the bytes of its others.
func (c *Call) sizeOutputs(s *section) (owned int, err error) {
	for _, i := range s.outputs {
		switch out, arg := &c.program.outputs[i], &c.outputs[i]; {
		case !arg.given:
			owned = arena.Add(owned, c.cells[out.bytes])
		case out.late:
			if c.cells[out.bytes] > len(arg.Bytes()) {
				return 0, mistake("output %q is %v%v in this run, and the %v%v given for it is too small%s",
					out.Name, out.DType, shape.Of(c.outputShape(i, nil)...), arg.DType(), shape.Of(arg.Shape()...), c.solution.explain(out.Shape...))
			}
		case !slices.EqualFunc(out.sizes, arg.Shape(), func(want cell, size int) bool { return c.cells[want] == size }):
			return 0, out.mismatch(arg.Array, c.solution.explain(out.Shape...))
		}
	}
	if limit := memory.Ceiling(); owned > limit { // the system might grant it, and then kill the process as Go cleared it
		err = &LimitError{What: "a run", Need: owned, Limit: limit}
	}
	return owned, err
}

func (c *Call) allocateOutputs(ctx context.Context, s *section) error {
	for _, i := range s.outputs {
		if arg, size := &c.outputs[i], c.cells[c.program.outputs[i].bytes]; !arg.given {
			if cap(arg.owned) < size || arg.owned == nil { // an empty output is not nil, which JSON would tell apart
				bytes, err := newOutput(ctx, max(size, arena.Add(cap(arg.owned), cap(arg.owned)/2)))
				if err != nil {
					return c.program.limitError("a run", size, err)
				}
				arg.owned = bytes
			}
			arg.owned = arg.owned[:size]
		}
	}
	c.sized = true
	return nil
}

// newOutput returns n bytes of Go's heap, but does not wait past the end of ctx while Go clears many.
func newOutput(ctx context.Context, n int) ([]byte, error) {
	if n < tuned.SlowToClear || ctx.Done() == nil {
		return memory.OnHeap(n)
	}
	var result struct {
		bytes []byte
		err   error
	}
	made := make(chan struct{})
	go func() {
		defer close(made)
		result.bytes, result.err = memory.OnHeap(n)
	}()
	select {
	case <-made:
		return result.bytes, result.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Call) outputShape(i int, sizes []int) []int {
	for _, size := range c.program.outputs[i].sizes {
		sizes = append(sizes, c.cells[size])
	}
	return sizes
}

func (c *Call) output(i int) graph.Array {
	out, arg := &c.program.outputs[i], &c.outputs[i]
	if arg.given && !out.late {
		return arg.Array
	}
	var room [8]int
	return graph.FromBytes(out.DType, arg.span()[:c.cells[out.bytes]], c.outputShape(i, room[:0])...)
}
