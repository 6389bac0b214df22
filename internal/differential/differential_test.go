package differential

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/randgraph"
)

const (
	usualGraphs     = 3000 // enough to reach everything
	shortGraphs     = 150
	simulatedGraphs = 100
	controlGraphs   = 400
	mostFailures    = 300 // after which the run stops
	mostReports     = 4   // of failures that are shrunk and shown
	mostSkipped     = 0.05
)

func TestRandomGraphs(t *testing.T) {
	if os.Getenv(workerVariable) != "" {
		serve(t)
		return
	}
	first, count := setting(t, "WEFT_SEED", 0), usualGraphs
	if os.Getenv("WEFT_SEED") != "" {
		count = 1
	} else if testing.Short() {
		count = shortGraphs
	}
	count = setting(t, "WEFT_GRAPHS", count)
	if count == 1 {
		replay(t, uint64(first))
		return
	}
	s := sweep(t, targets(), first, count)
	if t.Failed() {
		return
	}
	t.Logf("%d graphs agree with the reference on %v; graphs that reached each feature: %v", count, targets(), s.reached)
	for name, m := range s.modes {
		t.Logf("%s mode: %d graphs, %d elements, of which %.2f%% were skipped (%.2f%% in the mean graph)",
			name, m.graphs, m.elements, 100*float64(m.skipped)/float64(m.elements), 100*m.shares/float64(m.graphs))
	}
	if count < usualGraphs {
		return
	}
	for name, m := range s.modes {
		assert.Less(t, m.shares/float64(m.graphs), mostSkipped, "the share skipped in %s mode", name)
	}
	assert.Empty(t, slices.DeleteFunc(features(), func(f string) bool { return s.reached[f] > 0 }), "features that no graph reached")
}

func TestRandomLoopsAndBranches(t *testing.T) {
	count := controlGraphs
	if testing.Short() {
		count /= 10
	}
	count = setting(t, "WEFT_GRAPHS", count)
	s := sweep(t, targets(), firstControlSeed, count)
	t.Log(s.modes, s.reached)
	if count < controlGraphs {
		return
	}
	for _, feature := range []string{"result", "side", "exchange", "check in a block", targets()[0] + " repeated", targets()[0] + " registers"} {
		assert.Positive(t, s.reached[feature], feature)
	}
}

func TestRandomSizesFromData(t *testing.T) {
	count := controlGraphs / 2
	if testing.Short() {
		count /= 10
	}
	s := sweep(t, targets(), firstMeasureSeed, setting(t, "WEFT_GRAPHS", count))
	t.Log(s.modes, s.reached)
	assert.Positive(t, s.reached["measure"])
}

// TestSixteenLanes needs no AVX-512 to run what is scheduled for it.
func TestSixteenLanes(t *testing.T) {
	count := simulatedGraphs
	if testing.Short() {
		count /= 10
	}
	sweep(t, []string{simulated}, 0, count)
}

func setting(t *testing.T, name string, usual int) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(usual)))
	require.NoError(t, err, name)
	return n
}

// features lists what a full run must reach.
func features() (names []string) {
	for op := graph.Input; op <= graph.Segments; op++ {
		names = append(names, op.String())
	}
	for dtype := graph.Bool; dtype.IsValid(); dtype++ {
		names = append(names, dtype.String())
	}
	for _, target := range targets() {
		for _, schedule := range []string{"tiled", "staged", "split", "threaded", "winograd"} {
			names = append(names, target+" "+schedule)
		}
	}
	return names
}

// A summary gathers the results of many seeds.
type summary struct {
	sync.Mutex
	graphs   int
	modes    map[string]tally
	reached  map[string]int
	failures map[uint64]result
}

type tally struct {
	graphs   int
	elements int64
	skipped  int64
	shares   float64 // the sum over graphs of the share skipped
}

// sweep compares count graphs, from the seed first on, and reports those that fail.
func sweep(t *testing.T, targets []string, first, count int) *summary {
	s := &summary{modes: map[string]tally{}, reached: map[string]int{}, failures: map[uint64]result{}}
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			var w worker
			for i := taken.Add(1) - 1; i < int64(count); i = taken.Add(1) - 1 {
				seed := uint64(int64(first) + i)
				if s.add(seed, w.ask(request{Seed: seed, Targets: targets})) >= mostFailures {
					break
				}
			}
			assert.NoError(t, w.stop())
		})
	}
	workers.Wait()
	if len(s.failures) > 0 {
		s.report(t)
	}
	return s
}

// add returns the number of failures so far.
func (s *summary) add(seed uint64, r result) int {
	s.Lock()
	defer s.Unlock()
	if s.graphs++; r.Failure != "" {
		s.failures[seed] = r
		return len(s.failures)
	}
	m := s.modes[r.Mode]
	s.modes[r.Mode] = tally{m.graphs + 1, m.elements + int64(r.Elements), m.skipped + int64(r.Skipped),
		m.shares + float64(r.Skipped)/float64(max(r.Elements, 1))}
	for _, feature := range r.Reached {
		s.reached[feature]++
	}
	return len(s.failures)
}

var particulars = regexp.MustCompile(`(?s)\n.*|: \d+ of the .*|\[.*?\]|\b(0x[0-9a-f]+|[a-z]?\d+)\b`)

// symptom is what failures with one cause are likely to share.
func (r result) symptom() string {
	return fmt.Sprintf("%s: %.150s", r.target, particulars.ReplaceAllString(r.Failure, "_"))
}

// report shows a few failures in full, of different symptoms if it can, and lists the seeds of all.
func (s *summary) report(t *testing.T) {
	failed := map[string][]uint64{}
	for _, seed := range slices.Sorted(maps.Keys(s.failures)) {
		symptom := s.failures[seed].symptom()
		failed[symptom] = append(failed[symptom], seed)
	}
	symptoms := slices.SortedFunc(maps.Keys(failed), func(a, b string) int {
		return cmp.Or(len(failed[b])-len(failed[a]), cmp.Compare(a, b))
	})
	for round, shown := 0, 0; round < mostReports; round++ {
		for _, symptom := range symptoms {
			if list := failed[symptom]; round < len(list) && shown < mostReports {
				explain(t, list[round], s.failures[list[round]])
				shown++
			}
		}
	}
	var text strings.Builder
	for _, symptom := range symptoms {
		fmt.Fprintf(&text, "\n%4d × %s\n       %v", len(failed[symptom]), symptom, failed[symptom])
	}
	t.Errorf("%d of %d graphs failed; WEFT_SEED=n replays one:%s", len(s.failures), s.graphs, &text)
}

// In this graph a task's share of a loop is a formula plus 1, which must not be taken for one iteration.
func TestSymbolicSharesAreCoveredWhole(t *testing.T) { replay(t, 5039) }

func replay(t *testing.T, seed uint64) {
	var w worker
	defer func() { assert.NoError(t, w.stop()) }()
	r := w.ask(request{Seed: seed, Targets: targets(), Verbose: true})
	if r.Failure == "" {
		t.Logf("seed %d:\n%v\n%s", seed, caseOf(seed).Graph, r.log)
		return
	}
	explain(t, seed, r)
}

// explain shrinks a failure and prints all that is needed to debug it.
func explain(t *testing.T, seed uint64, r result) {
	var w worker
	defer func() { _ = w.stop() }()
	question := request{Seed: seed, Targets: []string{r.target}}
	whole, _ := question.build()
	fails := func(trim randgraph.Trim) bool {
		question.Trim = &trim
		return w.ask(question).Failure != ""
	}
	if r.target == "" || strings.Contains(r.Failure, patience.String()) || !fails(whole.Shrink(fails)) {
		question.Trim = nil
	}
	small, err := question.build()
	require.NoError(t, err)
	var failing []string
	for _, target := range targets() {
		if question.Targets = []string{target}; w.ask(question).Failure != "" {
			failing = append(failing, target)
		}
	}
	question.Targets, question.Verbose = []string{r.target}, true
	question.Setup = strings.Contains(r.log, "differential.compile(") // it crashed before there was a program to print
	if again := w.ask(question); again.Failure != "" {
		r = again
	}
	t.Errorf("seed %d (%s) fails on %v:\n%v\n%s%s\n%s", seed, whole.Motif, failing, small.Graph, describeInputs(small), withoutStacks(r.log), r.Failure)
}

func describeInputs(c randgraph.Case) string {
	var text strings.Builder
	for _, n := range c.Graph.All() {
		switch n.Op {
		case graph.Input:
			fmt.Fprintf(&text, "%s = %v\n", n.Attrs.Name, c.Runs[0].Inputs[n.Attrs.Name])
		case graph.Read:
			fmt.Fprintf(&text, "%s = %v\n", n.Attrs.State.Name(), c.Runs[0].States[n.Attrs.State])
		}
	}
	return text.String()
}

// withoutStacks keeps only the start of a crash's dump.
func withoutStacks(log string) string {
	if at := strings.Index(log, cause(log)); at >= 0 {
		return log[:min(len(log), at+1500)]
	}
	return log
}
