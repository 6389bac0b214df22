//go:build unix

package guard

import (
	"errors"

	"golang.org/x/sys/unix"
)

func reserve(usable, guard int) (memory []byte, free func() error, err error) {
	memory, err = unix.Mmap(-1, 0, usable+guard, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, nil, err
	}
	free = func() error { return unix.Munmap(memory) }
	if err := unix.Mprotect(memory[usable:], unix.PROT_NONE); err != nil {
		return nil, nil, errors.Join(err, free())
	}
	return memory, free, nil
}
