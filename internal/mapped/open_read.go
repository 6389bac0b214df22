//go:build !unix && !windows

package mapped

import "os"

func open(path string) (*File, error) {
	bytes, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return &File{Bytes: bytes}, nil
}
