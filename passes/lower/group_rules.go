package lower

import (
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// mayWait reports whether a group can be put off until the commit, without keeping much more memory alive than it saves.
func (gr *grouper) mayWait(g *group) bool {
	held, written := 0.0, map[*kernel.Buffer]bool{}
	for _, s := range g.stages {
		if gr.checked[s.Store.Buffer] {
			return false
		}
		for _, load := range s.Loads() {
			if load.Buffer.Place == kernel.Temporary && !written[load.Buffer] {
				held += estimate(load.Buffer.Bytes())
			}
		}
		written[s.Store.Buffer] = true
	}
	return g.commits || held <= mostHeld*estimate(g.stages[len(g.stages)-1].Store.Buffer.Bytes())
}

// traffic is what a group's tasks would compute and move.
type traffic struct {
	trips, work float64
	passed      shape.Dim // the bytes of the largest buffer that goes from stage to stage
	handed      shape.Dim // of the largest that goes to the last stage
	weights     shape.Dim // of the constants and state that every task reads whole
	operands    shape.Dim // and of other buffers
}

func (g *group) traffic() (t traffic) {
	written, counted := map[*kernel.Buffer]bool{}, map[*kernel.Buffer]bool{}
	for i, s := range g.stages {
		trips := kernel.Trips(s.Vars()...)
		t.trips, t.work, t.handed = t.trips+trips*weightOf(s), t.work+s.Evaluations()*float64(s.Value.Work()), shape.Const(0)
		for _, load := range s.Loads() {
			switch bytes := load.Buffer.Bytes(); {
			case written[load.Buffer]:
				t.passed, t.handed = t.passed.Max(bytes), t.handed.Max(bytes)
			case s.Reach(load.Index.Vars())&shape.Index(g.shared[i]).Vars() != 0, counted[load.Buffer]:
			case isWeight(load.Buffer):
				t.weights, counted[load.Buffer] = t.weights.Add(bytes), true
			default:
				t.operands, counted[load.Buffer] = t.operands.Add(bytes), true
			}
		}
		written[s.Store.Buffer] = true
	}
	return t
}

// weightOf returns how many trips one of a stage's counts for. Each dot in a chain is as long as a term of floats,
// and so is each instruction of a Case.
func weightOf(s *kernel.Stage) float64 {
	if c := s.Case(); c != nil {
		return float64(c.Work()) / float64(len(c.Args))
	}
	return float64(max(len(slices.DeleteFunc(s.Value.Walk(), func(e *kernel.Expr) bool { return !e.IsDot() })), 1))
}

// A joining is a group that has just taken its last stage, on trial.
type joining struct {
	*group
	trips, work, passed, handed, weights, operands float64 // its traffic, at the estimated sizes

	last       *kernel.Stage
	points     float64 // iterations of the shared loops
	certain    float64 // and of those with constant extents, since a batch may be one
	room, near float64 // bytes of cache
	open       bool    // the operands have symbolic sizes, and the kernel can get a variant for large ones
	resident   bool    // all the weights fit in the room
}

// A groupRule's text may give the points as {0}, the bytes that pass between stages at each as {1}, and the bytes that each rereads as {2}.
type groupRule struct {
	name    string
	joins   bool
	applies func(*joining) bool
	text    string
}

const joined, apart = true, false

// groupRules decide whether a stage that could join a kernel does. The first that applies is followed.
var groupRules = []groupRule{
	{"brief", joined, func(j *joining) bool { return j.work < float64(worthSharing(j.last)) && j.isStatic() }, "grouped, because the kernel is too brief to share out"},
	{"interleaved", apart, (*joining).interleavesSums, "not grouped, because a reduction's tiles need loops that no other stage can share"},
	{"blocks", apart, (*joining).hidesBlocks, "not grouped, because the blocks of a split reduction are there to be shared out"},
	{"whole step", joined, (*joining).keepsRowsOfStep, "grouped, because a task can take its rows through a whole step, with the {2} bytes of weights in its cache"},
	{"dominant", apart, (*joining).givesUpLoops, "not grouped, because it would give up loops for stages that do little"},
	{"parts", apart, (*joining).onlyHidesLoops, "not grouped, because nothing passes between the stages, and a loop of any length could no longer be shared out"},
	{"few points", apart, func(j *joining) bool { return j.points < fewPoints }, "not grouped, because only {0} iterations could be shared out"},
	{"long points", apart, (*joining).hasLongPoints, "not grouped, because the shared iterations would be few and long"},
	{"large points", apart, func(j *joining) bool { return j.passed/j.points > j.room }, "not grouped, because the {1} bytes between stages would outgrow the cache"},
	{"few tiles", apart, (*joining).hasFewTiles, "not grouped, because the one loop that could be shared out has too few tiles for so much work"},
	{"one signal", apart, (*joining).slidesOverSymbol, "not grouped, because one long signal would be one task"},
	{"small gain", apart, func(j *joining) bool { return j.passed > fewRepeats*j.handed && j.passed/j.points > j.near }, "not grouped, because it gains little, and the earlier stages' tiles would outgrow the cache"},
	{"reread weights", apart, (*joining).rereadsWeights, "not grouped, because every task would read {2} bytes of weights"},
	{"open sizes", joined, func(j *joining) bool { return j.open && !j.stays(j.operands) }, "grouped, unless the operands that every task reads turn out larger than what passes between stages"},
	{"reread operands", apart, func(j *joining) bool { return !j.stays(j.operands) && j.operands > j.handed }, "not grouped, because every task would read {2} bytes of operands"},
	{"in cache", joined, func(*joining) bool { return true }, "grouped, because each of {0} shared iterations passes on only {1} bytes"},
}

// pays reports whether g, which has just taken its last stage, is better than that stage apart, and why.
func (gr *grouper) pays(g *group) (bool, kernel.Reason) {
	t := g.traffic()
	j := joining{
		group: g, last: g.stages[len(g.stages)-1],
		trips: t.trips, work: t.work, passed: estimate(t.passed), handed: estimate(t.handed), weights: estimate(t.weights), operands: estimate(t.operands),
		points: kernel.Trips(g.shared[0]...), certain: kernel.Trips(staticLoops(g.shared[0])...),
		room: gr.l2 / roomShare, near: gr.l2 / nearShare, resident: gr.resident,
	}
	_, static := t.operands.Int()
	j.open = !static && mayVary(g.stages)
	rule := groupRules[slices.IndexFunc(groupRules, func(r groupRule) bool { return r.applies(&j) })]
	figures := [3]float32{float32(j.points), float32(j.passed / max(j.points, 1)), float32(j.weights + j.operands)}
	return rule.joins, kernel.Reason{Rule: rule.name, Text: rule.text, Figures: figures}
}

func (j *joining) interleavesSums() bool {
	return slices.ContainsFunc(j.stages, func(s *kernel.Stage) bool { return len(s.Over) > 0 && interleaves(s) })
}

func (j *joining) hidesBlocks() bool {
	for i, s := range j.stages {
		if s.Partial && len(s.Loops) > 0 && !slices.Contains(j.shared[i], s.Loops[0]) {
			return true
		}
	}
	return false
}

// keepsRowsOfStep reports whether a recurrence has rows enough to be shared out by them alone. No thread then waits for another's
// part of a product, and only this loop's weights, not the whole plan's, need stay in cache.
func (j *joining) keepsRowsOfStep() bool {
	return j.last.Block.Trips() > 1 && j.certain >= narrowTile && j.isStatic() && slices.ContainsFunc(j.stages, isProduct) &&
		j.weights+j.operands <= stepRoom*j.room && j.passed/j.points <= j.near
}

// givesUpLoops is never true of a Case, whose tile is one vector whatever the loops.
func (j *joining) givesUpLoops() bool {
	return j.last.Case() == nil && len(j.shared[0]) < len(j.last.Loops) && kernel.Trips(j.last.Vars()...)*weightOf(j.last) > dominant*j.trips
}

// onlyHidesLoops is true of the parts of a pad or a concat, which would be one task for a batch of one.
func (j *joining) onlyHidesLoops() bool {
	for i, s := range j.stages {
		if slices.ContainsFunc(kernel.Among(s.Loops, ^shape.Index(j.shared[i]).Vars()), isSymbolic) {
			return j.passed == 0 && j.last.Block == nil
		}
	}
	return false
}

// hasFewTiles reports whether much work would hang on one short loop, of which each tile takes many iterations,
// and grouping gains little: because the work dwarfs what is passed on, or a tile's part of that outgrows the cache.
func (j *joining) hasFewTiles() bool {
	constant := staticLoops(j.shared[0])
	if len(constant) != 1 || j.last.ScattersBlocks() || j.certain >= manyTiles*wideTile || j.trips*j.certain/j.points < heavyTrips {
		return false
	}
	spills := narrowTile*j.passed/j.points > j.room
	if slices.ContainsFunc(j.stages, readsFixed) {
		return spills || j.trips >= denseTrips*j.passed
	}
	return spills && j.certain == j.points // attention of any length must keep its scores in scratch
}

// hasLongPoints leaves plain reductions of symbolic length to vary, which can tell whether they are long.
func (j *joining) hasLongPoints() bool {
	open := mayVary(j.stages) && !j.isStatic() && !slices.ContainsFunc(j.stages, isProduct)
	return j.certain < manyPoints && j.trips/j.points > longPoint && !open
}

func readsFixed(s *kernel.Stage) bool {
	return slices.ContainsFunc(termLoads(s), func(load *kernel.Expr) bool { return load.Buffer.IsFixed() })
}

func (j *joining) slidesOverSymbol() bool {
	return j.certain < fewPoints && !j.isStatic() && slices.ContainsFunc(j.last.Loads(), func(load *kernel.Expr) bool { return slides(j.last, load.Index) })
}

// stays reports whether bytes that every task reads are found in cache.
func (j *joining) stays(bytes float64) bool { return bytes <= j.near || j.resident && bytes <= j.room }

func (j *joining) rereadsWeights() bool {
	return !j.stays(j.weights) && (j.certain != j.points || j.weights > min(j.handed, j.room))
}

// isStatic reports whether the loops that tasks do not share out have constant extents.
func (g *group) isStatic() bool {
	for i, s := range g.stages {
		for _, v := range s.Vars() {
			if isSymbolic(v) && !slices.Contains(g.shared[i], v) {
				return false
			}
		}
	}
	return true
}

func isAboutGrouping(why kernel.Reason) bool {
	return slices.ContainsFunc(groupRules, func(r groupRule) bool { return r.name == why.Rule })
}
