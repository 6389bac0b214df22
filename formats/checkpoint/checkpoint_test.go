package checkpoint_test

import (
	"bufio"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft"
	"github.com/weft-tensor/weft/formats/checkpoint"
	"github.com/weft-tensor/weft/formats/internal/filetest"
	"github.com/weft-tensor/weft/formats/safetensors"
	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/ops"
	"github.com/weft-tensor/weft/ops/nn"
	"github.com/weft-tensor/weft/ops/optim"
	"github.com/weft-tensor/weft/shape"
)

// A trainer has every kind of state: parameters, buffers, moments, a rate, and a step count that seeds dropout.
type trainer struct {
	*weft.Program
	opt *optim.Optimizer
}

func newTrainer(t *testing.T, seed uint64) trainer {
	g, params, opt := graph.New(), nn.NewParams(graph.Float32, seed), optim.AdamW(0.01)
	m := params.Variables(g).Training(ops.NewKey(g, 7).Fold(opt.Step(g)))
	x := ops.Linspace(g, graph.Float32, -9, 9, 24).Sin().Reshape(8, 3)
	h := m.Dropout(m.In("norm").BatchNorm(m.NoBias().In("fc").Linear(x, 4), nn.Epsilon), 0.25)
	opt.Minimize(nn.SquaredError(h.Sum(1), x.At(1, 0)).Mean(), params.Trainable()...)
	return trainer{compile(t, g), opt}
}

func compile(t *testing.T, g *graph.Graph) *weft.Program {
	program, err := weft.Compile(g)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, program.Close()) })
	return program
}

func (tr trainer) train(t *testing.T, steps int) {
	for range steps {
		_, err := tr.Run(t.Context(), nil)
		require.NoError(t, err)
		require.NoError(t, tr.opt.SetRate(tr.opt.Rate()/2))
	}
}

func contents(states ...*graph.State) map[string][]byte {
	all := map[string][]byte{}
	for _, s := range states {
		all[s.Name()] = s.Get().Bytes()
	}
	return all
}

func temporary(t *testing.T) string { return filepath.Join(t.TempDir(), "run.safetensors") }

func TestAResumedRunHasTheSameBits(t *testing.T) {
	unbroken, resumed, path := newTrainer(t, 1), newTrainer(t, 2), temporary(t)
	unbroken.train(t, 3)
	require.NoError(t, checkpoint.Save(t.Context(), path, unbroken.States()...))
	saved := contents(unbroken.States()...)
	unbroken.train(t, 4)
	require.NotEqual(t, saved, contents(unbroken.States()...))

	require.NoError(t, checkpoint.Load(t.Context(), path, resumed.States()...))
	resumed.train(t, 4)
	assert.Equal(t, contents(unbroken.States()...), contents(resumed.States()...))
}

// The file is a trainer after three steps, as version 1 saved it. It must never be written again.
func TestVersion1StillOpens(t *testing.T) {
	const path = "testdata/version1.safetensors"
	fresh, loaded := newTrainer(t, 1), newTrainer(t, 2)
	fresh.train(t, 3)
	require.NoError(t, checkpoint.Load(t.Context(), path, loaded.States()...))
	assert.Equal(t, 3, loaded.opt.Steps())
	assert.Equal(t, 0.00125, loaded.opt.Rate())
	for i, s := range loaded.States() {
		got, want := s.Get(), fresh.States()[i].Get()
		for j := range want.Len() {
			assert.InDelta(t, want.Item(j).Float64(), got.Item(j).Float64(), 1e-5, s.Name())
		}
	}
	file, err := safetensors.Open(path)
	require.NoError(t, err)
	assert.Equal(t, "1", file.Metadata["weft.checkpoint"])
}

func TestALoadThatFailsChangesNothing(t *testing.T) {
	pair := graph.ArrayOf([]float32{1, 2})
	for want, file := range map[string]safetensors.File{
		`has no tensor for state "b"`:                  {Arrays: weft.Arrays{"a": pair}},
		`state "b" holds float32\[2\], but .*\[2,1\]`:  {Arrays: weft.Arrays{"a": pair, "b": graph.Zeros(graph.Float32, 2, 1)}},
		`state "b" holds float32\[2\], but .* float64`: {Arrays: weft.Arrays{"a": pair, "b": graph.Zeros(graph.Float64, 2)}},
		`a checkpoint of version "2"`:                  {Arrays: weft.Arrays{"a": pair, "b": pair}, Metadata: map[string]string{"weft.checkpoint": "2"}},
	} {
		path, a, b := temporary(t), graph.NewState("a", graph.Zeros(graph.Float32, 2)), graph.NewState("b", pair)
		require.NoError(t, safetensors.Write(path, file.Arrays, file.Metadata))
		before := contents(a, b)
		assert.Regexp(t, want, checkpoint.Load(t.Context(), path, a, b))
		assert.Equal(t, before, contents(a, b))
	}
}

func TestAGrowingStateComesBackAtItsLength(t *testing.T) {
	cache := func(bound int) *graph.State {
		return graph.NewGrowingState("cache", graph.Int32, shape.Of(2, 0, 2).With(1, shape.Bounded("n", bound)))
	}
	ctx, full, empty := t.Context(), temporary(t), temporary(t)
	saved, loaded, small := cache(4), cache(9), cache(2)
	require.NoError(t, checkpoint.Save(ctx, empty, saved))
	require.NoError(t, saved.Set(graph.ArrayOf([]int32{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, 2, 3, 2)))
	require.NoError(t, checkpoint.Save(ctx, full, saved))

	require.NoError(t, checkpoint.Load(ctx, full, loaded))
	assert.Equal(t, 3, loaded.Len())
	assert.Equal(t, contents(saved), contents(loaded))
	require.NoError(t, checkpoint.Load(ctx, empty, loaded))
	assert.Zero(t, loaded.Len())

	assert.Regexp(t, `holds int32\[2,n,2\] with n up to 2, but .* has int32\[2,3,2\]`, checkpoint.Load(ctx, full, small))
	assert.Zero(t, small.Len())
}

func TestMistakes(t *testing.T) {
	ctx, path, a := t.Context(), temporary(t), graph.NewState("a", graph.Zeros(graph.Float32, 2))
	assert.ErrorContains(t, checkpoint.Save(ctx, path), "at least one state")
	assert.ErrorContains(t, checkpoint.Save(ctx, path, a, a.Clone()), `two states are named "a"`)
	assert.ErrorContains(t, checkpoint.Save(ctx, path, nil), "not made by NewState")
	assert.ErrorIs(t, checkpoint.Load(ctx, path, a), fs.ErrNotExist)

	assert.NoError(t, checkpoint.Save(ctx, path, a, a, graph.NewState("empty", graph.Zeros(graph.Int8, 0, 3))))
	assert.NoError(t, checkpoint.Load(ctx, path, a, a))
}

func TestASaveSeesWholeSteps(t *testing.T) {
	g, path := graph.New(), temporary(t)
	var counters []*graph.State
	for i := range 20 {
		counters = append(counters, graph.NewState(fmt.Sprint(i), graph.Zeros(graph.Int64)))
		ops.Read(g, counters[i]).Add(1).AssignTo(counters[i])
	}
	program, done := compile(t, g), make(chan struct{})
	var training sync.WaitGroup
	defer training.Wait()
	defer close(done)
	training.Go(func() {
		for ; ; runtime.Gosched() {
			select {
			case <-done:
				return
			default:
				_, err := program.Run(t.Context(), nil)
				assert.NoError(t, err)
			}
		}
	})
	for i := range 5 {
		require.NoError(t, checkpoint.Save(t.Context(), fmt.Sprint(path, i), counters...))
		file, err := safetensors.Open(fmt.Sprint(path, i))
		require.NoError(t, err)
		for _, count := range file.Arrays {
			require.Equal(t, file.Arrays["0"].Item(0), count.Item(0))
		}
	}
}

func TestAKillDuringASaveLeavesAWholeFile(t *testing.T) {
	const variable, elements = "WEFT_TEST_SAVE_TO", 1 << 20
	state := graph.NewState("w", graph.Zeros(graph.Int32, elements))
	for round := int32(1); os.Getenv(variable) != ""; round++ { // the child saves until it is killed
		require.NoError(t, state.Set(graph.ArrayOf(slices.Repeat([]int32{round}, elements))))
		_, err := fmt.Println("saving")
		require.NoError(t, err)
		require.NoError(t, checkpoint.Save(t.Context(), os.Getenv(variable), state))
	}
	if runtime.GOOS == "js" {
		t.Skip("there are no processes")
	}
	path := temporary(t)
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+path)
	out, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	lines := bufio.NewScanner(out)
	lines.Scan()
	started := lines.Scan() // the second save
	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())
	require.True(t, started)

	require.NoError(t, checkpoint.Load(t.Context(), path, state))
	values, err := graph.Data[int32](state.Get())
	require.NoError(t, err)
	assert.Positive(t, values[0])
	assert.Len(t, slices.Compact(values), 1)
}

func TestLoadLetsGoOfItsFile(t *testing.T) {
	path, state := temporary(t), graph.NewState("w", graph.Zeros(graph.Int32, 1<<12))
	require.NoError(t, checkpoint.Save(t.Context(), path, state))
	require.NoError(t, checkpoint.Load(t.Context(), path, state))
	filetest.NoneOpen(t, filepath.Dir(path))
}
