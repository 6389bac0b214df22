package lower

import (
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/passes/internal/node"
	"github.com/weft-tensor/weft/shape"
)

// An update that keeps most of its state should not cost the whole. It is taken apart into edits, which
// the commit makes in the state's own memory, after every other update has read what it needs there.

// An edit is a Scatter, or one new part of a Concat.
type edit struct {
	*graph.Node
	part  *graph.Node
	start shape.Dim // of the part
}

func (e *edit) accumulates() bool { return e.Op == graph.Scatter && e.Attrs.Combine != 0 }

// editsOf returns the edits, last first, that make an update's value of what its state holds, if there are such.
func editsOf(u graph.Update) (edits []edit, ok bool) {
	growing, _ := u.State.GrowingAxis()
	for n := u.Node; n != nil; {
		switch n.Op {
		case graph.Read:
			return edits, n.Attrs.State == u.State
		case graph.Scatter:
			edits, n = append(edits, edit{Node: n}), n.Args[0]
		case graph.Concat:
			var kept *graph.Node
			start := shape.Const(0)
			for i, part := range n.Args {
				switch {
				case staysIn(n, part, start) && (kept == nil || kept == part.Args[0]):
					kept = part.Args[0]
				case i == 0 && n.Attrs.Axis == growing && isEdited(part): // an append
					kept = part
				default:
					edits = append(edits, edit{n, part, start})
				}
				start = start.Add(part.Shape[n.Attrs.Axis])
			}
			n = kept
		default:
			return nil, false
		}
	}
	return nil, false
}

func isEdited(n *graph.Node) bool {
	return n.Op == graph.Read || n.Op == graph.Scatter || n.Op == graph.Concat
}

// staysIn reports whether a part of a concat is a slice of a tensor like it, and begins where it did there.
func staysIn(concat, part *graph.Node, start shape.Dim) bool {
	a := part.Attrs
	return part.Op == graph.Slice && a.Axis == concat.Attrs.Axis && a.Step == 1 && a.Start == start && node.SameShape(part.Args[0], concat)
}

var editedInPlace = kernel.Reason{Rule: "edit", Text: "only this part of the state is written, because the update keeps the rest"}

// commitEdit adds the stage that makes an edit.
func (f *fuser) commitEdit(state *kernel.Buffer, e edit) {
	var d demand
	if e.Op == graph.Scatter {
		d = f.begin(commit, state, e.Args[2].Shape)
		f.scatter(e.Node, d)
	} else {
		d = f.begin(commit, state, e.part.Shape)
		d.stage.Store.Index[e.Attrs.Axis] = e.start.Add(d.index[e.Attrs.Axis])
		f.forward(e.part, d, d.index)
	}
	d.stage.edit = &e
	d.stage.blame(e.Node)
	d.stage.Explain(editedInPlace)
}

// An editing is the finished stage of an edit.
type editing struct {
	*kernel.Stage
	accumulates bool // its Value combines the stored element with the update
}

// commitEdits puts the edits last. Whatever they would read of a state that the commit overwrites is computed beforehand.
func (d *draft) commitEdits(edits []editing) {
	for _, e := range edits {
		d.stages[commit] = append(d.stages[commit], e.Stage)
	}
	overwritten := map[*kernel.Buffer]bool{}
	for _, s := range d.stages[commit] {
		overwritten[s.Store.Buffer] = true
	}
	for _, e := range edits {
		hold := func(x **kernel.Expr, loops, over []shape.Dim) {
			if slices.ContainsFunc((*x).Walk(), func(x *kernel.Expr) bool { return overwritten[x.Buffer] }) {
				held := temporary((*x).DType, loops, tillCommit)
				early := &kernel.Stage{Loops: loops, Over: over, Picks: e.Picks, Store: held, Value: *x, Sites: e.Sites}
				d.stages[running], *x = append(d.stages[running], early.Edit(unchanged)), held.Expr()
			}
		}
		if e.accumulates {
			hold(&e.Value.Args[1], e.Vars(), nil)
		} else {
			hold(&e.Value, slices.Concat(e.Loops, e.Serial), e.Over)
		}
		*e.Stage = *e.Edit(unchanged) // without the picks that only the update used
		for i, p := range e.Picks {
			hold(&e.Picks[i].Load, kernel.Among(e.Vars(), e.Reach(p.Var.Vars())), nil)
		}
	}
}
