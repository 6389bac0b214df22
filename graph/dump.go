package graph

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kr/pretty"

	"github.com/weft-tensor/weft/shape"
)

// String prints g with one node a line. The text depends only on g's structure,
// so it has no addresses and no source positions.
func (g *Graph) String() string {
	var text strings.Builder
	for _, n := range g.nodes {
		fmt.Fprintln(&text, n)
		for _, body := range n.Bodies() {
			text.WriteString(nest(body.String()))
		}
	}
	for _, r := range Distinct(g.Requirements) {
		fmt.Fprintf(&text, "require %v\n", r.Condition)
	}
	for _, root := range g.sinks() {
		fmt.Fprintf(&text, "%s = %s\n", root.label, root.node.ref())
	}
	if err := g.Err(); err != nil {
		fmt.Fprintf(&text, "error: %v\n", err)
	}
	return text.String()
}

// nest indents a body's text, in braces.
func nest(body string) string {
	return "{\n" + strings.TrimSuffix("  "+strings.ReplaceAll(body, "\n", "\n  "), "  ") + "}\n"
}

// A sink is a use of a node from outside the graph.
type sink struct {
	label string
	node  *Node
}

func (g *Graph) sinks() (sinks []sink) {
	for _, c := range g.Checks {
		sinks = append(sinks, sink{fmt.Sprintf("check index into %v", c.Size), c.Index})
	}
	for _, u := range g.updates {
		sinks = append(sinks, sink{fmt.Sprintf("update %q", u.State.name), u.Node})
	}
	for _, o := range g.outputs {
		sinks = append(sinks, sink{fmt.Sprintf("output %q", o.Name), o.Node})
	}
	return sinks
}

// String prints n as %2 = add %0 %1 : float32[n,4].
func (n *Node) String() string {
	words := []string{n.ref(), "=", n.Op.String()}
	for _, arg := range n.Args {
		words = append(words, arg.ref())
	}
	if attrs := n.describeAttrs(); attrs != "" {
		words = append(words, attrs)
	}
	if !n.Op.IsControl() {
		words = append(words, ":", n.describeType())
	}
	return strings.Join(words, " ")
}

func (n *Node) describeType() string {
	if n.Op.IsControl() {
		return ""
	}
	return n.DType.String() + n.Shape.String()
}

func (n *Node) ref() string {
	if n == nil {
		return "nil"
	}
	return "%" + strconv.Itoa(n.index)
}

// describeAttrs prints what n's op reads from Attrs and its type does not already say.
func (n *Node) describeAttrs() string {
	switch a := n.Attrs; n.Op {
	case Input:
		return strconv.Quote(a.Name)
	case Const:
		return a.Array.preview()
	case Read:
		return strconv.Quote(a.State.name)
	case Literal:
		return a.Scalar.String()
	case Size:
		return a.Shape[0].String()
	case Permute:
		return fmt.Sprintf("axes=%v", shape.Of(a.Axes...))
	case Slice:
		return fmt.Sprintf("axis=%d start=%v step=%d", a.Axis, a.Start, a.Step)
	case Pad:
		return fmt.Sprintf("axis=%d before=%v after=%v between=%d", a.Axis, a.Before, a.After, a.Step-1)
	case Stretch:
		return fmt.Sprintf("axis=%d", a.Axis)
	case Window:
		return fmt.Sprintf("axis=%d step=%d", a.Axis, a.Step)
	case Loop:
		text := a.Control.String()
		if a.Count != Endless {
			text = fmt.Sprintf("count=%v %s", a.Count, text)
		}
		if a.Descending {
			text += " backward"
		}
		return text
	case Measure:
		return "as " + n.Symbol()
	case Result:
		return strconv.Itoa(a.Index)
	case Reduce:
		return fmt.Sprintf("%v axes=%v", a.Combine, shape.Of(a.Axes...))
	case Scan, Scatter, Sort, ArgSort, Rank, Concat, Gather, Segments:
		text := fmt.Sprintf("axis=%d", a.Axis)
		if a.Combine != 0 {
			text = a.Combine.String() + " " + text
		}
		if a.Descending {
			text += " descending"
		}
		return text
	}
	return ""
}

// String prints how a Loop treats its operands.
func (c *Control) String() string {
	text := fmt.Sprintf("carried=%d sliced=%d", c.Carried, c.Sliced)
	if c.While {
		text += " while"
	}
	return text
}

// preview prints the first few elements on one line.
func (a *Array) preview() (text string) {
	defer a.describeFailedRead(&text)
	const most = 6
	var words []string
	for i := range min(a.Len(), most) {
		words = append(words, a.Item(i).String())
	}
	if a.Len() > most {
		words = append(words, "...")
	}
	return "{" + strings.Join(words, " ") + "}"
}

// Dump prints every field of every node as a Go value, source positions included.
// Operands appear by ID, so the text is linear in the size of the graph.
func (g *Graph) Dump() string {
	type node struct {
		ID    int
		Op    verbatim
		Args  []int
		Attrs verbatim
		DType verbatim
		Shape verbatim
		Site  string
	}
	type root struct {
		Use  string
		Node int
	}
	type requirement struct{ Condition, Site string }
	var text strings.Builder
	record := func(value any) { text.WriteString(pretty.Sprint(value) + "\n") }
	for _, n := range g.nodes {
		flat := node{n.index, verbatim(n.Op.String()), nil, verbatim(n.Attrs.GoString()), verbatim(n.DType.String()), verbatim(n.Shape.String()), n.Site.String()}
		for _, arg := range n.Args {
			flat.Args = append(flat.Args, arg.index)
		}
		record(flat)
		for _, body := range n.Bodies() {
			text.WriteString(nest(body.Dump()))
		}
	}
	for _, r := range Distinct(g.Requirements) {
		record(requirement{fmt.Sprint(r.Condition), r.Site.String()})
	}
	for _, s := range g.sinks() {
		record(root{s.label, s.node.index})
	}
	return text.String()
}

// A verbatim is text that a structural dump shows without quotes.
type verbatim string

// GoString returns the text.
func (v verbatim) GoString() string { return string(v) }

// GoString prints the fields that are set.
func (a Attrs) GoString() string {
	var fields []string
	field := func(name string, set bool, value any) {
		if set {
			fields = append(fields, fmt.Sprintf("%s: %v", name, value))
		}
	}
	field("Name", a.Name != "", strconv.Quote(a.Name))
	field("DType", a.DType != 0, a.DType)
	field("Combine", a.Combine != 0, a.Combine)
	field("Descending", a.Descending, true)
	field("Shields", a.Shields, true)
	field("Shape", a.Shape != nil, a.Shape)
	field("Axes", a.Axes != nil, a.Axes)
	field("Axis", a.Axis != 0, a.Axis)
	field("Step", a.Step != 0, a.Step)
	field("Start", !a.Start.Is(0), a.Start)
	field("Count", !a.Count.Is(0), a.Count)
	field("Before", !a.Before.Is(0), a.Before)
	field("After", !a.After.Is(0), a.After)
	field("Scalar", a.Scalar.DType != 0, a.Scalar)
	field("Control", a.Control != nil, a.Control)
	field("Index", a.Index != 0, a.Index)
	field("Cause", a.Cause != nil, a.Cause)
	if a.Array != nil {
		field("Array", true, a.Array.preview())
	}
	if a.State != nil {
		field("State", true, strconv.Quote(a.State.name))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}
