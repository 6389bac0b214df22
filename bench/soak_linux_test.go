package bench

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func soakTime(t *testing.T) time.Duration {
	if os.Getenv("WEFT_SOAK") == "" {
		t.Skip("set WEFT_SOAK to a duration, such as 10m")
	}
	length, err := time.ParseDuration(os.Getenv("WEFT_SOAK"))
	require.NoError(t, err)
	return length
}

// A footprint is what the process holds once its garbage has gone.
type footprint struct{ heapKiB, residentKiB, mappings, goroutines int }

func measureFootprint(t *testing.T) footprint {
	for range 5 { // an interned size goes only after the one that refers to it
		debug.FreeOSMemory()
		time.Sleep(10 * time.Millisecond) // for cleanups
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	maps, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	statm, err := os.ReadFile("/proc/self/statm")
	require.NoError(t, err)
	var mapped, resident int
	_, err = fmt.Sscan(string(statm), &mapped, &resident)
	require.NoError(t, err)
	return footprint{int(stats.HeapAlloc >> 10), resident * os.Getpagesize() >> 10, bytes.Count(maps, []byte("\n")), runtime.NumGoroutine()}
}

func (before footprint) requireFlat(t *testing.T, heapKiB int) {
	after := measureFootprint(t)
	t.Logf("%+v, from %+v", after, before)
	require.Less(t, after.heapKiB, before.heapKiB+heapKiB)
	require.Less(t, after.residentKiB, before.residentKiB+heapKiB+16<<10)
	require.Less(t, after.mappings, before.mappings+20)
	require.Less(t, after.goroutines, before.goroutines+runtime.NumCPU())
}

func cpuTime(t *testing.T) time.Duration {
	var usage syscall.Rusage
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// TestSoak shares one program among 64 goroutines, beside a long task, constant collections and the CPU profiler.
func TestSoak(t *testing.T) {
	const rounds = 10
	length, s, m := soakTime(t), newService(t), longRuns[2].build(t, "")
	long := start(t, m.g, m.inputs).call
	require.NoError(t, pprof.StartCPUProfile(io.Discard))
	defer pprof.StopCPUProfile()
	var warm footprint
	for round := range rounds {
		end := time.Now().Add(length / rounds)
		more := func(int) bool { return time.Now().Before(end) }
		var others sync.WaitGroup
		for _, disturb := range []func(){runtime.GC, func() { assert.NoError(t, long.Run(t.Context())) }} {
			others.Go(func() {
				for more(0) {
					disturb()
				}
			})
		}
		t.Logf("%d runs", s.serve(t, 64, more))
		if others.Wait(); round == 0 {
			warm = measureFootprint(t)
		} else {
			warm.requireFlat(t, 16<<10) // as many as 64 arenas come and go
		}
	}
	pprof.StopCPUProfile()
	before := cpuTime(t)
	time.Sleep(time.Second)
	t.Logf("%v of CPU in an idle second", cpuTime(t)-before)
}

// TestSoakOfDroppedPrograms gives each program sizes, a site, a state and an arena of its own, and closes none.
func TestSoakOfDroppedPrograms(t *testing.T) {
	soakTime(t)
	use := func(i int) {
		g, n := graph.New(), shape.Sym(fmt.Sprint("n", i))
		total := graph.NewState("total", graph.Zeros(graph.Float32))
		x := ops.Input[float32](g, "x", n).Pad(0, i, 0)
		x = ops.Wrap(g.Add(graph.Labelled(fmt.Sprint("site ", i)), graph.Contiguous, graph.Attrs{}, x.Node()))
		ops.Read(g, total).Add(x.Sub(x.Max()).Sum()).AssignTo(total)
		program, err := weft.Compile(g)
		require.NoError(t, err)
		inputs := weft.Arrays{"x": graph.Zeros(graph.Float32, 1+i%50/49<<20)}
		_, err = program.Run(t.Context(), inputs)
		require.NoError(t, err)
		_, err = program.Bind(inputs, nil)
		require.NoError(t, err)
	}
	for i := range 100 {
		use(i)
	}
	warm := measureFootprint(t)
	for i := range 10_000 {
		use(100 + i)
	}
	warm.requireFlat(t, 1<<10)
}
