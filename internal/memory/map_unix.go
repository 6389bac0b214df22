//go:build unix

package memory

import "golang.org/x/sys/unix"

const canMap = true

func reserve(n int) ([]byte, error) {
	return unix.Mmap(-1, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

// Unmapping a whole mapping cannot fail.
func release(mapping []byte) { _ = unix.Munmap(mapping) }
