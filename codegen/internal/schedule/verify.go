package schedule

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft-tensor/weft/codegen/internal/tile"
	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// verifyStages checks each stage as a whole, while scratch buffers still have room for every task.
func (d *draft) verifyStages() {
	d.verifyEach(func(n *nest) error { return d.family.verifier.Stage(d.claims(n)) })
}

// verifyTasks checks what one task does. All tasks use the same places in scratch, so the first stands for them.
func (d *draft) verifyTasks() {
	d.verifyEach(func(n *nest) error {
		first := d.claims(n)
		for _, l := range d.out.Shared {
			if l.Share < 1 {
				return fmt.Errorf("a task takes none of %v", l.Var)
			}
			own := shape.Var(kernel.ID(l.Var), l.Var.Extent().Min(l.Length))
			first = first.Replace(l.Var, own, own)
		}
		return errors.Join(d.family.verifier.Stage(first), d.checkTile(n), d.checkScratch(n))
	})
}

func (d *draft) verifyEach(check func(*nest) error) {
	if d.family.verifier == nil {
		return
	}
	for _, n := range d.nests {
		if err := check(n); err != nil {
			panic(err)
		}
	}
}

// claims returns a nest's stage with what is known of the sizes at which it runs.
func (d *draft) claims(n *nest) *kernel.Stage {
	s := *n.plainStage()
	s.Block, s.Needed = d.family.block, slices.Concat(s.Needed, kernel.PredicatesOf(d.kernel.When))
	return &s
}

// plainStage restates a sparse nest as one reduction, whose loads are guarded by what its marks and its loops' bounds ensure.
func (n *nest) plainStage() *kernel.Stage {
	if !n.Sparse {
		return n.Stage
	}
	s := n.Stage.Edit(func(e *kernel.Expr) *kernel.Expr {
		if e.Kind == kernel.Load && e.Buffer != n.Stage.Store.Buffer {
			e.Guards = slices.Concat(e.Guards, n.Stage.When, []shape.Dim{n.sparsity.marked})
		}
		return e
	})
	stored := s.Store.Index.Vars()
	s.Loops, s.Over = kernel.Among(s.Loops, stored), append(kernel.Among(s.Loops, ^stored), s.Over...)
	return s
}

// checkTile checks that the lanes and copies of a tile, which the emitter finds by strides, are the stage's own elements.
func (d *draft) checkTile(n *nest) error {
	s, t := n.Stage, &n.Tile
	space := tile.NewSpace(&d.family.machine.ISA, s, d.out.shareOf, false)
	for _, direction := range tile.Directions {
		span := t.Spans[direction]
		switch {
		case span.Loop.Vars() == 0 && span.Count == 1:
		case !slices.Contains(s.Vars(), span.Loop):
			return fmt.Errorf("%v runs along no loop of its stage", t)
		case !space.Allows(span, t.Pitch(direction)):
			return fmt.Errorf("an index of %v is not linear along %v", t, span.Loop)
		case t.Along(direction, space.Terms) && span.Loop != s.Over[len(s.Over)-1] && !t.Along(tile.Vectors, space.Terms):
			return fmt.Errorf("%v takes steps of a loop that is not innermost", t)
		}
	}
	return nil
}

// checkScratch checks that each scratch buffer of a nest lies in the scratch memory, and that nothing has overwritten what it reads.
func (d *draft) checkScratch(n *nest) error {
	earlier, estimable := d.nests[:slices.Index(d.nests, n)], true
	for b := range d.out.ScratchAt { // the estimates make a size such as 8-n negative, which no run does
		estimable = estimable && kernel.Estimate(b.Bytes()) > 0
	}
	for i, a := range n.Stage.Accesses() {
		b := a.Buffer
		if b.Place != kernel.Scratch {
			continue
		}
		at, placed := d.out.ScratchAt[b]
		if !placed || estimable && kernel.Estimate(at.Add(b.Bytes())) > kernel.Estimate(d.out.Scratch) {
			return fmt.Errorf("the %v bytes at %v are outside the %v of scratch", b.Bytes(), at, d.out.Scratch)
		}
		if i == 0 {
			continue
		}
		var latest *kernel.Buffer
		for _, other := range earlier {
			if written := other.Stage.Store.Buffer; written.Place == kernel.Scratch && d.out.ScratchAt[written] == at && kernel.Estimate(written.Bytes()) > 0 {
				latest = written
			}
		}
		if latest != b && kernel.Estimate(b.Bytes()) > 0 {
			return fmt.Errorf("the scratch at %v does not hold what is read there", at)
		}
	}
	return nil
}
