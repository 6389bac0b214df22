package schedule

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/cost"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// passes make a kernel's schedule, in this order. Those up to "sparse" settle the order of
// every sum, and know nothing of the threads. So the number of threads changes no result.
var passes = []struct {
	name string
	run  func(*draft)
}{
	{"layouts", (*draft).proposeLayouts},     // each result has a first layout
	{"coalesce", (*draft).coalesce},          // loops that every access walks as one are one
	{"winograd", (*draft).expandWinograd},    // a convolution that takes Winograd's algorithm has its nests and its tasks
	{"registers", (*draft).keepInRegisters},  // the elementwise stages of a loop's body have one tile, and their shares
	{"tasks", (*draft).cutTasks},             // the shared loops are cut to suit the heaviest stage's tile
	{"tiles", (*draft).chooseTiles},          // each stage has its tile, its layout and the order of its loops
	{"batches", (*draft).splitOffBatches},    // many rows of a product with compressed weights are left to a variant
	{"pack", (*draft).pack},                  // operands are read from copies where the tiles want them
	{"sparse", (*draft).expandSparseSums},    // a sparse sum has its marks and its blocks
	{"verify stages", (*draft).verifyStages}, // every access is in range
	{"subdivide", (*draft).subdivide},        // there are tasks enough for the machine's threads
	{"lists", (*draft).shareLists},           // each list of a ranking has its part of the ranked loop
	{"scratch", (*draft).placeScratch},       // each buffer between stages is one task's share, and has a place
	{"flag", (*draft).placeFlag},             // the word that ends a task's steps has a place in scratch
	{"queue", (*draft).placeQueue},           // a stage that collects has scratch for what it has chosen
	{"verify tasks", (*draft).verifyTasks},   // every access to a task's scratch is in range
	{"prefetch", (*draft).planPrefetches},    // what the hardware cannot foresee is fetched ahead
	{"rows", (*draft).prefetchRows},          // the rows that a loop's later steps look up in are fetched ahead
	{"stream", (*draft).planStreaming},       // an output that no cache holds is stored past them
	{"gathers", (*draft).planGathers},        // a core that gathers slowly loads the lanes one by one
	{"boundaries", (*draft).peelBoundaries},  // tiles that no window overhangs need no masks
	{"blocks", (*draft).blockReductions},     // long sums are added in blocks
	{"stops", (*draft).planStops},            // no task runs long without reading the stop word
	{"totals", (*draft).total},               // the runtime has its estimates
}

// A job is a kernel to schedule.
type job struct {
	kernel  *kernel.Kernel
	phase   Phase
	packing cost.Packing
	restore expectations
	hoisted bool // it runs before the loop that needs it

	unpacking *unpacking // if it is the variant for many rows
}

// A draft is a schedule in the making. It owns its kernel, and may change it.
type draft struct {
	job
	family *family
	out    Schedule

	pending []*kernel.Stage         // that have no tile yet
	nests   []*nest                 // one for each stage that has a tile
	open    map[*kernel.Buffer]bool // results whose layout may still change
	patches shape.Dim               // the loop over Winograd's patches, if there is one
	needs   []job                   // kernels that prepare its operands

	batches    *job // the variant for many rows, if it has one
	superseded bool // that variant takes every run, so this draft only packs the constants
}

// A nest is a Nest with what only the passes need to know of it.
type nest struct {
	*Nest
	search *search
	cycles float64 // of the whole stage, at estimated sizes
	traits Traits

	panel    *kernel.Expr // the load that findPanel finds, if any
	panels   int          // that a task takes together, if more than one
	sparsity *sparsity    // nil unless it skips zeros
}

// because records a decision about a buffer, for the listing.
func (n *nest) because(b *kernel.Buffer, decision, reason string) {
	n.Reasons = append(n.Reasons, Reason{b, decision, reason})
}

// writes reports whether any of the nests stores to b.
func writes(nests []*nest, b *kernel.Buffer) bool {
	return slices.ContainsFunc(nests, func(n *nest) bool { return n.Stage.Store.Buffer == b })
}

// need asks for a kernel of one stage to run first. It packs nothing itself.
func (d *draft) need(s *kernel.Stage, phase Phase) {
	j := job{kernel: &kernel.Kernel{Shared: s.Loops, Stages: []*kernel.Stage{s}}, phase: phase}
	if phase != Setup {
		j.kernel.When, j.restore = d.kernel.When, d.restore
	}
	d.needs = append(d.needs, j)
}

// rebuildNests hands each nest in turn to expand, which may add others before it.
func (d *draft) rebuildNests(expand func(*nest)) {
	old := d.nests
	d.nests = nil
	for _, n := range old {
		expand(n)
		d.nests = append(d.nests, n)
	}
}

// total completes the schedule with its nests, its traits and the estimates that the runtime reads.
func (d *draft) total() {
	s := &d.out
	if s.Tasks = shape.Const(1); len(d.nests) > 1 {
		s.Traits |= Staged
	}
	for _, l := range s.Shared {
		s.Tasks = s.Tasks.Mul(l.Count)
	}
	for _, n := range d.nests {
		s.Nests, s.Traits = append(s.Nests, n.Nest), s.Traits|n.traits|n.tileTraits(&d.family.machine.ISA)
		s.Cycles = s.Cycles.Add(n.Stage.OnAverage(cost.Total(n.Stage, &n.Tile, n.cycles, d.family.cold)))
		s.Flops = s.Flops.Add(n.Stage.OnAverage(cost.Flops(n.Stage)))
	}
	if s.Repeat != nil {
		s.Cycles, s.Flops, s.Traits = s.Cycles.Mul(s.Repeat.steps()), s.Flops.Mul(s.Repeat.steps()), s.Traits|Repeated
	}
}

func byCycles(a, b *nest) int { return cmp.Compare(a.cycles, b.cycles) }
