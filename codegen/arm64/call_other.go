//go:build !arm64

package arm64

import "unsafe"

const canCall = false

// Call runs compiled code on arm64. Here no ISA is Supported, and it panics.
func Call(entry uintptr, params *uint64, scratch unsafe.Pointer, begin, end int) {
	panic("arm64: this processor cannot run arm64 code")
}
