package runtime

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/exe"
	"github.com/weft-tensor/weft/runtime/internal/arena"
	"github.com/weft-tensor/weft/runtime/internal/peak"
	"github.com/weft-tensor/weft/shape"
)

// A Profile has an entry for each kernel, in the order in which they run.
type Profile []KernelProfile

// A KernelProfile is what one kernel costs. In a loop, its times and amounts are of all its calls together.
type KernelProfile struct {
	Name    string        // as in the program's dump
	Source  string        // the layer, line or model's node that its main work comes from
	Kind    string        // of that work, as "matrix product"
	Site    graph.Site    // of that work
	Time    time.Duration // the median
	Flops   int
	Bytes   int      // that it touches, each counted once in a call
	Calls   int      // in the last run: one for each step of the loops around it, and none if it was skipped
	Threads int      // that it may be shared among
	Lines   []string // of the user's program, as main.go:12
	Remarks []string // on what holds it back

	// The least that its arithmetic and its bytes would take, on all the threads that the program may use.
	ArithmeticTime, MemoryTime time.Duration
}

// A timing is what one kernel took in one run.
type timing struct {
	time  time.Duration
	calls int
}

// GFLOPS returns the rate of arithmetic, in billions of operations a second.
func (k KernelProfile) GFLOPS() float64 { return float64(k.Flops) / float64(max(k.Time, 1)) }

// GBPS returns Bytes over Time, in gigabytes a second.
func (k KernelProfile) GBPS() float64 { return float64(k.Bytes) / float64(max(k.Time, 1)) }

// OfLimit returns the kernel's speed as a share of the machine's limit for its work, from 0 to 1.
func (k KernelProfile) OfLimit() float64 { return float64(k.leastTime()) / float64(max(k.Time, 1)) }

// leastTime is at most Time, since the limits are estimates.
func (k KernelProfile) leastTime() time.Duration {
	return min(max(k.ArithmeticTime, k.MemoryTime), k.Time)
}

// Limit says which of "arithmetic" and "memory" is the nearer.
func (k KernelProfile) Limit() string {
	if k.ArithmeticTime > k.MemoryTime {
		return "arithmetic"
	}
	return "memory"
}

// Profile runs the call the given number of times, and times each kernel. These are ordinary runs, which update
// state. The first profiles of a process also measure the machine, which takes some tenths of a second and up to 256 MiB.
func (c *Call) Profile(ctx context.Context, runs int) (Profile, error) {
	if runs < 1 {
		return nil, mistake("a profile needs at least one run, not %d", runs)
	}
	timings, samples := make([]timing, len(c.steps)), make([][]time.Duration, len(c.steps))
	c.timings = timings
	defer func() { c.timings = nil }()
	for range runs {
		clear(timings)
		if err := c.Run(ctx); err != nil {
			return nil, err
		}
		for i, t := range timings {
			samples[i] = append(samples[i], t.time)
		}
	}
	profile, names := make(Profile, len(c.steps)), c.program.newNamer()
	for i := range profile {
		slices.Sort(samples[i])
		profile[i] = c.profileStep(i, timing{samples[i][runs/2], timings[i].calls}, names)
	}
	total := profile.Total()
	for i, k := range profile {
		const notable = 1 // percent of the run
		if percent(k.Time, total) < notable {
			profile[i].Remarks = nil
		}
	}
	return profile, nil
}

// profileStep sets a step's time beside the least that its work could take.
func (c *Call) profileStep(step int, t timing, names *namer) KernelProfile {
	p, s := c.program, c.steps[step].Kernel
	d := s.Describe()
	k := KernelProfile{Name: p.kernelName(step), Source: names.source(s), Kind: kindOf(s, d), Site: s.Lead, Lines: names.lines(s)}
	if t.calls == 0 || t.time == 0 {
		return k
	}
	size := func(d shape.Dim) (int, bool) { return d.Eval(c.solution.value), true }
	bytes, weights, threads := 0, 0, min(workers.Cores(), p.options.Threads)
	for i, traffic := range d.Traffic {
		touched := traffic.Eval(c.solution.value)
		if bytes = arena.Add(bytes, touched); s.Buffers[i].Place == exe.Constant || s.Buffers[i].Place == exe.Prepared {
			weights += touched
		}
	}
	k.Time, k.Calls, k.Threads = t.time, t.calls, c.launches[step].threads
	k.Flops, k.Bytes = s.Flops.Eval(c.solution.value)*k.Calls, bytes*k.Calls
	taken := func(amount int, rate float64) time.Duration {
		return time.Duration(float64(amount) * float64(k.Calls) / rate * float64(time.Second))
	}
	k.ArithmeticTime = taken(d.Operations.Eval(c.solution.value), p.core.LanesPerCycle*peak.Hertz()*float64(threads))
	k.MemoryTime = taken(bytes, peak.Bandwidth(bytes, threads))
	if k.Time >= notableTime {
		k.Remarks = append(p.remarks(s, d, size, threads), k.timedRemarks(weights)...)
	}
	return k
}

// Total returns the sum of the kernels' times.
func (p Profile) Total() (total time.Duration) {
	for _, k := range p {
		total += k.Time
	}
	return total
}

// A SourceProfile is what the kernels of one layer, line or model's node cost together.
type SourceProfile struct {
	Source  string
	Time    time.Duration
	OfLimit float64       // as for a kernel
	Slowest KernelProfile // of its kernels
	Kernels int
}

// BySource adds up the kernels that ran by their sources, and returns the slowest first.
func (p Profile) BySource() (sources []SourceProfile) {
	places := map[string]int{}
	for _, k := range p {
		if k.Calls == 0 {
			continue
		}
		if _, known := places[k.Source]; !known {
			places[k.Source], sources = len(sources), append(sources, SourceProfile{Source: k.Source})
		}
		s := &sources[places[k.Source]]
		s.OfLimit = (s.OfLimit*float64(s.Time) + float64(k.leastTime())) / float64(max(s.Time+k.Time, 1))
		if s.Time, s.Kernels = s.Time+k.Time, s.Kernels+1; k.Time >= s.Slowest.Time {
			s.Slowest = k
		}
	}
	slices.SortStableFunc(sources, func(a, b SourceProfile) int { return cmp.Compare(b.Time, a.Time) })
	return sources
}

// String prints where the time goes by source, then the remarks, and then a row for each kernel.
func (p Profile) String() string { return p.sourceTable() + "\n\n" + p.remarkList() + p.kernelTable() }

func (p Profile) sourceTable() string {
	const mostSources = 15
	total, sources := p.Total(), p.BySource()
	rows, rest := []string{"share\tµs\tof limit\tkernels\tsource"}, total
	for _, s := range sources[:min(len(sources), mostSources)] {
		rest -= s.Time
		rows = append(rows, fmt.Sprintf("%.1f%%\t%s\t%.0f%% %s\t%d\t%s, %s", percent(s.Time, total), micros(s.Time), 100*s.OfLimit, s.Slowest.Limit(), s.Kernels, s.Source, s.Slowest.Kind))
	}
	if len(sources) > mostSources {
		rows = append(rows, fmt.Sprintf("%.1f%%\t%s\t\t\t%d more", percent(rest, total), micros(rest), len(sources)-mostSources))
	}
	return table(rows)
}

func (p Profile) remarkList() (text string) {
	for _, k := range slices.SortedStableFunc(slices.Values(p), func(a, b KernelProfile) int { return cmp.Compare(b.Time, a.Time) }) {
		if len(k.Remarks) > 0 {
			text += fmt.Sprintf("%s (%s, %s)\n%s\n", k.Name, k.Source, k.Kind, indent(strings.Join(k.Remarks, "\n")))
		}
	}
	return text
}

func (p Profile) kernelTable() string {
	total := p.Total()
	rows := []string{"\tµs\tshare\tof limit\tGFLOP/s\tGB/s\tthreads\tcalls\twork"}
	for _, k := range p {
		costs := "skipped\t\t\t\t\t\t"
		if k.Calls > 0 {
			costs = fmt.Sprintf("%s\t%.1f%%\t%.0f%%\t%.1f\t%.1f\t%d\t%d", micros(k.Time), percent(k.Time, total), 100*k.OfLimit(), k.GFLOPS(), k.GBPS(), k.Threads, k.Calls)
		}
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s, %s", k.Name, costs, k.Source, k.Kind))
	}
	return table(append(rows, "total\t"+micros(total)))
}
