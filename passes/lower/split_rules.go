package lower

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A fold is a stage that reduces or scans. Its rules work on formulas, so each serves constant and symbolic sizes alike.
type fold struct {
	*kernel.Stage
	loops          []shape.Dim // over the terms
	terms, results shape.Dim
	work           int // for each term
}

type splitRule struct {
	name   string
	when   func(fold) shape.Dim
	length func(fold) shape.Dim
	reason string
}

// reductionRules decide whether a reduction is split. The first that holds is followed.
var reductionRules = []splitRule{
	{"cache blocks", fold.outgrowsCache, terms(cacheBlock), "its operands outgrow the cache and are read many times"},
	{"wide rows", fold.streamsColumns, fold.blockOfWork, "it runs down the columns of long rows"},
	{"early exit", fold.stopsEarly, terms(boolBlock), "each block can stop once a term decides it"},
	{"few results", fold.hasFewResults, fold.blockOfWork, "its results are too few to share out"},
	{"long chain", fold.isLongChain, terms(longBlock), "one task would run too long"},
}

// scanRules do the same for a scan.
var scanRules = []splitRule{
	{"few scans", fold.hasFewLanes, terms(scanBlock), "there are too few scans to fill a vector"},
}

// splitsOf returns the splits of a stage that may pay at some size, in the order of the rules.
func splitsOf(s *kernel.Stage) (splits []split) {
	if place, ok := accumulatedPlace(s); ok {
		return scatterSplits(s, place)
	}
	f, rules := fold{Stage: s, loops: s.Over, results: size(s.Loops)}, reductionRules
	if s.Value.Kind == kernel.Scan {
		f.loops, rules = s.Serial, scanRules
	}
	f.terms = size(f.loops)
	if _, free := s.FreeID(); !free || s.Collects() || s.IsSegmented() || s.Winograd.Outputs > 0 || isNever(atLeast(f.terms, shortBlock)) {
		return nil
	}
	if len(s.Over) > 0 {
		f.work = max(s.Reduction().Work(), 1)
	}
	for _, rule := range rules {
		when := rule.when(f)
		if isNever(when) {
			continue
		}
		length := rule.length(f)
		why := kernel.Reason{Rule: rule.name, Text: "split into blocks of about {0} terms, because " + rule.reason, Figures: [3]float32{float32(estimate(length))}}
		if _, static := length.Int(); !static {
			why.Text = "split into blocks whose length the sizes give, because " + rule.reason
		}
		for _, c := range f.cuts(length) {
			if c.when, c.why = allOf(when, c.when), []kernel.Reason{why}; !isNever(c.when) {
				splits = append(splits, c)
			}
		}
	}
	return splits
}

func terms(n int) func(fold) shape.Dim { return func(fold) shape.Dim { return shape.Const(n) } }

// blockOfWork gives a block about as much work as is worth sharing out.
func (f fold) blockOfWork() shape.Dim {
	if row := size(f.loops[1:]); !f.sumsRows() && isRepeated(f.Stage) { // a block that is one row can be summed by the task that made it
		if n, _ := row.Int(); n >= rowBlock && n <= longBlock {
			return row
		}
		return shape.Const(stepBlock)
	}
	if !f.sumsRows() {
		return shape.Const(min(max(sharedWork/f.work/rowBlock*rowBlock, shortBlock), longBlock))
	}
	results := f.results
	if !slices.ContainsFunc(f.Over, isSymbolic) { // then the blocks' loops stay constant too
		results = size(staticLoops(f.Loops))
	}
	groups := shape.Const(sharedWork / f.work / rowBlock).Div(results.Max(shape.Const(1)))
	return groups.Max(shape.Const(1)).Min(shape.Const(longBlock / rowBlock)).Times(rowBlock)
}

// cuts returns the ways to leave about so many terms in a block, if there are terms for two.
// Where the loops have symbolic extents, the outer one may turn out short, so the next is tried first.
func (f fold) cuts(terms shape.Dim) (splits []split) {
	at := 0
	for at < len(f.loops)-1 && kernel.Trips(staticLoops(f.loops[at+1:])...) > estimate(terms) {
		at++
	}
	cut := func(at, first int) split {
		one := shape.Const(1)
		length := terms.Div(size(f.loops[at+1:]).Max(one)).Max(one)
		return split{at: at, length: length, when: allOf(size(f.loops[first:]).Sub(terms.Times(2)), size(f.loops[first:at+1]).Sub(length.Times(2)))}
	}
	if slices.ContainsFunc(f.loops[at+1:], isSymbolic) {
		splits = append(splits, cut(at+1, at+1))
	}
	return append(splits, cut(at, 0))
}

// outgrowsCache holds if every operand is read many times, is too large for the cache, and is no smaller than the partial results would be.
func (f fold) outgrowsCache() shape.Dim {
	loads := termLoads(f.Stage)
	if len(loads) < 2 {
		return never
	}
	when := atLeast(f.terms, 2*cacheBlock)
	partials := f.results.Mul(f.terms.Div(shape.Const(cacheBlock))).Times(f.Reduction().DType.Size())
	for _, load := range loads {
		bytes, reads := load.Buffer.Bytes(), size(kernel.Among(f.Loops, ^load.Index.Vars()))
		when = allOf(when, atLeast(reads, 2), atLeast(bytes, cachedBytes), bytes.Sub(partials))
	}
	return when
}

// streamsColumns holds if the reduction runs down the columns of a large and wide
// operand, and uses each element only a few times. Short blocks then read it in whole rows.
func (f fold) streamsColumns() shape.Dim {
	when := never
	for _, load := range termLoads(f.Stage) {
		if b := load.Buffer; len(f.Over) == 1 && b.Order != nil && !b.IsFixed() {
			stride, _ := load.Offset().Stride(f.Over[0])
			when = anyOf(when, allOf(atLeast(stride.Times(b.DType.Size()), wideRow), atLeast(b.Bytes(), 4*cachedBytes),
				b.Shape.Size().Times(fewUses).Sub(size(f.Vars()))))
		}
	}
	return allOf(when, atLeast(f.terms, shortBlock))
}

func (f fold) stopsEarly() shape.Dim {
	return allOf(holds(f.Reduction().DType == graph.Bool), anyOf(f.isLongChain(), atMost(f.results, fewColumns)))
}

func (f fold) hasFewResults() shape.Dim {
	few := anyOf(atMost(f.results, fewResults-1), allOf(atMost(f.results, fewColumns), anyOf(holds(f.sumsRows()), atLeast(f.terms, longChain))))
	return allOf(few, atLeast(f.terms, 4*shortBlock), atLeast(f.terms.Mul(f.results), worthSharing(f.Stage)/f.work))
}

// isLongChain never holds of a symbolic length, which with many results would only add a variant. Its loop can be stopped anyway.
func (f fold) isLongChain() shape.Dim {
	terms, _ := f.terms.Int()
	return holds(terms >= longChain && !slices.ContainsFunc(f.Over, isSymbolic))
}

// hasFewLanes never holds of a product of floats, since a block's own could overflow where the running one does not.
// Nor does it of a piece that peel cut: the blocks' ends are read back, and a buffer is read only once it is whole.
func (f fold) hasFewLanes() shape.Dim {
	return allOf(holds(size(f.Vars()) == f.Store.Buffer.Shape.Size()), holds(f.Value.Op != graph.Mul || !f.Value.DType.IsFloat()), atMost(f.results, fewScans), atLeast(f.terms, longScan))
}

// sumsRows reports whether the reduction runs over an operand's outermost axis, and may have its results innermost.
func (f fold) sumsRows() bool {
	over := shape.Index(f.Over).Vars()
	return slices.ContainsFunc(termLoads(f.Stage), func(load *kernel.Expr) bool {
		index := slices.DeleteFunc(slices.Clone(load.Index), func(i shape.Dim) bool { return i.Vars() == 0 })
		last := index[len(index)-1].Vars()
		return !load.Buffer.IsFixed() && load.Index.Vars()&^over != 0 && index[0].Vars()&over != 0 && (load.Buffer.Order == nil || last&^over != 0)
	})
}
