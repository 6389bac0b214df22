package runtime

import "unsafe"

// Go keeps these two open to linkname, and promises their signatures: see go.dev/issue/67401.

//go:linkname entersyscall runtime.entersyscall
func entersyscall()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

// callLong calls machine code as if it were a system call, so that the collector
// and other goroutines go on without waiting for it. Short calls do not, because the
// scheduler would keep taking their processor away and waking threads to look for work.
//
// It is safe for the reasons that a system call is. The code writes no Go pointers,
// its memory is on no stack, and the frame and the arguments keep that memory alive.
// A profiling signal finds an unknown pc, as it does in any generated code.
// Meanwhile the stack must not grow: l.call is a NOSPLIT assembly stub.
//
//go:nosplit
//go:norace
func (l *launch) callLong(scratch unsafe.Pointer, begin, end int) {
	call, entry, params := l.call, l.entry, l.params
	entersyscall()
	call(entry, params, scratch, begin, end)
	exitsyscall()
}
