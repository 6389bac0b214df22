//go:build unix

package mapped

import "golang.org/x/sys/unix"

// If the advice is refused, the pages only stay longer.
func evict(pages []byte) { _ = unix.Madvise(pages, unix.MADV_DONTNEED) }
