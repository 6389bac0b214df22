package kernel

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// A Kernel is a set of parallel outer loops around one or more stages. A task
// takes a tile of the Shared loops and runs each stage on it in turn. It reads
// nothing that another task of the kernel writes.
type Kernel struct {
	Shared []shape.Dim // among the Loops of every stage
	Stages []*Stage

	// When makes the kernel a variant: it runs only at sizes that meet all of these.
	// At other sizes, other kernels beside it write the same results.
	When []shape.Condition
}

// The IDs of variables are in three ranges: loops, picks, and those that are free for the code generator.
const (
	FirstPick = 40 // below are a stage's loops
	FirstFree = 48 // from here on they are the code generator's

	// PickVars is the set of the IDs between those two, which picks take.
	PickVars shape.VarSet = 1<<FirstFree - 1<<FirstPick

	// MaxShared is how many loops the stages of a kernel may share, since each takes a free ID.
	MaxShared = 12
)

// ShortLoop is the most iterations that the code generator writes out.
const ShortLoop = 8

// A Stage is one loop nest: it stores Value for every point of its loops.
type Stage struct {
	Loops  []shape.Dim // variables whose iterations are independent
	Serial []shape.Dim // at most one more, innermost, whose iterations run in order
	Over   []shape.Dim // the variables of the stage's one Reduce
	When   []shape.Dim // the Reduce takes only the terms where these are all at least 0
	Needed []shape.Dim // where one of these is negative, any value or none may be stored; with a Choice, none is
	Limits []Limit     // on Loops, in a kernel that works in strips
	Picks  []Pick
	Store  Access
	Value  *Expr
	Block  *Block       // the innermost that it is in, if any
	Sites  []graph.Site // the last is that of its reduction, or else of what it stores
	Why    []Reason     // for what is fused into it, and how it is split and grouped

	// Segment, if set, gives the one loop of Over a length of its own for each result.
	Segment Segment

	// Partial marks the first half of a split reduction.
	Partial bool

	// Winograd, if set, is how the scheduler takes the stage's sum. The stage is then a kernel by itself.
	Winograd Winograd

	// Sort, if set, is the Sort or ArgSort along the last axis that the stage
	// stands for. Its Value then loads the whole row-major operand.
	Sort *graph.Node
}

// A Pick is a variable that takes its value from memory, and is always in range.
// Its Load may use earlier picks. In a schedule it may also be an Index of one loop that no tile covers.
type Pick struct {
	Var  shape.Dim
	Load *Expr
}

// Lead returns the site of the stage's main work, if it has any.
func (s *Stage) Lead() graph.Site {
	if len(s.Sites) == 0 {
		return graph.Site{}
	}
	return s.Sites[len(s.Sites)-1]
}

// Vars returns every loop variable of the stage.
func (s *Stage) Vars() []shape.Dim { return slices.Concat(s.Loops, s.Serial, s.Over) }

// FreeID returns a loop ID that the stage does not use, if there is one.
func (s *Stage) FreeID() (int, bool) {
	used := shape.Index(s.Vars()).Vars()
	for id := range FirstPick {
		if used&(1<<id) == 0 {
			return id, true
		}
	}
	return 0, false
}

// Exprs returns every Expr of the stage, each after its operands.
func (s *Stage) Exprs() []*Expr {
	exprs := s.Value.Walk()
	for i, p := range s.Picks {
		exprs = slices.Insert(exprs, i, p.Load)
	}
	return exprs
}

// Loads returns every Load of the stage.
func (s *Stage) Loads() []*Expr {
	return slices.DeleteFunc(s.Exprs(), func(e *Expr) bool { return e.Kind != Load })
}

// Accesses returns the store, then every load.
func (s *Stage) Accesses() []Access {
	accesses := []Access{s.Store}
	for _, load := range s.Loads() {
		accesses = append(accesses, load.Access)
	}
	return accesses
}

// Reduction returns the stage's Reduce, or nil.
func (s *Stage) Reduction() *Expr { return s.find(Reduce) }

// Choice returns the stage's Choice, or nil.
func (s *Stage) Choice() *Expr {
	if len(s.Serial) == 0 {
		return nil
	}
	return s.find(Choice)
}

func (s *Stage) find(kind Kind) *Expr {
	for _, e := range s.Value.Walk() {
		if e.Kind == kind {
			return e
		}
	}
	return nil
}

// Predicates returns every index expression of the stage that is not an address, each once.
func (s *Stage) Predicates() (predicates []shape.Dim) {
	add := func(list ...shape.Dim) {
		for _, predicate := range list {
			if !slices.Contains(predicates, predicate) {
				predicates = append(predicates, predicate)
			}
		}
	}
	add(s.When...)
	add(s.Needed...)
	for _, e := range s.Exprs() {
		if add(e.Guards...); e.Kind == Holds || e.Kind == Case || e.Kind == Index && !slices.ContainsFunc(s.Picks, func(p Pick) bool { return p.Load == e }) {
			add(e.Dim)
		}
	}
	return predicates
}

// Edit returns a copy of s whose Exprs are rebuilt with edit.
func (s *Stage) Edit(edit func(copied *Expr) *Expr) *Stage {
	t := *s
	t.Value, t.Picks = s.Value.Rebuild(edit), slices.Clone(s.Picks)
	for i, p := range t.Picks {
		t.Picks[i].Load = p.Load.Rebuild(edit)
	}
	if len(t.Over) > 0 && t.Reduction() == nil {
		t.Over, t.When, t.Segment = nil, nil, Segment{}
	}
	if len(t.Picks) > 0 {
		used := t.Store.Index.Vars() | t.Reaches()[t.Value] | t.Segment.Length.Vars() | shape.Index(slices.Concat(t.When, t.Needed)).Vars()
		t.Picks = slices.DeleteFunc(slices.Clone(t.Picks), func(p Pick) bool { return t.Reach(used)&p.Var.Vars() == 0 })
	}
	return &t
}

// OnBuffers returns a copy of s in which some buffers are replaced.
func (s *Stage) OnBuffers(replacement map[*Buffer]*Buffer) *Stage {
	return s.OnAccesses(func(a Access) Access { return Access{cmp.Or(replacement[a.Buffer], a.Buffer), a.Index} })
}

// OnAccesses returns a copy of s with f applied to the store and to every load.
func (s *Stage) OnAccesses(f func(Access) Access) *Stage {
	s = s.Edit(func(e *Expr) *Expr {
		if e.Kind == Load {
			e.Access = f(e.Access)
		}
		return e
	})
	s.Store = f(s.Store)
	return s
}

// Reaches returns the variables that each Expr depends on, through its operands and picks.
func (s *Stage) Reaches() map[*Expr]shape.VarSet {
	reach := map[*Expr]shape.VarSet{}
	for _, e := range s.Exprs() {
		vars := s.Reach(e.Index.Vars() | e.Dim.Vars() | shape.Index(e.Guards).Vars())
		for _, arg := range e.Args {
			vars |= reach[arg]
		}
		if e.Kind == Reduce || e.Kind == Scan {
			vars = vars&^shape.Index(s.Over).Vars() | shape.Index(s.Loops).Vars() | shape.Index(s.Serial).Vars()
		}
		if e.Kind == Choice {
			vars |= shape.Index(s.Serial).Vars()
		}
		reach[e] = vars
	}
	return reach
}

// Map returns a copy of s with f applied to every index expression. The caller updates the loops.
func (s *Stage) Map(f func(shape.Dim) shape.Dim) *Stage {
	t := s.Edit(func(e *Expr) *Expr {
		switch e.Kind {
		case Load:
			e.Index, e.Guards = e.Index.Map(f), shape.Index(e.Guards).Map(f)
		case Index, Holds, Case:
			e.Dim = f(e.Dim)
		}
		return e
	})
	t.Store.Index, t.Limits = t.Store.Index.Map(f), nil
	for _, l := range s.Limits {
		t.Limits = append(t.Limits, Limit{f(l.Loop), f(l.From), f(l.To)})
	}
	t.Segment.Length = f(t.Segment.Length)
	t.When, t.Needed = unsettled(shape.Index(t.When).Map(f)), unsettled(shape.Index(t.Needed).Map(f))
	return t
}

// Replace returns a copy of s in which the loop v gives way to others, and has the given value.
func (s *Stage) Replace(v, value shape.Dim, loops ...shape.Dim) *Stage {
	t := s.Map(func(d shape.Dim) shape.Dim { return d.Replace(v, value) })
	for _, list := range []*[]shape.Dim{&t.Loops, &t.Serial, &t.Over} {
		if at := slices.Index(*list, v); at >= 0 {
			*list = slices.Concat((*list)[:at], loops, (*list)[at+1:])
		}
	}
	return t
}

// Reach adds to a set of variables those that its picks depend on.
func (s *Stage) Reach(vars shape.VarSet) shape.VarSet {
	for _, p := range slices.Backward(s.Picks) {
		if vars&p.Var.Vars() != 0 {
			vars |= p.Load.Index.Vars() | p.Load.Dim.Vars() | shape.Index(p.Load.Guards).Vars()
		}
	}
	return vars
}

// Extents returns how many iterations each loop has.
func Extents(loops []shape.Dim) shape.Shape {
	return shape.Shape(shape.Index(loops).Map(shape.Dim.Extent))
}

// Among returns the loops whose variables are in a set.
func Among(loops []shape.Dim, vars shape.VarSet) []shape.Dim {
	return slices.DeleteFunc(slices.Clone(loops), func(v shape.Dim) bool { return v.Vars()&vars == 0 })
}

// ID returns a variable's ID.
func ID(v shape.Dim) int {
	a, _ := v.Atom()
	return a.ID
}
