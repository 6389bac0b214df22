package lower

import (
	"cmp"
	"slices"

	"github.com/weft-tensor/weft/internal/kernel"
	"github.com/weft-tensor/weft/shape"
)

// A chain is the stages that write one buffer, its result, and those before them that only they need.
// A strip of the result needs only a slightly larger strip of each buffer between them.
type chain struct {
	all    []*kernel.Stage // that run
	uses   map[*kernel.Buffer]*use
	result *kernel.Buffer
	axes   []int // of the result, along which it is cut

	members []int            // places in all
	passed  []*kernel.Buffer // from member to member
	reaches map[*kernel.Buffer][]reach
}

// A reach is what a strip of the result needs of a buffer, along one of the axes that are cut.
// For the result's places from a up to b, it is those from scale*a+before up to scale*b+after.
type reach struct{ axis, scale, before, after int }

// overlap returns how many places two neighbouring strips both need.
func (r reach) overlap() int { return r.after - r.before }

func (r reach) size(length int) int { return r.scale*length + r.overlap() }

// findChain returns the chain whose last stage is at a place, or nil if it would gain nothing. It takes no stage before first.
func findChain(all []*kernel.Stage, uses map[*kernel.Buffer]*use, first, last, room int) *chain {
	result := all[last].Store.Buffer
	c := &chain{all: all, uses: uses, result: result, axes: longAxes(result), reaches: map[*kernel.Buffer][]reach{}}
	var own []reach
	for _, axis := range c.axes {
		own = append(own, reach{axis: axis, scale: 1})
	}
	u := uses[result]
	if len(own) == 0 || result.Place == kernel.State || last != slices.Max(u.writers) || len(u.readers) > 0 && u.readers[0] <= last || !c.add(result, own, first) {
		return nil
	}
	for at := last; at >= max(first, slices.Min(c.members)-maxChainStages) && len(c.members) < maxChainStages; at-- {
		b := all[at].Store.Buffer
		if u := uses[b]; at != slices.Max(u.writers) || b == result || b.Place != kernel.Temporary || b.Order != nil || u.pinned || !c.isOnlyReader(b) || !isPlausible(atLeast(b.Bytes(), room)) {
			continue
		}
		if reaches, ok := c.trace(b); ok && c.add(b, reaches, first) {
			c.passed = append(c.passed, b)
		}
	}
	if slices.Sort(c.members); !c.pays() {
		return nil
	}
	return c
}

// longAxes returns the axes of a buffer but for a pixel's channels, or a few planes.
func longAxes(b *kernel.Buffer) (axes []int) {
	most := mostChannels
	for _, axis := range slices.Backward(b.Axes()) {
		if n, static := b.Shape[axis].Int(); !static || n > most {
			axes, most = append(axes, axis), mostPlanes
		}
	}
	slices.Reverse(axes)
	return axes
}

func (c *chain) isOnlyReader(b *kernel.Buffer) bool {
	u := c.uses[b]
	return len(u.readers) > 0 && !slices.ContainsFunc(u.readers, func(at int) bool { return !slices.Contains(c.members, at) && !slices.Contains(u.writers, at) })
}

// add makes members of a buffer's writers, if each of them can be cut into strips.
func (c *chain) add(b *kernel.Buffer, reaches []reach, first int) bool {
	writers := c.uses[b].writers
	if writers[0] < first || slices.ContainsFunc(writers, func(at int) bool { return !isStencil(c.all[at]) || !storesInOrder(c.all[at], reaches) }) {
		return false
	}
	c.members, c.reaches[b] = append(c.members, writers...), reaches
	return true
}

// isStencil reports whether a stage is elementwise, mixes a few channels, or slides a window with a few sets of weights.
// The layers of a network do more, and have tiles and layouts of their own.
func isStencil(s *kernel.Stage) bool {
	if _, static := kernel.Extents(s.Over).Ints(); !static || !storesOnce(s) || s.Partial || s.Winograd.Outputs > 0 || kernel.Trips(s.Over...) > mostStripTaps {
		return false
	}
	var sliding, weighing shape.VarSet
	terms := shape.Index(s.Over).Vars()
	for _, load := range termLoads(s) {
		own := shape.VarSet(0)
		for _, index := range load.Index {
			if index.Vars()&terms != 0 && index.Vars()&^terms != 0 {
				own |= index.Vars()
			}
		}
		if sliding |= own; own == 0 && load.Index.Vars()&terms != 0 {
			weighing |= load.Index.Vars()
		}
	}
	mixed := kernel.Trips(kernel.Among(s.Over, ^sliding)...)
	if sliding == 0 {
		return mixed <= mostPlanes
	}
	return mixed == 1 && kernel.Trips(kernel.Among(s.Loops, weighing)...) <= mostPlanes
}

// storesInOrder reports whether a stage stores along each cut axis at one place, or at consecutive ones by a loop that moves no other axis.
func storesInOrder(s *kernel.Stage, reaches []reach) bool {
	return !slices.ContainsFunc(reaches, func(r reach) bool {
		index := s.Store.Index[r.axis]
		loops := kernel.Among(s.Loops, index.Vars())
		if len(loops) == 0 {
			return false
		}
		others := slices.Delete(slices.Clone(s.Store.Index), r.axis, r.axis+1)
		return index.Sub(loops[0]).Vars() != 0 || others.Vars()&index.Vars() != 0
	})
}

// A reading is a load of a buffer by a stage.
type reading struct {
	stage *kernel.Stage
	index shape.Index
}

// trace returns what the members need of a buffer, if that is little more than a strip.
func (c *chain) trace(b *kernel.Buffer) (reaches []reach, ok bool) {
	var readings, own []reading // its margins may be copied from its inside
	for _, at := range c.uses[b].readers {
		for _, load := range c.all[at].Loads() {
			if r := (reading{c.all[at], load.Index}); load.Buffer == b && r.stage.Store.Buffer == b {
				own = append(own, r)
			} else if load.Buffer == b {
				readings = append(readings, r)
			}
		}
	}
	for cut := range c.axes {
		r, found := c.follow(cut, readings)
		if !found || slices.ContainsFunc(reaches, func(other reach) bool { return other.axis == r.axis }) {
			return nil, false
		}
		for _, read := range readings {
			if r, ok = c.widened(r, cut, read, c.reaches[read.stage.Store.Buffer][cut]); !ok {
				return nil, false
			}
		}
		if r.overlap() > r.scale*c.mostOverlap(cut) {
			return nil, false
		}
		if vector := stripAlignment / b.DType.Size(); cut == len(c.axes)-1 && r.overlap() > 0 {
			r.before -= ((r.before-c.inside(b, r.axis))%vector + vector) % vector
			r.after += (vector - r.overlap()%vector) % vector
		}
		for _, read := range own {
			if wider, ok := c.widened(r, cut, read, r); !ok || wider != r {
				return nil, false
			}
		}
		reaches = append(reaches, r)
	}
	return reaches, true
}

// inside returns the place along an axis of a buffer from which its largest writer stores it.
func (c *chain) inside(b *kernel.Buffer, axis int) int {
	largest := slices.MaxFunc(c.uses[b].writers, func(i, j int) int {
		return cmp.Compare(kernel.Trips(c.all[i].Loops...), kernel.Trips(c.all[j].Loops...))
	})
	return c.all[largest].Store.Index[axis].ConstantTerm()
}

// mostOverlap bounds what is computed twice. The last two axes are cut into strips, and the others into single places.
func (c *chain) mostOverlap(cut int) int {
	switch len(c.axes) - cut {
	case 1:
		return mostStripTaps
	case 2:
		return mostRowOverlap
	}
	return 0
}

// follow returns an empty reach along the axis of a buffer that its readers walk as they walk a cut axis.
func (c *chain) follow(cut int, readings []reading) (reach, bool) {
	for _, read := range readings {
		theirs := c.reaches[read.stage.Store.Buffer][cut]
		for _, v := range kernel.Among(read.stage.Loops, read.stage.Store.Index[theirs.axis].Vars()) {
			for axis, index := range read.index {
				stride, _ := index.Stride(v)
				if step, _ := stride.Int(); step > 0 && step <= mostStripScale/theirs.scale {
					return reach{axis: axis, scale: step * theirs.scale, before: farReach, after: -farReach}, true
				}
			}
		}
	}
	return reach{}, false
}

// farReach stands for an unbounded distance.
const farReach = 1 << 20

// widened returns r with room for a reading, whose stage stores the places that theirs gives.
// Besides the distance between the two, the ends of the result bound it: no strip lies beyond them.
func (c *chain) widened(r reach, cut int, read reading, theirs reach) (reach, bool) {
	step, from := r.scale/theirs.scale, read.index[r.axis]
	distance := from.Sub(read.stage.Store.Index[theirs.axis].Times(step))
	least, _ := distance.Plus(step * theirs.before).Range()
	_, most := distance.Plus(step*(theirs.after-1) + 1).Range()
	fromEnd, _ := from.Sub(c.result.Shape[c.axes[cut]].Plus(-1).Times(r.scale)).Range()
	_, fromStart := from.Plus(1 - r.scale).Range()
	r.before, r.after = min(r.before, max(least, fromEnd)), max(r.after, min(most, fromStart))
	return r, r.scale%theirs.scale == 0 && r.before > -farReach && r.after < farReach
}

// pays reports whether strips overlap, or gather at places that several stages work out. Plain grouping does as well with others. It leaves out
// the layers of a network, whose channels look like a stack of images, but are best innermost.
func (c *chain) pays() bool {
	gathers := func(at int) bool {
		return slices.ContainsFunc(c.all[at].Picks, func(p kernel.Pick) bool { return slices.Contains(c.passed, p.Load.Buffer) })
	}
	if len(c.passed) > 1 && slices.ContainsFunc(c.members, gathers) {
		return true
	}
	overlapping := 0
	for cut := range c.axes {
		if slices.ContainsFunc(c.passed, func(b *kernel.Buffer) bool { return c.reaches[b][cut].overlap() > 0 }) {
			overlapping++
		}
	}
	isOpen := func(load *kernel.Expr) bool {
		b := load.Buffer
		return c.reaches[b] == nil && (b.Order == nil || !slices.IsSorted(b.Order)) && len(longAxes(b)) >= len(c.axes)
	}
	return overlapping == len(c.axes) || overlapping > 0 && !slices.ContainsFunc(c.members, func(at int) bool { return slices.ContainsFunc(c.all[at].Loads(), isOpen) })
}
