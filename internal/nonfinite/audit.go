package nonfinite

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weft-tensor/weft/graph"
)

// An Error describes the first element of a node that became NaN or infinite.
type Error struct {
	Site         graph.Site // of the user's call, or of the call whose gradient the node is part of
	Op           graph.Op
	Combine      graph.Op // if Op is Reduce, Scan, Scatter or Segments
	Shape, Index []int
	Operands     []float64 // for those four, the least and the greatest of the terms
	Result       float64
}

// Error gives the op, its operands and the index.
func (e *Error) Error() string {
	operands := strings.ReplaceAll(strings.Trim(fmt.Sprintf("%.7g", e.Operands), "[]"), " ", ", ")
	what := fmt.Sprintf("%v(%s)", e.Op, operands)
	if e.Combine != 0 {
		what = fmt.Sprintf("%v.%v of terms from %.7g to %.7g", e.Op, e.Combine, e.Operands[0], e.Operands[1])
	}
	return fmt.Sprintf("%s gives %v at index %v of shape %v", what, e.Result, e.Index, e.Shape)
}

// Audit returns the first culprit of a run, as a *graph.Error that wraps an *Error.
func (all *Watch) Audit(checkedAt func(graph.Site) []int64) error {
	for _, w := range all.parts {
		for values := range slices.Chunk(checkedAt(w.site), max(int(w.probes), 1)) { // a body may have been copied
			if err := w.audit(values); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *part) audit(values []int64) error {
	read := func(p probe) int64 { return values[p] }
	for _, s := range w.suspects {
		elements := int64(1)
		for _, size := range s.shape {
			elements *= read(w.sizes[size])
		}
		if read(s.first) < elements && read(s.escapes) != 0 {
			return &graph.Error{Site: s.site, Err: w.describe(s, read)}
		}
	}
	return nil
}

func (w *part) describe(s suspect, read func(probe) int64) *Error {
	e := &Error{Site: s.site, Op: s.op, Combine: s.combine, Shape: make([]int, len(s.shape)), Index: make([]int, len(s.shape))}
	place := int(read(s.first))
	for axis, size := range slices.Backward(s.shape) {
		e.Shape[axis] = int(read(w.sizes[size]))
		e.Index[axis], place = place%e.Shape[axis], place/e.Shape[axis]
	}
	for _, p := range s.values {
		e.Operands = append(e.Operands, math.Float64frombits(uint64(read(p))))
	}
	e.Result, e.Operands = e.Operands[0], e.Operands[1:]
	return e
}
