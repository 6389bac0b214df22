package passes

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/passes/kernel"
	"github.com/weft-tensor/weft/shape"
)

const (
	maxStages  = 12
	smallGroup = 1 << 15 // loop trips that are not worth sharing between threads
	fewTiles   = 8       // points of the shared loops that are too few to share
	manyTiles  = 128     // and enough for any register tile
	longTile   = 1 << 18 // loop trips for one such point that call for many
)

// A group is a kernel in the making. Each of its stages has one loop for each shared axis.
type group struct {
	stages []*kernel.Stage
	shared [][]shape.Dim // by stage, then by axis
	order  int           // when it last grew
	sealed bool          // another group depends on it, so it can no longer move later
}

type grouper struct {
	l2       float64
	resident bool // all the weights fit in one core's cache
	writers  map[*kernel.Buffer][]*group
}

// group puts a stage in its producer's kernel when a tile of one needs only the
// same tile of the other. A buffer that then stays inside a kernel becomes scratch.
func (d *draft) group(l2 int) {
	users := map[*kernel.Buffer]int{}
	for _, s := range slices.Concat(d.stages[:]...) {
		for _, a := range s.Accesses() {
			if users[a.Buffer]++; users[a.Buffer] == 1 && (a.Buffer.IsFixed() || a.Buffer.Place == kernel.State) {
				d.WeightBytes += kernel.Estimate(a.Buffer.Bytes())
			}
		}
	}
	for _, c := range d.Checks {
		users[c.Index]++
	}
	kernels := func(p phase) (list []*kernel.Kernel) {
		gr := grouper{l2: float64(l2), resident: d.WeightBytes <= l2/2, writers: map[*kernel.Buffer][]*group{}}
		for _, g := range gr.gather(d.stages[p], p != commit) {
			list = append(list, g.kernel(users))
		}
		return list
	}
	d.Setup, d.Kernels, d.Commit = kernels(setup), kernels(running), kernels(commit)
	for _, s := range d.stages[setup] {
		if s.Store.Buffer.Place == kernel.Temporary {
			s.Store.Buffer.Place = kernel.Prepared
		}
	}
}

func bufferBytes(b *kernel.Buffer) float64 { return float64(kernel.Estimate(b.Bytes())) }

func (gr *grouper) gather(stages []*kernel.Stage, join bool) (groups []*group) {
	for order, s := range stages {
		var producers []*group
		for _, a := range s.Accesses() {
			producers = append(producers, gr.writers[a.Buffer]...)
		}
		slices.SortFunc(producers, func(a, b *group) int { return cmp.Compare(b.order, a.order) })
		producers = slices.Compact(producers)
		var home *group
		if i := slices.IndexFunc(producers, func(g *group) bool { return join && gr.join(g, s) }); i >= 0 {
			home = producers[i]
		} else {
			home = &group{stages: []*kernel.Stage{s}, shared: [][]shape.Dim{s.Loops}}
			groups = append(groups, home)
		}
		home.order = order
		for _, g := range producers {
			g.sealed = g.sealed || g != home
		}
		// Every earlier writer is now sealed or is home, so later stages need to know only home.
		gr.writers[s.Store.Buffer] = []*group{home}
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(a.order, b.order) })
	return groups
}

// join adds s to g if that is possible and pays.
func (gr *grouper) join(g *group, s *kernel.Stage) bool {
	if g.sealed || len(g.stages) == maxStages || s.Sort != nil || g.stages[0].Sort != nil {
		return false
	}
	joined := group{stages: append(slices.Clip(g.stages), s), shared: make([][]shape.Dim, len(g.stages)+1)}
	for axis := range g.shared[0] {
		v, ok := g.follow(axis, s)
		if own := &joined.shared[len(g.stages)]; ok && !slices.Contains(*own, v) && len(*own) < kernel.MaxShared {
			*own = append(*own, v)
			for i := range g.stages {
				joined.shared[i] = append(joined.shared[i], g.shared[i][axis])
			}
		}
	}
	if !gr.pays(&joined) {
		return false
	}
	*g = joined
	return true
}

// follow returns the loop of s that stands for a shared axis: the one that
// indexes each of the group's results exactly where its producer's loop does.
func (g *group) follow(axis int, s *kernel.Stage) (v shape.Dim, ok bool) {
	for _, a := range s.Accesses() {
		for i, producer := range g.stages {
			if producer.Store.Buffer != a.Buffer {
				continue
			}
			own := g.shared[i][axis]
			at := slices.Index(producer.Store.Index, own)
			if at < 0 || ok && a.Index[at] != v {
				return v, false
			}
			if v, ok = a.Index[at], true; !slices.Contains(s.Loops, v) || v.Extent() != own.Extent() {
				return v, false
			}
		}
	}
	return v, ok
}

func (gr *grouper) pays(g *group) bool {
	var trips, passed, reread float64
	written := map[*kernel.Buffer]bool{}
	for i, s := range g.stages {
		trips += kernel.Trips(s.Vars()...)
		for _, load := range s.Loads() {
			if written[load.Buffer] {
				passed = max(passed, bufferBytes(load.Buffer))
			} else if s.Reach(load.Index.Vars())&shape.Index(g.shared[i]).Vars() == 0 {
				reread += bufferBytes(load.Buffer)
			}
		}
		written[s.Store.Buffer] = true
	}
	if trips <= smallGroup && g.isStatic() {
		return true
	}
	if last := g.stages[len(g.stages)-1]; len(g.shared[0]) < len(last.Loops) && kernel.Trips(last.Vars()...) > 0.9*trips {
		return false // the new stage would give up loops for a group that has little to hand it
	}
	tiles := kernel.Trips(g.shared[0]...)
	return tiles >= fewTiles && (tiles >= manyTiles || trips/tiles <= longTile) && passed/tiles <= gr.l2/2 && (reread <= passed || reread <= gr.l2/64 || gr.resident && reread <= gr.l2/2)
}

// isStatic reports whether the loops that tasks do not share out have constant extents.
func (g *group) isStatic() bool {
	for i, s := range g.stages {
		for _, v := range s.Vars() {
			if _, ok := v.Extent().Int(); !ok && !slices.Contains(g.shared[i], v) {
				return false
			}
		}
	}
	return true
}

// kernel numbers the loops so that the shared ones come first and are the same in every stage.
func (g *group) kernel(users map[*kernel.Buffer]int) *kernel.Kernel {
	k, inside := &kernel.Kernel{}, map[*kernel.Buffer]int{}
	for i, s := range g.stages {
		renamed := map[shape.Dim]shape.Dim{}
		for _, v := range slices.Concat(g.shared[i], s.Vars()) {
			if _, done := renamed[v]; !done {
				renamed[v] = shape.Var(len(renamed), v.Extent())
			}
		}
		rename := func(d shape.Dim) shape.Dim {
			return d.Substitute(func(a shape.Atom) shape.Dim { return cmp.Or(renamed[a.Dim()], a.Dim()) })
		}
		s = s.Map(rename)
		s.Loops, s.Serial, s.Over = shape.Index(s.Loops).Map(rename), shape.Index(s.Serial).Map(rename), shape.Index(s.Over).Map(rename)
		k.Shared, k.Stages = shape.Index(g.shared[i]).Map(rename), append(k.Stages, s)
		for _, a := range g.stages[i].Accesses() {
			inside[a.Buffer]++
		}
	}
	for b, n := range inside {
		if b.Place == kernel.Temporary && n == users[b] && len(k.Stages) > 1 {
			b.Place = kernel.Scratch
		}
	}
	return k
}
