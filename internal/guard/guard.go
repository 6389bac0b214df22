// Package guard gives tests memory that faults when it is overrun.
package guard

import (
	"os"
	"testing"
)

// Bytes returns n zero bytes that end at an inaccessible page, on systems that
// can protect one. They are freed when the test ends.
func Bytes(tb testing.TB, n int) []byte {
	tb.Helper()
	page := os.Getpagesize()
	usable := (n/page + 1) * page
	memory, free, err := reserve(usable, page)
	if err != nil {
		tb.Fatalf("guard: allocating %d bytes: %v", n, err)
	}
	tb.Cleanup(func() {
		if err := free(); err != nil {
			tb.Errorf("guard: freeing %d bytes: %v", n, err)
		}
	})
	return memory[usable-n : usable : usable]
}
