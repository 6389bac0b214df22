package memory

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

// randomStrides permutes, flips and spreads the axes. It returns each element's place, and the span of them all.
func randomStrides(r *rand.Rand, sizes []int) (strides, places []int, span int) {
	strides, span = make([]int, len(sizes)), 1
	order, origin := r.Perm(len(sizes)), 0
	for i := range sizes {
		axis := order[i]
		if order[0]%2 == 0 {
			axis = len(sizes) - 1 - i
		}
		strides[axis] = span + r.IntN(3)/2
		span += strides[axis] * (sizes[axis] - 1)
		if r.IntN(6) == 0 {
			origin, strides[axis] = origin+strides[axis]*(sizes[axis]-1), -strides[axis]
		}
	}
	places = []int{origin}
	for axis, size := range sizes {
		outer := places
		places = nil
		for _, place := range outer {
			for i := range size {
				places = append(places, place+i*strides[axis])
			}
		}
	}
	return strides, places, span
}

func TestCopyMovesEachElementAndNothingElse(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var c Copy
	for range 500 {
		var sizes []int
		for count := 1; len(sizes) < 5 && r.IntN(8) > 0; {
			if size := []int{1, 2, 3, 4, 5, 7, 33, 130, 4100}[r.IntN(9)]; count*size < 20_000 {
				sizes, count = append(sizes, size), count*size
			}
		}
		width := 1 << r.IntN(4)
		dstStrides, to, dstSpan := randomStrides(r, sizes)
		srcStrides, from, srcSpan := randomStrides(r, sizes)
		src, got, want := make([]byte, srcSpan*width), make([]byte, dstSpan*width), make([]byte, dstSpan*width)
		_, _ = rand.NewChaCha8([32]byte{}).Read(src)
		for i := range to {
			copy(want[to[i]*width:][:width], src[from[i]*width:])
		}
		c.Plan(width, sizes, dstStrides, srcStrides)
		cut := r.IntN(c.Tiles())
		c.Run(unsafe.Pointer(&got[0]), unsafe.Pointer(&src[0]), cut, c.Tiles())
		c.Run(unsafe.Pointer(&got[0]), unsafe.Pointer(&src[0]), 0, cut)
		require.True(t, bytes.Equal(want, got), "%d bytes, sizes %v, strides %v from %v", width, sizes, dstStrides, srcStrides)
	}
}
