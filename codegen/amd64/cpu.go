package amd64

import "sync"

// CPUID traps in a virtual machine, so each answer is asked for once.

var hasF16C = sync.OnceValue(func() bool {
	_, _, features, _ := cpuid(1, 0)
	return features>>29&1 != 0
})

var isAMD = sync.OnceValue(func() bool {
	_, vendor, _, _ := cpuid(0, 0)
	return vendor == 0x68747541 // "Auth"
})

// cacheSizes returns the bytes of each level of data cache that a core sees.
var cacheSizes = sync.OnceValue(func() [8]int {
	const (
		intelLeaf, amdLeaf = 4, 0x8000001d // the same layout in both
		noMore, codeOnly   = 0, 2
	)
	sizes := [8]int{1: 32 << 10, 2: 1 << 20}
	for _, leaf := range [...]uint32{intelLeaf, amdLeaf} {
		if highest, _, _, _ := cpuid(leaf&0x80000000, 0); highest < leaf {
			continue
		}
		for cache := range uint32(8) {
			id, shape, sets, _ := cpuid(leaf, cache)
			if id&31 == noMore {
				break
			}
			ways, partitions, line := shape>>22+1, shape>>12&0x3ff+1, shape&0xfff+1
			if size := int(ways * partitions * line * (sets + 1)); id&31 != codeOnly && size >= 8<<10 {
				sizes[id>>5&7] = size
			}
		}
	}
	return sizes
})
