package report

import (
	"embed"
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/memory"
)

//go:embed page.html page.css page.js
var files embed.FS

// The template escapes every name that comes from a graph.
var pageTemplate = template.Must(template.New("page.html").Funcs(template.FuncMap{
	"bytes":   memory.Format,
	"micros":  func(d time.Duration) string { return fmt.Sprintf("%.1f", d.Seconds()*1e6) },
	"rounded": rounded,
	"join":    strings.Join,
}).ParseFS(files, "*"))

// rounded keeps four digits.
func rounded(d time.Duration) time.Duration {
	unit := time.Nanosecond
	for d/unit >= 10000 {
		unit *= 10
	}
	return d.Round(unit)
}

// A page is all that the template shows.
type page struct {
	Title, Target   string
	Inputs, Outputs []weft.Port
	Nodes           int
	Before, After   diagram
	Passes          []pass
	StagePasses     []pass
	Setup, Kernels  []costedKernel
	Profile         weft.Profile
	Arena           *arena
	Sources         []string
}

// A costedKernel is a listing with its cost, if that is known.
type costedKernel struct {
	weft.KernelListing
	Cost    *weft.KernelProfile
	Share   float64 // of the run's time, in percent
	Bar     float64 // of the slowest kernel's time, in percent
	Sources string
}

// Anchor returns the kernel's id in the page.
func (k costedKernel) Anchor() string { return strings.ReplaceAll(k.Name, " ", "-") }

func newPage(title string, g *graph.Graph, program *weft.Program, m measurement, sources *sourceTable) page {
	p := page{Title: title, Target: program.Target(), Inputs: program.Inputs(), Outputs: program.Outputs(), Profile: m.profile}
	for _, listing := range program.Listing() {
		k := costedKernel{KernelListing: listing, Sources: sources.refer(listing.Lines...)}
		if k.Setup {
			p.Setup = append(p.Setup, k)
		} else {
			p.Kernels = append(p.Kernels, k)
		}
	}
	addCosts(p.Kernels, m.profile)
	p.Before, p.After = drawGraph(g, sources), drawKernels(p.Kernels)
	if m.plan != nil {
		p.Arena = drawArena(*m.plan, p.Kernels)
	}
	return p
}

func addCosts(kernels []costedKernel, profile weft.Profile) {
	total, slowest := max(profile.Total(), 1), time.Duration(1)
	for _, k := range profile {
		slowest = max(slowest, k.Time)
	}
	for i := range profile {
		k := &kernels[i]
		k.Cost = &profile[i]
		k.Share, k.Bar = percent(k.Cost.Time, total), percent(k.Cost.Time, slowest)
	}
}

func percent[T ~int | ~int64](part, whole T) float64 { return 100 * float64(part) / float64(whole) }

// A sourceTable numbers the lines of the user's program, so that the page holds each only once.
type sourceTable struct {
	lines   []string
	numbers map[string]int
	sites   map[graph.Site]string // because resolving a site is slow
}

func newSourceTable() *sourceTable {
	return &sourceTable{numbers: map[string]int{}, sites: map[graph.Site]string{}}
}

// of returns the number of a site's line.
func (t *sourceTable) of(site graph.Site) string {
	if _, known := t.sites[site]; !known {
		t.sites[site] = t.refer(site.Position())
	}
	return t.sites[site]
}

// refer returns the numbers of the given lines, with spaces between.
func (t *sourceTable) refer(lines ...string) string {
	words := make([]string, len(lines))
	for i, line := range lines {
		if _, known := t.numbers[line]; !known {
			t.numbers[line], t.lines = len(t.lines), append(t.lines, line)
		}
		words[i] = fmt.Sprint(t.numbers[line])
	}
	return strings.Join(words, " ")
}
