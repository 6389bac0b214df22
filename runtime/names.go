package runtime

import (
	"cmp"
	"fmt"
	"path"
	goruntime "runtime"
	"slices"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/exe"
)

// A namer names a program's kernels after the user's layers and lines. A function that the
// program calls from several lines is a helper, so the line that calls it says more than its own.
type namer struct {
	frames    map[graph.Site][]goruntime.Frame // because resolving a site is slow
	positions map[graph.Site]string
	helpers   map[string]bool
}

func (p *Program) newNamer() *namer {
	n := &namer{frames: map[graph.Site][]goruntime.Frame{}, positions: map[graph.Site]string{}, helpers: map[string]bool{}}
	callers := map[string]string{}
	for _, k := range p.namedKernels {
		for _, site := range k.Sites {
			if _, known := n.frames[site]; known {
				continue
			}
			frames := site.Frames()
			n.frames[site], n.positions[site] = frames, site.Place()
			for i := 1; i < len(frames); i++ {
				function, caller := frames[i-1].Function, lineOf(frames[i])
				callers[function] = cmp.Or(callers[function], caller)
				n.helpers[function] = n.helpers[function] || callers[function] != caller
			}
		}
	}
	return n
}

func lineOf(frame goruntime.Frame) string {
	return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
}

// source returns the layer, the line or the model's node that a kernel's main work comes from.
func (n *namer) source(k *exe.Kernel) string {
	frames, name := n.frames[k.Lead], k.Lead.Layer()
	switch {
	case name != "":
	case k.Lead == graph.Site{}:
		return "a result"
	case len(frames) == 0:
		name = k.Lead.Position()
	default:
		at := 0
		for at+1 < len(frames) && n.helpers[frames[at].Function] {
			at++
		}
		name = lineOf(frames[at])
	}
	if role := k.Lead.Role(); role != "" && role != exe.RangeCheck {
		name += " (" + role + ")"
	}
	return name
}

// lines returns all the lines that a kernel computes.
func (n *namer) lines(k *exe.Kernel) (lines []string) {
	for _, site := range k.Sites {
		if line := n.positions[site]; !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// kindOf returns the kind of a kernel's work.
func kindOf(k *exe.Kernel, d exe.Description) string {
	checks := func(site graph.Site) bool { return site.Role() == exe.RangeCheck }
	switch {
	case checks(k.Lead):
		return exe.RangeCheck
	case slices.ContainsFunc(k.Sites, checks):
		return d.Kind + " and " + exe.RangeCheck
	}
	return d.Kind
}
