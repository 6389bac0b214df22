package semantics

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/internal/probe"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/shape"
)

func TestStackOf10000Tensors(t *testing.T) {
	count := 10_000
	if testing.Short() {
		count = 500
	}
	onEveryTarget(t, func(t *testing.T, target string) {
		tr := newTrial(t)
		x, parts := tr.given(vector(1, 2, 3)), make([]ops.Tensor, count)
		for i := range parts {
			parts[i] = x.Add(3 * i)
		}
		tr.expect(ops.Stack(0, parts...), counting(3*count, count, 3))
		tr.run(target)
	})
}

// Each step reads the last twice, so whatever treats the graph as a tree never ends.
func TestADeepDiamondChain(t *testing.T) {
	for _, n := range []int{3, 37, many() / 8} {
		check(t, fmt.Sprint(n), func(tr *trial) {
			a := counting(1000, n)
			y := tr.given(a)
			for range 60 {
				y = y.Mul(0.25).Add(y.Mul(0.75))
			}
			tr.expect(y, a)
		})
	}
}

// memoryInUse counts mapped arenas and code too, where the system says what is resident.
func memoryInUse() (bytes int64) {
	debug.FreeOSMemory()
	if text, err := os.ReadFile("/proc/self/statm"); err == nil {
		var mapped, resident int64
		if _, err := fmt.Sscan(string(text), &mapped, &resident); err == nil {
			return resident * int64(os.Getpagesize())
		}
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// twoLayers is a program with an intermediate buffer, and its inputs and results for the largest batch.
type twoLayers struct{ x, y graph.Array }

const width = 4

var layerWeights = counting(5, width, width)

func newTwoLayers(most int) twoLayers {
	x := counting(97, most, width)
	return twoLayers{x.array(graph.Float32), matrixProduct(matrixProduct(x, layerWeights), layerWeights).array(graph.Float32)}
}

func (twoLayers) graph() *graph.Graph {
	g := graph.New()
	w := ops.ConstOf(g, layerWeights.array(graph.Float32))
	ops.Input[float32](g, "x", shape.Sym("batch"), width).MatMul(w).Contiguous().MatMul(w).Output("y")
	return g
}

// isRight runs the program on the last rows of the inputs.
func (l twoLayers) isRight(t *testing.T, program *weft.Program, rows int) bool {
	from := len(l.x.Bytes()) - rows*width*graph.Float32.Size()
	out, err := program.Run(t.Context(), weft.Arrays{"x": graph.FromBytes(graph.Float32, l.x.Bytes()[from:], rows, width)})
	return assert.NoError(t, err) && assert.True(t, bytes.Equal(l.y.Bytes()[from:], out["y"].Bytes()), "a batch of %d", rows)
}

func TestOneProgramAt5000BatchSizes(t *testing.T) {
	sizes := 5000
	if testing.Short() {
		sizes = 200
	}
	layers := newTwoLayers(sizes)
	onEveryTarget(t, func(t *testing.T, target string) {
		program := compile(t, layers.graph(), target)
		before := memoryInUse()
		for i := range sizes {
			require.True(t, layers.isRight(t, program, i*37%sizes+1))
		}
		assert.Less(t, memoryInUse()-before, int64(16<<20), "an arena kept for each size would take 200 MB")
	})
}

var busyWorker = regexp.MustCompile(`\[(running|runnable).*\]:\n(.+\n)*?.*weft/runtime\.`)

func TestWorkersRestBetweenRuns(t *testing.T) {
	layers := newTwoLayers(2000)
	onEveryTarget(t, func(t *testing.T, target string) {
		program := compile(t, layers.graph(), target, probe.Threaded())
		const runs = 6
		busy, stacks := 0, make([]byte, 1<<20)
		for range runs {
			require.True(t, layers.isRight(t, program, 2000))
			time.Sleep(50 * time.Millisecond)
			if busyWorker.Match(stacks[:runtime.Stack(stacks, true)]) {
				busy++
			}
		}
		assert.Less(t, busy, runs/2, "pauses at whose end a worker was still busy")
	})
}

func TestManyGoroutines(t *testing.T) {
	layers := newTwoLayers(many() / 4)
	onEveryTarget(t, func(t *testing.T, target string) {
		exercise := func(program *weft.Program, id int) {
			for _, rows := range []int{id, 37 + id, many()/4 - id, id} {
				layers.isRight(t, program, rows)
			}
		}
		shared := compile(t, layers.graph(), target, probe.Threaded())
		var all sync.WaitGroup
		for id := range 16 {
			all.Go(func() { exercise(shared, id) })
			all.Go(func() {
				if own, err := weft.Compile(layers.graph(), weft.Target(target)); assert.NoError(t, err) {
					exercise(own, id)
					assert.NoError(t, own.Close())
				}
			})
		}
		all.Wait()
	})
}
