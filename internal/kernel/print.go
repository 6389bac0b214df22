package kernel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

// String prints the access by its offset, which shows the strides.
func (a Access) String() string { return fmt.Sprintf("%s[%v]", a.Buffer.Name, a.Offset()) }

// Statements prints the body of a stage. A value with several uses gets a line and a name.
func (s *Stage) Statements() (lines []string) {
	if s.Sort != nil {
		return []string{fmt.Sprintf("%s = %v(%s)", s.Store.Buffer.Name, s.Sort.Op, s.Value.Buffer.Name)}
	}
	exprs, uses := s.Exprs(), map[*Expr]int{}
	for _, e := range exprs {
		for _, arg := range e.Args {
			uses[arg]++
		}
	}
	text := map[*Expr]string{}
	for i, e := range exprs {
		text[e] = s.describe(e, text)
		if i < len(s.Picks) {
			lines = append(lines, fmt.Sprintf("%v = %s", s.Picks[i].Var, text[e]))
		} else if len(e.Args) > 0 && (uses[e] > 1 || len(text[e]) > 80 && e != s.Value) {
			name := fmt.Sprintf("v%d", len(lines))
			lines, text[e] = append(lines, name+" = "+text[e]), name
		}
	}
	return append(lines, fmt.Sprintf("%v = %s%s", s.Store, text[s.Value], provided(s.Needed)))
}

func (s *Stage) describe(e *Expr, text map[*Expr]string) string {
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		args[i] = text[arg]
	}
	switch e.Kind {
	case Literal:
		return e.Scalar.String()
	case Load:
		return e.String()
	case Index:
		return fmt.Sprintf("%v(%v)", e.DType, e.Dim)
	case Holds:
		return fmt.Sprintf("%v >= 0", e.Dim)
	case Reduce:
		terms := Ranges(s.Over)
		if s.IsSegmented() {
			terms = fmt.Sprintf("%v < %v", s.Over[0], s.Segment.Length)
		}
		if len(args) > 1 {
			terms += " marked in " + args[1]
		}
		return fmt.Sprintf("reduce.%v(%s for %s%s)", e.Op, args[0], terms, provided(s.When))
	case Choice:
		return fmt.Sprintf("[%s][%v]", strings.Join(args, ", "), s.Serial[0])
	case Rank:
		return fmt.Sprintf("rank.%v(%s)", e.Op, args[0])
	case Keep:
		return fmt.Sprintf("keep(%s if %s)", args[0], args[1])
	case Case:
		return fmt.Sprintf("[%s][%v]", strings.Join(args, ", "), e.Dim)
	case Scan:
		return fmt.Sprintf("scan.%v(%s)", e.Op, args[0])
	}
	if e.Op == graph.Cast {
		return fmt.Sprintf("%v(%s)", e.DType, args[0])
	}
	return fmt.Sprintf("%v(%s)", e.Op, strings.Join(args, ", "))
}

// Ranges prints loops as "i0 < 4, i1 < n".
func Ranges(loops []shape.Dim) string {
	parts := make([]string, len(loops))
	for i, v := range loops {
		parts[i] = fmt.Sprintf("%v < %v", v, v.Extent())
	}
	return strings.Join(parts, ", ")
}

func provided(predicates []shape.Dim) (text string) {
	for _, m := range predicates {
		text += fmt.Sprintf(" if %v >= 0", m)
	}
	return text
}

// A Lister prints stages whose buffers have no names yet. The zero Lister is ready to use.
type Lister struct{ names map[*Buffer]string }

// Named returns a copy of s for printing, whose buffers have the same names as in earlier calls.
func (l *Lister) Named(s *Stage) *Stage {
	copies := map[*Buffer]*Buffer{} // made anew, because a pass may have changed a buffer since the last call
	return s.OnAccesses(func(a Access) Access {
		if copies[a.Buffer] == nil {
			copies[a.Buffer] = new(*a.Buffer)
			copies[a.Buffer].Name = l.name(a.Buffer)
		}
		return Access{copies[a.Buffer], a.Index}
	})
}

func (l *Lister) name(b *Buffer) string {
	if l.names == nil {
		l.names = map[*Buffer]string{}
	}
	if b.Name == "" && l.names[b] == "" {
		l.names[b] = fmt.Sprint("b", len(l.names))
	}
	return cmp.Or(l.names[b], b.Name)
}

// Header prints the loops of a stage.
func (s *Stage) Header() string {
	if loops := slices.Concat(s.Loops, s.Serial); len(loops) > 0 {
		return "for " + s.Ranges(loops...) + ":"
	}
	return "once:"
}

var phaseNames = [...]string{"setup", "kernel", "commit"}

// String prints every kernel, with the reasons for its stages, indented under its blocks.
func (p *Plan) String() string {
	var text strings.Builder
	var lister Lister
	var previous *Block
	line := func(in *Block, format string, args ...any) {
		fmt.Fprintf(&text, strings.Repeat("  ", len(slices.Collect(in.Outward())))+format+"\n", args...)
	}
	for phase, kernels := range [][]*Kernel{p.Setup, p.Kernels, p.Commit} {
		for _, k := range kernels {
			in := k.Block()
			for _, b := range slices.Backward(slices.Collect(in.Outward())) {
				if !previous.Within(b) {
					line(b.Outer, "%s:", b.Header(lister.name))
				}
			}
			previous = in
			line(in, "%s(%s):", phaseNames[phase], Ranges(k.Shared))
			for _, c := range k.When {
				line(in, "  only if %v", c)
			}
			for _, s := range k.Stages {
				s = lister.Named(s)
				line(in, "  %s", s.Header())
				for _, reason := range s.Reasons() {
					line(in, "    // %v", reason)
				}
				for _, statement := range s.Statements() {
					line(in, "    %s", statement)
				}
				if b := s.Store.Buffer; b.Measure != nil {
					line(in, "  measure %s as %v", b.Name, b.Measure.Symbol)
				}
			}
		}
	}
	return text.String()
}
