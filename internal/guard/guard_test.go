//go:build unix

package guard

import (
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

func TestOverrunFaults(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	for _, n := range []int{1, 100, 4096, 5000} {
		memory := Bytes(t, n)
		assert.Equal(t, make([]byte, n), memory)
		assert.Panics(t, func() { *(*byte)(unsafe.Add(unsafe.Pointer(&memory[0]), n)) = 1 })
	}
}
