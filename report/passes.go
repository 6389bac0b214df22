package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/kernel"
)

// longestPass is the most lines that the page lists for a pass. Of a longer program it lists only changed ones.
const longestPass = 2000

// A pass has the lines of the program that it left, unless they are those of the pass before.
type pass struct {
	Name, Unit            string
	Count, Added, Removed int
	Changed               bool
	Pane                  int

	lines []line
}

type line struct {
	text    string
	sources []int
	added   bool // by this pass
	removed bool // by the next pass that changes anything

	identity identity
}

// An identity is what a node keeps through a pass that leaves it alone. Its number and its operands' may change.
type identity struct {
	site graph.Site
	op   graph.Op
	rest string
}

// A history is the passes so far.
type history struct {
	unit   string
	passes []pass
	before []line
}

func (h *history) record(name string, lines []line) {
	p := pass{Name: name, Unit: h.unit, Count: len(lines)}
	if len(h.passes) > 0 {
		p.Added = markAbsent(lines, h.before, func(l *line) { l.added = true })
		p.Removed = markAbsent(h.before, lines, func(l *line) { l.removed = true })
	}
	if p.Changed = len(h.passes) == 0 || p.Added+p.Removed > 0; p.Changed {
		p.lines, h.before = lines, lines
	}
	h.passes = append(h.passes, p)
}

// show adds a pane for each pass that changed something.
func (h *history) show(b *bulk) []pass {
	for i, p := range h.passes {
		if p.Changed {
			h.passes[i].Pane = b.add(pane{Rows: rowsOf(p.lines)})
		}
	}
	return h.passes
}

func rowsOf(lines []line) (rows []row) {
	shown := lines
	if len(lines) > longestPass {
		shown = slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return !l.added && !l.removed })
		shown = shown[:min(len(shown), longestPass)]
	}
	rows = make([]row, len(shown))
	for i, l := range shown {
		switch rows[i] = (row{Text: l.text, Sources: l.sources}); {
		case l.removed:
			rows[i].Class = "removed"
		case l.added:
			rows[i].Class = "added"
		}
	}
	if left := len(lines) - len(shown); left > 0 {
		rows = append(rows, row{Text: fmt.Sprintf("%d more lines are left out", left), Class: "constant"})
	}
	return rows
}

func listNodes(g *graph.Graph, sources *sourceTable) (lines []line) {
	for _, n := range liveNodes(g) {
		text := describe(n)
		// The text is "%id = op", a word for each operand, and then any attributes and type.
		rest := strings.Join(strings.Split(text, " ")[3+len(n.Args):], " ")
		lines = append(lines, line{text: text, sources: sources.of(n.Site), identity: identity{n.Site, n.Op, rest}})
	}
	return lines
}

// listStages prints the loop nests of a plan, before the next pass changes them.
func listStages(plan *kernel.Plan, names *kernel.Lister, sources *sourceTable) (lines []line) {
	for _, k := range slices.Concat(plan.Setup, plan.Kernels, plan.Commit) {
		for _, s := range k.Stages {
			s = names.Named(s)
			head, from := s.Header(), sources.of(s.Sites...)
			lines = append(lines, line{text: head, sources: from, identity: identity{rest: s.Store.Buffer.Name + head}})
			for _, text := range s.Statements() {
				lines = append(lines, line{text: "  " + text, sources: from, identity: identity{rest: text}})
			}
		}
	}
	return lines
}

// describe leaves out the values of weights, which would push their type out of view.
func describe(n *graph.Node) string {
	if n.Op == graph.Const && n.Attrs.Array.Len() > 4 {
		return fmt.Sprintf("%%%d = const : %v%v", n.ID(), n.DType, n.Shape)
	}
	return n.String()
}

func liveNodes(g *graph.Graph) (nodes []*graph.Node) {
	for id, live := range g.Live() {
		if live {
			nodes = append(nodes, g.All()[id])
		}
	}
	return nodes
}

// markAbsent marks and counts the lines that have no counterpart among others.
func markAbsent(lines, others []line, mark func(*line)) (count int) {
	left := map[identity]int{}
	for _, l := range others {
		left[l.identity]++
	}
	for i := range lines {
		if left[lines[i].identity]--; left[lines[i].identity] < 0 {
			mark(&lines[i])
			count++
		}
	}
	return count
}
