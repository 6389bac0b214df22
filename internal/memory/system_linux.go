package memory

import "golang.org/x/sys/unix"

// A kernel that has no huge pages refuses, and small ones serve as well.
func adviseHuge(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) }
