//go:build !linux

package runtime

func yieldCPU() {}
