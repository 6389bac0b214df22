package schedule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft-tensor/weft/codegen/internal/tile"
)

// String prints the loop nests as indented pseudo-code. Offsets in scratch count from the task's share.
func (s *Schedule) String() string {
	if s.Sort != nil {
		return s.Sort.String() + "\n"
	}
	var text strings.Builder
	var shares []string
	for _, l := range s.Shared {
		shares = append(shares, fmt.Sprintf("%v < %v by %s", l.Var, l.Var.Extent(), l.describe()))
	}
	fmt.Fprintf(&text, "%s:\n", heading("parallel", shares))
	if s.Repeat != nil {
		fmt.Fprintf(&text, " %v:\n", s.Repeat)
	}
	for _, n := range s.Nests {
		for _, r := range n.Reasons {
			fmt.Fprintf(&text, "  // %s is %s, because %s\n", r.Buffer.Name, r.Decision, r.Because)
		}
		var loops []string
		for _, v := range slices.Concat(n.Stage.Loops, n.Stage.Serial) {
			if s.sharedAt(v) >= 0 {
				loops = append(loops, v.String())
			} else {
				loops = append(loops, n.Stage.Ranges(v))
			}
		}
		fmt.Fprintf(&text, "  %s:\n", strings.TrimSpace(heading("for", loops)+" "+n.Tile.String()))
		for _, line := range n.Stage.Statements() {
			fmt.Fprintf(&text, "    %s\n", line)
		}
	}
	return text.String()
}

func (l SharedLoop) describe() string {
	if tile.IsStatic(l.Length) {
		return l.Length.String()
	}
	return fmt.Sprintf("multiples of %d", l.Share)
}

func heading(keyword string, loops []string) string {
	if len(loops) == 0 {
		return "once"
	}
	return keyword + " " + strings.Join(loops, ", ")
}
