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
	"percent": func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
	"share":   percent[time.Duration],
	"anchor":  func(name string) string { return strings.ReplaceAll(name, " ", "-") },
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
	Before, After   int // panes
	Passes          []pass
	StagePasses     []pass
	Setup, Kernels  []costedKernel
	Profile         weft.Profile
	Arena           *arena
	Slowest         []weft.SourceProfile
	Bulk            *bulk
}

// A costedKernel is a listing with its cost, if that is known.
type costedKernel struct {
	weft.KernelListing
	Cost   *weft.KernelProfile
	Share  float64 // of the run's time, in percent
	Bar    float64 // of the slowest kernel's time, in percent
	Number int     // among the setup's and the run's

	sources []int
}

// mostSources is how many the page leads with.
const mostSources = 20

func newPage(title string, g *graph.Graph, program *weft.Program, m measurement, sources *sourceTable) page {
	p := page{Title: title, Target: program.Target(), Inputs: program.Inputs(), Outputs: program.Outputs(), Profile: m.profile, Bulk: new(bulk)}
	var kernels []costedKernel
	for i, listing := range program.Listing() {
		kernels = append(kernels, costedKernel{KernelListing: listing, Number: i, sources: sources.refer(listing.Lines...)})
	}
	setup := len(kernels) - program.Kernels()
	p.Setup, p.Kernels, p.Slowest = kernels[:setup], kernels[setup:], m.profile.BySource()
	p.Slowest = p.Slowest[:min(len(p.Slowest), mostSources)]
	addCosts(p.Kernels, m.profile)
	p.Bulk.list(kernels)
	p.Before, p.After = p.Bulk.add(drawGraph(g, sources)), p.Bulk.add(drawKernels(p.Kernels))
	if m.plan != nil {
		p.Arena = drawArena(*m.plan, p.Kernels)
	}
	return p
}

func addCosts(kernels []costedKernel, profile weft.Profile) {
	total, slowest := profile.Total(), time.Duration(0)
	for _, k := range profile {
		slowest = max(slowest, k.Time)
	}
	for i := range profile {
		k := &kernels[i]
		k.Cost = &profile[i]
		k.Remarks = k.Cost.Remarks
		k.Share, k.Bar = percent(k.Cost.Time, total), percent(k.Cost.Time, slowest)
	}
}

func percent[T ~int | ~int64](part, whole T) float64 {
	return 100 * float64(part) / float64(max(whole, 1))
}

// A sourceTable numbers the lines of the user's program, so that the page holds each only once.
type sourceTable struct {
	lines   []string
	numbers map[string]int
	sites   map[graph.Site]string // because resolving a site is slow
}

func newSourceTable() *sourceTable {
	return &sourceTable{numbers: map[string]int{}, sites: map[graph.Site]string{}}
}

// of returns the numbers of some sites' lines.
func (t *sourceTable) of(sites ...graph.Site) (numbers []int) {
	for _, site := range sites {
		if _, known := t.sites[site]; !known {
			t.sites[site] = site.Place()
		}
		numbers = append(numbers, t.refer(t.sites[site])...)
	}
	return numbers
}

// refer returns the numbers of the given lines.
func (t *sourceTable) refer(lines ...string) (numbers []int) {
	for _, line := range lines {
		if _, known := t.numbers[line]; !known {
			t.numbers[line], t.lines = len(t.lines), append(t.lines, line)
		}
		numbers = append(numbers, t.numbers[line])
	}
	return numbers
}
