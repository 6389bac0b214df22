package runtime

import (
	"cmp"
	"math"
	"slices"
)

// maxBytes bounds every size and offset, so that adding two cannot overflow.
const maxBytes = math.MaxInt / 2 &^ 63

func addBytes(a, b int) int { return min(min(a, maxBytes)+min(b, maxBytes), maxBytes) }

// A slot is a range of the arena that is in use from step first to step last, both included.
type slot struct {
	first, last  int
	offset, size int
}

// A planner gives offsets to slots. It keeps its working memory between plans.
//
// Placed slots are recorded in a segment tree over time, so finding the ranges
// that a lifetime must avoid takes logarithmic time however many slots are live.
type planner struct {
	nodes     []timeNode
	steps     int
	order     []int
	offsets   []int
	obstacles []ranges
	change    []int
	holes     holes
}

// A timeNode stands for a run of steps.
type timeNode struct {
	always ranges // of the slots recorded here, which are live throughout
	ever   ranges // of the slots recorded here or below
}

// plan places the slots so that those live together are apart. It returns the
// bytes that they span, and the peak of live bytes, which no plan can beat.
//
// In order of time, from both ends of the arena, is exact on chains. Filling holes suits
// many long lifetimes, and largest first suits branching graphs. The best of the three wins.
func (p *planner) plan(slots []slot) (extent, peak int) {
	extent, peak = math.MaxInt, p.peak(slots)
	p.order, p.offsets = resize(p.order, len(slots)), resize(p.offsets, len(slots))
	for i := range slots {
		p.order[i] = i
	}
	isExact := func(reached int) bool {
		if reached < extent {
			extent = reached
			for i := range slots {
				slots[i].offset = p.offsets[i]
			}
		}
		return extent <= peak
	}
	larger := func(i, j int) int { return cmp.Compare(slots[j].size, slots[i].size) }
	earlier := func(i, j int) int { return slots[i].first - slots[j].first }
	slices.SortFunc(p.order, func(i, j int) int { return cmp.Or(earlier(i, j), larger(i, j), i-j) })
	if isExact(p.holes.place(slots, p.order, p.offsets)) || isExact(p.place(slots, peak)) {
		return extent, peak
	}
	slices.SortFunc(p.order, func(i, j int) int { return cmp.Or(larger(i, j), earlier(i, j), i-j) })
	isExact(p.place(slots, 0))
	return extent, peak
}

func (p *planner) peak(slots []slot) (peak int) {
	p.steps = 1
	for _, s := range slots {
		p.steps = max(p.steps, s.last+1)
	}
	p.change = resize(p.change, p.steps+1)
	clear(p.change)
	for _, s := range slots {
		p.change[s.first] += s.size
		p.change[s.last+1] -= s.size
	}
	live := 0
	for _, change := range p.change {
		live += change
		peak = max(peak, live)
	}
	return min(peak, maxBytes)
}

// place puts each slot in turn at the bottom, or else against the ceiling, or else as low as it fits.
func (p *planner) place(slots []slot, ceiling int) (extent int) {
	p.nodes = resize(p.nodes, 2*p.steps)
	for i, n := range p.nodes {
		p.nodes[i] = timeNode{n.always[:0], n.ever[:0]}
	}
	for _, i := range p.order {
		s := slots[i]
		if s.offset = 0; s.size > 0 {
			p.obstacles = p.obstacles[:0]
			p.visit(s, 0, 0, p.steps, func(n *timeNode, within bool) {
				if within {
					p.obstacles = append(p.obstacles, n.ever)
				} else if len(n.always) > 0 {
					p.obstacles = append(p.obstacles, n.always)
				}
			})
			s.offset = p.fit(0, s.size)
			if top := ceiling - s.size; s.offset > 0 && top > s.offset && p.fit(top, s.size) == top {
				s.offset = top
			}
			taken := interval{s.offset, addBytes(s.offset, s.size)}
			p.visit(s, 0, 0, p.steps, func(n *timeNode, within bool) {
				if n.ever.add(taken); within {
					n.always.add(taken)
				}
			})
			extent = max(extent, taken.end)
		}
		p.offsets[i] = s.offset
	}
	return extent
}

// visit calls f on the nodes that meet s's lifetime, down to those that lie
// within it. The node given covers the steps from begin up to end.
func (p *planner) visit(s slot, node, begin, end int, f func(n *timeNode, within bool)) {
	within := s.first <= begin && end-1 <= s.last
	if f(&p.nodes[node], within); within {
		return
	}
	middle := (begin + end) / 2
	if s.first < middle {
		p.visit(s, node+1, begin, middle, f)
	}
	if s.last >= middle {
		p.visit(s, node+2*(middle-begin), middle, end, f)
	}
}

// fit returns the least offset, from the one given, at which size bytes meet no
// obstacle. It drops the obstacles that it passes.
func (p *planner) fit(offset, size int) int {
	for moved := true; moved; {
		moved = false
		for i, r := range p.obstacles {
			for ; len(r) > 0 && r[0].begin < offset+size; r = r[1:] {
				if r[0].end > offset {
					offset, moved = r[0].end, true
				}
			}
			p.obstacles[i] = r
		}
	}
	return offset
}

type interval struct{ begin, end int }

// ranges are sorted intervals that do not touch.
type ranges []interval

// add takes in an interval. To bound the planner's work, a set that has grown
// long gives up its smallest gap.
func (r *ranges) add(n interval) {
	const longest = 24
	set, first := *r, 0
	for first < len(set) && set[first].end < n.begin {
		first++
	}
	last := first
	for ; last < len(set) && set[last].begin <= n.end; last++ {
		n = interval{min(n.begin, set[last].begin), max(n.end, set[last].end)}
	}
	if last == first+1 {
		set[first] = n
		return
	}
	if set = slices.Replace(set, first, last, n); len(set) > longest {
		gap := func(i int) int { return set[i].begin - set[i-1].end }
		least := 1
		for i := 2; i < len(set); i++ {
			if gap(i) < gap(least) {
				least = i
			}
		}
		set[least-1].end = set[least].end
		set = slices.Delete(set, least, least+1)
	}
	*r = set
}

// resize returns s with length n, keeping its memory and contents if it can.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
