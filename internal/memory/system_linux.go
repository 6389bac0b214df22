package memory

import (
	"math"

	"golang.org/x/sys/unix"
)

// A kernel that has no huge pages refuses, and small ones serve as well.
func adviseHuge(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) }

func installed() int {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	return int(min(float64(info.Totalram)*float64(info.Unit), math.MaxInt/2))
}
