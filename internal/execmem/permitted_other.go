//go:build unix && !darwin

package execmem

// permitted has nothing to ask, because these systems refuse in mprotect.
func permitted() error { return nil }
