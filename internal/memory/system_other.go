//go:build !linux

package memory

func adviseHuge([]byte) {}

func installed() int { return 0 }
