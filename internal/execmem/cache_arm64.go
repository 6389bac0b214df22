//go:build unix

package execmem

// synchronise makes every core's instruction fetches see what was written to
// code, which starts a page.
//
//go:noescape
func synchronise(code []byte)
