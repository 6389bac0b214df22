//go:build !unix

package guard

func reserve(usable, _ int) (memory []byte, free func() error, err error) {
	return make([]byte, usable), func() error { return nil }, nil
}
