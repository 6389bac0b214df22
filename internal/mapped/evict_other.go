//go:build !unix

package mapped

func evict([]byte) {}
