package schedule

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/internal/machine"
	"github.com/weft-tensor/weft/shape"
)

// Describe says what kind of work a kernel does, how much, and how well it fills its vectors.
func (k *Kernel) Describe(isa *machine.ISA) exe.Description {
	s := k.Schedule
	d := exe.Description{Kind: "sort", Traffic: make([]shape.Dim, len(k.Buffers))}
	if s.Sort != nil {
		for i, use := range k.Buffers {
			d.Traffic[i] = use.Bytes()
		}
		return d
	}
	for _, n := range s.Nests {
		d.Operations = d.Operations.Add(s.amount(n, cost.Operations(n.Stage).Mul(s.Repeat.steps())))
		for _, r := range tile.Refs(n.Stage) {
			if i := s.useOf(r.Buffer); i >= 0 {
				elements := kernel.Extents(kernel.Among(n.Stage.Vars(), r.Reach)).Size().Mul(s.Repeat.steps())
				d.Traffic[i] = d.Traffic[i].Add(s.amount(n, elements.Times(r.Size()))).Min(k.Buffers[i].Bytes())
			}
		}
	}
	lead := slices.MaxFunc(s.Nests, func(m, n *Nest) int { return byWeight(m.Stage, n.Stage) })
	d.Kind, d.Lanes, d.VectorLength = kindOf(lead.Stage), lead.Tile.Lanes, shape.Const(1)
	if vector := lead.Tile.Loop(tile.Vectors); vector.Vars() != 0 {
		d.VectorLength = s.amount(lead, vector.Extent())
	}
	switch {
	case !slices.ContainsFunc(k.Buffers, func(use Use) bool { return use.Writes && use.Why != rearranged }):
		d.Kind = "packing"
	case s.Traits&Winograd != 0:
		d.Kind = "convolution"
	}
	for _, r := range tile.Refs(lead.Stage) {
		i := s.useOf(r.Buffer)
		if i < 0 || len(lead.Stage.Over) > 0 && !r.Moves(lead.Stage.Over...) {
			continue
		}
		switch pattern, _ := lead.Tile.Pattern(isa, &r); pattern {
		case tile.Scattered:
			d.Scattered = append(d.Scattered, k.Buffers[i].Name)
		case tile.Shuffled, tile.Transposed, tile.Interleaved:
			d.Shuffled = append(d.Shuffled, k.Buffers[i].Name)
		}
	}
	slices.Sort(d.Scattered)
	slices.Sort(d.Shuffled)
	d.Scattered, d.Shuffled = slices.Compact(d.Scattered), slices.Compact(d.Shuffled)
	return d
}

// amount restates a figure of a nest in the symbols that a run gives values.
func (s *Schedule) amount(n *Nest, d shape.Dim) shape.Dim {
	return s.InPlanSymbols(n.Stage.OnAverage(d))
}

func (s *Schedule) useOf(b *kernel.Buffer) int {
	return slices.IndexFunc(s.Buffers, func(use Use) bool { return use.Buffer == b })
}

// weight is work, but counts a lookup or a store in order for much more than an instruction, as it costs.
func weight(s *kernel.Stage) float64 {
	const laneByLane = 16
	return work(s) + kernel.Trips(s.Vars()...)*laneByLane*float64(len(s.Picks)+len(s.Serial))
}

func byWeight(s, t *kernel.Stage) int { return cmp.Compare(weight(s), weight(t)) }

var reductionNames = map[graph.Op]string{graph.Add: "sum", graph.Mul: "product", graph.Min: "minimum", graph.Max: "maximum"}

// kindOf names a stage's work by its structure.
func kindOf(s *kernel.Stage) string {
	refs, reduction := tile.Refs(s), s.Reduction()
	switch {
	case s.Value.Kind == kernel.Keep:
		return "filter"
	case s.Value.Kind == kernel.Rank:
		return "ranking"
	case s.Store.Index.Vars()&kernel.PickVars != 0:
		return "scatter"
	case s.Value.Kind == kernel.Scan:
		return "scan"
	case reduction == nil && len(s.Picks) > 0:
		return "gather"
	case reduction == nil && len(refs) == 1:
		return "fill"
	case reduction == nil && s.Value.Kind == kernel.Load:
		return "copy"
	case reduction == nil:
		return "elementwise"
	}
	name, multiplies := reductionNames[reduction.Op], reduction.SumsProducts() || reduction.DotChain() != nil
	terms := slices.DeleteFunc(refs[1:], func(r tile.Ref) bool { return !r.Moves(s.Over...) })
	slides := slices.ContainsFunc(terms, func(r tile.Ref) bool { return r.Indexed == 0 && overlaps(s, &r) })
	shares := slices.ContainsFunc(terms, func(r tile.Ref) bool { return tile.Vars(s.Loops...)&^r.Reach != 0 })
	switch {
	case len(s.Picks) > 0:
		return name + " of lookups"
	case multiplies && slides:
		return "convolution"
	case multiplies && shares:
		return "matrix product"
	case slides:
		return name + " over a window"
	}
	return name
}

// overlaps reports whether a loop of the reduction and a parallel one move a reference over the same elements, as a window's taps do.
func overlaps(s *kernel.Stage, r *tile.Ref) bool {
	covers := func(v, w shape.Dim) bool {
		short, _ := r.Offset.Stride(v)
		long, _ := r.Offset.Stride(w)
		steps, constant := long.Div(short.Max(shape.Const(1))).Int()
		_, length := v.Extent().Range()
		if r.Buffer.Place == kernel.Scratch { // which holds only a share of the loop
			length = min(length, kernel.ShortLoop)
		}
		return constant && steps > 0 && short.Times(steps) == long && steps < length
	}
	return slices.ContainsFunc(s.Over, func(tap shape.Dim) bool {
		return slices.ContainsFunc(s.Loops, func(place shape.Dim) bool { return covers(tap, place) || covers(place, tap) })
	})
}
