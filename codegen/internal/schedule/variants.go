package schedule

import (
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// No one schedule serves every size: an operand that is packed for a thousand rows is packed in vain
// for one. So a kernel with symbolic loops may have variants. Each is the kernel scheduled
// for other estimates of its symbols, and a run takes the first whose limit its sizes keep to.

// A variant is a kernel's schedule for the sizes at which one of them is at most a limit.
type variant struct {
	size     shape.Dim
	limit    int
	expected expectations
	without  shape.Dim // a loop that then has one iteration, and is left out
}

// A variantRule returns false if the kernel would gain nothing by it.
type variantRule func(*outline) (variant, bool)

// variantRules are tried in order.
var variantRules = []variantRule{oneRow, oneLookup, smallOperand, fewRows, shortRows}

// An outline is what the rules need to know of a kernel.
type outline struct {
	*family
	kernel *kernel.Kernel
	lead   *kernel.Stage

	rows    shape.Dim // a symbolic shared loop whose iterations all read one operand, if there is one
	operand shape.Dim // the bytes that they read of it
	row     shape.Dim // the symbolic loop along which the lead's main operand is consecutive, if there is one
}

// oneRow serves a batch of one, or the next token. A cache of keys would be packed whole for it. And a
// model so small that it stays in the nearest cache waits for its additions, which wider tiles overlap.
func oneRow(o *outline) (variant, bool) {
	if o.rows.Vars() == 0 {
		return variant{}, false
	}
	least, _ := o.rows.Extent().Range()
	return variant{size: o.rows.Extent(), limit: 1, without: o.rows, expected: o.long().with(o.rows, 1)}, least <= 1
}

// oneLookup serves a single query of many tables, as one example for an ensemble of trees is. Vectors then run across the tables.
func oneLookup(o *outline) (variant, bool) {
	symbolic := slices.DeleteFunc(slices.Clone(o.kernel.Shared), func(v shape.Dim) bool { return tile.IsStatic(v.Extent()) })
	if o.rows.Vars() != 0 || len(symbolic) != 1 {
		return variant{}, false
	}
	v := symbolic[0]
	across := slices.ContainsFunc(o.kernel.Stages, func(s *kernel.Stage) bool {
		return slices.ContainsFunc(tile.Refs(s)[1:], func(r tile.Ref) bool {
			tables := kernel.Among(s.Vars(), r.Indexed&r.Offset.Vars()&^v.Vars())
			return r.Indexed&v.Vars() != 0 && kernel.Trips(tables...) >= float64(o.machine.Lanes)
		})
	})
	return variant{size: v.Extent(), limit: 1, without: v, expected: expectations{}.with(v, 1)}, across
}

// smallOperand serves products whose shared operand stays in the nearest cache as it is.
func smallOperand(o *outline) (variant, bool) {
	if o.rows.Vars() == 0 || tile.IsStatic(o.operand) {
		return variant{}, false
	}
	v := variant{size: o.operand, limit: o.machine.Core.L1, expected: expectations{}}
	if o.rowsAreFree() {
		v.expected = v.expected.atLeast(o.rows, cost.LongLoop)
	}
	return v, true
}

// rowsAreFree reports whether the rows may be many although the operand is small. In self-attention they cannot.
func (o *outline) rowsAreFree() bool {
	return !slices.ContainsFunc(shape.Symbols(o.rows.Extent()), func(a shape.Atom) bool { return slices.Contains(shape.Symbols(o.operand), a) })
}

// fewRows serves those that read a large operand too seldom to repay packing it.
func fewRows(o *outline) (variant, bool) {
	if o.rows.Vars() == 0 {
		return variant{}, false
	}
	rows := shape.Symbols(o.rows.Extent())
	independent := slices.ContainsFunc(shape.Symbols(o.operand), func(a shape.Atom) bool { return !slices.Contains(rows, a) })
	expected := cost.FewRows
	if o.rowsAreFree() { // vectors along so few would serve a single row badly
		expected /= 4
	}
	return variant{size: o.rows.Extent(), limit: cost.FewRows, expected: o.long().with(o.rows, expected)}, independent || o.lead.Partial
}

// shortRows serves reductions whose rows fill only a vector or two. A sum of such rows with no other loop has no better tile.
func shortRows(o *outline) (variant, bool) {
	reduces := slices.ContainsFunc(o.kernel.Stages, func(s *kernel.Stage) bool { return len(s.Over) > 0 })
	if o.rows.Vars() != 0 || o.row.Vars() == 0 || !reduces || len(o.lead.Vars()) == 2 && len(o.kernel.Stages) == 1 && o.lead.Over[0] != o.row {
		return variant{}, false
	}
	expected := cost.ShortRow
	if o.lead.Partial { // so that a tile takes several blocks, and has chains enough for the shortest row
		expected /= 2
	}
	return variant{size: o.row.Extent(), limit: cost.ShortRow, expected: o.long().with(o.row, expected)}, true
}

// addVariants schedules a kernel for all sizes. The last variant is made first, and so settles the layouts.
func (f *family) addVariants(k *kernel.Kernel, phase Phase) {
	packing := cost.Packing{Changing: true, Constants: phase != Setup, Steady: f.steady}
	o, ok := f.outline(k)
	if !ok {
		f.add(job{kernel: k, phase: phase, packing: packing})
		return
	}
	var variants []variant
	var when [][]shape.Condition
	rest, rules := slices.Clip(k.When), variantRules
	if o.lead.Partial { // it is the plan's variant for long sums already
		rules = []variantRule{fewRows, shortRows}
		if sums := o.lead.Store.Buffer; sums.Order == nil { // no other layout would suit both few rows and many
			sums.Order = sums.Axes()
		}
	}
	for _, rule := range rules {
		if v, ok := rule(o); ok && v.isPossible(rest) {
			variants, when = append(variants, v), append(when, append(rest, v.condition()))
			rest = slices.Clip(append(rest, shape.Condition{A: shape.Const(v.limit + 1), B: v.size, AtMost: true}))
		}
	}
	variants, when = append(variants, variant{expected: o.long()}), append(when, rest)
	for i, v := range slices.Backward(variants) {
		f.addVariant(job{kernel: k, phase: phase, packing: packing}, v, when[i])
	}
}

func (v variant) condition() shape.Condition {
	return shape.Condition{A: v.size, B: shape.Const(v.limit), AtMost: v.without.Vars() == 0}
}

// isPossible reports whether sizes that meet some conditions might fall on either side of the variant's limit.
func (v variant) isPossible(conditions []shape.Condition) bool {
	least, most := v.size.Range()
	for _, c := range conditions {
		if low, ok := c.A.Int(); ok && kernel.Unexpecting(c.B) == kernel.Unexpecting(v.size) {
			least = max(least, low)
		} else if high, ok := c.B.Int(); ok && kernel.Unexpecting(c.A) == kernel.Unexpecting(v.size) {
			most = min(most, high)
		}
	}
	return least <= v.limit && v.limit < most
}

// outline describes a kernel, and reports whether it may have variants. One that sums over
// weights has none, unless the whole model is tiny, since each would keep them packed in its own way.
// Nor has the short last block of a split reduction.
func (f *family) outline(k *kernel.Kernel) (*outline, bool) {
	o, symbolic := &outline{family: f, kernel: k, lead: heaviest(k.Stages)}, false
	for _, s := range k.Stages {
		symbolic = symbolic || !tile.IsStatic(kernel.Extents(s.Vars()).Size())
	}
	if !symbolic || o.lead.IsSegmented() || len(o.lead.Limits) > 0 || o.lead.Sort != nil || o.lead.Winograd.Outputs > 0 || o.lead.Partial && o.lead.Store.Index[0].Vars() == 0 {
		return nil, false
	}
	for _, s := range k.Stages {
		for _, r := range tile.Refs(s)[1:] {
			if !r.Moves(s.Over...) || r.Entries > 0 { // a table is never packed
				continue
			}
			if r.Buffer.IsFixed() && (!f.tiny || r.Buffer.DType != graph.Float32 || !isBrief(k)) {
				return nil, false
			}
			o.noteReuse(s, &r)
		}
	}
	if main := mainOperand(o.lead.Loads()); main != nil {
		for _, v := range o.lead.Vars() {
			if !tile.IsStatic(v.Extent()) && main.IsConsecutive(v) {
				o.row = v
			}
		}
	}
	return o, true
}

// noteReuse looks for the rows that share an operand of a reduction. A lone vector is not worth a variant.
func (o *outline) noteReuse(s *kernel.Stage, r *tile.Ref) {
	shared := o.kernel.Shared
	at := slices.IndexFunc(shared, func(v shape.Dim) bool { return !r.Moves(v) && !tile.IsStatic(v.Extent()) })
	if at < 0 || r.Buffer.Place == kernel.Scratch || o.rows.Vars() != 0 && slices.Index(shared, o.rows) <= at {
		return
	}
	everywhere := ^shape.VarSet(0) // the loops of a batch, which every operand has
	for _, other := range tile.Refs(s)[1:] {
		if other.Moves(s.Over...) {
			everywhere &= other.Reach
		}
	}
	if columns := kernel.Among(s.Loops, r.Reach&^everywhere); len(columns) > 0 {
		if !s.Partial { // a block's length says nothing of the operand
			columns = append(columns, kernel.Among(s.Over, r.Reach)...)
		}
		o.rows, o.operand = shared[at], kernel.Extents(columns).Size().Times(r.Size())
	}
}

// long expects the symbolic loops that decide a schedule to be long.
func (o *outline) long() expectations {
	e := o.agreed()
	if o.rows.Vars() != 0 {
		for _, v := range o.lead.Vars() {
			if v == o.rows || slices.ContainsFunc(shape.Symbols(v.Extent()), func(a shape.Atom) bool { return slices.Contains(shape.Symbols(o.operand), a) }) {
				e = e.atLeast(v, cost.LongLoop)
			}
		}
	} else if o.row.Vars() != 0 && !o.lead.Partial {
		e = e.atLeast(o.row, cost.LongLoop)
	}
	return e
}

// agreed expects of the buffers' symbols what the plan expects of the same ones in the lead's loops.
func (o *outline) agreed() expectations {
	e := expectations{}
	for _, inLoop := range shape.Symbols(kernel.Extents(o.lead.Vars())...) {
		for _, b := range o.standIns {
			for _, symbol := range shape.Symbols(b.Shape...) {
				if symbol.Name == inLoop.Name && kernel.Estimate(symbol.Dim()) < kernel.Estimate(inLoop.Dim()) {
					e[symbol] = kernel.Expecting(symbol, kernel.Estimate(inLoop.Dim()))
				}
			}
		}
	}
	return e
}

// isBrief reports whether one row of a kernel is over in a few microseconds.
func isBrief(k *kernel.Kernel) bool {
	trips := 0
	for _, s := range k.Stages {
		loops := slices.DeleteFunc(s.Vars(), func(v shape.Dim) bool { return len(k.Shared) > 0 && v == k.Shared[0] })
		_, most := kernel.Extents(loops).Size().Range()
		trips += min(most, cost.BriefTrips)
	}
	return trips < cost.BriefTrips
}

// addVariant schedules a copy of a job's kernel, on buffers of its own that have the variant's symbols.
func (f *family) addVariant(j job, v variant, when []shape.Condition) {
	if symbol, ok := v.size.Atom(); ok && symbol.Kind == shape.Symbol {
		v.expected = v.expected.bounded(symbol, v.limit)
	}
	own := map[*kernel.Buffer]*kernel.Buffer{}
	for _, standIn := range f.standIns {
		b := &kernel.Buffer{Place: standIn.Place, DType: standIn.DType, Shape: v.expected.inAll(standIn.Shape), Order: standIn.Order}
		own[standIn], f.aliases[b], f.rectified[b], f.steady[b] = b, standIn, f.rectified[standIn], f.steady[standIn]
	}
	k := onBuffers(j.kernel, own)
	if v.without.Vars() != 0 {
		leaveOut(k, v.without)
	}
	j.kernel = v.expected.inKernel(k)
	j.kernel.When, j.restore = when, v.expected.inverse()
	f.add(j)
	for standIn, b := range own {
		if b.Place != kernel.Scratch {
			standIn.Order = b.Order
		}
	}
}

// leaveOut removes a shared loop that has one iteration.
func leaveOut(k *kernel.Kernel, v shape.Dim) {
	k.Shared = kernel.Among(k.Shared, ^v.Vars())
	for i, s := range k.Stages {
		if b := s.Store.Buffer; b.Place == kernel.Scratch {
			b.Shape = b.Shape.With(slices.Index(s.Store.Index, v), shape.Const(1))
		}
		k.Stages[i] = s.Replace(v, shape.Const(0))
	}
	if len(k.Stages) == 1 {
		k.Shared = k.Stages[0].Loops
	}
}
