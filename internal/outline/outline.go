// Package outline prints a program as a graph of kernels and buffers, in text or in Graphviz's language.
package outline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// An Outline is a program's kernels, in the order in which they run.
type Outline []Kernel

// A Kernel is a vertex that reads and writes buffers.
type Kernel struct {
	Name, Title   string
	Notes         []string
	Blocks        []*Block // that it is in, the outermost first
	Reads, Writes []Buffer
}

// A Block is a loop's body or a branch's side. Kernels that share one have the same pointer.
type Block struct{ Header string }

// A Buffer is identified by its Place and its Name.
type Buffer struct{ Place, Name, Type, Why string }

func (b Buffer) String() string { return b.Name + " " + b.Type }

// walk calls visit for each kernel with the number of blocks that have ended before it, and those that begin.
func (o Outline) walk(visit func(k Kernel, ended int, begun []*Block)) {
	var open []*Block
	for _, k := range o {
		kept := 0
		for kept < min(len(open), len(k.Blocks)) && open[kept] == k.Blocks[kept] {
			kept++
		}
		visit(k, len(open)-kept, k.Blocks[kept:])
		open = k.Blocks
	}
}

// String prints each kernel as an assignment, indented under its blocks, and why each buffer is stored where it is first written.
func (o Outline) String() string {
	var text strings.Builder
	line := func(depth int, format string, args ...any) {
		fmt.Fprintf(&text, strings.Repeat("  ", depth)+format+"\n", args...)
	}
	written := map[Buffer]bool{}
	o.walk(func(k Kernel, _ int, begun []*Block) {
		depth := len(k.Blocks)
		for i, b := range begun {
			line(depth-len(begun)+i, "%s:", b.Header)
		}
		var results, operands []string
		for _, b := range k.Writes {
			results = append(results, b.String())
		}
		for _, b := range k.Reads {
			operands = append(operands, b.Name)
		}
		line(depth, "%s: %s", k.Name, k.Title)
		line(depth+1, "%s <- %s", strings.Join(results, ", "), cmp.Or(strings.Join(operands, ", "), "nothing"))
		for _, note := range k.Notes {
			line(depth+1, "%s", note)
		}
		for _, b := range k.Writes {
			if b.Why != "" && !written[b] {
				line(depth+1, "// %s is %s", b.Name, b.Why)
			}
			written[b] = true
		}
	})
	return text.String()
}

// DOT draws kernels as boxes, buffers as ellipses and blocks as clusters. A buffer lies where it is first used.
func (o Outline) DOT() string {
	var text, edges strings.Builder
	text.WriteString("digraph weft {\n")
	ids, vertices, depth := map[[2]string]int{}, 0, 0
	fresh := func() int { vertices++; return vertices }
	buffer := func(b Buffer) int {
		key := [2]string{b.Place, b.Name}
		if ids[key] == 0 {
			ids[key] = fresh()
			fmt.Fprintf(&text, "\tn%d [label=%s tooltip=%s];\n", ids[key], Quote(b.Place+" "+b.Name, b.Type), Quote(b.Why))
		}
		return ids[key]
	}
	o.walk(func(k Kernel, ended int, begun []*Block) {
		text.WriteString(strings.Repeat("\t}\n", ended))
		for _, b := range begun {
			fmt.Fprintf(&text, "\tsubgraph cluster_%d {\n\tlabel=%s;\n", fresh(), Quote(b.Header))
		}
		id := fresh()
		fmt.Fprintf(&text, "\tn%d [shape=box label=%s];\n", id, Quote(slices.Concat([]string{k.Name, k.Title}, k.Notes)...))
		for _, b := range k.Reads {
			fmt.Fprintf(&edges, "\tn%d -> n%d;\n", buffer(b), id)
		}
		for _, b := range k.Writes {
			fmt.Fprintf(&edges, "\tn%d -> n%d;\n", id, buffer(b))
		}
		depth = len(k.Blocks)
	})
	return text.String() + strings.Repeat("\t}\n", depth) + edges.String() + "}\n"
}

// Quote returns lines of text as a label. Graphviz reads escapes and entities even inside quotes.
func Quote(lines ...string) string { return `"` + escaper.Replace(strings.Join(lines, "\n")) + `"` }

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "&", "&amp;")
