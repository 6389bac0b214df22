package graph_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft-tensor/weft/graph"
	"github.com/weft-tensor/weft/shape"
)

func TestStateOwnsItsContents(t *testing.T) {
	initial := []int32{1, 2}
	s := graph.NewState("s", graph.ArrayOf(initial))
	initial[0] = 9
	elements[int32](t, s.Get())[1] = 9
	clone := s.Clone()
	require.NoError(t, s.Set(graph.ArrayOf([]int32{3, 4})))
	assert.Equal(t, []int32{1, 2}, elements[int32](t, clone.Get()))
	assert.Equal(t, []int32{3, 4}, elements[int32](t, s.Get()))

	assert.EqualError(t, s.Set(graph.Zeros(graph.Int32, 3)), `state "s" holds int32[2], not int32[3]`)
	assert.EqualError(t, s.Set(graph.Zeros(graph.Int8, 2)), `state "s" holds int32[2], not int8[2]`)
	assert.ErrorContains(t, s.Truncate(1), "has the fixed shape [2]")
	s.Reset()
	assert.Equal(t, []int32{0, 0}, elements[int32](t, s.Get()))
}

func TestGrowingState(t *testing.T) {
	s := graph.NewGrowingState("cache", graph.Int32, shape.Shape{shape.Const(2), shape.Bounded("n", 4)})
	assert.Equal(t, []int{2, 4}, s.Capacity())
	assert.Equal(t, []int{2, 0}, s.Get().Shape())
	require.NoError(t, s.Set(graph.ArrayOf(counting[int32](6), 2, 3)))
	assert.Error(t, s.Set(graph.Zeros(graph.Int32, 2, 5)))
	clone := s.Clone()
	require.NoError(t, s.Truncate(2))
	assert.Equal(t, []int32{0, 1, 3, 4}, elements[int32](t, s.Get()))
	assert.Equal(t, counting[int32](6), elements[int32](t, clone.Get()))
	assert.EqualError(t, s.Truncate(3), `state "cache" has length 2, and cannot be truncated to 3`)
	s.Reset()
	assert.Zero(t, s.Len())
}

func TestStateMistakes(t *testing.T) {
	n := shape.Bounded("n", 4)
	for _, s := range []*graph.State{
		nil,
		graph.NewState("s", graph.Array{}),
		graph.NewGrowingState("s", graph.Int8, shape.Of(2)),
		graph.NewGrowingState("s", graph.Int8, shape.Shape{shape.Sym("n")}),
		graph.NewGrowingState("s", graph.Int8, shape.Shape{n, n}),
		graph.NewGrowingState("s", graph.Int8, shape.Shape{n.Plus(1)}),
		graph.NewGrowingState("s", 0, shape.Shape{n}),
	} {
		require.Error(t, s.Err())
		assert.Error(t, s.Clone().Get().Err())
		assert.Error(t, s.Set(graph.Zeros(graph.Int8, 1)))
		g := graph.New()
		g.Add(graph.Here(), graph.Read, graph.Attrs{State: s})
		assert.ErrorContains(t, g.Err(), s.Err().Error())
	}
}

func TestLeasesInOppositeOrdersDoNotDeadlock(t *testing.T) {
	a, b := graph.NewState("a", graph.Zeros(graph.Uint8)), graph.NewState("b", graph.Zeros(graph.Uint8))
	var done sync.WaitGroup
	for _, accesses := range [][]graph.Access{{{State: a, Writes: true}, {State: b}}, {{State: b, Writes: true}, {State: a}, {State: a}}} {
		var lease graph.Lease
		require.NoError(t, lease.Cover(accesses))
		done.Go(func() {
			for range 10_000 {
				assert.NoError(t, lease.Acquire(t.Context()))
				accesses[0].Storage()[0] = accesses[1].Storage()[0] + 1
				lease.Release()
			}
		})
	}
	done.Wait()
	assert.Contains(t, []uint8{1, 255}, elements[uint8](t, a.Get())[0]-elements[uint8](t, b.Get())[0])
	assert.Error(t, new(graph.Lease).Cover([]graph.Access{{State: a}, {State: a, Writes: true}}))
}

// A large state's memory is mapped, and goes when the state is collected.
func TestAStateLastsThroughItsLastUse(t *testing.T) {
	initial := graph.Zeros(graph.Uint8, 16<<20)
	initial.Bytes()[initial.Len()-1] = 7
	for range 5 {
		got := graph.NewState("s", initial).Get() // allocating the copy starts a collection
		require.EqualValues(t, 7, got.Bytes()[got.Len()-1])
	}
}
