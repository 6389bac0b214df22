package lower

import (
	"cmp"
	"context"
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A group is a kernel in the making. Each of its stages has one loop for each shared axis.
type group struct {
	stages  []*kernel.Stage
	shared  [][]shape.Dim // by stage, then by axis
	order   int           // when it last grew
	commits bool          // it overwrites state, and so runs after every group that does not
	sealed  bool          // another group depends on it, so it can no longer move later
}

// groupOver returns a group of stages that all have the same shared loops.
func groupOver(shared []shape.Dim, stages ...*kernel.Stage) *group {
	return &group{stages: stages, shared: slices.Repeat([][]shape.Dim{shared}, len(stages))}
}

type grouper struct {
	l2       float64
	resident bool                    // all the weights fit in one core's cache
	checked  map[*kernel.Buffer]bool // read by the runtime, before the commit
	writers  map[*kernel.Buffer]*group
	readers  map[*kernel.Buffer][]*group // of state, and in blocks, where buffers may be written again
	chains   map[*kernel.Stage]*group    // that are settled already
	verdict  kernel.Reason               // why the stage in hand joined a group, or not the first that it tried
}

// group puts a stage in its producer's kernel when a tile of one needs only the
// same tile of the other. A buffer that then stays inside a kernel becomes scratch.
func (d *draft) group(ctx context.Context, options Options) {
	users := map[*kernel.Buffer]int{}
	for _, s := range slices.Concat(d.stages[:]...) {
		for _, a := range s.Accesses() {
			users[a.Buffer]++
		}
	}
	gr := grouper{
		l2: float64(options.L2), chains: d.chains,
		checked: map[*kernel.Buffer]bool{}, writers: map[*kernel.Buffer]*group{}, readers: map[*kernel.Buffer][]*group{},
	}
	for _, b := range d.Consulted() {
		users[b]++
		gr.checked[b] = true
	}
	for _, g := range gr.gather(ctx, d.stages[setup], nil) {
		d.Setup = append(d.Setup, g.kernel(users))
	}
	for _, s := range d.stages[setup] {
		if s.Store.Buffer.Place == kernel.Temporary {
			s.Store.Buffer.Place = kernel.Prepared
		}
	}
	counted := map[*kernel.Buffer]bool{}
	for _, s := range slices.Concat(d.stages[running], d.stages[commit]) {
		for _, a := range s.Accesses() {
			if b := a.Buffer; isWeight(b) && !counted[b] {
				d.WeightBytes, counted[b] = d.WeightBytes+kernel.Estimate(b.Bytes()), true
			}
		}
	}
	gr.resident = d.WeightBytes <= options.L2/roomShare
	clear(gr.writers)
	groups := gr.gather(ctx, d.stages[running], d.stages[commit])
	d.stages, d.grouped = [3][]*kernel.Stage{}, true // each is garbage once its kernel has a copy
	for _, g := range groups {
		abandonIfDone(ctx)
		if g.commits {
			d.Commit = append(d.Commit, g.kernel(users))
		} else {
			d.Kernels = append(d.Kernels, g.kernel(users))
		}
		g.stages = nil
	}
}

// gather returns the groups of some stages, and of the updates that follow them, in the order in which they run.
func (gr *grouper) gather(ctx context.Context, stages, commits []*kernel.Stage) (groups []*group) {
	var home *group
	open := 0 // the first group that is in the current run of a block
	for order, s := range slices.Concat(stages, commits) {
		abandonIfDone(ctx)
		if home != nil && (home.stages[0].Block != s.Block || home.measures()) { // no kernel spans a measure or the edge of a block, or moves past it
			for _, g := range groups[open:] {
				g.sealed = true
			}
			open = len(groups)
		}
		before := gr.predecessors(s)
		candidates := before
		if home != nil && !slices.Contains(before, home) && (s.Block != nil || readTogether(home.stages[len(home.stages)-1], s)) { // a step pays for each kernel
			candidates = append(slices.Clip(before), home)
		}
		gr.verdict = kernel.Reason{}
		late := order >= len(stages)
		if chain := gr.chains[s]; chain != nil {
			if home != chain {
				home, groups = chain, append(groups, chain)
			}
		} else if i := slices.IndexFunc(candidates, func(g *group) bool { return (!late || gr.mayWait(g)) && gr.join(g, s) }); i >= 0 {
			home = candidates[i]
		} else {
			home = groupOver(s.SharableLoops(), s)
			groups = append(groups, home)
		}
		s.Explain(gr.verdict)
		home.order, home.commits = order, late
		for _, g := range before {
			g.sealed = g.sealed || g != home
		}
		for _, load := range s.Loads() {
			if load.Buffer.Place == kernel.State || s.Block != nil {
				gr.readers[load.Buffer] = append(gr.readers[load.Buffer], home)
			}
		}
		// Every earlier user is now sealed or is home, so later stages need to know only home.
		gr.writers[s.Store.Buffer], gr.readers[s.Store.Buffer] = home, nil
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(a.order, b.order) })
	return groups
}

// predecessors returns the groups that s must follow, the latest first.
func (gr *grouper) predecessors(s *kernel.Stage) []*group {
	before := slices.Clone(gr.readers[s.Store.Buffer])
	for _, a := range s.Accesses() {
		if g := gr.writers[a.Buffer]; g != nil {
			before = append(before, g)
		}
	}
	slices.SortFunc(before, func(a, b *group) int { return cmp.Compare(b.order, a.order) })
	return slices.Compact(before)
}

// readTogether reports whether two stages have the same loops, and make the same single pass over some buffer.
func readTogether(s, t *kernel.Stage) bool {
	if !slices.Equal(s.Vars(), t.Vars()) || !slices.Equal(s.Loops, t.Loops) {
		return false
	}
	theirs := t.Loads()
	return slices.ContainsFunc(s.Loads(), func(x *kernel.Expr) bool {
		return x.Index.Vars() == shape.Index(s.Vars()).Vars() &&
			slices.ContainsFunc(theirs, func(y *kernel.Expr) bool { return x.Buffer == y.Buffer && slices.Equal(x.Index, y.Index) })
	})
}

// join adds s to g if that is possible and pays.
func (gr *grouper) join(g *group, s *kernel.Stage) bool {
	if g.sealed || len(g.stages) == maxStages && s.Block.Trips() == 1 || len(g.stages) == maxStepStages || standsAlone(s) || standsAlone(g.stages[0]) {
		return false
	}
	trial := group{stages: append(slices.Clip(g.stages), s), shared: make([][]shape.Dim, len(g.stages)+1)}
	sharable := s.SharableLoops()
	for axis := range g.shared[0] {
		v, ok := g.follow(axis, s)
		if own := &trial.shared[len(g.stages)]; ok && !slices.Contains(*own, v) && slices.Contains(sharable, v) && len(*own) < kernel.MaxShared {
			*own = append(*own, v)
			for i := range g.stages {
				trial.shared[i] = append(trial.shared[i], g.shared[i][axis])
			}
		}
	}
	pays, why := gr.pays(&trial)
	if pays {
		*g = trial
	}
	if pays || gr.verdict.Text == "" {
		gr.verdict = why
	}
	return pays
}

// follow returns the loop of s that stands for a shared axis. Wherever s and a stage of
// the group use one buffer, and either writes it, the two loops index it in the same place.
func (g *group) follow(axis int, s *kernel.Stage) (v shape.Dim, ok bool) {
	accesses := s.Accesses()
	for i, earlier := range g.stages {
		own := g.shared[i][axis]
		for j, theirs := range earlier.Accesses() {
			for k, ours := range accesses {
				if ours.Buffer != theirs.Buffer || j > 0 && k > 0 {
					continue
				}
				at := slices.Index(theirs.Index, own)
				if at < 0 || ok && ours.Index[at] != v {
					return v, false
				}
				if v, ok = ours.Index[at], true; !slices.Contains(s.Loops, v) || v.Extent() != own.Extent() {
					return v, false
				}
			}
		}
	}
	if !ok { // they have no result in common
		v = g.shared[len(g.stages)-1][axis]
		return v, slices.Contains(s.Loops, v)
	}
	return v, true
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
