package lower

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// A candidate is a node that may be stored, or else fused: computed for each of its demands.
type candidate struct {
	*graph.Node
	facts
	fuser   *fuser
	demands []demand

	reuse   float64 // how often each element is wanted
	reads   float64 // the bytes that its formula reads, over its own
	crowded bool    // another copy of its formula would make too much code
	hoists  bool    // it is constant, and a run wants it
}

// A storeRule's text may give the reuse as {0}, the work as {1} and the reads as {2}. One without a text is too plain to record.
type storeRule struct {
	name    string
	stores  bool
	applies func(*candidate) bool
	text    string
}

const stored, fused = true, false

// storeRules decide whether a node is stored. The first that applies is followed.
var storeRules = []storeRule{
	{"network", fused, (*candidate).isReadByRank, "a short sort is a network of minima and maxima, for only the places that are read"},
	{"rank", stored, (*candidate).isRankBestAlone, "stored, because it is one place of a short sort, whose network is best computed by itself"},
	{layersRule, fused, func(c *candidate) bool { return c.layers != sharesNothing && c.takesCases() }, "the layers of a stack are computed together, because they have values in common"},
	{"layers", stored, func(c *candidate) bool { return c.layers == sharesWork }, "stored, because the layers of a stack share their work"},
	{"contiguous", stored, func(c *candidate) bool { return c.Op == graph.Contiguous }, "stored, because Contiguous asks for it"},
	{"own loops", stored, func(c *candidate) bool { return needsStages(c.Node) }, "stored, because its op needs loops of its own"},
	{"merged axes", stored, (*candidate).mergesAxes, "stored, because strides cannot express its reshape, and its own layout can stay open"},
	{"view", fused, func(c *candidate) bool { return c.Op.IsView() && !c.hasParts() }, ""},
	{"crowded", stored, func(c *candidate) bool { return c.crowded }, "stored, because its readers would grow too large"},

	{"parts once", fused, func(c *candidate) bool { return c.hasParts() && c.reuse <= harmlessReuse }, ""},
	{"skipped pad", fused, (*candidate).isSkipped, "a pad is fused, because the window can skip its terms"},
	{"parts", stored, (*candidate).hasParts, "stored, because each element of a pad or a concat is read {0} times"},

	{"constant reduction", stored, func(c *candidate) bool { return c.Op == graph.Reduce && c.hoists }, "stored by setup, because it is constant"},
	{"shared reduction", stored, func(c *candidate) bool { return c.Op == graph.Reduce && len(c.demands) > 1 }, "stored, because it is a reduction that several places read"},
	{"epilogue", fused, func(c *candidate) bool {
		return c.Op == graph.Reduce && c.demands[0].takesReduce(c.Node) && c.staysInBlock()
	}, "a reduction is fused, because its only reader has the same loops"},
	{"reduction", stored, func(c *candidate) bool { return c.Op == graph.Reduce }, "stored, because it is a reduction that its reader's loops cannot hold"},

	{"columns", stored, (*candidate).hasColumnsGathered, "stored with its rows innermost, because a gather picks the same columns from each"},
	{"gathered matrices", fused, (*candidate).gathersMatrices, "a gather is fused, because each index picks a whole matrix, which a product can read where it lies"},
	{"reread gather", stored, func(c *candidate) bool { return c.Op == graph.Gather && c.reuse > harmlessReuse }, "stored, because each gathered element is read {0} times"},
	{"many gathers", stored, func(c *candidate) bool { return c.Op == graph.Gather && !havePicks(c.demands) }, "stored, because its reader gathers too much already"},
	{"gather", fused, func(c *candidate) bool { return c.Op == graph.Gather }, ""},

	{"packed weights", fused, (*candidate).unpacks, "weights stay packed, because unpacking one takes only {1} instructions"},
	{"constant", stored, func(c *candidate) bool { return c.hoists && c.reads >= smaller }, "stored by setup, because it is constant and no larger than what it reads"},
	{maskRule, fused, func(c *candidate) bool { return c.epilogue && len(c.demands) > 1 && c.masksOperand() }, "a mask is fused, so that a reduction that must be stored can skip what it rules out"},
	{"once", fused, func(c *candidate) bool { return c.reuse <= harmlessReuse }, ""},
	{"one number", fused, (*candidate).isCheapNumber, ""},
	{maskRule, fused, (*candidate).masksOperand, "a mask is fused, so that the loops can skip what it rules out"},
	{"stencil", fused, (*candidate).isCheapStencil, "a formula is computed at {0} neighbouring places, because it is cheap or a tile's rows share it"},
	{"widened", fused, (*candidate).widensForGather, "a cast is fused, so that a gather reads the narrower values"},
	{"costly", stored, func(c *candidate) bool { return c.work > cheapWork }, "stored, because each element is read {0} times and costs {1} instructions"},
	{"after a reduction", stored, func(c *candidate) bool { return c.epilogue }, "stored, because each element is read {0} times and a reduction must be stored anyway"},
	{"under a window", stored, (*candidate).isSlidOver, "stored, because a window reads each element {0} times"},
	{"expands", fused, func(c *candidate) bool { return c.reads < smaller }, "a formula is computed {0} times, because it is cheap and larger than what it reads"},
	{"reread", stored, func(c *candidate) bool { return c.reuse > fewRepeats }, "stored, because each element is read {0} times"},
	{"shrinks", stored, func(c *candidate) bool { return c.reads > larger }, "stored, because it is read {0} times and its formula reads {2} times its size"},
	{"cheap", fused, func(*candidate) bool { return true }, "a formula is computed {0} times, because it takes only {1} instructions"},
}

// The rules that fusion acts on by name.
const maskRule, layersRule = "mask", "layers once"

// The reasons for storing a value that no rule decides on: a reader, the runtime or a later pass needs it in memory.
var (
	asIndices      = kernel.Reason{Rule: "indices", Text: "stored, because a gather or a scatter reads it as indices"}
	asRowMajor     = kernel.Reason{Rule: "row-major", Text: "stored row-major, because a sort or a reshape needs it so"}
	underMask      = kernel.Reason{Rule: "under a mask", Text: "stored in place of its mask, which its readers then see"}
	beforeEdge     = kernel.Reason{Rule: "peeled terms", Text: "stored, because it reduces some of the terms: one part of a concat, which then needs no mask, or the taps that Winograd's tiles leave"}
	carriedOver    = kernel.Reason{Rule: "carried", Text: "stored, because a loop carries it"}
	beforeScatter  = kernel.Reason{Rule: "updates", Text: "stored, so that a scatter may overwrite what it is computed from"}
	unchangedPart  = kernel.Reason{Rule: "unchanged part", Text: "stored once, because no step of the loop changes this part"}
	transposedCopy = kernel.Reason{Rule: "columns", Text: "copied with its rows innermost, because a gather picks the same columns from each"}
	spreadTable    = kernel.Reason{Rule: "channels", Text: "repeated for each channel, so that pixels and channels are one loop"}
	forCheck       = kernel.Reason{Rule: "range check", Text: "stored, because the run reads it to find an index that is out of range"}
	asSize         = kernel.Reason{Rule: "size", Text: "stored, because the run reads it as a size"}
	asCondition    = kernel.Reason{Rule: "condition", Text: "stored, because the run reads it to choose a side"}
	tillCommit     = kernel.Reason{Rule: "not in place", Text: "stored, because the state that it replaces is still to be read"}
	forTransforms  = kernel.Reason{Rule: "channels last", Text: "stored with its channels innermost, as Winograd's transforms need them"}
)

// decide gives n a buffer if the rules say to store it, and returns the rule's name.
func (f *fuser) decide(n *graph.Node, demands []demand) string {
	c := candidate{Node: n, facts: f.of(n).facts, fuser: f, demands: demands, crowded: isCrowded(demands)}
	for _, d := range demands {
		c.reuse += d.times * max(d.stage.Block.Trips()/f.block.Trips(), 1)
		c.hoists = c.hoists || c.prepared && d.stage.phase != setup
	}
	c.reuse, c.reads = c.reuse/max(node.Elements(n), 1), c.bytes/max(node.Bytes(n), 1)
	rule := storeRules[slices.IndexFunc(storeRules, func(r storeRule) bool { return r.applies(&c) })]
	why := kernel.Reason{Rule: rule.name, Text: rule.text, Figures: [3]float32{float32(c.reuse), float32(c.work), float32(c.reads)}}
	if rule.stores {
		f.store(n, why)
		return rule.name
	}
	for _, d := range demands {
		d.stage.Explain(why)
	}
	if rule.name == maskRule {
		f.store(n.Args[1], underMask)
		f.of(n.Args[1]).masked = n.Args[0]
	}
	return rule.name
}

// mergesAxes reports whether c is a reshape that would need a row-major copy of its operand, which could be written straight into c instead.
func (c *candidate) mergesAxes() bool {
	if c.Op != graph.Reshape {
		return false
	}
	x := c.fuser.of(c.Args[0])
	return x.uses == 1 && x.buffer == nil && slices.ContainsFunc(c.demands, func(d demand) bool { return c.fuser.needsFlat(c.Node, d) }) && !divides(mergedIndex(c.Node))
}

// staysInBlock reports whether c's first reader is in no loop that c is not in. A loop's steps would each reduce only a slice.
func (c *candidate) staysInBlock() bool {
	in := c.demands[0].stage.Block
	return in == nil || in == c.fuser.block
}

func (c *candidate) widensForGather() bool {
	return c.Op == graph.Cast && c.Args[0].DType.Size() < c.DType.Size() &&
		!slices.ContainsFunc(c.demands, func(d demand) bool { return d.index.Vars()&kernel.PickVars == 0 })
}

// gathersMatrices reports whether c picks large blocks of two axes or more, such as the pages of a cache, for one reduction.
func (c *candidate) gathersMatrices() bool {
	if c.Op != graph.Gather || c.hoists || len(c.demands) > 1 || len(c.demands[0].stage.Over) == 0 || !havePicks(c.demands) {
		return false
	}
	indices, axes, elements := c.Args[1].Shape, 0, 1
	for i := len(c.Shape) - 1; i > c.Attrs.Axis && indices[i].Is(1); i-- {
		if size, static := c.Shape[i].Int(); static && size > 1 {
			axes, elements = axes+1, elements*size
		}
	}
	return axes > 1 && elements >= gatheredBlock
}

func (c *candidate) hasParts() bool { return c.Op == graph.Pad || c.Op == graph.Concat }

func (c *candidate) isSkipped() bool {
	return !slices.ContainsFunc(c.demands, func(d demand) bool { return !d.skips(c.Node) })
}

func (c *candidate) unpacks() bool {
	return c.hoists && c.fields && c.work <= unpackingWork && (c.reads < smaller || c.DType.IsInteger())
}

// isCheapNumber leaves out 64-bit operands, which would halve the reader's lanes.
func (c *candidate) isCheapNumber() bool {
	return node.Elements(c.Node) == 1 && c.work <= cheapWork && c.Args[0].DType.Size() < 8
}

// masksOperand reports whether c selects between a tensor and a number by a condition on indices, and the tensor can be stored instead.
func (c *candidate) masksOperand() bool {
	if c.Op != graph.Select {
		return false
	}
	mask, x := c.fuser.of(c.Args[0]), c.Args[1]
	_, hasNumber := node.Uniform(c.Args[2])
	own := c.fuser.of(x)
	return hasNumber && mask.isIndexFormula() && own.uses <= 1 && node.SameShape(x, c.Node) && !x.Op.IsSource() && (!x.Op.IsView() || own.epilogue)
}

// isSlidOver reports whether a window would repeat a formula too often, as it would a mixture of a few channels.
func (c *candidate) isSlidOver() bool {
	return c.reuse > manyRepeats && c.work > trivialWork && !c.constant && (c.reads >= smaller || c.reads < farSmaller) &&
		slices.ContainsFunc(c.demands, demand.slides)
}

func (d demand) slides() bool { return slides(&d.stage.Stage, d.index) }

// skips reports whether d's stage slides a short window over the narrow pad n,
// and may leave out the terms that fall in it. That beats storing the pad.
func (d demand) skips(n *graph.Node) bool {
	if n.Op != graph.Pad || d.termOf == nil {
		return false
	}
	a, at := n.Attrs, d.index[n.Attrs.Axis]
	fill, _ := node.Uniform(n.Args[1])
	widths, static := shape.Shape{a.Before, a.After}.Ints()
	window := kernel.Among(d.stage.Over, at.Vars())
	return static && !d.walksChannels(a.Axis) && max(widths[0], widths[1]) <= kernel.ShortLoop/2 && fill == d.termOf.Attrs.Combine.Identity(n.DType) &&
		len(window) == 1 && kernel.Trips(window...) <= kernel.ShortLoop && !divides(shape.Index{at})
}

// walksChannels reports whether only a pixel's channels follow an axis, each with a result of its own. A condition on the axis would keep their loops from merging.
func (d demand) walksChannels(axis int) bool {
	after := d.index[axis+1:].Vars()
	loops := kernel.Among(d.stage.Loops, after)
	return len(loops) == 1 && after == loops[0].Vars() && kernel.Trips(loops...) <= mostPlanes
}

// takesReduce reports whether d's stage can compute the reduction n in its own
// loops: once for each element, with vectors as long as n's own would be, and with no masks on its operands.
func (d demand) takesReduce(n *graph.Node) bool {
	s := d.stage
	if s.reduces || d.masked || s.widest == 8 && n.DType.Size() < 8 || len(s.Loops)+len(n.Attrs.Axes) > shape.MaxRank {
		return false
	}
	return d.index.Vars() == shape.Index(s.Loops).Vars() && d.times <= node.Elements(n) && !divides(d.index)
}

func havePicks(demands []demand) bool {
	return !slices.ContainsFunc(demands, func(d demand) bool {
		return len(d.stage.Picks)+len(demands) > kernel.FirstFree-kernel.FirstPick
	})
}
