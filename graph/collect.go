package graph

import (
	"fmt"
	"slices"

	"github.com/weft-tensor/weft/shape"
)

const (
	// MostRanked is the most entries that a list of a Rank has. Inserting one takes time in proportion to them.
	MostRanked = 1024
	// mostRankedInMemory is the most for an operand that is stored anyway, so that a Rank would save no memory.
	mostRankedInMemory = 128
	// RankedRun divides the number of slots that a Rank's fields have after the spare one.
	RankedRun = 16
)

func (r *rule) rank(x shape.Shape) (shape.Shape, error) {
	if r.Axis != len(x)-1 || r.Step < 1 || r.Step > MostRanked || r.Index < 2 || r.Index > 3 || r.Node.Args[0].DType.Size() < 4 {
		return nil, fmt.Errorf("cannot rank %d elements along axis %d of %v in %d fields", r.Step, r.Axis, x, r.Index)
	}
	slots := 1 + (r.Step+RankedRun-1)/RankedRun*RankedRun
	return slices.Concat(x[:r.Axis], shape.Shape{r.Count}, shape.Of(r.Index, slots)), nil
}

func (r *rule) compress(x shape.Shape, mask, starts *Node) (shape.Shape, error) {
	if len(x) != 1 || mask.DType != Bool || len(mask.Shape) != 1 || !r.Equal(x[0], mask.Shape[0]) {
		return nil, fmt.Errorf("%v%v is not a mask for the vector %v", mask.DType, mask.Shape, x)
	}
	if !starts.DType.IsInteger() || len(starts.Shape) != 1 || r.Step < 2 || !r.Equal(starts.Shape[0], x[0].CeilDiv(shape.Const(r.Step))) {
		return nil, fmt.Errorf("%v%v is not an integer for each block of %d in %v", starts.DType, starts.Shape, r.Step, x)
	}
	return shape.Shape{r.Count}, nil
}

// RankLimit returns the largest k for which the top k of n should be found with a Rank, and not by sorting.
func (n *Node) RankLimit() int {
	for n.Op.IsView() {
		n = n.Args[0]
	}
	if n.Op == Input || n.Op == Const || n.Op == Read {
		return mostRankedInMemory
	}
	return MostRanked
}
