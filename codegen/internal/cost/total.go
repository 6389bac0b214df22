package cost

import (
	"math"
	"math/bits"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// The runtime shares out and profiles a kernel by these totals. They play no part in choosing a tile.

// Total scales a tile's cycles to the sizes of a run, and adds the time to stream
// the buffers. Weights are cold if they do not stay in cache from run to run.
func Total(s *kernel.Stage, t *tile.Tile, cycles float64, cold bool) shape.Dim {
	const precision = 256
	cycles += lookupCycles(s)
	weights, counted := 0.0, map[*kernel.Buffer]bool{}
	for _, a := range s.Accesses() {
		stream := min(float64(kernel.Estimate(a.Buffer.Bytes())), 8*kernel.Trips(s.Vars()...)) / streamedBytes
		switch b := a.Buffer; {
		case b.Place == kernel.Scratch || counted[b]:
		case b.IsFixed() && len(s.Picks) == 0: // however few the rows
			weights += stream
		case cold && GathersPages(s, a): // the weights have pushed them out of the cache
			cycles += coldFactor * kernel.Trips(kernel.Among(s.Vars(), s.Reach(a.Index.Vars()))...) * float64(b.DType.Size()) / streamedBytes
		default:
			cycles += stream
		}
		counted[a.Buffer] = true
	}
	if cold {
		weights *= coldFactor
	}
	sizes := kernel.Extents(s.Vars())
	if at := slices.Index(s.Vars(), t.Loop(tile.Vectors)); at >= 0 && !tile.IsStatic(sizes[at]) {
		sizes[at] = sizes[at].CeilDiv(shape.Const(t.Lanes)).Times(t.Lanes) // however few its lanes in a run, a vector takes as long
	}
	each := cycles / max(float64(kernel.Estimate(sizes.Size())), 1)
	points := sizes.Size().Add(kernel.Extents(s.Loops).Size().Div(shape.Const(precision)))
	return points.Times(int(math.Ceil(each * precision))).Div(shape.Const(precision)).Plus(int(weights))
}

// GathersPages reports whether each index that an access reads from memory picks a long run of a reduction's terms.
func GathersPages(s *kernel.Stage, a kernel.Access) bool {
	picks := a.Index.Vars() & kernel.PickVars
	if picks == 0 || s.Winograd.Outputs > 0 {
		return false
	}
	within := s.Reach(a.Index.Vars()) &^ s.Reach(picks)
	return within&tile.Vars(s.Over...) != 0 && kernel.Trips(kernel.Among(s.Vars(), within)...)*float64(a.Buffer.DType.Size()) >= gatheredRun
}

// lookupCycles is the wait for memory when a gather or a scatter jumps about in a buffer that may not fit the cache.
func lookupCycles(s *kernel.Stage) (cycles float64) {
	var read shape.VarSet // the picks that are no formula's
	for _, p := range s.Picks {
		if p.Load.Kind == kernel.Load {
			read |= p.Var.Vars()
		}
	}
	if read == 0 {
		return 0
	}
	for _, a := range s.Accesses() {
		picks := a.Index.Vars() & read
		if _, bytes := a.Buffer.Bytes().Range(); picks != 0 && bytes > cachedBytes {
			cycles += missCycles * kernel.Trips(kernel.Among(s.Vars(), s.Reach(picks))...)
		}
	}
	return cycles
}

// Flops counts the arithmetic ops that a stage's formula asks for.
func Flops(s *kernel.Stage) shape.Dim { return countOps(s, func(*kernel.Expr) int { return 1 }) }

// Operations counts a stage's arithmetic in lanes of 32 bits. A multiply-add is one, and a function as many as it takes.
func Operations(s *kernel.Stage) shape.Dim {
	return countOps(s, func(e *kernel.Expr) int {
		switch {
		case e.SumsProducts(), e.Kind == kernel.Reduce && e.DotChain() != nil:
			return 0
		case e.IsDot():
			return 1
		}
		return kernel.Work(e.Op, e.DType) * max(e.DType.Size()/4, 1)
	})
}

// countOps adds up the weights of the ops that a stage runs. The operands of a Case or a Choice are computed together, and count once.
func countOps(s *kernel.Stage, weight func(*kernel.Expr) int) shape.Dim {
	outside, inside, reach := 0, 0, s.Reaches()
	for _, e := range s.Value.Walk() {
		switch {
		case e.Kind == kernel.Reduce, e.Kind == kernel.Apply && reach[e]&tile.Vars(s.Over...) != 0:
			inside += weight(e)
		case e.Kind == kernel.Apply, e.Kind == kernel.Scan:
			outside += weight(e)
		}
	}
	loops := s.SharableLoops()
	if s.Choice() == nil {
		loops = append(loops, s.Serial...)
	}
	return kernel.Extents(s.Over).Size().Times(inside).Plus(outside).Mul(kernel.Extents(loops).Size())
}

// SortCycles returns the cycles for each element of a sort whose rows have at most the given length.
func SortCycles(longest int) int { return max(2*bits.Len(uint(min(longest, 1<<20))), 12) }
