package report

import (
	"fmt"
	"strings"

	"github.com/weft-tensor/weft/graph"
)

// A step is the program that a pass left.
type step struct {
	pass  string
	lines []line
}

// A pass lists the lines of a step, unless they are those of the step before.
type pass struct {
	Name, Unit            string
	Count, Added, Removed int
	Lines                 []line
}

type line struct {
	Text, Source string
	Added        bool // by this pass
	Removed      bool // by the next pass that changes anything

	identity identity
}

// An identity is what a node keeps through a pass that leaves it alone. Its number and its operands' may change.
type identity struct {
	site graph.Site
	op   graph.Op
	rest string
}

func comparePasses(steps []step, unit string) []pass {
	passes := make([]pass, len(steps))
	var before []line
	for i, s := range steps {
		lines := s.lines
		p := pass{Name: s.pass, Unit: unit, Count: len(lines)}
		if i > 0 {
			p.Added = markAbsent(lines, before, func(l *line) { l.Added = true })
			p.Removed = markAbsent(before, lines, func(l *line) { l.Removed = true })
		}
		if i == 0 || p.Added+p.Removed > 0 {
			p.Lines, before = lines, lines
		}
		passes[i] = p
	}
	return passes
}

func listNodes(g *graph.Graph, sources *sourceTable) (lines []line) {
	for _, n := range liveNodes(g) {
		text := describe(n)
		// The text is "%id = op", a word for each operand, and then the attributes and the type.
		rest := strings.SplitN(text, " ", 4+len(n.Args))[3+len(n.Args)]
		lines = append(lines, line{Text: text, Source: sources.of(n.Site), identity: identity{n.Site, n.Op, rest}})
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
