//go:build unix

package main

import (
	"math"
	"runtime"
	"syscall"
)

// peakBytes returns the most memory that the process has had resident, the pages of mapped files included.
func peakBytes() float64 {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return math.NaN()
	}
	if runtime.GOOS == "darwin" {
		return float64(usage.Maxrss)
	}
	return float64(usage.Maxrss) * 1024
}
