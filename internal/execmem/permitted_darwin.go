package execmem

import (
	"fmt"
	"sync"

	"golang.org/x/sys/unix"
)

// permitted finds out whether the process is under the hardened runtime with no
// entitlement to generate code. Such a process may make pages executable, and is
// killed when it runs them; but it is refused MAP_JIT at once.
var permitted = sync.OnceValue(func() error {
	probe, err := unix.Mmap(-1, 0, 1, unix.PROT_READ|unix.PROT_WRITE|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_JIT)
	if err != nil {
		return fmt.Errorf("the process is not entitled to generate code: %w", err)
	}
	return unix.Munmap(probe)
})
