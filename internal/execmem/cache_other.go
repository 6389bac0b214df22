//go:build unix && !arm64

package execmem

// synchronise has nothing to do on x86, whose instruction cache sees every store.
func synchronise([]byte) {}
