//go:build unix

package semantics

import (
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/weft-tensor/weft/graph"
)

func TestOffsetsHave64Bits(t *testing.T) {
	if math.MaxInt == math.MaxInt32 {
		t.Skip("an address has 32 bits")
	}
	const rows = 5
	width := 1<<30 + 3

	// Only the pages that hold the rows' ends are writable, so no limit on a process's data counts the other gigabytes.
	page := os.Getpagesize()
	usable := (rows*width/page + 1) * page
	mapping, err := unix.Mmap(-1, 0, usable+page, unix.PROT_READ, unix.MAP_PRIVATE|unix.MAP_ANON)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Munmap(mapping)) })
	require.NoError(t, unix.Mprotect(mapping[usable:], unix.PROT_NONE))
	start, ends := usable-rows*width, counting(251, rows, 37)
	for i, value := range ends.values {
		at := start + (i/37+1)*width - 37 + i%37
		require.NoError(t, unix.Mprotect(mapping[at-at%page:][:page], unix.PROT_READ|unix.PROT_WRITE))
		mapping[at] = byte(value)
	}

	onEveryTarget(t, func(t *testing.T, target string) {
		tr := newTrial(t)
		x := tr.givenArray(graph.ArrayOf(mapping[start:usable], rows, width))
		tr.expect(x.Slice(1, -37, nil), ends)
		tr.expect(x.Slice(1, -37, nil).Transpose(), ends.permuted(1, 0))
		tr.expect(x.Flatten().Take(0, tr.givenAs(graph.Int64, vector(float64(rows*width-1), -2))), vector(185, 184))
		tr.run(target)
	})
}
