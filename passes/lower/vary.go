package lower

import (
	"context"
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// vary gives a kernel variants where the stages that suit the estimated sizes would suit others badly.
// At each size exactly one variant runs. All are right at any size, so their conditions decide only the speed.
func (d *draft) vary(ctx context.Context, options Options) {
	summaries := map[*kernel.Buffer]bool{} // each of their elements stands for many others
	for _, list := range []*[]*kernel.Kernel{&d.Kernels, &d.Commit} {
		var varied []*kernel.Kernel
		for _, k := range *list {
			abandonIfDone(ctx)
			for _, s := range k.Stages {
				summaries[s.Store.Buffer] = isSummary(s)
			}
			if onlySummarises(k, summaries) {
				varied = append(varied, k)
			} else {
				varied = append(varied, variantsOf(k, options.L2/roomShare)...)
			}
		}
		*list = varied
	}
}

// isSummary reports whether each of a stage's results reduces many elements that no other does.
func isSummary(s *kernel.Stage) bool {
	terms, _ := size(s.Over).Range()
	return terms >= shortBlock && slices.ContainsFunc(s.Loads(), func(load *kernel.Expr) bool { return load.Index.Vars() == shape.Index(s.Vars()).Vars() })
}

// onlySummarises reports whether a kernel just reduces the results of long reductions. At any size
// it is then so small a part of the work that splitting it would gain nothing.
func onlySummarises(k *kernel.Kernel, summaries map[*kernel.Buffer]bool) bool {
	s := k.Stages[0]
	loads := termLoads(s)
	return len(k.Stages) == 1 && len(loads) > 0 && !isProduct(s) &&
		!slices.ContainsFunc(loads, func(load *kernel.Expr) bool { return !summaries[load.Buffer] })
}

func mayVary(stages []*kernel.Stage) bool {
	return slices.ContainsFunc(stages, func(s *kernel.Stage) bool { return slices.ContainsFunc(s.Vars(), isSymbolic) }) &&
		!slices.ContainsFunc(stages, func(s *kernel.Stage) bool { return s.Partial || len(s.Limits) > 0 || readsWeights(s) })
}

func variantsOf(k *kernel.Kernel, room int) []*kernel.Kernel {
	if !mayVary(k.Stages) || k.Repeats() {
		return []*kernel.Kernel{k}
	}
	if len(k.Stages) == 1 {
		return splitVariants(k, splitsOf(k.Stages[0]), choice{})
	}
	apart := isBetterApart(k, room)
	if !isPlausible(apart) {
		return []*kernel.Kernel{k}
	}
	k.When = choice{}.unless(apart).conditions
	variants := []*kernel.Kernel{k}
	for _, s := range outOfScratch(k.Stages) {
		s.Why = slices.DeleteFunc(slices.Clone(s.Why), isAboutGrouping)
		s.Explain(kernel.Reason{Rule: "apart at some sizes", Text: "not grouped, because the shared iterations are few and long, or each would read more than it saves"})
		own := alone(s)
		variants = append(variants, splitVariants(own, splitsApart(own.Stages[0]), choice{}.given(apart))...)
	}
	return variants
}

// isBetterApart holds at the sizes at which a kernel's stages should each be a kernel. What passes between them then takes
// no more memory than an operand, or than a fixed number of tasks' scratch. So attention's memory stays linear in the length.
func isBetterApart(k *kernel.Kernel, room int) shape.Dim {
	t := groupOver(k.Shared, k.Stages...).traffic()
	points := size(k.Shared)
	long := t.passed.Sub(points.Times(room)).Plus(-1)
	for _, s := range k.Stages {
		for _, c := range splitsApart(s) {
			long = anyOf(long, c.when)
		}
	}
	return anyOf(allOf(atMost(points, fewColumns), long), allOf(atLeast(t.operands, room+1), atLeast(t.operands.Sub(t.passed), 1)))
}

// splitsApart returns the splits of a stage that leaves its kernel. A product has none, since each would cost much code and seldom run.
func splitsApart(s *kernel.Stage) []split {
	if isProduct(s) {
		return nil
	}
	return splitsOf(s)
}

// outOfScratch returns copies of a kernel's stages that pass their results through the arena.
func outOfScratch(stages []*kernel.Stage) (copies []*kernel.Stage) {
	moved := map[*kernel.Buffer]*kernel.Buffer{}
	for _, s := range stages {
		if b := s.Store.Buffer; b.Place == kernel.Scratch && moved[b] == nil {
			moved[b] = new(*b)
			moved[b].Place = kernel.Temporary
		}
		copies = append(copies, s.OnBuffers(moved))
	}
	return copies
}

// splitVariants returns a kernel of one stage, and the kernels of each of its splits that some sizes within a choice call for.
func splitVariants(k *kernel.Kernel, candidates []split, within choice) (variants []*kernel.Kernel) {
	s := k.Stages[0]
	var splits []split
	for _, c := range candidates {
		if !c.huge && !isPlausible(allOf(within.predicate, c.when)) {
			continue
		}
		if at := slices.IndexFunc(splits, func(known split) bool { return known.at == c.at && known.length == c.length }); at >= 0 {
			c.why[0].Text = "or " + c.why[0].Text
			splits[at].when, splits[at].why = anyOf(splits[at].when, c.when), append(splits[at].why, c.why...)
		} else {
			splits = append(splits, c)
		}
	}
	for _, c := range splits {
		if chosen := within.given(c.when); c.huge || isPlausible(chosen.predicate) {
			for _, piece := range c.apply(s) {
				variants = append(variants, alone(piece))
				variants[len(variants)-1].When = chosen.conditions
			}
			within = within.unless(c.when)
		}
	}
	k.When = within.conditions
	return slices.Insert(variants, 0, k) // first, so that the usual sizes choose the layout
}

// A choice is a set of sizes. The zero choice is all of them.
type choice struct {
	predicate  shape.Dim
	conditions []shape.Condition // the same, for a run to check
}

// given and unless compare the same formula, so that just one holds even if it overflows.

func (c choice) given(p shape.Dim) choice {
	return choice{allOf(c.predicate, p), append(slices.Clip(c.conditions), shape.Condition{A: always, B: p, AtMost: true})}
}

func (c choice) unless(p shape.Dim) choice {
	return choice{allOf(c.predicate, kernel.Negate(p)), append(slices.Clip(c.conditions), shape.Condition{A: p, B: never, AtMost: true})}
}

// alone returns a kernel that is only s.
func alone(s *kernel.Stage) *kernel.Kernel { return groupOver(s.Loops, s).kernel(nil) }
