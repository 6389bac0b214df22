//go:build !amd64

package amd64

import "unsafe"

const canCall = false

// Call runs compiled code on amd64. Here no ISA is Supported, and it panics.
func Call(entry uintptr, params *uint64, scratch unsafe.Pointer, begin, end int) {
	panic("amd64: this processor cannot run amd64 code")
}

func cpuid(_, _ uint32) (a, b, c, d uint32) { return 0, 0, 0, 0 }
