package graph

import (
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"unique"
)

// A Site is the place in a user's program that made a node. The zero Site is unknown.
type Site struct{ stack unique.Handle[stack] }

// A stack is resolved only when someone reads it, because most never are.
type stack struct {
	pcs                [24]uintptr
	label, layer, role string
}

const module = "github.com/weft-tensor/weft"

// Here returns the site of the current call into Weft.
func Here() Site { return here("") }

func here(layer string) Site {
	s := stack{layer: layer}
	runtime.Callers(3, s.pcs[:])
	return Site{unique.Make(s)}
}

// Labelled returns a site that stands for something other than Go code, such as a node of a model file.
func Labelled(label string) Site { return Site{unique.Make(stack{label: label})} }

// At calls build, and blames on site every node, requirement and mistake that it adds to g.
// Calls nest, and the innermost wins.
func (g *Graph) At(site Site, build func()) {
	outer := g.site
	defer func() { g.site = outer }()
	g.site = site
	build()
}

// Layer names the nodes that are added to g until end is called, for dumps and profiles. Calls nest, and the innermost wins.
//
//	defer g.Layer("decoder")()
func (g *Graph) Layer(name string) (end func()) {
	outer := g.layer
	g.layer = name
	return func() { g.layer = outer }
}

// Here returns the site that At has set, or else that of the current call into Weft.
func (g *Graph) Here() Site {
	if g.site != (Site{}) {
		return g.site
	}
	return here(g.layer)
}

func (s Site) value() stack {
	if s == (Site{}) {
		return stack{}
	}
	return s.stack.Value()
}

// WithRole returns the site of work that is done on s's behalf, such as its "gradient".
func (s Site) WithRole(role string) Site {
	st := s.value()
	st.role = role
	return Site{unique.Make(st)}
}

// Role returns what WithRole gave, if anything.
func (s Site) Role() string { return s.value().role }

// Layer returns the name that [Graph.Layer] gave, if any.
func (s Site) Layer() string { return s.value().layer }

// Position returns the user's file and line, as main.go:12, or the label.
func (s Site) Position() string {
	frames, _ := s.resolve()
	switch label := s.value().label; {
	case label != "":
		return label
	case len(frames) == 0:
		return "unknown"
	}
	return position(frames[0])
}

// Place returns the position, and the layer if there is one, as main.go:12 in encoder.0.
func (s Site) Place() string {
	if layer := s.Layer(); layer != "" {
		return s.Position() + " in " + layer
	}
	return s.Position()
}

func position(frame runtime.Frame) string {
	return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
}

// String returns the position and the function of Weft's that was called there, as main.go:12: MatMul.
func (s Site) String() string {
	text := s.Position()
	if _, called := s.resolve(); called != "" {
		text += ": " + called
	}
	if role := s.Role(); role != "" {
		text += " (" + role + ")"
	}
	return text
}

// Frames returns the user's call into Weft, and then its callers. It leaves out Weft and the standard library.
func (s Site) Frames() []runtime.Frame {
	frames, _ := s.resolve()
	return frames
}

// resolve also returns the name of the function of Weft's that the first frame calls.
func (s Site) resolve() (users []runtime.Frame, called string) {
	st := s.value()
	for frames, more := runtime.CallersFrames(st.pcs[:]), st.pcs[0] != 0; more; {
		var frame runtime.Frame
		switch frame, more = frames.Next(); {
		case isUsers(frame):
			users = append(users, frame)
		case users == nil && strings.HasPrefix(frame.Function, module):
			function := strings.ReplaceAll(frame.Function, "[...]", "")
			called = function[strings.LastIndexByte(function, '.')+1:]
		}
	}
	return users, called
}

// isUsers knows Weft's frames by their files, because Go names an inlined closure after the function that it lands in.
func isUsers(frame runtime.Frame) bool {
	if file, ours := strings.CutPrefix(frame.File, sourceRoot()); ours {
		libraries := []string{"ops/", "graph/", "formats/", "report/", "internal/recurrent/", "internal/batch/"}
		if path.Dir(file) == "." || slices.ContainsFunc(libraries, func(dir string) bool { return strings.HasPrefix(file, dir) }) {
			return strings.HasSuffix(file, "_test.go")
		}
	}
	return !isStandard(frame.Function)
}

// sourceRoot is what the names of Weft's files begin with in this build.
var sourceRoot = sync.OnceValue(func() string {
	_, file, _, _ := runtime.Caller(0)
	return path.Dir(path.Dir(file)) + "/"
})

// isStandard reports whether a function is of the standard library, whose paths begin with no domain and belong to no module.
func isStandard(function string) bool {
	first, _, nested := strings.Cut(function, "/")
	if !nested {
		first, _, _ = strings.Cut(function, ".")
	}
	return !strings.Contains(first, ".") && !modules()[strings.TrimSuffix(first, "_test")]
}

// modules has the first element of the path of each module in the program.
var modules = sync.OnceValue(func() map[string]bool {
	firsts := map[string]bool{"main": true, "command-line-arguments": true}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(build.Deps, &build.Main) {
			first, _, _ := strings.Cut(m.Path, "/")
			firsts[first] = first != ""
		}
	}
	return firsts
})
