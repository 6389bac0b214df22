package lower

import (
	"context"
	"math"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A scatter with an accumulator is a reduction for each place. So blocks of its
// updates can each go into a table of their own, and the tables be combined in order.

// accumulatedPlace returns the pick by which a stage scatters, if its updates may be combined in any grouping.
// A product of floats may not: a block's own could overflow where the running one does not.
func accumulatedPlace(s *kernel.Stage) (place shape.Dim, ok bool) {
	e := s.Value
	if len(s.Serial) == 0 || len(s.Over) > 0 || e.Kind != kernel.Apply || e.Args[0].Buffer != s.Store.Buffer || !slices.Equal(e.Args[0].Index, s.Store.Index) {
		return place, false
	}
	at := slices.IndexFunc(s.Picks, func(p kernel.Pick) bool { return slices.Contains(s.Store.Index, p.Var) })
	if at < 0 || e.Op != graph.Add && e.Op != graph.Min && e.Op != graph.Max && (e.Op != graph.Mul || e.DType.IsFloat()) {
		return place, false
	}
	return s.Picks[at].Var, true
}

// scatterSplits returns the split of a scatter, if at some size its updates are many for each place, and its columns too few to share out.
func scatterSplits(s *kernel.Stage, place shape.Dim) []split {
	one, two, updates, places, columns := shape.Const(1), shape.Const(2), size(s.Serial), place.Extent(), size(s.Loops).Max(shape.Const(1))
	tablesFor := func(updatesEach int) shape.Dim {
		return updates.Div(places.Times(updatesEach).Max(shape.Const(scatterBlock).Div(columns)))
	}
	blocks := tablesFor(ampleUpdates).Min(shape.Const(tablesRoom).Div(places.Mul(columns)).Max(shape.Const(fewTables))).Div(two).Mul(two)
	blocks = blocks.Max(tablesFor(fewestUpdates).Min(two))
	when := allOf(atLeast(blocks, 2), atMost(columns, fewColumns))
	if _, free := s.FreeID(); !free || isNever(when) || s.Value.DType.IsFloat() && s.Value.DType.Size() < 4 {
		return nil
	}
	why := kernel.Reason{Rule: "own tables", Text: "split into blocks with tables of their own, because it has many updates for each place"}
	return []split{{when: when, length: updates.Div(blocks.Max(one)).Max(one), why: []kernel.Reason{why}, huge: !slices.ContainsFunc(s.Loops, isSymbolic)}}
}

// splitScatter returns stages that clear the blocks' tables, scatter into them, and combine them with the result. The rest is scattered as before.
func splitScatter(s *kernel.Stage, place, length shape.Dim) []*kernel.Stage {
	b, op, dtype := blocksOf(s, s.Serial[0], length), s.Value.Op, s.Value.DType
	parts := b.parts()
	block, each := parts[0].block, shape.Var(kernel.ID(s.Serial[0]), place.Extent())
	tables := kernel.BufferOver(dtype, slices.Concat([]shape.Dim{block, each}, s.Loops))
	tables.Order = tables.Axes()
	at := func(place shape.Dim) kernel.Access {
		return kernel.Access{Buffer: tables, Index: slices.Concat([]shape.Dim{block, place}, s.Loops)}
	}
	stage := func(store kernel.Access, value *kernel.Expr, loops ...shape.Dim) *kernel.Stage {
		return &kernel.Stage{Block: s.Block, Loops: append(loops, s.Loops...), Needed: s.Needed, Store: store, Value: value, Sites: s.Sites, Why: s.Why}
	}
	start := op.Identity(dtype)
	if op == graph.Add && dtype.IsFloat() {
		start = dtype.Float(math.Copysign(0, -1))
	}

	partial := *s
	partial.Store, partial.Value = at(place), kernel.Call(op, at(place).Expr(), s.Value.Args[1])
	scattering := parts[0].of(&partial)
	scattering.Loops, scattering.Partial = slices.Concat([]shape.Dim{block}, s.Loops), true

	result := kernel.Access{Buffer: s.Store.Buffer, Index: s.Store.Index.Map(func(d shape.Dim) shape.Dim { return d.Replace(place, each) })}
	combining := stage(result, kernel.Call(op, result.Expr(), &kernel.Expr{Kind: kernel.Reduce, Op: op, DType: dtype, Args: []*kernel.Expr{at(each).Expr()}}), each)
	combining.Over = []shape.Dim{block}

	stages := []*kernel.Stage{stage(at(each), kernel.Value(start), block, each), scattering, combining}
	for _, rest := range parts[1:] {
		stages = append(stages, rest.of(s))
	}
	return stages
}

// placeByBlock has each part of a split scatter compute its own indices, which can then stay in its task's scratch.
func (d *draft) placeByBlock(context.Context, Options) {
	stages := d.stages[running]
	if !slices.ContainsFunc(stages, (*kernel.Stage).ScattersBlocks) {
		return
	}
	uses, sources := d.uses(), map[*kernel.Buffer]*kernel.Stage{}
	d.stages[running] = nil
	for _, s := range stages {
		place, scatters := accumulatedPlace(s)
		if !scatters || s.Block != nil || len(s.Picks) != 1 || len(s.Picks[0].Load.Guards) > 0 {
			d.stages[running] = append(d.stages[running], s)
			continue
		}
		load := s.Picks[0].Load
		if u := uses[load.Buffer]; s.Partial && len(u.writers) == 1 && !u.pinned {
			if w := stages[u.writers[0]]; storesOnce(w) && w.StoresAll() && len(w.Over)+len(w.Picks) == 0 {
				sources[load.Buffer] = w
			}
		}
		if w := sources[load.Buffer]; w != nil {
			own := w.Map(substitution(w.Store.Index, load.Index))
			own.Loops = kernel.Among(s.Vars(), load.Index.Vars())
			own.Store = temporary(load.DType, own.Loops, asIndices)
			s = new(*s)
			s.Picks = []kernel.Pick{{Var: place, Load: own.Store.Expr()}}
			d.stages[running] = append(d.stages[running], own)
		}
		d.stages[running] = append(d.stages[running], s)
	}
}
